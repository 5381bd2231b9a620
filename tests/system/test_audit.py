"""orderq-admin audit passes sound books, even in mid-sale, and names each kind of fault."""

import json

import pytest

from shop import intent

# Orders 1 to 4 are pending, paid, cancelled and expired. Buyer 5 was refused, and buyer 3 bought again as order 6.
SOUND_BOOKS = """
    TRUNCATE orderq.orders, orderq.order_log;
    DELETE FROM orderq.goods;
    INSERT INTO orderq.goods (id, name, price, stock, sold, per_user_limit) VALUES ('phone', 'Phone', 199, 0, 10, 2);
    INSERT INTO orderq.orders (id, intent_id, user_id, goods_id, quantity, price, expires_at)
    SELECT n, 'i' || n, 'u' || CASE n WHEN 6 THEN 3 ELSE n END, 'phone', 2, 199, CASE n WHEN 4 THEN now() END
    FROM unnest('{1, 2, 3, 4, 6}'::integer[]) AS n;
    INSERT INTO orderq.order_log (intent_id, user_id, goods_id, quantity, status, order_id)
    SELECT intent_id, user_id, goods_id, quantity, 'accepted', id FROM orderq.orders
    UNION ALL VALUES ('i5', 'u5', 'phone', 1, 'sold_out', NULL::bigint);
    SELECT orderq.pay(2), orderq.cancel(3), orderq.expire(10);
"""

PLANTED = [
    ("UPDATE orderq.goods SET sold = sold + 1", {("sold_mismatch", "goods phone")}),
    ("ALTER TABLE orderq.goods DROP CONSTRAINT stock_is_never_negative; UPDATE orderq.goods SET stock = -1",
     {("negative_stock", "goods phone")}),
    ("SET session_replication_role = replica; DELETE FROM orderq.goods", {("missing_goods", "goods phone")}),
    ("UPDATE orderq.orders SET user_id = 'u1' WHERE id = 2;"
     "UPDATE orderq.order_log SET user_id = 'u1' WHERE order_id = 2",
     {("over_limit", "user u1")}),
    ("DELETE FROM orderq.order_log WHERE order_id = 1", {("order_without_decision", "order 1")}),
    ("UPDATE orderq.order_log SET status = 'sold_out' WHERE order_id = 1", {("order_without_decision", "order 1")}),
    ("DELETE FROM orderq.orders WHERE id = 1",
     {("decision_without_order", "intent i1"), ("sold_mismatch", "goods phone")}),
    ("INSERT INTO orderq.orders VALUES (7, 'i1', 'u1', 'phone', 2, 199)",
     {("order_without_decision", "order 7"), ("sold_mismatch", "goods phone"), ("over_limit", "user u1")}),
    ("UPDATE orderq.orders SET user_id = 'other' WHERE id = 1", {("order_mismatch", "order 1")}),
    ("UPDATE orderq.order_log SET quantity = 1 WHERE order_id = 1", {("order_mismatch", "order 1")}),
    ("UPDATE orderq.orders SET status = 'paid' WHERE id = 1", {("status_mismatch", "order 1")}),
    ("UPDATE orderq.orders SET status = 'pending' WHERE id = 2", {("status_mismatch", "order 2")}),
    ("UPDATE orderq.orders SET status = 'expired' WHERE id = 3", {("status_mismatch", "order 3")}),
    ("UPDATE orderq.orders SET status = 'refunded' WHERE id = 2", {("refund_mismatch", "order 2")}),
    ("UPDATE orderq.orders SET refunded = 1 WHERE id = 2", {("refund_mismatch", "order 2")}),
    ("SELECT orderq.refund(2, 'r', false); UPDATE orderq.orders SET status = 'paid' WHERE id = 2",
     {("refund_mismatch", "order 2")}),
    ("SELECT orderq.refund(2, 'r', true); DELETE FROM orderq.order_log WHERE status = 'refunded'",
     {("refund_mismatch", "order 2")}),
    ("SELECT orderq.refund(2, 'r', true); UPDATE orderq.orders SET restocked = 0",
     {("refund_mismatch", "order 2"), ("sold_mismatch", "goods phone")}),
]


@pytest.fixture
def books(shop):
    shop.sql(SOUND_BOOKS)
    return shop


def test_sound_books_pass(books):
    assert books.sql("SELECT status FROM orderq.orders ORDER BY id") == [
        ("pending",), ("paid",), ("cancelled",), ("expired",), ("pending",)]
    assert books.admin("audit") == []
    assert "No faults" in books.run("admin", "audit").stdout


def test_each_planted_fault_is_named(shop):
    for damage, expected in PLANTED:
        shop.sql(SOUND_BOOKS + damage)
        assert {(each["fault"], each["subject"]) for each in shop.admin("audit", status=1)} == expected, damage


def test_a_fault_is_explained_with_its_figures(books):
    books.sql("UPDATE orderq.goods SET sold = 5")
    assert "sold is 5, but pending and paid orders hold 6 units" in books.run("admin", "audit", status=1).stdout


def test_a_flood_of_one_fault_does_not_hide_another(books):
    books.sql("""INSERT INTO orderq.order_log (intent_id, user_id, goods_id, quantity, status, order_id)
                 SELECT 'lost' || n, 'u', 'phone', 1, 'accepted', n FROM generate_series(101, 1600) AS n;
                 UPDATE orderq.goods SET sold = 0""")
    faults = books.admin("audit", status=1)
    assert len(faults) == 1002
    assert faults[-2] == {"fault": "decision_without_order", "subject": "others", "detail": "500 more of this kind"}
    assert faults[-1]["fault"] == "sold_mismatch"


def test_every_result_is_checked_however_many_there_are(books):
    """Each claims order 1, which is i1's alone."""
    ids = [f"i{n}" for n in range(1200)]
    reply = {"status": "accepted", "user_id": "u1", "goods_id": "phone", "quantity": 2, "order_id": 1}
    books.redis.hset("{orderq}:results", mapping={id: json.dumps({"id": id, **reply}) for id in ids})
    assert sorted((each["fault"], each["subject"]) for each in books.admin("audit", status=1)) == sorted(
        ("forgotten_order", f"intent {id}") for id in ids if id != "i1")


def test_it_neither_waits_for_nor_sees_a_change_in_progress(books):
    with books.connect(autocommit=False) as cancelling:
        cancelling.execute("SELECT orderq.cancel(1)")
        assert books.admin("audit", timeout=10) == []


def test_it_finds_nothing_in_mid_sale(shop):
    shop.add_goods(stock=10000, per_user_limit=2, pay_within="100 ms")
    shop.worker(worker_batch_size=5)
    for wave in range(5):
        shop.lpush(intent(f"{wave}-{n}", user=n % 200, quantity=1 + n % 3) for n in range(500))
        assert shop.admin("audit") == []
    shop.drain()
    assert {"accepted", "limit_reached"} <= set(shop.decisions().values())
