"""Baskets and the price guard: one order, all or nothing, by every way in."""

import datetime
import itertools
import re
from decimal import Decimal

import pytest

from buying import await_lock_waiter, decide, decide_past_the_gate, front_with_readings, statuses
from servers import eventually
from shop import basket, intent


def priced(goods, max_price, **fields):
    return {"goods_id": goods, "max_price": max_price, **fields}


def stocks(shop):
    return dict(shop.sql("SELECT id, stock FROM orderq.goods"))


@pytest.fixture
def theatre(shop):
    shop.add_goods("adult", 10, price="80.00", currency="EUR")
    shop.add_goods("child", 10, price="40.00", currency="EUR")
    return shop


def by_lpush(shop):
    return decide_past_the_gate(shop, [basket("b1", "child", priced("adult", "80.00", quantity=2), user=42)])[0]


def by_file(shop):
    return decide(shop, [basket("b1", "adult", "child", priced("adult", 80), user=42)], status=0)[0]


def by_options(shop):
    return shop.producer("push", "--id", "b1", "--user", 42, "--item", "child", "--item", "adult=2",
                         "--max-price", "80", "--wait", 20)[0]


def by_http(shop):
    front = shop.front()
    response = front.post(basket("b1", "child=1", "adult=2", user=42), wait=20)
    assert response.status == 200
    assert front.get("/v1/intents/b1").json == response.json
    return response.json


@pytest.mark.parametrize("buy", [by_lpush, by_file, by_options, by_http])
def test_a_basket_is_one_order(theatre, buy):
    theatre.worker()
    reply = buy(theatre)

    order_id = reply["order_id"]
    assert reply == {"id": "b1", "status": "accepted", "user_id": "42", "order_id": order_id, "total": "200.00",
                     "currency": "EUR", "items": [{"goods_id": "adult", "quantity": 2, "price": "80.00"},
                                                  {"goods_id": "child", "quantity": 1, "price": "40.00"}]}
    assert theatre.sql("SELECT id, goods_id, quantity, price, currency FROM orderq.orders") == [
        (order_id, None, None, None, "EUR")]
    assert theatre.sql("SELECT order_id, goods_id, quantity FROM orderq.order_log") == [(order_id, None, None)]
    assert theatre.sql("SELECT order_id, goods_id, quantity, price, refunded FROM orderq.order_items ORDER BY 2") == [
        (order_id, "adult", 2, 80, 0), (order_id, "child", 1, 40, 0)]
    assert stocks(theatre) == {"adult": 8, "child": 9}
    assert theatre.admin("audit") == []


def test_a_plain_order_has_its_currency_and_its_item(theatre):
    theatre.worker()
    reply, = decide(theatre, [intent("a", goods="child", quantity=3)])
    assert reply == {"id": "a", "status": "accepted", "user_id": "buyer-a", "goods_id": "child", "quantity": 3,
                     "order_id": reply["order_id"], "price": "40.00", "currency": "EUR"}
    assert theatre.sql("SELECT currency FROM orderq.orders") == [("EUR",)]
    assert theatre.sql("SELECT * FROM orderq.order_items") == [(reply["order_id"], "child", 3, 40, 0)]


def test_a_refused_basket_holds_nothing(shop):
    for goods, stock in {"A": 5, "B": 2, "C": 1}.items():
        shop.add_goods(goods, stock)
    shop.worker()
    replies = decide_past_the_gate(shop, [basket(1, "A", "B=3"), basket(2, "B=2"), basket(3, "C", "C")])

    assert statuses(replies) == ["sold_out", "accepted", "sold_out"]
    assert replies[0] == {"id": "1", "status": "sold_out", "user_id": "buyer-1", "goods_id": "B",
                          "items": [{"goods_id": "A", "quantity": 1}, {"goods_id": "B", "quantity": 3}]}
    assert replies[2]["items"] == [{"goods_id": "C", "quantity": 2}]
    assert stocks(shop) == {"A": 5, "B": 0, "C": 1}
    assert shop.sql("SELECT goods_id, quantity FROM orderq.order_items") == [("B", 2)]


GROUPS = {"room": {"offered": 2}, "full": {"offered": 0}, "pair": {"per_user_limit": 2}, "free": {}}
GOODS = {"a": {}, "z": {}, "Z": {}, "é \"x\"": {}, "off": {"on_sale": False}, "late": {"ends_at": "2001-01-01Z"},
         "euro": {"currency": "EUR"}, "yen": {"currency": "JPY"}, "none": {"stock": 0}, "once": {"per_user_limit": 1},
         "seat": {"groups": ["free", "room"]}, "stool": {"groups": ["room", "room"]}, "in-full": {"groups": ["full"]},
         "left": {"groups": ["pair"]}, "right": {"groups": ["pair"]}, "room": {"groups": ["free"]},
         "none-in-full": {"stock": 0, "groups": ["full"]}}
DEAR = priced("a", "198.99")

# What is wanted, and the status, goods and group of the reply. The lesser reason is always on an earlier item.
CASES = [
    (["a", "z", "Z", "é \"x\""], "accepted", None, None),
    (["off", "zz"], "unknown_goods", "zz", None),
    (["euro", "none", "off"], "not_on_sale", "off", None),
    (["a", "late"], "not_on_sale", "late", None),
    (["euro=101", "yen"], "mixed_currencies", "yen", None),
    (["euro", "none"], "mixed_currencies", "none", None),
    (["once=2", "z=101"], "sold_out", "z", None),
    (["z=60", "z=41"], "sold_out", "z", None),
    (["é \"x\"=101", "Z"], "sold_out", "é \"x\"", None),
    (["a", "in-full"], "sold_out", "in-full", "full"),
    (["in-full", "none"], "sold_out", "none", None),
    (["none-in-full"], "sold_out", "none-in-full", None),
    (["left=3", "seat=2", "stool"], "sold_out", "seat", "room"),
    ([DEAR, "once", "once"], "limit_reached", "once", None),
    ([DEAR, "left=2", "right"], "limit_reached", "left", "pair"),
    (["left", "right"], "accepted", None, None),
    (["room=3"], "accepted", None, None),
    ([DEAR, "z"], "price_changed", "a", None),
    ([priced("z", 500), priced("z", "1e2"), "z"], "price_changed", "z", None),
    ([priced("a", 199), priced("z", "199.000")], "accepted", None, None),
    (["seat", "stool"], "accepted", None, None),
]


def test_the_gate_the_worker_and_the_log_give_one_reply(shop):
    for id, columns in GROUPS.items():
        shop.add_group(id, **columns)
    for id, columns in GOODS.items():
        shop.add_goods(id, **columns)
    wanted = [basket(number, *items) for number, (items, *_) in enumerate(CASES)]
    wanted += [intent("full", goods="in-full"), intent("pair", goods="left", quantity=3), {**intent("dear"), **DEAR}]
    expected = [verdict for _, *verdict in CASES]
    expected += [["sold_out", "in-full", "full"], ["limit_reached", "left", "pair"], ["price_changed", "a", None]]

    front = front_with_readings(shop, "a")
    from_gate = shop.push(wanted)
    shop.redis.flushall()
    shop.worker()
    from_worker = decide_past_the_gate(shop, wanted)
    assert [[reply["status"], reply.get("goods_id"), reply.get("group")] for reply in from_worker] == expected
    for gates, workers in zip(from_gate, from_worker):
        assert gates == workers if workers["status"] in ("sold_out", "not_on_sale") else gates["status"] == "queued"
    assert [front.post(wish).status for wish in wanted] == [200 if status == "accepted" else 409
                                                            for status, *_ in expected]
    for status in {status for status, *_ in expected} - {"accepted"}:
        shop.push([wanted[statuses(from_worker).index(status)]], status=1)

    shop.sql("UPDATE orderq.goods SET price = 1, currency = 'USD', stock = 1000, on_sale = true, ends_at = NULL, "
             "groups = '{}'")
    shop.redis.flushall()
    assert decide_past_the_gate(shop, wanted) == from_worker
    assert shop.admin("audit") == []


def test_a_winner_of_the_last_units_is_still_told_so_once_redis_has_forgotten(shop):
    shop.add_group("room", offered=2)
    shop.add_goods("adult", groups=["room"], pay_within="1 h")
    shop.add_goods("child", groups=["room"])
    shop.worker()
    won = decide(shop, [basket("a", "adult", "child")], status=0)
    shop.redis.flushall()
    probes = (basket(number, "child") for number in itertools.count())
    eventually(lambda: statuses(shop.push([next(probes)])) == ["sold_out"], what="the gate refuses by itself")

    assert decide(shop, [basket("a", "child", "adult")]) == won


@pytest.mark.parametrize("state", ["waiting", "decided", "forgotten"])
def test_only_the_same_goods_and_quantities_are_a_repeat(theatre, state):
    firsts = [basket("two", "adult=2", "child"), basket("one", "adult"), intent("plain", goods="adult")]
    repeats = [basket("two", "child", "adult", "adult"), basket("two", priced("child", 0), "adult=2", meta={"a": 1}),
               basket("one", "adult=1"), intent("plain", goods="adult", max_price="0.01")]
    conflicts = [basket("two", "adult=2"), basket("two", "adult", "child=2"), basket("two", "adult=2", "child", "dog"),
                 basket("two", "adult=2", "child", user="other"), basket("one", "adult", "child"),
                 intent("one", goods="adult"), basket("plain", "adult")]
    theatre.push(firsts, status=0)
    if state == "waiting":
        assert statuses(theatre.push(repeats + conflicts)) == ["queued"] * 4 + ["conflict"] * 7
    theatre.worker()
    theatre.drain()
    told = {wish["id"]: theatre.result(wish["id"]) for wish in firsts}

    for wish in repeats + conflicts:
        if state == "forgotten":
            theatre.redis.delete("{orderq}:results")
        reply, = decide(theatre, [wish])
        assert reply == told[wish["id"]] if wish in repeats else reply["status"] == "conflict", wish
    assert stocks(theatre) == {"adult": 6, "child": 9}


@pytest.mark.parametrize("price, enough, too_little", [
    ("19.90", ["19.9", 19.9, 20, "199"], ["19.899999999999999999", 19.89, 0, "9.99", "2"]),
    ("12345678901234567.89", ["12345678901234567.89", 10 ** 17], ["12345678901234567.88", 12345678901234567]),
    ("0", [0, "0.00"], []),
])
def test_max_price_is_an_exact_amount_for_one_unit(shop, price, enough, too_little):
    shop.add_goods(price=price)
    shop.worker()
    wanted = [wish for n, amount in enumerate(enough + too_little)
              for wish in (intent(n, quantity=3, max_price=amount),
                           basket(f"b{n}", priced("phone", amount, quantity=3)))]
    replies = decide(shop, wanted)
    assert statuses(replies) == ["accepted"] * 2 * len(enough) + ["price_changed"] * 2 * len(too_little)
    assert Decimal(replies[1]["total"]) == 3 * Decimal(price)


def test_a_price_raised_between_reading_and_writing_is_not_charged(theatre):
    theatre.lpush([basket("guarded", "adult", priced("child", 40)), basket("open", "adult", "child")])
    with theatre.connect(autocommit=False) as operator:
        operator.execute("UPDATE orderq.goods SET price = 400 WHERE id = 'child'")
        theatre.worker()
        await_lock_waiter(theatre)
    theatre.drain()
    assert (theatre.result("guarded")["status"], theatre.result("open")["total"]) == ("price_changed", "480.00")


def test_null_means_left_out(theatre):
    theatre.worker()
    wanted = [{**basket("a", priced("adult", None, quantity=None)), "goods_id": None, "quantity": None,
               "max_price": None, "meta": None, "queued_at": None},
              intent("b", goods="adult", items=None, quantity=None, max_price=None, meta=None)]
    assert statuses(decide(theatre, wanted)) == ["accepted"] * 2
    again = [{**wish, "id": wish["id"] * 2} for wish in wanted]
    assert statuses(decide_past_the_gate(theatre, again)) == ["accepted"] * 2

    user, meta = 'é "\\', {"card": 2 ** 70, "coupon": None}
    reply = theatre.front().post({**intent("", user, "adult", meta=meta), "id": None}, wait=20).json
    assert theatre.sql("SELECT user_id, meta FROM orderq.orders WHERE intent_id = %s", reply["id"]) == [(user, meta)]
    assert theatre.stock("adult") == 5


def test_the_largest_basket_is_sold(shop):
    groups = [f"{number:0128}" for number in range(8)]
    goods = [f"{number:0128}" for number in range(50)]
    for id in groups:
        shop.add_group(id, offered=50_000_000, per_user_limit=50_000_000)
    shop.sql("""INSERT INTO orderq.goods (id, name, price, stock, groups)
                SELECT id, id, 999999999999999999.99, 2000000, %s FROM unnest(%s::text[]) AS id""", groups, goods)
    shop.worker()
    won, lost = decide(shop, [basket(id, *(f"{each}=1000000" for each in reversed(goods))) for id in "ab"])

    assert [item["goods_id"] for item in won["items"]] == goods
    assert won["total"] == "49999999999999999999500000.00"
    assert (lost["status"], lost["group"]) == ("sold_out", groups[0])


BAD = [
    (basket("x"), '"items" must be a list of 1 to 50'),
    (basket("x", *["adult"] * 51), '"items" must be a list of 1 to 50'),
    ({**basket("x"), "items": {"goods_id": "adult"}}, '"items" must be a list'),
    ({**basket("x"), "items": "adult"}, '"items" must be a list'),
    ({**basket("x"), "items": ["adult"]}, "item 1 must be an object"),
    (basket("x", "adult", goods_id="adult"), '"goods_id" cannot stand beside "items"'),
    (basket("x", "adult", quantity=1), '"quantity" cannot stand beside "items"'),
    (basket("x", "adult", max_price=80), '"max_price" cannot stand beside "items"'),
    (basket("x", "adult", {"goods_id": "child", "qty": 2}), 'item 2: "qty" is an unknown field'),
    (basket("x", "adult", {"quantity": 2}), 'item 2: "goods_id" is required'),
    (basket("x", "adult=0"), 'item 1: "quantity" must be'),
    (basket("x", "a\nb"), 'item 1: "goods_id" must not contain control'),
    (basket("x", "adult=1000000", "child", "adult"), 'item 3: "quantity" brings the sum'),
    (basket("x", "adult", priced("child", -1)), 'item 2: "max_price" must be an amount'),
    *((intent("x", goods="adult", max_price=amount), '"max_price" must be an amount')
      for amount in ("-0.01", "80,00", "", "NaN", True, [80])),
]


def test_bad_input_gets_its_cause_and_place_and_changes_nothing(theatre):
    wanted = [wish for wish, _ in BAD]
    front = theatre.front()
    responses = [front.post(wish) for wish in wanted]
    replies = theatre.push(wanted, status=2)
    assert theatre.redis.llen("orderq") == 0
    theatre.worker(worker_lanes=1)
    theatre.lpush(wanted)
    theatre.drain()

    for line, ((_, cause), response, reply, letter) in enumerate(
            zip(BAD, responses, replies, theatre.dead_letters(), strict=True), 1):
        assert (response.status, reply["status"], reply["line"]) == (400, "invalid", line)
        assert cause in response.json["error"] and cause in reply["error"] and cause in letter["reason"]
    assert theatre.decisions() == {}
    assert stocks(theatre) == {"adult": 10, "child": 10}


@pytest.mark.parametrize("options, cause", [
    (["--item", "adult", "--goods", "child"], "not both"),
    (["--item", "adult", "--quantity", "2"], "not both"),
    (["--item", "adult", "--item", "child=two"], 'item 2: "quantity"'),
    (["--item", "adult="], 'item 1: "quantity"'),
    (["--item", "=2"], 'item 1: "goods_id"'),
    (["--item", "adult"] * 51, "1 to 50"),
    (["--goods", "adult", "--max-price=-1"], '"max_price"'),
])
def test_bad_options_get_their_cause(shop, options, cause):
    done = shop.run("producer", "push", "--user", "ann", *options, status=2)
    assert cause in done.stdout + done.stderr
    assert shop.redis.llen("orderq") == 0


def test_push_tells_people_what_they_got_or_what_was_at_fault(theatre):
    theatre.add_group("room", offered=0)
    theatre.add_goods("box=a", currency="EUR", groups=["room"])
    theatre.worker()

    def push(id, *options, status):
        return theatre.run("producer", "push", "--id", id, "--user", 1, "--wait", 20, *options, status=status).stdout

    assert re.fullmatch(r"a: accepted, order \d+: 2 x adult at 80.00, 1 x child at 40.00; in all 200.00 EUR\n",
                        push("a", "--item", "child", "--item", "adult=2", status=0))
    assert push("b", "--item", "child", "--item", "adult", "--max-price", "79.99", status=1) == (
        "b: price_changed for adult\n")
    assert push("c", "--goods", "adult", "--max-price", "79.99", status=1) == "c: price_changed\n"
    assert push("d", "--item", "adult", "--item", "box=a=1", status=1) == "d: sold_out for box=a, in the group room\n"
    assert push("e", "--goods", "box=a", status=1) == "e: sold_out, in the group room\n"


def test_a_basket_is_held_for_the_shortest_time_of_its_goods(shop):
    for goods, hold in {"a": None, "b": "2 h", "c": "10 min", "d": "1 day", "e": None}.items():
        shop.add_goods(goods, pay_within=hold)
    shop.worker()
    held, unheld = decide(shop, [basket(1, *"abcde"), basket(2, *"ae")])

    assert shop.sql("SELECT expires_at - created_at FROM orderq.orders ORDER BY intent_id") == [
        (datetime.timedelta(minutes=10),), (None,)]
    assert "expires_at" in held and "expires_at" not in unheld


def test_a_basket_is_paid_cancelled_or_expired_whole(theatre):
    theatre.add_goods("parking", 10, currency="EUR", pay_within="200 ms")
    theatre.worker()
    paid, cancelled, expired = (reply["order_id"] for reply in decide(theatre, [
        basket("p", "adult=2", "child"), basket("c", "adult=3", "child=4"), basket("e", "adult", "parking=2")]))
    theatre.admin("order", "pay", paid)
    theatre.admin("order", "cancel", cancelled)
    eventually(lambda: theatre.stock("parking") == 10, what="the order expires")

    assert theatre.sql("SELECT orderq.cancel(%s), orderq.cancel(%s), orderq.pay(%s)", paid, cancelled, expired) == [
        ("paid", "cancelled", "expired")]
    assert stocks(theatre) == {"adult": 8, "child": 9, "parking": 10}
    assert set(theatre.sql("SELECT status, goods_id, quantity FROM orderq.order_log")) >= {
        (status, None, None) for status in ("paid", "cancelled", "expired")}
    assert theatre.admin("audit") == []


def test_audit_names_a_damaged_basket(theatre):
    theatre.worker()
    first, _ = decide(theatre, [basket(1, "adult"), basket(2, "adult", "child")])
    theatre.sql("DELETE FROM orderq.basket_items WHERE order_id = %s OR goods_id = 'child'", first["order_id"])
    assert {(each["fault"], each["subject"]) for each in theatre.admin("audit", status=1)} == {
        ("basket_mismatch", f"order {first['order_id']}"), ("sold_mismatch", "goods adult"),
        ("sold_mismatch", "goods child")}
