"""Whoever is told accepted has an order that lasts, and nobody who won, or could, is told that they lost."""

import contextlib
import itertools
import socket
import time

import pytest

from buying import await_reading, decide, decide_past_the_gate, intents, ready_workers, statuses
from relay import Relay, shut
from released import released_bin
from servers import HOST, Postgres, Redis, eventually
from shop import BIN, intent
from topologies import PostgresPair, await_replica, replicated
from watching import backends, throughout

VOUCHED_SECONDS = 5
HOUR_MS = 3_600_000
START_OF_2020_MS = 1_577_836_800_000


def newcomers(front, goods="phone"):
    """Returns a function that sends one more buyer, and gives the gate's answer."""
    numbers = itertools.count()
    return lambda: front.post(intent(f"new-{goods}-{next(numbers)}", goods=goods)).json["status"]


def listen(port):
    with contextlib.suppress(OSError):
        return socket.create_server((HOST, port))


@pytest.mark.parametrize("loss", ["trimmed", "flushed", "trimmed by the release"])
def test_a_winner_whose_result_is_gone_gets_its_order(open_shop, loss):
    shop = open_shop(bin=released_bin() if loss == "trimmed by the release" else BIN)
    shop.add_goods(stock=1)
    shop.add_goods("ticket")
    worker = shop.worker(queue_result_ttl="1s")
    wanted = [intent("a"), intent("b", goods="ticket")]
    first = decide(shop, wanted, status=0)
    shop.sql("UPDATE orderq.goods SET ends_at = '2026-01-01Z' WHERE id = 'ticket'")
    if loss == "flushed":
        shop.redis.flushall()
    eventually(lambda: not shop.result("a") and not shop.result("b"), what="the results go")
    if shop.bin != BIN:
        worker.stop()
        shop.bin = BIN
        shop.run("admin", "migrate")
        shop.worker()
    front = shop.front()
    await_reading(front, stock=0)
    await_reading(front, "ticket", ends_at="2026-01-01T00:00:00Z")

    for reply, again in zip(first, decide(shop, wanted), strict=True):
        assert reply.items() <= again.items()
    eventually(lambda phone=newcomers(front): phone() == "sold_out", what="the gate refuses")
    losers = intents(100, "late") + intents(100, "later", goods="ticket")
    assert statuses(shop.push(losers)) == ["sold_out"] * 100 + ["not_on_sale"] * 100, "from Redis alone"


@pytest.mark.parametrize("leaving", ["stop", "kill"])
def test_a_reading_that_nobody_vouches_for_refuses_nobody(shop, leaving):
    shop.add_goods(stock=1)
    shop.add_goods("watch", on_sale=False)
    worker, front = shop.worker(), shop.front()
    won, = decide(shop, [intent("a")], status=0)
    await_reading(front, "watch")
    getattr(worker, leaving)()
    shop.admin("order", "cancel", won["order_id"])
    shop.sql("UPDATE orderq.goods SET on_sale = true")

    throughout(VOUCHED_SECONDS + 0.2, front.is_running, "the front runs")
    assert statuses(shop.push([intent("b"), intent("c", goods="watch")])) == ["queued"] * 2
    shop.worker()
    shop.drain()
    assert shop.winners() == {"a", "b", "c"}


def test_a_live_worker_vouches_while_paused_and_while_postgres_is_down(open_shop, started):
    paused, cut_off = shops = open_shop(), open_shop(postgres=started(Postgres()))
    buyers = []
    for shop in shops:
        shop.add_goods(stock=0)
        shop.worker()
        front = shop.front()
        await_reading(front, stock=0)
        buyers.append(newcomers(front))
    paused.admin("pause")
    cut_off.postgres.stop()
    throughout(VOUCHED_SECONDS + 1.5, lambda: [buy() for buy in buyers] == ["sold_out"] * 2, "the gates refuse")


@pytest.mark.parametrize("obstacle", ["login", "lock", "network"])
def test_a_worker_that_cannot_read_a_live_database_does_not_vouch(shop, started, obstacle):
    shop.add_goods(stock=1)
    role, url = f"{shop.database}_grant_worker", shop.role("grant_worker")
    relay = started(Relay(shop.postgres))
    with shop.connect(autocommit=False) as holder:
        ready_workers(shop, postgres_url=relay.reroute(url))
        decide(shop, [intent("a")], status=0)
        buy = newcomers(shop.front())
        eventually(lambda: buy() == "sold_out", what="the gate refuses")
        if obstacle == "login":
            shop.sql(f"ALTER ROLE {role} CONNECTION LIMIT 0")
            shop.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = %s", role)
        else:
            if obstacle == "network":  # this one gets through, and so shows that units could come back
                ready_workers(shop)
                relay.close()
            holder.execute("LOCK orderq.groups")
        eventually(lambda: buy() == "queued", 30, "the gate refuses nobody")


def test_a_lone_worker_that_hears_nothing_from_a_live_database_does_not_vouch(shop, started):
    shop.add_goods(stock=0)
    relay = started(Relay(shop.postgres))
    shop.worker(postgres_url=relay.reroute(shop.settings["postgres_url"]))
    buy = newcomers(shop.front())
    eventually(lambda: buy() == "sold_out", what="the gate refuses")
    shut(relay.listener)
    with eventually(lambda: listen(relay.port)):  # and accept nobody
        relay.silence()
        shop.sql("UPDATE orderq.goods SET stock = 1")
        eventually(lambda: buy() == "queued", 30, "the gate refuses nobody")


@pytest.mark.parametrize("interruption", ["pg_cancel_backend", "pg_terminate_backend", "restart"])
def test_accepted_waits_for_the_synchronous_standby(open_shop, started, interruption):
    pair = PostgresPair(started)
    shop = open_shop(postgres=pair)
    shop.add_goods()
    shop.worker()
    decide(shop, [intent("first")], status=0)
    pair.standby.stop()
    shop.push([intent("a")], status=0)
    eventually(lambda: backends(shop, "SyncRep"), what="a commit waits for the standby")

    def is_unanswered():
        if interruption != "restart":
            for pid in backends(shop, "SyncRep"):
                shop.sql(f"SELECT {interruption}(%s)", pid)
        return not shop.result("a")

    if interruption == "restart":
        pair.primary.stop()
        pair.primary.start()
    throughout(3, is_unanswered, "the buyer is not answered")

    pair.standby.start()
    reply = eventually(lambda: shop.result("a"), 30, "the buyer is answered")
    assert pair.standby.sql("SELECT id FROM orderq.orders WHERE intent_id = 'a'", database=shop.database) == [
        (reply["order_id"],)]


def test_a_future_stamp_counts_as_now(shop):
    shop.add_goods("soon")
    shop.add_goods("open")
    shop.sql("""UPDATE orderq.goods SET starts_at = now() + '1 hour' WHERE id = 'soon';
                UPDATE orderq.goods SET ends_at = now() + '1 hour' WHERE id = 'open'""")
    shop.worker()
    fast = int(time.time() * 1000) + 8 * HOUR_MS
    wanted = [intent(goods, goods=goods, queued_at=fast) for goods in ("soon", "open")]
    assert statuses(decide_past_the_gate(shop, wanted)) == ["not_on_sale", "accepted"]
    assert not shop.sql("SELECT * FROM orderq.order_log WHERE queued_at > now()")


def test_a_stamp_before_2020_is_a_dead_letter_that_names_the_unit(shop):
    shop.add_goods("ended", ends_at="2026-01-01Z")
    shop.add_goods("open", starts_at="2020-01-01Z")
    shop.worker()
    wrong = [intent(f"{goods}-{stamp}", goods=goods, queued_at=stamp)
             for goods in ("ended", "open") for stamp in (0, 1, int(time.time()), START_OF_2020_MS - 1)]
    decide_past_the_gate(shop, [*wrong, intent("earliest", goods="open", queued_at=START_OF_2020_MS)])
    assert shop.decisions() == {"earliest": "accepted"}
    assert ["milliseconds" in letter["reason"] for letter in shop.dead_letters()] == [True] * len(wrong)


@pytest.mark.parametrize("batch_size", [1, 2], ids=["in two batches", "in one"])
def test_a_retried_dead_letter_does_not_answer_for_its_correction(shop, batch_size):
    shop.add_goods()
    shop.add_trigger("INSERT", "ASSERT NEW.meta ->> 'coupon' = 'GOOD', 'no such coupon'; PERFORM pg_sleep(0.5)")
    worker, front = shop.worker(), shop.front()
    assert front.post(intent("a", meta={"coupon": "BAD"}), wait=20).json["status"] == "invalid"
    worker.stop()
    shop.admin("dead", "retry", "--all")
    assert front.post(intent("a", meta={"coupon": "GOOD"})).json["status"] == "queued"

    shop.worker(worker_lanes=1, worker_batch_size=batch_size)
    assert front.get("/v1/intents/a?wait=20").json["status"] == "accepted"
    assert shop.sql("SELECT meta FROM orderq.orders") == [({"coupon": "GOOD"},)]


def test_a_promoted_replica_refuses_no_winner_before_a_worker_has_come(open_shop, started):
    primary, replica = replicated(started, replicas=1)
    shop = open_shop(primary)
    shop.add_goods(stock=1)
    worker = shop.worker()
    decide(shop, [intent("a")], status=0)
    eventually(lambda buy=newcomers(shop.front()): buy() == "sold_out", what="the gate refuses")
    worker.stop()
    await_replica(primary, replica)
    replica.client.replicaof("NO", "ONE")
    replica.client.hdel("{orderq}:results", "a")

    assert statuses(shop.push([intent("a")], redis_url=replica.url)) == ["queued"]
    shop.worker(redis_url=replica.url)
    assert statuses(decide(shop, [intent("a")], redis_url=replica.url)) == ["accepted"]
    eventually(lambda buy=newcomers(shop.front(redis_url=replica.url)): buy() == "sold_out", what="it refuses again")


def test_a_promoted_replica_refuses_nobody_who_won_on_the_deposed_primary(open_shop, started):
    primary, replica = replicated(started, replicas=1)
    shop = open_shop(primary)
    shop.add_goods(stock=1)
    ready_workers(shop)
    front = shop.front(redis_url=replica.url)
    await_reading(shop.front(), stock=1)
    await_replica(primary, replica)
    replica.client.replicaof("NO", "ONE")
    seen_ms, = map(int, replica.client.hvals("{orderq}:workers"))
    ready_workers(shop, redis_url=replica.url)
    decide(shop, [intent("a")], status=0)
    if time.time() > seen_ms / 1000 + VOUCHED_SECONDS:
        pytest.skip("the machine was so slow that the first worker was given up on")

    await_reading(front, stock=0)
    assert statuses(decide(shop, [intent("a")], redis_url=replica.url)) == ["accepted"]


def test_without_info_a_new_connection_is_taken_for_a_failover(open_shop, started):
    shop = open_shop(started(Redis('rename-command INFO ""')), redis_durability="unchecked")
    shop.add_goods(stock=1)
    shop.worker()
    front = shop.front()
    decide(shop, [intent("a")], status=0)
    buy = newcomers(front)
    eventually(lambda: buy() == "sold_out", what="the gate refuses")
    shop.redis.hdel("{orderq}:results", "a")
    shop.redis.client_kill_filter(_type="normal", skipme=True)
    eventually(lambda: front.post(intent("a"), wait=5).json["status"] == "accepted", what="the winner is recalled")
    eventually(lambda: buy() == "sold_out", what="the gate refuses again")
