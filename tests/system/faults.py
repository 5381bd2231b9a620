"""Things that go wrong in a Sale. Each strikes, waits for proof that it has bitten, and is put right."""

import contextlib
import re
import signal

from relay import Trap
from servers import HOST
from shop import BIN

BLOCKED_WRITERS = """FROM pg_stat_activity
                     WHERE datname = current_database() AND wait_event_type = 'Lock' AND query ~ 'settle'"""


def redis_errors(client, *codes):
    report = client.execute_command("INFO errorstats")  # as one name, so that redis-py leaves the reply as text
    return sum(map(int, re.findall(rf"errorstat_(?:{'|'.join(codes)}):count=(\d+)", report)))


def script_sha(name):
    header, = BIN.parent.rglob(f"{name}_script.h")
    return re.search(rb'"([0-9a-f]{40})"', header.read_bytes())[1]


@contextlib.contextmanager
def provoking(sale, message):
    """After the block, waits for PostgreSQL to have logged the message again."""
    before = sale.shop.postgres.log().count(message)
    yield
    sale.wait_for(lambda: sale.shop.postgres.log().count(message) > before, f"PostgreSQL logs: {message}")


@contextlib.contextmanager
def frozen(daemons):
    for daemon in daemons:
        daemon.process.send_signal(signal.SIGSTOP)
    yield
    for daemon in daemons:
        daemon.process.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def writer_held_up(sale, goods="phone"):
    """An open transaction on a goods row, with a worker waiting for it in mid-write. It commits on leaving."""
    with sale.shop.connect(autocommit=False) as holder, sale.shop.connect() as watcher:
        holder.execute("SELECT FROM orderq.goods WHERE id = %s FOR UPDATE", [goods])
        sale.wait_for(lambda: watcher.execute(f"SELECT pid {BLOCKED_WRITERS}").fetchone(), "a write waits for the row")
        yield holder


# Redis

def kill_redis(sale):
    sale.shop.redis_server.stop()
    sale.await_replies("unavailable", 3)
    sale.shop.redis_server.start()


def flush_scripts(sale):
    client = sale.shop.redis
    misses = redis_errors(client, "NOSCRIPT")
    client.script_flush()
    sale.wait_for(lambda: redis_errors(client, "NOSCRIPT") > misses, "a script is missed")


def fill_redis(sale):
    """With a backlog, which must drain while Redis stays full."""
    with frozen(sale.workers):
        sale.await_replies("queued")
        sale.shop.redis.config_set("maxmemory", 1)
        sale.await_replies("busy")
    sale.wait_for(sale.shop.is_drained, "the backlog drains from a full Redis")
    sale.shop.redis.config_set("maxmemory", 0)


def kill_redis_primary(sale):
    group = sale.shop.redis_server
    group.await_readiness()
    old = group.primary
    old.stop()
    sale.wait_for(lambda: group.primary is not old, "Sentinel promotes a replica")
    old.start()
    group.await_readiness()


def demote_redis_primary(sale):
    """A planned failover. For a while the old primary still takes writes, which it then throws away."""
    group = sale.shop.redis_server
    group.await_readiness()
    old = group.primary
    group.sentinel.client.execute_command("SENTINEL FAILOVER", group.NAME)
    sale.wait_for(lambda: group.primary is not old, "Sentinel promotes a replica")
    group.await_readiness()


def migrate_slot(sale):
    """As `redis-cli --cluster reshard` does, but key by key, letting the programs meet each half-way state."""
    cluster = sale.shop.redis_server
    slot, source = cluster.slot(), cluster.owner()
    target, = (node for node in cluster.primaries if node is not source)
    cluster.ask(target, "SETSLOT", slot, "IMPORTING", cluster.ask(source, "MYID"))
    cluster.ask(source, "SETSLOT", slot, "MIGRATING", cluster.ask(target, "MYID"))
    while keys := cluster.ask(source, "GETKEYSINSLOT", slot, 1):
        source.client.migrate(HOST, target.port, keys, 0, 5000)
        sale.wait_for_more(sale.replies.total, "buyers try again", by=3)
    assert redis_errors(source.client, "ASK", "TRYAGAIN")
    for node in (target, source):
        cluster.ask(node, "SETSLOT", slot, "NODE", cluster.ask(target, "MYID"))


# PostgreSQL

def crash_postgres(sale):
    sale.shop.postgres.stop()
    sale.await_replies("queued", 30)
    sale.shop.postgres.start()


def promote_standby(sale):
    sale.shop.postgres.fail_over()


def make_postgres_read_only(sale):
    def set_read_only(value):
        sale.shop.sql(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
        sale.shop.sql("SELECT pg_reload_conf()")
        sale.wait_for(lambda: sale.shop.value("SHOW transaction_read_only") == value, "the setting is reloaded")

    sale.await_progress()  # a worker that is not connected yet would never try a write
    with provoking(sale, "in a read-only transaction"):
        set_read_only("on")
    sale.await_replies("queued", 30)
    set_read_only("off")


def lock_goods(sale):
    with writer_held_up(sale), provoking(sale, "due to lock timeout"):
        sale.await_replies("queued", 30)


def abort_write(sale):
    """The worker cannot tell this from a lost reply, but here nothing was committed."""
    with writer_held_up(sale):
        sale.wait_for(lambda: sale.shop.sql(f"SELECT pg_terminate_backend(pid) {BLOCKED_WRITERS}"), "a write is ended")


def withdraw_stock(sale):
    """Takes the tickets away between a worker's read and its write, where only the conditional decrement sees it."""
    sale.restock("ticket", 1000)
    with writer_held_up(sale, "ticket") as holder:
        sale.offered["ticket"] -= holder.execute("SELECT stock FROM orderq.goods WHERE id = 'ticket'").fetchone()[0]
        holder.execute("UPDATE orderq.goods SET stock = 0 WHERE id = 'ticket'")
    sale.await_progress()
    assert sale.shop.stock("ticket") == 0, "oversold"
    assert "stock_is_never_negative" not in sale.shop.postgres.log(), "only the constraint prevented an oversale"


# The network

def silence(sale, relay):
    relay.silence()
    sale.await_progress()
    relay.close_silent_links()


def lose_reply(sale, relay, call, cut=False):
    """The server does what it was asked, and the program never hears."""
    relay.trap = trap = Trap(*call_markers(call), cut=cut)
    sale.wait_for(lambda: trap.sprung, f"a reply to {call} is lost")
    sale.await_progress()
    relay.close_silent_links()


REDIS_CALLS = ["pop", "fetch", "acknowledge", "admit"]
POSTGRES_CALLS = ["read_supplies", "settle"]


def call_markers(call):
    """What marks a call's request, and a reply that matters: an empty pop or fetch is no loss."""
    if call in POSTGRES_CALLS:
        return f"orderq.{call}".encode(), b""
    return b"BLMOVE" if call == "pop" else script_sha(call), b"goods_id" if call in ("pop", "fetch") else b""


# Workers

def freeze_workers(sale):
    """In mid-batch and past their leases. A newcomer overtakes them, and leaves once they have thawed."""
    with contextlib.ExitStack() as thaw:
        with writer_held_up(sale):
            thaw.enter_context(frozen(sale.workers))
        assert sale.shop.stats()["in_flight"] > 0
        newcomer = sale.shop.worker()
        sale.await_progress()
    sale.await_progress()
    assert newcomer.stop() == 0


def kill_workers(sale):
    with writer_held_up(sale):
        for worker in sale.workers:
            worker.kill()
        sale.workers = [sale.shop.worker() for _ in sale.workers]
