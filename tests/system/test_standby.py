"""Units that come back go to the standby list, in order, before anybody else."""

import itertools
import threading

import psycopg
import pytest

from buying import at_once, await_reading, decide, decide_past_the_gate, intents, ready_workers, statuses
from servers import Postgres, eventually
from shop import intent
from test_draws import TOMORROW, await_final, in_drawn_order, move_draw, seed_of
from watching import throughout


def await_statuses(shop, **expected):
    eventually(lambda: {id: shop.result(id)["status"] for id in expected} == expected, what=f"Redis has {expected}")


def add_units(shop, units, goods="phone"):
    shop.sql("UPDATE orderq.goods SET stock = stock + %s WHERE id = %s", units, goods)


def withdraw(shop, id):
    return shop.value("SELECT orderq.withdraw(%s)", id)


def test_places_go_in_queue_order_and_then_losers_are_answered_from_redis(started, open_shop):
    shop = open_shop(postgres=started(Postgres()))
    shop.add_goods(stock=10, standby=50)
    ready_workers(shop, 3, worker_batch_size=4)
    replies = decide_past_the_gate(shop, intents(100))
    assert statuses(replies) == ["accepted"] * 10 + ["standby"] * 50 + ["sold_out"] * 40
    assert [reply["position"] for reply in replies[10:60]] == list(range(1, 51))

    front, numbers = shop.front(), itertools.count()
    eventually(lambda: front.post(intent(f"probe{next(numbers)}")).status == 409, what="the gate knows that it is full")
    shop.drain()
    shop.postgres.stop()
    assert statuses(shop.push(intents(100, "late"), status=1)) == ["sold_out"] * 100
    assert shop.push(intents(60)[10:], status=0) == replies[10:60]


def test_the_first_entry_that_fits_wins_and_the_others_keep_their_places(shop):
    shop.add_goods(stock=0, standby=10)
    shop.worker()
    decide(shop, [intent("three", quantity=3), intent("two", quantity=2), intent("other", quantity=2)], status=0)

    add_units(shop, 1)
    assert statuses(decide_past_the_gate(shop, [intent("public")])) == ["accepted"], "no entry fits"
    add_units(shop, 2)
    await_statuses(shop, three="standby", two="accepted", other="standby")
    add_units(shop, 4)
    await_statuses(shop, three="accepted", other="standby")
    assert shop.stock() == 1 and shop.admin("audit") == []


def test_an_entry_that_fails_its_limit_or_price_at_its_turn_is_refused(shop):
    shop.sql("INSERT INTO orderq.groups (id, per_user_limit) VALUES ('shoe', 1)")
    shop.add_goods(stock=0, standby=10, groups=["shoe"])
    shop.add_goods("other", groups=["shoe"])
    shop.worker()
    replies = decide_past_the_gate(shop, [intent("a", "ann"), intent("b", max_price=199), intent("c"),
                                          intent("twice", "ann"), intent("mean", max_price=1)])
    assert statuses(replies) == ["standby"] * 3 + ["limit_reached", "sold_out"]
    decide(shop, [intent("elsewhere", "ann", "other")], status=0)
    shop.sql("UPDATE orderq.goods SET stock = 1, price = 200 WHERE id = 'phone'")
    await_statuses(shop, a="limit_reached", b="price_changed", c="accepted")
    assert shop.result("c")["price"] == "200"


def test_lists_that_share_a_group_are_served_as_one(shop):
    shop.sql("INSERT INTO orderq.groups (id, offered) VALUES ('hall', 0)")
    for goods in "adult", "child":
        shop.add_goods(goods, standby=5, groups=["hall"])
    shop.add_goods("guest", groups=["hall"])
    shop.worker()
    decide_past_the_gate(shop, [intent(id, goods=goods) for id, goods in zip("abcd", ["child", "adult"] * 2)])

    shop.sql("UPDATE orderq.groups SET offered = 3")
    assert statuses(decide_past_the_gate(shop, [intent("guest", goods="guest")])) == ["sold_out"]
    await_statuses(shop, a="accepted", b="accepted", c="accepted", d="standby")


def test_under_a_flood_every_unit_that_comes_back_goes_to_the_list(shop):
    shop.sql("INSERT INTO orderq.groups (id, offered) VALUES ('hall', 3)")
    shop.add_goods(stock=3, standby=8, groups=["hall"], pay_within="1 hour")
    ready_workers(shop, 2, worker_batch_size=50)
    first = decide_past_the_gate(shop, intents(11))
    ended = threading.Event()

    def flood():
        for round in itertools.takewhile(lambda _: not ended.is_set(), itertools.count()):
            shop.lpush(intents(200, f"flood{round}-"))
            eventually(lambda: shop.redis.llen("orderq") < 200, 60)

    def give_units_back():
        orders = [reply["order_id"] for reply in first[:3]]
        routes = [lambda: shop.sql("SELECT orderq.cancel(%s)", orders[0]),
                  lambda: shop.sql("UPDATE orderq.orders SET expires_at = now() WHERE id = %s", orders[1]),
                  lambda: (shop.admin("order", "pay", orders[2]),
                           shop.admin("order", "refund", "--reference", "re_1", "--restock", orders[2])),
                  lambda: (shop.admin("goods", "restock", "phone", 2),
                           shop.sql("UPDATE orderq.groups SET offered = 4")),
                  lambda: shop.sql("UPDATE orderq.groups SET offered = 9"),
                  lambda: add_units(shop, 1)]
        try:
            for number, give_back in enumerate(routes, start=3):
                give_back()
                await_statuses(shop, **{f"a{number}": "accepted"})
        finally:
            ended.set()

    at_once(flood, give_units_back)
    shop.drain(60)
    assert shop.sql("SELECT intent_id FROM orderq.orders ORDER BY id") == [(f"a{number}",) for number in range(9)]
    assert shop.admin("audit") == []


def test_the_list_waits_while_off_sale_or_paused_and_ends_with_the_sale(shop):
    shop.add_goods(stock=0, standby=5)
    shop.worker()
    decide(shop, intents(3), status=0)
    shop.sql("UPDATE orderq.goods SET on_sale = false, stock = 1")
    throughout(1, lambda: shop.stock() == 1, "the list waits")
    shop.admin("pause")
    shop.sql("UPDATE orderq.goods SET on_sale = true")
    throughout(1, lambda: shop.stock() == 1, "the list waits")
    shop.admin("resume")
    await_statuses(shop, a0="accepted", a1="standby")
    shop.sql("UPDATE orderq.goods SET ends_at = now()")
    await_statuses(shop, a1="sold_out", a2="sold_out")


LATE_GAINS = {
    "stock": ["UPDATE orderq.goods SET stock = stock + 5 WHERE id = 'phone'"],
    "stock, some taken back": ["UPDATE orderq.goods SET stock = stock + 9 WHERE id = 'phone'",
                               "UPDATE orderq.goods SET stock = stock - 8 WHERE id = 'phone'"],
    "stock, by a cancel": ["SELECT orderq.cancel(id) FROM orderq.orders"],
    "capacity": ["UPDATE orderq.groups SET offered = offered + 5"],
    "capacity, lifted": ["UPDATE orderq.groups SET offered = NULL"],
    "capacity, by a cancel of another goods": ["SELECT orderq.cancel(id) FROM orderq.orders WHERE goods_id = 'hat'"],
    "capacity, as another goods leaves": ["UPDATE orderq.goods SET groups = '{}' WHERE id = 'hat'"],
    "capacity, as its goods leaves": ["UPDATE orderq.goods SET groups = '{}' WHERE id = 'phone'"],
}


@pytest.mark.parametrize("gain", LATE_GAINS)
def test_a_list_served_late_gets_the_units_that_came_in_time_and_no_others(shop, gain):
    is_stock_short = gain.startswith("stock")
    shop.add_group("hall", offered=100 if is_stock_short else 4)
    shop.add_goods(stock=2 if is_stock_short else 100, standby=9, groups=["hall"])
    shop.add_goods("hat", groups=["hall"])
    worker = shop.worker()
    wanted = [intent("own", quantity=2), intent("other", goods="hat", quantity=2),
              intent("four", quantity=4), intent("two", quantity=2), intent("pair", quantity=2), *intents(2)]
    assert statuses(decide_past_the_gate(shop, wanted)) == ["accepted"] * 2 + ["standby"] * 5
    worker.stop()
    add_units(shop, 3)
    shop.sql("UPDATE orderq.groups SET offered = offered + 3")
    shop.sql("UPDATE orderq.goods SET ends_at = now() WHERE id = 'phone'")
    for step in LATE_GAINS[gain]:
        shop.sql(step)
    shop.worker()
    await_statuses(shop, four="sold_out", two="accepted", pair="sold_out", a0="accepted", a1="sold_out")
    eventually(lambda: not shop.sql("SELECT FROM orderq.late_units"), what="nothing is kept of a closed list")


@pytest.mark.parametrize("change, status",
                         [("on_sale = true", "sold_out"), ("on_sale = true, ends_at = NULL", "accepted")])
def test_a_list_that_was_off_sale_at_its_end_is_served_only_if_it_is_reopened(shop, change, status):
    shop.add_goods(stock=0, standby=5)
    worker = shop.worker()
    decide(shop, intents(2), status=0)
    worker.stop()
    shop.sql("UPDATE orderq.goods SET on_sale = false, stock = 1")
    shop.sql("UPDATE orderq.goods SET ends_at = now()")
    add_units(shop, 1)
    shop.sql(f"UPDATE orderq.goods SET {change}")
    shop.worker()
    await_statuses(shop, a0=status, a1=status)


def test_late_units_go_to_a_list_in_the_group_that_has_not_ended(shop):
    shop.add_group("hall", offered=0)
    for goods in "phone", "hat":
        shop.add_goods(goods, standby=5, groups=["hall"])
    worker = shop.worker()
    decide_past_the_gate(shop, [*intents(2), *intents(2, "open", goods="hat")])
    worker.stop()
    shop.sql("UPDATE orderq.groups SET offered = 1")
    shop.sql("UPDATE orderq.goods SET ends_at = now() WHERE id = 'phone'")
    shop.sql("UPDATE orderq.groups SET offered = 2")
    shop.worker()
    await_statuses(shop, a0="accepted", a1="sold_out", open0="accepted", open1="standby")


def test_the_losers_of_a_draw_get_places_in_their_order(shop):
    shop.add_goods(stock=2, standby=3, draw_at=TOMORROW)
    shop.worker()
    decide(shop, intents(10), status=0)
    move_draw(shop)
    drawn = in_drawn_order(seed_of(shop), intents(10))
    assert [(reply["status"], reply.get("position")) for reply in await_final(shop, drawn)] == [
        *[("accepted", None)] * 2, ("standby", 1), ("standby", 2), ("standby", 3), *[("sold_out", None)] * 5]

    add_units(shop, 1)
    await_statuses(shop, **{drawn[2]["id"]: "accepted", drawn[3]["id"]: "standby"})
    assert shop.sql("SELECT status FROM orderq.order_log WHERE intent_id = %s ORDER BY created_at", drawn[2]["id"]) == [
        ("entered",), ("standby",), ("accepted",)]


def test_a_resent_id_gets_its_present_decision_after_redis_is_flushed(shop):
    shop.add_goods(stock=0, standby=2)
    shop.worker()
    front = shop.front()
    wanted = [intent("won"), {"id": "waits", "user_id": "bob", "items": [{"goods_id": "phone"}]}]
    decide(shop, wanted, status=0)
    add_units(shop, 1)
    await_statuses(shop, won="accepted")
    decide_past_the_gate(shop, [intent("fills")])
    present = [shop.result(each["id"]) for each in wanted]

    shop.redis.flushall()
    await_reading(front, stock=0)
    assert decide(shop, wanted) == present
    shop.sql("UPDATE orderq.goods SET on_sale = false")
    shop.redis.hdel("{orderq}:results", "waits")
    assert decide_past_the_gate(shop, wanted) == present
    assert shop.value("SELECT count(*) FROM orderq.order_log WHERE intent_id = 'waits'") == 1


def test_a_decision_made_while_no_worker_of_its_queue_runs_is_told_later(shop):
    shop.add_goods(stock=0, standby=2)
    worker = shop.worker()
    decide(shop, intents(2), status=0)
    worker.kill()
    assert withdraw(shop, "a0") == "withdrawn"
    add_units(shop, 1)
    shop.worker(queue_name="other")
    eventually(lambda: shop.decisions()["a1"] == "accepted")
    assert statuses(map(shop.result, ["a0", "a1"])) == ["standby"] * 2

    shop.worker()
    await_statuses(shop, a0="withdrawn", a1="accepted")
    assert not shop.redis.exists("{other}:results")


def test_a_redis_that_goes_back_in_time_is_told_again(shop):
    shop.add_goods(stock=0, standby=2)
    shop.worker()
    decide(shop, intents(1), status=0)
    before = {key: shop.redis.dump(key) for key in ("{orderq}:results", "{orderq}:state")}
    add_units(shop, 1)
    await_statuses(shop, a0="accepted")
    eventually(lambda: shop.value("SELECT bool_and(told_in IS NOT NULL) FROM orderq.untold"))

    with shop.redis.pipeline() as rewind:
        for key, value in before.items():
            rewind.execute_command("RESTORE", key, 0, value, "REPLACE")
        rewind.execute()
    await_statuses(shop, a0="accepted")


def test_a_late_acknowledgement_does_not_reopen_a_final_decision(shop):
    shop.add_goods(stock=0, standby=2)
    shop.worker()
    decide(shop, intents(1), status=0)
    final = '{"id":"a0","status":"withdrawn","user_id":"buyer-a0","goods_id":"phone","quantity":1}'
    shop.redis.hset("{orderq}:results", "a0", final)  # as if told between a lane's reading and its acknowledgement
    assert statuses(decide_past_the_gate(shop, intents(1))) == ["withdrawn"]


def test_withdrawing_frees_the_place_and_is_safe_to_repeat(shop):
    shop.add_goods(stock=1, standby=1)
    shop.worker()
    front = shop.front()
    assert statuses(decide_past_the_gate(shop, intents(3))) == ["accepted", "standby", "sold_out"]
    with psycopg.connect(shop.role("grant_shop"), autocommit=True) as caller:
        answers = [caller.execute("SELECT orderq.withdraw(%s)", [id]).fetchone()[0] for id in ("a0", "a1", "a1", "a2")]
        assert answers == ["accepted", "withdrawn", "withdrawn", "sold_out"]
        with pytest.raises(psycopg.errors.NoDataFound):
            caller.execute("SELECT orderq.withdraw('never')")

    await_statuses(shop, a1="withdrawn")
    assert front.get("/v1/intents/a1").status == 409
    assert statuses(shop.producer("result", "a1", status=1)) == ["withdrawn"]
    numbers = itertools.count()
    eventually(lambda: front.post(intent(f"b{next(numbers)}", "buyer-a1"), wait=20).json.get("position") == 1)


def test_withdrawing_at_an_entrys_turn_gives_one_or_the_other_and_says_which(shop):
    shop.add_goods(stock=0, standby=200)
    ready_workers(shop, 2)
    decide_past_the_gate(shop, intents(200))
    answers = {}

    def withdraw_all():
        with shop.connect() as connection:
            for each in intents(200):
                if int(each["id"][1:]) % 20 == 0:
                    connection.execute("UPDATE orderq.goods SET stock = stock + 7")
                    shop.lpush([intent(f"nudge-{each['id']}")])
                answers[each["id"]] = connection.execute("SELECT orderq.withdraw(%s)", [each["id"]]).fetchone()[0]

    withdraw_all()
    await_statuses(shop, **answers)
    assert set(answers.values()) <= {"accepted", "withdrawn"}
    assert {id for id, answer in answers.items() if answer == "accepted"} == {
        id for id, in shop.sql("SELECT intent_id FROM orderq.orders WHERE intent_id LIKE 'a%%'")}
    assert shop.admin("audit") == []


def test_the_audit_checks_open_entries_against_the_log(shop):
    shop.add_goods(stock=0, standby=2)
    shop.worker()
    decide(shop, intents(2), status=0)
    assert shop.admin("audit") == []
    shop.sql("DELETE FROM orderq.entries WHERE intent_id = 'a0'")
    shop.sql("UPDATE orderq.order_log SET status = 'sold_out' WHERE intent_id = 'a1'")
    assert {(fault["fault"], fault["subject"]) for fault in shop.admin("audit", status=1)} == {
        ("entry_mismatch", subject) for subject in ("intent a0", "intent a1", "goods phone")}
