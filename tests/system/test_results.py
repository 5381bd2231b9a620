"""Results leave Redis by age, count and memory, but none in its first five seconds."""

import time

from buying import decide, decide_past_the_gate, intents, statuses
from servers import eventually
from shop import intent

RESULTS = "{orderq}:results"
GRACE_S = 5


def kept(shop, wanted):
    return sum(result is not None for result in shop.redis.hmget(RESULTS, [each["id"] for each in wanted]))


def test_old_results_go_in_bounded_steps_and_postgres_still_remembers(shop):
    shop.add_goods(stock=1)
    worker = shop.worker()
    first = decide(shop, intents(1), status=0)
    shop.lpush(intents(15000, "loser"))
    shop.drain()
    worker.stop()
    due = time.monotonic() + GRACE_S
    eventually(lambda: time.monotonic() > due, what="all are old enough to go at once")

    dropped_by_script = [0]
    with shop.redis.monitor() as monitor:
        shop.worker(queue_result_ttl="1s")
        while sum(dropped_by_script) < 15001:
            assert time.monotonic() < due + 20, "old results stay"
            command, *arguments = monitor.next_command()["command"].split() or [""]
            if command == "EVALSHA":
                dropped_by_script.append(0)
            elif (command, arguments[:1]) == ("HDEL", [RESULTS]):
                dropped_by_script[-1] += len(arguments) - 1
    assert max(dropped_by_script) <= 12000
    assert not shop.redis.exists(RESULTS)
    assert all(shop.redis.memory_usage(key) < 10000 for key in shop.redis.keys()), "something is kept for each intent"

    assert statuses(shop.producer("result", "a0", status=1)) == ["not_found"]
    assert decide_past_the_gate(shop, intents(1)) == first


def test_past_the_count_the_oldest_refusals_go_before_any_accepted(open_shop):
    shop = open_shop(queue_max_results=150)
    shop.add_goods(stock=50)
    shop.worker(worker_batch_size=10, worker_lanes=1)
    wanted = intents(400)
    started = time.monotonic()
    decide_past_the_gate(shop, wanted)

    eventually(lambda: shop.redis.hlen(RESULTS) < 400, what="trimming starts")
    assert time.monotonic() - started >= GRACE_S
    eventually(lambda: shop.redis.hlen(RESULTS) <= 150, what="trimming ends")
    assert kept(shop, wanted[:50]) == 50
    assert kept(shop, wanted[50:300]) == 0
    assert kept(shop, wanted[-50:]) == 50


def test_a_full_redis_repeats_decisions_and_then_makes_room(shop):
    shop.add_goods(stock=10)
    shop.add_goods("watch")
    worker = shop.worker()
    winners = decide(shop, intents(10), status=0)
    shop.lpush(intents(8000, "loser" * 20))
    shop.drain()
    worker.stop()
    front = shop.front()
    shop.redis.config_set("maxmemory", shop.redis.info("memory")["used_memory"] - shop.redis.memory_usage(RESULTS) // 2)

    assert front.post(intent("w", goods="watch")).json["status"] == "busy"
    assert shop.push(intents(10), status=0) == winners

    shop.worker()
    eventually(lambda: front.post(intent("w", goods="watch"), wait=20).json["status"] == "accepted",
               what="trimming makes room", interval=0.1)
    assert kept(shop, intents(10)) == 10
