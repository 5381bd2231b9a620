"""Prometheus metrics, the worker's health, and the alert rules."""

import re
import socket
import subprocess

import yaml

from ordering import Api, secret_file
from servers import HOST, ROOT, eventually, free_port
from shop import intent

RULES_PATH = ROOT / "config/alerts.yaml"
RULES = yaml.safe_load(RULES_PATH.read_text())["groups"][0]["rules"]

# Series in promtool's notation, with a sample every 5 s.
CALM = {
    'up{job="orderq-worker"}': "1x80",
    'up{job="orderq-front"}': "1x80",
    "orderq_redis_up": "1x80",
    "orderq_postgres_up": "1x80",
    'orderq_problem{kind="locked",severity="critical"}': "0x80",
    "orderq_paused": "0x80",
    "orderq_dead_letters": "0x80",
    "orderq_queue_depth": "700x80",
    "orderq_queue_max_depth": "1000x80",
    'orderq_replies_total{status="sold_out"}': "0+1000x80",
    'orderq_replies_total{status="busy"}': "0+10x80",
    'orderq_decision_delay_seconds_bucket{le="1"}': "0+1000x80",
    'orderq_decision_delay_seconds_bucket{le="10"}': "0+1000x80",
    'orderq_decision_delay_seconds_bucket{le="+Inf"}': "0+1000x80",
}


def problem(kind, severity="critical"):
    return {f'orderq_problem{{kind="{kind}",severity="{severity}"}}': "1x80"}


TROUBLES = [
    ({}, []),
    ({'up{job="orderq-worker"}': "0x80"}, ["OrderqNoWorker", "OrderqProcessDown"]),
    ({'up{job="orderq-worker"}': "_x80"}, ["OrderqNoWorker"]),
    ({'up{job="orderq-front"}': "0x80"}, ["OrderqProcessDown"]),
    ({"orderq_redis_up": "0x80", **problem("redis_down")}, ["OrderqRedisDown"]),
    ({"orderq_postgres_up": "0x80", **problem("postgres_down")}, ["OrderqPostgresDown"]),
    (problem("stalled"), ["OrderqStalled"]),
    (problem("locked"), ["OrderqCriticalProblem"]),
    (problem("overdue_orders", "warning"), ["OrderqProblem"]),
    ({'orderq_decision_delay_seconds_bucket{le="1"}': "0+900x80"}, ["OrderqSlowDecisions"]),
    ({"orderq_queue_depth": "900x80"}, ["OrderqQueueNearlyFull"]),
    ({'orderq_replies_total{status="busy"}': "0+100x80"}, ["OrderqTurningBuyersAway"]),
    ({"orderq_webhook_lag_seconds": "70x80"}, ["OrderqWebhookBehind"]),
    ({"orderq_dead_letters": "1x80", **problem("dead_letters", "warning")}, ["OrderqDeadLetters"]),
    ({"orderq_paused": "1x80", **problem("paused", "warning")}, ["OrderqPausedWithBuyers"]),
    ({"orderq_paused": "1x200", "orderq_queue_depth": "0x200", 'up{job="orderq-worker"}': "1x200"},
     ["OrderqLeftPaused"], "16m"),
]


def promtool(*arguments, input=""):
    done = subprocess.run(["promtool", *arguments], input=input, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def scrape(daemon):
    samples = (line.rsplit(" ", 1) for line in daemon.get("/metrics").text.splitlines() if not line.startswith("#"))
    return {name: float(value) for name, value in samples}


def reaches(daemon, expected):
    eventually(lambda: scrape(daemon).items() >= expected.items(), what=f"metrics reach {expected}", interval=0.05)


def test_each_trouble_fires_its_own_alerts_and_no_others_in_half_a_minute(tmp_path):
    def case(series, alerts, after="30s"):
        return {"interval": "5s",
                "input_series": [{"series": name, "values": values} for name, values in {**CALM, **series}.items()],
                "promql_expr_test": [{
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": after,
                    "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in alerts]}]}

    cases = tmp_path / "cases.yaml"
    cases.write_text(yaml.safe_dump({"rule_files": [str(RULES_PATH)], "evaluation_interval": "5s",
                                     "tests": [case(*each) for each in TROUBLES]}))
    promtool("check", "rules", RULES_PATH)
    promtool("test", "rules", cases)
    assert {name for _, alerts, *_ in TROUBLES for name in alerts} == {rule["alert"] for rule in RULES}


def test_metrics_count_a_sale_and_are_the_ones_that_rules_and_manual_name(shop):
    shop.add_goods(stock=3)
    front = shop.front()
    for n in range(5):
        assert front.post(intent(n)).status == 202
    assert front.post({"qty": 1}).status == 400
    seconds, _ = shop.redis.time()
    shop.lpush([intent("old", goods="none", queued_at=(seconds - 3600) * 1000), "junk"])

    worker = shop.worker(metrics=True)
    reaches(front, {'orderq_replies_total{status="queued"}': 5, 'orderq_replies_total{status="invalid"}': 1})
    reaches(worker, {'orderq_decisions_total{status="accepted"}': 3, 'orderq_decisions_total{status="sold_out"}': 2,
                     "orderq_dead_letters_made_total": 1, "orderq_dead_letters": 1, "orderq_queue_depth": 0,
                     "orderq_healthy": 1, "orderq_decision_delay_seconds_count": 6,
                     'orderq_goods_sold{goods="phone"}': 3, 'orderq_goods_available{goods="phone"}': 0})
    delays = {name: value for name, value in scrape(worker).items() if name.startswith("orderq_decision_delay")}
    buckets = [value for name, value in delays.items() if "_bucket" in name]
    assert buckets == sorted(buckets) and buckets[-2:] == [5, 6]
    assert 3600 <= delays["orderq_decision_delay_seconds_sum"] < 3900

    api = Api(shop, webhook_url=f"http://{HOST}:{free_port()}",
              webhook_secret_file=secret_file(shop, "secret", "whsec_" + "A" * 32))
    eventually(lambda: shop.sql("TABLE orderq.webhook"))
    pages = [daemon.get("/metrics").text for daemon in (front, worker, api)]
    for page in pages:
        promtool("check", "metrics", input=page)
    exported = set(re.findall(r"# TYPE (\w+)", "".join(pages)))
    families = [re.sub("_(total|count|sum|bucket|created|info)$", "", name) for name in exported]
    assert len(set(families)) == len(families), "OpenMetrics takes two of them for one family"
    manual = (ROOT / "docs/monitoring.md").read_text()
    assert set(re.findall(r"orderq_\w+", RULES_PATH.read_text().replace("_bucket", ""))) <= exported
    assert set(re.findall(r"`(orderq_\w+)", manual)) == exported
    assert set(re.findall(r"`(Orderq\w+)`", manual)) == {rule["alert"] for rule in RULES}


def test_goods_metrics_are_bounded_and_follow_the_sale(shop):
    shop.sql("""INSERT INTO orderq.goods (id, name, price, stock)
                SELECT 'g' || n, '', 1, 5 FROM generate_series(1, 500) AS n""")
    shop.sql("UPDATE orderq.goods SET on_sale = false WHERE id = 'g2'")
    shop.add_goods('say "hi"')
    shop.lpush([intent(1, goods="g1")])
    worker = shop.worker(metrics=True, postgres_url=shop.role("grant_worker"))

    reaches(worker, {"orderq_goods_on_sale": 500, 'orderq_goods_available{goods="g1"}': 4,
                     r'orderq_goods_sold{goods="say \"hi\""}': 0})
    series = [name for name in scrape(worker) if "{goods=" in name]
    assert len(series) == 200 and 'orderq_goods_sold{goods="g2"}' not in series


def test_a_worker_sees_the_problems_that_status_does(shop):
    def await_only(*kinds):
        def seen():
            return {name.split('"')[1] for name, value in scrape(worker).items() if value and "problem{" in name}

        eventually(lambda: seen() == set(kinds), 30, f"the worker sees {kinds}", interval=0.1)
        eventually(lambda: {each["kind"] for each in shop.admin("status", status=None)["problems"]} == set(kinds))

    worker = shop.worker(metrics=True)
    await_only()
    shop.redis.config_set("maxmemory", 1)
    await_only("redis_full")
    assert worker.get("/healthz").status == 200, "it can still drain the queue"
    shop.redis.config_set("maxmemory", 0, "min-replicas-to-write", 1)
    await_only("redis_refuses_writes")
    assert (worker.get("/healthz").status, worker.get("/healthz").json) == (503, {"error": "Redis refuses writes"})
    shop.redis.config_set("min-replicas-to-write", 0)
    with shop.connect(autocommit=False) as operator:
        operator.execute("ALTER TABLE orderq.goods ADD note text")
        await_only("locked")


def test_systemd_is_told_the_first_problem(shop, tmp_path, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(tmp_path / "notify"))
        manager.settimeout(15)
        shop.lpush(["junk"])
        monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "notify"))
        shop.worker()
        eventually(lambda: b"STATUS=There are dead letters;" in manager.recv(4096))


def test_a_worker_without_a_server_is_unhealthy(shop):
    shop.lpush([intent(1)])
    worker = shop.worker(metrics=True, postgres_url=f"postgresql://{HOST}:{free_port()}/none")
    reaches(worker, {"orderq_redis_up": 1, "orderq_postgres_up": 0, "orderq_healthy": 0, "orderq_queue_depth": 1})
    assert (worker.get("/healthz").status, worker.get("/livez").status) == (503, 200)


def test_a_backlog_that_does_not_move_is_unhealthy_unless_paused(open_shop):
    paused, stuck = open_shop(), open_shop()
    paused.admin("pause")
    paused.lpush([intent(1)])
    resting = paused.worker(metrics=True)
    reaches(resting, {"orderq_paused": 1, "orderq_queue_depth": 1})

    stuck.add_goods()
    with stuck.connect(autocommit=False) as operator:
        operator.execute("SELECT FROM orderq.goods FOR UPDATE")
        blocked = stuck.worker(metrics=True)
        reaches(blocked, {"orderq_healthy": 1})
        stuck.lpush([intent(1)])
        eventually(lambda: blocked.get("/healthz").status == 503, 30, interval=0.1)
        assert scrape(blocked).items() >= {"orderq_healthy": 0, "orderq_redis_up": 1, "orderq_postgres_up": 1}.items()
        assert [each["kind"] for each in stuck.admin("status")["problems"]] == ["locked", "stalled"]
        assert resting.get("/healthz").status == 200
    eventually(lambda: blocked.get("/healthz").status == 200)
