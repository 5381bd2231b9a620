"""The gate answers the losers of a rush from Redis, and never keeps a unit from being sold."""

import pytest

from buying import await_lock_waiter, await_reading, decide, front_with_readings, intents, statuses
from servers import Postgres, eventually
from shop import intent

A_SECOND = 2  # with room for a loaded machine


def post_all(front, wanted):
    return statuses(front.post(each).json for each in wanted)


def test_after_a_sell_out_buyers_are_answered_without_postgres(open_shop, started):
    shop = open_shop(postgres=started(Postgres()))
    shop.add_goods(stock=3)
    shop.worker()
    winners = decide(shop, intents(3), status=0)
    shop.postgres.stop()

    assert statuses(shop.push(intents(500, "late"), status=1)) == ["sold_out"] * 500
    assert shop.front().post(intent("later")).json["status"] == "sold_out"
    assert shop.push(intents(3), status=0) == winners
    assert shop.is_drained()
    assert shop.stats()["sold_out"] == 501
    assert shop.redis.hlen("{orderq}:results") == 3, "a refusal by the gate is counted, not stored"


def test_a_flood_on_one_goods_is_busy_after_its_tickets(open_shop):
    shop = open_shop(queue_waitlist=5)
    shop.add_goods(stock=3)
    shop.add_goods("watch", stock=1)
    front = front_with_readings(shop)

    assert post_all(front, intents(12)) == ["queued"] * 8 + ["busy"] * 4
    assert post_all(front, intents(7, "w", goods="watch")) == ["queued"] * 6 + ["busy"]
    assert post_all(front, intents(6, "u", goods="unread")) == ["queued"] * 5 + ["busy"]
    assert post_all(front, intents(1)) == ["queued"], "a repeat needs no ticket"
    assert statuses(shop.producer("push", "--user", "ann", "--goods", "phone", status=3)) == ["busy"]
    assert shop.redis.llen("orderq") == 19
    assert shop.stats()["busy"] == 7


def test_a_draw_lets_every_entrant_in_but_no_hoarder(open_shop):
    shop = open_shop(queue_waitlist=4, queue_max_depth=20)
    shop.add_goods(stock=1, draw_at="2999-01-01Z")
    front = front_with_readings(shop)

    assert post_all(front, intents(10)) == ["queued"] * 10
    assert post_all(front, [intent(f"h{n}", "hoarder") for n in range(4)]) == ["queued"] * 2 + ["busy"] * 2
    assert post_all(front, intents(9, "b")) == ["queued"] * 8 + ["busy"]


def test_a_full_queue_is_busy_for_every_goods(shop):
    front = shop.front(queue_max_depth=3)
    assert post_all(front, [*intents(4), intent("w", goods="watch")]) == ["queued"] * 3 + ["busy"] * 2
    shop.worker()
    shop.drain()
    assert post_all(front, [intent("a3")]) == ["queued"]


@pytest.mark.parametrize("narrow", [{"queue_max_depth": 25}, {"queue_waitlist": 25}], ids=["depth", "tickets"])
def test_a_file_waits_out_busy_in_order_while_the_queue_moves(open_shop, narrow):
    shop = open_shop(**narrow)
    shop.add_goods(stock=1000)
    shop.worker(worker_lanes=1)
    wanted = [intent(number, goods="missing" if number % 3 else "phone") for number in range(600)]
    replies = shop.push(wanted, status=0)
    shop.drain()

    assert [(reply["id"], reply["status"]) for reply in replies] == [(each["id"], "queued") for each in wanted]
    assert shop.sql("SELECT intent_id FROM orderq.orders ORDER BY id") == [(each["id"],) for each in wanted[::3]]


def test_a_file_gives_up_on_a_queue_that_stands_still(shop):
    replies = shop.push(intents(3000), status=3, timeout=20, queue_max_depth=2)
    assert statuses(replies) == ["queued"] * 2 + ["busy"] * 2998


def test_plain_sql_reaches_the_gate_within_a_second(shop):
    shop.add_goods("first")
    shop.worker()
    front = shop.front()
    await_reading(front, "first")

    shop.add_goods(stock=0)
    await_reading(front, timeout=A_SECOND, stock=0)
    shop.sql("UPDATE orderq.goods SET on_sale = false")
    await_reading(front, timeout=A_SECOND, on_sale=False)
    shop.sql("DELETE FROM orderq.goods")
    eventually(lambda: front.get("/v1/goods/phone").status == 404, A_SECOND, "the reading is dropped")


class TestNoUnitIsLeftUnsold:
    """Each test disturbs a sale of five units that has few tickets, and then ordinary buyers must get them all."""

    @pytest.fixture
    def shop(self, open_shop):
        shop = open_shop(queue_waitlist=2)
        shop.add_goods(stock=5)
        return shop

    @pytest.fixture
    def front(self, shop):
        return front_with_readings(shop)

    def assert_sells_out(self, shop, front, offered=5):
        left = shop.stock()
        assert left > 0
        await_reading(front, stock=left, on_sale=True)
        assert statuses(decide(shop, intents(left + 9, "buyer"))) == ["accepted"] * left + ["sold_out"] * 9
        assert shop.stock() == 0
        shop.check_books(phone=offered)

    def test_by_early_requests(self, shop, front):
        shop.sql("UPDATE orderq.goods SET starts_at = '2999-01-01Z'")
        shop.worker()
        assert statuses(decide(shop, intents(30))) == ["not_on_sale"] * 30
        await_reading(front, starts_at="2999-01-01T00:00:00Z")
        assert post_all(front, intents(10, "buyer")) == ["not_on_sale"] * 10
        shop.sql("UPDATE orderq.goods SET starts_at = NULL")
        await_reading(front, starts_at=None)
        self.assert_sells_out(shop, front)

    def test_by_one_buyers_repeats(self, shop, front):
        shop.sql("UPDATE orderq.goods SET per_user_limit = 1")
        assert post_all(front, intents(9, user="greedy")) == ["queued"] * 7 + ["busy"] * 2
        shop.worker()
        assert statuses(decide(shop, intents(30, user="greedy"))) == ["accepted"] + ["limit_reached"] * 29
        self.assert_sells_out(shop, front)

    def test_by_a_killed_worker(self, shop, front):
        post_all(front, intents(7, quantity=3))
        with shop.connect(autocommit=False) as blocker:
            blocker.execute("SELECT FROM orderq.goods FOR UPDATE")
            victim = shop.worker()
            await_lock_waiter(shop)
            victim.kill()
        shop.worker()
        shop.drain()
        self.assert_sells_out(shop, front)

    @pytest.mark.parametrize("command", ["FLUSHALL", "DEL orderq"])
    def test_by_losing_the_queue(self, shop, front, command):
        assert post_all(front, intents(8, "buyer")) == ["queued"] * 7 + ["busy"]
        shop.redis.execute_command(*command.split())
        shop.worker()
        eventually(lambda: front.get("/v1/intents/buyer0").status == 404, what="the lost intents are forgotten")
        self.assert_sells_out(shop, front)

    def test_by_a_flushall_under_a_running_worker(self, shop, front):
        shop.worker()
        decide(shop, intents(2), status=0)
        shop.redis.flushall()
        self.assert_sells_out(shop, front)

    def test_by_a_restock_in_plain_sql(self, shop, front):
        shop.worker()
        assert statuses(decide(shop, intents(20))).count("accepted") == 5
        shop.sql("UPDATE orderq.goods SET stock = stock + 5")  # back to the very value that was last polled
        self.assert_sells_out(shop, front, offered=10)

    def test_by_a_row_deleted_and_made_again(self, shop, front):
        assert post_all(front, intents(8)) == ["queued"] * 7 + ["busy"]
        shop.sql("DELETE FROM orderq.goods")
        shop.worker()
        shop.drain()
        assert set(shop.decisions().values()) == {"unknown_goods"}
        shop.add_goods(stock=5)
        self.assert_sells_out(shop, front)
