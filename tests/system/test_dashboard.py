"""The dashboard: its server, and its page in headless Chromium."""

import base64
import concurrent.futures
import shutil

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
    assert page.driver.get_log("browser") == []

    shop.redis_server.stop()
    page.shows("#verdict", "Redis is down")
    shop.redis_server.start()
    page.shows("#verdict", "Dead letters")

    assert dashboard.stop() == 0
    page.shows("#verdict", "Stale")
    assert page.texts("body.stale #goods .state") == ["Sold out"]


def test_the_page_finds_the_sale_among_ten_thousand_goods(shop, page):
    shop.sql("""INSERT INTO orderq.goods (id, name, price, stock, sold)
                SELECT 'g' || n, repeat('Goods', 20), 1, 5, (n = 7777)::integer FROM generate_series(1, 10000) AS n""")
    page.driver.set_window_size(500, 800)
    page.open(shop.dashboard())
    page.shows("#goods li:first-child", "g7777")
    assert len(page.texts("#goods li")) == 50
    assert page.driver.execute_script("return document.documentElement.scrollWidth <= innerWidth")

    page.driver.find_element("id", "filter").send_keys("g9999")
    assert page.texts("#goods .terms") == ["g9999 · 1"]


def test_the_page_tells_a_stall_from_a_pause(shop, page):
    shop.add_goods()
    with shop.connect(autocommit=False) as operator:
        operator.execute("SELECT FROM orderq.goods FOR UPDATE")
        shop.lpush([intent(1, queued_at=(shop.redis.time()[0] - 60) * 1000)])
        shop.worker()
        page.open(shop.dashboard())
        page.shows("#verdict", "Stalled")
        shop.admin("pause")
        page.shows("#verdict", "Paused")
    shop.admin("resume")
    page.shows("#verdict", "Healthy")
