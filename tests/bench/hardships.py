"""Trials of the same work where it is harder: after a long history, behind the gate, or far from the servers."""

import subprocess

import drain
from inputs import REGULAR, Workload
from pushes import PRODUCER, check_queued
from servers import HOST, free_port


def add_old_orders(shop, count, buyer=None):
    """Of an earlier sale, by as many buyers or by one. Returns the units offered."""
    offered = shop.add_many_goods(["earlier"], count)
    shop.sql("""WITH made AS (INSERT INTO orderq.orders (id, intent_id, user_id, goods_id, quantity, price)
                              SELECT n, gen_random_uuid(), coalesce(%s, (1e15 + random() * 1e14)::bigint::text),
                                     'earlier', 1, 199.00
                              FROM generate_series(1, %s) AS n RETURNING *)
                INSERT INTO orderq.order_log (intent_id, user_id, goods_id, quantity, status, order_id)
                SELECT intent_id, user_id, goods_id, quantity, 'accepted', id FROM made""", buyer, count)
    shop.sql("UPDATE orderq.goods SET sold = stock, stock = 0 WHERE id = 'earlier'")
    shop.sql("VACUUM ANALYZE")
    return offered


def after_history(shop, count, old_orders, regular_every=0):
    """With a limit of one. A regular has all the old orders, and comes again and again."""
    workload, old_orders = Workload(shop.scaled(count), regular_every=regular_every), shop.scaled(old_orders)
    offered = add_old_orders(shop, old_orders, REGULAR if regular_every else None)
    offered |= shop.add_hot_goods(per_user_limit=1)
    figures = drain.race_workers(shop, workload)
    refused = max(workload.count // regular_every - 1, 0) if regular_every else 0
    shop.check_sales(offered, old_orders + workload.count - refused, refused)
    return figures


def through_gate(shop, count):
    """Every intent has a mark to clear, and Redis rewrites its log as it does by default."""
    workload = Workload(shop.scaled(count), stamped=False)
    offered = shop.add_hot_goods()
    shop.redis.config_set("auto-aof-rewrite-percentage", 100)
    try:
        shop.front_with_gate().stop()
        subprocess.run([PRODUCER, "push", workload.json_lines_file()], env=shop.environment(), capture_output=True,
                       check=True)
        check_queued(shop, workload.count)
        rewrites = shop.redis.info("persistence")["aof_rewrites"]
        shop.workers = shop.daemons[:1]
        figures = drain.race(shop, workload, shop.workers, lambda: drain.unanswered(shop),
                             start=lambda: shop.admin("resume"))
        figures["rewrites"] = shop.redis.info("persistence")["aof_rewrites"] - rewrites
    finally:
        shop.redis.config_set("auto-aof-rewrite-percentage", 0)
    shop.check_sales(offered, workload.count)
    return figures


def far(shop, round_trip_ms, trial):
    for setting, server in (("redis_url", shop.redis_server), ("postgres_url", shop.postgres)):
        port = free_port()
        shop.start_peer("delay.js", port, server.port, round_trip_ms, port=port)
        shop.settings[setting] = shop.settings[setting].replace(f"{HOST}:{server.port}", f"{HOST}:{port}")
    return trial(shop)
