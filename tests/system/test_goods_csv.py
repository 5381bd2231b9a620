"""Goods files that are spreadsheets, on their way in and out."""

import csv
import io
import subprocess

from test_goods_file import apply, goods_file

YAML = """\
- {group: hall, offered: 5000}
- {group: day, per_user_limit: 2}
- {id: "007", name: 'Café, 12" wide', price: 1299.50, offered: 12000, on_sale: true, groups: [hall, day],
   starts_at: 2027-03-01 10:00 +08:00}
- {id: case, name: "'90s case", price: 9.90, offered: 5, on_sale: false}
"""
ROWS = [["id", "group", "name", "price", "offered", "on_sale", "per_user_limit", "groups", "starts_at"],
        ["", "hall", "", "", "5000", "", "", "", ""],
        ["", "day", "", "", "", "", "2", "", ""],
        ["007", "", 'Café, 12" wide', "1299.50", "12000", "true", "", "hall|day", "2027-03-01 10:00 +08:00"],
        ["case", "", "'90s case", "9.90", "5", "false", "", "", ""]]


def sheet(rows=ROWS, respelled={}, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(
        [respelled.get(cell, cell) for cell in row] for row in rows)
    return out.getvalue()


def apply_csv(shop, text, *arguments, name="goods.csv"):
    return shop.admin("goods", "apply", goods_file(shop, text, name), *arguments)


def refusal(shop, text):
    return shop.run("admin", "goods", "apply", goods_file(shop, text, "goods.csv"), status=2).stderr


def test_a_sheet_means_the_same_however_it_was_saved(shop):
    expected = apply(shop, YAML, "--dry-run")
    for text in [
        sheet(), "\ufeff" + sheet(lineterminator="\r\n"), sheet(lineterminator="\r").rstrip(), sheet(delimiter="\t"),
        sheet(quoting=csv.QUOTE_ALL), "".join("\t".join(row) + "\n" for row in ROWS),
        "sep=;\n" + sheet(respelled={"1299.50": "1299,50", "9.90": "9,90", "5": "5,00"}, delimiter=";"),
        sheet(respelled={"1299.50": "1.299,50", "12000": "12\u00a0000"}, delimiter=";"),
        sheet(respelled={"1299.50": "1,299.50", "true": "TRUE", "false": "FALSE", "hall|day": "hall | day"}),
        sheet(respelled={"id": " ID ", "on_sale": "On Sale", "per_user_limit": "Per-user\nlimit", "007": "007\u00a0"}),
        sheet([['Spring "sale"; prices, by id'], [], ["", ""], *(["", *row, "", ""] for row in ROWS), [""] * 12, []]),
    ]:
        assert apply_csv(shop, text, "--dry-run") == expected, text
    assert apply_csv(shop, sheet(delimiter="\t"), "--dry-run", name="GOODS.TSV") == expected
    assert shop.admin("goods", "apply", "--csv", "-", input=sheet()) == expected
    assert "add --csv" in shop.run("admin", "goods", "apply", "-", input="id,price\na,1\n", status=2).stderr


def test_an_empty_cell_keeps_and_null_clears(shop):
    apply(shop, YAML)
    assert apply_csv(shop, "id,name,groups,starts_at\n007,,,null") == [
        {"id": "007", "change": "updated", "fields": {"starts_at": {"from": "2027-03-01T02:00:00Z", "to": None}}}]


def test_what_is_doubtful_or_bad_gets_line_and_cause(shop):
    start = 'id,name,price,offered,starts_at\r\na,"two\r\nlines",1,1,\r\n\r\n'
    for row, cause in [
        ('b,B,"1,299",1,', '"1,299" is ambiguous'),
        ("b,B,1.299,1,", '"1.299" is ambiguous'),
        ("b,B,1,1.000,", '"1.000" is ambiguous'),
        ("b,B,\"'1,299\",1,", "price must be an amount"),
        ("b,B,1,299,1,", "6 cells, but the header has 5"),
        ('b,B,"1,29,9",1,', "price must be an amount"),
        ("b,B,1,1.5,", "offered must be a whole number"),
        ("b,B,1,1,03/04/2027", "the day or the month first"),
        ("b,B,1,1,2027-03-04 10:00", "with a zone"),
        ("1.23E+11,B,1,1,", "a spreadsheet has rounded"),
        ("b,B,1.28E+03,1,", "a spreadsheet has rounded"),
        (",B,1,1,", "no id"),
        ("a,B,1,1,", "first on line 2"),
        ("b,B,,1,", '"b" is new'),
        ('b,"B,1,1,\r\nc,C,1,1,', "starts with a quote"),
        ('b,"B,1,1,\r\nc,"C",1,1,', "starts with a quote"),
        ("b,Café,1,1,", "not UTF-8"),
    ]:
        message = refusal(shop, (start + row).encode("cp1252"))
        assert "goods.csv line 5: " in message and cause in message, row
    for text, cause in [
        ("id;price\na;1.299", "ambiguous"), ("id,Prize\na,1", 'unknown key "prize"'), ("id,ID\na,b", "two columns"),
        ("name,price\nA,1", "no id column"), ("a,A,1,1", "no header"), ("", "empty"), ("id,\na,5", "no heading"),
        ("id\na".encode("utf-16"), "not UTF-8"),
    ]:
        assert cause in refusal(shop, text), text
    assert refusal(shop, "id,price\n" + "".join(f"g{n},x\n" for n in range(30))).count("price must be") == 30
    assert shop.admin("goods", "list") == []


def test_three_decimals_are_read_where_they_cannot_be_thousands(shop):
    prices = {"'1.299": "1.299", "0.299": "0.299", "1299.000": "1299.000", "1.2990": "1.2990"}
    apply_csv(shop, "id,name,offered,price\n" + "".join(f"{n},A,1,{cell}\n" for n, cell in enumerate(prices)))
    assert [goods["price"] for goods in shop.admin("goods", "list")] == list(prices.values())


def test_a_listing_has_no_formula_and_applies_as_no_change(shop):
    texts = ["=1+1", "+1", "-1", "@a", "'=a", "''", "'a", " =a", "a ", "＝a", 'a,"b";c', "null", "1.23E+11",
             "a|b\\", "é", "a;=b", "a;'=b", "=a; -b;'c;", 'a;"@b']
    for text in texts:
        shop.sql("INSERT INTO orderq.groups (id, offered) VALUES (%s, 7)", text)
        shop.add_goods(text, name=text, sku=text, groups=[text], sold=2, price="1.299")
    shop.add_goods("terms", name="\t=a\r\n- b", groups=texts[:8], currency="EUR", on_sale=False, per_user_limit=2,
                   starts_at="2027-03-01 10:00:00.123456Z", ends_at="infinity", pay_within="1 day 1.5 seconds",
                   draw_at="2127-03-01 10:00Z", standby=200)

    def listing():
        command = [shop.bin / "orderq-admin", "goods", "list", "--csv"]
        return subprocess.check_output(command, env=shop.environment()).decode()  # as bytes, to keep each CR

    listed, described = listing(), shop.admin("goods", "list")
    rows = list(csv.reader(io.StringIO(listed, newline="")))
    assert len(rows) == 2 * len(texts) + 2
    assert [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@＝"))] == []
    assert apply_csv(shop, listed) == [] and shop.admin("goods", "list") == described

    shop.sql("DELETE FROM orderq.goods; DELETE FROM orderq.groups")
    apply_csv(shop, listed)
    assert listing() == listed
