"""A draw gives scarce units in an order that was fixed before anyone entered, and that anyone can check."""

import hashlib
import itertools
import json
import random

import psycopg
import pytest

from buying import await_lock_waiter, await_reading, decide, decide_past_the_gate, intents, ready_workers, statuses
from servers import Postgres, eventually
from shop import basket, intent
from watching import throughout

SIZES = [f"shoe-{size}" for size in range(36, 48)]
TOMORROW = "2999-01-01Z"


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def in_drawn_order(seed, entries):
    return sorted(entries, key=lambda entry: sha256(seed + entry["user_id"]))  # stable, as one buyer's must be


def move_draw(shop, to="now()"):
    shop.sql(f"UPDATE orderq.goods SET draw_at = {to} WHERE draw_at IS NOT NULL")


def seed_of(shop):
    return shop.value("SELECT seed FROM orderq.draws")


def await_final(shop, wanted, timeout=30):
    """Returns the results, once Redis has a final one for each."""
    def final_results():
        stored = [json.loads(each or "{}") for each in shop.redis.hmget("{orderq}:results", [w["id"] for w in wanted])]
        return all(each.get("status", "entered") != "entered" for each in stored) and stored

    return eventually(final_results, timeout, "the draw is finished", interval=0.05)


def winners(replies):
    return {reply["id"] for reply in replies if reply["status"] == "accepted"}


def first_drawn(shop, entries, units):
    return {entry["id"] for entry in in_drawn_order(seed_of(shop), entries)[:units]}


def await_finish(shop):
    eventually(lambda: shop.value("SELECT bool_or(is_finished) FROM orderq.draw_secrets"), what="the draw is finished")


def await_cutoff(shop):
    eventually(lambda: shop.redis.hlen("{orderq}:cutoffs"), what="a worker sees the time of the draw pass")


def test_an_entry_is_durable_and_its_final_decision_replaces_it(shop):
    shop.add_goods(stock=3, draw_at=TOMORROW, currency="EUR")
    shop.worker()
    front = shop.front()
    events = shop.redis.pubsub(ignore_subscribe_messages=True)
    entries = intents(20)
    assert statuses(decide(shop, entries[1:], status=0)) == ["entered"] * 19
    response = front.post(entries[0], wait=20)
    assert (response.status, response.json) == (202, {**entries[0], "quantity": 1, "status": "entered"})
    assert shop.value("SELECT count(*) FROM orderq.order_log WHERE status = 'entered'") == 20
    assert shop.stock() == 3

    events.subscribe("{orderq}:events")
    events.get_message(timeout=15)
    move_draw(shop)
    results = await_final(shop, entries)
    assert winners(results) == first_drawn(shop, entries, 3)
    assert sorted(statuses(results)) == ["accepted"] * 3 + ["sold_out"] * 17
    assert shop.push(entries) == results
    assert sorted(json.loads(eventually(events.get_message)["data"]), key=str) == sorted(results, key=str)
    assert shop.value("SELECT count(*) FROM orderq.order_log") == 40
    assert {"entered": 20, "accepted": 3, "sold_out": 17}.items() <= shop.stats().items()
    assert shop.admin("audit") == []


def test_only_what_stock_alone_could_refuse_is_entered(shop):
    shop.sql("INSERT INTO orderq.groups (id, per_user_limit) VALUES ('shoe', 1)")
    for goods in "shoe-41", "shoe-42":
        shop.add_goods(goods, 0 if goods == "shoe-41" else 5, draw_at=TOMORROW, groups=["shoe"])
    shop.add_goods("old-shoe", groups=["shoe"])
    shop.worker()
    decide(shop, [intent("earlier", "owner", "old-shoe")], status=0)
    cases = [(intent("a", "ann", "shoe-41"), "entered"),
             (intent("b", "ann", "shoe-42"), "entered"),
             (intent("c", "ann", "shoe-42"), "limit_reached"),
             (intent("d", "bob", "shoe-42", quantity=2), "limit_reached"),
             (intent("e", "owner", "shoe-42"), "limit_reached"),
             (intent("f", "bob", "shoe-42", max_price=1), "price_changed"),
             ({"id": "g", "user_id": "bob", "items": [{"goods_id": "shoe-42"}]}, "entered"),
             ({"id": "h", "user_id": "eve", "items": [{"goods_id": "shoe-42"}, {"goods_id": "old-shoe"}]},
              "not_on_sale")]
    assert statuses(decide_past_the_gate(shop, [wanted for wanted, _ in cases])) == [status for _, status in cases]
    assert statuses(decide(shop, [intent("again", "ann", "shoe-41"), intent("a", "ann", "shoe-42")])) == [
        "limit_reached", "conflict"]

    move_draw(shop)
    order = await_final(shop, [cases[6][0]])[0]
    assert (order["status"], order["total"]) == ("accepted", "199.00")


def test_nobody_but_the_owner_learns_the_seed_before_the_draw(shop):
    shop.add_goods(stock=1, draw_at="2999-01-01Z")
    worker, front = shop.worker(), shop.front()
    decide(shop, intents(2), status=0)
    shop.sql("UPDATE orderq.goods SET draw_at = date_trunc('second', now()) + '4 s'")
    seed = seed_of(shop)
    shop.sql("UPDATE orderq.goods SET draw_at = draw_at, name = 'again'")
    assert seed == seed_of(shop) and len(bytes.fromhex(seed)) == 32

    assert await_reading(front, seed_hash=sha256(seed))["seed"] is None
    shop.admin("pause")
    with psycopg.connect(shop.role("grant_shop"), autocommit=True) as reader:
        assert reader.execute("SELECT seed_hash, seed FROM orderq.draws").fetchall() == [(sha256(seed), None)]
        assert reader.execute("SELECT FROM orderq.draws WHERE seed = %s", [seed]).fetchall() == []
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            reader.execute("SELECT FROM orderq.draw_secrets")
        assert seed not in str([shop.redis.hgetall(key) for key in shop.redis.scan_iter(_type="hash")]) + worker.log()

        shop.admin("resume")
        await_reading(front, seed=seed)
        assert reader.execute("SELECT seed FROM orderq.draws").fetchall() == [(seed,)]


def test_twelve_sizes_come_out_as_the_seed_says_through_a_kill_and_a_restart(started, open_shop):
    shop = open_shop(postgres=started(Postgres()))
    shop.sql("INSERT INTO orderq.groups (id, per_user_limit) VALUES ('shoe', 1)")
    for size in SIZES:
        shop.add_goods(size, 250, groups=["shoe"], draw_at=TOMORROW)
    chance = random.Random(1)
    entries = [intent(f"{buyer}-{size}", str(buyer), size) for buyer in range(4000) for size in chance.sample(SIZES, 2)]
    chance.shuffle(entries)
    workers = ready_workers(shop, 3, worker_batch_size=500)
    shop.lpush(entries)
    shop.drain(60)
    assert set(shop.decisions().values()) == {"entered"}

    shop.add_trigger("INSERT", "PERFORM pg_sleep(0.0002)")
    move_draw(shop)
    eventually(lambda: shop.value("SELECT count(*) FROM orderq.orders"), 30, "the draw is under way")
    server = shop.redis.hget("{orderq}:state", "server")
    next(worker for worker in workers if server.endswith(f":{worker.process.pid}")).kill()
    shop.postgres.stop()
    shop.postgres.start()
    results = await_final(shop, entries, 90)

    left, expected = dict.fromkeys(SIZES, 250), {}
    for entry in in_drawn_order(seed_of(shop), entries):
        if left[entry["goods_id"]] and entry["user_id"] not in expected:
            left[entry["goods_id"]] -= 1
            expected[entry["user_id"]] = entry["id"]
    assert winners(results) == set(expected.values())
    assert shop.admin("audit") == []


def test_a_backlog_takes_part_and_what_comes_later_goes_behind_whatever_its_stamp(shop):
    shop.add_goods(stock=30, draw_at=TOMORROW)
    shop.worker(worker_batch_size=7)
    shop.worker(queue_name="other")
    shop.admin("pause")
    stamped, unstamped, late = intents(20, "stamped"), intents(15, "unstamped"), intents(50, "late")
    shop.push(stamped, status=0)
    shop.lpush(unstamped)
    move_draw(shop)
    await_cutoff(shop)
    shop.lpush([{**each, "queued_at": 1600000000000} for each in late[:25]] + late[25:])
    throughout(1, lambda: not shop.value("SELECT bool_or(is_made) FROM orderq.draw_secrets"), "the draw waits")

    shop.admin("resume")
    assert winners(await_final(shop, stamped + unstamped + late)) == first_drawn(shop, stamped + unstamped, 30)


def test_an_intent_stamped_after_the_draw_gets_what_is_left_in_queue_order(shop):
    shop.add_goods(stock=8, draw_at=TOMORROW)
    punctual, late = intents(5), intents(10, "late")
    shop.push(punctual, status=0)
    move_draw(shop)
    shop.push(late, status=0)
    shop.worker()
    assert winners(await_final(shop, punctual + late)) == {each["id"] for each in punctual + late[:3]}

    shop.admin("goods", "restock", "phone", 1)
    await_reading(shop.front(), stock=1)
    await_finish(shop)
    assert statuses(decide(shop, intents(2, "open"))) == ["accepted", "sold_out"]


def test_a_draw_at_the_end_of_the_sale_takes_the_backlog_and_nothing_after(shop):
    shop.add_goods(stock=100, draw_at=TOMORROW)
    shop.worker()
    shop.admin("pause")
    shop.lpush(intents(3))
    shop.sql("UPDATE orderq.goods SET draw_at = now(), ends_at = now()")
    await_cutoff(shop)
    shop.lpush([intent("late")])
    shop.admin("resume")
    assert statuses(await_final(shop, [*intents(3), intent("late")])) == ["accepted"] * 3 + ["not_on_sale"]


def test_a_draw_belongs_to_the_first_queue_that_enters_it(shop):
    shop.add_goods(stock=2, draw_at=TOMORROW)
    shop.worker()
    shop.worker(queue_name="other")
    decide(shop, [intent("a")], status=0)
    assert statuses(decide(shop, [intent("b")], queue_name="other")) == ["not_on_sale"]
    move_draw(shop)
    await_finish(shop)
    assert statuses(decide(shop, [intent("c")], queue_name="other")) == ["accepted"]


def open_hall(shop, offered):
    """A goods with a draw and one with none, which share a capacity."""
    shop.add_group("hall", offered=offered)
    shop.add_goods("ballot", groups=["hall"], draw_at=TOMORROW)
    shop.add_goods("door", groups=["hall"])


@pytest.mark.parametrize("lanes, batch_size", [(1, 100), (4, 2)])
def test_with_no_worker_at_the_time_a_shared_capacity_still_goes_by_the_stamps(shop, lanes, batch_size):
    open_hall(shop, 7)
    early = [*intents(3, goods="ballot"), intent("early", goods="door")]
    late = [intent(f"late{number}", goods=goods) for number, goods in enumerate(["door", "ballot", "door"] * 3)]
    shop.push(early, status=0)
    move_draw(shop)
    shop.push(late, status=0)
    shop.worker(worker_lanes=lanes, worker_batch_size=batch_size)
    assert statuses(await_final(shop, early + late)) == ["accepted"] * 7 + ["sold_out"] * 6
    assert shop.value("SELECT intent_id FROM orderq.orders ORDER BY id LIMIT 1") == "early"
    assert shop.admin("audit") == []


def test_a_flood_across_the_time_of_the_draw_gets_a_shared_capacity_only_after_the_entries(shop):
    open_hall(shop, 10**6)
    shop.sql("UPDATE orderq.goods SET stock = 1000000")  # so the entries might take it all
    ready_workers(shop, 2, worker_batch_size=20)
    entries = intents(200, goods="ballot")
    decide(shop, entries, status=0)
    move_draw(shop, "now() + '0.3 s'")
    for round in itertools.count():
        shop.push(intents(200, f"flood{round}-", goods="door"), status=0)
        eventually(lambda: shop.redis.llen("orderq") < 200, 60)
        if shop.value("SELECT bool_or(is_finished) FROM orderq.draw_secrets"):
            break
    shop.drain(60)
    eventually(lambda: set(shop.decisions().values()) == {"accepted"}, 60)
    assert shop.sql("""SELECT intent_id FROM orderq.order_log
                       WHERE queued_at >= (SELECT draw_at FROM orderq.draws)
                         AND order_id < (SELECT max(id) FROM orderq.orders WHERE goods_id = 'ballot')""") == []
    assert shop.admin("audit") == []


def test_only_a_shared_capacity_is_kept_from_another_queue(shop):
    open_hall(shop, 3)
    shop.add_group("one-each", per_user_limit=1)
    shop.sql("UPDATE orderq.goods SET groups = '{hall, one-each}' WHERE id = 'ballot'")
    shop.add_goods("poster", groups=["one-each"])
    worker, entries = shop.worker(), intents(2, goods="ballot")
    decide(shop, entries, status=0)
    worker.stop()
    shop.push([intent("early", goods="door")], queue_name="other")
    move_draw(shop)
    shop.worker(queue_name="other")
    wanted = [intent("early", goods="door"), intent("late", goods="door"), intent("apart", goods="poster")]
    assert statuses(decide(shop, wanted, queue_name="other")) == ["accepted", "not_on_sale", "accepted"]
    shop.worker()
    assert statuses(await_final(shop, entries)) == ["accepted"] * 2


def test_another_queue_does_not_overtake_entries_that_are_all_in_a_backlog(shop):
    open_hall(shop, 3)
    worker = shop.worker()
    eventually(lambda: shop.value("SELECT count(*) FROM orderq.queues"))
    worker.stop()
    entries, late = intents(2, goods="ballot"), intents(2, "late", goods="door")
    shop.push(entries, status=0)
    move_draw(shop)
    worker = shop.worker(queue_name="other")
    assert statuses(decide(shop, late, queue_name="other")) == ["entered"] * 2
    worker.stop()
    shop.worker()
    assert statuses(await_final(shop, entries)) == ["accepted"] * 2
    eventually(lambda: [shop.decisions()[each["id"]] for each in late] == ["accepted", "sold_out"])


def test_a_draw_that_nobody_entered_keeps_no_capacity(shop):
    open_hall(shop, 3)
    shop.add_goods("sock")
    move_draw(shop)
    wanted = [intent("a", goods="door"), basket("b", "door", "sock")]
    shop.push(wanted, status=0)
    shop.worker()
    await_final(shop, wanted)
    assert shop.sql("SELECT status FROM orderq.order_log") == [("accepted",)] * 2


def test_a_latecomer_to_a_shared_capacity_is_refused_as_the_gate_would_or_else_as_a_basket(shop):
    open_hall(shop, 3)
    shop.add_goods("gone", stock=0, groups=["hall"])
    shop.add_goods("sock")
    shop.push([intent("entry", goods="ballot")], status=0)
    move_draw(shop)
    late = [intent("a", goods="gone"), basket("b", "sock", "gone"), basket("c", "sock", "door")]
    shop.push(late, status=0)
    shop.worker()
    assert [(reply["status"], reply["goods_id"]) for reply in await_final(shop, late)] == [
        ("sold_out", "gone"), ("sold_out", "gone"), ("not_on_sale", "door")]
    assert shop.value("SELECT count(*) FROM orderq.order_log WHERE status = 'entered'") == 1


def hold_write_of(shop, intent_id):
    """Makes it wait for advisory lock 1."""
    shop.sql(f"""CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 AS $$
                 BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END $$;
                 CREATE TRIGGER hold BEFORE INSERT ON orderq.order_log
                 FOR EACH ROW WHEN (NEW.intent_id = '{intent_id}') EXECUTE FUNCTION hold()""")


def test_the_write_notices_a_draw_that_was_entered_after_its_reading(shop):
    open_hall(shop, 1)
    hold_write_of(shop, "late")
    shop.push([intent("entry", goods="ballot")], queue_name="other")
    with shop.connect() as holder, holder.transaction():
        holder.execute("SELECT pg_advisory_xact_lock(1)")
        shop.worker()
        shop.push([intent("late", goods="door")], status=0)
        await_lock_waiter(shop)
        worker = shop.worker(queue_name="other")
        eventually(lambda: shop.decisions() == {"entry": "entered"})
        worker.stop()
        move_draw(shop, "(SELECT queued_at + '1 ms' FROM orderq.entries)")
    assert statuses(await_final(shop, [intent("late")])) == ["not_on_sale"]


def test_draws_that_share_a_capacity_go_in_the_order_of_their_times(shop):
    open_hall(shop, 1)
    shop.sql("UPDATE orderq.goods SET draw_at = '2999-01-02Z' WHERE id = 'door'")
    worker = shop.worker()
    shop.worker(queue_name="other")
    decide(shop, [intent("first", goods="ballot")], status=0)
    decide(shop, [intent("second", goods="door")], queue_name="other")
    worker.stop()
    for goods in "ballot", "door":
        shop.sql("UPDATE orderq.goods SET draw_at = now() WHERE id = %s", goods)
    eventually(lambda: shop.redis.hlen("{other}:cutoffs"))
    shop.worker()
    eventually(lambda: shop.decisions() == {"first": "accepted", "second": "sold_out"})


def test_clearing_the_time_decides_the_entries_as_they_came(shop):
    shop.add_goods(stock=40, draw_at=TOMORROW)
    ready_workers(shop, 2, worker_batch_size=9)
    entries, later = intents(100), intents(30, "later")
    decide_past_the_gate(shop, entries)
    move_draw(shop, "NULL")
    shop.lpush(later)
    assert statuses(await_final(shop, entries + later)) == ["accepted"] * 40 + ["sold_out"] * 90


def test_a_draw_is_made_only_once(shop):
    shop.add_goods(stock=1, draw_at=TOMORROW)
    shop.worker()
    decide(shop, intents(5), status=0)
    move_draw(shop)
    await_final(shop, intents(5))
    await_finish(shop)
    (time, seed), = shop.sql("SELECT draw_at, seed FROM orderq.draws")

    move_draw(shop, f"'{TOMORROW}'")
    shop.sql("UPDATE orderq.goods SET draw_at = %s, stock = 1", time)
    assert seed_of(shop) == seed
    assert statuses(decide_past_the_gate(shop, intents(2, "later"))) == ["accepted", "sold_out"]


def test_an_entry_that_a_constraint_bans_is_withdrawn_and_holds_up_nobody(shop):
    shop.add_goods(stock=5, draw_at=TOMORROW)
    shop.worker()
    entries = [*intents(4), intent("b", "banned")]
    decide(shop, entries, status=0)
    shop.sql("ALTER TABLE orderq.orders ADD CONSTRAINT no_ban CHECK (user_id <> 'banned')")
    move_draw(shop)
    results = await_final(shop, entries)
    assert statuses(results) == ["accepted"] * 4 + ["withdrawn"] and "no_ban" in results[-1]["error"]


def test_other_goods_go_on_selling_during_a_draw_even_on_one_lane(shop):
    shop.add_goods(stock=9000, draw_at=TOMORROW)
    shop.add_goods("sock")
    shop.worker(worker_lanes=1)
    shop.lpush(intents(9000))
    shop.drain(60)
    shop.add_trigger("INSERT", "PERFORM pg_sleep(0.0002)")
    move_draw(shop)
    eventually(lambda: shop.value("SELECT count(*) FROM orderq.orders"), 30, "the draw is under way")
    assert statuses(decide(shop, [intent("sock", goods="sock")])) == ["accepted"]
    shop.drop_trigger()
    await_final(shop, intents(9000), 60)
    assert shop.value("SELECT goods_id FROM orderq.orders ORDER BY id DESC LIMIT 1") == "phone"


def test_goods_with_open_entries_cannot_be_deleted(shop):
    shop.add_goods(draw_at=TOMORROW)
    shop.worker()
    decide(shop, intents(1), status=0)
    with pytest.raises(psycopg.errors.ForeignKeyViolation, match="entries"):
        shop.sql("DELETE FROM orderq.goods")
