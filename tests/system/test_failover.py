"""The programs follow the primary: through Sentinel, across a Cluster, and along a list of PostgreSQL hosts."""

import re
import socket

import faults
from sale import RECOVERY_SECONDS, Sale
from servers import HOST, Postgres, eventually, free_port
from shop import intent
from topologies import Cluster, PostgresPair, SentinelGroup, await_replica


def test_a_sale_survives_sentinel_failovers_there_and_back(started, open_shop):
    group = SentinelGroup(started)
    first, second = group.nodes

    with Sale(open_shop(group, **group.settings)) as sale:
        faults.kill_redis_primary(sale)
        assert group.primary is second
        sale.await_progress()
        faults.demote_redis_primary(sale)

    assert group.primary is first


def test_a_dead_sentinel_is_passed_over_and_the_next_gets_its_password(started, open_shop):
    group = SentinelGroup(started, sentinel_password="watchword")
    shop = open_shop(group, **group.settings)
    (shop.folder / "password").write_text("watchword\n")

    replies = shop.push([intent(1)], redis_sentinels=f"{HOST}:{free_port()},{HOST}:{group.sentinel.port}",
                        redis_sentinel_password_file=shop.folder / "password")

    assert replies[0]["status"] == "queued"
    assert group.replica.client.llen("orderq") == 1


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
