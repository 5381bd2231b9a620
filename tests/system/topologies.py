"""Servers in groups: Sentinel, Cluster, a PostgreSQL standby and PgBouncer.

A group takes the `started` fixture, and stands in for one server in a Shop by following its primary.
"""

import contextlib
import os
import shutil

import redis

from servers import AS_UNPRIVILEGED, HOST, Postgres, Redis, Server, eventually, free_port, give_away, is_listening

SYNC_AT_ONCE = "repl-diskless-sync-delay 0"


def await_replica(primary, *replicas):
    def is_confirming():
        # Sentinel disconnects the clients of a node whose role it changes.
        with contextlib.suppress(redis.ConnectionError), primary.client.client() as connection:
            links = [replica.client.info("replication") for replica in replicas]
            return (all((link.get("master_port"), link.get("master_link_status")) == (primary.port, "up")
                        for link in links)
                    and connection.publish("probe", "") >= 0 and connection.wait(len(replicas), 100) >= len(replicas))

    eventually(is_confirming, 30, "the replicas follow their primary")


def replicated(started, *settings, replicas=2):
    """A primary, and then its replicas."""
    primary = started(Redis(SYNC_AT_ONCE, *settings))
    settings = SYNC_AT_ONCE, *settings, f"replicaof {HOST} {primary.port}"
    nodes = [primary, *(started(Redis(*settings)) for _ in range(replicas))]
    await_replica(*nodes)
    return nodes


class Sentinel(Server):
    def __init__(self, primary, name, password=None):
        super().__init__()
        self.client = redis.Redis(HOST, self.port, password=password, decode_responses=True)
        lines = [f"bind {HOST}", f"port {self.port}", f"sentinel monitor {name} {HOST} {primary.port} 1",
                 f"sentinel down-after-milliseconds {name} 1500", f"sentinel failover-timeout {name} 3000",
                 *([f"requirepass {password}"] if password else [])]
        (self.folder / "redis.conf").write_text("\n".join(lines) + "\n")

    def command(self):
        return [*Redis.command(self), "--sentinel"]

    answers = Redis.answers

    def start(self):
        super().start()
        # At its usual pace, Sentinel takes over ten seconds to turn an old primary into a replica.
        self.client.execute_command("SENTINEL DEBUG info-period 200 publish-period 200 tilt-period 1000")
        return self


class SentinelGroup:
    """A primary, two replicas and a Sentinel."""

    NAME = "shop"

    def __init__(self, started, sentinel_password=None):
        self.nodes = replicated(started)
        self.sentinel = started(Sentinel(self.nodes[0], self.NAME, sentinel_password))
        self.url = f"redis://{HOST}:{free_port()}"  # nobody listens there: the Sentinel gives the address
        self.settings = {"redis_sentinels": f"{HOST}:{self.sentinel.port}", "redis_master_name": self.NAME}

    @property
    def primary(self):
        port = self.sentinel.client.sentinel_get_master_addr_by_name(self.NAME)[1]
        return next(node for node in self.nodes if node.port == port)

    @property
    def replicas(self):
        primary = self.primary
        return [node for node in self.nodes if node is not primary]

    @property
    def client(self):
        return self.primary.client

    def await_readiness(self):
        """Until Sentinel would promote either replica."""
        await_replica(self.primary, *self.replicas)
        eventually(lambda: [(seen["flags"], seen["master-link-status"])
                            for seen in self.sentinel.client.sentinel_slaves(self.NAME)] == [("slave", "ok")] * 2,
                   30, "Sentinel sees the replicas")


class Cluster:
    """Two primaries with half of the slots each, and a replica of each. `client` talks to the default queue's."""

    SLOTS = 16384

    def __init__(self, started):
        bus_ports = [free_port() for _ in range(4)]
        self.nodes = [started(Redis(SYNC_AT_ONCE, "cluster-enabled yes", f"cluster-port {port}",
                                    "cluster-allow-replica-migration no")) for port in bus_ports]
        self.primaries = self.nodes[:2]
        self.replicas = dict(zip(self.primaries, self.nodes[2:]))
        self.url = self.nodes[0].url
        half = self.SLOTS // 2
        for number, primary in enumerate(self.primaries):
            self.ask(primary, "SET-CONFIG-EPOCH", number + 1)
            self.ask(primary, "ADDSLOTSRANGE", number * half, number * half + half - 1)
        for number, node in enumerate(self.nodes):
            for other in self.nodes[:number]:
                self.ask(other, "MEET", HOST, node.port, bus_ports[number])
        ids = [self.ask(node, "MYID") for node in self.nodes]
        eventually(lambda: all(id in self.ask(node, "NODES") for node in self.nodes for id in ids), 30, "nodes meet")
        for primary, replica in self.replicas.items():
            self.ask(replica, "REPLICATE", self.ask(primary, "MYID"))
        eventually(lambda: all("cluster_state:ok" in self.ask(node, "INFO") for node in self.nodes), 30, "cluster ok")
        for primary, replica in self.replicas.items():
            await_replica(primary, replica)

    @staticmethod
    def ask(node, *arguments):
        return node.client.execute_command("CLUSTER", *arguments)

    def ask_any(self, *arguments):
        return self.ask(next(node for node in self.nodes if node.process.poll() is None), *arguments)

    def slot(self, queue="orderq"):
        return self.ask_any("KEYSLOT", queue)

    def owner(self, queue="orderq"):
        slot, ranges = self.slot(queue), self.ask_any("SLOTS")
        port = next(primary[1] for first, last, primary, *_ in ranges if first <= slot <= last)
        return next(node for node in self.nodes if node.port == port)

    @property
    def client(self):
        return self.owner().client


class PostgresPair:
    """A primary and a synchronous standby. url() names both."""

    def __init__(self, started):
        # Without remote_apply, a standby that has yet to create a new database would end libpq's list of hosts.
        settings = "synchronous_standby_names=*", "synchronous_commit=remote_apply"
        self.primary = started(Postgres(*settings))
        self.standby = started(Postgres(*settings).copy_of(self.primary, standby=True))
        self.hosts = f"{HOST}:{self.standby.port},{HOST}:{self.primary.port}"

    def url(self, database):
        return f"postgresql://postgres@{self.hosts}/{database}"

    def __getattr__(self, name):
        return getattr(self.primary, name)

    def fail_over(self):
        """Crashes the primary, promotes the standby, and rebuilds the old primary as its standby."""
        self.primary.stop()
        self.primary, self.standby = self.standby, self.primary
        assert self.primary.sql("SELECT pg_promote()") == [(True,)]
        shutil.rmtree(self.standby.data)
        self.standby.copy_of(self.primary, standby=True).start()


class PgBouncer(Server):
    """Transaction pooling over fewer server connections than a worker has, so that they change hands."""

    run_as = AS_UNPRIVILEGED

    def __init__(self, postgres):
        super().__init__()
        (give_away(self.folder) / "pgbouncer.ini").write_text(f"""
[databases]
* = host={HOST} port={postgres.port} user=postgres
[pgbouncer]
listen_addr = {HOST}
listen_port = {self.port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
""")

    def command(self):
        return [shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin") or "pgbouncer", "pgbouncer.ini"]

    def answers(self):
        return is_listening(self.port)

    url = Postgres.url
