"""A shop's own rules may reject entries. The others are decided as they would have been, and an outage ends none."""

import itertools

import pytest

from buying import decide_past_the_gate, intents, statuses
from servers import eventually
from shop import intent
from test_draws import TOMORROW, await_final, in_drawn_order, move_draw
from test_standby import add_units

BAN = "IF NEW.user_id ~ 'banned' THEN RAISE 'banned'; END IF"
BANNED = intents(22, "banned")


def await_outage(worker):
    eventually(lambda: "rejects buyer after buyer" in worker.log(), 30, "the worker takes it for an outage")


def await_status(shop, id, status):
    eventually(lambda: (shop.result(id) or {}).get("status") == status, 30, f"{id} is {status}")


def test_a_split_write_remembers_what_its_buyers_have_won(shop):
    shop.add_group("shoe", per_user_limit=1)
    shop.add_goods("s1", 5, groups=["shoe"], draw_at=TOMORROW)
    shop.add_goods("s2", 0, groups=["shoe"], draw_at=TOMORROW, standby=1)
    shop.worker()
    entries = [intent("a", "ann", "s1"), intent("x", "banned", "s1"), intent("b", "ann", "s2"),
               intent("c", "bob", "s2")]
    decide_past_the_gate(shop, entries)
    shop.sql("ALTER TABLE orderq.orders ADD CHECK (user_id <> 'banned')")
    move_draw(shop, "NULL")

    assert statuses(await_final(shop, entries)) == ["accepted", "withdrawn", "sold_out", "standby"]


@pytest.mark.parametrize("terms, lanes", [("draw", 1), ("draw", 5), ("standby", 1), ("standby", 5)])
def test_a_newcomer_shows_that_only_the_entrants_are_banned(shop, terms, lanes):
    shop.add_goods(stock=0, **{"draw_at": TOMORROW} if terms == "draw" else {"standby": 30})
    worker = shop.worker(worker_lanes=lanes)
    decide_past_the_gate(shop, BANNED)
    shop.add_trigger("INSERT", BAN)
    add_units(shop, 1)
    move_draw(shop)
    await_outage(worker)
    shop.lpush([intent("honest")])

    await_status(shop, "honest", "accepted")
    for each in BANNED:
        await_status(shop, each["id"], "withdrawn")
    assert shop.admin("audit") == []


def test_so_does_an_entry_that_cannot_win(shop):
    shop.add_group("hall", offered=1)
    shop.add_goods(stock=1, draw_at=TOMORROW)
    shop.add_goods("gone", stock=0, groups=["hall"], draw_at=TOMORROW)
    shop.worker()
    entries = [*BANNED, intent("loser", goods="gone", quantity=2)]
    decide_past_the_gate(shop, entries)
    shop.add_trigger("INSERT", BAN)
    # Drawn first, the loser would be decided before the outage, and so be no witness.
    seeds = (f"{number:064x}" for number in itertools.count())
    seed = next(seed for seed in seeds if in_drawn_order(seed, entries)[0]["id"] != "loser")
    shop.sql(f"UPDATE orderq.goods SET draw_at = now(); UPDATE orderq.draw_secrets SET seed = '{seed}'")

    assert statuses(await_final(shop, entries)) == ["withdrawn"] * len(BANNED) + ["sold_out"]
    assert shop.value("SELECT stock FROM orderq.goods WHERE id = 'gone'") == 0
    assert shop.admin("audit") == []


def test_a_loser_is_no_witness_while_taking_units_fails_for_everybody(shop):
    shop.add_goods(stock=22, draw_at=TOMORROW)
    shop.add_goods("gone", stock=0, draw_at=TOMORROW)
    worker = shop.worker()
    entries = [*intents(22), intent("loser", goods="gone")]
    decide_past_the_gate(shop, entries)
    shop.sql("""CREATE SEQUENCE trials;
                CREATE FUNCTION broken() RETURNS trigger LANGUAGE plpgsql AS $$
                BEGIN PERFORM nextval('public.trials') WHERE NEW.id = 'gone'; RAISE 'broken'; END $$;
                CREATE TRIGGER broken BEFORE UPDATE ON orderq.goods FOR EACH ROW WHEN (NEW.sold > OLD.sold)
                EXECUTE FUNCTION broken()""")
    move_draw(shop, "NULL")
    await_outage(worker)
    eventually(lambda: shop.value("SELECT last_value FROM trials") > 1, 30, "the loser is tried twice")
    shop.sql("DROP TRIGGER broken ON orderq.goods")

    assert statuses(await_final(shop, entries)) == ["accepted"] * 22 + ["sold_out"]
