"""The programs follow the primary: through Sentinel, across a Cluster, and along a list of PostgreSQL hosts."""

import re
import signal
import socket

import pytest

import faults
from buying import await_reading, statuses
from relay import Relay
from sale import RECOVERY_SECONDS, Sale
from servers import HOST, Postgres, eventually, free_port
from shop import intent
from topologies import Cluster, PostgresPair, SentinelGroup, await_replica, replicated


def is_queued(front, id):
    return front.post(intent(id)).json["status"] == "queued"


def test_a_sale_survives_sentinel_failovers_unplanned_and_planned(started, open_shop):
    group = SentinelGroup(started)

    with Sale(open_shop(group, **group.settings)) as sale:
        faults.kill_redis_primary(sale)
        sale.await_progress()
        faults.demote_redis_primary(sale)


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_lost_replica_is_waited_for_and_then_given_up_on(started, open_shop, blow):
    group = SentinelGroup(started)
    group.await_readiness()
    shop = open_shop(group, **group.settings)
    front = shop.front()
    lost, kept = group.replicas

    lost.process.send_signal(blow)

    assert not is_queued(front, "early")
    eventually(lambda: is_queued(front, "late"))
    assert kept.client.hexists("{orderq}:waiting", "late")
    shop.push([intent("from a new process")], status=0)


def test_a_replica_that_has_just_been_promoted_is_still_expected(started, open_shop):
    primary, promoted, _ = replicated(started)
    front = open_shop(primary, redis_durability="replica").front()
    assert is_queued(front, "before")

    promoted.client.replicaof("NO", "ONE")

    assert not is_queued(front, "after")
    eventually(lambda: "has left" in front.log())
    assert promoted.client.llen("orderq") == 1


def test_a_new_process_learns_from_sentinel_that_a_replica_has_left(started, open_shop):
    group = SentinelGroup(started)
    shop = open_shop(group, **group.settings)
    group.await_readiness()
    group.sentinel.client.execute_command("SENTINEL DEBUG publish-period 60000")  # or it soon undoes the promotion

    group.replicas[0].client.replicaof("NO", "ONE")

    assert "has left" in shop.run("producer", "push", "--user", "ann", "--goods", "phone", status=3).stderr


def test_a_new_process_learns_from_the_cluster_that_a_replica_has_left(started, open_shop):
    cluster = Cluster(started)
    shop = open_shop(cluster)
    owner = cluster.owner()
    for replica in cluster.replicas.values():
        cluster.ask(replica, "REPLICATE", cluster.ask(owner, "MYID"))
    await_replica(owner, *cluster.replicas.values())
    eventually(lambda: any(len(nodes) == 3 for _, _, *nodes in cluster.ask(owner, "SLOTS")), 30)
    assert statuses(shop.push([intent(1)])) == ["queued"]

    cluster.replicas[owner].stop()

    assert "has left" in shop.run("producer", "push", "--user", "ann", "--goods", "phone", status=3).stderr


def assert_quiet_programs_follow(shop, fail_over):
    shop.add_goods()
    shop.worker()
    front = shop.front()
    await_reading(front)

    fail_over()

    eventually(lambda: "error" in front.log(), what="the front notices, with no intent to prompt it")
    eventually(lambda: front.get("/healthz").status == 200)
    eventually(lambda: front.post(intent(1), wait=5).json["status"] == "accepted", 30)


def test_quiet_programs_leave_a_demoted_cluster_node(started, open_shop):
    cluster = Cluster(started)
    owner = cluster.owner()
    heir = cluster.replicas[owner]

    def fail_over():
        cluster.ask(heir, "FAILOVER")
        eventually(lambda: owner.client.info("replication")["role"] == "slave", 30)
        await_replica(heir, owner)

    assert_quiet_programs_follow(open_shop(cluster), fail_over)


def test_quiet_programs_leave_a_demoted_primary_behind_an_endpoint(started, open_shop):
    primary, heir = replicated(started, replicas=1)
    endpoint = started(Relay(primary))

    def fail_over():
        primary.client.execute_command("FAILOVER TO", HOST, heir.port)
        await_replica(heir, primary)
        endpoint.server_port = heir.port

    shop = open_shop(primary, redis_url=endpoint.reroute(primary.url), redis_durability="replica")
    assert_quiet_programs_follow(shop, fail_over)


def test_a_dead_sentinel_is_passed_over_and_the_next_gets_its_password(started, open_shop):
    group = SentinelGroup(started, sentinel_password="watchword")
    shop = open_shop(group, **group.settings)
    (shop.folder / "password").write_text("watchword\n")

    replies = shop.push([intent(1)], redis_sentinels=f"{HOST}:{free_port()},{HOST}:{group.sentinel.port}",
                        redis_sentinel_password_file=shop.folder / "password")

    assert replies[0]["status"] == "queued"
    assert [replica.client.llen("orderq") for replica in group.replicas] == [1, 1]

    (shop.folder / "password").write_text("wrong\n")
    shop.run("worker", "--check", status=2, redis_sentinel_password_file=shop.folder / "password")


def test_a_sale_follows_its_slot_to_another_node(started, open_shop):
    cluster = Cluster(started)
    source = cluster.owner()

    with Sale(open_shop(cluster)) as sale:
        faults.migrate_slot(sale)

    assert cluster.owner() is not source
    assert source.client.dbsize() == 0


def test_a_sale_survives_the_loss_of_the_only_cluster_node_it_was_given(started, open_shop):
    cluster = Cluster(started)
    owner = cluster.owner()
    heir = cluster.replicas[owner]
    spare, = (replica for replica in cluster.replicas.values() if replica is not heir)

    with Sale(open_shop(cluster, redis_url=owner.url)):
        owner.stop()
        cluster.ask(heir, "FAILOVER", "TAKEOVER")  # one primary of two is no majority to elect it
        heir_id = cluster.ask(heir, "MYID")
        eventually(lambda: re.search(rf"{heir_id} \S+ master", cluster.ask(spare, "NODES")))
        cluster.ask(spare, "REPLICATE", heir_id)
        await_replica(heir, spare)


def test_queues_spread_over_a_cluster_from_any_node(started, open_shop):
    cluster = Cluster(started)
    shop = open_shop(cluster, redis_url=cluster.nodes[-1].url)
    shop.add_goods(stock=1)
    queues = {cluster.owner(name): name for name in ("north", "south", "east", "west")}
    assert len(queues) == 2

    statuses = []
    for node, name in queues.items():
        shop.push([intent(name)], queue_name=name, status=0)
        assert node.client.llen(name) == 1
        shop.worker(queue_name=name)
        statuses.append(eventually(lambda: shop.decisions().get(name)))

    assert statuses == ["accepted", "sold_out"]
    shop.check_books(phone=1)


def test_a_sale_survives_the_promotion_of_a_standby(started, open_shop):
    with Sale(open_shop(postgres=PostgresPair(started))) as sale:
        faults.promote_standby(sale)

    assert sale.replies["unavailable"] == 0


def test_a_silent_host_is_passed_over(shop):
    shop.add_goods()
    shop.lpush([intent(1)])

    with socket.create_server((HOST, 0)) as mute:
        hosts = f"{HOST}:{mute.getsockname()[1]},{HOST}:{shop.postgres.port}"
        shop.worker(postgres_url=f"postgresql://postgres@{hosts}/{shop.database}")
        shop.drain(timeout=RECOVERY_SECONDS)

    assert shop.decisions() == {"1": "accepted"}


def test_no_order_id_is_issued_twice_after_a_restore(started, open_shop):
    original = started(Postgres())
    shop = open_shop(postgres=original)
    shop.add_goods(stock=1000)
    backup = started(Postgres().copy_of(original))
    backup.stop()
    shop.worker(postgres_url=f"postgresql://postgres@{HOST}:{original.port},{HOST}:{backup.port}/{shop.database}")

    def sell(ids):
        return [reply["order_id"] for reply in shop.push(map(intent, ids), "--wait", 20, status=0)]

    forgotten = sell(range(200))
    original.stop()
    shop.postgres = backup.start()
    issued = sell(range(200, 400))

    assert shop.value("SELECT count(*) FROM orderq.orders") == 200
    assert min(issued) > max(forgotten)
    shop.check_books(phone=1000)
