"""What is measured, and what each figure should be."""

import dataclasses
from functools import partial

import after_sale
import direct
import drain
import draws
import fronts
import hardships
import latency
import pruning
import pushes
import upkeep
import waits
from rig import AMPLE_STOCK

BACKLOG = 200_000
LARGE_BACKLOG = 2_000_000
SHORT_BACKLOG = 12_000  # for peers that commit one order at a time
FLOOD = 20_000
MEMORY_NOISE = 1.1

# A trial takes a fresh shop, checks the books, and returns its figures by name.
# One named */released runs the released programs. The peers' concurrencies are the best found on two cores.
TRIALS = {
    "hot/orderq": partial(drain.orderq, count=BACKLOG),
    "hot/released": partial(drain.orderq, count=BACKLOG),
    "hot/batched": partial(drain.batched, count=BACKLOG, loops=2),
    "hot/batched-4-loops": partial(drain.batched, count=BACKLOG, loops=4),
    "hot/copy": partial(direct.copy, count=BACKLOG),
    "hot/bullmq": partial(drain.bullmq, count=SHORT_BACKLOG, concurrency=16, connections=4),
    "hot/pgbench": partial(direct.pgbench, count=SHORT_BACKLOG, clients=2),
    "limit/orderq": partial(drain.orderq, count=BACKLOG, per_user_limit=1),
    "meta/orderq": partial(drain.orderq, count=BACKLOG, meta=True, pay_within="15 minutes"),
    "spread/orderq": partial(drain.orderq, count=BACKLOG, goods=1000),
    "repeats/orderq": partial(drain.orderq, count=BACKLOG, repeat_every=10),
    "workers/orderq": partial(drain.orderq, count=BACKLOG, workers=3),
    "sizes/orderq": partial(drain.sizes, count=BACKLOG, goods=12),
    "baskets/orderq": partial(drain.orderq, count=BACKLOG, goods=12, items=3),
    "gated/orderq": partial(hardships.through_gate, count=3 * BACKLOG),
    "history/orderq": partial(hardships.after_history, count=BACKLOG, old_orders=LARGE_BACKLOG),
    "regular/orderq": partial(hardships.after_history, count=BACKLOG, old_orders=100_000, regular_every=1000),
    "big-meta/orderq": partial(drain.orderq, count=10_000, note_bytes=16_000),
    **{f"far-{ms}/{name}": partial(hardships.far, round_trip_ms=ms, trial=trial) for ms in (1, 20)
       for name, trial in (("orderq", partial(drain.orderq, count=BACKLOG)),
                           ("wait-200", partial(waits.orderq, connections=200)),
                           ("baskets", partial(drain.orderq, count=BACKLOG, goods=12, items=3)),
                           ("sizes", partial(drain.sizes, count=BACKLOG, goods=12)),
                           ("pay-64", partial(after_sale.pay_over_http, clients=64, orders=BACKLOG)),
                           ("event-latency", partial(after_sale.event_latency, count=50)),
                           ("feed", partial(after_sale.catch_up, count=BACKLOG)),
                           ("expiry", partial(upkeep.expiry, count=100_000)),
                           ("draw", partial(draws.draw, count=100_000, units=1000)))},
    "large/orderq": partial(upkeep.drain_then_audit, count=LARGE_BACKLOG),
    "large/batched": partial(drain.batched, count=LARGE_BACKLOG, loops=2),
    "scarce/orderq": partial(drain.orderq, count=1_000_000, units=1000, stamped=False),
    "scarce/released": partial(drain.orderq, count=1_000_000, units=1000, stamped=False),
    "banned/orderq": partial(drain.banned, count=FLOOD),
    "refusals/orderq": partial(drain.refusals, count=FLOOD),
    "entries/orderq": partial(draws.entries, count=BACKLOG),
    "many-refusals/orderq": partial(drain.refusals, count=BACKLOG),
    "draw/orderq": partial(draws.draw, count=1_000_000, units=1000),
    "http-open/orderq": partial(fronts.orderq, stock=AMPLE_STOCK),
    "http-open/one-thread": partial(fronts.orderq, stock=AMPLE_STOCK, http_threads=1),
    "http-open/two-threads": partial(fronts.orderq, stock=AMPLE_STOCK, http_threads=2),
    "http-open/node": partial(fronts.node, stock=AMPLE_STOCK),
    "http-open/nginx-lua": partial(fronts.nginx_lua, stock=AMPLE_STOCK),
    "http-sold-out/orderq": partial(fronts.orderq, stock=0),
    "http-sold-out/one-thread": partial(fronts.orderq, stock=0, http_threads=1),
    "http-sold-out/two-threads": partial(fronts.orderq, stock=0, http_threads=2),
    "http-sold-out/node": partial(fronts.node, stock=0),
    "http-sold-out/nginx-lua": partial(fronts.nginx_lua, stock=0),
    "http-sold-out/nginx-return": fronts.nginx_return,
    "wait-1/orderq": partial(waits.orderq, connections=1),
    "wait-20/orderq": partial(waits.orderq, connections=20),
    "wait-20/in-memory": partial(waits.in_memory, connections=20),
    "wait-1/in-memory": partial(waits.in_memory, connections=1),
    "wait-200/orderq": partial(waits.orderq, connections=200),
    "wait-200/in-memory": partial(waits.in_memory, connections=200),
    "wait-200/bullmq": partial(waits.bullmq, connections=200),
    "wait-2000/orderq": partial(waits.orderq, connections=2000),
    "wait-2000/in-memory": partial(waits.in_memory, connections=2000),
    "push-file/orderq": partial(pushes.orderq_file, count=1_000_000),
    "push-file/redis-benchmark": partial(pushes.redis_benchmark, count=1_000_000, clients=1),
    "push-file/50-clients": partial(pushes.redis_benchmark, count=1_000_000, clients=50),
    "push-one/orderq": partial(pushes.orderq_one, count=100),
    "push-one/redis-cli": partial(pushes.redis_cli, count=100),
    "latency/orderq": partial(latency.orderq, count=400, per_second=200),
    "latency/direct": partial(latency.direct_call, count=400, per_second=200),
    "latency-loaded/orderq": partial(latency.orderq, count=30_000, per_second=10_000),
    **{f"pay-{clients}/{name}": partial(trial, clients=clients, orders=BACKLOG) for clients in (8, 64)
       for name, trial in (("orderq", after_sale.pay_over_http), ("pgbench", after_sale.pay_by_pgbench))},
    "event-latency/orderq": partial(after_sale.event_latency, count=100),
    "feed/orderq": partial(after_sale.catch_up, count=LARGE_BACKLOG),
    "feed/short": partial(after_sale.catch_up, count=1000),
    "hot/without-feed": partial(after_sale.drain_without_feed, count=BACKLOG),
    "expiry/orderq": partial(upkeep.expiry, count=100_000),
    "prune/orderq": partial(pruning.prune, count=LARGE_BACKLOG),
    "apply/orderq": partial(upkeep.goods_apply, count=10_000),
    "idle/orderq": partial(upkeep.idle, goods=10_000),
}

# Long enough to be steady, and too long to repeat.
RUN_ONCE = {"history/orderq", "prune/orderq", "feed/orderq", "large/orderq", "large/batched", "draw/orderq",
            "idle/orderq"}


@dataclasses.dataclass(frozen=True)
class Target:
    """A trial's median figure, or its ratio to the same figure of a baseline. Without a bound it is only reported."""

    scenario: str
    trial: str
    figure: str
    relation: str = ""
    bound: float = None
    baseline: str = None


TARGETS = [
    Target("hot", "hot/orderq", "rate", ">=", 0.95, "hot/released"),
    Target("hot", "hot/orderq", "rate", ">=", 2, "hot/batched"),
    Target("hot", "hot/orderq", "rate", baseline="hot/batched-4-loops"),
    Target("hot", "hot/orderq", "rate", ">=", 60, "hot/bullmq"),
    Target("hot", "hot/orderq", "rate", ">=", 0.85, "hot/copy"),
    Target("hot", "hot/orderq", "rate", ">=", 20, "hot/pgbench"),
    Target("hot", "hot/orderq", "worker_mib", "<", 48),
    *(Target(name, f"{name}/orderq", "rate", ">=", 0.7, "hot/orderq")
      for name in ("limit", "meta", "spread", "repeats", "workers", "sizes")),
    Target("baskets", "baskets/orderq", "rate", ">=", 0.4, "hot/orderq"),
    *(Target(name, f"{name}/orderq", "worker_mib", "<", 48) for name in ("sizes", "baskets")),
    *(Target(name, f"{name}/orderq", "rate", baseline="hot/orderq") for name in ("gated", "far-1", "far-20")),
    *(Target(name, f"{name}/orderq", "rate", ">=", 0.7, "limit/orderq") for name in ("history", "regular")),
    Target("big-meta", "big-meta/orderq", "rate"),
    *(Target(name, f"{name}/{work}", figure) for name in ("far-1", "far-20")
      for work, figure in (("wait-200", "median_ms"), ("baskets", "rate"), ("sizes", "rate"), ("pay-64", "rate"),
                           ("event-latency", "median_ms"), ("feed", "rate"), ("expiry", "chore_s"),
                           ("draw", "everyone_s"))),
    Target("large", "large/orderq", "rate", ">=", 2, "large/batched"),
    Target("large", "large/orderq", "worker_mib", "<=", MEMORY_NOISE, "hot/orderq"),
    Target("scarce", "scarce/orderq", "rate", ">", 1, "hot/orderq"),
    Target("scarce", "scarce/orderq", "rate", ">=", 2, "scarce/released"),
    Target("banned", "banned/orderq", "seconds", "<=", 3, "refusals/orderq"),
    Target("entries", "entries/orderq", "rate", ">=", 1, "many-refusals/orderq"),
    Target("draw", "draw/orderq", "winners_s", "<", 5),
    Target("draw", "draw/orderq", "everyone_s", "<", 30),
    Target("draw", "draw/orderq", "worker_mib", "<", 64),
    Target("draw", "draw/orderq", "sales_p99_ms"),
    Target("draw", "draw/orderq", "sales_worst_ms"),
    *(Target(name, f"{name}/orderq", figure, relation, bound, f"{name}/{peer}")
      for name, times in (("http-open", 2), ("http-sold-out", 3))
      for peer in ("node", "nginx-lua")
      for figure, relation, bound in (("rate", ">=", times), ("p99_ms", "<", 1))),
    Target("http-sold-out", "http-sold-out/orderq", "rate", ">=", 0.85, "http-sold-out/nginx-return"),
    *(Target("threads", f"{name}/orderq", "rate", ">=", 0.95, f"{name}/one-thread")
      for name in ("http-open", "http-sold-out")),
    *(Target("threads", f"{name}/orderq", "rate", baseline=f"{name}/two-threads")
      for name in ("http-open", "http-sold-out")),
    Target("wait-1", "wait-1/orderq", "median_ms", "<=", 2, "wait-1/in-memory"),
    Target("wait-20", "wait-20/orderq", "rate", baseline="wait-20/in-memory"),
    Target("wait-200", "wait-200/orderq", "rate", ">=", 1.5, "wait-200/in-memory"),
    Target("wait-200", "wait-200/orderq", "rate", ">=", 15, "wait-200/bullmq"),
    Target("wait-2000", "wait-2000/orderq", "rate", ">=", 2, "wait-2000/in-memory"),
    # Only one connection keeps a file's order. Many are faster, because they share each sync.
    Target("push-file", "push-file/orderq", "rate", ">=", 0.5, "push-file/redis-benchmark"),
    Target("push-file", "push-file/orderq", "rate", baseline="push-file/50-clients"),
    Target("push-one", "push-one/orderq", "median_ms", "<=", 2, "push-one/redis-cli"),
    Target("latency", "latency/orderq", "median_ms", "<=", 5, "latency/direct"),
    Target("latency", "latency/orderq", "p99_ms"),
    Target("latency-loaded", "latency-loaded/orderq", "p99_ms"),
    *(Target(name, f"{name}/orderq", "rate", ">=", 0.8, f"{name}/pgbench") for name in ("pay-8", "pay-64")),
    Target("event-latency", "event-latency/orderq", "median_ms", "<", 50),
    Target("feed", "feed/orderq", "rate", ">=", 50_000),
    Target("feed", "feed/orderq", "page_ms", "<=", 1.2, "feed/short"),
    Target("feed-cost", "hot/orderq", "rate", ">", 0.97, "hot/without-feed"),
    Target("expiry", "expiry/orderq", "chore_s", "<", 5),
    Target("audit", "large/orderq", "chore_s", "<", 20),
    Target("prune", "prune/orderq", "chore_s", "<", 60),
    Target("apply", "apply/orderq", "chore_s", "<", 2),
    Target("idle", "idle/orderq", "core_percent", "<", 3),
]

# What no run of orderq may exceed, in any trial.
CEILINGS = {"worker_mib": 48, "script_ms": 25}

SCENARIOS = list(dict.fromkeys(target.scenario for target in TARGETS))


def trials_for(names):
    """A scenario's name stands for the trials that its targets compare."""
    compared = {trial for target in TARGETS if target.scenario in names for trial in (target.trial, target.baseline)}
    return [trial for trial in TRIALS if trial in names or trial in compared]
