"""A rejection that is about one row sets that row aside. One that is about all of them is an outage, and costs no
buyer their place."""

import json

import pytest

from buying import await_reading, decide, decide_past_the_gate, intents, statuses
from servers import eventually
from shop import intent
from watching import await_log, ids, throughout

OUTAGE_BUYERS = 20
COMPLAINT = "the ledger is closed"
BAN = f"IF NEW.intent_id LIKE 'banned%' THEN RAISE '{COMPLAINT}'; END IF"


def dead_ids(shop):
    return [json.loads(letter["payload"])["id"] for letter in shop.dead_letters()]


def assert_waits(shop, worker, dead=0):
    await_log(worker, COMPLAINT)
    throughout(1, lambda: len(shop.dead_letters()) == dead and not shop.is_drained() and not shop.decisions(),
               "the queue waits")


@pytest.mark.parametrize("sqlstate, buyers, batch_size", [
    ("54000", 3, 3000), ("54000", 200, 3000),  # as when PostgreSQL stops short of wraparound
    ("P0001", OUTAGE_BUYERS, 3000), ("P0001", 1000, 3000), ("P0001", 1000, 50), ("23502", 200, 3000)])
def test_in_an_outage_the_queue_waits_in_order_and_then_goes_on(shop, sqlstate, buyers, batch_size):
    units = buyers // 2
    shop.add_goods(stock=units)
    shop.add_trigger("INSERT", f"RAISE SQLSTATE '{sqlstate}' USING MESSAGE = '{COMPLAINT}'")
    shop.lpush(intents(buyers))
    assert_waits(shop, shop.worker(worker_batch_size=batch_size))
    shop.lpush(intents(30, "late"))

    shop.drop_trigger()
    shop.drain()
    assert shop.winners() == ids(intents(units))
    assert len(shop.decisions()) == buyers + 30 and not shop.dead_letters()
    shop.check_books(phone=units)


def test_buyers_who_come_one_at_a_time_make_an_outage_too(shop):
    shop.add_goods()
    shop.add_trigger("INSERT", BAN)
    worker = shop.worker()
    wanted = intents(OUTAGE_BUYERS + 5, "banned")
    for each in wanted[:OUTAGE_BUYERS - 1]:
        decide_past_the_gate(shop, [each])
    shop.lpush(wanted[OUTAGE_BUYERS - 1:])
    assert_waits(shop, worker, dead=OUTAGE_BUYERS - 1)

    shop.drop_trigger()
    shop.drain()
    assert shop.winners() == ids(wanted[OUTAGE_BUYERS - 1:])


@pytest.mark.parametrize("rule", [
    "ADD CHECK (user_id::integer > 0)",
    "ADD CHECK (user_id = '1')",
    "ADD UNIQUE (goods_id)",
    "ADD FOREIGN KEY (user_id) REFERENCES customers",
    "ADD EXCLUDE (goods_id WITH =)",
], ids=["class 22", "check", "unique", "foreign key", "exclusion"])
def test_bad_data_and_constraints_are_about_the_row_however_many_break_them(shop, rule):
    shop.add_goods()
    shop.sql("CREATE TABLE customers (id text PRIMARY KEY); INSERT INTO customers VALUES ('1')")
    shop.sql(f"ALTER TABLE orderq.orders {rule}")
    shop.worker()
    rejected = intents(3 * OUTAGE_BUYERS)
    decide_past_the_gate(shop, [intent("first", user=1), *rejected])
    assert shop.winners() == {"first"} and set(dead_ids(shop)) == ids(rejected)


@pytest.mark.parametrize("wanted", [
    intents(OUTAGE_BUYERS - 1, "banned"),
    [intent(f"banned{number}", user=number % (OUTAGE_BUYERS - 1)) for number in range(100)],
    [*intents(OUTAGE_BUYERS - 1, "banned"), intent("good"), *intents(OUTAGE_BUYERS - 1, "banned-too")],
], ids=["too few buyers", "the same buyers again", "an order in between"])
def test_short_of_an_outage_a_triggers_error_makes_dead_letters(shop, wanted):
    shop.add_goods()
    shop.add_trigger("INSERT", BAN)
    shop.worker()
    decide_past_the_gate(shop, wanted)
    assert set(dead_ids(shop)) == ids(wanted) - {"good"}
    assert shop.winners() == ids(wanted) & {"good"}


@pytest.mark.parametrize("count, batch_size", [(OUTAGE_BUYERS, 3000), (100, 3000), (100, 30)])
def test_banned_buyers_are_dead_letters_after_all_once_a_later_buyer_would_succeed(shop, count, batch_size):
    shop.add_goods(stock=1)
    shop.add_trigger("INSERT", BAN)
    banned = intents(count, "banned")
    shop.lpush(banned)
    assert_waits(shop, shop.worker(worker_batch_size=batch_size))

    assert statuses(decide_past_the_gate(shop, intents(2, "good"))) == ["accepted", "sold_out"]
    assert sorted(dead_ids(shop)) == sorted(ids(banned))
    shop.check_books(phone=1)


def test_banned_buyers_who_hold_every_ticket_keep_no_newcomer_out(open_shop):
    shop = open_shop(queue_waitlist=40)
    shop.add_goods(stock=2)
    shop.add_trigger("INSERT", BAN)
    worker, front = shop.worker(), shop.front()
    await_reading(front)
    shop.lpush(intents(OUTAGE_BUYERS, "banned"))
    await_log(worker, "buyer after buyer")
    assert "busy" in (front.post(intent(f"banned-more{n}", f"bot{n % 5}")).json["status"] for n in range(500))

    eventually(lambda: front.post(intent("good")).json["status"] == "accepted", what="the newcomer is served")


def test_a_winner_whom_a_later_rule_would_reject_is_still_told_of_the_order(shop):
    shop.add_goods(stock=1)
    shop.worker(queue_result_ttl="1s")
    shop.lpush([intent("a", "ann")])
    eventually(lambda: shop.winners() and shop.is_drained() and not shop.result("a"), what="Redis forgets the order")
    shop.sql("ALTER TABLE orderq.order_log ADD CHECK (user_id <> 'ann') NOT VALID")

    assert statuses(decide(shop, [intent("a", "ann")])) == ["accepted"]


def test_a_later_buyer_who_is_tried_as_the_outage_ends_takes_nobodys_unit(shop):
    shop.add_goods(stock=OUTAGE_BUYERS)
    shop.sql("CREATE SEQUENCE mended")  # which no rollback undoes
    shop.add_trigger("INSERT", f"""IF NEW.intent_id = 'late' THEN PERFORM nextval('public.mended'); END IF;
                                   ASSERT (SELECT is_called FROM public.mended), '{COMPLAINT}'""")
    shop.lpush(intents(OUTAGE_BUYERS))
    assert_waits(shop, shop.worker())

    assert statuses(decide_past_the_gate(shop, [intent("late")])) == ["sold_out"]
    assert shop.winners() == ids(intents(OUTAGE_BUYERS)) and not shop.dead_letters()


def test_retried_letters_go_to_the_front_in_their_first_order(shop):
    shop.add_goods(stock=300)
    shop.sql("ALTER TABLE orderq.orders ADD CONSTRAINT mistake CHECK (false)")
    worker = shop.worker()
    wanted = intents(450)
    decide_past_the_gate(shop, wanted)
    worker.stop()
    shop.sql("ALTER TABLE orderq.orders DROP CONSTRAINT mistake")
    shop.lpush([intent("late")])

    shop.admin("dead", "retry", shop.admin("dead", "list")[-1]["id"])
    assert shop.admin("dead", "retry", "--all") == {"retried": 449}
    assert [json.loads(entry) for entry in reversed(shop.redis.lrange("orderq", 0, -1))] == [*wanted, intent("late")]
    shop.worker()
    shop.drain()
    assert shop.winners() == ids(wanted[:300])


@pytest.mark.parametrize("batch_size", [3000, 2])
def test_retried_letters_go_before_the_batches_that_a_pause_put_down(shop, batch_size):
    shop.add_goods(stock=5)
    shop.add_trigger("INSERT", f"RAISE '{COMPLAINT}'")
    worker = shop.worker(worker_batch_size=batch_size)
    decide_past_the_gate(shop, intents(5, "early"))
    shop.lpush(intents(2 * OUTAGE_BUYERS, "late"))
    await_log(worker, "buyer after buyer")
    shop.admin("pause")
    shop.drop_trigger()

    retried = dead_ids(shop)
    assert shop.admin("dead", "retry", "--all") == {"retried": len(retried)}
    shop.admin("resume")
    shop.drain()
    assert shop.winners() == ids(intents(5, "early"))


def test_a_banned_buyers_flood_becomes_dead_letters_while_others_are_served(shop):
    shop.add_goods()
    shop.sql("ALTER TABLE orderq.orders ADD CONSTRAINT not_banned CHECK (user_id <> 'mallory')")
    wanted = [intent(number, None if number % 500 == 250 else "mallory") for number in range(5000)]
    flood = [each for each in wanted if each["user_id"] == "mallory"]
    shop.lpush(wanted)
    shop.worker()
    shop.drain(60)

    assert shop.winners() == ids(wanted) - ids(flood)
    assert sorted(dead_ids(shop)) == sorted(ids(flood))
    assert all("not_banned" in letter["reason"] for letter in shop.dead_letters())


def test_a_buyers_sound_intent_is_served_among_their_rejected_ones(shop):
    shop.add_goods()
    shop.sql("ALTER TABLE orderq.orders ADD CHECK (meta ->> 'coupon' = 'GOOD')")
    shop.worker()
    decide_past_the_gate(shop, [intent(number, "ann", meta={"coupon": "GOOD" if number == 150 else "BAD"})
                                for number in range(200)])
    assert shop.winners() == {"150"} and len(shop.dead_letters()) == 199


@pytest.mark.parametrize("refused", [1, 2500])
def test_orders_that_a_trigger_will_not_expire_hold_up_no_others(shop, refused):
    shop.add_goods(stock=refused + 50, pay_within="1 hour")
    shop.worker()
    decide(shop, intents(refused, "banned") + intents(50), status=0)
    shop.add_trigger("UPDATE OF status", BAN)
    shop.sql("""UPDATE orderq.orders
                SET expires_at = now() - CASE WHEN intent_id ~ 'banned' THEN interval '1 s' ELSE '0' END""")
    eventually(lambda: shop.stock() == 50, what="the others expire")

    shop.drop_trigger()
    eventually(lambda: shop.stock() == refused + 50, 30, "the refused ones expire")
    shop.check_books(phone=refused + 50)
