"""A database's clock for holds stops while nobody could pay, and a pause means that nothing is under way."""

import contextlib
import os
import pathlib
import signal
import time

import psycopg
import pytest

from buying import decide, intents, ready_workers
from servers import Postgres, Redis, eventually, give_away
from shop import intent
from watching import await_log, backends, throughout

# How far off a worker may be about when the clock stopped, on a loaded machine.
SLACK_SECONDS = 1.5


def deadline(shop, id):
    return shop.value("SELECT expires_at FROM orderq.orders WHERE intent_id = %s", id)


def status(shop, id):
    return shop.value("SELECT status FROM orderq.orders WHERE intent_id = %s", id)


def let_pass(seconds, shop):
    running = [daemon for daemon in shop.daemons if daemon.is_running()]
    throughout(seconds, lambda: all(daemon.is_running() for daemon in running), "the programs run")


class Holds:
    """Two pending orders. `long` has an hour, and `short` can be made to fall due."""

    def __init__(self, shop, workers=1):
        self.shop = shop
        shop.add_goods(pay_within="1 hour")
        self.workers = ready_workers(shop, workers, worker_lanes=1)
        self.replies = decide(shop, [intent("short"), intent("long")], status=0)
        self.first = {id: deadline(shop, id) for id in ("short", "long")}
        self.started = time.monotonic()

    def fall_due_in(self, seconds):
        self.first["short"] = self.shop.value("""UPDATE orderq.orders SET expires_at = now() + %s * interval '1 s'
                                                 WHERE intent_id = 'short' RETURNING expires_at""", seconds)

    def stay_pending(self, seconds):
        throughout(seconds, lambda: status(self.shop, "short") == "pending", "nothing expires")

    def moved(self, id):
        return (deadline(self.shop, id) - self.first[id]).total_seconds()

    def await_expiry(self):
        eventually(lambda: status(self.shop, "short") == "expired", 30, "the short hold expires")

    def assert_moved_once(self, seconds):
        """The clock stood for at least this long, and for no longer than the holds have lasted."""
        eventually(lambda: self.moved("long") or status(self.shop, "short") == "expired", what="the clock goes on")
        at_most = time.monotonic() - self.started
        self.await_expiry()
        assert seconds - SLACK_SECONDS <= self.moved("long") <= at_most + SLACK_SECONDS
        assert self.moved("short") == pytest.approx(self.moved("long"), abs=0.01)
        assert self.shop.value("SELECT created_at FROM orderq.order_log WHERE status = 'expired'") >= deadline(
            self.shop, "short")
        assert [self.shop.result(reply["id"]) for reply in self.replies] == self.replies


@contextlib.contextmanager
def down(shop):
    shop.postgres.stop()
    yield
    shop.postgres.start()


@contextlib.contextmanager
def read_only(shop):
    def make(value):
        shop.sql(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
        shop.sql("SELECT pg_reload_conf()")
        eventually(lambda: shop.value("SHOW transaction_read_only") == value)

    make("on")
    yield
    make("off")


@contextlib.contextmanager
def frozen(shop):
    def send(number, *pids):
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(pid), number)

    postmaster = shop.postgres.process.pid
    send(signal.SIGSTOP, postmaster)
    children = pathlib.Path(f"/proc/{postmaster}/task/{postmaster}/children").read_text().split()
    try:
        send(signal.SIGSTOP, *children)
        yield
    finally:
        send(signal.SIGCONT, postmaster, *children)


@contextlib.contextmanager
def full_disk(shop):
    shop.add_trigger("UPDATE", "RAISE disk_full")
    yield
    eventually(lambda: any("could not expire" in daemon.log() for daemon in shop.daemons), what="a write fails")
    shop.drop_trigger()


@contextlib.contextmanager
def wraparound_stop(shop):
    """The slot keeps vacuum from ending it."""
    postgres, xid = shop.postgres, 2**31 - 2**20
    shop.sql("SELECT pg_create_logical_replication_slot('old', 'pgoutput')")
    postgres.stop(signal.SIGINT)
    postgres.tool("pg_resetwal", "-x", xid, postgres.data)
    segment = postgres.data / "pg_xact" / f"{xid // 2**20:04X}"
    segment.write_bytes(bytes(2**18))
    give_away(segment)
    postgres.start()
    with pytest.raises(psycopg.errors.ProgramLimitExceeded):
        shop.sql("SELECT orderq.pay(id) FROM orderq.orders")
    yield
    shop.sql("SELECT pg_drop_replication_slot('old')")


def test_the_clock_stops_in_the_stop_before_wraparound(open_shop, started):
    shop = open_shop(postgres=started(Postgres("wal_level=logical", "autovacuum_naptime=1")))
    holds = Holds(shop)
    with wraparound_stop(shop):
        let_pass(4, shop)
    eventually(lambda: holds.moved("long"), 90, "vacuum ends the stop, and the clock goes on")
    assert holds.moved("long") >= 4


def test_an_outage_counts_although_the_worker_that_saw_it_is_gone(open_shop, started):
    shop = open_shop(postgres=started(Postgres()))
    holds = Holds(shop)
    holds.fall_due_in(2.5)
    with down(shop):
        let_pass(4, shop)
        holds.workers[0].kill()
    shop.worker()
    holds.assert_moved_once(4)


def test_one_worker_that_is_cut_off_does_not_stop_the_clock(shop):
    holds = Holds(shop)
    cut_off, = ready_workers(shop, worker_lanes=1, postgres_url=shop.role("grant_worker"))
    role = f"{shop.database}_grant_worker"
    shop.sql(f"ALTER ROLE {role} NOLOGIN")
    shop.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = %s", role)
    await_log(cut_off, "PostgreSQL: ")
    holds.fall_due_in(4)
    holds.await_expiry()
    assert holds.moved("long") == 0

    shop.sql(f"ALTER ROLE {role} LOGIN")
    await_log(cut_off, "PostgreSQL answers again")
    throughout(1, lambda: holds.moved("long") < 3, "its time away does not count afterwards")


def test_a_slow_trigger_makes_the_steps_smaller(shop):
    """The orders share a deadline, and both moving and expiring them all take longer than a call may."""
    shop.add_goods(stock=600, pay_within="1 hour")
    worker = shop.worker()
    decide(shop, intents(600), status=0)
    worker.stop()
    shop.sql("UPDATE orderq.orders SET expires_at = now()")
    shop.sql("SELECT orderq.note_stoppages('other', '{outage}', '{0}', '{10}')")
    shop.add_trigger("UPDATE", "PERFORM pg_sleep(0.002)")
    shop.sql(f"ALTER DATABASE {shop.database} SET statement_timeout = '1s'")
    shop.worker()
    eventually(lambda: shop.stock() == 600, 60, "all expire")
    shop.check_books(phone=600)


def test_a_slow_step_of_expiry_does_not_stop_the_clock(shop):
    holds = Holds(shop)
    shop.add_trigger("UPDATE OF status", "PERFORM pg_sleep(3)")
    holds.fall_due_in(0)
    holds.await_expiry()
    throughout(1.5, lambda: holds.moved("long") == 0, "no deadline moves")


@pytest.mark.parametrize("outage", [down, read_only, frozen, full_disk])
def test_the_clock_stops_while_workers_find_postgres_unusable(open_shop, started, outage):
    shop = open_shop(postgres=started(Postgres()))
    holds = Holds(shop, workers=2)
    holds.fall_due_in(2.5)
    with outage(shop):
        let_pass(4, shop)
    holds.assert_moved_once(4)


@pytest.mark.parametrize("has_reader", [False, True])
def test_a_full_disk_counts_from_the_last_write_that_anybody_made(shop, has_reader):
    holds = Holds(shop)
    paid, = decide(shop, [intent("paid")], status=0)
    shop.add_trigger("UPDATE", "IF NEW.status = 'expired' THEN RAISE disk_full; END IF")
    let_pass(2 * SLACK_SECONDS, shop)
    holds.started = time.monotonic()
    assert shop.value("SELECT orderq.pay(%s)", paid["order_id"]) == "paid"
    if has_reader:
        shop.run("admin", "events")
    holds.fall_due_in(0)
    await_log(holds.workers[0], "could not expire")
    shop.drop_trigger()
    holds.assert_moved_once(0)


def test_the_clock_stops_in_a_pause(shop):
    holds = Holds(shop, workers=2)
    shop.admin("pause")
    holds.fall_due_in(0.5)
    holds.stay_pending(3)
    shop.admin("resume")
    holds.assert_moved_once(3)

    moved = holds.moved("long")
    ready_workers(shop)
    throughout(1, lambda: holds.moved("long") == moved, "a deadline moves once")


def test_the_clock_stops_in_a_pause_that_no_worker_saw(shop):
    holds = Holds(shop)
    holds.workers[0].stop()
    shop.admin("pause")
    holds.fall_due_in(0.5)
    holds.stay_pending(3)
    shop.admin("resume")
    shop.worker()
    holds.assert_moved_once(3)


def test_the_clock_runs_while_only_workers_are_away(shop):
    holds = Holds(shop)
    holds.workers[0].kill()
    holds.fall_due_in(0.5)
    holds.stay_pending(3)
    shop.worker()
    holds.await_expiry()
    assert holds.moved("short") == holds.moved("long") == 0


@pytest.mark.parametrize("has_own_redis", [False, True], ids=["one Redis", "two"])
def test_a_pause_of_any_queue_stops_the_clock_and_overlapping_ones_count_once(shop, started, has_own_redis):
    vip = {"queue_name": "vip", **({"redis_url": started(Redis()).url} if has_own_redis else {})}
    ready_workers(shop, worker_lanes=1, **vip)
    holds = Holds(shop)
    shop.admin("pause", **vip)
    holds.fall_due_in(0)
    holds.stay_pending(1)
    shop.admin("pause")
    holds.stay_pending(2.5)
    shop.admin("resume", **vip)
    holds.stay_pending(1)
    shop.admin("resume")
    holds.assert_moved_once(4.5)


def test_an_order_from_mid_pause_gains_only_the_time_that_it_lost(shop):
    ready_workers(shop, worker_lanes=1, queue_name="vip")
    holds = Holds(shop)
    shop.admin("pause", queue_name="vip")
    holds.stay_pending(3)
    since = time.monotonic()
    decide(shop, [intent("later")], status=0)
    holds.first["later"] = deadline(shop, "later")
    holds.stay_pending(1)
    shop.admin("resume", queue_name="vip")

    eventually(lambda: holds.moved("later"), what="the deadline moves")
    assert 0 < holds.moved("later") <= time.monotonic() - since
    assert holds.moved("long") - holds.moved("later") >= 3 - SLACK_SECONDS


def test_pause_works_while_postgres_is_down_and_the_clock_stays_stopped(open_shop, started):
    shop = open_shop(postgres=started(Postgres()))
    holds = Holds(shop)
    with down(shop):
        assert shop.admin("pause")["paused"]
        shop.lpush([intent("waiting")])
    holds.fall_due_in(0)
    holds.stay_pending(3)
    assert "waiting" not in shop.decisions()

    shop.admin("resume")
    holds.assert_moved_once(3)


def test_pause_does_not_report_success_while_a_slow_write_is_under_way(shop):
    shop.add_goods()
    shop.add_trigger("INSERT", "PERFORM pg_sleep(6.5)")  # past both the lease and the worker's own deadline
    shop.worker()
    shop.lpush([intent("a")])
    eventually(lambda: backends(shop, "PgSleep"), what="the write is under way")
    eventually(lambda: shop.run("admin", "pause", status=None).returncode == 0, 30, "the queue is still")
    assert not backends(shop, "PgSleep")
