"""A pending order is paid, cancelled or expired, once."""

import datetime
import functools
import random

import psycopg
import pytest

from buying import at_once, await_reading, decide, decide_past_the_gate, intents, ready_workers, statuses
from servers import eventually
from shop import intent


def place_order(shop, id="a", **fields):
    return decide(shop, [intent(id, **fields)], status=0)[0]["order_id"]


def history(shop, order_id):
    rows = shop.sql("SELECT status FROM orderq.order_log WHERE order_id = %s ORDER BY created_at", order_id)
    return [status for status, in rows]


def count_pending(shop):
    return shop.value("SELECT count(*) FROM orderq.orders WHERE status = 'pending'")


def test_paying_is_safe_to_repeat_and_notices_a_second_payment(shop):
    shop.add_goods()
    shop.worker()
    order_id = place_order(shop)
    answers = [shop.value("SELECT orderq.pay(%s, %s)", order_id, reference) for reference in ("p1", "p1", None, "p2")]

    assert answers == ["paid", "paid", "paid", "duplicate"]
    assert shop.value("SELECT orderq.cancel(%s)", order_id) == "paid"
    assert shop.sql("SELECT status, payment_ref, paid_at IS NOT NULL FROM orderq.orders") == [("paid", "p1", True)]
    assert history(shop, order_id) == ["accepted", "paid", "payment_refused"]
    assert shop.stock() == 99


def test_cancelling_puts_the_units_on_sale_again_once(shop):
    shop.add_goods(stock=3)
    shop.worker()
    front = shop.front()
    order_id = place_order(shop, quantity=3)
    assert front.post(intent("b", quantity=3)).json["status"] == "sold_out"

    for call in ("cancel", "cancel", "pay"):
        assert shop.value(f"SELECT orderq.{call}(%s)", order_id) == "cancelled"
    await_reading(front, timeout=2, stock=3)
    assert front.post(intent("b", quantity=3), wait=20).json["status"] == "accepted"
    assert history(shop, order_id) == ["accepted", "cancelled", "payment_refused"]
    shop.check_books(phone=3)


def test_an_unknown_order_is_an_error(shop):
    for call in ("pay", "cancel"):
        with pytest.raises(psycopg.errors.NoDataFound, match="no order 7"):
            shop.sql(f"SELECT orderq.{call}(7)")


def test_an_unpaid_order_expires_and_its_units_and_limit_return(shop):
    shop.add_goods(stock=2, pay_within="1 s", per_user_limit=2)
    shop.add_goods("no-deadline")
    shop.worker()
    front = shop.front()
    patient = place_order(shop, "patient", goods="no-deadline")
    reply, = decide(shop, [intent("a", "ann", quantity=2)], status=0)
    order_id = reply["order_id"]

    eventually(lambda: history(shop, order_id) == ["accepted", "expired"], what="the order expires")
    created_at, expires_at, expired_at = shop.sql("""
        SELECT orders.created_at, expires_at, log.created_at FROM orderq.orders
        JOIN orderq.order_log AS log ON log.order_id = orders.id AND log.status = 'expired'""")[0]
    second = datetime.timedelta(seconds=1)
    assert created_at + second == expires_at <= expired_at
    assert datetime.timedelta(0) <= expires_at - datetime.datetime.fromisoformat(reply["expires_at"]) < second
    assert shop.sql("SELECT orderq.pay(%s), orderq.cancel(%s)", order_id, order_id) == [("expired", "expired")]
    assert history(shop, patient) == ["accepted"]

    await_reading(front, timeout=2, stock=2)
    assert statuses(decide(shop, [intent("b", "ann", quantity=2)])) == ["accepted"]


def test_an_overdue_order_can_be_paid_until_its_units_are_released(shop):
    shop.add_goods(pay_within="1 hour")
    worker = shop.worker()
    late, unpaid = place_order(shop, "late"), place_order(shop, "unpaid")
    worker.stop()
    shop.sql("UPDATE orderq.orders SET expires_at = now()")

    with shop.connect(autocommit=False) as webhook:
        assert webhook.execute("SELECT orderq.pay(%s)", [late]).fetchone() == ("paid",)
        shop.worker()
        eventually(lambda: history(shop, unpaid) == ["accepted", "expired"], what="expiry passes over a payment")
    assert history(shop, late) == ["accepted", "paid"]
    assert shop.stock() == 99


def test_many_orders_expire_in_bounded_steps(shop):
    shop.add_goods(stock=12000, pay_within="1 hour")
    shop.lpush(intents(12000))
    shop.worker()
    shop.drain()
    shop.sql("UPDATE orderq.orders SET expires_at = now()")
    eventually(lambda: shop.stock() == 12000, what="all units return", interval=0.1)

    steps = shop.sql("SELECT count(*) FROM orderq.order_log WHERE status = 'expired' GROUP BY xmin::text")
    assert max(steps) <= (5000,)
    shop.check_books(phone=12000)


def test_payments_cancels_and_expiry_race_beside_live_sales(shop):
    offered = {"phone": 150, "watch": 150, "cable": 1000}
    for goods, stock in offered.items():
        shop.add_goods(goods, stock, pay_within="0.15 s")
    workers = ready_workers(shop, 2, worker_batch_size=8)
    selling = True

    def sell():
        nonlocal selling
        chance = random.Random(0)
        try:
            for round in range(1000):
                decide_past_the_gate(shop, [intent(f"{round}-{number}", goods=chance.choice(list(offered)),
                                                   quantity=chance.randint(1, 2)) for number in range(30)])
                if round > 20 and shop.value("SELECT count(*) FROM orderq.orders WHERE status = 'expired'") > 100:
                    break
        finally:
            selling = False

    def meddle(call, seed):
        """Goes for the orders nearest to their deadline, as the other threads and the workers do."""
        chance = random.Random(seed)
        answers = []
        with shop.connect() as connection:
            while selling:
                due = connection.execute("""SELECT id FROM orderq.orders WHERE status = 'pending' AND id % 2 = 0
                                            AND expires_at <= now() ORDER BY expires_at LIMIT 3""").fetchall()
                if due:
                    order_id, = chance.choice(due)
                    answers.append((order_id, connection.execute(f"SELECT orderq.{call}({order_id})").fetchone()[0]))
        return answers

    _, *answers = at_once(sell, *(functools.partial(meddle, call, seed)
                                  for seed, call in enumerate(["pay", "pay", "cancel"])))
    eventually(lambda: count_pending(shop) == 0, what="the rest expire")

    final = dict(shop.sql("SELECT id, status FROM orderq.orders"))
    assert set(final.values()) == {"paid", "cancelled", "expired"}
    assert [(order_id, answer) for each in answers for order_id, answer in each if final[order_id] != answer] == []
    assert sorted(shop.sql("SELECT order_id, status FROM orderq.order_log WHERE closes_order")) == sorted(final.items())
    shop.check_books(**offered)

    for worker in workers:
        worker.stop()  # a backend reports its counts as it exits
    eventually(lambda: shop.value("SELECT numbackends FROM pg_stat_database WHERE datname = current_database()") == 1)
    assert shop.value("SELECT deadlocks FROM pg_stat_database WHERE datname = current_database()") == 0


def test_an_order_paid_without_a_reference_takes_the_first_that_comes(shop):
    shop.add_goods()
    shop.worker()
    order_id = decide(shop, [intent("a")])[0]["order_id"]
    answers = [shop.value("SELECT orderq.pay(%s, %s)", order_id, reference) for reference in (None, "R1", "R1", "R2")]
    assert answers == ["paid", "paid", "paid", "duplicate"]
