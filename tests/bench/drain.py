"""Trials in which consumers empty a backlog."""

import itertools
import time

from inputs import BACKLOG_KEY, Workload
from meters import metered
from rig import AMPLE_STOCK, check_running

STALL_SECONDS = 30


def await_zero(remaining, total, consumers):
    """Polls seldom at first and often near the end, which is both cheap and exact."""
    start = progressed_at = time.perf_counter()
    least = total
    while left := remaining():
        now = time.perf_counter()
        if left < least:
            least, progressed_at = left, now
        check_running(consumers)
        assert now - progressed_at < STALL_SECONDS, f"stalled with {left} left:\n{consumers[0].log()}"
        expected_wait = (now - start) * left / max(total - left, 1)
        time.sleep(min(max(expected_wait / 20, 0.002), 0.05))


def race(shop, workload, consumers, remaining, start=None):
    """The consumers are up and waiting. The clock starts as the whole backlog appears in their queue, or at `start`."""
    shop.reserve_wal(workload.count)
    with metered(shop, consumers) as figures:
        start() if start else shop.redis.rename(BACKLOG_KEY, "orderq")
        await_zero(remaining, workload.count, consumers)
    return {"rate": workload.count / figures["seconds"], **figures}


def unanswered(shop):
    waiting, in_flight = shop.redis.pipeline().llen("orderq").hget("{orderq}:stats", "in_flight").execute()
    return waiting + int(in_flight or 0)


def race_workers(shop, workload, workers=1):
    """Ends when every result is in Redis."""
    shop.load_backlog(workload)
    return race(shop, workload, shop.start_workers(workers), lambda: unanswered(shop))


def orderq(shop, count, workers=1, units=None, per_user_limit=None, pay_within=None, **shape):
    """With `units`, there are only so many for sale."""
    workload = Workload(shop.scaled(count), **shape)
    stock = shop.scaled(units) if units else AMPLE_STOCK
    offered = shop.add_many_goods(workload.goods_ids, stock, per_user_limit, pay_within)
    figures = race_workers(shop, workload, workers)
    accepted = min(stock, workload.distinct)
    shop.check_sales(offered, accepted, refused=workload.distinct - accepted)
    assert shop.value("SELECT sum(sold) FROM orderq.goods") == accepted * max(workload.items, 1)
    if units:
        first_comers = {intent["id"] for intent in itertools.islice(workload.intents(), stock)}
        assert {id for id, in shop.sql("SELECT intent_id FROM orderq.orders")} == first_comers, "the wrong buyers won"
    return figures


def sizes(shop, count, goods):
    """One group gives all the goods a capacity, which the last buyer fills, and a limit of one."""
    workload = Workload(shop.scaled(count), goods=goods)
    offered = shop.add_many_goods(workload.goods_ids)
    shop.add_group("shoe", offered=workload.count, per_user_limit=1)
    shop.sql("UPDATE orderq.goods SET groups = '{shoe}'")
    figures = race_workers(shop, workload)
    shop.check_sales(offered, workload.count)
    return figures


def refusals(shop, count):
    workload = Workload(shop.scaled(count))
    offered = shop.add_hot_goods(stock=0)
    figures = race_workers(shop, workload)
    shop.check_sales(offered, accepted=0, refused=workload.count)
    return figures


def banned(shop, count):
    """All are from one buyer, whom a constraint of the shop's rejects."""
    workload = Workload(shop.scaled(count), buyer="banned")
    offered = shop.add_hot_goods()
    shop.sql("ALTER TABLE orderq.orders ADD CONSTRAINT buyer_is_not_banned CHECK (user_id <> 'banned')")
    figures = race_workers(shop, workload)
    shop.check_sales(offered, accepted=0, dead=workload.count)
    return figures


def node_peer(shop, count, script, *arguments, blocked=1):
    """Ends when every order is committed."""
    workload = Workload(shop.scaled(count))
    offered = shop.add_hot_goods()
    shop.load_backlog(workload)
    consumers = [shop.start_peer(script, *arguments)]
    shop.await_consumers(consumers, blocked)
    with shop.connect() as connection:
        def unsold():
            return workload.count - connection.execute("SELECT sold FROM orderq.goods", prepare=True).fetchone()[0]

        figures = race(shop, workload, consumers, unsold)
    shop.check_sales(offered, workload.count)
    return figures


def batched(shop, count, loops):
    return node_peer(shop, count, "batched.js", loops, blocked=loops)


def bullmq(shop, count, concurrency, connections):
    return node_peer(shop, count, "bullmq.js", concurrency, connections, BACKLOG_KEY)
