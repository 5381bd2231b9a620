"""Faults in a seeded order, under load. --chaos-seconds and --chaos-seed say for how long, and which order."""

import concurrent.futures
import random
import time

import pytest

import faults
from buying import intents
from cast import EVERYONE, Storyteller
from relay import Relay
from sale import Sale
from servers import Postgres, Redis
from topologies import PostgresPair, SentinelGroup

BATCH_SIZE = 600  # a wave fills several, and there are lanes to race
ANYWHERE = [faults.flush_scripts, faults.fill_redis, faults.make_postgres_read_only, faults.lock_goods,
            faults.abort_write, faults.withdraw_stock, faults.freeze_workers, faults.kill_workers]


@pytest.fixture
def chance(pytestconfig):
    return random.Random(pytestconfig.getoption("chaos_seed"))


@pytest.fixture
def run_chaos(pytestconfig, chance):
    def run(shop, deck):
        begun = time.monotonic()
        played = 0
        shop.settings["worker_batch_size"] = BATCH_SIZE
        with Sale(shop, workers=2, seed=chance.random(), cast=EVERYONE, recovery_seconds=30) as sale:
            while played < len(deck) or time.monotonic() - begun < pytestconfig.getoption("chaos_seconds"):
                if played % len(deck) == 0:
                    chance.shuffle(deck)
                fault = deck[played % len(deck)]
                print(f"{time.monotonic() - begun:6.1f} s  {fault.__name__}")
                fault(sale)
                played += 1
                if chance.random() < 0.5:  # otherwise the next fault lands on programs that are still recovering
                    sale.await_progress()
                    sale.restock("ticket", chance.randint(1, 30))
        print(f"{played} faults; replies: {dict(sale.replies)}; orders:",
              dict(shop.sql("SELECT status, count(*) FROM orderq.orders GROUP BY 1")))

    return run


def test_chaos_on_single_servers(started, open_shop, run_chaos, chance):
    redis_server, postgres = started(Redis()), started(Postgres())
    to_redis, to_postgres = started(Relay(redis_server)), started(Relay(postgres))
    shop = open_shop(redis_server, postgres, redis_url=to_redis.reroute(redis_server.url))
    shop.settings["postgres_url"] = to_postgres.reroute(shop.settings["postgres_url"])

    def silence_a_server(sale):
        faults.silence(sale, chance.choice([to_redis, to_postgres]))

    def lose_a_redis_reply(sale):
        faults.lose_reply(sale, to_redis, chance.choice(faults.REDIS_CALLS), cut=chance.random() < 0.5)

    def lose_a_commit_reply(sale):
        faults.lose_reply(sale, to_postgres, "settle", cut=chance.random() < 0.5)

    run_chaos(shop, [*ANYWHERE, faults.kill_redis, faults.crash_postgres, silence_a_server, lose_a_redis_reply,
                     lose_a_commit_reply])

    assert shop.stats()["accepted"] == shop.value("SELECT count(*) FROM orderq.orders"), "a batch was counted twice"


def test_chaos_on_replicated_servers(started, open_shop, run_chaos):
    group = SentinelGroup(started)
    # On a loaded machine a new primary can stall for 2 s, and Sentinel would depose it too.
    group.sentinel.client.sentinel_set(group.NAME, "down-after-milliseconds", 4000)

    run_chaos(open_shop(group, PostgresPair(started), **group.settings),
              [*ANYWHERE, faults.kill_redis_primary, faults.demote_redis_primary, faults.promote_standby])


def test_a_story_goes_on_after_a_full_redis_has_shed_its_results(started, open_shop, chance):
    shop, wishes = open_shop(started(Redis())), intents(2, goods="lamp")
    with concurrent.futures.ThreadPoolExecutor() as thread, Sale(shop, recovery_seconds=30) as sale:
        sale.offer({"lamp": {"stock": 1}})
        teller = Storyteller(sale, chance)

        def await_results():
            return thread.submit(teller.await_results, wishes).result(30)

        teller.lpush(wishes)
        assert await_results() == ["accepted", "sold_out"]
        shop.redis.config_set("maxmemory", 1)
        sale.await_replies("busy")
        sale.wait_for(lambda: not shop.result("a1"), "the refusal is shed")
        shop.redis.config_set("maxmemory", 0)
        assert await_results() == ["accepted", "sold_out"]
