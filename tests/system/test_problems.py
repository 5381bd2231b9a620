"""The problems that `status` reports: each appears with its cause, and goes with it."""

import re

import pytest

from servers import HOST, ROOT, Postgres, eventually, free_port
from shop import intent


def problems(shop, **settings):
    return {each["kind"]: each["message"] for each in shop.admin("status", status=None, **settings)["problems"]}


def await_only(shop, *kinds, **settings):
    """Returns the messages as one text."""
    def look():
        found = problems(shop, **settings)
        print(found)
        return found.keys() == set(kinds) and [" ".join(found.values())]

    return eventually(look, 30, f"the problems are {kinds}", interval=0.1)[0]


def await_among(shop, kind, **settings):
    return eventually(lambda: problems(shop, **settings).get(kind), 30, kind, interval=0.1)


def test_the_manual_lists_every_kind():
    kinds = set(re.findall(r'^    \{ "(\w+)", SEVERITY', (ROOT / "lib/health/problems.c").read_text(), re.MULTILINE))
    section = (ROOT / "docs/monitoring.md").read_text().partition("## Problems")[2].partition("\n## ")[0]

    assert set(re.findall(r"^\| `(\w+)`", section, re.MULTILINE)) == kinds
    assert set(re.findall(r'"(redis_\w+)"', (ROOT / "lib/redis/durability.c").read_text())) <= kinds


def test_the_queues_own_problems_come_and_go(shop):
    shop.add_goods()
    shop.lpush([intent(1, queued_at=(shop.redis.time()[0] - 44) * 1000), "junk"])
    assert re.search(r"has waited \d\d+ s", await_only(shop, "no_worker", "slow"))
    await_only(shop, "no_worker", "slow", "queue_full", queue_max_depth=2)

    shop.admin("pause")
    shop.worker()
    message = await_only(shop, "paused")
    assert f"paused: {message}\n" in shop.run("admin", "status").stdout
    assert ": orderq." in await_only(shop, "no_worker", "expiry_paused", queue_name="other")

    shop.admin("resume")
    await_only(shop, "dead_letters")
    shop.admin("dead", "drop", "--all")
    await_only(shop)
    assert re.match("Problems +none", shop.run("admin", "status").stdout)


def test_a_redis_that_turns_buyers_away_is_a_problem(shop):
    shop.worker()
    for kind, setting, bad in [("redis_full", "maxmemory", 1), ("redis_not_durable", "appendfsync", "no"),
                               ("redis_may_evict", "maxmemory-policy", "allkeys-lru"),
                               ("redis_refuses_writes", "min-replicas-to-write", 1)]:
        good = shop.redis.config_get(setting)[setting]
        shop.redis.config_set(setting, bad)
        assert setting in await_only(shop, kind)
        shop.redis.config_set(setting, good)
    await_only(shop, "redis_lacks_replica", redis_durability="replica")
    await_only(shop, "redis_down", redis_url=f"redis://{HOST}:{free_port()}")
    await_only(shop, "postgres_down", postgres_url=f"postgresql://{HOST}:{free_port()}/none")
    await_only(shop)


def test_a_wrong_password_is_exit_status_2(started, open_shop):
    postgres = started(Postgres())
    shop = open_shop(postgres=postgres)
    (postgres.data / "pg_hba.conf").write_text(f"host all all {HOST}/32 scram-sha-256\n")
    wrong_redis = shop.redis_server.url.replace("//", "//nobody:wrong-s3cret@")
    assert "s3cret" not in shop.run("admin", "status", status=2, redis_url=wrong_redis).stdout

    postgres.sql("SELECT pg_reload_conf()")
    wrong_postgres = postgres.url(shop.database, "postgres:wrong-s3cret")
    assert "password" in await_among(shop, "postgres_down", postgres_url=wrong_postgres)
    shop.run("admin", "status", status=2, postgres_url=wrong_postgres, redis_url=f"redis://{HOST}:{free_port()}")


def test_a_queue_of_another_database_is_a_problem(shop, open_shop):
    shop.worker()
    await_only(shop)
    assert "orderq-admin bind" in await_only(open_shop(shop.redis_server), "wrong_database")


def test_a_database_that_rejects_every_buyer_is_quoted(shop):
    shop.add_goods()
    shop.add_trigger("INSERT", "RAISE 'the ledger is closed'")
    shop.lpush([intent(n) for n in range(50)])
    shop.worker()
    assert "the ledger is closed" in await_among(shop, "orders_rejected")
    shop.drop_trigger()
    eventually(lambda: "orders_rejected" not in problems(shop), 30, interval=0.1)


def test_orders_that_do_not_expire_are_a_problem(shop):
    shop.add_goods(pay_within="1 hour")
    worker = shop.worker()
    reply, = shop.push([intent(1)], "--wait", 20)
    worker.stop()
    await_only(shop, "no_worker")

    shop.sql("UPDATE orderq.orders SET expires_at = now() - interval '1 minute'")
    message = await_only(shop, "no_worker", "overdue_orders")
    assert f"1 order should have expired, the first ({reply['order_id']})" in message
    shop.add_trigger("UPDATE", "RAISE 'ask the warehouse first'")
    shop.worker()
    eventually(lambda: "ask the warehouse first" in await_only(shop, "overdue_orders"))
    shop.drop_trigger()
    shop.sql("SELECT orderq.cancel(%s)", reply["order_id"])
    await_only(shop)


def test_a_draw_that_is_overdue_is_a_problem_unless_it_is_paused_or_empty(shop):
    shop.add_goods(draw_at="2999-01-01Z")
    shop.add_goods("unwanted", draw_at="2001-01-01Z")
    worker = shop.worker()
    shop.push([intent(n) for n in range(2)], "--wait", 20, status=0)
    await_only(shop)

    worker.kill()
    shop.sql("UPDATE orderq.goods SET draw_at = '2002-01-01Z' WHERE id = 'phone'")
    assert re.match(r"The draw at 2002-01-01T00:00:00Z is \d+ s late, with 2 entered", problems(shop)["draw_overdue"])
    shop.admin("pause")
    assert "draw_overdue" not in problems(shop)
    shop.admin("resume")
    shop.worker()
    eventually(lambda: len(shop.winners()) == 2)
    await_only(shop)


@pytest.mark.parametrize("terms, turn", [({"standby": 5}, "stock = 1"), ({"standby": 5}, "ends_at = now()"),
                                         ({"draw_at": "2999-01-01Z"}, "draw_at = NULL")])
def test_entries_that_are_not_decided_at_their_turn_are_a_problem(shop, terms, turn):
    shop.add_goods(stock=0, **terms)
    worker = shop.worker()
    shop.push([intent(1)], "--wait", 20, status=0)
    worker.kill()
    assert "entries_stalled" not in problems(shop)

    shop.sql(f"UPDATE orderq.goods SET {turn}")
    assert "the goods phone" in problems(shop)["entries_stalled"]
    shop.admin("pause")
    assert "entries_stalled" not in problems(shop)
    shop.admin("resume")
    shop.worker()
    await_only(shop)


def test_a_held_row_is_named_with_its_holder_even_if_nobody_waits(shop):
    shop.sql("INSERT INTO orderq.groups (id) VALUES ('hall')")
    for goods in "phone", "case", "cable":
        shop.add_goods(goods)
    with shop.connect(autocommit=False) as harmless, shop.connect(autocommit=False) as holder:
        harmless.execute("SELECT FROM orderq.goods WHERE id = 'cable' FOR KEY SHARE")
        holder.execute("UPDATE orderq.goods SET price = 1 WHERE id = 'phone'; SELECT FROM orderq.groups FOR UPDATE")
        message = await_among(shop, "locked")
        assert re.match(rf"PostgreSQL's pid {holder.info.backend_pid} holds the goods phone and the group hall, "
                        r"in a transaction \d+ s old. An intent", message)
        holder.rollback()
        assert "locked" not in problems(shop)


def test_a_lock_from_a_released_savepoint_is_found_by_who_waits(shop):
    shop.add_goods()
    with shop.connect(autocommit=False) as holder:
        holder.execute("SAVEPOINT inner_block; UPDATE orderq.goods SET price = 1; RELEASE inner_block")
        shop.lpush([intent(1)])
        shop.worker()
        assert f"pid {holder.info.backend_pid} holds the goods phone" in await_among(shop, "locked")


@pytest.mark.parametrize("table, exit_status", [("goods", 3), ("orders", 0)])
def test_a_locked_table_is_not_taken_for_an_outage(shop, table, exit_status):
    with shop.connect(autocommit=False) as holder:
        holder.execute(f"ALTER TABLE orderq.{table} ADD note text")
        expected = f"pid {holder.info.backend_pid} holds the table orderq.{table}"
        eventually(lambda: expected in await_among(shop, "locked"))
        status = shop.admin("status", status=exit_status)
        assert [each["kind"] for each in status["problems"]] == ["locked", "no_worker"]


def test_an_owner_without_other_rights_sees_another_roles_lock(open_shop):
    shop = open_shop(migrate=False)
    owner = f"{shop.database}_owner"
    shop.sql(f"CREATE ROLE {owner} LOGIN; GRANT CREATE ON DATABASE {shop.database} TO {owner}")
    shop.settings["postgres_url"] = shop.postgres.url(shop.database, owner)
    shop.admin("migrate")
    shop.add_goods()
    with shop.connect(autocommit=False) as holder:
        holder.execute("SELECT FROM orderq.goods FOR UPDATE")
        expected = f"pid {holder.info.backend_pid} holds the goods phone, in a transaction over 1 s old"
        assert expected in problems(shop)["locked"]


def test_a_front_is_missed_once_there_has_been_one(shop):
    def fronts():
        return [each["name"].split(":")[-1] for each in shop.admin("status")["redis"]["fronts"]]

    shop.worker()
    await_only(shop)
    shop.redis.config_set("maxmemory", 1)
    first = shop.front()
    eventually(lambda: fronts() == [str(first.process.pid)], what="a full Redis hears a front")
    shop.redis.config_set("maxmemory", 0)

    second = shop.front()
    first.stop()
    eventually(lambda: fronts() == [str(second.process.pid)])
    shop.admin("front", "forget")
    await_only(shop)
    second.kill()
    assert "front forget" in await_only(shop, "no_front")

    third = shop.front()
    await_only(shop)
    third.stop()
    await_only(shop, "no_front")
    assert shop.admin("front", "forget")["forgotten"] >= 1
    await_only(shop)


def test_an_idle_front_seldom_writes(shop):
    shop.front()
    beats = set()

    def note_beat():
        beats.update(map(int, shop.redis.hvals("{orderq}:fronts")))
        return len(beats) == 2

    eventually(note_beat)
    assert max(beats) - min(beats) >= 1000
