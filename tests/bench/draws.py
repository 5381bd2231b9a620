"""Trials of a draw: taking its entries, and deciding them."""

import concurrent.futures
import hashlib
import heapq
import itertools
import threading
import time

import drain
from inputs import HOT_GOODS, Workload, encode, random_intents
from meters import metered, percentiles, seconds_taken
from servers import eventually

OTHER_GOODS = "socks"
PAUSE_SECONDS = 0.01
PATIENCE_SECONDS = 300


def entries(shop, count, units=1000):
    workload = Workload(shop.scaled(count))
    offered = shop.add_hot_goods(stock=shop.scaled(units))
    shop.sql("UPDATE orderq.goods SET draw_at = now() + interval '1 day'")
    figures = drain.race_workers(shop, workload)
    shop.check_books(**offered)
    found = shop.count("entries"), shop.count("order_log", "status = 'entered'"), shop.stats()["entered"]
    assert found == (workload.count,) * 3, f"entries, their decisions and their results: {found}"
    return figures


def buy_other_goods(shop, ended):
    """One buyer after another; returns their waits. Sales would have to read the event of every loser too."""
    def buy(intent):
        shop.redis.lpush("orderq", encode(intent))
        eventually(lambda: shop.result(intent["id"]), PATIENCE_SECONDS, "the other goods sells", interval=0.002)

    buyers = itertools.takewhile(lambda _: not ended.wait(PAUSE_SECONDS), random_intents("sales", [OTHER_GOODS]))
    return [seconds_taken(lambda: buy(intent)) for intent in buyers]


def await_winners(shop, units):
    """Returns their ids, once Redis has told them all."""
    with shop.connect() as connection:
        eventually(lambda: connection.execute("SELECT sold = %s FROM orderq.goods WHERE id = %s",
                                              [units, HOT_GOODS]).fetchone()[0],
                   PATIENCE_SECONDS, "the winners have orders", interval=0.02)
        ids = [id for id, in connection.execute("SELECT intent_id FROM orderq.orders WHERE goods_id = %s", [HOT_GOODS])]
    eventually(lambda: all('"accepted"' in result for result in shop.redis.hmget("{orderq}:results", ids)),
               PATIENCE_SECONDS, "the winners are told", interval=0.02)
    return set(ids)


def draw(shop, count, units):
    """The clock starts at draw_at."""
    entries(shop, count, units)
    workload, units = Workload(shop.scaled(count)), shop.scaled(units)
    offered = {HOT_GOODS: units, **shop.add_many_goods([OTHER_GOODS])}
    shop.reserve_wal(workload.count)
    ended = threading.Event()
    with concurrent.futures.ThreadPoolExecutor() as pool, metered(shop, shop.workers) as figures:
        sales = pool.submit(buy_other_goods, shop, ended)
        try:
            start = time.perf_counter()
            shop.sql("UPDATE orderq.goods SET draw_at = now() WHERE id = %s", HOT_GOODS)
            winners = await_winners(shop, units)
            winners_s = time.perf_counter() - start
            losers = workload.count - units
            drain.await_zero(lambda: losers - shop.stats().get("sold_out", 0), losers, shop.workers)
            everyone_s = time.perf_counter() - start
        finally:
            ended.set()
    waits = sales.result()

    seed = shop.value("SELECT seed FROM orderq.draws")
    drawn = heapq.nsmallest(units, workload.intents(),
                            key=lambda intent: hashlib.sha256((seed + intent["user_id"]).encode()).digest())
    assert winners == {intent["id"] for intent in drawn}, "the wrong buyers won"
    assert shop.count("entries") == 0, "some entries are still open"
    shop.check_sales(offered, accepted=units + len(waits), refused=workload.count + losers)  # `entered` is a row too
    return {"winners_s": winners_s, "everyone_s": everyone_s, "sales_p99_ms": percentiles(waits)["p99_ms"],
            "sales_worst_ms": max(waits) * 1000, **figures}
