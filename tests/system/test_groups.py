"""Groups: one capacity and one limit over several goods, whatever the workers and the operator do."""

import datetime
import itertools
import random

import psycopg
import pytest

from buying import at_once, await_lock_waiter, await_reading, decide, decide_past_the_gate, ready_workers, statuses
from clerk import Clerk
from servers import eventually
from shop import basket, intent


@pytest.fixture
def hall(shop):
    shop.add_group("hall", offered=4, per_user_limit=3)
    shop.add_goods("adult", price="80.00", currency="EUR", groups=["hall"])
    shop.add_goods("child", 2, price="40.00", currency="EUR", groups=["hall"])
    shop.add_goods("parking", currency="EUR")
    return shop


def verdicts(replies):
    return [(reply["status"], reply.get("group")) for reply in replies]


def test_goods_count_together_for_capacity_and_limit(hall):
    hall.worker()
    replies = decide_past_the_gate(hall, [
        basket(1, "adult=3", "child=2"), basket(2, "adult=2", "child=2"),
        basket(3, "adult", "child", "parking=9", user="ann"),
        intent(4, "ann", "adult", quantity=2), intent(5, "ann", "child"), intent(6, goods="child"),
        intent(7, goods="adult"), intent(8, goods="adult"), intent(9, goods="parking")])

    assert verdicts(replies) == [
        ("sold_out", "hall"), ("limit_reached", "hall"), ("accepted", None), ("limit_reached", "hall"),
        ("accepted", None), ("sold_out", None), ("accepted", None), ("sold_out", "hall"), ("accepted", None)]
    hall.check_books(adult=100, child=2, parking=100)


def test_a_groups_limit_counts_paid_orders_and_not_cancelled_ones(hall):
    hall.sql("UPDATE orderq.groups SET offered = NULL")
    hall.worker()
    paid, cancelled = decide(hall, [basket(1, "adult", "parking", user="ann"), basket(2, "child=2", user="ann")])
    assert statuses(decide(hall, [intent(3, "ann", "adult")])) == ["limit_reached"]
    hall.sql("SELECT orderq.pay(%s), orderq.cancel(%s)", paid["order_id"], cancelled["order_id"])
    assert statuses(decide(hall, [intent(4, "ann", "adult", quantity=3), intent(5, "ann", "adult", quantity=2)])) == [
        "limit_reached", "accepted"]


def test_one_buyers_sizes_on_different_workers_give_one_order(shop):
    sizes = [f"size-{number}" for number in range(12)]
    shop.add_group("shoe", per_user_limit=1)
    for size in sizes:
        shop.add_goods(size, groups=["shoe"])
    ready_workers(shop, 3, worker_batch_size=1)
    replies = decide_past_the_gate(shop, [intent(n, f"buyer-{n // 4}", sizes[n % 12]) for n in range(240)])

    assert shop.sql("SELECT count(*) FROM orderq.orders GROUP BY user_id") == [(1,)] * 60
    assert set(verdicts(replies)) == {("accepted", None), ("limit_reached", "shoe")}


def test_a_goods_brings_its_sales_when_it_joins_and_takes_them_when_it_leaves(hall):
    hall.worker()
    decide(hall, [intent(1, "ann", "parking", quantity=3)], status=0)
    hall.sql("UPDATE orderq.goods SET groups = '{hall}' WHERE id = 'parking'")
    replies = decide_past_the_gate(hall, [intent(2, "ann", "adult"), basket(3, "adult=2"), basket(4, "adult")])
    assert verdicts(replies) == [("limit_reached", "hall"), ("sold_out", "hall"), ("accepted", None)]
    hall.sql("UPDATE orderq.goods SET groups = '{}' WHERE id = 'parking'")
    assert statuses(decide_past_the_gate(hall, [intent(5, "ann", "adult", quantity=3)])) == ["accepted"]


@pytest.mark.parametrize("change, goods, expected", [
    ("UPDATE orderq.groups SET offered = 1", "adult", ["accepted", "sold_out"]),
    ("UPDATE orderq.groups SET per_user_limit = 1", "adult", ["accepted", "limit_reached"]),
    ("INSERT INTO orderq.goods (id, name, price, stock, sold, groups) VALUES ('box', '', 1, 0, 3, '{hall}')", "adult",
     ["accepted", "sold_out"]),
    ("INSERT INTO orderq.groups VALUES ('yard', 1); UPDATE orderq.goods SET groups = '{yard}' WHERE id = 'parking'",
     "parking", ["accepted", "sold_out"]),
])
def test_a_change_between_reading_and_writing_is_obeyed(hall, change, goods, expected):
    hall.lpush([intent(id, "ann", goods) for id in "ab"])
    with hall.connect(autocommit=False) as operator:
        operator.execute(change)
        hall.worker()
        await_lock_waiter(hall)
    hall.drain()
    assert statuses(map(hall.result, "ab")) == expected


def test_plain_sql_cannot_break_a_group(hall):
    hall.worker()
    decide(hall, [basket(1, "adult", "child")], status=0)
    for number in range(9):
        hall.add_group(str(number))
    before = hall.sql("TABLE orderq.groups"), hall.sql("TABLE orderq.goods")

    for statement, cause in {
        "UPDATE orderq.goods SET groups = '{hall,hal}'": 'unknown group "hal"',
        "UPDATE orderq.goods SET groups = '{NULL}'": "unknown group",
        "INSERT INTO orderq.goods (id, name, price, stock, groups) VALUES ('x', '', 1, 1, '{adult}')":
            'goods "x" names the unknown group "adult"',
        "UPDATE orderq.goods SET groups = '{0,1,2,3,4,5,6,7,8}'": "at_most_8",
        "UPDATE orderq.goods SET groups = '{{0},{1}}'": "at_most_8",
        "UPDATE orderq.goods SET currency = 'eur'": "three_capital_letters",
        "DELETE FROM orderq.goods WHERE id = 'child'": "has orders",
        "DELETE FROM orderq.groups": 'group "hall" has the goods',
        "TRUNCATE orderq.groups": 'group "hall" has the goods',
        "UPDATE orderq.groups SET id = 'x' WHERE id = 'hall'": 'group "hall" has the goods',
        "UPDATE orderq.groups SET offered = 1": 'group "hall" has sold 2 units',
        "UPDATE orderq.groups SET offered = -1": "never_negative",
        "UPDATE orderq.groups SET per_user_limit = 0": "is_positive",
        "INSERT INTO orderq.groups VALUES ('')": "1_to_128_bytes",
    }.items():
        with pytest.raises(psycopg.IntegrityError, match=cause):
            hall.sql(statement)
    assert (hall.sql("TABLE orderq.groups"), hall.sql("TABLE orderq.goods")) == before

    hall.sql("UPDATE orderq.groups SET offered = 2; UPDATE orderq.goods SET groups = '{0,1,2,3,4,5,6,7}';"
             "DELETE FROM orderq.groups WHERE id = 'hall'")


@pytest.mark.parametrize("first, second", itertools.permutations([
    "UPDATE orderq.goods SET groups = '{yard}'", "DELETE FROM orderq.groups WHERE id = 'yard'"]))
def test_a_group_cannot_be_joined_and_deleted_at_once(hall, first, second):
    hall.add_group("yard")
    with hall.connect(autocommit=False) as operator, pytest.raises(psycopg.errors.ForeignKeyViolation):
        operator.execute(first)
        at_once(lambda: hall.sql(second), lambda: await_lock_waiter(hall) or operator.commit())


def test_the_shops_role_reads_groups_and_items(hall):
    with psycopg.connect(hall.role("grant_shop"), autocommit=True) as connection:
        assert connection.execute("SELECT id, offered, per_user_limit FROM orderq.groups").fetchone() == ("hall", 4, 3)
        assert connection.execute("TABLE orderq.order_items").fetchall() == []
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            connection.execute("UPDATE orderq.groups SET offered = 5")


def test_audit_names_what_is_wrong_with_a_group(hall):
    hall.worker()
    decide(hall, [basket(1, "adult=2", "child", user="ann")], status=0)
    hall.sql("""SET session_replication_role = replica; UPDATE orderq.groups SET offered = 2, per_user_limit = 2;
                UPDATE orderq.goods SET groups = '{lost}' WHERE id = 'parking'""")
    assert {(each["fault"], each["subject"]) for each in hall.admin("audit", status=1)} == {
        ("over_capacity", "group hall"), ("over_limit", "user ann"), ("missing_group", "goods parking")}


def test_the_front_shows_what_is_available(hall):
    hall.add_group("empty")
    hall.worker()
    front = hall.front()
    decide(hall, [intent(1, goods="adult")], status=0)

    adult = await_reading(front, "adult", stock=99, available=3, price="80.00", currency="EUR")
    await_reading(front, "child", stock=2, available=2)
    await_reading(front, "parking", available=100)
    as_of, now = (datetime.datetime.fromisoformat(adult[key]) for key in ("as_of", "now"))
    assert datetime.timedelta(0) <= now - as_of < datetime.timedelta(seconds=30)

    def listed(group):
        return [(each["id"], each["available"]) for each in front.get(f"/v1/goods?group={group}").json["goods"]]

    assert (listed("hall"), listed("empty")) == ([("adult", 3), ("child", 2)], [])
    assert front.get("/v1/goods?group=adult").status == 404
    hall.sql("UPDATE orderq.goods SET groups = CASE id WHEN 'child' THEN '{}' ELSE '{hall}' END::text[]")
    eventually(lambda: listed("hall") == [("adult", 3), ("parking", 3)], what="the list follows")


def test_the_gate_refuses_for_a_full_group_with_no_worker(hall):
    worker, front = hall.worker(), hall.front()
    decide(hall, [intent(id, goods="adult", quantity=2) for id in "ab"], status=0)
    await_reading(front, "child", available=0)
    assert worker.stop() == 0

    replies = [front.post(wish).json for wish in (intent(1, goods="child"), basket(2, "parking", "child"))]
    assert verdicts(replies) == [("sold_out", "hall")] * 2
    assert hall.redis.llen("orderq") == 0


@pytest.mark.parametrize("change", [
    "SELECT orderq.cancel(min(id)) FROM orderq.orders",
    "UPDATE orderq.orders SET expires_at = now() WHERE intent_id = 'a'",
    "UPDATE orderq.groups SET offered = 5",
    "UPDATE orderq.groups SET offered = NULL",
    "UPDATE orderq.goods SET groups = '{}' WHERE id = 'adult'",
    "UPDATE orderq.goods SET groups = '{}' WHERE id = 'child'",
    "UPDATE orderq.goods SET groups = '{}'; DELETE FROM orderq.groups",
])
def test_the_gate_stops_refusing_when_any_goods_of_the_group_has_room(hall, change):
    hall.worker()
    front = hall.front()
    decide(hall, [basket(id, "adult=2", "parking") for id in "ab"], status=0)
    await_reading(front, "child", available=0)
    assert front.post(intent("c", goods="child")).status == 409

    hall.sql(change)
    eventually(lambda: front.post(intent("c", goods="child"), wait=20).status == 200, what="the gate lets it in")


@pytest.mark.parametrize("change", ["SELECT orderq.cancel(min(id)) FROM orderq.orders",
                                    "UPDATE orderq.groups SET offered = 6"])
def test_the_gate_hears_of_room_that_was_made_before_a_siblings_change_and_committed_after(hall, change):
    hall.worker()
    front = hall.front()
    decide(hall, [intent(id, goods="adult", quantity=2) for id in "ab"], status=0)
    with hall.connect(autocommit=False) as slow:
        slow.execute(change)
        hall.sql("UPDATE orderq.goods SET price = 5 WHERE id = 'child'")
        await_reading(front, "child", price="5", available=0)
    await_reading(front, "child", available=2)


def random_catalog(chance):
    groups = {"north": {"offered": 260}, "south": {"offered": 330, "per_user_limit": 5}, "few": {"offered": 40},
              "once": {"per_user_limit": 3}}
    goods = {f"g{number}": {"stock": chance.choice([15, 90, 200, 10_000]), "per_user_limit": chance.choice([3, 4, 99]),
                            "groups": chance.sample(list(groups), number % 3)} for number in range(9)}
    return Clerk(goods, groups)


def random_wish(chance, id, buyer):
    items = [f"g{chance.randrange(9)}={chance.choice([1, 1, 1, 2, 3])}" for _ in range(chance.randint(1, 3))]
    wish = basket(id, *items, *["missing"] * (chance.random() < 0.02), user=buyer)
    return {"id": id, "user_id": buyer, **wish["items"][0]} if chance.random() < 0.3 else wish


@pytest.mark.parametrize("seed, batch_size, kills", [(1, 3, 0), (2, 7, 2), (3, 25, 0)])
def test_three_workers_decide_baskets_as_one_clerk_would(shop, seed, batch_size, kills):
    """Each buyer has one intent in the queue at a time, and comes back in the next wave to meet the limits."""
    chance = random.Random(seed)
    clerk = random_catalog(chance)
    clerk.stock_up(shop)
    workers = ready_workers(shop, 3, worker_batch_size=batch_size)
    expected = {}

    for wave, buyers in enumerate([120, 500]):
        wanted = [random_wish(chance, f"{wave}-{buyer}", buyer) for buyer in range(buyers)]
        expected |= {wish["id"]: clerk.decide(wish) for wish in wanted}
        shop.lpush(wanted)
        for depth in sorted(chance.sample(range(200, 450), kills * wave), reverse=True):
            eventually(lambda: shop.redis.llen("orderq") <= depth, 60, "the sale goes on", interval=0.001)
            workers.pop(0).kill()
            workers.append(shop.worker(worker_batch_size=batch_size))
        shop.drain(90)

    decided = shop.decisions()
    assert {id: (decided.get(id), right) for id, right in expected.items() if decided.get(id) not in right} == {}
    assert set(decided.values()) == {"accepted", "sold_out", "limit_reached", "unknown_goods"}
    shop.check_books(**{id: row["stock"] for id, row in clerk.goods.items()})
    assert shop.admin("audit") == []


def test_opposite_baskets_cancels_expiry_and_goods_apply_never_deadlock(shop):
    shop.add_group("x", offered=10 ** 6)
    shop.add_group("y", offered=10 ** 6, per_user_limit=100)
    shop.add_goods("A", 10 ** 5, groups=["y", "x"])
    shop.add_goods("B", 10 ** 5, groups=["x", "y"])
    shop.add_goods("C", 10 ** 5, groups=["y"], pay_within="50 ms")
    # So that a deadlock is found and counted before a write gives up waiting.
    shop.sql(f"ALTER DATABASE {shop.database} SET deadlock_timeout = '20ms'")
    workers = ready_workers(shop, 3, worker_batch_size=40, worker_lanes=2)

    def buy(round):
        shop.lpush(basket(f"{round}-{n}", *["AB", "BA", "CBA", "C"][n % 4]) for n in range(500))
        shop.drain(60)

    def cancel():
        with shop.connect() as connection:
            for id, in connection.execute("SELECT id FROM orderq.orders WHERE status = 'pending' "
                                          "ORDER BY random() LIMIT 40").fetchall():
                connection.execute("SELECT orderq.cancel(%s)", [id])

    def apply(round):
        """Every other file is in reverse, and has C in the other group."""
        entries = [f"- {{id: {id}, name: {id}, price: {round}}}\n" for id in "AB"]
        entries += [f"- {{id: C, name: C, price: 1, groups: [{'xy'[round % 2]}]}}\n"]
        entries += [f"- {{group: {id}, offered: {10 ** 6 + round + 1}}}\n" for id in "xy"]
        (shop.folder / "goods.yaml").write_text("".join(entries[::(-1) ** round]))
        shop.admin("goods", "apply", shop.folder / "goods.yaml")

    for round in range(12):
        at_once(lambda: buy(round), cancel, cancel, lambda: apply(round))
    eventually(lambda: shop.stock("C") == 10 ** 5, 60, "the holds run out")
    assert [worker.stop() for worker in workers] == [0] * 3
    eventually(lambda: shop.value("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()") == 1,
               what="every backend has reported its counts")

    assert shop.value("SELECT deadlocks FROM pg_stat_database WHERE datname = current_database()") == 0
    assert len(shop.winners()) == 6000
    assert {"cancelled", "expired"} <= {status for status, in shop.sql("SELECT status FROM orderq.orders")}
    shop.check_books(A=10 ** 5, B=10 ** 5, C=10 ** 5)


@pytest.mark.parametrize("change, expected", [
    ("UPDATE orderq.goods SET price = 90", ("accepted", "90")),
    ("UPDATE orderq.goods SET on_sale = false", ("not_on_sale", None)),
    ("UPDATE orderq.goods SET stock = 0", ("sold_out", None)),
    ("UPDATE orderq.groups SET offered = 3", ("sold_out", None)),
    ("UPDATE orderq.goods SET draw_at = now() + '1 hour'", ("entered", None)),
])
def test_a_change_between_two_quick_batches_is_obeyed(hall, change, expected):
    hall.worker()
    decide(hall, [intent("a", goods="adult", quantity=3)], status=0)
    hall.sql(change)
    hall.lpush([intent("b", goods="adult")])
    reply = eventually(lambda: hall.result("b"))
    assert (reply["status"], reply.get("price")) == expected


def test_room_made_between_two_quick_batches_is_sold(hall):
    hall.worker()
    decide(hall, [intent(id, goods="adult", quantity=2) for id in "ab"], status=0)
    hall.sql("UPDATE orderq.groups SET offered = 5")
    assert statuses(decide_past_the_gate(hall, [intent("c", goods="adult")])) == ["accepted"]
