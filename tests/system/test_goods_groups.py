"""Groups in a goods file, and in orderq-admin goods list."""

import concurrent.futures
import random

import pytest

from shop import intent
from test_goods_file import apply, goods_file, refusal

HALL = """\
- {id: adult, name: Adult, price: 80.00, currency: EUR, offered: 50, groups: [hall]}
- {group: hall, offered: 10, per_user_limit: 6}
- {id: child, name: Child, price: 40.00, currency: EUR, offered: 5, groups: [hall]}
"""


def groups(shop):
    return shop.sql("SELECT id, offered, per_user_limit FROM orderq.groups ORDER BY id")


def sell(shop, goods, units):
    shop.sql("UPDATE orderq.goods SET stock = stock - %s, sold = sold + %s WHERE id = %s", units, units, goods)


def test_groups_are_created_changed_and_listed(shop):
    foreseen = apply(shop, HALL, "--dry-run")
    assert groups(shop) == [] and apply(shop, HALL) == foreseen and apply(shop, HALL) == []
    assert foreseen[1] == {"group": "hall", "change": "created", "fields": {
        "offered": {"from": None, "to": 10}, "per_user_limit": {"from": None, "to": 6}}}

    sell(shop, "adult", 3)
    assert [(goods["id"], goods["currency"], goods["groups"], goods["available"])
            for goods in shop.admin("goods", "list")] == [("adult", "EUR", ["hall"], 7), ("child", "EUR", ["hall"], 5)]
    assert shop.run("admin", "goods", "list").stdout.splitlines()[-1].split() == ["hall", "10", "3", "7", "6"]

    path = goods_file(shop, "- {group: hall, offered: null}\n- {group: adult}\n"
                            "- {id: adult, groups: [adult, hall]}\n- {id: child, groups: null, currency: null}")
    assert shop.run("admin", "goods", "apply", path).stdout.splitlines() == [
        "updated group hall: offered 10 -> -", "created group adult", "updated adult: groups hall -> adult|hall",
        "updated child: currency EUR -> -, groups hall -> -", "2 of 2 goods and 2 of 2 groups changed."]
    assert groups(shop) == [("adult", None, None), ("hall", None, 6)]
    assert [goods["available"] for goods in shop.admin("goods", "list")] == [47, 5]


def test_bad_groups_get_line_and_cause(shop):
    for entry, cause in [
        ("{id: a, name: A, price: 1, offered: 1, groups: [hall, hal]}", 'unknown group "hal"'),
        ("{id: a, groups: [a, b, c, d, e, f, g, h, i]}", "past the 8 groups"),
        ("{id: a, groups: [hall, hall]}", "a second time"),
        ("{id: a, groups: [[hall]]}", "has an id that is not"),
        ("{id: a, groups: {hall: 1}}", "a list of groups"),
        ("{id: a, group: hall}", "write groups"),
        ("{group: hall}", 'repeated group "hall", first on line 2'),
        ("{group: b, price: 1}", "a group has group, offered, per_user_limit"),
        ("{group: b, offered: -1}", "offered must be"),
        ("{group: b, per_user_limit: 0}", "per_user_limit must be"),
    ]:
        message = refusal(shop, f"{HALL}- {entry}\n")
        assert "line 4: " in message and cause in message, entry
    assert groups(shop) == shop.admin("goods", "list") == []


@pytest.mark.parametrize("arguments", [[], ["--dry-run"]])
def test_a_group_cannot_offer_less_than_its_goods_have_sold(shop, arguments):
    apply(shop, HALL)
    sell(shop, "adult", 6)
    shop.add_goods("vip", sold=5)
    before = shop.admin("goods", "list"), groups(shop)
    for text, cause in [
        ("- {id: child, price: 1}\n- {group: hall, offered: 5}", 'line 2: group "hall" has sold 6 units'),
        ("- {group: hall, offered: 10}\n- {id: vip, groups: [hall]}", 'line 2: with the goods that join it, group '
                                                                      '"hall" has sold 11 units'),
        ("- {group: box, offered: 4}\n- {id: vip, groups: [box]}", 'group "box" has sold 5 units'),
    ]:
        assert cause in refusal(shop, text, *arguments, status=1)
    assert (shop.admin("goods", "list"), groups(shop)) == before

    swap = "- {group: hall, offered: 5}\n- {id: vip, groups: [hall]}\n- {id: adult, groups: []}"
    assert len(apply(shop, swap, *arguments)) == 3


def test_an_offered_that_was_applied_before_leaves_the_capacity_alone(shop):
    apply(shop, HALL)
    shop.sql("UPDATE orderq.groups SET offered = 30")
    sell(shop, "adult", 20)
    printed = shop.run("admin", "goods", "apply", goods_file(shop, HALL)).stdout
    assert 'group "hall" is still 10' in printed and "30 are offered" in printed
    assert groups(shop) == [("hall", 30, 6)]
    apply(shop, "- {group: hall, offered: 25}")
    assert groups(shop) == [("hall", 25, 6)]


def test_regrouping_in_mid_sale_never_deadlocks(shop):
    chance, ids, names = random.Random(1), "abcd", ["w", "x", "y", "z"]

    def regroup():
        entries = [f"- {{id: {id}, name: G, price: 1, offered: 9000, groups: {chance.sample(names, 2)}}}\n"
                   for id in ids]
        entries += [f"- {{group: {name}, offered: {chance.randrange(50000, 60000)}}}\n" for name in names]
        apply(shop, "".join(chance.sample(entries, len(entries))))

    def cancel_some():
        for id, in shop.sql("SELECT id FROM orderq.orders WHERE status = 'pending' LIMIT 10"):
            shop.sql("SELECT orderq.cancel(%s)", id)

    regroup()
    shop.worker(worker_batch_size=5)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        for wave in range(6):
            shop.lpush(intent(f"{wave}-{n}", goods=chance.choice(ids)) for n in range(150))
            cancelling = pool.submit(cancel_some)
            regroup()
            cancelling.result()
    shop.drain()
    shop.check_books(**dict.fromkeys(ids, 9000))
    assert shop.value("SELECT deadlocks FROM pg_stat_database WHERE datname = current_database()") == 0
