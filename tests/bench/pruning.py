"""The trial of pruning: a past sale goes while another is under way."""

from inputs import HOT_GOODS
from meters import percentiles, seconds_taken
from rig import AMPLE_STOCK
from sales import Sales
from upkeep import SALES_PER_SECOND

PAST_SALE = """
    INSERT INTO orderq.goods (id, name, price, stock, sold, ends_at)
    VALUES ('past', 'past', 1, 0, {count}, '2020-01-02Z');
    INSERT INTO orderq.orders (id, intent_id, user_id, goods_id, quantity, price, status, created_at)
    SELECT n, md5(n::text), n, 'past', 1, 1, 'paid', '2020-01-01Z' FROM generate_series(1, {count}) AS n;
    INSERT INTO orderq.order_log (intent_id, user_id, goods_id, quantity, order_id, created_at, status, step,
                                  closes_order)
    SELECT intent_id, user_id, goods_id, quantity, id, created_at, steps.status, step, step = 1
    FROM (VALUES ('accepted', 0), ('paid', 1)) AS steps (status, step), orderq.orders ORDER BY step, id;
    INSERT INTO orderq.events (first_order_id, order_count, type, created_at)
    SELECT n, least(1000, {count} + 1 - n), 'accepted', '2020-01-01Z' FROM generate_series(1, {count}, 1000) AS n;
    INSERT INTO orderq.events (first_order_id, order_count, type, created_at)
    SELECT id, 1, 'paid', created_at FROM orderq.orders;
    ANALYZE"""


def prune(shop, count):
    """Every order was paid, and so has two rows in the log and two events."""
    shop.add_hot_goods()
    shop.sql(PAST_SALE.format(count=shop.scaled(count)))
    shop.start_workers()
    sales = Sales(shop, SALES_PER_SECOND)
    with sales.going_on():
        seconds = seconds_taken(lambda: shop.run("admin", "prune", "--before", "2021-01-01 00:00 UTC", timeout=600))
    shop.check_sales({HOT_GOODS: AMPLE_STOCK}, len(sales.sent_at))
    assert shop.admin("audit") == [], "the audit finds a fault"
    return {"chore_s": seconds, "sales_p99_ms": percentiles(sales.latencies())["p99_ms"]}
