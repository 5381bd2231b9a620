"""Trials of the HTTP fronts under wrk. No worker decides, so both only admit or refuse."""

import json
import pathlib
import subprocess

from inputs import HOT_GOODS
from meters import metered
from servers import HOST, free_port

CONNECTIONS = 200
SECONDS = 4
WARM_UP_SECONDS = 1  # for Node's compiler, and given to both


def wrk(front, seconds, seed):
    output = subprocess.check_output(
        ["wrk", "--threads=1", f"--connections={CONNECTIONS}", f"--duration={seconds}",
         f"--script={pathlib.Path(__file__).with_name('post.lua')}", f"http://{HOST}:{front.port}/v1/intents",
         "--", str(seed)], text=True)
    return json.loads(output.splitlines()[-1])


def rush(shop, front, stock):
    warm_up = wrk(front, WARM_UP_SECONDS, seed=1)
    with metered(shop, [front]) as figures:
        totals = wrk(front, shop.scaled(SECONDS), seed=2)

    for run in warm_up, totals:
        assert (run["failed"], run["refused"]) == (0, 0 if stock else run["requests"]), f"wrong replies: {run}"
    queued, sold_out = shop.redis.llen("orderq"), shop.stats().get("sold_out", 0)
    expected, unexpected = (queued, sold_out) if stock else (sold_out, queued)
    # Each of the two runs may end with a request under way on every connection.
    unanswered = expected - warm_up["requests"] - totals["requests"]
    assert 0 <= unanswered <= 2 * CONNECTIONS and not unexpected, f"{queued} queued, {sold_out} sold out: {totals}"
    return {"rate": totals["requests"] / totals["seconds"], "median_ms": totals["median_ms"],
            "p99_ms": totals["p99_ms"], **figures}


def orderq(shop, stock):
    shop.add_hot_goods(stock=stock)
    return rush(shop, shop.front_with_gate(), stock)


def node(shop, stock):
    shop.redis.hset("peer:stock", HOT_GOODS, stock)
    port = free_port()
    return rush(shop, shop.start_peer("front.js", port, port=port), stock)
