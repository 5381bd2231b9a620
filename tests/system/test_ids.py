"""The same id gets the same decision and one order; another use of it is a conflict."""

import json

import pytest

from buying import at_once, await_lock_waiter, decide, decide_past_the_gate, intents, ready_workers, statuses
from servers import eventually
from shop import intent

FIRST = intent("a", "ann")
OTHER_USES = [intent("a", "bob"), intent("a", "ann", "watch"), intent("a", "ann", quantity=2)]
CONFLICT = {"id": "a", "status": "conflict"}


@pytest.fixture
def shop(shop):
    shop.add_goods()
    shop.add_goods("watch")
    return shop


def without_explanation(replies):
    return [{name: value for name, value in reply.items() if name not in ("error", "line")} for reply in replies]


def test_a_waiting_id_is_queued_once(shop):
    replies = shop.push([intent("z"), FIRST, FIRST], status=0) + shop.push([FIRST], status=0)
    assert replies[1:] == [{"id": "a", "status": "queued", "position": 2}] * 3
    assert without_explanation(shop.push(OTHER_USES, status=1)) == [CONFLICT] * 3
    assert shop.redis.llen("orderq") == 2


def test_a_decided_id_gets_its_decision_again(shop):
    shop.worker()
    first = decide(shop, [FIRST], status=0)
    shop.sql("UPDATE orderq.goods SET stock = 0, on_sale = false, price = 1")

    assert shop.push([FIRST, {**FIRST, "meta": {"retry": 1}}], status=0) == first * 2
    assert without_explanation(decide(shop, OTHER_USES, status=1)) == [CONFLICT] * 3
    assert shop.value("SELECT count(*) FROM orderq.orders") == 1


def test_decisions_outlive_redis(shop):
    shop.sql("UPDATE orderq.goods SET pay_within = '1 hour', per_user_limit = 1")
    shop.worker()
    wanted = [FIRST, intent("b", "ann")]
    first = decide(shop, wanted)
    assert statuses(first) == ["accepted", "limit_reached"]

    shop.sql("UPDATE orderq.goods SET per_user_limit = NULL, price = 1")
    shop.redis.flushall()
    assert decide(shop, wanted) == first
    shop.check_books(phone=100)


def test_a_conflict_that_only_postgres_remembers_shows_nothing_of_the_first_use(shop):
    shop.worker()
    first = decide(shop, [FIRST], status=0)
    shop.redis.flushall()
    assert without_explanation(decide(shop, [intent("a", "bob")], status=1)) == [CONFLICT]
    assert decide(shop, [FIRST], status=0) == first


@pytest.mark.parametrize("batch_size", [1, 100], ids=["in later batches", "in the same batch"])
def test_a_conflicting_lpush_becomes_a_dead_letter(shop, batch_size):
    shop.lpush([FIRST, *OTHER_USES, FIRST])
    shop.worker(worker_lanes=1, worker_batch_size=batch_size)
    shop.drain()

    assert [json.loads(letter["payload"]) for letter in shop.dead_letters()] == OTHER_USES
    assert all("conflict" in letter["reason"] for letter in shop.dead_letters())
    assert shop.sql("SELECT id, user_id, quantity FROM orderq.orders") == [(shop.result("a")["order_id"], "ann", 1)]


def test_producers_racing_with_the_same_file_get_the_same_orders(shop):
    ready_workers(shop, 2)
    first, *others = at_once(*[lambda: decide(shop, intents(100), status=0)] * 3)
    assert others == [first, first]
    shop.check_books(phone=100)


def test_an_integer_and_its_text_are_one_id(shop):
    shop.add_goods("7")
    shop.worker()
    for number in (42, -1, 2 ** 53 + 1, 2 ** 64 - 1):
        as_number, as_text = decide(shop, [{"id": number, "user_id": number, "goods_id": 7, "quantity": 2.0},
                                           intent(number, str(number), "7", quantity="2")], status=0)
        assert as_number == as_text
        assert (as_text["id"], as_text["user_id"], as_text["quantity"]) == (str(number), str(number), 2)


def test_awkward_ids_are_kept_exactly(shop):
    ids = ["NULL", "a", "A", "a ", "é", "e\u0301", "'; --", '"', "\\", "{a,b}", "%s", "🛒" * 32, '","status":"accepted']
    for id in ids[3:]:
        shop.add_goods(id)
    wanted = [intent(id, id, id if id in ids[3:] else "phone") for id in ids]
    shop.worker()
    replies = decide(shop, wanted, status=0)

    assert shop.sql("SELECT intent_id, user_id, goods_id FROM orderq.orders ORDER BY id") == [
        (each["id"], each["user_id"], each["goods_id"]) for each in wanted]
    assert shop.push(wanted, status=0) == replies == decide_past_the_gate(shop, wanted)


def test_a_resent_intent_is_not_left_to_a_batch_that_redis_has_lost(shop):
    shop.add_goods("pen")
    shop.worker()
    for _ in range(2):  # a repeat makes the lanes look out for more
        decide_past_the_gate(shop, [intent("again", goods="pen")])
    with shop.connect(autocommit=False) as holder:
        holder.execute("SELECT FROM orderq.goods WHERE id = 'phone' FOR UPDATE")
        shop.lpush([intent("a")])
        await_lock_waiter(shop)
        shop.redis.flushall()
        shop.lpush([intent("a")])
        eventually(lambda: shop.redis.llen("orderq") == 0)
    assert eventually(lambda: shop.result("a"))["status"] == "accepted"


def test_a_look_up_that_waits_sees_the_intent_join_the_queue(shop):
    front = shop.front()

    def push_once_awaited():
        eventually(lambda: "orderq_waiting_requests 1" in front.get("/metrics").text)
        shop.push([intent("a")])

    response, _ = at_once(lambda: front.get("/v1/intents/a?wait=3"), push_once_awaited)
    assert response.json == {"id": "a", "status": "queued", "position": 1}
