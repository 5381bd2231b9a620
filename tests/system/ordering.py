"""Short ways to get orders, to call the orders API and to read the feed."""

import json
import re

import jsonschema
import yaml

from buying import decide_past_the_gate, intents
from servers import ROOT

API_TOKEN = "api-sesame"
SPEC = yaml.safe_load((ROOT / "docs/openapi-orders.yaml").read_text())


def place(shop, wanted):
    """Has a worker accept these intents, stops it, and returns their order ids."""
    worker = shop.worker()
    replies = decide_past_the_gate(shop, wanted)
    assert worker.stop() == 0
    return [reply["order_id"] for reply in replies]


def phones(shop, count, **columns):
    shop.add_goods(stock=10**6, **{"pay_within": "1 hour", **columns})
    return place(shop, intents(count))


def basket(id, user="ann", **quantities):
    return {"id": id, "user_id": user,
            "items": [{"goods_id": goods, "quantity": quantity} for goods, quantity in quantities.items()]}


def printed_events(shop, *arguments, **options):
    return [json.loads(line) for line in shop.run("admin", "events", *arguments, **options).stdout.splitlines()]


def steps(events):
    return [(event["type"], event["order_id"]) for event in events]


def secret_file(shop, name, text):
    (shop.folder / name).write_text(text)
    return shop.folder / name


def check_documented(method, target, response):
    path = next(path for path in SPEC["paths"] if re.fullmatch(re.sub("{.*}", "[^/]+", path), target.partition("?")[0]))
    described = SPEC["paths"][path][method.lower()]["responses"][str(response.status)]
    if "$ref" in described:
        described = SPEC["components"]["responses"][described["$ref"].rpartition("/")[2]]
    if hasattr(response, "json") and len(response.text) < 20000:  # the validator is slow
        schema = {**described["content"]["application/json"]["schema"], "components": SPEC["components"]}
        jsonschema.Draft202012Validator(schema).validate(response.json)


class Api:
    """A running `orderq-admin serve`. Unless told where PostgreSQL is, it has only the rights of grant_shop."""

    def __init__(self, shop, **settings):
        if "postgres_url" not in settings:
            shop.shop_url = settings["postgres_url"] = getattr(shop, "shop_url", None) or shop.role("grant_shop")
        self.daemon = shop.listener("admin", "serve", key="api_listen", **{
            "api_token_file": secret_file(shop, "api-token", API_TOKEN),
            "redis_url": "unix:///nonexistent", **settings})

    def request(self, method, path, body=None):
        response = self.daemon.request(method, path, body,
                                       {"Authorization": f"Bearer {API_TOKEN}", "Content-Type": "application/json"})
        check_documented(method, path, response)
        return response

    def get(self, path):
        return self.request("GET", path)

    def post(self, order_id, action, **arguments):
        return self.request("POST", f"/v1/orders/{order_id}/{action}", arguments)

    def change(self, order_id, action, **arguments):
        response = self.post(order_id, action, **arguments)
        return response.status, response.json.get("result")

    def metric(self, name):
        return float(re.search(rf"(?m)^{re.escape(name)} (.*)", self.get("/metrics").text)[1])

    def read_feed(self, after=0, limit=1000):
        """Every event from there to the end, and the next cursor."""
        events = []
        while (page := self.get(f"/v1/events?after={after}&limit={limit}").json)["events"]:
            events += page["events"]
            after = page["next"]
        assert page["next"] == after
        return events, after
