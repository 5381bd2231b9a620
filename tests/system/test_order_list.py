"""order list, for people, programs and spreadsheets."""

import csv
import decimal
import io
import json
import subprocess

import pytest

from ordering import basket, place
from shop import intent

META = '{"exact": 0.10000000000000000000001, "huge": 123456789012345678901234567890}'


@pytest.fixture
def orders(shop):
    """By intent. They were made on the first to the third of March."""
    shop.add_goods(currency="EUR")
    shop.add_goods("case", price="9.50", currency="EUR")
    shop.lpush(['{"id":"a","user_id":"ann","goods_id":"phone","meta":%s}' % META])
    place(shop, [intent("b", "bob", "case", quantity=2), basket("c", "ann", case=3, phone=1)])
    ids = dict(shop.sql("SELECT intent_id, id FROM orderq.orders"))
    for day, id in enumerate("abc", 1):
        shop.sql("UPDATE orderq.orders SET created_at = %s WHERE intent_id = %s", f"2027-03-0{day}Z", id)
    shop.sql("SELECT orderq.pay(%s, 'ch_1')", ids["b"])
    return ids


def csv_rows(shop, *arguments):
    return list(csv.DictReader(io.StringIO(shop.run("admin", "order", "list", "--csv", *arguments).stdout)))


def add_many(shop, count):
    shop.sql("""INSERT INTO orderq.orders (id, intent_id, user_id, goods_id, quantity, price)
                SELECT n, n, n %% 2, 'goods-' || n, 1, 5 FROM generate_series(1, %s) AS n""", count)


def test_each_form_has_every_order(shop, orders):
    assert shop.admin("order", "list") == [shop.admin("order", "show", id) for id in sorted(orders.values())]
    exact = json.loads(shop.run("admin", "order", "list", "--json").stdout, parse_float=decimal.Decimal)
    assert [order["meta"] for order in exact if order["meta"]] == [json.loads(META, parse_float=decimal.Decimal)]

    rows = csv_rows(shop)
    keys = "order_id user_id status goods_id quantity price order_total currency payment_ref".split()
    assert sorted(tuple(row[key] for key in keys) for row in rows) == sorted([
        (str(orders["a"]), "ann", "pending", "phone", "1", "199.00", "199.00", "EUR", ""),
        (str(orders["b"]), "bob", "paid", "case", "2", "9.50", "19.00", "EUR", "ch_1"),
        (str(orders["c"]), "ann", "pending", "case", "3", "9.50", "227.50", "EUR", ""),
        (str(orders["c"]), "ann", "pending", "phone", "1", "199.00", "227.50", "EUR", "")])
    assert "0.10000000000000000000001" in "".join(row["meta"] for row in rows)

    lines = [line.split() for line in shop.run("admin", "order", "list").stdout.splitlines()]
    assert len(lines) == 4
    assert [str(orders["c"]), "2027-03-03T00:00:00Z", "pending", "ann", "case=3", "phone=1", "227.50", "EUR"] in lines


def test_filters(shop, orders):
    for arguments, expected in {
        ("--goods", "case"): "bc", ("--user", "ann"): "ac", ("--status", "paid"): "b",
        ("--since", "2027-03-02 08:00 +08:00"): "bc", ("--until", "2027-03-02T00:00:00Z"): "a",
        ("--user", "ann", "--goods", "case", "--status", "pending"): "c", ("--user", "' OR true --"): "",
        ("--since", "2027-03-03 00:00 UTC", "--until", "2027-03-01 00:00 UTC"): "",
    }.items():
        assert "".join(sorted(order["intent_id"] for order in shop.admin("order", "list", *arguments))) == expected


def test_no_orders(shop):
    assert shop.run("admin", "order", "list").stdout == "No orders.\n"
    assert shop.run("admin", "order", "list", "--csv").stdout.startswith("order_id,")
    assert csv_rows(shop) == shop.admin("order", "list") == []


def test_bad_options_are_named(shop):
    for *arguments, cause in [("--status", "shipped", "pending, paid"), ("--since", "03/04/2027", "ambiguous"),
                              ("--until", "2027-03-01 10:00", "zone"), ("--user", "", "--user"),
                              ("--goods", "a\tb", "--goods"), ("--csv", "--json", "together")]:
        assert cause in shop.run("admin", "order", "list", *arguments, status=2).stderr


def test_a_buyers_text_never_becomes_a_formula(shop):
    shop.add_goods()
    place(shop, [intent(f"{start}1", f'{start}SUM("a",1)') for start in "=+-@"])
    assert sorted((row["intent_id"], row["user_id"]) for row in csv_rows(shop)) == [
        (f"'{start}1", f"'{start}SUM(\"a\",1)") for start in sorted("=+-@")]


def test_nor_does_it_where_a_spreadsheet_splits_at_something_else(shop):
    shop.add_goods()
    users = ["a;=1+1", 'b;"=1+1', "c; @d;-e", "d;e"]
    place(shop, [intent(f"i{n}", user, meta={"note": user}) for n, user in enumerate(users)])
    shop.sql("UPDATE orderq.orders SET user_id = user_id || E'\\t+1\\n=2' WHERE intent_id = 'i3'")
    assert sorted(row["user_id"] for row in csv_rows(shop)) == [
        "a;'=1+1", "b;'\"=1+1", "c;' @d;'-e", "d;e\t'+1\n'=2"]

    listed = shop.run("admin", "order", "list", "--csv").stdout
    for separator in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(listed), delimiter=separator) for cell in row]
        assert [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))] == [], separator


def test_pages_join_up_even_where_none_matches(shop):
    add_many(shop, 3000)
    assert [order["id"] for order in shop.admin("order", "list")] == list(range(1, 3001))
    assert [int(row["order_id"]) for row in csv_rows(shop, "--user", "1")] == list(range(1, 3001, 2))
    assert [order["id"] for order in shop.admin("order", "list", "--goods", "goods-2999")] == [2999]


def test_it_streams(shop):
    """While the pipe is full it has not read the last order, and so does not hold them all."""
    add_many(shop, 3000)
    with subprocess.Popen([shop.bin / "orderq-admin", "order", "list", "--json"], env=shop.environment(),
                          stdout=subprocess.PIPE, text=True) as listing:
        start = listing.stdout.readline()
        shop.sql("UPDATE orderq.orders SET user_id = 'late' WHERE id = 3000")
        assert json.loads(start + listing.stdout.read())[-1]["user_id"] == "late"
    assert listing.returncode == 0
