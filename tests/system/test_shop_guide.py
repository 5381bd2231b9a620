"""Runs the examples in docs/shop-guide.md as they are written."""

import base64
import json
import os
import re
import subprocess
import urllib.parse

import pytest

from buying import await_reading, front_with_readings
from ordering import API_TOKEN, Api, secret_file
from servers import HOST, ROOT, eventually, free_port
from shop import Daemon

GUIDE, DROP = (ROOT / "docs/shop-guide.md").read_text().split("\n## A drop\n")
DIFFERENT_EACH_TIME = {"now", "as_of", "created_at", "expires_at", "paid_at"}
SECRET = "whsec_" + base64.b64encode(bytes(range(24))).decode()

# What the guide leaves to the shop. Actions are noted each time, whatever their key.
SHOP_PHP = """<?php
function signed_in_user() { return $_COOKIE['user']; }
function verified_payment() { return $_POST; }
function render($page, $values) { echo json_encode(['page' => $page] + $values); }
function start_payment($order_id, $total, $currency) { render('provider', ['total' => $total]); }
function note($action) { file_put_contents(__DIR__ . '/actions', "$action\\n", FILE_APPEND); }
function ship($order, $key) { note("ship to {$order['user_id']}"); }
function give_back($reference, $key) { note("give back $reference"); }
"""


def examples(language, part=GUIDE):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", part)


@pytest.fixture
def site_port():
    return free_port()


@pytest.fixture
def environment(shop, site_port):
    """Follows "Set up", and returns the variables that the examples read. No worker is left running."""
    shop.run("admin", "goods", "apply", "-", input=examples("yaml")[0])
    front_with_readings(shop)
    front = shop.front(http_token_file=secret_file(shop, "token", "sesame"))
    api = Api(shop, webhook_url=f"http://{HOST}:{site_port}/events.php",
              webhook_secret_file=secret_file(shop, "secret", SECRET))
    return {"PATH": os.environ["PATH"], "ORDERQ_URL": f"http://{HOST}:{front.port}", "ORDERQ_TOKEN": "sesame",
            "ORDERS_URL": f"http://{HOST}:{api.daemon.port}", "ORDERS_TOKEN": API_TOKEN, "ORDERS_SECRET": SECRET}


@pytest.fixture
def site(shop, environment, site_port):
    """PHP's own web server, with the guide's files."""
    (shop.folder / "shop.php").write_text(SHOP_PHP)
    for source in examples("php"):
        (shop.folder / re.match(r"<\?php // (\S+)", source)[1]).write_text(source)
    server = Daemon(["php", "-d", "display_errors=1", "-d", "error_reporting=-1", "-S", f"{HOST}:{site_port}",
                     "-t", shop.folder], environment, shop.folder / "php.log", site_port)
    yield server
    server.kill()


def test_the_curl_examples_print_what_the_guide_shows(shop, environment):
    def comparable(text):
        return json.loads(text, object_hook=lambda members: {
            name: name in DIFFERENT_EACH_TIME or value for name, value in members.items()})

    shop.worker()
    order_id = shown_id = re.search(r'"order_id":(\d+)', GUIDE)[1]
    for example in examples("console"):
        command, shown = re.fullmatch(r"(?s)\$ (.*?[^\\])\n(.*)", example).groups()
        printed = subprocess.check_output(command.replace(shown_id, order_id), shell=True, env=environment, text=True)
        order_id = str(json.loads(printed).get("order_id", order_id))
        assert comparable(printed) == comparable(shown.replace(shown_id, order_id))
    assert shop.value("SELECT status FROM orderq.orders") == "paid"


def test_the_drop_goes_as_the_guide_shows(shop):
    """The draw is given the guide's seed, so that every line can be compared."""
    def run(example):
        command, shown = re.fullmatch(r"(?s)\$ (.*?)\n(\S.*)", example).groups()
        assert subprocess.check_output(command, shell=True, env=environment, text=True) == shown

    def plan_draw(at):
        shop.sql(f"""UPDATE orderq.goods SET draw_at = {at};
                     UPDATE orderq.draw_secrets SET seed = '{seed}' WHERE draw_at = {at}""")

    seed = re.search(r"seed=([0-9a-f]{64})", DROP)[1]
    shop.run("admin", "goods", "apply", "-", input=examples("yaml", DROP)[0])
    plan_draw("'2999-01-01Z'")
    shop.worker()
    front = shop.front()
    environment = {"PATH": os.environ["PATH"], "ORDERQ_URL": f"http://{HOST}:{front.port}", "ORDERQ_TOKEN": "unused"}
    publish, enter, *afterwards = examples("console", DROP)
    await_reading(front, "shoe")
    run(publish)
    run(enter)

    plan_draw("now()")
    await_reading(front, "shoe", seed=seed)
    eventually(lambda: '"entered"' not in " ".join(shop.redis.hvals("{orderq}:results")), what="everyone is told")
    for example in afterwards:
        run(example)


def test_the_php_examples_take_a_purchase_from_request_to_shipping(shop, site):
    def submit(path, user="ann", **form):
        return site.request("POST", path, urllib.parse.urlencode(form),
                            {"Content-Type": "application/x-www-form-urlencoded", "Cookie": f"user={user}"})

    def draw_form():
        product = json.loads(site.get("/product.php?goods=phone").text)
        return {"attempt": product["attempt"], "goods": product["id"], "price": product["price"]}

    def follow(redirect, user="ann"):
        assert redirect.status == 303, redirect.text
        return json.loads(site.get("/" + redirect.getheader("Location"), Cookie=f"user={user}").text)

    def check_out(page, user):
        return json.loads(submit("/checkout.php", user, order_id=page["order_id"]).text)

    def pay(page, reference, amount="199.00"):
        return submit("/payment.php", order_id=page["order_id"], reference=reference, amount=amount).status

    form, bobs_form, stale_form, last_form = (draw_form() for _ in range(4))
    click, bobs_click = submit("/buy.php", **form), submit("/buy.php", "bob", **bobs_form)
    assert follow(click)["page"] == "waiting"
    shop.worker()
    shop.drain()
    anns, bobs = follow(click), follow(bobs_click, "bob")
    assert (anns["page"], anns["price"], anns["id"]) == ("won", "199.00", form["attempt"])
    assert follow(submit("/buy.php", **form)) == anns
    assert follow(click, "bob") == check_out(anns, "bob") == {"page": "not-found"}

    shop.sql("UPDATE orderq.goods SET price = 249")
    submit("/buy.php", "carol", **stale_form)
    shop.drain()
    assert shop.value("SELECT count(*) FROM orderq.orders") == 2

    assert check_out(anns, "ann") == {"page": "provider", "total": "199.00"}
    assert shop.value("SELECT expires_at - created_at > '29 minutes' FROM orderq.orders WHERE user_id = 'ann'")
    shop.sql("SELECT orderq.cancel(%s)", bobs["order_id"])
    assert check_out(bobs, "bob") == {"page": "too-late"}

    for payment in (anns, "short", "19.90"), (anns, "good"), (anns, "second"), (bobs, "late"), (bobs, "last"):
        assert [pay(*payment), pay(*payment)] == [200, 200]
    actions = shop.folder / "actions"
    eventually(lambda: actions.exists() and "last" in actions.read_text(), what="the webhook arrives")
    assert actions.read_text().splitlines() == [
        "give back short", "ship to ann", "give back second", "give back late", "give back last"]
    assert submit("/events.php").status == 401

    for daemon in shop.daemons:
        daemon.stop()
    assert json.loads(submit("/buy.php", **last_form).text) == {"page": "try-again", **last_form}
    assert pay(anns, "unheard") == 503
