"""A sale that began on the release goes through the released manual's upgrade steps, and loses nothing."""

import concurrent.futures
import contextlib
import itertools
import re
import threading

import psycopg
import pytest

from buying import await_lock_waiter, decide, decide_past_the_gate, statuses
from faults import BLOCKED_WRITERS
from ordering import printed_events
from released import released_bin, released_text
from servers import HOST, eventually
from shop import BIN, intent

# A round asks once for each. They run out in the dead worker's batch, in the backlog, in mid-upgrade, and never.
OFFERED = {"watch": 3, "ticket": 8, "mug": 18, "phone": 10**6}
ROUNDS = 5

SHOPS_OWN = """
    CREATE TABLE shipments (order_id bigint REFERENCES orderq.orders (id), goods_id text REFERENCES orderq.goods (id));
    CREATE TABLE banned AS SELECT 'mallory' AS user_id;
    CREATE TABLE history (intent_id text, status text);
    CREATE VIEW receipts AS
        SELECT orders.*, goods.name, log.queued_at FROM orderq.orders JOIN orderq.goods ON goods.id = goods_id
        JOIN orderq.order_log AS log ON log.order_id = orders.id AND log.status = 'accepted';
    CREATE FUNCTION take_payment(order_id bigint) RETURNS text RETURN orderq.pay(order_id, 'ch_' || order_id);
    CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        ASSERT NEW.user_id NOT IN (TABLE public.banned), 'no sale to this buyer';
        INSERT INTO public.history VALUES (NEW.intent_id, NEW.status);
        RETURN NULL;
    END $$;
    CREATE TRIGGER note AFTER INSERT ON orderq.order_log FOR EACH ROW EXECUTE FUNCTION note()"""

ROWS = ["""SELECT id, intent_id, user_id, goods_id, quantity, price, status, meta, payment_ref, created_at, expires_at,
                  paid_at FROM orderq.orders WHERE goods_id = 'pen' ORDER BY id""",
        """SELECT intent_id, user_id, goods_id, quantity, status, order_id, queued_at, created_at FROM orderq.order_log
           WHERE intent_id LIKE 'early-%' ORDER BY intent_id, status""",
        """SELECT id, name, price, stock, sold, on_sale, sku, starts_at, ends_at, per_user_limit, pay_within
           FROM orderq.goods WHERE id IN ('pen', 'withdrawn') ORDER BY id""",
        "SELECT * FROM receipts WHERE goods_id = 'pen' ORDER BY id",
        "TABLE shipments"]

EARLY = {"pending": intent("early-pending", "ann", "pen", meta={"coupon": "SPRING"}),
         "paid": intent("early-paid", goods="pen", quantity=2),
         "cancelled": intent("early-cancelled", goods="pen"),
         "expired": intent("early-expired", goods="pen"),
         "to pay": intent("early-to-pay", goods="pen"),
         "to cancel": intent("early-to-cancel", goods="pen")}
REFUSED = {"limit_reached": intent("early-greedy", "ann", "pen", quantity=2),
           "sold_out": intent("early-many", goods="pen", quantity=99),
           "not_on_sale": intent("early-withdrawn", goods="withdrawn"),
           "unknown_goods": intent("early-unknown", goods="missing")}


class Buyers:
    """Ask one after another, so that who must win is known."""

    def __init__(self, front):
        self.front = front
        self.sent = []
        self.first_replies = {}

    def next_round(self):
        wishes = [intent(f"{goods}-{len(self.sent)}", goods=goods) for goods in OFFERED]
        self.sent += wishes
        return wishes

    def post_round(self):
        for wish in self.next_round():
            self.first_replies[wish["id"]] = self.front.post(wish).json["status"]

    @contextlib.contextmanager
    def buying(self):
        """Yields a function that waits for some more rounds."""
        def keep_buying():
            while not done.wait(0.02):
                self.post_round()

        def go_on():
            target = len(self.first_replies) + ROUNDS * len(OFFERED)
            eventually(lambda: thread.done() or len(self.first_replies) >= target, 30, "the front takes intents")

        done = threading.Event()
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            thread = pool.submit(keep_buying)
            try:
                yield go_on
            finally:
                done.set()
            thread.result()

    def check_answers(self, shop):
        orders = dict(shop.sql("SELECT intent_id, id FROM orderq.orders WHERE goods_id <> 'pen'"))
        winners = {wish["id"] for goods, units in OFFERED.items()
                   for wish in itertools.islice((each for each in self.sent if each["goods_id"] == goods), units)}
        assert set(orders) == winners
        for id in (wish["id"] for wish in self.sent):
            first = self.first_replies.get(id, "queued")
            if first != "sold_out" or id in winners:
                reply = self.front.get(f"/v1/intents/{id}").json
                assert (first, reply["status"], reply.get("order_id")) == (
                    "queued", "accepted" if id in winners else "sold_out", orders.get(id))


def use_the_manuals_redis_user(shop):
    rules = re.search(r"ACL SETUSER orderq on >PASSWORD ([^`]*)", released_text("docs/faults.md"))[1]
    shop.redis.execute_command("ACL SETUSER orderq on >secret", *rules.split())
    shop.settings["redis_url"] = f"redis://orderq:secret@{HOST}:{shop.redis_server.port}"


def make_overdue(shop, order_id):
    shop.sql("UPDATE orderq.orders SET expires_at = now() WHERE id = %s", order_id)
    eventually(lambda: shop.value("SELECT status = 'expired' FROM orderq.orders WHERE id = %s", order_id))


def begin_the_sale(shop):
    """Leaves orders in every state, each refusal and each kind of dead letter. Returns the replies and the orders."""
    shop.add_goods("pen", 10, per_user_limit=2, pay_within="1 hour", sku="P1", starts_at="2026-01-01Z")
    shop.add_goods("withdrawn", on_sale=False)
    for goods, units in OFFERED.items():
        shop.add_goods(goods, units)
    replies = decide(shop, EARLY.values(), status=0) + decide_past_the_gate(shop, REFUSED.values())
    assert statuses(replies) == ["accepted"] * len(EARLY) + list(REFUSED)
    orders = {name: reply["order_id"] for name, reply in zip(EARLY, replies)}
    shop.sql("SELECT take_payment(%s), orderq.cancel(%s)", orders["paid"], orders["cancelled"])
    shop.sql("INSERT INTO shipments VALUES (%s, 'pen')", orders["paid"])
    make_overdue(shop, orders["expired"])

    assert statuses(decide(shop, [intent("rejected", "mallory", "pen")])) == ["invalid"]
    shop.lpush([b"not JSON \xff", intent("early-paid", "another buyer")])
    shop.drain()
    assert len(shop.dead_letters()) == 3
    return replies, orders


def leave_a_batch_and_a_backlog(shop, buyers, worker_url):
    for _ in range(ROUNDS):
        buyers.post_round()
    with shop.connect(autocommit=False) as holder:
        holder.execute("SELECT FROM orderq.goods FOR UPDATE")
        victim = shop.worker(postgres_url=worker_url)
        await_lock_waiter(shop)
        victim.kill()
        shop.sql(f"SELECT pg_terminate_backend(pid, 10000) {BLOCKED_WRITERS}")
    assert shop.stats()["in_flight"] == len(buyers.sent)
    for _ in range(ROUNDS):
        buyers.post_round()
        shop.lpush(buyers.next_round())


def test_an_upgrade_in_mid_sale(open_shop):
    shop = open_shop(bin=released_bin())
    use_the_manuals_redis_user(shop)
    worker_url, shop_url = shop.role("grant_worker"), shop.role("grant_shop")
    shop.sql(SHOPS_OWN)
    old_worker, old_front = shop.worker(postgres_url=worker_url), shop.front()
    replies, orders = begin_the_sale(shop)
    assert old_worker.stop() == 0
    buyers = Buyers(old_front)
    leave_a_batch_and_a_backlog(shop, buyers, worker_url)
    rows, letters = [shop.sql(query) for query in ROWS], shop.admin("dead", "list")

    def check_early_replies():
        for wish, reply in zip([*EARLY.values(), *REFUSED.values()], replies):
            assert reply.items() <= buyers.front.post(wish).json.items()
        assert buyers.front.post(intent("early-paid", goods="pen")).json["status"] == "conflict"

    with buyers.buying() as go_on:
        shop.bin = BIN
        go_on()
        shop.run("admin", "migrate")
        go_on()
        shop.run("worker", "--check", postgres_url=worker_url)
        workers = [shop.worker(postgres_url=worker_url, worker_batch_size=7) for _ in range(2)]
        eventually(lambda: shop.result(buyers.sent[0]["id"]), 30, "the dead worker's batch is taken over")
        go_on()
    shop.drain()
    check_early_replies()
    buyers.check_answers(shop)

    assert old_front.stop() == 0
    buyers.front = shop.front()
    buyers.post_round()
    shop.drain()
    check_early_replies()
    buyers.check_answers(shop)
    assert [shop.sql(query) for query in ROWS] == rows
    assert shop.admin("dead", "list") == letters

    # What the release left goes on through its life.
    with psycopg.connect(shop_url, autocommit=True) as as_shop:
        assert as_shop.execute("SELECT take_payment(%s), take_payment(%s), orderq.pay(%s, 'other'), orderq.cancel(%s)",
                               [orders[name] for name in ("to pay", "paid", "paid", "to cancel")]
                               ).fetchone() == ("paid", "paid", "duplicate", "cancelled")
        for table in ("goods", "orders", "order_log"):
            assert as_shop.execute(f"TABLE orderq.{table}").fetchone()
        assert as_shop.execute("""SELECT orderq.extend(%s, '2 hours'), orderq.refund(%s, 'r1', true),
                                         orderq.pay(%s, 'late', 199)""",
                               [orders[name] for name in ("pending", "paid", "expired")]
                               ).fetchone() == ("pending", "refunded", "expired")
    assert shop.value("SELECT expires_at > now() + '1 hour' FROM orderq.orders WHERE id = %s", orders["pending"])
    assert [event["type"] for event in printed_events(shop, postgres_url=shop_url)
            if event["order"]["goods_id"] == "pen"] == [
        "paid", "payment_refused", "cancelled", "extended", "refunded", "payment_refused"]
    make_overdue(shop, orders["pending"])
    shop.sql("DELETE FROM banned")
    shop.admin("dead", "retry", letters[0]["id"])
    assert eventually(lambda: shop.result("rejected"))["status"] == "accepted"

    assert sorted(shop.sql("TABLE history")) == sorted(shop.sql("SELECT intent_id, status FROM orderq.order_log"))
    assert shop.value("SELECT count(*) FROM receipts") == shop.value("SELECT count(*) FROM orderq.orders")
    with pytest.raises(psycopg.errors.ForeignKeyViolation):
        shop.sql("INSERT INTO shipments VALUES (1, 'pen')")
    shop.check_books(pen=10, **OFFERED)
    assert shop.admin("audit") == []
    assert all(worker.is_running() for worker in workers)
