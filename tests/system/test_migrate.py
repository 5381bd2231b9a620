"""Migrating keeps what the shop has added, waits for nobody for long, and stops the workers of another version."""

import psycopg
import pytest

from buying import decide, intents
from released import released_bin
from shop import BIN, intent
from watching import await_log, throughout

FUNCTIONS = "FROM pg_proc WHERE pronamespace = 'orderq'::regnamespace"


@pytest.fixture
def old_shop(open_shop):
    """Has the released schema, and today's programs."""
    shop = open_shop(bin=released_bin())
    shop.bin = BIN
    return shop


@pytest.mark.parametrize("start", ["old_shop", "shop"])
def test_grants_and_the_shops_objects_are_kept(request, start):
    shop = request.getfixturevalue(start)
    worker_url, shop_url, clerk = shop.role("grant_worker"), shop.role("grant_shop"), f"{shop.database}_clerk"
    shop.add_goods()
    shop.sql(f"""
        CREATE ROLE {clerk} LOGIN;
        GRANT USAGE ON SCHEMA orderq TO {clerk};
        GRANT SELECT (id, name), UPDATE (name) ON orderq.goods TO {clerk};
        GRANT EXECUTE ON FUNCTION orderq.cancel TO {clerk} WITH GRANT OPTION;
        CREATE VIEW everything AS SELECT * FROM orderq.order_log;
        CREATE INDEX by_reference ON orderq.orders (payment_ref);
        CREATE FUNCTION give_up(id bigint) RETURNS text RETURN orderq.cancel(id);
        CREATE FUNCTION take_payment(id bigint) RETURNS text RETURN orderq.pay(id, 'ch_1')""")

    shop.run("admin", "migrate")

    shop.worker(postgres_url=worker_url)
    paid, cancelled = (reply["order_id"] for reply in decide(shop, intents(2), status=0))
    with psycopg.connect(shop_url) as as_shop:
        assert as_shop.execute("SELECT take_payment(%s)", [paid]).fetchone() == ("paid",)
    with psycopg.connect(shop.postgres.url(shop.database, clerk), autocommit=True) as as_clerk:
        assert as_clerk.execute("SELECT give_up(%s)", [cancelled]).fetchone() == ("cancelled",)
        as_clerk.execute("UPDATE orderq.goods SET name = 'Phone X' WHERE id = 'phone'")
    assert shop.sql(f"""SELECT proname, has_function_privilege(%s, oid, 'EXECUTE WITH GRANT OPTION') {FUNCTIONS}
                        AND has_function_privilege(%s, oid, 'EXECUTE') AND proname NOT LIKE 'grant%%'""",
                    clerk, clerk) == [("cancel", True)]
    assert shop.value("SELECT count(*) FROM everything") == 4
    assert shop.value("SELECT to_regclass('orderq.by_reference')")


def test_an_upgraded_database_has_the_functions_of_a_new_one(old_shop, shop):
    old_shop.run("admin", "migrate")
    definitions = f"SELECT pg_get_functiondef(oid) {FUNCTIONS} ORDER BY 1"
    assert old_shop.sql(definitions) == shop.sql(definitions)


def test_it_gives_up_on_a_lock_having_changed_nothing(old_shop):
    shop = old_shop
    shop.add_goods()
    before = shop.dump()
    with shop.connect(autocommit=False) as holder:
        holder.execute("LOCK orderq.goods, orderq.orders, orderq.order_log")
        failed = shop.run("admin", "migrate", status=None, timeout=20)
    assert failed.returncode != 0 and "lock" in failed.stderr
    assert shop.dump() == before

    shop.run("admin", "migrate")
    assert shop.dump() != before


def test_a_connected_worker_takes_no_work_under_another_schema(shop):
    shop.add_goods()
    worker = shop.worker(worker_lanes=1)
    decide(shop, [intent("a")], status=0)
    version = shop.value("SELECT max(version) FROM orderq.migrations")
    shop.sql("UPDATE orderq.migrations SET version = 999 WHERE version = %s", version)
    shop.sql("UPDATE orderq.orders SET expires_at = now()")
    shop.lpush([intent("b")])

    throughout(1, lambda: shop.sql("SELECT intent_id, status FROM orderq.order_log") == [("a", "accepted")],
               "nothing is decided or expired")
    await_log(worker, "999")

    shop.sql("UPDATE orderq.migrations SET version = %s WHERE version = 999", version)
    shop.worker()
    shop.drain()
    assert shop.result("b")["status"] == "accepted"
