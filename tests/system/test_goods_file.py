"""orderq-admin goods apply: what a file means, and what it does to a sale."""

import concurrent.futures
import re

import pytest

from servers import ROOT, eventually
from shop import intent

PHONE = """\
- id: phone
  name: Phone X
  price: 199.00
  offered: 100
  on_sale: true
  per_user_limit: 1
  pay_within: 90m
  starts_at: 2027-03-01T10:00:00+08:00
"""
PHONE_LISTED = {"id": "phone", "name": "Phone X", "sku": None, "price": "199.00", "offered": 100, "sold": 0,
                "stock": 100, "on_sale": True, "starts_at": "2027-03-01T02:00:00Z", "ends_at": None,
                "per_user_limit": 1, "pay_within": "1h30m", "currency": None, "groups": [], "available": 100,
                "draw_at": None, "standby": None}


def goods_file(shop, text, name="goods.yaml"):
    path = shop.folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def apply(shop, text, *arguments):
    return shop.admin("goods", "apply", goods_file(shop, text), *arguments)


def refusal(shop, text, *arguments, status=2):
    return shop.run("admin", "goods", "apply", goods_file(shop, text), *arguments, status=status).stderr


def test_the_sample_applies(shop):
    assert "headphones-2030-03" in shop.run("admin", "goods", "apply", ROOT / "config/goods.yaml").stdout
    assert shop.stock("phone") == 100


def test_it_reports_what_it_changed_and_keeps_what_is_left_out(shop):
    [created] = apply(shop, PHONE)
    assert (created["id"], created["change"]) == ("phone", "created")
    assert shop.admin("goods", "list") == [PHONE_LISTED]

    assert apply(shop, "- {id: phone, name: Phone X, price: 179.50, per_user_limit: null}") == [
        {"id": "phone", "change": "updated",
         "fields": {"price": {"from": "199.00", "to": "179.50"}, "per_user_limit": {"from": 1, "to": None}}}]
    assert shop.admin("goods", "list") == [{**PHONE_LISTED, "price": "179.50", "per_user_limit": None}]


def test_a_dry_run_tells_the_same_and_changes_nothing(shop):
    shop.add_goods(stock=5)
    before = shop.admin("goods", "list")
    text = PHONE + "- {id: case, name: Case, price: 9, offered: 1}"
    foreseen = apply(shop, text, "--dry-run")
    assert shop.admin("goods", "list") == before
    assert len(foreseen) == 2 and apply(shop, text) == foreseen


def test_every_usual_spelling_means_the_same(shop):
    apply(shop, PHONE)
    start = "2027-03-01T10:00:00+08:00"
    spellings = ["\ufeff" + PHONE, PHONE.replace("\n", "\r\n"), PHONE.encode("utf-16"), f"---\n{PHONE}...\n"] + [
        PHONE.replace(*respelling) for respelling in [
            ("199.00", '"199.00"'), ("100", "' 100'"), ("true", "Yes"), ("90m", "1.5 hours"),
            (start, "2027-03-01 10:00 +08:00"), (start, "2027/3/1 2:00 UTC"), (start, "2027-03-01t02:00:00.000z"),
            (start, "2027-02-28 22:30:00-0330"), (start, "2027-03-01 10:00 GMT+8")]]
    for text in spellings:
        assert apply(shop, text) == [], text


def test_ids_and_prices_are_taken_as_written(shop):
    apply(shop, "- {id: 007, name: no, price: 123456789012345678.10, offered: 010, on_sale: no}")
    assert shop.sql("SELECT id, name, price::text, stock, on_sale FROM orderq.goods") == [
        ("007", "no", "123456789012345678.10", 10, False)]


def test_a_bad_file_gets_line_and_cause_and_changes_nothing(shop):
    for entry, cause in [
        ("{id: a, ofered: 5}", 'unknown key "ofered"'),
        ("{id: a, stock: 5}", "write offered"),
        ("{id: a, price: 1,299.00}", "a comma ends a value"),
        ("{id: a, price: $5}", "price must be an amount"),
        ("{id: a, price: }", "price has no value"),
        ("{id: a, offered: -1}", "offered must be a whole number"),
        ("{id: a, offered: 1.000}", "offered must be a whole number"),
        ("{id: a, on_sale: maybe}", "true or false"),
        ("{id: a, per_user_limit: 0}", "per_user_limit must be null, or"),
        ("{id: a, pay_within: 15}", "with a unit"),
        ("{id: a, starts_at: 2027-03-01 10:00}", "with a zone"),
        ("{id: a, starts_at: 2027-02-30 10:00Z}", "starts_at must be a date"),
        ("{id: a, starts_at: 01/03/2027 10:00Z}", "the day or the month first"),
        ("{id: a, standby: 0}", "from 1 to 1000000,"),
        ("{id: a, standby: 1000001}", "from 1 to 1000000,"),
        ("{id: a, currency: euro}", "three capital letters"),
        ("{id: a, name: [x]}", "single value"),
        ('{id: "a\\tb"}', "control characters"),
        ("{name: A}", "no id"),
        ("{id: phone}", "first on line 1"),
        ("phone", "expected a goods"),
        ("{id: a, name: A, price: 1}", '"a" is new'),
        ("{id: a, name: A, price: 1, offered: 1, starts_at: 2027-03-01 10:00Z, ends_at: 2027-03-01 11:00+08}",
         "must be later than starts_at"),
    ]:
        message = refusal(shop, f"{PHONE}- {entry}\n")
        assert "goods.yaml line 9: " in message and cause in message, entry
    assert "empty" in refusal(shop, "")
    assert "expected a list" in refusal(shop, "id: phone")
    assert shop.admin("goods", "list") == []


def test_a_draw_must_fall_within_the_window(shop):
    apply(shop, PHONE + "  ends_at: 2027-03-01 03:00Z\n  draw_at: 2027-03-01 03:00Z\n  standby: 1000000")
    assert shop.admin("goods", "list")[0].items() >= {"draw_at": "2027-03-01T03:00:00Z", "standby": 1000000}.items()
    for terms, cause in [("draw_at: 2027-03-01 02:00Z", "must be later than starts_at"),
                         ("starts_at: 2027-03-01 03:00Z, ends_at: null", "must be later than starts_at"),
                         ("draw_at: 2027-03-01 03:00:01Z", "must not be later than ends_at"),
                         ("ends_at: 2027-03-01 02:30Z", "must not be later than ends_at"),
                         ("draw_at: infinity, ends_at: null", "must be a date and time")]:
        message = refusal(shop, f"- {{id: phone, {terms}}}")
        assert 'line 1: draw_at of "phone"' in message and cause in message, terms
    apply(shop, "- {id: phone, draw_at: null, standby: null}")
    assert shop.sql("SELECT draw_at, standby FROM orderq.goods") == [(None, None)]


def test_every_bad_entry_is_reported_up_to_a_hundred(shop):
    message = refusal(shop, "- {id: a, price: x, offered: y}\n- {id: b, name: B, price: 1, offered: 1}\n"
                            "- {id: c, name: C}\n- {group: g, offered: z}\n"
                            "- {id: d, name: D, price: 1, offered: 1, groups: [g]}\n- 5")
    assert sorted(re.findall(r"line (\d+):", message)) == ["1", "1", "3", "4", "6"]
    for entry in "- {id: g%d, price: x}\n", "- {id: g%d}\n":
        message = refusal(shop, "".join(entry % n for n in range(150)))
        assert message.count(" line ") == 100 and "stopped after 100" in message
    assert shop.admin("goods", "list") == []


def test_a_file_past_the_limits_is_refused(shop):
    assert "larger than 64 MiB" in refusal(shop, b"#" * (64 * 2**20 + 1))
    assert "more than 10000 values" in refusal(shop, "- {id: a, groups: [" + "a," * 10000 + "]}")


def test_it_reads_standard_input(shop):
    shop.admin("goods", "apply", "-", input=PHONE)
    assert shop.admin("goods", "list") == [PHONE_LISTED]
    assert "standard input line 1: " in shop.run("admin", "goods", "apply", "-", input="- 5", status=2).stderr


@pytest.mark.parametrize("arguments", [[], ["--dry-run"]])
def test_fewer_offered_than_sold_refuses_the_whole_file(shop, arguments):
    shop.add_goods(stock=3, sold=7)
    text = "- {id: case, name: Case, price: 9, offered: 1}\n- {id: phone, offered: 6}"
    assert 'line 2: "phone" has sold 7 units' in refusal(shop, text, *arguments, status=1)
    assert shop.sql("SELECT id, stock FROM orderq.goods") == [("phone", 3)]


def test_it_counts_a_sale_that_commits_while_it_waits(shop):
    shop.add_goods(stock=10)
    with concurrent.futures.ThreadPoolExecutor() as pool, shop.connect(autocommit=False) as sale:
        sale.execute("UPDATE orderq.goods SET stock = stock - 4, sold = sold + 4")
        applying = pool.submit(refusal, shop, "- {id: phone, offered: 3}", status=1)
        eventually(lambda: shop.value("""SELECT count(*) FROM pg_stat_activity
                                         WHERE datname = current_database() AND wait_event_type = 'Lock'"""))
        sale.commit()
        assert "has sold 4 units" in applying.result()


def test_applying_again_in_mid_sale_changes_nothing(shop):
    text = "- {id: phone, name: Phone, price: 199.00, offered: 600}\n- {id: case, name: Case, price: 9, offered: 5000}"
    apply(shop, text)
    shop.worker(worker_batch_size=5)
    for wave in range(5):
        shop.lpush(intent(f"{wave}-{n}", goods=("phone", "case")[n % 2]) for n in range(400))
        assert apply(shop, text) == []
    shop.drain()
    shop.check_books(phone=600, case=5000)
    assert (shop.stock("phone"), shop.stock("case")) == (0, 4000)


def test_ten_thousand_goods(shop):
    def catalogue(offered):
        return "".join(f"- {{id: g{n}, name: G, price: 1.00, offered: {offered}}}\n" for n in range(10000))

    assert len(apply(shop, catalogue(5))) == len(apply(shop, catalogue(6))) == 10000
    assert shop.value("SELECT sum(stock) FROM orderq.goods") == 60000
    assert [goods["id"] for goods in shop.admin("goods", "list")] == sorted(f"g{n}" for n in range(10000))
