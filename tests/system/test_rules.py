"""The rules of a sale: on_sale, the window, limits and prices."""

import datetime
import itertools

import pytest

from buying import (await_lock_waiter, await_reading, decide, decide_past_the_gate, front_with_readings, intents,
                    ready_workers, statuses)
from servers import eventually
from shop import intent

PAST, FUTURE = "2001-01-01Z", "2999-01-01Z"

# The goods' columns, the quantity wanted, and the verdict. The gate and the worker are both held to this table.
CASES = {
    "ample": ({"stock": 5}, 1, "accepted"),
    "the-last-units": ({"stock": 5}, 5, "accepted"),
    "one-short": ({"stock": 5}, 6, "sold_out"),
    "none-left": ({"stock": 0}, 1, "sold_out"),
    "fewer-digits": ({"stock": 10}, 9, "accepted"),
    "more-digits": ({"stock": 9}, 10, "sold_out"),
    "vast-stock": ({"stock": 2 ** 63 - 1}, 1000000, "accepted"),
    "withdrawn": ({"on_sale": False}, 1, "not_on_sale"),
    "withdrawn-and-empty": ({"on_sale": False, "stock": 0}, 1, "not_on_sale"),
    "withdrawn-while-open": ({"on_sale": False, "starts_at": PAST, "ends_at": FUTURE}, 1, "not_on_sale"),
    "started": ({"starts_at": PAST}, 1, "accepted"),
    "early": ({"starts_at": FUTURE}, 1, "not_on_sale"),
    "early-and-empty": ({"starts_at": FUTURE, "stock": 0}, 1, "not_on_sale"),
    "not-ended": ({"ends_at": FUTURE}, 1, "accepted"),
    "late": ({"ends_at": PAST}, 1, "not_on_sale"),
    "ended-before-1970": ({"ends_at": "1960-01-01Z"}, 1, "not_on_sale"),
    "open-and-empty": ({"starts_at": PAST, "ends_at": FUTURE, "stock": 0}, 1, "sold_out"),
    "inside-out": ({"starts_at": FUTURE, "ends_at": PAST}, 1, "not_on_sale"),
    "always": ({"starts_at": "-infinity", "ends_at": "infinity"}, 1, "accepted"),
    "never-starts": ({"starts_at": "infinity"}, 1, "not_on_sale"),
    "always-over": ({"ends_at": "-infinity"}, 1, "not_on_sale"),
    "at-the-limit": ({"per_user_limit": 2}, 2, "accepted"),
    "over-the-limit": ({"per_user_limit": 2}, 3, "limit_reached"),
    "over-limit-and-stock": ({"per_user_limit": 2, "stock": 2}, 3, "sold_out"),
    "no-such-row": (None, 1, "unknown_goods"),
}


def unix_ms(moment):
    return round(datetime.datetime.fromisoformat(moment).timestamp() * 1000)


def test_the_gate_and_the_worker_agree(shop):
    for goods, (columns, _, _) in CASES.items():
        if columns:
            shop.add_goods(goods, **columns)
    wanted = [intent(goods, goods=goods, quantity=quantity) for goods, (_, quantity, _) in CASES.items()]
    verdicts = {goods: verdict for goods, (_, _, verdict) in CASES.items()}

    front_with_readings(shop, "ample")
    assert dict(zip(CASES, statuses(shop.push(wanted)))) == {
        goods: verdict if verdict in ("sold_out", "not_on_sale") else "queued" for goods, verdict in verdicts.items()}

    shop.redis.flushall()
    shop.worker()
    assert dict(zip(CASES, statuses(decide_past_the_gate(shop, wanted)))) == verdicts


def test_the_gate_and_the_worker_agree_as_a_window_opens_and_closes(shop):
    shop.add_goods(stock=10 ** 6, starts_at=FUTURE)
    shop.worker()
    front = shop.front()
    await_reading(front)
    shop.sql("UPDATE orderq.goods SET starts_at = now() + '1.2 s', ends_at = now() + '1.9 s'")
    answers = []

    def has_opened_and_closed():
        answers.append(front.post(intent(len(answers))).json["status"])
        return [status for status, _ in itertools.groupby(answers)] == ["not_on_sale", "queued", "not_on_sale"]

    eventually(has_opened_and_closed, what="the window passes", interval=0)
    shop.drain()
    assert list(shop.decisions().values()) == ["accepted"] * answers.count("queued")


def test_the_window_is_judged_at_the_stamp_to_the_millisecond(shop):
    start, end = "2020-03-01T10:00:00+08:00", "2020-03-01T11:00:00+08:00"
    shop.add_goods(starts_at=start, ends_at=end)
    shop.worker()
    stamps = [unix_ms(start) - 1, unix_ms(start), unix_ms(end) - 1, unix_ms(end)]
    replies = decide_past_the_gate(shop, [intent(stamp, queued_at=stamp) for stamp in stamps] + [intent("unstamped")])
    assert statuses(replies) == ["not_on_sale", "accepted", "accepted", "not_on_sale", "not_on_sale"]


def test_a_backlog_neither_rejects_the_punctual_nor_admits_the_early(shop):
    shop.add_goods("closed")
    shop.add_goods("opened")
    shop.push([intent("punctual", goods="closed"), intent("early", goods="opened")], status=0)
    shop.sql("UPDATE orderq.goods SET ends_at = now() WHERE id = 'closed'")
    shop.sql("UPDATE orderq.goods SET starts_at = now() WHERE id = 'opened'")
    shop.worker()
    shop.drain()
    assert shop.decisions() == {"punctual": "accepted", "early": "not_on_sale"}


@pytest.mark.parametrize("programs_zone, database_zone", [("<+14>-14", "America/Adak"), ("<-11>11", "Asia/Kathmandu")])
def test_the_window_is_the_same_instant_in_every_time_zone(shop, monkeypatch, programs_zone, database_zone):
    monkeypatch.setenv("TZ", programs_zone)
    shop.sql(f"ALTER DATABASE {shop.database} SET timezone = '{database_zone}'")
    shop.sql(f"ALTER DATABASE {shop.database} SET datestyle = 'SQL, DMY'")
    now = datetime.datetime.now(datetime.timezone.utc).replace(microsecond=0)
    before, after = now - datetime.timedelta(minutes=5), now + datetime.timedelta(minutes=5)
    shop.add_goods("open", starts_at=before, ends_at=after, pay_within="5 min")
    shop.add_goods("early", starts_at=after)
    shop.add_goods("late", ends_at=before)
    shop.worker()
    reading = await_reading(shop.front(), "open")
    assert [unix_ms(reading[edge]) for edge in ("starts_at", "ends_at")] == [unix_ms(str(before)), unix_ms(str(after))]

    for prefix, route in (("gate", decide), ("worker", decide_past_the_gate)):
        replies = route(shop, [intent(prefix + goods, goods=goods) for goods in ("open", "early", "late")])
        assert statuses(replies) == ["accepted", "not_on_sale", "not_on_sale"]
        assert abs(unix_ms(replies[0]["expires_at"]) - unix_ms(str(after))) < 60000


def test_a_limit_counts_the_units_in_a_buyers_live_orders(shop):
    shop.add_goods()
    shop.add_goods("watch", per_user_limit=3)
    shop.worker()
    before_the_limit, = decide(shop, [intent("a", 42, quantity=2)], status=0)
    shop.sql("UPDATE orderq.goods SET per_user_limit = 3")

    replies = decide(shop, [intent("b", "42", quantity=2), intent("c", 42), intent("d", 42),
                            intent("e", 42, "watch", quantity=3), intent("f", 43, quantity=3)])
    assert statuses(replies) == ["limit_reached", "accepted", "limit_reached", "accepted", "accepted"]

    shop.sql("SELECT orderq.cancel(%s), orderq.pay(%s)", before_the_limit["order_id"], replies[1]["order_id"])
    assert statuses(decide(shop, [intent("g", 42, quantity=3), intent("h", 42, quantity=2)])) == [
        "limit_reached", "accepted"]


def test_a_limit_holds_across_lanes_and_workers(shop):
    shop.add_goods(stock=10000, per_user_limit=2)
    ready_workers(shop, 3, worker_batch_size=4)
    decide_past_the_gate(shop, [intent(number, f"buyer-{number // 15}") for number in range(600)])
    assert shop.sql("SELECT sum(quantity) FROM orderq.orders GROUP BY user_id") == [(2,)] * 40
    shop.check_books(phone=10000)


def test_an_order_keeps_the_price_that_it_was_sold_at(shop):
    shop.add_goods()
    shop.worker()
    prices = ["0", "0.10", "12345678901234567.891"]
    for price in prices:
        shop.sql("UPDATE orderq.goods SET price = %s", price)
        assert decide(shop, [intent(price, quantity=2, meta={"price": 1})])[0]["price"] == price
    assert shop.sql("SELECT price::text FROM orderq.orders ORDER BY id") == [(price,) for price in prices]


@pytest.mark.parametrize("change, expected", [
    ("price = 5", [("accepted", "5"), ("accepted", "5")]),
    ("on_sale = false", [("not_on_sale", None), ("not_on_sale", None)]),
    ("stock = 1", [("accepted", "199.00"), ("sold_out", None)]),
    ("per_user_limit = 1", [("accepted", "199.00"), ("limit_reached", None)]),
])
def test_a_change_between_reading_and_writing_is_obeyed(shop, change, expected):
    shop.add_goods()
    shop.lpush(intents(2, user="ann"))
    with shop.connect(autocommit=False) as operator:
        operator.execute(f"UPDATE orderq.goods SET {change}")
        shop.worker()
        await_lock_waiter(shop)
    shop.drain()
    assert [(reply["status"], reply.get("price")) for reply in map(shop.result, ("a0", "a1"))] == expected
