"""Pruning removes what is over, and changes nothing that is not."""

import datetime

import psycopg
import pytest

from buying import await_lock_waiter, decide, decide_past_the_gate, intents, statuses
from ordering import Api, basket, place, printed_events, steps
from sale import Sale
from servers import HOST, eventually, free_port
from shop import intent

TIME = (datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(days=2)).strftime("%Y-%m-%d %H:%M UTC")


def let_a_week_pass(shop):
    shop.sql("""UPDATE orderq.orders SET created_at = created_at - '7 days'::interval,
                                         paid_at = paid_at - '7 days'::interval;
                UPDATE orderq.order_log SET created_at = created_at - '7 days'::interval;
                UPDATE orderq.events SET created_at = created_at - '7 days'::interval""")


def end(shop, *goods):
    shop.sql("UPDATE orderq.goods SET ends_at = now() - '6 days'::interval WHERE id = ANY (%s)", list(goods))


def pay_all(shop):
    shop.sql("SELECT orderq.pay(id) FROM orderq.orders WHERE status = 'pending' ORDER BY id")


def past_sale(shop, count, goods="old", **columns):
    shop.add_goods(goods, stock=count + 5, **columns)
    ids = place(shop, intents(count, f"{goods}-", goods=goods))
    pay_all(shop)
    let_a_week_pass(shop)
    end(shop, goods)
    return ids


def contents(shop):
    return [shop.sql(f"SELECT md5(string_agg(it::text, '' ORDER BY it::text)) FROM orderq.{table} AS it")
            for table in "goods orders basket_items order_log events feed draw_secrets stoppages".split()]


def prune(shop):
    """Also checks that a dry run foretells it and changes nothing, and that the units and the audit stay right."""
    def units():
        return [(each["id"], each["sold"], each["stock"], each["available"]) for each in shop.admin("goods", "list")]

    before, units_before = contents(shop), units()
    foretold = shop.admin("prune", "--before", TIME, "--dry-run")
    assert contents(shop) == before
    report = shop.admin("prune", "--before", TIME)
    assert report == {**foretold, "dry_run": False}
    assert units() == units_before and shop.admin("audit") == []
    return {**report, "kept": {each["what"]: each["why"] for each in report["kept"]}}


def test_an_offer_that_is_over_goes_with_old_refusals_and_events(shop):
    for goods in "old", "older", "phone":
        shop.add_goods(goods)
    ids = place(shop, [*intents(3, goods="old", quantity=2), basket("both", old=1, older=4), intent("live")])
    shop.sql("SELECT orderq.cancel(%s)", ids[0])
    pay_all(shop)
    shop.sql("SELECT orderq.refund(%s, 'r', true, '[{\"goods_id\": \"old\"}]')", ids[1])
    shop.worker()
    decide_past_the_gate(shop, [intent("too-many", quantity=999), basket("unknown", phone=1, nothing=1)])
    let_a_week_pass(shop)
    decide_past_the_gate(shop, [intent("recent", quantity=999)])
    end(shop, "old", "older")

    assert prune(shop) == {"dry_run": False, "goods": ["old", "older"], "orders": 4, "refusals": 2, "events": 11,
                           "kept": {}}
    assert shop.decisions() == {"live": "accepted", "recent": "sold_out"} and shop.winners() == {"live"}
    assert shop.sql("SELECT * FROM orderq.order_log WHERE goods_id IS DISTINCT FROM 'phone'") == []
    assert shop.sql("SELECT * FROM orderq.basket_items") == printed_events(shop) == []
    assert shop.result("live")["status"] == "accepted"
    assert prune(shop) == {"dry_run": False, "goods": [], "orders": 0, "refusals": 0, "events": 0, "kept": {}}

    shop.sql("UPDATE orderq.goods SET sold = sold + 1 WHERE id = 'old'")
    assert [fault["fault"] for fault in shop.admin("audit", status=1)] == ["sold_mismatch"]


def test_time_must_be_result_ttl_ago(shop):
    assert "queue.result_ttl" in shop.run("admin", "prune", "--before", TIME, status=2, queue_result_ttl="3d").stderr
    assert "queue.result_ttl" in shop.run("admin", "prune", "--before", "infinity", status=2).stderr
    assert "zone" in shop.run("admin", "prune", "--before", "yesterday", status=2).stderr
    assert "--before" in shop.run("admin", "prune", status=2).stderr


def test_it_says_what_it_kept_and_why(shop):
    names = "pending waiting just-ended busy busy-in-basket quiet returning phone".split()
    for goods in names:
        shop.add_goods(goods, standby=3)
    shop.add_goods("draft", on_sale=False)
    ids = place(shop, [*(intent(goods, goods=goods) for goods in names), basket("both", phone=1, quiet=1)])
    shop.sql("SELECT orderq.pay(id) FROM unnest(%s::bigint[]) AS id", ids[1:])
    worker = shop.worker()
    assert statuses(decide(shop, [intent("entry", goods="waiting", quantity=999)])) == ["standby"]
    let_a_week_pass(shop)
    shop.sql("UPDATE orderq.goods SET on_sale = false WHERE id IN ('busy', 'busy-in-basket', 'quiet', 'returning')")
    decide_past_the_gate(shop, [intent("late", goods="busy"), basket("late-too", phone=1, **{"busy-in-basket": 1})])
    assert worker.stop() == 0
    end(shop, "pending", "waiting")
    shop.sql("""UPDATE orderq.goods SET ends_at = now() WHERE id = 'just-ended';
                UPDATE orderq.goods SET starts_at = now() + '1 day' WHERE id = 'returning'""")

    report = prune(shop)
    assert (report["goods"], report["orders"], report["refusals"]) == (["quiet"], 1, 0)
    assert report["kept"] == {
        "goods pending": "it has pending orders: 1", "goods waiting": "it has open entries: 1",
        "goods just-ended": "it ended later", "goods returning": "it is withdrawn, but starts or is drawn later",
        "goods busy": "it is withdrawn, but has had activity since",
        "goods busy-in-basket": "it is withdrawn, but has had activity since",
        "1 order": "each is a basket with a goods that is not pruned"}
    assert "Kept goods pending: it has pending orders: 1." in shop.run("admin", "prune", "--before", TIME).stdout
    shop.sql("UPDATE orderq.goods SET on_sale = true WHERE id = 'draft'")
    assert place(shop, [intent("first", goods="draft")])


def test_capacity_and_limits_of_what_is_on_sale_stay(shop):
    shop.add_group("hall", offered=3)
    shop.add_group("one-each", per_user_limit=1)
    for goods, group in ("early", "hall"), ("late", "hall"), ("red", "one-each"), ("blue", "one-each"):
        shop.add_goods(goods, groups=[group])
    shop.add_goods(per_user_limit=1)
    place(shop, [intent("a", goods="early"), intent("b", "ann", "red"), basket("c", "ann", early=1, phone=1)])
    pay_all(shop)
    let_a_week_pass(shop)
    end(shop, "early", "red")

    report = prune(shop)
    assert report["goods"] == ["early"] and shop.winners() == {"b", "c"}
    assert '"one-each"' in report["kept"]["goods red"] and '"blue"' in report["kept"]["goods red"]
    worker = shop.worker()
    assert statuses(decide(shop, [intent("d", "ann", "blue"), intent("e", "ann"), *intents(2, goods="late")])) == [
        "limit_reached", "limit_reached", "accepted", "sold_out"]
    assert worker.stop() == 0

    end(shop, "blue", "phone")
    assert prune(shop)["orders"] == 2 and shop.winners() == {"a0"}


def test_a_pruned_offer_never_sells_again(shop):
    past_sale(shop, 2)
    prune(shop)
    shop.sql("UPDATE orderq.goods SET on_sale = true, stock = 50, ends_at = NULL, pruned_at = NULL")
    assert "was pruned" in shop.run("admin", "goods", "apply", "-", input="- {id: old, on_sale: true}", status=1).stderr
    for statement in "DELETE FROM orderq.goods", "UPDATE orderq.goods SET id = 'new'":
        with pytest.raises(psycopg.errors.ForeignKeyViolation, match="pruned"):
            shop.sql(statement)

    shop.worker()
    assert statuses(decide_past_the_gate(shop, [intent("old-0", goods="old"), intent("new", goods="old")])
                    + decide(shop, [intent("old-1", goods="old")])) == ["not_on_sale"] * 3
    assert shop.winners() == set() and shop.admin("audit") == []


def test_an_offer_that_is_reopened_meanwhile_is_kept(shop):
    past_sale(shop, 1)
    with shop.connect(autocommit=False) as operator:
        operator.execute("UPDATE orderq.goods SET ends_at = NULL")
        pruning = shop.start("admin", "prune", "--before", TIME)
        await_lock_waiter(shop)
    pruning.process.wait(30)
    assert "Kept goods old: it changed just now" in pruning.log()
    assert place(shop, [intent("new", goods="old")]) and len(shop.winners()) == 2


def test_a_limit_stays_if_a_goods_that_shares_it_is_reopened_meanwhile(shop):
    shop.add_group("one-each", per_user_limit=1)
    for goods in "red", "blue":
        shop.add_goods(goods, groups=["one-each"])
    shop.add_goods("case")
    place(shop, [intent("a", "ann", "red"), basket("b", "bob", red=1, case=1), intent("c", goods="blue"),
                 intent("d", goods="case")])
    pay_all(shop)
    let_a_week_pass(shop)
    end(shop, "red", "blue", "case")
    with shop.connect(autocommit=False) as operator:
        operator.execute("UPDATE orderq.goods SET ends_at = NULL WHERE id = 'blue'")
        pruning = shop.start("admin", "prune", "--before", TIME)
        await_lock_waiter(shop)
    assert pruning.process.wait(30) == 0

    assert shop.winners() == {"a", "b", "c"} and "Kept 2 orders: each counts toward" in pruning.log()
    shop.worker()
    assert statuses(decide(shop, [intent("e", "ann", "blue"), intent("f", "bob", "blue")])) == ["limit_reached"] * 2


def test_events_go_from_the_oldest_and_keep_their_orders(shop):
    ids = past_sale(shop, 3)
    cursors = [event["id"] for event in printed_events(shop)]
    shop.sql("UPDATE orderq.events SET created_at = now() WHERE last_id = %s", cursors[4])

    report = prune(shop)
    assert (report["events"], report["orders"], report["kept"]) == (4, 1, {"2 orders": "each has an event that stays"})
    api = Api(shop)
    for after in 0, cursors[3]:
        events, _ = api.read_feed(after)
        assert steps(events) == [("paid", id) for id in sorted(ids)[1:]] and all(each["order"] for each in events)
    assert api.get(f"/v1/events?after={cursors[2]}").status == 410


def test_a_reader_learns_that_events_it_never_saw_are_gone(shop):
    [id] = past_sale(shop, 1)
    cursor = printed_events(shop)[-1]["id"]
    shop.sql("SELECT orderq.refund(%s, 'r', false)", id)
    let_a_week_pass(shop)
    assert prune(shop)["events"] == 3

    api = Api(shop)
    assert api.get(f"/v1/events?after={cursor}").status == 410
    shop.add_goods()
    [new] = place(shop, [intent("new")])
    assert steps(api.read_feed()[0]) == [("accepted", new)]


def test_events_wait_for_the_webhook(shop):
    past_sale(shop, 2)
    shop.sql("SELECT orderq.lease_webhook('sender', 60000, NULL, NULL)")
    report = prune(shop)
    assert (report["events"], report["orders"]) == (0, 0) and "webhook" in report["kept"]["older events"]

    cursors = [event["id"] for event in printed_events(shop)]
    for reached, events, orders in (cursors[0], 0, 0), (cursors[2], 3, 1), (cursors[3], 1, 1):
        shop.sql("SELECT orderq.lease_webhook('sender', 60000, %s, NULL)", reached)
        report = prune(shop)
        assert (report["events"], report["orders"]) == (events, orders)
        unsent = [event["id"] for event in printed_events(shop, "--after", reached)]
        assert unsent == [cursor for cursor in cursors if cursor > reached]


def test_events_wait_for_a_webhook_that_has_yet_to_start(shop):
    past_sale(shop, 2)
    report = shop.admin("prune", "--before", TIME, webhook_url=f"http://{HOST}:{free_port()}/")
    assert (report["events"], report["orders"]) == (0, 0) and "webhook" in report["kept"][0]["why"]


def test_an_order_that_is_refunded_meanwhile_stays(shop):
    ids = past_sale(shop, 2)
    with shop.connect(autocommit=False) as clerk:
        clerk.execute("SELECT orderq.refund(%s, 'r', false)", [ids[0]])
        pruning = shop.start("admin", "prune", "--before", TIME)
        await_lock_waiter(shop)
    assert pruning.process.wait(30) == 0
    assert [(event["type"], event["order"]["id"]) for event in printed_events(shop)] == [("refunded", ids[0])]
    assert shop.winners() == {"old-0"} and shop.admin("audit") == []


def test_entries_draws_and_stoppages(shop):
    shop.add_goods("old", stock=1, draw_at="2999-01-01Z")
    shop.add_goods("next", draw_at="2999-02-02Z")
    shop.add_goods(pay_within="30 days")
    worker = shop.worker()
    decide(shop, [intent("left", goods="old"), intent("drawn", goods="old"), intent("open", goods="next"), intent("p")])
    shop.sql("SELECT orderq.withdraw('left')")
    shop.sql("UPDATE orderq.goods SET draw_at = now() WHERE id = 'old'")
    eventually(lambda: shop.result("drawn")["status"] == "accepted")
    assert worker.stop() == 0
    shop.sql("SELECT orderq.pay(id) FROM orderq.orders WHERE goods_id = 'old'")
    let_a_week_pass(shop)
    end(shop, "old")
    shop.sql("""INSERT INTO orderq.stoppages VALUES ('q', 'before the order', now() - '9 days'::interval, 1000),
                    ('q', 'owed', now() - '5 days'::interval, 1000), ('q', 'lasting', now() - '9 days'::interval, NULL);
                INSERT INTO orderq.draw_secrets (draw_at, seed) VALUES ('2020-01-01Z', 'called off')""")

    assert prune(shop)["refusals"] == 1
    assert shop.decisions() == {"open": "entered", "p": "accepted"}
    assert shop.sql("SELECT name FROM orderq.stoppages WHERE queue = 'q' ORDER BY 1") == [("lasting",), ("owed",)]
    assert shop.sql("SELECT draw_at FROM orderq.draw_secrets WHERE draw_at < '2999-01-01Z'") == []
    assert shop.value("SELECT count(*) FROM orderq.draws") == 1


def test_another_queues_results_of_pruned_orders_are_no_loss(shop):
    for goods in "old", "cancelled", "phone":
        shop.add_goods(goods)
    worker = shop.worker(queue_name="other")
    for wanted in [basket("lost-basket", old=1, phone=1), intent("plain", goods="old"),
                   basket("both", old=1, cancelled=1), intent("unpaid", goods="cancelled"),
                   intent("lost-later", goods="old")]:
        decide(shop, [wanted], status=0, queue_name="other")
    assert worker.stop() == 0
    shop.sql("""SELECT orderq.cancel(id) FROM orderq.orders WHERE intent_id <> 'plain';
                DELETE FROM orderq.basket_items USING orderq.orders WHERE order_id = id AND intent_id LIKE 'lost-%';
                DELETE FROM orderq.orders WHERE intent_id LIKE 'lost-%';
                DELETE FROM orderq.order_log WHERE intent_id LIKE 'lost-%'""")
    pay_all(shop)
    let_a_week_pass(shop)
    end(shop, "old", "cancelled")
    assert prune(shop)["orders"] == 3

    assert sorted((each["fault"], each["subject"]) for each in shop.admin("audit", status=1, queue_name="other")) == [
        ("forgotten_order", "intent lost-basket"), ("forgotten_order", "intent lost-later")]
    assert {each["id"] for each in shop.admin("bind", queue_name="other")["accepted"]} == {"lost-basket", "lost-later"}


def test_a_queue_that_no_draw_waits_for_is_forgotten(shop):
    shop.sql("""INSERT INTO orderq.queues VALUES ('gone', now() - '9 days'::interval), ('live', now()),
                    ('paused', now() - '9 days'::interval), ('resting', now() - '1 day'::interval);
                INSERT INTO orderq.stoppages VALUES ('paused', 'pause', now() - '9 days'::interval, NULL)""")
    prune(shop)
    assert shop.sql("SELECT name FROM orderq.queues ORDER BY 1") == [("live",), ("paused",), ("resting",)]


def test_without_redis_no_order_goes(shop):
    past_sale(shop, 1)
    failed = shop.run("admin", "prune", "--before", TIME, status=3, redis_url=f"redis://{HOST}:{free_port()}")
    assert "again" in failed.stderr and shop.admin("audit") == []
    assert prune(shop)["orders"] == 1


def test_it_may_be_killed_and_run_in_mid_sale(shop):
    ids = past_sale(shop, 5200)
    worker = shop.worker()
    decide_past_the_gate(shop, intents(9000, goods="nothing"))
    assert worker.stop() == 0
    shop.sql("UPDATE orderq.order_log SET created_at = '2020-01-01Z'")

    with shop.connect(autocommit=False) as holder:
        holder.execute("SELECT FROM orderq.orders WHERE id = %s FOR UPDATE", [max(ids)])
        pruning = shop.start("admin", "prune", "--before", TIME)
        await_lock_waiter(shop)
        pruning.kill()
        assert 0 < len(shop.winners()) < 5200 and shop.admin("audit") == []
    with Sale(shop):
        assert shop.admin("prune", "--before", TIME)["refusals"] == 9000
    assert shop.sql("SELECT * FROM orderq.order_log WHERE goods_id IN ('old', 'nothing')") == []
    assert shop.sql("SELECT sold, stock FROM orderq.goods WHERE id = 'old'") == [(5200, 5)]
