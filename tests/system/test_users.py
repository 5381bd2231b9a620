"""Looking a buyer up, and erasing them."""

import concurrent.futures
import json
import re

import pytest

from buying import await_lock_waiter, await_reading, decide, decide_past_the_gate, ready_workers, statuses
from ordering import basket, printed_events
from servers import HOST, ROOT, eventually, free_port
from shop import intent

ANN = 'zoë "ann" o\'hara'
WISHES = [intent("won", ANN, meta={"street": "hara lane"}), basket("both", ANN, case=1, phone=2),
          intent("lost", ANN, "gone"), basket("lost-both", ANN, gone=1, phone=1), intent("entry", ANN, "shoe")]


def order_of(shop, id):
    return shop.value("SELECT id FROM orderq.orders WHERE intent_id = %s", id)


@pytest.fixture
def shop(shop):
    """Ann has two pending orders, two refusals and an open entry. Bob has an order. A worker runs."""
    shop.add_goods(per_user_limit=3)
    shop.add_goods("case")
    shop.add_goods("gone", stock=0)
    shop.add_goods("shoe", stock=0, standby=5)
    ready_workers(shop)
    replies = decide_past_the_gate(shop, [*WISHES, intent("bobs", "bob", meta={"keep": 1})])
    assert statuses(replies) == ["accepted", "accepted", "sold_out", "sold_out", "standby", "accepted"]
    return shop


def finish(shop):
    shop.sql("SELECT orderq.pay(%s, 'ch_1'), orderq.cancel(%s)", order_of(shop, "won"), order_of(shop, "both"))
    shop.sql("SELECT orderq.withdraw('entry')")
    eventually(lambda: shop.result("entry")["status"] == "withdrawn")


def erase(shop, **options):
    return shop.admin("user", "erase", ANN, **options)


def keys_naming_her(shop):
    read = {"hash": ["HGETALL"], "list": ["LRANGE", 0, -1], "stream": ["XRANGE", "-", "+"], "string": ["GET"]}
    found = []
    for key in shop.redis.keys():
        if how := read.get(shop.redis.type(key)):
            if shop.redis.eval("return string.find(cjson.encode(redis.call(unpack(ARGV))), 'hara', 1, true)", 0,
                               how[0], key, *how[1:]):
                found.append(key)
    return found


def check_gone(shop):
    assert keys_naming_her(shop) == []
    assert not re.search(r"\bhara\b", shop.dump())
    assert shop.admin("audit") == []


def test_show(shop):
    shop.sql("SELECT orderq.pay(%s, 'ch_1')", order_of(shop, "won"))
    shown = shop.admin("user", "show", ANN)
    assert shown["orders"] == shop.admin("order", "list", "--user", ANN) and len(shown["orders"]) == 2
    assert [(entry["intent_id"], entry["status"]) for entry in shown["entries"]] == [("entry", "standby")]
    assert sorted((each["intent_id"], each["status"], [item["goods_id"] for item in each["items"]])
                  for each in shown["decisions"]) == [
        ("both", "accepted", ["case", "phone"]), ("entry", "standby", ["shoe"]), ("lost", "sold_out", ["gone"]),
        ("lost-both", "sold_out", ["gone", "phone"]), ("won", "accepted", ["phone"]), ("won", "paid", ["phone"])]
    assert shown["decisions"][-1]["reference"] == "ch_1"

    text = shop.run("admin", "user", "show", ANN).stdout
    assert all(each["created_at"] in text for each in shown["decisions"])
    assert "case=1 phone=2" in text and "only counted" in shown["note"] and shown["note"] in text
    assert "Decisions: none" in shop.run("admin", "user", "show", "nobody").stdout
    assert "user id" in shop.run("admin", "user", "show", "a\tb", status=2).stderr


def test_show_takes_no_lock_that_a_write_could_wait_for(shop):
    with shop.connect(autocommit=False) as writer:
        writer.execute("LOCK orderq.orders, orderq.order_log, orderq.entries, orderq.goods IN EXCLUSIVE MODE")
        assert len(shop.admin("user", "show", ANN)["decisions"]) == 5


def test_erase_is_refused_while_anything_is_open(shop):
    def refusal():
        before = shop.admin("user", "show", ANN), shop.result("lost")
        message = shop.run("admin", "user", "erase", ANN, status=1).stderr
        assert (shop.admin("user", "show", ANN), shop.result("lost")) == before
        return message

    shop.sql("SELECT orderq.cancel(id) FROM orderq.orders")
    assert "0 pending orders and 1 open entry" in refusal()
    shop.sql("SELECT orderq.withdraw('entry')")
    decide(shop, [intent("more", ANN)])
    assert "1 pending order and 0 open entries" in refusal()


def test_erase_leaves_no_trace_and_the_same_totals(shop):
    finish(shop)
    shop.sql("""UPDATE orderq.order_log SET details = jsonb_build_object('error', 'not for ' || user_id)
                WHERE status = 'withdrawn'""")
    shop.redis.hset("{orderq}:results", "entry", json.dumps({**shop.result("entry"), "error": ANN}))
    shop.add_trigger("INSERT", "IF NEW.intent_id = 'no' THEN RAISE check_violation USING MESSAGE = NEW.user_id; END IF")
    assert statuses(decide(shop, [intent("no", ANN, "case")])) == ["invalid"]
    shop.lpush([intent("won", ANN, "case"), intent("bad", ANN, quantity=0), intent("bobs", "bob", "case"), "junk"])
    shop.drain()
    shop.redis.hset("{orderq}:suspects", ANN, "")
    shop.redis.hset("{orderq}:hoarded", f"phone\n{ANN}", 1)
    shop.redis.hset("{orderq}:state", "outage", f"no {ANN}")
    assert {"{orderq}:rejected", "{orderq}:dead", "{orderq}:results"} <= set(keys_naming_her(shop))
    totals, results = (shop.admin("goods", "list"), shop.stats()), [shop.result(each["id"]) for each in WISHES]

    report = erase(shop)
    name = report.pop("pseudonym")
    assert re.fullmatch("erased-[0-9a-f]{32}", name)
    assert report == {"orders": 2, "log_rows": 8, "results": 5, "dead_letters": 3}
    check_gone(shop)
    assert (shop.admin("goods", "list"), shop.stats()) == totals
    results[-1].pop("error")
    assert [shop.result(each["id"]) for each in WISHES] == [{**each, "user_id": name} for each in results]
    assert {(event["order"]["user_id"], str(event["order"]["meta"])) for event in printed_events(shop)} == {
        (name, "None"), ("bob", "{'keep': 1}")}
    assert len(shop.dead_letters()) == 2
    assert erase(shop) == {"pseudonym": None, "orders": 0, "log_rows": 0, "results": 0, "dead_letters": 0}


def test_a_short_id_takes_only_its_own_causes(shop):
    shop.add_trigger("INSERT", "RAISE check_violation USING MESSAGE = NEW.meta ->> 'cause'")
    causes = {"own": ("1", "not to hara lane"), "own-dropped": ("1", "user 1 is banned"),
              "other": ("21", "only 1 for 21"), "other-dropped": ("31", "user 31 is banned")}
    for id, (user, cause) in causes.items():
        assert statuses(decide(shop, [intent(id, user, "case", meta={"cause": cause})])) == ["invalid"]
    for letter_id, letter in shop.redis.xrange("{orderq}:dead"):
        if letter["intent_id"].endswith("-dropped"):
            shop.admin("dead", "drop", letter_id)
    shop.redis.hset("{orderq}:state", mapping={"outage": "no 21", "outage_at": shop.redis.time()[0] * 1000 + 4000})
    shop.redis.hset("{orderq}:suspects", "21", "")

    assert shop.admin("user", "erase", "1")["dead_letters"] == 1
    assert {id: json.loads(reply)["error"].removeprefix("PostgreSQL rejected it: ")
            for id, reply in shop.redis.hgetall("{orderq}:rejected").items()} == {
        "own": "the cause was erased", "own-dropped": "the cause was erased",
        "other": "only 1 for 21", "other-dropped": "user 31 is banned"}
    assert shop.redis.hget("{orderq}:state", "outage") == "no 21"


def test_a_letter_goes_whatever_else_is_wrong_with_it(shop):
    finish(shop)
    her = f'"user_id": {json.dumps(ANN)}'
    faults = ['"meta": "\\u0000"', '"meta": "\\ud800"', '"meta": "caf\xe9"', '"quantity": 1, "quantity": 2', her,
              '"meta": ' + "[" * 300 + "]" * 300, '"meta": [' + "0," * 1200000 + "0]"]
    hers = [f'{{{fault}, {her}}}' for fault in faults] + [f'[{{{her}}}]', f'{{}} {{{her}}}', f'{{{her}, "id": "cut']
    others = ['{"user_id": "bob", "meta": {"user_id": 42}}', '{"user_id": null, "id": 42}', '[{"user_id": [42]}, 42]',
              '{"user_id": 421}', '{"user_id": 42']
    shop.lpush([letter.encode("latin-1") for letter in hers + others])
    shop.drain()

    assert erase(shop)["dead_letters"] == len(hers)
    assert shop.admin("user", "erase", 42)["dead_letters"] == 0
    assert [letter["payload"] for letter in shop.dead_letters()] == others


def test_each_erasure_has_a_fresh_pseudonym_and_a_number_is_an_id(shop):
    names = set()
    for id in "ab":
        decide(shop, [intent(id, 42, "nothing")])
        shop.lpush([intent("bad", 42, quantity=0)])
        shop.drain()
        names.add(shop.admin("user", "erase", 42)["pseudonym"])
        assert shop.result(id)["user_id"] in names and shop.dead_letters() == []
    assert len(names) == 2


@pytest.mark.parametrize("route", ["gate", "lpush"])
@pytest.mark.parametrize("flushes", [False, True])
def test_a_replay_makes_no_order_and_stores_no_id(shop, route, flushes):
    finish(shop)
    name = erase(shop)["pseudonym"]
    shop.sql("UPDATE orderq.goods SET stock = CASE WHEN id = 'gone' THEN 5 ELSE 0 END")
    if flushes:
        shop.redis.flushall()
    await_reading(shop.front(), stock=0)

    if route == "gate":
        assert statuses(decide(shop, WISHES[:3])) == ["conflict"] * 3  # and so no winner hears sold_out
    else:
        shop.lpush([*WISHES, intent("won", ANN, "gone")])
    shop.drain()
    assert shop.winners() == {"won", "both", "bobs"}
    assert [(reply["status"], reply["user_id"]) for reply in shop.producer("result", "won")] == [("accepted", name)]
    assert not [daemon for daemon in shop.daemons if "hara" in daemon.log()]
    check_gone(shop)


def test_erase_waits_for_a_batch_in_flight(shop):
    """The batch has read one of her decisions, and is about to commit another."""
    finish(shop)
    with shop.connect(autocommit=False) as holder, concurrent.futures.ThreadPoolExecutor() as pool:
        shop.sql("""CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 AS $$
                    BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END $$;
                    CREATE TRIGGER stall AFTER INSERT ON orderq.order_log FOR EACH ROW EXECUTE FUNCTION stall()""")
        holder.execute("SELECT pg_advisory_xact_lock(1)")
        shop.lpush([WISHES[0], intent("lost", ANN, "case"), intent("late", ANN, "gone")])
        await_lock_waiter(shop)
        erasing = pool.submit(erase, shop)
        eventually(lambda: not shop.sql("SELECT 1 FROM orderq.orders WHERE user_id = %s", ANN))
        holder.commit()
        assert erasing.result()["log_rows"] == 9
    assert shop.result("late")["status"] == "sold_out"
    check_gone(shop)


def test_a_decision_that_a_worker_was_about_to_tell_is_told_again(shop):
    shop.sql("SELECT orderq.cancel(id) FROM orderq.orders")
    assert shop.daemons[0].stop() == 0
    shop.sql("SELECT orderq.withdraw('entry')")
    handed_out = shop.value("SELECT ids FROM orderq.next_untold('orderq', 0, 0, '{}')")
    read_before = json.dumps({**shop.result("entry"), "status": "withdrawn"})

    erase(shop)
    shop.redis.hset("{orderq}:results", "entry", read_before)
    shop.sql("SELECT orderq.next_untold('orderq', 0, 0, %s::bigint[])", handed_out)
    shop.worker()
    eventually(lambda: not keys_naming_her(shop))
    assert shop.result("entry")["status"] == "withdrawn"


def test_erase_says_what_is_left_without_redis_and_finishes_later(shop):
    finish(shop)
    failed = shop.run("admin", "user", "erase", ANN, "--json", status=3, redis_url=f"redis://{HOST}:{free_port()}")
    assert "left in Redis" in failed.stderr and "again" in failed.stderr and "hara" not in failed.stderr
    assert erase(shop)["results"] == 5
    assert shop.result("won")["user_id"] == json.loads(failed.stdout)["pseudonym"]
    check_gone(shop)


def test_erase_says_so_if_a_batch_stays_out(shop):
    finish(shop)
    assert shop.daemons[0].stop() == 0
    shop.redis.rpush("{orderq}:line", "{orderq}:batch:abandoned")
    assert "once a worker" in shop.run("admin", "user", "erase", ANN, status=3).stderr
    check_gone(shop)


def test_the_documented_redis_user_may_erase_and_prune(shop):
    rules = re.search(r"ACL SETUSER orderq on >PASSWORD ([^`]*)", (ROOT / "docs/faults.md").read_text())[1]
    shop.redis.execute_command("ACL SETUSER orderq on >sesame", *rules.split())
    url = f"redis://orderq:sesame@{HOST}:{shop.redis_server.port}"
    shop.lpush([intent("bad", ANN, quantity=0)])
    finish(shop)
    shop.drain()
    assert erase(shop, redis_url=url)["dead_letters"] == 1
    shop.sql("""SELECT orderq.cancel(id) FROM orderq.orders; UPDATE orderq.goods SET ends_at = '2020-01-01Z';
                UPDATE orderq.events SET created_at = '2020-01-01Z';
                UPDATE orderq.orders SET created_at = '2020-01-01Z', paid_at = NULL""")
    assert shop.admin("prune", "--before", "2021-01-01 00:00 UTC", redis_url=url)["orders"] == 3
    assert shop.redis.acl_log() == []
