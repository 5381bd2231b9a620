"""Migrating, and what the schema itself guarantees."""

import psycopg
import pytest

from buying import at_once, decide_past_the_gate, intents, statuses
from servers import ROOT
from shop import intent

VERSIONS = sorted(int(path.name[:3]) for path in (ROOT / "migrations").glob("*.sql"))


def applied_versions(shop):
    return [version for version, in shop.sql("SELECT version FROM orderq.migrations ORDER BY version")]


def test_migrate_is_safe_to_repeat(shop):
    shop.add_goods(stock=7)
    shop.run("admin", "migrate")
    assert applied_versions(shop) == VERSIONS
    assert shop.stock() == 7


def test_migrate_from_several_hosts_at_once(open_shop):
    shop = open_shop(migrate=False)
    at_once(*[lambda: shop.run("admin", "migrate")] * 4)
    assert applied_versions(shop) == VERSIONS


def test_a_failed_migration_leaves_nothing_behind(open_shop):
    shop = open_shop(migrate=False)
    shop.sql("CREATE SCHEMA orderq; CREATE TABLE orderq.order_log (in_the_way text)")
    failed = shop.run("admin", "migrate", status=None)
    assert failed.returncode != 0 and "order_log" in failed.stderr
    assert shop.value("SELECT to_regclass('orderq.goods')") is None

    shop.sql("DROP TABLE orderq.order_log")
    shop.run("admin", "migrate")
    assert applied_versions(shop) == VERSIONS


@pytest.mark.parametrize("arguments", [[], ["--check"]])
def test_a_worker_without_a_schema_says_to_migrate(open_shop, arguments):
    shop = open_shop(migrate=False)
    shop.lpush([intent("a")])
    assert "orderq-admin migrate" in shop.run("worker", *arguments, status=2).stderr
    assert shop.redis.llen("orderq") == 1


def test_a_newer_schema_is_left_alone(shop):
    shop.sql("UPDATE orderq.migrations SET version = 999 WHERE version = %s", VERSIONS[-1])
    for command in (["worker"], ["admin", "migrate"]):
        message = shop.run(*command, status=2).stderr
        assert "999" in message and "upgrade" in message.lower(), message


def test_look_ups_use_indexes(shop):
    shop.add_goods(stock=3000)
    shop.worker()
    order_id = decide_past_the_gate(shop, intents(3000))[7]["order_id"]
    shop.sql("ANALYZE")
    for look_up in (f"orders WHERE id = {order_id}", "orders WHERE user_id = 'buyer-a7'",
                    "order_log WHERE intent_id = 'a7'"):
        plan = str(shop.sql(f"EXPLAIN SELECT * FROM orderq.{look_up}"))
        assert "Index Cond" in plan and "Seq Scan" not in plan, plan
        assert shop.value(f"SELECT intent_id FROM orderq.{look_up}") == "a7"


def test_goods_that_have_orders_stay(shop):
    shop.add_goods()
    shop.add_goods("unsold")
    shop.worker()
    assert statuses(decide_past_the_gate(shop, [intent("a")])) == ["accepted"]

    for statement in ("DELETE FROM orderq.goods", "UPDATE orderq.goods SET id = id || '2'", "TRUNCATE orderq.goods"):
        with pytest.raises(psycopg.errors.ForeignKeyViolation, match="phone"):
            shop.sql(statement)
    assert shop.sql("DELETE FROM orderq.goods WHERE id = 'unsold' RETURNING id") == [("unsold",)]


def test_impossible_goods_are_refused(shop):
    for columns in ({"stock": -1}, {"price": "-1"}, {"price": "NaN"}, {"id": ""}, {"id": "a\tb"}, {"id": "x" * 129},
                    {"per_user_limit": 0}, {"pay_within": "0"}):
        with pytest.raises(psycopg.errors.CheckViolation):
            shop.add_goods(**columns)
