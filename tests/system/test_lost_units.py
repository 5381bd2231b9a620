"""No unit goes missing, and no place in the queue, by a goods file, a greedy buyer, a race or a lease."""

import contextlib
import signal

import pytest

from buying import await_lock_waiter, await_reading, decide, intents, statuses
from faults import BLOCKED_WRITERS, frozen
from servers import eventually
from shop import intent
from watching import backends, ids, throughout

HOUR_MS = 3_600_000


def apply(shop, offered, *options, price="199.00"):
    path = shop.folder / "goods.yaml"
    path.write_text(f"- {{id: phone, name: Phone, price: {price}, offered: {offered}}}\n")
    return shop.run("admin", "goods", "apply", *options, path).stdout


def test_an_offered_that_was_applied_before_leaves_the_stock_alone(shop):
    apply(shop, 100)
    shop.admin("goods", "restock", "phone", 50)
    for options in (["--dry-run"], []):
        printed = apply(shop, 100, *options)
        assert shop.stock() == 150
        assert all(word in printed for word in ("phone", "100", "150")), printed

    shop.sql("UPDATE orderq.goods SET stock = 30")
    apply(shop, 100, price="179.00")
    assert shop.sql("SELECT stock, price::text FROM orderq.goods") == [(30, "179.00")]


def test_another_offered_sets_the_stock(shop):
    shop.add_goods(stock=7)
    apply(shop, 100)
    assert shop.stock() == 100
    shop.admin("goods", "restock", "phone", 50)
    apply(shop, 120, "--dry-run")
    for offered in (120, 100):
        apply(shop, offered)
        assert shop.stock() == offered

    shop.admin("goods", "restock", "phone", 50)
    apply(shop, 150)  # changes no stock, and yet is now the last applied
    shop.admin("goods", "restock", "phone", 1)
    apply(shop, 150)
    assert shop.stock() == 151


def test_the_same_file_is_not_refused_once_restocked_units_are_sold(shop):
    apply(shop, 1)
    shop.admin("goods", "restock", "phone", 5)
    shop.worker()
    decide(shop, intents(3), status=0)
    apply(shop, 1)
    shop.check_books(phone=6)


@contextlib.contextmanager
def paused(shop):
    shop.admin("pause")
    yield
    shop.admin("resume")


@contextlib.contextmanager
def blocked(shop):
    """With a worker that has one more buyer's batch in hand."""
    with shop.connect(autocommit=False) as holder:
        holder.execute("SELECT FROM orderq.goods FOR UPDATE")
        shop.lpush([intent("first")])
        await_lock_waiter(shop)
        yield


class TestTickets:
    UNITS, WAITLIST, FLOOD = 20, 100, 150

    def front(self, shop, limit):
        shop.add_goods(stock=self.UNITS, per_user_limit=limit)
        shop.worker(worker_lanes=1)
        front = shop.front(queue_waitlist=self.WAITLIST)
        await_reading(front)
        return lambda wanted: statuses(front.post(each).json for each in wanted)

    @pytest.mark.parametrize("standstill, limit", [(paused, 1), (blocked, 1), (paused, 3)])
    def test_a_buyer_who_waits_for_more_than_the_limit_is_the_one_who_is_busy(self, shop, standstill, limit):
        post = self.front(shop, limit)
        others = intents(self.UNITS - limit - 1)
        with standstill(shop):
            greedy = post(intents(self.FLOOD, "greedy", user="greedy"))
            assert post(others) == ["queued"] * len(others)
            assert greedy[:limit + 5] == ["queued"] * (limit + 5), "nobody is busy while tickets are plenty"
            assert greedy[-1] == "busy"
        shop.drain()
        assert shop.winners() >= ids(others)
        assert post([intent("again", user="greedy")]) != ["busy"], "they no longer wait"

    def test_without_a_limit_tickets_go_to_whoever_comes_first(self, shop):
        post = self.front(shop, None)
        tickets = self.UNITS + self.WAITLIST
        with paused(shop):
            assert post([*intents(self.FLOOD, user="greedy"), intent("other")]) == (
                ["queued"] * tickets + ["busy"] * (self.FLOOD + 1 - tickets))


def test_a_younger_batch_does_not_win_units_that_became_scarce_after_both_read(shop):
    shop.add_goods(stock=100)
    shop.sql("CREATE TABLE held AS SELECT unnest('{older0, younger0}'::text[]) AS id")
    shop.add_trigger("INSERT", "WHILE NEW.intent_id IN (TABLE public.held) LOOP PERFORM pg_sleep(0.02); END LOOP")
    shop.lpush(intents(2, "older") + intents(2, "younger"))
    shop.worker(worker_lanes=2, worker_batch_size=2)
    eventually(lambda: len(backends(shop, "PgSleep")) == 2, what="both have read, and write")

    shop.sql("UPDATE orderq.goods SET stock = 2; DELETE FROM held WHERE id = 'younger0'")
    throughout(0.5, lambda: not shop.winners(), "the younger batch wins nothing")
    shop.sql("DELETE FROM held")
    shop.drain()
    assert shop.winners() == {"older0", "older1"}


def redis_ms(shop):
    seconds, microseconds = shop.redis.time()
    return seconds * 1000 + microseconds // 1000


def test_a_lane_that_failed_does_not_end_its_successors_lease(shop):
    shop.add_goods()
    failing = shop.worker(worker_lanes=1)
    with blocked(shop):
        failing.process.send_signal(signal.SIGSTOP)
        batch, = shop.redis.lrange("{orderq}:line", 0, -1)
        shop.redis.hset(batch, "lease", 0)
        successor = shop.worker(worker_lanes=1, postgres_url=shop.settings["postgres_url"] + "?application_name=next")
        eventually(lambda: shop.sql(f"SELECT pid {BLOCKED_WRITERS} AND application_name = 'next'"), what="a takeover")
        with frozen([successor]):
            lease = int(shop.redis.hget(batch, "lease"))
            assert failing.stop() == 0
            assert int(shop.redis.hget(batch, "lease")) >= lease or redis_ms(shop) >= lease
    shop.drain()
    assert shop.winners() == {"first"}


def test_a_lease_far_in_the_future_has_lapsed(shop):
    shop.add_goods(stock=1)
    victim = shop.worker()
    with blocked(shop):
        victim.kill()
        shop.sql(f"SELECT pg_terminate_backend(pid, 10000) {BLOCKED_WRITERS}")
    batch, = shop.redis.lrange("{orderq}:line", 0, -1)
    shop.redis.hset(batch, "lease", redis_ms(shop) + HOUR_MS)  # as after Redis's clock has stepped back
    shop.lpush([intent("second")])

    shop.worker()
    shop.drain(timeout=15)
    assert shop.decisions() == {"first": "accepted", "second": "sold_out"}


def test_a_batch_that_two_lanes_hold_does_not_stand_for_another_workers(shop):
    shop.add_goods(stock=1)
    shop.add_goods("hat")
    shop.sql("CREATE TABLE public.slow AS SELECT unnest('{first,twice}'::text[]) AS id")
    shop.add_trigger("INSERT", "WHILE NEW.intent_id IN (TABLE public.slow) LOOP PERFORM pg_sleep(0.01); END LOOP")

    def await_batch(place):
        return eventually(lambda: shop.redis.lindex("{orderq}:line", place))

    shop.lpush([intent("first"), intent("twice", goods="hat")])
    shop.worker(worker_lanes=1, worker_batch_size=1)
    await_batch(0)
    shop.worker()
    batch = await_batch(1)
    eventually(lambda: shop.value("SELECT count(*) = 2 FROM pg_stat_activity WHERE datname = current_database() "
                                  "AND wait_event = 'PgSleep'"), what="both are being written")
    shop.redis.hset(batch, mapping={"owner": "nobody", "lease": 0})
    eventually(lambda: shop.redis.hget(batch, "owner") != "nobody", what="its worker takes it over from itself")
    shop.lpush([intent("later")])
    throughout(1, lambda: "later" not in shop.winners(), "the later buyer does not win")

    shop.sql("DELETE FROM public.slow")
    shop.drain()
    assert shop.decisions() == {"first": "accepted", "twice": "accepted", "later": "sold_out"}
