"""Redis dies, forgets its scripts, fills up, or stops being safe to queue in."""

import pytest

import faults
from sale import Sale
from servers import HOST, Redis, eventually, free_port
from shop import intent
from topologies import SYNC_AT_ONCE

UNSAFE_SETTINGS = [("appendonly", "no", "yes"), ("appendfsync", "everysec", "always"),
                   ("maxmemory-policy", "allkeys-lru", "noeviction")]
ROOMY = "maxmemory 1gb"  # without a limit, no policy evicts


def await_status(front, id, status):
    eventually(lambda: front.post(intent(id)).json["status"] == status, what=f"the front answers {status}")


def test_a_killed_redis_comes_back_with_the_backlog_and_the_batches(shop):
    with Sale(shop) as sale, faults.writer_held_up(sale):
        sale.await_replies("queued")
        faults.kill_redis(sale)


def test_flushed_scripts_are_loaded_again_unnoticed(shop):
    with Sale(shop) as sale:
        faults.flush_scripts(sale)

    assert sale.replies["unavailable"] == 0


def test_a_backlog_drains_while_redis_is_over_its_limit(shop):
    with Sale(shop) as sale:
        faults.fill_redis(sale)


def test_a_redis_filled_by_intents_admits_again_once_they_are_decided(shop):
    shop.add_goods(stock=10_000)
    front = shop.front()
    shop.redis.config_set("maxmemory", shop.redis.info("memory")["used_memory"] + 1_000_000)
    queued = 0
    while (response := front.post(intent(queued, meta={"note": "x" * 10_000}))).status == 202:
        queued += 1
    assert (response.status, response.json["status"]) == (503, "busy")
    assert shop.redis.llen("orderq") == queued > 0

    shop.worker()
    shop.drain()
    await_status(front, "late", "accepted")

    assert shop.decisions() == dict.fromkeys([*map(str, range(queued)), "late"], "accepted")
    shop.check_books(phone=10_000)


@pytest.mark.parametrize("name, unsafe, safe", UNSAFE_SETTINGS)
def test_the_producer_refuses_an_unsafe_redis_and_says_how_to_mend_it(started, open_shop, name, unsafe, safe):
    shop = open_shop(started(Redis(ROOMY, f"{name} {unsafe}")))

    refusal = shop.run("producer", "push", "--user", "ann", "--goods", "phone", status=2)

    assert f"{name} {safe}" in refusal.stderr
    assert shop.redis.llen("orderq") == 0


def test_the_front_does_not_start_on_an_unsafe_redis(started, open_shop):
    shop = open_shop(started(Redis("appendonly no")))

    assert "appendonly yes" in shop.run("producer", "serve", status=2, http_listen=f"{HOST}:{free_port()}").stderr


def test_a_redis_that_hides_its_settings_needs_the_operator_to_vouch(started, open_shop):
    shop = open_shop(started(Redis('rename-command CONFIG ""')))

    assert "unchecked" in shop.run("producer", "push", "--user", "ann", "--goods", "phone", status=2).stderr
    assert shop.push([intent(1)], redis_durability="unchecked")[0]["status"] == "queued"


def test_vouching_for_durability_does_not_excuse_eviction(started, open_shop):
    shop = open_shop(started(Redis(ROOMY, "maxmemory-policy allkeys-lru")), redis_durability="unchecked")

    assert "noeviction" in shop.run("producer", "push", "--user", "ann", "--goods", "phone", status=2).stderr


@pytest.mark.parametrize("name, unsafe, safe", UNSAFE_SETTINGS)
def test_the_front_is_unavailable_while_redis_is_made_unsafe(started, open_shop, name, unsafe, safe):
    shop = open_shop(started(Redis(ROOMY)))
    front = shop.front()
    await_status(front, "before", "queued")

    shop.redis.config_set(name, unsafe)
    await_status(front, "during", "unavailable")
    shop.redis.config_set(name, safe)

    await_status(front, "after", "queued")


def test_a_redis_that_restarts_unsafe_confirms_nothing(shop):
    front = shop.front()
    await_status(front, "before", "queued")
    shop.redis.config_set("appendfsync", "everysec")
    shop.redis.config_rewrite()

    shop.redis_server.stop()
    shop.redis_server.start()

    def has_complained():
        assert front.post(intent("during")).json["status"] == "unavailable"
        return "appendfsync always" in front.log()

    eventually(has_complained)
    shop.redis.config_set("appendfsync", "always")
    await_status(front, "after", "queued")


def test_a_worker_warns_of_an_unsafe_redis_and_drains_it(started, open_shop):
    shop = open_shop(started(Redis("appendonly no")))
    shop.add_goods()
    shop.lpush([intent(1)])

    worker = shop.worker()
    shop.drain()

    assert shop.decisions() == {"1": "accepted"}
    eventually(lambda: "appendonly yes" in worker.log())


def test_replica_durability_confirms_only_what_a_replica_has(started, open_shop):
    shop = open_shop(started(Redis("appendonly no", SYNC_AT_ONCE)), redis_durability="replica")
    front = shop.front()
    assert front.post(intent("alone")).json["status"] == "unavailable"

    replica = started(Redis(f"replicaof {HOST} {shop.redis_server.port}"))
    await_status(front, "copied", "queued")
    assert '"copied"' in replica.client.lindex("orderq", 0)

    with faults.frozen([replica]):
        assert front.post(intent("uncopied")).json["status"] == "unavailable"
        assert shop.push([intent("uncopied")])[0]["status"] == "unavailable", "a repeat needs confirming too"
    await_status(front, "uncopied", "queued")
