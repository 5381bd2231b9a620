"""A front with several threads is one front."""

import concurrent.futures
import os
import pathlib
import re

from buying import intents, statuses
from servers import eventually
from shop import intent

THREADS = 3


def metric(front, name):
    return float(re.search(rf"(?m)^{re.escape(name)} (\S+)", front.get("/metrics").text)[1])


def test_a_rush_gets_exactly_the_stock_and_every_thread_reports_all_of_it(shop):
    shop.add_goods(stock=70)
    shop.worker()
    front = shop.front(http_threads=THREADS)
    with concurrent.futures.ThreadPoolExecutor(30) as pool:
        replies = list(pool.map(lambda each: front.post(each, wait=25).json, intents(150)))

    assert [reply["id"] for reply in replies] == [each["id"] for each in intents(150)]
    assert {reply["id"] for reply in replies if reply["status"] == "accepted"} == shop.winners()
    for status, count in ("accepted", 70), ("sold_out", 80):
        for _ in range(THREADS):
            assert metric(front, f'orderq_replies_total{{status="{status}"}}') == count
    shop.check_books(phone=70)


def test_max_waiting_is_for_all_threads_and_stopping_answers_on_each(shop):
    front = shop.front(http_threads=THREADS, http_max_waiting=7)
    with concurrent.futures.ThreadPoolExecutor(12) as pool:
        replies = [pool.submit(front.post, each, wait=60) for each in intents(12)]
        eventually(lambda: sum(reply.done() for reply in replies) == 5 and shop.redis.llen("orderq") == 12)
        assert metric(front, "orderq_waiting_requests") == 7
        assert front.stop() == 0
    assert statuses(reply.result().json for reply in replies) == ["queued"] * 12


def test_connections_are_dealt_to_each_thread_in_turn(shop):
    front = shop.front(http_threads=THREADS)
    with shop.redis.monitor() as monitor:
        for each in intents(THREADS):
            assert front.post(each).status == 202
        ports = set()
        while len(ports) < THREADS:
            seen = monitor.next_command()
            if seen["command"].startswith("EVALSHA") and "buyer-" in seen["command"]:
                assert seen["client_port"] not in ports
                ports.add(seen["client_port"])


def test_every_thread_has_the_token_and_knows_that_redis_is_well(shop, tmp_path):
    (tmp_path / "token").write_text("correct-horse")
    front = shop.front(http_threads=THREADS, http_token_file=tmp_path / "token")
    assert [front.get("/healthz").status for _ in range(THREADS)] == [200] * THREADS
    assert [front.post(intent("a")).status for _ in range(THREADS)] == [401] * THREADS
    assert [front.post(intent("a"), Authorization="Bearer correct-horse").status
            for _ in range(THREADS)] == [202] * THREADS


def test_a_fault_of_redis_stops_every_thread_and_is_logged_once(shop):
    front = shop.front(http_threads=THREADS)
    assert front.get("/healthz").status == 200
    shop.redis.config_set("appendfsync", "everysec")
    eventually(lambda: [front.get("/healthz").status for _ in range(THREADS)] == [503] * THREADS)
    assert [front.post(intent("a")).status for _ in range(THREADS)] == [503] * THREADS
    assert front.log().count("does not sync") == 1


def test_the_default_is_a_thread_for_every_two_cores(shop):
    front = shop.front()
    assert front.get("/livez").status == 200
    threads = [task for task in pathlib.Path(f"/proc/{front.process.pid}/task").iterdir()
               if task.joinpath("comm").read_text() == "orderq-producer\n"]
    assert len(threads) == min(max(len(os.sched_getaffinity(0)) // 2, 1), 4)
