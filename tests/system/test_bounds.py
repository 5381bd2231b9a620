"""What a held lock, a huge entry or a vast catalog may cost. Judged by counts and bytes, never by time."""

import concurrent.futures
import contextlib
import json
import socket
import subprocess

import pytest

from buying import await_reading, decide, intents, ready_workers
from servers import HOST, eventually
from shop import intent
from watching import backends, throughout

MIB = 1 << 20
CALL_TIMEOUT_SECONDS = 5  # after which a worker gives up on a connection


def test_an_open_alter_table_leaves_no_backends_behind(shop):
    lanes, others = 2, 2  # a worker has one more connection, and one may be closing
    shop.add_goods()
    workers = ready_workers(shop, 2, worker_lanes=lanes, worker_batch_size=5)

    def count():
        return shop.value("SELECT count(*) FROM pg_stat_activity "
                          "WHERE datname = current_database() AND application_name LIKE 'orderq%'")

    with shop.connect(autocommit=False) as operator:
        operator.execute("ALTER TABLE orderq.goods ADD colour text")
        shop.lpush(intents(50))
        eventually(lambda: len(backends(shop, "relation")) >= 2 * lanes, what="the lanes wait")
        throughout(CALL_TIMEOUT_SECONDS + 2, lambda: 0 < count() <= 2 * (lanes + others), "the backends are few")
        for worker in workers:
            worker.kill()
        eventually(lambda: count() == 0, what="dead workers' backends leave")
        shop.worker()
    shop.drain()
    assert len(shop.winners()) == 50


def entries_read(command, key=b"", *arguments):
    """The most that a command can take out of the queue or the dead letters."""
    if key not in (b"orderq", b"{orderq}:dead"):
        return 0
    if command in (b"RPOP", b"LPOP"):
        return int(arguments[0]) if arguments else 1
    if command in (b"XRANGE", b"XREVRANGE") and b"COUNT" in arguments:
        return int(arguments[-1])
    if command in (b"XRANGE", b"XREVRANGE", b"LRANGE"):
        return 1 if arguments[0] == arguments[1] else float("inf")
    return int(command in (b"LINDEX", b"LMOVE"))


@contextlib.contextmanager
def script_calls(shop):
    """Yields a list that afterwards has, for each call, the entries that it read and the bytes that it wrote."""
    def follow(lines):
        for line in lines:
            source, _, words = line.partition(b'] "')
            if words.startswith(b'ECHO" "enough'):
                return
            if not source.endswith(b" lua"):
                calls.append([0, 0])
                continue
            calls[-1][0] += entries_read(*words.removesuffix(b'"\r\n').split(b'" "'))
            calls[-1][1] += len(words)
        raise AssertionError("Redis hung up")

    calls = [[0, 0]]
    with socket.create_connection((HOST, shop.redis_server.port)) as monitor, monitor.makefile("rb") as lines, \
            concurrent.futures.ThreadPoolExecutor() as pool:
        monitor.sendall(b"MONITOR\r\n")
        assert lines.readline() == b"+OK\r\n"
        following = pool.submit(follow, lines)
        try:
            yield calls
        finally:
            shop.redis.echo("enough")
        following.result()


@pytest.mark.parametrize("size, count", [(2 * MIB, 6), (MIB // 10, 80)])
def test_no_script_call_takes_on_many_huge_entries(shop, size, count):
    shop.add_goods(stock=1)
    huge = [f"{number:03}".ljust(size, "x") for number in range(count)]
    shop.lpush([intent("before"), *huge, intent("after")])

    with script_calls(shop) as calls:
        shop.admin("status")
        worker = shop.worker()
        shop.drain(60)
        assert worker.stop() == 0
        assert [letter["payload"] for letter in shop.admin("dead", "list")] == huge
        assert len(shop.run("admin", "dead", "list").stdout) < 1000 * count
        assert shop.admin("dead", "retry", "--all") == {"retried": count}
        shop.admin("status")

    assert shop.redis.lrange("orderq", 0, -1) == huge[::-1]
    assert shop.decisions() == {"before": "accepted", "after": "sold_out"}
    assert sum(read for read, _ in calls) >= 4 * count, "the monitor missed calls"
    assert max(read for read, _ in calls) * size <= 4 * MIB
    assert max(written for _, written in calls) <= 4 * MIB


def test_no_script_call_takes_on_many_of_the_largest_intents(shop):
    shop.add_goods(stock=500)
    with script_calls(shop) as calls:
        shop.push(intents(500, meta={"note": "x" * 16_000}), status=0)
        shop.worker()
        shop.drain(60)

    assert len(shop.winners()) == 500
    assert MIB / 4 < max(written for _, written in calls) <= 4 * MIB


def test_dead_list_reads_no_further_than_its_reader(shop):
    for number in range(200):
        shop.redis.xadd("{orderq}:dead", {"payload": "x" * 100_000, "reason": "big", "intent_id": "", "place": number})
    before = shop.redis.info("stats")["total_net_output_bytes"]

    with subprocess.Popen([shop.bin / "orderq-admin", "dead", "list", "--json"], env=shop.environment(),
                          stdout=subprocess.PIPE) as listing:
        start = listing.stdout.read(1000)
        sent = shop.redis.info("stats")["total_net_output_bytes"] - before
        assert len(json.loads(start + listing.stdout.read())) == 200
    assert listing.returncode == 0
    assert sent < 4 * MIB


def test_among_many_goods_redis_is_sent_only_what_changed(shop):
    shop.add_group("all", offered=10 ** 6)
    shop.sql("""INSERT INTO orderq.goods (id, name, price, stock, groups)
                SELECT 'goods-' || lpad(n::text, 30, '0'), '', 1, 100, '{all}' FROM generate_series(1, 10000) AS n""")
    shop.add_goods(groups=["all"])
    shop.worker()
    front = shop.front()
    eventually(lambda: shop.redis.hexists("{orderq}:state", "bookmark"), 60, "the gate knows every goods")

    def sell():
        for number in range(5):
            decide(shop, intents(10, prefix=f"{number}-"), status=0)
            await_reading(front, stock=90 - 10 * number)

    def reprice():
        shop.sql("UPDATE orderq.goods SET price = 5 WHERE id = 'phone'")
        await_reading(front, price="5")

    def add_goods():
        shop.add_goods("watch")
        await_reading(front, "watch")

    def remove_goods():
        shop.add_goods("pen")
        await_reading(front, "pen")
        shop.sql("DELETE FROM orderq.goods WHERE id = 'pen'")
        eventually(lambda: front.get("/v1/goods/pen").status == 404)
        shop.sql("UPDATE orderq.goods SET price = 7 WHERE id = 'phone'")
        await_reading(front, price="7")

    def add_worker():
        ready_workers(shop)
        shop.sql("UPDATE orderq.goods SET price = 6 WHERE id = 'watch'")
        await_reading(front, "watch", price="6")

    def received():
        return shop.redis.info("stats")["total_net_input_bytes"]

    catalog_bytes = received()
    for change in (sell, reprice, add_goods, remove_goods, add_worker):
        before = received()
        change()
        assert received() - before < catalog_bytes / 8, change.__name__
