"""A database's clock for holds stops while nobody could pay, and a pause means that nothing is under way."""

import contextlib
import time

import pytest

from buying import decide, ready_workers
from servers import Postgres, Redis, eventually
from shop import intent
from watching import backends, throughout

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


@pytest.mark.parametrize("outage", [down, read_only])
def test_the_clock_stops_while_workers_find_postgres_unusable(open_shop, started, outage):
    shop = open_shop(postgres=started(Postgres()))
    holds = Holds(shop, workers=2)
    holds.fall_due_in(2.5)
    with outage(shop):
        let_pass(4, shop)
    holds.assert_moved_once(4)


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
