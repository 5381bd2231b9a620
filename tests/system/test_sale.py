"""Whole sales: the right buyers win, whatever the workers do."""

import collections
import decimal
import json
import random
import signal

import pytest

from buying import await_lock_waiter, decide, decide_past_the_gate, intents, ready_workers, statuses
from servers import eventually
from shop import intent

STOCKS = {"phone": 150, "watch": 400, "cable": 7, "case": 100000}


def mixed_intents(count, seed):
    chance = random.Random(seed)
    return [intent(f"{chance.getrandbits(64):x}", goods=chance.choice([*STOCKS, "missing"]),
                   quantity=chance.choice([1, 1, 1, 2, 3, 9])) for _ in range(count)]


def one_at_a_time(wanted):
    """The model: what a single clerk would decide."""
    left = dict(STOCKS)
    decisions = {}
    for each in wanted:
        goods = each["goods_id"]
        if goods not in left:
            decisions[each["id"]] = "unknown_goods"
        elif left[goods] < each["quantity"]:
            decisions[each["id"]] = "sold_out"
        else:
            decisions[each["id"]] = "accepted"
            left[goods] -= each["quantity"]
    return decisions


@pytest.fixture
def stocked_shop(shop):
    for goods, stock in STOCKS.items():
        shop.add_goods(goods, stock)
    return shop


@pytest.mark.parametrize("units, buyers", [(100, 1000), (10, 500), (10, 50)])
def test_the_first_buyers_get_exactly_the_stock(shop, units, buyers):
    shop.add_goods(stock=units)
    worker = shop.worker()
    replies = decide(shop, intents(buyers), status=1)

    assert statuses(replies) == ["accepted"] * units + ["sold_out"] * (buyers - units)
    assert dict(shop.sql("SELECT intent_id, id FROM orderq.orders")) == {
        reply["id"]: reply["order_id"] for reply in replies[:units]}
    assert shop.stock() == 0
    shop.check_books(phone=units)
    assert {"accepted": units, "sold_out": buyers - units}.items() <= shop.stats().items()
    assert len(worker.log().splitlines()) < 10, "the log is for operators, not for each intent"


def test_a_smaller_order_gets_what_a_larger_one_could_not(shop):
    shop.add_goods(stock=3)
    shop.worker()
    wanted = [intent("a", quantity=2), intent("b", quantity=2), intent("c", quantity=1)]
    assert statuses(decide_past_the_gate(shop, wanted)) == ["accepted", "sold_out", "accepted"]
    assert shop.stock() == 0


def test_a_decision_reaches_the_order_the_log_the_result_and_the_events(shop):
    shop.add_goods()
    events = shop.redis.pubsub()
    events.subscribe("{orderq}:events")
    assert events.get_message(timeout=15)["type"] == "subscribe"
    shop.worker()
    meta = {"coupon": "春", "card": 2 ** 63 + 1}
    reply, = decide(shop, [intent("a", 42, quantity=2, meta=meta)], status=0)

    order_id = reply["order_id"]
    assert 0 < order_id < 10 ** 15
    assert reply == {"id": "a", "status": "accepted", "user_id": "42", "goods_id": "phone", "quantity": 2,
                     "order_id": order_id, "price": "199.00"}
    assert shop.result("a") == reply
    assert json.loads(events.get_message(timeout=15)["data"]) == [reply]
    assert shop.sql("SELECT id, user_id, goods_id, quantity, price, status, meta, expires_at FROM orderq.orders") == [
        (order_id, "42", "phone", 2, decimal.Decimal("199.00"), "pending", meta, None)]
    assert shop.sql("""SELECT intent_id, user_id, quantity, status, order_id, created_at - queued_at < '1 min'
                       FROM orderq.order_log""") == [("a", "42", 2, "accepted", order_id, True)]


@pytest.mark.parametrize("seed, batch_size", [(1, 7), (2, 60)])
def test_several_workers_decide_as_one_clerk_would(stocked_shop, seed, batch_size):
    shop = stocked_shop
    wanted = mixed_intents(1000, seed)
    ready_workers(shop, 3, worker_batch_size=batch_size)
    shop.lpush(wanted)
    shop.drain(60)

    assert shop.decisions() == one_at_a_time(wanted)
    shop.check_books(**STOCKS)


def test_killed_workers_lose_double_and_reorder_nothing(stocked_shop):
    shop = stocked_shop
    chance = random.Random(3)
    wanted = mixed_intents(2000, seed=3)
    shop.lpush([each for start in range(0, len(wanted), 50) for each in wanted[start:start + 50] * 2])

    workers = ready_workers(shop, 2, worker_batch_size=20)
    for depth in sorted(chance.sample(range(500, 3900), 2), reverse=True):
        eventually(lambda: shop.redis.llen("orderq") <= depth, 60, "the sale goes on", interval=0.001)
        workers.pop(chance.randrange(2)).kill()
        workers += ready_workers(shop, worker_batch_size=20)
    shop.drain(60)

    expected = one_at_a_time(wanted)
    assert shop.decisions() == expected
    assert {id: shop.result(id)["status"] for id in expected} == expected
    assert shop.dead_letters() == []
    shop.check_books(**STOCKS)


def worker_caught_in_mid_batch(shop, blocker):
    """Returns a worker that has claimed ten intents and cannot commit them until `blocker` ends its transaction."""
    shop.add_goods(stock=5)
    blocker.execute("SELECT FROM orderq.goods FOR UPDATE")
    shop.lpush(intents(10))
    worker = shop.worker()
    await_lock_waiter(shop)
    assert shop.stats()["in_flight"] == 10
    return worker


def assert_first_five_won(shop):
    assert {id for id, status in shop.decisions().items() if status == "accepted"} == {"a0", "a1", "a2", "a3", "a4"}
    assert collections.Counter(shop.decisions().values()) == {"accepted": 5, "sold_out": 5}
    shop.check_books(phone=5)


def test_a_dead_workers_batch_is_finished_within_5_seconds(shop):
    with shop.connect(autocommit=False) as blocker:
        victim = worker_caught_in_mid_batch(shop, blocker)
        ready_workers(shop)
        victim.kill()
    shop.drain(timeout=5)
    assert_first_five_won(shop)


@pytest.mark.parametrize("stop_signal", [signal.SIGTERM, signal.SIGINT])
def test_a_stopping_worker_leaves_no_batch_behind(shop, stop_signal):
    with shop.connect(autocommit=False) as blocker:
        worker = worker_caught_in_mid_batch(shop, blocker)
        worker.process.send_signal(stop_signal)
    assert worker.process.wait(20) == 0
    ready_workers(shop)
    shop.drain(timeout=2)  # sooner than a lease lapses
    assert_first_five_won(shop)


def test_a_stopping_worker_hands_back_a_batch_that_it_cannot_finish(shop):
    with shop.connect(autocommit=False) as blocker:
        worker = worker_caught_in_mid_batch(shop, blocker)
        ready_workers(shop)
        assert worker.stop() == 0
        assert shop.decisions() == {}
    shop.drain(timeout=2)
    assert_first_five_won(shop)


def test_queues_of_other_names_do_not_mix(open_shop):
    first = open_shop()
    second = open_shop(first.redis_server, queue_name="other")
    for shop, stock in ((first, 1), (second, 0)):
        shop.add_goods(stock=stock)
        shop.worker()
    assert statuses(decide(first, [intent("a")]) + decide(second, [intent("a")])) == ["accepted", "sold_out"]
    assert {key.partition(":")[0] for key in first.redis.keys()} == {"{orderq}", "{other}"}
