"""A bad entry is named and set aside, and costs its neighbours nothing."""

import json

import pytest

from buying import decide, intents, statuses
from shop import intent, json_lines

LIMIT = 16 * 1024


def entry(members):
    return '{"id":"bad","user_id":"u","goods_id":"phone",' + members + "}"


def basket(items):
    return json.dumps({"id": "bad", "user_id": "u", "items": items})


def entry_of_size(size):
    return entry('"meta":{"pad":"%s"}' % ("x" * (size - len(entry('"meta":{"pad":""}')))))


# Each entry, and what the explanation must mention. "\udcff" stands for the byte 0xff.
BAD_ENTRIES = [
    ('{"id":"bad","user_id":', "not valid JSON"),
    ("hello", "not valid JSON"),
    ("42", "must be a JSON object"),
    (entry('"quantity":1') + " x", "not valid JSON"),
    (entry('"meta":{"a":"\udcff"}'), "UTF-8"),
    (entry('"meta":{"a":"\0"}'), "NUL"),
    (entry(r'"meta":{"a":"\u0000"}'), "NUL"),
    (entry(r'"meta":{"a":"\ud800"}'), "Unicode"),
    (entry('"qty":2'), '"qty" is an unknown field'),
    (entry('"quantity":1,"quantity":2'), "duplicate"),
    *((entry(f'"quantity":{wrong}'), '"quantity" must be a whole number')
      for wrong in ("0", "-1", "1.5", "1000001", '"two"', "true", "1" * 30)),
    (entry('"meta":"text"'), '"meta" must be an object'),
    (entry('"meta":' + '{"a":' * 100 + "1" + "}" * 100), "nested"),
    (entry('"meta":{"a":' + "[" * 5000 + "]" * 5000 + "}"), "nested"),
    (entry('"meta":{"a":[%s]}' % ",".join(["1e-16000"] * 1500)), "16 KiB"),
    (entry('"max_price":-1'), '"max_price" must be an amount'),
    (entry('"items":[{"goods_id":"phone"}]'), 'cannot stand beside "items"'),
    (basket([]), "1 to 50 items"),
    (basket([{"goods_id": number} for number in range(51)]), "1 to 50 items"),
    (basket([{"goods_id": "a"}, {"goods_id": "b", "qty": 1}]), 'item 2: "qty" is an unknown field'),
    (basket([{"goods_id": "a", "quantity": 600000}] * 2), "item 2: \"quantity\" brings the sum"),
    (entry('"queued_at":"noon"'), '"queued_at"'),
    (entry_of_size(2 * LIMIT), "too large"),
    (entry_of_size(100 * LIMIT), "too large"),
    ('{"user_id":"u","goods_id":"phone"}', '"id" is required'),
    ('{"id":"bad","goods_id":"phone"}', '"user_id" is required'),
    ('{"id":"bad","user_id":"u"}', '"goods_id" is required'),
    (json.dumps(intent("bad", "")), '"user_id" must be 1 to 128 bytes'),
    (json.dumps(intent("bad", "é" * 65)), '"user_id" must be 1 to 128 bytes'),
    (json.dumps(intent("bad", 1.5)), '"user_id" must be a string or an integer'),
    (json.dumps(intent("bad", goods="a\nb")), '"goods_id" must not contain control'),
]


def among_good_entries(bad_entries):
    """A good entry before, between and after the bad ones."""
    good = [json.dumps(each) for each in intents(len(bad_entries) + 1)]
    return [each for pair in zip(good, bad_entries) for each in pair] + good[-1:]


def assert_every_neighbour_won(shop, bad_entries):
    assert shop.decisions() == {each["id"]: "accepted" for each in intents(len(bad_entries) + 1)}
    shop.check_books(phone=100)


def test_the_producer_names_line_field_and_cause_and_goes_on(shop):
    cases = [*BAD_ENTRIES, (entry('"queued_at":1800000000000'), '"queued_at" is stamped by the producer')]
    lines = among_good_entries([bad for bad, _ in cases])
    replies = shop.producer("push", "-", input="\n".join(lines), status=2)

    assert statuses(replies) == ["queued", "invalid"] * len(cases) + ["queued"]
    assert [reply["line"] for reply in replies[1::2]] == list(range(2, len(lines), 2))
    for reply, (_, cause) in zip(replies[1::2], cases):
        assert cause in reply["error"]
    assert shop.redis.llen("orderq") == len(cases) + 1


def test_a_bad_lpush_becomes_a_dead_letter_with_its_exact_bytes(shop):
    cases = [*BAD_ENTRIES, ("", "empty"), (json.dumps([intent("bad")]), "not an array")]
    bad_entries = [bad for bad, _ in cases]
    shop.add_goods()
    shop.lpush(among_good_entries(bad_entries))
    shop.worker()
    shop.drain()

    letters = shop.dead_letters()
    assert sorted(letter["payload"] for letter in letters) == sorted(bad_entries)
    for letter in letters:
        assert dict(cases)[letter["payload"]] in letter["reason"]
    assert_every_neighbour_won(shop, bad_entries)


def forbid_coupons(shop):
    shop.sql("ALTER TABLE orderq.orders ADD CHECK ((meta ->> 'coupon')::integer > 0)")


def test_an_entry_that_only_postgres_rejects_becomes_a_dead_letter(shop):
    bad_entries = [entry('"meta":{"coupon":"x"}').replace("bad", f"bad{number}") for number in range(3)]
    forbid_coupons(shop)
    shop.add_goods()
    shop.lpush(among_good_entries(bad_entries))
    shop.worker()
    shop.drain()

    assert sorted(letter["payload"] for letter in shop.dead_letters()) == bad_entries
    assert all("invalid input syntax" in letter["reason"] for letter in shop.dead_letters())
    assert_every_neighbour_won(shop, bad_entries)


def test_whoever_waits_for_an_entry_that_postgres_rejects_is_told(shop):
    shop.add_goods()
    forbid_coupons(shop)
    shop.worker()
    replies = shop.producer("push", "-", "--wait", 10, input=entry('"meta":{"coupon":"x"}'), status=2)
    assert statuses(replies) == ["invalid"]


def test_the_largest_intent_survives_what_the_producer_adds(shop):
    shop.add_goods()
    shop.worker()
    lines = entry_of_size(LIMIT + 1) + "\n" + entry_of_size(LIMIT)
    assert statuses(shop.producer("push", "-", "--wait", 20, input=lines, status=2)) == ["invalid", "accepted"]


@pytest.mark.parametrize("document", [
    json.dumps(intents(3)), json.dumps(intents(3), indent=2), json.dumps(intent("a"), indent=2),
], ids=["array", "pretty array", "pretty object"])
def test_a_file_that_is_not_json_lines_is_told_what_to_send(shop, document):
    replies = shop.producer("push", "-", input=document, status=2)
    assert "jq -c" in replies[0]["error"]
    assert shop.redis.llen("orderq") == 0


def test_a_file_from_windows_with_blank_lines_is_read(shop):
    text = "\ufeff" + json_lines(intents(2)).replace("\n", "\r\n\r\n") + "oops"
    replies = shop.producer("push", "-", input=text, status=2)
    assert statuses(replies) == ["queued", "queued", "invalid"]
    assert replies[2]["line"] == 5


def test_empty_meta_from_php_means_none(shop):
    shop.add_goods()
    shop.worker()
    decide(shop, [intent("a", meta=None), intent("b", meta=[])], status=0)
    assert shop.sql("SELECT meta IS NULL FROM orderq.orders") == [(True,), (True,)]
