"""Redis dies, forgets its scripts, fills up, or stops being safe to queue in."""

import contextlib
import re

import pytest

import faults
from buying import decide, statuses
from sale import Sale
from servers import HOST, Redis, eventually, free_port
from shop import intent
from topologies import SYNC_AT_ONCE, replicated

UNSAFE_SETTINGS = [("appendonly", "no", "yes"), ("appendfsync", "everysec", "always"),
                   ("maxmemory-policy", "allkeys-lru", "noeviction")]
ROOMY = "maxmemory 1gb"  # without a limit, no policy evicts
HOSTED = 'rename-command CONFIG ""', "appendonly no"


def refusal(shop, status=2, **settings):
    return shop.run("producer", "push", "--user", "ann", "--goods", "phone", status=status, **settings).stderr


def await_health(front, code):
    eventually(lambda: front.get("/healthz").status == code, what=f"/healthz is {code}")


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

    assert f"{name} {safe}" in refusal(shop)
    assert shop.redis.llen("orderq") == 0


def test_the_front_does_not_start_on_an_unsafe_redis(started, open_shop):
    shop = open_shop(started(Redis("appendonly no")))

    assert "appendonly yes" in shop.run("producer", "serve", status=2, http_listen=f"{HOST}:{free_port()}").stderr


def test_a_redis_that_hides_its_settings_needs_the_operator_to_vouch(started, open_shop):
    shop = open_shop(started(Redis('rename-command CONFIG ""')))

    assert "unchecked" in refusal(shop)
    assert shop.push([intent(1)], redis_durability="unchecked")[0]["status"] == "queued"


def test_vouching_for_durability_does_not_excuse_eviction(started, open_shop):
    shop = open_shop(started(Redis(ROOMY, "maxmemory-policy allkeys-lru")), redis_durability="unchecked")

    assert "noeviction" in refusal(shop)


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
    shop = open_shop(started(Redis("appendfsync everysec", SYNC_AT_ONCE)), redis_durability="replica")
    front = shop.front()
    assert front.post(intent("alone")).json["status"] == "unavailable"

    replica = started(Redis(f"replicaof {HOST} {shop.redis_server.port}"))
    await_status(front, "copied", "queued")
    assert '"copied"' in replica.client.lindex("orderq", 0)

    with faults.frozen([replica]):
        assert front.post(intent("uncopied")).json["status"] == "unavailable"
        assert shop.push([intent("uncopied")])[0]["status"] == "unavailable", "a repeat needs confirming too"
    await_status(front, "uncopied", "queued")


def test_replica_durability_refuses_a_primary_that_would_restart_empty(started, open_shop):
    shop = open_shop(replicated(started, "appendonly no")[0], redis_durability="replica")

    assert "CONFIG SET appendonly yes" in refusal(shop)


def test_a_hosted_redis_is_pointed_to_the_mode_that_suits_it(started, open_shop):
    shop = open_shop(replicated(started, *HOSTED)[0])

    complaint = refusal(shop)

    assert "redis.durability" in complaint and "CONFIG SET" not in complaint
    assert statuses(shop.push([intent(1)], redis_durability="replica")) == ["queued"]


@contextlib.contextmanager
def slow_rewrite(client):
    """A rewrite that starts in the block lasts until its end."""
    client.set("ballast", "")
    client.config_set("rdb-key-save-delay", 60_000_000)
    yield
    assert client.info("persistence")["aof_rewrite_in_progress"]
    client.config_set("rdb-key-save-delay", 0)
    client.config_set("appendonly", "no")  # which ends the child


@pytest.mark.parametrize("at_first", ["no", "yes"])
def test_nothing_is_queued_until_the_first_log_is_on_disk(started, open_shop, at_first):
    shop = open_shop(started(Redis(f"appendonly {at_first}")))
    shop.redis.config_set("appendonly", "no")

    with slow_rewrite(shop.redis):
        shop.redis.config_set("appendonly", "yes")
        assert "first append-only file" in refusal(shop, 3)
        front = shop.front()
        assert front.post(intent(1)).json["status"] == "unavailable"
    shop.redis.config_set("appendonly", "yes")
    shop.redis.config_rewrite()

    await_status(front, "kept", "queued")
    shop.redis_server.stop()
    shop.redis_server.start()
    assert shop.redis.llen("orderq") == 1


@pytest.mark.parametrize("cause", [("BGREWRITEAOF",), ("CONFIG SET", "auto-aof-rewrite-min-size", 1)])
def test_a_routine_rewrite_stops_nothing(shop, cause):
    with slow_rewrite(shop.redis):
        shop.redis.execute_command(*cause)
        eventually(lambda: shop.redis.info("persistence")["aof_rewrite_in_progress"])
        assert statuses(shop.push([intent(1)])) == ["queued"]


def test_a_redis_that_refuses_info_is_not_taken_to_be_safe(shop):
    shop.redis.execute_command("ACL SETUSER default -info")

    for durability in ("fsync", "replica"):
        assert "+info" in refusal(shop, redis_durability=durability)
    assert "+info" in shop.run("worker", "--check", status=2).stderr
    assert statuses(shop.push([intent(1)], redis_durability="unchecked")) == ["queued"]

    shop.redis.config_set("maxmemory-policy", "allkeys-lru")
    assert "noeviction" in refusal(shop, redis_durability="unchecked")


def break_disk(server):
    (server.folder / "dump.rdb").mkdir()
    server.client.config_set("save", "3600 1")
    server.client.bgsave()


# What is done to Redis, what mends it, what --check says and exits with, and what a new intent gets.
REFUSALS_TO_WRITE = {
    "full": (lambda server: server.client.config_set("maxmemory", 1), "CONFIG SET maxmemory 0", "maxmemory", 3, "busy"),
    "disk": (break_disk, "CONFIG SET stop-writes-on-bgsave-error no", "MISCONF", 3, "unavailable"),
    "replicas": (lambda server: server.client.config_set("min-replicas-to-write", 1),
                 "CONFIG SET min-replicas-to-write 0", "NOREPLICAS", 3, "unavailable"),
    "rights": (lambda server: server.client.execute_command("ACL SETUSER default -@write"),
               "ACL SETUSER default +@all", "NOPERM", 2, "unavailable"),
    "demoted": (lambda server: server.client.replicaof(HOST, free_port()), "REPLICAOF NO ONE", "primary", 3,
                "unavailable"),
}


@pytest.mark.parametrize("name", REFUSALS_TO_WRITE)
def test_a_redis_that_refuses_writes_is_unhealthy(shop, name):
    strike, cure, cause, exit_status, answer = REFUSALS_TO_WRITE[name]
    front = shop.front()
    await_health(front, 200)

    strike(shop.redis_server)

    await_health(front, 503)
    assert cause in shop.run("worker", "--check", status=exit_status).stderr
    assert front.post(intent(1)).json["status"] == answer
    shop.redis.execute_command(*cure.split())
    await_health(front, 200)


@pytest.fixture
def front_with_history(shop):
    """The id "won" is decided, and "waits" is not."""
    shop.add_goods()
    worker = shop.worker()
    decide(shop, [intent("won")], status=0)
    assert worker.stop() == 0
    shop.push([intent("waits")], status=0)
    return shop.front()


HISTORY = {"won": "accepted", "waits": "queued", "unheard-of": "not_found"}


def test_a_full_redis_still_repeats_decisions(shop, front_with_history):
    shop.redis.config_set("maxmemory", 1)
    await_health(front_with_history, 503)

    assert [front_with_history.post(intent(id)).json["status"] for id in HISTORY] == ["accepted", "queued", "busy"]


def test_checks_and_look_ups_add_nothing_to_the_log(shop, front_with_history):
    def log():
        return b"".join(path.read_bytes() for path in sorted(shop.redis_server.folder.glob("appendonlydir/*.aof")))

    before = log()
    assert b"waits" in before

    shop.run("worker", "--check")
    for id, status in HISTORY.items():
        assert front_with_history.get(f"/v1/intents/{id}").json["status"] == status
        assert statuses(shop.producer("result", id, status=None)) == [status]

    keys = set(re.findall(rb"\{orderq\}:\w*|orderq", log().removeprefix(before)))
    assert keys <= {b"{orderq}:fronts"}, "more was written than the front's heartbeat"


@pytest.mark.parametrize("setting", [("appendfsync", "no"), ("min-replicas-to-write", 1)])
def test_look_ups_work_while_nothing_is_admitted(shop, front_with_history, setting):
    shop.redis.config_set(*setting)
    await_health(front_with_history, 503)

    for id, status in HISTORY.items():
        assert front_with_history.get(f"/v1/intents/{id}").json["status"] == status
        assert statuses(shop.producer("result", id, status=None)) == [status]
