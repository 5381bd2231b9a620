"""Amounts, refused payments, longer holds and refunds: in SQL, and by command."""

import functools
import json

import psycopg
import pytest

from buying import at_once, decide_past_the_gate, statuses
from ordering import basket, phones, place, printed_events
from servers import eventually
from shop import intent


def life(shop, order_id):
    return shop.sql("SELECT status, reference FROM orderq.order_log WHERE order_id = %s AND step > 0 ORDER BY step",
                    order_id)


def pay(shop, order_id, reference, amount=None):
    return shop.value("SELECT orderq.pay(%s, %s, %s::numeric)", order_id, reference, amount)


def refund(shop, order_id, reference, restock=True, **units):
    items = json.dumps(basket("", **units)["items"]) if units else None
    return shop.value("SELECT orderq.refund(%s, %s, %s, %s::jsonb)", order_id, reference, restock, items)


def books(shop):
    assert shop.admin("audit") == []
    return {id: (stock, sold) for id, stock, sold in shop.sql("SELECT id, stock, sold FROM orderq.goods")}


def test_the_amount_must_be_the_exact_total(shop):
    shop.add_goods("adult", price="80.10")
    shop.add_goods("child", price="0.001")
    plain, mixed = place(shop, [intent("a", goods="adult", quantity=3), basket("b", adult=2, child=1)])
    for order_id, total in (plain, "240.3"), (mixed, "160.2010"):
        assert [pay(shop, order_id, "short", "160.20"), pay(shop, order_id, None, "NaN")] == ["wrong_amount"] * 2
        assert shop.admin("order", "show", order_id)["status"] == "pending"
        assert [pay(shop, order_id, "short", total), pay(shop, order_id, "full", total)] == ["wrong_amount", "paid"]
        assert life(shop, order_id) == [("payment_refused", "short"), ("payment_refused", None), ("paid", "full")]


def test_a_reference_keeps_its_first_answer_and_a_refusal_is_recorded_once(shop):
    kept, dropped, unnamed = phones(shop, 3)
    assert [pay(shop, kept, "p1"), pay(shop, kept, "p2"), pay(shop, dropped, "p3", 1), pay(shop, unnamed, None)] == [
        "paid", "duplicate", "wrong_amount", "paid"]
    shop.sql("SELECT orderq.cancel(%s)", dropped)
    assert [refund(shop, kept, "p1"), refund(shop, unnamed, "r")] == ["refunded"] * 2

    for _ in range(2):
        assert [pay(shop, kept, name, 5) for name in ("p1", "p2", "new")] == ["paid", "duplicate", "duplicate"]
        assert [pay(shop, dropped, name) for name in ("p3", "late")] == ["wrong_amount", "cancelled"]
        assert [pay(shop, unnamed, name) for name in (None, "new")] == ["paid", "duplicate"]
    assert life(shop, kept) == [("paid", "p1"), ("payment_refused", "p2"), ("refunded", "p1"),
                                ("payment_refused", "new")]
    assert life(shop, dropped) == [("payment_refused", "p3"), ("cancelled", None), ("payment_refused", "late")]
    assert books(shop) == {"phone": (10**6, 0)}


def test_extend_never_shortens_a_hold_or_gives_one(shop):
    shop.add_goods("free")
    held, paid = phones(shop, 2)
    endless, = place(shop, [intent("endless", goods="free")])
    first_reply = shop.result("a0")
    pay(shop, paid, "p")

    def extend(order_id, within):
        return shop.value("SELECT orderq.extend(%s, %s)", order_id, within), shop.value(
            "SELECT round(extract(epoch FROM expires_at - now()) / 3600) FROM orderq.orders WHERE id = %s", order_id)

    assert [extend(held, "1 s"), extend(held, "200 days"), extend(held, "2 hours")] == [
        ("pending", 1), ("pending", 4800), ("pending", 4800)]
    assert [extend(endless, "1 hour"), extend(paid, "5 hours")] == [("pending", None), ("paid", 1)]
    assert [life(shop, held), life(shop, endless)] == [[("extended", None)], []]

    shop.sql(f"ALTER DATABASE {shop.database} SET timezone = 'Europe/Berlin'")
    shop.redis.flushall()
    shop.worker()
    assert decide_past_the_gate(shop, [intent("a0")]) == [first_reply]


def test_an_order_that_extend_called_pending_does_not_expire(shop):
    orders = phones(shop, 400)
    shop.worker()
    shop.sql("UPDATE orderq.orders SET expires_at = now()")

    def extend_all(some):
        with shop.connect() as connection:
            return {id: connection.execute("SELECT orderq.extend(%s, '1 hour'), pg_sleep(0.005)", [id]).fetchone()[0]
                    for id in some}

    first, second = at_once(lambda: extend_all(orders[:-1:2]), lambda: extend_all(orders[-3::-2]))
    eventually(lambda: life(shop, orders[-1]) == [("expired", None)], what="the one that was left alone expires")
    assert dict(shop.sql("SELECT id, status FROM orderq.orders WHERE id < %s", orders[-1])) == first | second
    assert shop.admin("audit") == []


def test_a_basket_is_refunded_in_parts(shop):
    shop.add_goods("adult", 10)
    shop.add_goods("child", 10)
    order_id, = place(shop, [basket("b", adult=3, child=2)])
    assert refund(shop, order_id, "r1", adult=1) == "not_paid"
    pay(shop, order_id, "p")

    assert [refund(shop, order_id, "r1", adult=1), refund(shop, order_id, "r1", child=9)] == ["refunded"] * 2
    assert refund(shop, order_id, "r2", False, child=2) == "refunded"
    assert {refund(shop, order_id, "r3", **units)
            for units in ({"adult": 3}, {"adult": 1, "child": 1}, {"other": 1}, {"adult": 10**17})} == {"exceeds_order"}
    shown = shop.admin("order", "show", order_id)
    assert (shown["status"], shown["total"]) == ("paid", "995.00")
    assert [item["refunded"] for item in shown["items"]] == [1, 2]
    assert books(shop) == {"adult": (8, 2), "child": (8, 2)}

    assert [refund(shop, order_id, "r3"), refund(shop, order_id, "r4")] == ["refunded", "exceeds_order"]
    assert shop.value("SELECT orderq.cancel(%s)", order_id) == "refunded"
    assert books(shop) == {"adult": (10, 0), "child": (8, 2)}
    assert [(event["items"], event["restock"]) for event in printed_events(shop)[2:]] == [
        (basket("", adult=1)["items"], True), (basket("", child=2)["items"], False),
        (basket("", adult=2)["items"], True)]


@pytest.mark.parametrize("restock, next_try", [(True, "accepted"), (False, "limit_reached")])
def test_only_restocked_units_leave_a_buyers_limit(shop, restock, next_try):
    shop.add_goods(stock=5, per_user_limit=2)
    order_id, = place(shop, [intent("a", "ann", quantity=2)])
    pay(shop, order_id, "p")
    assert at_once(*[functools.partial(refund, shop, order_id, "r", restock)] * 10) == ["refunded"] * 10

    assert life(shop, order_id) == [("paid", "p"), ("refunded", "r")]
    assert books(shop) == {"phone": (5, 0) if restock else (3, 2)}
    shop.worker()
    assert statuses(decide_past_the_gate(shop, [intent("b", "ann", quantity=2)])) == [next_try]


def test_bad_arguments_are_errors_that_name_the_cause(shop):
    order_id, = phones(shop, 1)
    pay(shop, order_id, "p")
    bad_items = ["[]", "{}", "[1]", '[{"quantity": 1}]', '[{"goods_id": "phone", "qty": 1}]',
                 *(f'[{{"goods_id": "phone", "quantity": {quantity}}}]' for quantity in ("0", "-1", "0.5", "true"))]
    for call, cause in [*((f"extend(%s, {within})", "within") for within in ("NULL", "'-1 s'", "'11 years'")),
                        ("refund(%s, NULL, true)", "reference"), ("refund(%s, 'r', NULL)", "restock"),
                        *((f"refund(%s, 'r', true, '{items}')", "item") for items in bad_items)]:
        with pytest.raises(psycopg.errors.InvalidParameterValue, match=cause):
            shop.sql(f"SELECT orderq.{call}", order_id)
    for call in ("extend(7, '1 s')", "refund(7, 'r', true)", "pay(7, 'p', 1)"):
        with pytest.raises(psycopg.errors.NoDataFound):
            shop.sql(f"SELECT orderq.{call}")


def test_the_commands_with_a_shops_rights(shop):
    shop.add_goods(pay_within="1 minute", currency="EUR")
    order_id, = place(shop, [intent("a", quantity=3)])
    shop.settings["postgres_url"] = shop.role("grant_shop")
    for arguments, status, said in [
            ("extend ID 10m", 0, "is pending"), ("extend ID 10", 2, "unit"), ("extend 7 10m", 1, "no order 7"),
            ("refund ID --reference r --restock", 1, "is not paid"),
            ("pay ID --reference p1 --amount 199", 1, "another total"), ("pay ID --amount 1,5", 2, "--amount"),
            ("pay ID --reference p2 --amount 597", 0, "is paid"), ("extend ID 10m", 1, "is paid"),
            ("refund ID --reference r", 2, "--no-restock"), ("refund ID --restock", 2, "--reference"),
            ("refund ID --reference r --restock --item phone=x", 2, "quantity"),
            ("refund ID --reference r --restock --item phone=4", 1, "left to refund"),
            ("refund ID --reference r --no-restock --item phone --item phone=1", 0, "refunded")]:
        done = shop.run("admin", "order", *arguments.replace("ID", str(order_id)).split(), status=status)
        assert said in done.stdout + done.stderr, arguments
    assert shop.admin("order", "show", order_id).items() >= {
        "status": "paid", "total": "597.00", "currency": "EUR",
        "items": [{"goods_id": "phone", "quantity": 3, "price": "199.00", "refunded": 2}]}.items()
