"""A queue belongs to one database. Where that has forgotten orders, the operator learns whose."""

import pytest

from buying import await_reading, decide, decide_past_the_gate, intents, statuses
from servers import Postgres, eventually
from shop import intent
from watching import await_exit

REMEDY = "orderq-admin bind"


@pytest.fixture
def staging(open_shop, shop):
    """Another database, with the shop's Redis and queue name."""
    staging = open_shop(shop.redis_server)
    staging.add_goods()
    return staging


def sell(shop, wanted):
    """With a worker that then leaves."""
    worker = shop.worker()
    replies = decide_past_the_gate(shop, wanted)
    assert worker.stop() == 0
    return replies


def everything_in_redis(shop):
    return {key: shop.redis.dump(key) for key in shop.redis.keys()}


def assert_turned_away(shop):
    before = everything_in_redis(shop)
    for arguments in (["--check"], []):
        assert REMEDY in shop.run("worker", *arguments, status=2, timeout=20).stderr
    assert everything_in_redis(shop) == before


def faults(shop, **options):
    return sorted((each["fault"], each["subject"]) for each in shop.admin("audit", status=1, **options))


def test_a_worker_on_another_database_touches_nothing(shop, staging):
    shop.add_goods()
    staging.run("worker", "--check")  # which binds nothing
    sell(shop, [intent("a")])
    shop.lpush(intents(10))
    assert_turned_away(staging)
    shop.run("worker", "--check")


@pytest.mark.parametrize("is_empty", [False, True], ids=["restored", "made again"])
def test_a_new_database_of_the_same_name_is_another(shop, is_empty):
    shop.add_goods()
    sell(shop, [intent("a")])
    shop.restore("" if is_empty else shop.dump())
    shop.run("admin", "migrate")
    assert_turned_away(shop)


def test_a_promoted_standby_is_the_same_database_and_audit_lists_what_it_forgot(shop, started):
    shop.add_goods()
    sell(shop, [intent("kept")])
    standby = Postgres().copy_of(shop.postgres)  # as far as an asynchronous one had got
    sell(shop, [intent("lost"), intent("refused", goods="missing")])
    shop.postgres = started(standby)
    shop.settings["postgres_url"] = standby.url(shop.database)

    shop.run("worker", "--check")
    assert statuses(sell(shop, [intent("later")])) == ["accepted"]
    assert faults(shop) == [("forgotten_order", "intent lost")]


def test_a_running_worker_restores_a_binding_that_redis_lost(shop, staging):
    shop.add_goods()
    shop.worker()
    decide(shop, [intent("a")], status=0)
    shop.redis.flushall()
    eventually(lambda: REMEDY in staging.run("worker", "--check", status=None).stderr, what="the queue is bound again")
    decide(shop, [intent("b")], status=0)


@pytest.mark.parametrize("change", ["bind", "restore"])
def test_a_running_worker_leaves_a_queue_that_is_no_longer_its_databases(shop, staging, change):
    shop.add_goods()
    worker = shop.worker()
    decide(shop, [intent("a")], status=0)
    if change == "bind":
        staging.admin("bind")
    else:
        shop.restore(shop.dump())
    shop.lpush([intent("b")])

    assert await_exit(worker) == 2 and REMEDY in worker.log()
    assert shop.decisions() == {"a": "accepted"}
    assert shop.redis.llen("orderq") + shop.stats().get("in_flight", 0) == 1


def test_bind_keeps_waiting_intents_and_forgets_what_the_database_lacks(shop):
    shop.add_goods(stock=4)
    kept = sell(shop, [intent("kept"), intent("kept refusal", goods="missing")])
    backup = shop.dump()
    lost = sell(shop, [*intents(2, "lost"), intent("lost refusal", quantity=2)])
    assert statuses(shop.push([intent("waiting")])) == ["queued"]
    shop.restore(backup)
    assert faults(shop) == [("forgotten_order", "intent lost0"), ("forgotten_order", "intent lost1")]

    report = shop.admin("bind")
    assert report["forgotten"] == 3
    assert sorted(report["accepted"], key=lambda reply: reply["id"]) == lost[:2]
    assert [shop.result(reply["id"]) for reply in kept + lost] == kept + [None] * 3
    assert shop.admin("audit") == []
    assert shop.admin("bind") == {"forgotten": 0, "accepted": []}

    assert statuses(shop.push([intent("lost refusal", quantity=2)])) == ["queued"], "by the old database's stock"
    shop.worker()
    shop.drain()
    assert shop.winners() == {"kept", "waiting", "lost refusal"}


def test_bind_tells_apart_two_orders_for_one_id_and_prints_the_forgotten_one(shop, staging):
    shop.add_goods()
    ours, = sell(shop, [intent("twice")])
    shop.redis.flushall()
    theirs, = sell(staging, [intent("twice")])
    assert faults(shop) == [("forgotten_order", "intent twice")]

    printed = shop.run("admin", "bind").stdout
    assert "twice" in printed and str(theirs["order_id"]) in printed
    shop.sql("UPDATE orderq.goods SET stock = 0")
    shop.worker()
    await_reading(shop.front(), stock=0)
    assert decide(shop, [intent("twice")]) == [ours]
    assert REMEDY in staging.run("worker", "--check", status=2).stderr


def test_without_redis_audit_checks_the_books_and_says_what_it_left_out(shop):
    shop.add_goods()
    shop.redis_server.stop()
    assert "Redis" in shop.run("admin", "audit", status=0).stderr
    shop.sql("UPDATE orderq.goods SET sold = 1")
    assert faults(shop) == [("sold_mismatch", "goods phone")]
