"""Trials of the work around a sale: expiry, audit, loading goods, and doing nothing."""

import time

import drain
from inputs import HOT_GOODS, Workload
from meters import metered, percentiles, seconds_taken
from rig import AMPLE_STOCK
from sales import Sales
from servers import eventually

SALES_PER_SECOND = 1000
IDLE_SECONDS = 10


def during_sales(shop, action):
    """Times action() while a running worker sells the hot goods, and reports how those buyers fared."""
    earlier_orders = shop.count("orders")
    sales = Sales(shop, SALES_PER_SECOND)
    with sales.going_on():
        seconds = seconds_taken(action)
    shop.check_sales({HOT_GOODS: AMPLE_STOCK}, earlier_orders + len(sales.sent_at))
    return {"chore_s": seconds, "sales_p99_ms": percentiles(sales.latencies())["p99_ms"]}


def expiry(shop, count):
    """All the orders fall due at once, and are for the goods that is being sold."""
    drain.orderq(shop, count, pay_within="1 hour")
    shop.sql("UPDATE orderq.goods SET pay_within = NULL")
    with shop.connect() as backdating, shop.connect() as watching:
        backdating.execute("BEGIN; UPDATE orderq.orders SET expires_at = now()")

        def expire_all():
            backdating.execute("COMMIT")
            eventually(lambda: watching.execute("""SELECT min(expires_at) IS NULL FROM orderq.orders
                                                   WHERE status = 'pending'""").fetchone()[0],
                       120, "the orders expire", interval=0.05)

        figures = during_sales(shop, expire_all)
    assert shop.count("orders", "status = 'expired'") == shop.scaled(count), "the wrong orders expired"
    return figures


def drain_then_audit(shop, count):
    """One trial, because filling the books takes longer than auditing them."""
    return {**drain.orderq(shop, count), **during_sales(shop, lambda: shop.run("admin", "audit", timeout=300))}


def goods_apply(shop, count):
    shop.add_hot_goods()
    shop.start_workers()
    path = shop.folder / "goods.yaml"
    path.write_text("".join(f"- {{id: new-{number}, name: Item {number}, price: 19.90, offered: 100, "
                            "per_user_limit: 2, pay_within: 15m}\n" for number in range(shop.scaled(count))))
    figures = during_sales(shop, lambda: shop.run("admin", "goods", "apply", path))
    assert shop.count("goods") == shop.scaled(count) + 1, "some goods are missing"
    return figures


def idle(shop, goods):
    offered = shop.add_many_goods(Workload(0, goods=shop.scaled(goods)).goods_ids)
    workers = shop.start_workers()
    time.sleep(1)  # for the first reading to reach the gate
    with metered(shop, workers) as figures:
        time.sleep(shop.scaled(IDLE_SECONDS))
    shop.check_sales(offered, 0)
    used = figures["program_cpu_s"] + figures["redis_cpu_s"] + figures["postgres_cpu_s"]
    return {"core_percent": 100 * used / figures["seconds"], **figures}
