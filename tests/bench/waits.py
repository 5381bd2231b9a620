"""Trials of a buyer's whole wait: from a request over HTTP until it is answered `accepted`."""

from load import rush
from servers import eventually, free_port

MOST_ORDERS = 500_000
WARM_UP_SECONDS = 4  # Node needs thousands of requests to compile BullMQ; given to all


def buy(shop, offered, programs, connections):
    shop.reserve_wal(shop.scaled(MOST_ORDERS))
    figures, taken = rush(shop, programs, "/v1/intents?wait=10", connections,
                          warm_up_seconds=shop.scaled(WARM_UP_SECONDS))
    assert shop.count("orders") in taken, f"{shop.count('orders')} orders, of {taken}"
    eventually(lambda: is_at_rest(shop), what="the last requests are settled")
    shop.check_sales(offered, shop.count("orders"))
    return figures


def is_at_rest(shop):
    orders = shop.count("orders")
    shop.sql("SELECT pg_sleep(0.3)")
    return shop.count("orders") == orders


def orderq(shop, connections, **settings):
    offered = shop.add_hot_goods()
    workers, front = shop.start_workers(), shop.front(**settings)
    figures = buy(shop, offered, [front, *workers], connections)
    # wrk takes 202 for a success. Only those that it hung up on may have had that.
    queued = next(line for line in front.get("/metrics").text.splitlines() if 'status="queued"' in line)
    assert int(queued.split()[-1]) <= 2 * connections, queued
    return figures


def in_memory(shop, connections):
    offered, port = shop.add_hot_goods(), free_port()
    return buy(shop, offered, [shop.start_peer("in-memory.js", port, 2, port=port)], connections)


def bullmq(shop, connections):
    offered, port = shop.add_hot_goods(), free_port()
    worker = shop.start_peer("bullmq.js", 64, 4)
    shop.await_consumers([worker], 1)
    return buy(shop, offered, [shop.start_peer("bullmq-front.js", port, port=port), worker], connections)
