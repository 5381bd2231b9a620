"""orderq's own calls work whatever default_transaction_isolation is, through PgBouncer too."""

import concurrent.futures

import psycopg
import pytest

from buying import at_once, await_lock_waiter, decide, intents
from servers import eventually
from topologies import PgBouncer

TOUCH_GOODS = "UPDATE orderq.goods SET name = name"


@pytest.fixture(params=["repeatable read", "serializable"])
def level(request):
    return request.param


@pytest.fixture(params=["direct", "pooled"])
def shop(request, open_shop, started, level):
    shop = open_shop(migrate=False)
    shop.sql(f"ALTER DATABASE {shop.database} SET default_transaction_isolation = '{level}'")
    if request.param == "pooled":
        shop.settings["postgres_url"] = started(PgBouncer(shop.postgres)).url(shop.database)
    return shop


def read_committed(shop):
    """A connection for the test's own changes, which must not be the ones to fail."""
    connection = shop.connect()
    connection.execute("SET default_transaction_isolation = 'read committed'")
    return connection


def test_commands_that_wait_for_a_change_go_on_after_it(shop):
    shop.run("admin", "migrate")
    shop.add_goods()
    worker = shop.worker()
    paid, cancelled = (reply["order_id"] for reply in decide(shop, intents(2), status=0))
    worker.stop()
    goods_file = shop.folder / "goods.yaml"
    goods_file.write_text("- {id: phone, price: 179.00}\n")

    for command in (["goods", "restock", "phone", 5], ["goods", "apply", goods_file], ["order", "pay", paid],
                    ["order", "cancel", cancelled]):
        with concurrent.futures.ThreadPoolExecutor(1) as pool, shop.connect(autocommit=False) as other:
            other.execute(f"{TOUCH_GOODS}; UPDATE orderq.orders SET meta = meta")
            running = pool.submit(shop.admin, *command)
            await_lock_waiter(shop)
        running.result()
    assert shop.stock() == 104
    assert shop.admin("audit") == []


def test_orders_are_made_and_expire_while_their_goods_keeps_changing(shop, level):
    shop.run("admin", "migrate")
    shop.add_goods(pay_within="1 ms")
    shop.add_trigger("INSERT OR UPDATE", "PERFORM pg_sleep(0.05)")
    shop.lpush(intents(3))
    shop.worker()
    with read_committed(shop) as other:
        def have_expired():
            other.execute(TOUCH_GOODS)
            return other.execute("SELECT count(*) FROM orderq.orders WHERE status = 'expired'").fetchone() == (3,)

        eventually(have_expired, what="the orders are made and expire")

    for _ in range(4):  # each of a pool's connections
        with psycopg.connect(shop.settings["postgres_url"]) as shops_own:
            assert shops_own.execute("SHOW transaction_isolation").fetchone() == (level,)


def test_migrate_runs_from_several_hosts_and_check_names_the_level(shop, level):
    at_once(*[lambda: shop.run("admin", "migrate")] * 3)
    done = shop.run("worker", "--check")
    assert level in (done.stdout + done.stderr).lower()
