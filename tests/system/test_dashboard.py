"""The dashboard: its server, and its page in headless Chromium."""

import base64
import concurrent.futures
import json
import shutil
import urllib.parse

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from servers import HOST, eventually, free_port
from shop import intent

MARKUP = "<script>document.title = 'run'</script><img src=x>"


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, dashboard, credentials=""):
        self.driver.get(f"http://{credentials}{HOST}:{dashboard.port}/")

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)", selector)

    def shows(self, selector, text):
        eventually(lambda: text in " ".join(self.texts(selector)), what=f"{selector} shows {text}", interval=0.1)


@pytest.fixture
def page():
    options = webdriver.ChromeOptions()
    for flag in ("--headless=new", "--no-sandbox", "--disable-dev-shm-usage", "--disable-gpu", "--no-proxy-server",
                 f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}"):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield Page(driver)


@pytest.fixture
def token_file(tmp_path):
    (tmp_path / "token").write_text("a-long-secret-token\n")
    return tmp_path / "token"


def test_it_serves_what_status_prints_and_only_reads(shop):
    shop.add_goods()
    shop.lpush([intent(1)])
    dashboard = shop.dashboard()
    printed = shop.admin("status")

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        for response in pool.map(dashboard.get, ["/status.json"] * 16):
            assert response.json["postgres"] == printed["postgres"]
            assert response.json["redis"].keys() == printed["redis"].keys() and response.json["redis"]["depth"] == 1
    assert "default-src 'none'" in dashboard.get("/").getheader("Content-Security-Policy")
    assert dashboard.request("POST", "/status.json", {}).status == 405


def test_it_follows_the_token_rule(shop, token_file):
    assert "token" in shop.run("admin", "dashboard", status=2, dashboard_listen=f"0.0.0.0:{free_port()}").stderr

    dashboard = shop.dashboard(http_token_file=token_file)
    basic = base64.b64encode(b"anyone:a-long-secret-token").decode()
    for path in "/", "/dashboard.js", "/status.json":
        assert dashboard.get(path).status == dashboard.get(path, Authorization="Bearer wrong").status == 401
        assert dashboard.get(path, Authorization="Bearer a-long-secret-token").status == 200
        assert dashboard.get(path, Authorization=f"Basic {basic}").status == 200


def test_the_page_follows_a_sale_and_says_when_it_cannot(shop, page, token_file):
    shop.add_goods(stock=30, name=MARKUP)
    shop.lpush([*(intent(n) for n in range(50)), "junk"])
    dashboard = shop.dashboard(http_token_file=token_file)
    page.open(dashboard, credentials="anyone:a-long-secret-token@")
    page.shows("#verdict", "No worker")
    assert page.texts("#depth") == ["51"]
    assert page.texts("#goods .name") == [MARKUP] and not page.texts("main script, main img")

    worker = shop.worker()
    page.shows("#goods", "30 of 30 sold")
    page.shows("#rate-plot .legend", "sold out")
    page.shows("#workers", f":{worker.process.pid}")
    page.shows("#dead-letters", "1")
    assert page.driver.execute_script("return document.querySelector('#rate-plot .accepted').getBBox().height") > 0
    letter, = shop.admin("dead", "list")
    assert page.texts("#letters .payload") == ["junk"] and letter["reason"] in page.texts("#letters")[0]
    assert page.texts("#letters .command") == [f"orderq-admin dead {verb} {letter['id']}" for verb in ("retry", "drop")]
    assert {"price changed", "mixed currencies"} <= set(page.texts("#totals .key"))
    assert page.driver.get_log("browser") == []

    shop.redis_server.stop()
    page.shows("#verdict", "Redis down")
    assert all(text.startswith("last read at") for text in page.texts(".redis-old .from-redis .read-at"))
    assert page.texts(".from-postgres .read-at") == [""] and page.texts("#dead-letters") == ["1"]
    shop.redis_server.start()
    page.shows("#verdict", "Dead letters")

    assert dashboard.stop() == 0
    page.shows("#verdict", "Stale")
    assert page.texts(".postgres-old #goods .state") == ["Sold out"]
    page.shows(".from-postgres .read-at", "last read at")


def test_the_page_follows_a_drop(shop, page):
    shop.add_goods(stock=2, standby=5, draw_at="2999-01-01Z")
    shop.sql("UPDATE orderq.goods SET draw_at = now() + interval '210 minutes'")
    shop.lpush([intent(n) for n in range(6)])
    shop.worker()
    dashboard = shop.dashboard()
    page.open(dashboard)
    page.shows("#goods .state", "Draw in 3 h6 entered0 of 5 on standby")
    assert shop.value("SELECT seed FROM orderq.draws") not in dashboard.get("/status.json").text

    shop.sql("UPDATE orderq.goods SET draw_at = now()")
    page.shows("#goods .state", "Taking standby4 of 5 on standby")
    assert page.texts("#goods-summary") == ["0 of 1 on sale · 2 of 2 units sold · 4 on standby"]
    assert page.driver.get_log("browser") == []


def test_what_was_never_read_is_a_dash(shop, page):
    page.open(shop.dashboard(postgres_url=f"postgresql://{HOST}:{free_port()}/none"))
    page.shows("#verdict", "Postgres down")
    assert page.texts("#goods-summary, .from-postgres .read-at") == ["–", "never read"]
    assert page.texts("#depth") == ["0"] and not page.texts("#goods li")


def test_the_page_finds_the_sale_among_many_goods_on_a_phone(shop, page):
    long_name, hebrew = "Goods" * 40, "כרטיס כניסה להופעה הגדולה של השנה, שורה ראשונה (2)"
    shop.sql("INSERT INTO orderq.groups (id, offered, per_user_limit) VALUES ('hall', 10, 6)")
    shop.sql("""INSERT INTO orderq.goods (id, name, price, stock)
                SELECT 'g' || n, %s, 1, 5 FROM generate_series(1, 120) AS n""", long_name)
    shop.add_goods("gone", stock=0, sold=500, name="Crème Brûlée")
    shop.add_goods("seat", stock=20, sold=7, name=hebrew, groups=["hall"], currency="ILS")
    page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False})
    page.open(shop.dashboard())
    page.shows("#goods li:first-child", "seat · 199.00 ILS · in hall7 of 27 sold3 available of 20 left")
    assert page.texts("#groups li") == ["hallcapacity 10 · limit 67 of 10 sold3 leftOpen"]
    assert page.texts("#goods .name") == [hebrew] + [long_name] * 49
    assert page.driver.execute_script("""
        const names = [...document.querySelectorAll(".name")];
        scrollTo(0, 2000);
        return [document.documentElement.scrollWidth <= innerWidth, getComputedStyle(names[0]).direction,
                names.every((name) => name.scrollWidth <= name.clientWidth),
                scrollY > 0 && document.querySelector("#verdict").getBoundingClientRect().top >= 0]
        """) == [True, "rtl", True, True]

    for button, shown in ("next", "51 to 100"), ("next", "101 to 122"), ("previous", "51 to 100"):
        page.driver.execute_script("document.getElementById('pages').scrollIntoView({block: 'center'})")
        page.driver.find_element("id", button).click()
        page.shows("#range", f"{shown} of 122")
        assert (page.texts("#goods .state")[-1] == "Sold out") == (shown == "101 to 122")

    page.driver.find_element("id", "filter").send_keys("BRULEE creme")
    eventually(lambda: page.texts("#goods .name") == ["Crème Brûlée"], interval=0.1)
    page.driver.find_element("id", "filter").send_keys(" tart")
    page.shows("#goods", "No goods match “BRULEE creme tart”.")


def test_the_filter_takes_words_as_text_without_case_or_accents(shop):
    names = {"a": "Crème Brûlée", "b": "Łódź Straße", "c": "ΜΠΛΟΎΖΕΣ Чёрные", "d": "100% a_b\\c", "e": "100 axb"}
    for id, name in names.items():
        shop.add_goods(id * 3, name=name, sku=f"SKU-{id}")
    dashboard = shop.dashboard()

    def found(words):
        goods = dashboard.get(f"/status.json?filter={urllib.parse.quote(words)}").json["postgres"]["goods"]
        return "".join(each["id"][0] for each in goods)

    expected = {"brulee  CRÈME": "a", "strasse lodz": "b", "черные μπλουζες": "c", "%": "d", "a_b": "d", "\\": "d",
                "100": "de", "sku-e EEE": "e", "'); --": "", "creme lodz": "", "": "abcde"}
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert dict(zip(expected, pool.map(found, expected))) == expected
    for query in "filter=%FF", "filter=" + "x" * 401, "offset=-1":
        assert query.partition("=")[0] in dashboard.get(f"/status.json?{query}").json["error"]


def test_a_poll_is_small_whatever_the_goods_are_like(shop):
    shop.sql("""INSERT INTO orderq.groups (id, offered)
                SELECT rpad(n::text, 128, '"'), 5 FROM generate_series(1, 100) AS n""")
    shop.sql("""INSERT INTO orderq.goods (id, name, sku, price, stock, groups)
                SELECT rpad(n::text, 128, '"'), repeat(chr(1), 9000), repeat('é', 9000), 1, 9e18,
                       ARRAY(SELECT id FROM orderq.groups LIMIT 8) FROM generate_series(1, 60) AS n""")
    shop.lpush([b"\xff" * 9000] * 10)
    shop.worker()
    shop.drain()
    dashboard, seen = shop.dashboard(), []
    while len(seen) < 60:
        response = dashboard.get(f"/status.json?offset={len(seen)}")
        assert len(response.text.encode()) < 100_000 and response.json["postgres"]["goods"]
        seen += [each["id"] for each in response.json["postgres"]["goods"]]
    assert len(set(seen)) == 60


def test_the_page_shows_the_problems_that_status_does(shop, page):
    shop.admin("pause")
    page.open(shop.dashboard())
    page.shows("#verdict", "No worker, and 1 more")
    assert [text.partition(". ")[2] for text in page.texts("#notices p")] == [
        problem["message"] for problem in shop.admin("status")["problems"]]
    shop.worker()
    page.shows("#verdict.warn", "Paused")
    shop.admin("resume")
    page.shows("#verdict.good", "Healthy")


def test_status_and_polls_stay_small_among_100000_goods(shop):
    shop.sql("""INSERT INTO orderq.goods (id, name, price, stock, sold)
                SELECT 'g' || n, 'Goods', 1, 5, (n = 77777)::integer FROM generate_series(1, 100000) AS n""")
    dashboard = shop.dashboard()
    for text in (shop.run("admin", "status", "--json").stdout, dashboard.get("/status.json").text,
                 dashboard.get("/status.json?filter=&offset=0").text):
        postgres = json.loads(text)["postgres"]
        assert len(text) < 100_000
        assert (postgres["goods"][0]["id"], postgres["totals"]["offered"]) == ("g77777", 500_001)
