"""How those who wait for a decision are woken: by the bell, or else by the poll."""

import concurrent.futures
import json

import pytest

from buying import intents
from servers import eventually
from shop import intent

BELL = "{orderq}:bell"


@pytest.fixture
def waiter(shop):
    """waiter(front, id) posts an intent with a wait, and returns the future of its reply once it is queued."""
    with concurrent.futures.ThreadPoolExecutor() as pool:
        def begin(front, id):
            reply = pool.submit(lambda: front.post(intent(id), wait=25).json)
            eventually(lambda: shop.redis.hexists("{orderq}:waiting", id), what="it is queued")
            return reply

        yield begin


def listeners(shop):
    return [line for line in shop.redis.execute_command("client", "list").splitlines()
            if "cmd=xread" in line and "flags=b" in line]


def test_a_ring_is_followed_by_a_look(shop, waiter):
    reply = waiter(shop.front(), "a")
    eventually(lambda: listeners(shop), what="the front listens")
    with shop.redis.monitor() as monitor:
        ring = shop.redis.xadd(BELL, {"next_place": 1})
        eventually(lambda: monitor.next_command()["command"].endswith(f"{BELL} {ring}"), what="it has heard the ring",
                   interval=0)
        assert any(monitor.next_command()["command"] == "HMGET {orderq}:results a" for _ in range(30))
    assert not reply.done(), "a ring is no decision"

    shop.add_goods()
    shop.worker()
    assert reply.result()["status"] == "accepted"
    (last_ring, _), = shop.redis.xrange(BELL)
    assert last_ring != ring


def test_a_front_that_may_not_listen_polls_and_says_nothing(shop, waiter):
    shop.redis.execute_command("ACL SETUSER default -xread")
    shop.add_goods()
    front = shop.front()
    reply = waiter(front, "a")
    eventually(shop.redis.acl_log, what="it has tried")
    shop.worker()
    assert reply.result()["status"] == "accepted"
    assert "error" not in front.log()


def test_a_front_listens_again_after_losing_the_connection(shop, waiter):
    shop.add_goods()
    reply = waiter(shop.front(), "a")
    first = eventually(lambda: listeners(shop))[0].split()[0]
    shop.redis.client_kill_filter(_id=first.removeprefix("id="))
    eventually(lambda: any(line.split()[0] != first for line in listeners(shop)), what="it listens again")
    shop.worker()
    assert reply.result()["status"] == "accepted"


def test_a_queue_of_the_same_name_in_another_database_answers_nobody(shop, open_shop, waiter):
    other = open_shop(shop.redis_server, redis_url=f"{shop.redis_server.url}/1")
    other.add_goods()
    other.worker()
    reply = waiter(shop.front(), "a")
    assert other.push([intent("a")], "--wait", 20)[0]["status"] == "accepted"

    shop.add_goods(stock=0)
    shop.worker()
    assert reply.result()["status"] == "sold_out"


def test_a_waiter_whose_turn_comes_early_is_answered_while_the_bell_rings_on(shop, waiter):
    shop.lpush(intents(100))
    reply = waiter(shop.front(), "a")
    decision = {**intent("a"), "status": "sold_out", "quantity": 1}
    with concurrent.futures.ThreadPoolExecutor() as pool:
        ringing = pool.submit(eventually, lambda: shop.redis.xadd(BELL, {"next_place": 1}, maxlen=1) and reply.done(),
                              10, "it is answered", interval=0.001)
        eventually(lambda: shop.redis.xlen(BELL), what="the bell rings")
        shop.redis.hset("{orderq}:results", "a", json.dumps(decision))
        ringing.result()
    assert reply.result() == decision


def test_a_caller_who_follows_a_crowd_is_not_kept_waiting_for_it(shop, waiter):
    shop.add_goods(stock=10)
    front = shop.front()
    crowd = [waiter(front, id) for id in "abcd"]
    shop.worker()
    assert [reply.result()["status"] for reply in crowd] == ["accepted"] * 4
    assert front.post(intent("alone"), wait=25).json["status"] == "accepted"
