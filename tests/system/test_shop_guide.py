"""Runs the examples in docs/shop-guide.md as they are written."""

import json
import os
import re
import subprocess
import urllib.parse

import pytest

from buying import front_with_readings
from servers import HOST, ROOT, free_port
from shop import Daemon

GUIDE = (ROOT / "docs/shop-guide.md").read_text()
DIFFERENT_EACH_TIME = {"now", "as_of", "order_id", "expires_at"}

# What the guide leaves to the shop.
SHOP_PHP = """<?php
function signed_in_user() { return $_COOKIE['user']; }
function verified_payment() { return $_POST; }
function render($page, $values) { echo json_encode(['page' => $page] + $values); }
function refund($payment) { echo "refund {$payment['reference']}"; }
"""


def examples(language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", GUIDE)


@pytest.fixture
def environment(shop):
    """Follows "Set up", and returns the variables that the examples read. No worker is left running."""
    shop.sql("CREATE ROLE shop LOGIN")
    for statements in examples("sql"):
        shop.sql(statements)
    front_with_readings(shop)
    (shop.folder / "token").write_text("sesame")
    front = shop.front(http_token_file=shop.folder / "token")
    yield {"PATH": os.environ["PATH"], "ORDERQ_URL": f"http://{HOST}:{front.port}", "ORDERQ_TOKEN": "sesame",
           "PGHOST": HOST, "PGPORT": str(shop.postgres.port), "PGDATABASE": shop.database, "PGUSER": "shop"}
    shop.sql("DROP OWNED BY shop; DROP ROLE shop")


@pytest.fixture
def site(shop, environment):
    """PHP's own web server, with the guide's files."""
    (shop.folder / "shop.php").write_text(SHOP_PHP)
    for source in examples("php"):
        (shop.folder / re.match(r"<\?php // (\S+)", source)[1]).write_text(source)
    port = free_port()
    server = Daemon(["php", "-d", "display_errors=1", "-d", "error_reporting=-1", "-S", f"{HOST}:{port}",
                     "-t", shop.folder], environment, shop.folder / "php.log", port)
    yield server
    server.kill()


def test_the_curl_examples_print_what_the_guide_shows(shop, environment):
    def comparable(text):
        return {name: name in DIFFERENT_EACH_TIME or value for name, value in json.loads(text).items()}

    shop.worker()
    assert examples("console")
    for example in examples("console"):
        command, shown = re.fullmatch(r"(?s)\$ (.*?[^\\])\n(.*)", example).groups()
        printed = subprocess.run(command, shell=True, env=environment, capture_output=True, check=True).stdout
        assert comparable(printed) == comparable(shown)


def test_the_php_examples_take_a_purchase_from_request_to_payment(shop, site):
    def submit(path, user="ann", **form):
        return site.request("POST", path, urllib.parse.urlencode(form),
                            {"Content-Type": "application/x-www-form-urlencoded", "Cookie": f"user={user}"})

    def buy(attempt, user="ann"):
        return submit("/buy.php", user, attempt=attempt, goods="phone")

    def follow(redirect, user="ann"):
        assert redirect.status == 303, redirect.text
        return json.loads(site.get("/" + redirect.getheader("Location"), Cookie=f"user={user}").text)

    def pay(page, reference):
        response = submit("/webhook.php", order_id=page["order_id"], reference=reference)
        assert response.status == 200
        return response.text

    click = buy("first")
    assert follow(click)["page"] == "waiting"
    shop.worker()
    shop.drain()
    anns = follow(click)
    assert (anns["page"], anns["price"]) == ("pay", "199.00")
    assert follow(buy("first")) == anns
    assert follow(click, "bob")["status"] == "not_found"

    again, bobs_click = buy("second"), buy("first", "bob")
    shop.drain()
    assert follow(again)["status"] == "limit_reached"
    bobs = follow(bobs_click, "bob")
    shop.sql("SET ROLE shop; SELECT orderq.cancel(id) FROM orderq.orders WHERE user_id = 'bob'")

    assert [pay(anns, "p1"), pay(anns, "p1"), pay(anns, "p2"), pay(bobs, "p3")] == ["", "", "refund p2", "refund p3"]
    assert shop.sql("SELECT user_id, status, payment_ref FROM orderq.orders ORDER BY id") == [
        ("ann", "paid", "p1"), ("bob", "cancelled", None)]

    shop.redis_server.stop()
    assert json.loads(buy("third").text) == {"page": "try-again", "attempt": "third", "goods": "phone"}
