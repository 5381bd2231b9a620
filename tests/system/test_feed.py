"""A reader of the feed gets every event once, and one order's in order."""

import collections
import concurrent.futures
import functools
import json
import random
import select
import subprocess

from buying import at_once, decide_past_the_gate, intents, ready_workers
from ordering import Api, basket, phones, place, printed_events, steps
from servers import Postgres, eventually
from shop import intent
from topologies import PgBouncer, PostgresPair


def pay(shop, order_id):
    assert shop.value("SELECT orderq.pay(%s, 'p')", order_id) == "paid"


def test_every_change_is_an_event_with_the_order_as_it_is_now(shop):
    shop.add_goods("adult")
    kept, dropped, lapsed = phones(shop, 3)
    mixed, = place(shop, [basket("b", adult=2, phone=1)])
    api = Api(shop)
    shop.run("admin", "order", "extend", kept, "2h")
    api.post(kept, "pay", reference='ch "1"\\')
    shop.sql("SELECT orderq.refund(%s, 're_1', false), orderq.cancel(%s)", kept, dropped)
    shop.sql("UPDATE orderq.orders SET expires_at = now() WHERE id = %s", lapsed)
    shop.sql("SELECT orderq.expire(10), orderq.pay(%s, 'late', 199.00)", lapsed)

    events, cursor = api.read_feed(limit=3)
    assert steps(events) == [*(("accepted", id) for id in (kept, dropped, lapsed, mixed)), ("extended", kept),
                             ("paid", kept), ("refunded", kept), ("cancelled", dropped), ("expired", lapsed),
                             ("payment_refused", lapsed)]
    assert [event["reference"] for event in events[4:]] == [None, 'ch "1"\\', "re_1", None, None, "late"]
    assert (events[-1]["result"], events[-1]["amount"]) == ("expired", "199.00")
    assert all(event["order"] == api.get(f"/v1/orders/{event['order_id']}").json for event in events)
    assert mixed < events[0]["id"] < cursor == events[-1]["id"] < mixed + 600 * 10**6, "ids follow the clock"
    assert printed_events(shop) == events
    assert printed_events(shop, "--after", events[1]["id"]) == events[2:]


def test_open_transactions_delay_only_their_own_events(shop):
    a, b = phones(shop, 2)
    api = Api(shop)
    _, cursor = api.read_feed()
    with shop.connect(autocommit=False) as unrelated, shop.connect(autocommit=False) as paying:
        unrelated.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; CREATE TABLE of_the_shop ()")
        paying.execute("SELECT orderq.pay(%s)", [a])
        pay(shop, b)
        first, cursor = api.read_feed(cursor)
        paying.commit()
        second, _ = api.read_feed(cursor)
    assert (steps(first), steps(second)) == ([("paid", b)], [("paid", a)])


def test_an_open_transaction_adds_no_work_to_a_look_at_the_feed(shop):
    late, *others = phones(shop, 2500)
    api = Api(shop)
    with shop.connect(autocommit=False) as paying, shop.connect(autocommit=False) as looking:
        paying.execute("SELECT orderq.pay(%s)", [late])
        shop.sql("SELECT orderq.pay(id) FROM unnest(%s) AS id", others)
        events, cursor = api.read_feed()
        assert steps(events[2500:]) == [("paid", id) for id in others]

        looking.execute("SELECT orderq.read_events(%s, 100)", [cursor])
        assert looking.execute("""SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
                                  WHERE relnamespace = 'orderq'::regnamespace""").fetchone()[0] < 50
    assert steps(api.read_feed(cursor)[0]) == [("paid", late)]


def test_racing_readers_all_see_the_same_whole_feed(shop, started):
    shop.add_goods(stock=1000, pay_within="1 hour")
    ready_workers(shop, 2, worker_batch_size=4)
    apis = [Api(shop), Api(shop, postgres_url=started(PgBouncer(shop.postgres)).url(shop.database))]

    def buy_and_pay(seed):
        chance = random.Random(seed)
        with shop.connect() as connection:
            for reply in decide_past_the_gate(shop, intents(40, prefix=f"{seed}-")):
                for call in ("extend(%s, '2 hours')", "pay(%s, 'p')", "refund(%s, 'r', true)"):
                    with connection.transaction():
                        connection.execute(f"SELECT orderq.{call}, pg_sleep(%s)",
                                           [reply["order_id"], chance.random() / 200])

    def follow(api, limit):
        events, cursor = [], 0
        while len(events) < 3 * 40 * 4:
            page = api.get(f"/v1/events?after={cursor}&limit={limit}&wait=20").json
            assert page["events"], "events are missing"
            events += [(event["id"], event["order_id"], event["type"]) for event in page["events"]]
            cursor = page["next"]
        return events

    first, second, *_ = at_once(lambda: follow(apis[0], 7), lambda: follow(apis[1], 1000),
                                *(functools.partial(buy_and_pay, seed) for seed in range(3)))
    assert first == second == sorted(set(first))
    lives = collections.defaultdict(list)
    for _, order_id, type in first:
        lives[order_id].append(type)
    assert list(lives.values()) == [["accepted", "extended", "paid", "refunded"]] * 120


def test_a_cursor_survives_a_restart_and_a_restore(open_shop, started):
    shop = open_shop(postgres=started(Postgres()))
    a, b, c, d = phones(shop, 4)
    api = Api(shop)
    _, cursor = api.read_feed()
    pay(shop, a)
    shop.postgres.stop()
    assert api.get("/v1/events?wait=5").status == api.get("/healthz").status == 503
    shop.postgres.start()
    events, cursor = api.read_feed(cursor)
    assert steps(events) == [("paid", a)]

    pay(shop, b)
    dump = shop.dump()
    pay(shop, c)
    _, cursor = api.read_feed(cursor)
    shop.restore(dump)
    pay(shop, d)
    assert steps(api.read_feed(cursor)[0]) == [("paid", b), ("paid", d)]


def test_a_dump_from_a_server_with_other_transaction_ids_loses_no_event(shop):
    a, b = phones(shop, 2)
    api = Api(shop)
    with shop.connect(autocommit=False) as paying:
        paying.execute("SELECT orderq.pay(%s)", [a])
        pay(shop, b)
        _, cursor = api.read_feed()
    shop.sql("UPDATE orderq.numbering SET epoch = 1, seen = '999999999:999999999:'")
    assert steps(api.read_feed(cursor)[0]) == [("paid", a)]


def test_a_cursor_survives_a_failover_and_no_answer_outruns_the_standby(open_shop, started):
    pair = PostgresPair(started)
    shop = open_shop(postgres=pair)
    a, b = phones(shop, 2)
    api = Api(shop, postgres_url=pair.url(shop.database))
    _, cursor = api.read_feed()
    pay(shop, a)
    pair.fail_over()
    events, cursor = api.read_feed(cursor)
    assert steps(events) == [("paid", a)]

    pair.standby.stop()
    shop.sql(f"SET synchronous_commit = local; UPDATE orderq.orders SET status = 'paid' WHERE id = {b}")
    responses = at_once(lambda: api.post(b, "pay"), lambda: api.get(f"/v1/orders/{b}"),
                        lambda: api.get("/v1/intents/a1"), lambda: api.get("/v1/events"))
    assert [response.status for response in responses] == [503] * 4


def test_a_page_has_limits_and_keeps_numbers_exact(shop):
    shop.add_goods(stock=2000)
    exact = "[0.1000000000000000000001, 123456789012345678901234567890]"
    large = [json.dumps(intent(number, meta={"pad": "x" * 10000, "n": 0})).replace(": 0}", f": {exact}}}")
             for number in range(30)]
    shop.lpush(large)
    place(shop, intents(1100))
    api = Api(shop)

    page = api.get("/v1/events?after=0&limit=1000")
    assert 256 * 1024 <= len(page.text) < 256 * 1024 + 11000
    order_id = page.json["events"][0]["order_id"]
    for text in (page.text, api.get(f"/v1/orders/{order_id}").text, api.post(order_id, "cancel").text,
                 shop.run("admin", "events").stdout, shop.run("admin", "order", "show", order_id, "--json").stdout):
        assert exact in text
    events, _ = api.read_feed()
    assert len({event["id"] for event in events}) == 1131
    assert len(api.get(f"/v1/events?after={events[40]['id']}").json["events"]) == 100
    for query in ("limit=0", "limit=1001", "after=-1", "after=", "after=1e3", "wait=301", "wait=x"):
        response = api.get(f"/v1/events?{query}")
        assert response.status == 400 and query.partition("=")[0] in response.json["error"]


def test_a_cursor_that_pruning_has_passed_is_refused(shop):
    phones(shop, 5)
    api = Api(shop)
    events, _ = api.read_feed()
    shop.sql("UPDATE orderq.feed SET highest_pruned_id = %s", events[2]["id"])
    assert api.get(f"/v1/events?after={events[1]['id']}&wait=20").status == 410
    assert "pruned" in shop.run("admin", "events", "--after", 1, status=1).stderr
    assert api.read_feed(0)[0] == api.read_feed(events[2]["id"])[0] == events[3:]


def test_a_waiting_reader_is_answered_by_an_event_its_time_or_a_stop(shop):
    order_id, = phones(shop, 1)
    api = Api(shop)
    _, cursor = api.read_feed()
    assert api.get(f"/v1/events?after={cursor}&wait=0.1").json == {"events": [], "next": cursor}

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        for end_wait, expected in (lambda: pay(shop, order_id), [("paid", order_id)]), (api.daemon.stop, []):
            waiting = pool.submit(api.get, f"/v1/events?after={cursor}&wait=60")
            eventually(lambda: api.metric("orderq_api_feed_waiters") == 1, what="the reader waits")
            end_wait()
            page = waiting.result().json
            assert steps(page["events"]) == expected
            cursor = page["next"]


def test_the_command_follows_through_a_lost_connection(shop):
    order_id, = phones(shop, 1)
    with subprocess.Popen([shop.bin / "orderq-admin", "events", "--follow"], env=shop.environment(), bufsize=0,
                          stdout=subprocess.PIPE) as following:
        def next_type():
            assert select.select([following.stdout], [], [], 20)[0]
            return json.loads(following.stdout.readline())["type"]

        try:
            assert next_type() == "accepted"
            shop.sql("""SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                        WHERE datname = current_database() AND pid <> pg_backend_pid()""")
            pay(shop, order_id)
            assert next_type() == "paid"
        finally:
            following.terminate()
