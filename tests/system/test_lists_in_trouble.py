"""Draws and standby lists stay fair through locks, slow writes, late workers and second queues."""

import json

import psycopg
import pytest

from buying import await_lock_waiter, decide, decide_past_the_gate, intents, ready_workers, statuses
from faults import script_sha
from relay import Relay, Trap
from servers import Redis, eventually
from shop import basket, intent
from test_draws import TOMORROW, await_cutoff, await_final, await_finish, first_drawn, move_draw, winners
from test_standby import add_units, await_statuses, withdraw
from topologies import await_replica, replicated
from watching import backends


def is_made(shop):
    return shop.value("SELECT bool_or(is_made) FROM orderq.draw_secrets")


def test_the_workers_role_cannot_make_a_draw_early_to_see_its_seed(shop):
    shop.add_goods(stock=1, draw_at=TOMORROW)
    shop.worker()
    decide(shop, intents(1), status=0)
    read = "SELECT draw_at_ms, seed FROM orderq.read_supplies('{phone}', '{}', '{}', '{}')"
    with psycopg.connect(shop.role("grant_worker")) as worker:
        draw_at_ms, _ = worker.execute(read).fetchone()
        worker.execute("SELECT FROM orderq.next_entries('orderq', true, %s, 0)", [draw_at_ms])
        assert worker.execute(read).fetchone() == (draw_at_ms, None)


@pytest.mark.parametrize("due", ["draw_at", "ends_at"])
def test_a_locked_goods_holds_up_no_other_list(shop, due):
    shop.add_goods(stock=0, standby=5, **{due: TOMORROW})
    shop.add_goods("hat", stock=0, standby=5)
    worker = shop.worker()
    decide_past_the_gate(shop, [*intents(2), intent("waits", goods="hat")])
    worker.stop()
    shop.sql(f"UPDATE orderq.goods SET {due} = now() WHERE id = 'phone'")
    with shop.connect() as open_one, open_one.transaction():
        open_one.execute("SELECT orderq.withdraw('a0')")
        shop.worker()
        await_lock_waiter(shop)
        add_units(shop, 2, "hat")
        assert statuses(decide_past_the_gate(shop, [intent("public", goods="hat")])) == ["accepted"]
        await_statuses(shop, waits="accepted")
    await_statuses(shop, a0="withdrawn", a1="standby" if due == "draw_at" else "sold_out")


def test_a_locked_list_keeps_its_turn_in_its_group(shop):
    shop.add_group("hall", offered=0)
    for goods in "phone", "hat":
        shop.add_goods(goods, standby=5, groups=["hall"])
    shop.add_goods("sock", stock=0, standby=5)
    worker = shop.worker()
    decide_past_the_gate(shop, [intent("first"), intent("second", goods="hat"), intent("apart", goods="sock")])
    worker.stop()
    shop.sql("UPDATE orderq.groups SET offered = 1")
    add_units(shop, 1, "sock")
    with shop.connect() as open_one, open_one.transaction():
        open_one.execute("SELECT FROM orderq.goods WHERE id = 'phone' FOR NO KEY UPDATE")
        shop.worker()
        await_statuses(shop, apart="accepted")
    await_statuses(shop, first="accepted", second="standby")


@pytest.mark.parametrize("loses_reply", [False, True])
def test_a_redis_that_goes_back_in_time_during_a_telling_is_told_again(shop, started, loses_reply):
    shop.add_goods(stock=0, standby=2)
    relay = started(Relay(shop.redis_server))
    shop.worker(redis_url=relay.reroute(shop.redis_server.url))
    decide(shop, intents(2), status=0)
    before = {key: shop.redis.dump(key) for key in ("{orderq}:results", "{orderq}:state")}
    add_units(shop, 1)
    eventually(lambda: shop.value("SELECT bool_and(told_in IS NOT NULL) FROM orderq.untold"))

    with shop.connect() as slow, slow.transaction():  # holds the worker in mid-round
        slow.execute("SELECT pg_advisory_xact_lock(hashtext('orderq.untold'), hashtext('orderq'))")
        withdraw(shop, "a1")
        eventually(lambda: backends(shop, "advisory"))
        with shop.redis.pipeline() as rewind:
            for key, value in before.items():
                rewind.execute_command("RESTORE", key, 0, value, "REPLACE")
            rewind.execute()
        if loses_reply:
            relay.trap = Trap(script_sha("tell"), cut=True)
    await_statuses(shop, a0="accepted", a1="withdrawn")


def test_a_promoted_replica_is_told_what_it_missed_by_a_worker_that_never_saw_the_old_primary(open_shop, started):
    primary, replica = replicated(started, replicas=1)
    shop = open_shop(primary)
    shop.add_goods(stock=0, standby=1)
    worker = shop.worker()
    decide(shop, intents(1), status=0)
    await_replica(primary, replica)
    replica.client.replicaof("NO", "ONE")
    add_units(shop, 1)
    eventually(lambda: shop.value("SELECT bool_and(told_in IS NOT NULL) FROM orderq.untold"))
    worker.kill()

    shop.worker(redis_url=replica.url)
    eventually(lambda: statuses(decide(shop, intents(1), redis_url=replica.url)) == ["accepted"], what="it is told")


def test_an_old_backup_of_redis_is_told_what_came_after_it_and_no_more(shop):
    shop.add_goods(stock=0, standby=2)
    worker = shop.worker()
    decide(shop, intents(2), status=0)
    backup = shop.result("a1")
    for id in "a0", "a1":
        withdraw(shop, id)
        await_statuses(shop, **{id: "withdrawn"})
    all_told = "SELECT bool_and(told_in IS NOT NULL AND due_at < to_timestamp(%s / 1e6)) FROM orderq.untold"
    eventually(lambda: shop.value(all_told, int(shop.redis.hget("{orderq}:state", "told_until") or 0)))
    worker.stop()

    # Three days ago a0 was told, and then trimmed; two days ago came the backup; and one day ago a1 was told.
    shop.sql("""UPDATE orderq.untold
                SET due_at = due_at - interval '1 day' * CASE WHEN 'a0' = ANY (intent_ids) THEN 3 ELSE 1 END""")
    shop.redis.hincrby("{orderq}:state", "told_until", -2 * 24 * 3600 * 10**6)
    shop.redis.hset("{orderq}:state", "history_on", "an earlier server")
    shop.redis.hset("{orderq}:results", "a1", json.dumps(backup))
    shop.redis.hdel("{orderq}:results", "a0")

    shop.worker()
    await_statuses(shop, a1="withdrawn")
    assert shop.result("a0") is None


def test_telling_again_counts_and_publishes_nothing(open_shop, started):
    shop = open_shop(started(Redis()))
    shop.add_goods(stock=0, standby=1)
    worker = shop.worker()
    decide(shop, intents(1), status=0)
    add_units(shop, 1)
    first = eventually(lambda: shop.value("SELECT max(told_in) FROM orderq.untold"))
    worker.stop()
    shop.redis_server.stop()
    shop.redis_server.start()

    shop.worker()
    eventually(lambda: shop.value("SELECT bool_and(told_in <> %s) FROM orderq.untold", first), what="it is told again")
    assert shop.stats()["accepted"] == 1
    assert "cmdstat_publish" not in shop.redis.info("commandstats")


def test_a_draw_that_nobody_entered_ends(shop):
    shop.add_goods(draw_at="2020-01-01Z")
    shop.add_goods("case")
    shop.worker()
    await_finish(shop)
    assert statuses(decide_past_the_gate(shop, [basket("b", "phone", "case")])) == ["accepted"]


def test_an_idle_queue_leaves_a_draw_to_the_one_that_holds_its_entries(shop):
    shop.add_goods(stock=3, draw_at=TOMORROW)
    worker = shop.worker()
    eventually(lambda: shop.value("SELECT count(*) FROM orderq.queues"))
    worker.stop()
    shop.worker(queue_name="other")
    entries = intents(20)
    shop.push(entries, status=0)
    move_draw(shop)
    eventually(lambda: shop.value("SELECT bool_or(passed_by = '{other}') FROM orderq.draw_secrets"))
    assert not is_made(shop)
    shop.worker()
    assert winners(await_final(shop, entries)) == first_drawn(shop, entries, 3)


def test_latecomers_are_served_in_queue_order(shop):
    shop.add_goods(stock=2, draw_at=TOMORROW)
    ready_workers(shop, worker_batch_size=1)
    shop.sql("""CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS $$
                BEGIN PERFORM pg_sleep(CASE NEW.intent_id WHEN 'punctual' THEN 0.3 WHEN 'late0' THEN 1.2 END);
                RETURN NEW; END $$;
                CREATE TRIGGER slow BEFORE INSERT ON orderq.order_log FOR EACH ROW WHEN (NEW.step = 0)
                EXECUTE FUNCTION slow()""")
    shop.admin("pause")
    shop.push([intent("punctual")], status=0)
    move_draw(shop)
    await_cutoff(shop)
    shop.push(intents(2, "late"), status=0)
    shop.admin("resume")
    assert winners(await_final(shop, [intent("punctual"), *intents(2, "late")])) == {"punctual", "late0"}


def test_an_open_id_that_is_resent_to_another_queue_is_followed_there(shop):
    shop.add_goods(stock=0, standby=2, draw_at=TOMORROW)
    shop.worker()
    shop.worker(queue_name="other")
    decide(shop, [intent("a")], status=0)

    def await_there(status):
        eventually(lambda: statuses(decide(shop, [intent("a")], queue_name="other")) == [status], what=status)

    await_there("entered")
    move_draw(shop)
    await_there("standby")
    add_units(shop, 1)
    await_there("accepted")


@pytest.mark.parametrize("in_time", [True, False])
@pytest.mark.parametrize("table, column", [("goods", "stock"), ("groups", "offered")])
def test_a_late_worker_gives_the_list_only_what_came_back_before_its_end(shop, table, column, in_time):
    shop.add_group("hall", offered=int(table != "groups"))
    shop.add_goods(stock=int(table != "goods"), standby=5, groups=["hall"])
    worker = shop.worker()
    decide(shop, intents(2), status=0)
    worker.stop()
    steps = [f"UPDATE orderq.{table} SET {column} = 1", "UPDATE orderq.goods SET ends_at = now()"]
    for step in steps if in_time else reversed(steps):
        shop.sql(step)
    shop.worker()
    await_statuses(shop, a0="accepted" if in_time else "sold_out", a1="sold_out")


def test_entries_whose_goods_is_off_sale_at_their_turn_are_told_so(shop):
    shop.add_goods(stock=5, draw_at=TOMORROW)
    shop.worker()
    decide(shop, intents(3), status=0)
    shop.sql("UPDATE orderq.goods SET on_sale = false, draw_at = now()")
    assert statuses(await_final(shop, intents(3))) == ["not_on_sale"] * 3


@pytest.mark.parametrize("lanes, batch_size", [(1, 100), (4, 100), (4, 2)])
def test_what_comes_after_the_cutoff_takes_no_capacity_from_the_entries(shop, lanes, batch_size):
    shop.add_group("hall", offered=5)
    shop.add_goods("ballot", groups=["hall"], draw_at=TOMORROW)
    shop.add_goods("door", groups=["hall"])
    ready_workers(shop, worker_lanes=lanes, worker_batch_size=batch_size)
    backlog, late = [intent("early", goods="door"), *intents(3, goods="ballot")], intents(4, "late", goods="door")
    shop.admin("pause")
    shop.lpush(backlog)
    move_draw(shop)
    await_cutoff(shop)
    shop.lpush(late)
    shop.admin("resume")
    assert statuses(await_final(shop, backlog + late)) == ["accepted"] * 5 + ["sold_out"] * 3
