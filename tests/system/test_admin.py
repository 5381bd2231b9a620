"""orderq-admin's commands, other than goods apply, audit and dashboard."""

import concurrent.futures
import decimal
import json
import re

import pytest

from servers import HOST, ROOT, eventually, free_port
from shop import intent

ESCAPES = "\x1b[2J\x9b1m\nend"


def has_controls(text):
    return re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", text)


def place_orders(shop, *intents):
    shop.worker()
    return [reply["order_id"] for reply in shop.push(intents, "--wait", 20, status=0)]


@pytest.fixture
def nowhere():
    return f"{HOST}:{free_port()}"


def test_migrate_is_safe_to_repeat_and_to_race(open_shop):
    shop = open_shop(migrate=False)
    assert "orderq-admin migrate" in shop.run("admin", "goods", "list", status=2).stderr

    newest = max(int(path.name[:3]) for path in (ROOT / "migrations").glob("*.sql"))
    with concurrent.futures.ThreadPoolExecutor() as pool:
        assert [each["version"] for each in pool.map(shop.admin, ["migrate"] * 3)] == [newest] * 3
    shop.add_goods()
    assert "up to date" in shop.run("admin", "migrate").stdout
    assert shop.stock() == 100


def test_no_function_is_open_to_every_role(shop):
    assert shop.sql("""SELECT proname FROM pg_proc WHERE pronamespace = 'orderq'::regnamespace
                       AND has_function_privilege('public', oid, 'EXECUTE')""") == []


def test_restock_adds_to_what_is_left(shop):
    shop.add_goods(stock=2, sold=8)
    assert shop.admin("goods", "restock", "phone", 5).items() >= {"offered": 15, "sold": 8, "stock": 7}.items()
    assert "no goods" in shop.run("admin", "goods", "restock", "phome", 5, status=1).stderr
    for units in "0", "1.5", "many":
        shop.run("admin", "goods", "restock", "phone", units, status=2)
    assert shop.stock() == 7


def test_a_restock_that_meets_a_lock_gives_up_whole(shop):
    shop.add_goods(stock=2)
    with shop.connect(autocommit=False) as operator:
        operator.execute("UPDATE orderq.goods SET name = 'Phone'")
        shop.run("admin", "goods", "restock", "phone", 5, status=3)
    shop.sql("SELECT FROM orderq.goods FOR UPDATE")
    assert shop.stock() == 2


def test_an_order_is_shown_paid_and_cancelled(shop):
    shop.add_goods(stock=10, pay_within="1 hour")
    first, second = place_orders(shop, intent(1, quantity=2), intent(2, quantity=3))

    assert shop.admin("order", "pay", first, "--reference", "付款-1") == {"id": first, "status": "paid"}
    assert shop.admin("order", "pay", first, "--reference", "付款-1")["status"] == "paid"
    assert shop.admin("order", "pay", first, "--reference", "other", status=1)["status"] == "duplicate"
    assert shop.admin("order", "cancel", first, status=1)["status"] == "paid"
    assert shop.admin("order", "show", first).items() >= {
        "id": first, "status": "paid", "intent_id": "1", "user_id": "buyer-1", "goods_id": "phone", "quantity": 2,
        "price": "199.00", "payment_ref": "付款-1", "meta": None}.items()

    assert shop.admin("order", "cancel", second)["status"] == "cancelled"
    assert "refund" in shop.run("admin", "order", "pay", second, status=1).stdout
    assert shop.stock() == 8
    for command in "show", "pay", "cancel":
        assert "no order 12345" in shop.run("admin", "order", command, 12345, status=1).stderr
    shop.run("admin", "order", "show", "a1", status=2)


def test_an_orders_meta_keeps_its_numbers(shop):
    meta = '{"card": 123456789012345678901234567890, "rate": 0.1000000000000000000001}'
    shop.sql("INSERT INTO orderq.orders VALUES (1, 'i', 'u', 'g', 1, 1, 'pending', %s)", meta)
    shown = shop.run("admin", "order", "show", 1, "--json").stdout
    assert json.loads(shown, parse_float=decimal.Decimal)["meta"] == json.loads(meta, parse_float=decimal.Decimal)


def test_tables_keep_users_text_readable_and_harmless(shop):
    shop.add_goods(name="手机" + ESCAPES)
    shop.sql("INSERT INTO orderq.orders VALUES (1, 'i', 'u', 'g', 1, 1, 'pending', %s, %s)",
             json.dumps({"手机": ESCAPES}), ESCAPES)
    for command in ["goods", "list"], ["status"], ["order", "show", 1]:
        for form in [], ["--json"]:
            printed = shop.run("admin", *command, *form).stdout
            assert "手机" in printed and not has_controls(printed), printed
    assert shop.admin("goods", "list")[0]["name"] == "手机" + ESCAPES


def test_status_follows_a_sale(shop):
    shop.add_goods(stock=3)
    assert shop.admin("status")["redis"]["oldest_ms"] is None
    shop.push([intent(n) for n in range(5)])
    waiting = shop.admin("status")["redis"]
    assert waiting.items() >= {"depth": 5, "in_flight": 0, "workers": [], "paused": False}.items()
    assert 0 <= waiting["oldest_ms"] < 60000

    worker = shop.worker()
    shop.drain()
    eventually(lambda: shop.admin("status")["redis"]["rate"] > 0)
    status = shop.admin("status")
    assert status["redis"]["counters"].items() >= {"queued": 5, "accepted": 3, "sold_out": 2, "busy": 0}.items()
    assert [each["name"].split(":")[-1] for each in status["redis"]["workers"]] == [str(worker.process.pid)]
    assert status["postgres"]["goods"][0].items() >= {"offered": 3, "sold": 3, "stock": 0}.items()
    assert re.search(r"^phone .* 3 +3 +0\b", shop.run("admin", "status").stdout, re.MULTILINE)


def test_status_shows_what_it_can_when_a_server_is_down(shop, nowhere):
    shop.add_goods()
    shop.lpush([intent(1)])

    status = shop.admin("status", status=3, redis_url=f"redis://{nowhere}")
    assert not status["redis"]["up"] and nowhere in status["redis"]["error"]
    assert status["postgres"]["goods"][0]["stock"] == 100

    status = shop.admin("status", status=3, postgres_url=f"postgresql://{nowhere}/none")
    assert not status["postgres"]["up"] and status["postgres"]["error"]
    assert status["redis"]["depth"] == 1
    printed = shop.run("admin", "status", status=3, postgres_url=f"postgresql://{nowhere}/none").stdout
    assert re.search(r"Waiting +1\b", printed) and "DOWN" in printed


def test_status_shows_groups_and_what_each_goods_has_available(shop):
    shop.sql("INSERT INTO orderq.groups (id, offered, per_user_limit) VALUES ('hall', 10, 6), ('fans', NULL, 2)")
    shop.add_goods("adult", stock=20, sold=7, groups=["fans", "hall"], currency="EUR")
    shop.add_goods("child", stock=2, groups=["hall"])
    shop.add_goods("scarf", stock=9, groups=["fans"], starts_at="2999-01-01")

    status = shop.admin("status")
    assert [(each["available"], each["currency"], each["state"]) for each in status["postgres"]["goods"]] == [
        (3, "EUR", "on_sale"), (2, None, "on_sale"), (9, None, "upcoming")]
    assert status["postgres"]["groups"] == [
        {"group": "fans", "offered": None, "sold": 7, "left": None, "per_user_limit": 2},
        {"group": "hall", "offered": 10, "sold": 7, "left": 3, "per_user_limit": 6}]
    assert status["redis"]["counters"].keys() >= {"price_changed", "mixed_currencies"}
    printed = shop.run("admin", "status").stdout
    assert re.search(r"^adult +27 +7 +20 +3 +199.00 +EUR\b.*^hall +10 +7 +3 +6$", printed, re.MULTILINE | re.DOTALL)

    shop.sql("UPDATE orderq.groups SET offered = 7 WHERE id = 'hall'")
    assert [each["state"] for each in shop.admin("status")["postgres"]["goods"]] == ["sold_out", "sold_out", "upcoming"]


def test_status_follows_a_drop_and_keeps_its_seed_secret(shop):
    def await_goods(**expected):
        eventually(lambda: expected.items() <= shop.admin("status")["postgres"]["goods"][0].items(), what=expected)

    shop.add_goods(stock=1, standby=3, draw_at="2999-01-01Z")
    shop.add_goods("plain")
    shop.add_goods("rare", stock=0, draw_at="2999-01-01Z")
    shop.sql("UPDATE orderq.goods SET draw_at = now() + interval '89 minutes' WHERE draw_at IS NOT NULL")
    worker = shop.worker()
    shop.push([intent(n) for n in range(3)], "--wait", 20, status=0)
    status, printed = shop.admin("status"), shop.run("admin", "status").stdout
    assert [(each["state"], each["entered"], (each["draw_in"] or "")[:3]) for each in status["postgres"]["goods"]] == [
        ("taking_entries", 3, "1h2"), ("on_sale", 0, ""), ("taking_entries", 0, "1h2")]
    assert re.search(r"ENTERED +DRAW_AT +DRAW_IN +STANDING_BY +STANDBY\nphone +3 +\S+Z +1h2\S+ +0 +3\nrare ", printed)
    assert shop.value("SELECT seed FROM orderq.draws") not in f"{status} {printed}"

    worker.stop()
    shop.sql("UPDATE orderq.goods SET draw_at = now() WHERE draw_at IS NOT NULL")
    await_goods(state="drawing", entered=3, draw_in=None)
    shop.worker()
    await_goods(state="taking_standby", entered=0, standing_by=2, standby=3)
    shop.push([intent("last")], "--wait", 20, status=0)
    await_goods(state="sold_out", standing_by=3)


def test_status_lists_every_goods_up_to_a_limit_and_then_says_that_it_does_not(shop):
    shop.sql("""INSERT INTO orderq.goods (id, name, price, stock)
                SELECT 'g' || n, '', 1, 5 FROM generate_series(1, 5000) AS n""")
    whole = shop.admin("status")["postgres"]
    assert [each["id"] for each in whole["goods"]] == sorted(f"g{n}" for n in range(1, 5001))
    assert whole["goods_omitted"] == 0

    shop.add_goods("selling", sold=1)
    cut = shop.admin("status")["postgres"]
    assert (cut["goods"][0]["id"], len(cut["goods"]), cut["goods_omitted"]) == ("selling", 50, 4951)
    assert cut["totals"] == {"goods": 5001, "on_sale": 5001, "sold": 1, "offered": 25101,
                             "entered": 0, "standing_by": 0}
    assert "4951 more goods are not shown" in shop.run("admin", "status").stdout


def test_commands_exit_3_without_their_server(shop, nowhere):
    for command in "migrate", "goods list", "audit", "order pay 1", "pause", "resume", "dead list", "dead drop --all":
        done = shop.run("admin", *command.split(), status=3, redis_url=f"redis://{nowhere}",
                        postgres_url=f"postgresql://{nowhere}/none")
        assert done.stderr and not done.stdout, command


def test_pause_stops_deciding_and_expiry_but_not_admission(shop):
    shop.add_goods(stock=100000)
    shop.lpush(intent(n) for n in range(5000))
    worker = shop.worker(worker_batch_size=1)
    eventually(shop.decisions)

    assert shop.admin("pause")["paused"]
    decided = shop.decisions()
    assert len(decided) < 5000
    shop.sql("UPDATE orderq.orders SET expires_at = now()")
    assert shop.push([intent("late")])[0]["status"] == "queued"

    worker.stop()
    restarted = shop.worker(metrics=True)
    eventually(lambda: "\norderq_paused 1" in restarted.get("/metrics").text)
    assert shop.admin("status")["redis"]["paused"]
    assert shop.decisions() == decided
    assert shop.value("SELECT count(*) FROM orderq.orders WHERE status = 'expired'") == 0

    assert not shop.admin("resume")["paused"]
    shop.drain()
    eventually(lambda: shop.stock() == 100000 - 5001 + len(decided), what="the overdue orders expire")


def test_pause_returns_only_when_no_batch_is_in_hand(shop):
    shop.add_goods()
    shop.sql("""CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN PERFORM pg_sleep(1); RETURN NULL; END';
                CREATE TRIGGER dawdle BEFORE INSERT ON orderq.orders EXECUTE FUNCTION dawdle()""")
    shop.lpush([intent(1)])
    shop.worker()
    eventually(lambda: shop.value("""SELECT count(*) FROM pg_stat_activity
                                     WHERE datname = current_database() AND wait_event = 'PgSleep'"""))
    shop.admin("pause")
    assert shop.decisions() == {"1": "accepted"}


def test_dead_letters_are_listed_retried_and_dropped(shop):
    def payloads():
        return [letter["payload"] for letter in shop.admin("dead", "list")]

    shop.worker()
    shop.lpush(["first" + ESCAPES, b"second\xff", "third\0"])
    eventually(lambda: len(shop.dead_letters()) == 3)
    first, second, third = shop.admin("dead", "list")
    assert payloads() == ["first" + ESCAPES, "second\\xff", "third\0"] and first["reason"]
    assert not has_controls(shop.run("admin", "dead", "list").stdout)

    assert shop.admin("dead", "drop", first["id"]) == {"dropped": 1}
    assert shop.admin("dead", "retry", second["id"]) == {"retried": 1}
    eventually(lambda: [letter["payload"] for letter in shop.dead_letters()] == ["third\0", "second\udcff"])

    shop.run("admin", "dead", "drop", first["id"], status=1)
    for arguments in [], [third["id"], "--all"], ["+"], [third["id"].split("-")[0]]:
        shop.run("admin", "dead", "drop", *arguments, status=2)
    assert shop.admin("dead", "drop", "--all") == {"dropped": 2}
    assert payloads() == []


def test_retrying_all_ends_although_the_letters_die_again(shop):
    shop.worker()
    shop.lpush(f"junk {n}" for n in range(2500))
    shop.drain()
    assert len(shop.admin("dead", "list")) == 2500
    assert shop.admin("dead", "retry", "--all") == {"retried": 2500}
    shop.drain()
    assert len(shop.dead_letters()) == 2500
