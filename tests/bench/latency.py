"""Trials of how long one buyer waits."""

import itertools
import time

from psycopg.pq import ExecStatus

from inputs import Workload
from meters import percentiles, seconds_taken
from sales import Sales


def orderq(shop, count, per_second):
    offered = shop.add_hot_goods()
    shop.start_workers()
    sales = Sales(shop, per_second)
    sales.run(list(itertools.islice(sales.ticks(), shop.scaled(count / sales.per_tick))))
    shop.check_sales(offered, len(sales.sent_at))
    return percentiles(sales.latencies())


def direct_call(shop, count, per_second):
    """Straight through libpq, so Python adds as little as in Sales, and with the same pauses for caches to cool in."""
    offered = shop.add_hot_goods()
    durations = []
    with shop.connect() as connection:
        libpq = connection.pgconn
        libpq.prepare(b"order", b"SELECT peer.place_order($1, $2, $3, $4, $5)")

        def place_order(values):
            assert libpq.exec_prepared(b"order", values).status == ExecStatus.TUPLES_OK, libpq.error_message

        for intent in Workload(shop.scaled(count)).intents():
            values = [str(intent[field]).encode() for field in ("id", "user_id", "goods_id", "quantity", "queued_at")]
            durations.append(seconds_taken(lambda: place_order(values)))
            time.sleep(max(0, 1 / per_second - durations[-1]))
    shop.check_sales(offered, len(durations))
    return percentiles(durations)
