"""Trials of the orders API: payments, and the feed."""

import concurrent.futures
import contextlib
import http.client
import json
import pathlib
import re
import subprocess
import time

import drain
from meters import metered, percentiles
from rig import PEERS
from servers import HOST, postgres_program

TOKEN = "bench"
PAYING_SECONDS = 3


def serve(shop):
    (shop.folder / "token").write_text(TOKEN)
    return shop.listener("admin", "serve", key="api_listen", api_token_file=shop.folder / "token")


def add_orders(shop, count):
    """Pending, with the ids from 1, so that a client can count its way through them."""
    shop.add_hot_goods()
    shop.sql("""INSERT INTO orderq.orders (id, intent_id, user_id, goods_id, quantity, price, expires_at)
                SELECT n, md5(n::text), n, id, 1, price, now() + '1 hour' FROM orderq.goods, generate_series(1, %s) AS n
             """, count)
    shop.sql("""INSERT INTO orderq.order_log (intent_id, user_id, goods_id, quantity, status, order_id)
                SELECT intent_id, user_id, goods_id, quantity, 'accepted', id FROM orderq.orders""")
    shop.sql("ANALYZE")
    shop.reserve_wal(count)


def check_payments(shop, answered, clients):
    paid = shop.count("orders", "status = 'paid'")
    assert 0 <= paid - answered <= clients and shop.count("events") == paid, f"{paid} paid, {answered} answered"


def pay_over_http(shop, clients, orders):
    add_orders(shop, orders)
    api = serve(shop)
    with metered(shop, [api]) as figures:
        output = subprocess.check_output(
            ["wrk", "--threads=1", f"--connections={clients}", f"--duration={PAYING_SECONDS}",
             f"--header=Authorization: Bearer {TOKEN}", f"--script={pathlib.Path(__file__).with_name('pay.lua')}",
             f"http://{HOST}:{api.port}"], text=True)
    assert "Non-2xx" not in output and "errors" not in output, output
    api.stop()
    check_payments(shop, int(re.search(r"(\d+) requests in", output)[1]), clients)
    return {"rate": float(re.search(r"Requests/sec: *([\d.]+)", output)[1]), **figures}


def pay_by_pgbench(shop, clients, orders):
    add_orders(shop, orders)
    with metered(shop) as figures:
        output = subprocess.check_output(
            [postgres_program("pgbench"), "--no-vacuum", "--protocol=prepared", f"--client={clients}",
             f"--time={PAYING_SECONDS}", "--define=paid=0", f"--define=clients={clients}",
             f"--file={PEERS / 'pay.pgbench'}", shop.postgres.url(shop.database)], text=True, stderr=subprocess.STDOUT)
    check_payments(shop, int(re.search(r"actually processed: (\d+)", output)[1]), clients)
    return {"rate": float(re.search(r"tps = ([\d.]+) \(without initial connection time", output)[1]), **figures}


@contextlib.contextmanager
def feed_reader(shop):
    """Yields a function that reads a page, and returns its number of events and the next cursor."""
    def read(after, wait=0):
        connection.request("GET", f"/v1/events?after={after}&limit=1000&wait={wait}",
                           headers={"Authorization": f"Bearer {TOKEN}"})
        page = connection.getresponse().read()
        return page.count(b'"order_id":'), json.loads(b"{" + page[page.rindex(b'"next":'):])["next"]

    with contextlib.closing(http.client.HTTPConnection(HOST, serve(shop).port)) as connection:
        yield read


def event_latency(shop, count):
    """From the start of a payment in SQL to its event's arrival at a reader that was waiting."""
    add_orders(shop, count)
    durations, cursor = [], 0
    with feed_reader(shop) as read, shop.connect() as connection, concurrent.futures.ThreadPoolExecutor(1) as pool:
        for order_id in range(1, shop.scaled(count) + 1):
            waiting = pool.submit(read, cursor, wait=10)
            time.sleep(0.01 + order_id % 20 / 1000)  # out of step with the server's polling
            start = time.perf_counter()
            connection.execute("SELECT orderq.pay(%s)", [order_id])
            events, cursor = waiting.result()
            durations.append(time.perf_counter() - start)
            assert events == 1
    return percentiles(durations)


def catch_up(shop, count):
    """Reads a whole sale's events, and then times a full page near their end."""
    drain.orderq(shop, count, pay_within="1 hour")
    seen, cursors, durations = 0, [0], []
    with feed_reader(shop) as read:
        with metered(shop, shop.daemons[-1:]) as figures:
            while (page := read(cursors[-1]))[0]:
                seen += page[0]
                cursors.append(page[1])
        for _ in range(30):
            start = time.perf_counter()
            read(cursors[max(len(cursors) - 3, 0)])
            durations.append(time.perf_counter() - start)
    assert seen == shop.scaled(count), f"{seen} events"
    return {"rate": seen / figures["seconds"], "page_ms": percentiles(durations)["median_ms"], **figures}


def drain_without_feed(shop, count):
    """Takes the feed's one statement out of the write."""
    definition = shop.value("SELECT pg_get_functiondef('orderq.insert_orders'::regproc)")
    shop.sql(re.sub(r"INSERT INTO orderq\.events[^;]*;", "", definition))
    figures = drain.orderq(shop, count)
    assert shop.count("events") == 0
    return figures
