"""The two servers that every contestant uses, and a fresh shop on them for each run."""

import contextlib
import pathlib
import subprocess
import tempfile
import time

from inputs import HOT_GOODS
from meters import longest_script_ms, peak_memory_mib
from servers import Postgres, Redis, eventually
from shop import Daemon, Shop

PEERS = pathlib.Path(__file__).resolve().parent / "peers"
AMPLE_STOCK = 100_000_000
WAL_BYTES_PER_ORDER = 800

# Both servers sync every commit. Their housekeeping is kept out of the runs, where it would hit a contestant by chance.
REDIS_SETTINGS = ["auto-aof-rewrite-percentage 0", "slowlog-log-slower-than 1000", "slowlog-max-len 100000"]
POSTGRES_SETTINGS = ["fsync=on", "synchronous_commit=on", "shared_buffers=1GB", "min_wal_size=4GB", "max_wal_size=16GB",
                     "checkpoint_timeout=1h", "autovacuum=off"]


class BenchShop(Shop):
    def __init__(self, folder, redis_server, postgres, scale, bin):
        super().__init__(folder, redis_server, postgres, bin=bin)
        self.scale = scale
        self.workers = []
        self.sql((PEERS / "schema.sql").read_text())

    def scaled(self, count):
        return max(1, round(count * self.scale))

    def environment(self, **settings):
        environment = super().environment(**settings)
        del environment["G_SLICE"]  # meant for the sanitizers
        return environment

    def add_many_goods(self, goods_ids, stock=AMPLE_STOCK, per_user_limit=None, pay_within=None):
        """Returns the units offered, as check_books() takes them."""
        self.sql("""INSERT INTO orderq.goods (id, name, price, stock, per_user_limit, pay_within)
                    SELECT id, id, 199.00, %s, %s, %s::interval FROM unnest(%s::text[]) AS id""",
                 stock, per_user_limit, pay_within, goods_ids)
        return dict.fromkeys(goods_ids, stock)

    def add_hot_goods(self, **terms):
        return self.add_many_goods([HOT_GOODS], **terms)

    def count(self, table, condition="true"):
        return self.value(f"SELECT count(*) FROM orderq.{table} WHERE {condition}")

    def check_sales(self, offered, accepted, refused=0, dead=0):
        self.check_books(**offered)
        found = self.count("orders"), self.count("order_log", "NOT closes_order"), len(self.dead_letters())
        assert found == (accepted, accepted + refused, dead), f"orders, decisions and dead letters: {found}"

    def start_workers(self, count=1):
        self.workers = [self.worker() for _ in range(count)]
        self.await_consumers(self.workers, count)
        return self.workers

    def start_peer(self, script, *arguments, port=None):
        command = ["node", PEERS / script, *map(str, arguments)]
        self.daemons.append(Daemon(command, self.environment(), self.folder / f"{script}.log", port))
        return self.daemons[-1]

    def await_consumers(self, daemons, blocked):
        """Start-up is over once they wait on the empty queue, and have had a moment to open other connections."""
        def are_blocked():
            check_running(daemons)
            return self.redis.info("clients")["blocked_clients"] >= blocked

        eventually(are_blocked, 60, "the consumers wait for work")
        time.sleep(0.3)

    def front_with_gate(self):
        """orderq's front, with a reading of the hot goods. A paused worker vouches for it, and decides nothing."""
        self.admin("pause")
        self.worker()
        front = self.front()
        eventually(lambda: front.get(f"/v1/goods/{HOT_GOODS}").status == 200, what="the gate has a reading")
        return front

    def redis_tool(self, name, *arguments):
        return [name, "-p", str(self.redis_server.port), *map(str, arguments)]

    def load_backlog(self, workload):
        with open(workload.backlog_file(), "rb") as commands:
            subprocess.run(self.redis_tool("redis-cli", "--pipe"), stdin=commands, capture_output=True, check=True)

    def reserve_wal(self, orders):
        """Makes the WAL files ahead of time. Otherwise the first contestant would, and the others would reuse them."""
        megabytes = orders * WAL_BYTES_PER_ORDER >> 20
        if self.value("SELECT sum(size)::bigint >> 20 FROM pg_ls_waldir()") < megabytes:
            self.sql("SELECT pg_logical_emit_message(true, '', repeat('x', 1 << 20)) FROM generate_series(1, %s)",
                     megabytes)
        self.sql("CHECKPOINT")


def check_running(daemons):
    for daemon in daemons:
        assert daemon.is_running(), daemon.log()


class Rig(contextlib.ExitStack):
    def __init__(self, scale):
        super().__init__()
        self.scale = scale

    def __enter__(self):
        self.redis_server = self.enter_context(Redis(*REDIS_SETTINGS))
        self.postgres = self.enter_context(Postgres(*POSTGRES_SETTINGS))
        return self

    def run(self, trial, bin):
        """Calls trial(shop) on empty servers, and returns its figures with those that every run has."""
        self._empty_redis()
        with tempfile.TemporaryDirectory(prefix="orderq-") as folder:
            with contextlib.closing(BenchShop(folder, self.redis_server, self.postgres, self.scale, bin)) as shop:
                figures = trial(shop)
                if shop.workers:
                    figures["worker_mib"] = max(peak_memory_mib(worker.process.pid) for worker in shop.workers)
        figures["script_ms"] = longest_script_ms(self.redis_server.client)
        self.postgres.sql(f"DROP DATABASE {shop.database} WITH (FORCE)")
        return figures

    def _empty_redis(self):
        client = self.redis_server.client
        client.flushall()
        client.bgrewriteaof()
        eventually(lambda: not client.info("persistence")["aof_rewrite_in_progress"], what="Redis empties its log")
        client.slowlog_reset()
