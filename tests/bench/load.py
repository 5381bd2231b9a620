"""Load from wrk."""

import json
import pathlib
import resource
import subprocess

from meters import metered
from servers import HOST

SECONDS = 4


def wrk(front, path, connections, seconds, seed):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    output = subprocess.check_output(
        ["wrk", "--threads=1", f"--connections={connections}", f"--duration={seconds}", "--timeout=15",
         f"--script={pathlib.Path(__file__).with_name('post.lua')}", f"http://{HOST}:{front.port}{path}",
         "--", str(seed)], text=True)
    return json.loads(output.splitlines()[-1])


def rush(shop, programs, path, connections, is_refused=False, warm_up_seconds=1):
    """Posts intents to the first of the programs. Returns the figures, and the range of how many it may have taken."""
    warm_up = wrk(programs[0], path, connections, warm_up_seconds, seed=1)
    with metered(shop, programs) as figures:
        totals = wrk(programs[0], path, connections, shop.scaled(SECONDS), seed=2)
    for run in warm_up, totals:
        assert (run["failed"], run["refused"]) == (0, run["requests"] if is_refused else 0), f"wrong replies: {run}"

    answered = warm_up["requests"] + totals["requests"]
    figures = {"rate": totals["requests"] / totals["seconds"], "median_ms": totals["median_ms"],
               "p99_ms": totals["p99_ms"], **figures}
    # Each of the two runs may end with a request under way on every connection.
    return figures, range(answered, answered + 2 * connections + 1)
