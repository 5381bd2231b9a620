"""PostgreSQL crashes, refuses writes, is held up or is not there yet; and workers stall or die in mid-batch."""

import pytest

import faults
from buying import decide
from sale import RECOVERY_SECONDS, Sale
from servers import Postgres, eventually
from shop import intent

LEASE_SECONDS = 3


@pytest.fixture
def shop(started, open_shop):
    """On a PostgreSQL of its own, to stop it and to read its log."""
    return open_shop(postgres=started(Postgres()))


@pytest.mark.parametrize("fault", [faults.crash_postgres, faults.make_postgres_read_only, faults.abort_write,
                                   faults.withdraw_stock, faults.freeze_workers, faults.kill_workers])
def test_the_sale_goes_on_and_buyers_are_admitted_throughout(shop, fault):
    with Sale(shop) as sale:
        fault(sale)

    assert sale.replies["unavailable"] == sale.replies["busy"] == 0


def test_a_row_locked_for_longer_than_a_lease_only_delays_the_sale(shop):
    with Sale(shop, workers=2) as sale, faults.writer_held_up(sale):
        sale.go_on_for(LEASE_SECONDS + 1)
        assert shop.stats()["in_flight"] > 0


def test_accepted_is_durable_where_commits_are_asynchronous_by_default(started, open_shop):
    shop = open_shop(postgres=started(Postgres("wal_writer_delay=10s")))
    shop.add_goods()
    shop.sql(f"ALTER DATABASE {shop.database} SET synchronous_commit = off")
    shop.worker()
    replies = [shop.push([intent(id)], "--wait", 20, status=0)[0] for id in range(3)]

    shop.postgres.stop()
    shop.postgres.start()

    assert shop.sql("SELECT id FROM orderq.orders ORDER BY id") == [(reply["order_id"],) for reply in replies]


def test_a_worker_may_start_before_its_servers(shop):
    shop.add_goods()
    shop.postgres.stop()
    shop.redis_server.stop()
    worker = shop.worker(metrics=True)
    assert worker.get("/healthz").status == 503

    shop.redis_server.start()
    shop.lpush([intent(1)])
    shop.postgres.start()

    shop.drain(timeout=RECOVERY_SECONDS)
    assert shop.decisions() == {"1": "accepted"}
    eventually(lambda: worker.get("/healthz").status == 200)


@pytest.mark.parametrize("server", ["postgres", "redis_server"])
def test_an_outage_takes_a_few_log_lines(shop, server):
    with Sale(shop) as sale:
        worker, = sale.workers
        worker_before, front_before = worker.log(), sale.front.log()
        getattr(shop, server).stop()
        sale.go_on_for(3)
        getattr(shop, server).start()

    assert 1 <= worker.log().removeprefix(worker_before).count("\n") <= 8
    assert sale.front.log().removeprefix(front_before).count("\n") <= 4


def test_prepared_statements_that_a_session_has_lost_are_made_again(shop):
    shop.add_goods()
    shop.add_trigger("INSERT", "EXECUTE 'DEALLOCATE ALL'")
    shop.worker(worker_lanes=1)
    assert [decide(shop, [intent(id)])[0]["status"] for id in "abc"] == ["accepted"] * 3
