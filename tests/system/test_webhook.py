"""The feed, POSTed to a receiver that is sometimes down, slow or failing."""

import base64
import http.server
import json
import pathlib
import ssl
import subprocess
import threading

import pytest

from buying import intents
from certificates import Authority
from ordering import API_TOKEN, Api, phones, place, printed_events, secret_file
from servers import HOST, eventually, free_port
from watching import await_log

SECRET = "whsec_" + base64.b64encode(bytes(range(224, 256))).decode()


class Receiver:
    """Answers `code`; or with None, nothing until it is closed. `tries` has every POST, and `taken` the events of
    those that got a 2xx."""

    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.url = f"http://{HOST}:{self.port}/hook?key=private"
        self.code, self.tls, self.server = 204, None, None
        self.tries, self.taken = [], []
        self.may_answer, self.closing = threading.Event(), threading.Event()
        self.may_answer.set()

    def start(self):
        receiver = self

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self):
                body, code = self.rfile.read(int(self.headers["Content-Length"])).decode(), receiver.code
                receiver.tries.append({"path": self.path, "headers": dict(self.headers), "body": body})
                if code is None:
                    receiver.closing.wait()
                    return
                receiver.may_answer.wait()
                if code < 300:
                    receiver.taken += json.loads(body)["events"]
                self.send_response(code)
                self.send_header("Location", "/elsewhere")
                self.send_header("Content-Length", "0")
                self.end_headers()

        self.server = http.server.ThreadingHTTPServer((HOST, self.port), Handler)
        if self.tls:
            self.server.socket = self.tls.wrap_socket(self.server.socket, server_side=True)
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.closing.set()
        self.may_answer.set()
        if self.server:
            self.server.shutdown()
            self.server.server_close()

    def await_tries(self, count):
        target = len(self.tries) + count
        eventually(lambda: len(self.tries) >= target, 30, "the webhook is tried")

    def await_whole_feed(self, shop):
        expected = [event["id"] for event in printed_events(shop)]
        eventually(lambda: len(self.taken) >= len(expected), 30, "every event arrives")
        assert [event["id"] for event in self.taken] == expected


@pytest.fixture
def receiver(shop):
    made = Receiver(shop.folder)
    shop.settings.update(webhook_url=made.url, webhook_secret_file=secret_file(shop, "secret", SECRET + "\n"))
    yield made
    made.close()


def verify(messages, secret=SECRET):
    script = pathlib.Path(__file__).with_name("standard_webhooks") / "verify.js"  # scripts/test installs its library
    return json.loads(subprocess.check_output(["node", script], text=True,
                                              input=json.dumps({"secret": secret, "messages": messages})))


def test_pages_are_signed_as_standard_webhooks_specifies(shop, receiver):
    orders = phones(shop, 150)
    receiver.start()
    api = Api(shop)
    receiver.await_whole_feed(shop)
    assert json.loads(receiver.tries[0]["body"]) == api.get("/v1/events?after=0").json
    api.post(orders[0], "pay", reference="zäh\n✓")
    receiver.await_whole_feed(shop)

    forged = {**receiver.tries[2], "body": receiver.tries[2]["body"].replace("paid", "Paid")}
    assert verify([*receiver.tries, forged]) == [True, True, True, False]
    assert len({each["headers"]["webhook-id"] for each in receiver.tries}) == 3
    eventually(lambda: api.metric("orderq_webhook_events_total") == 151)


def test_every_event_arrives_in_order_once_the_receiver_returns(shop, receiver):
    orders = phones(shop, 5)
    api = Api(shop, webhook_timeout="2s")
    await_log(api.daemon, "could not deliver")
    receiver.code = 500
    receiver.start()
    for order_id, code in zip(orders, (500, 307, None)):
        receiver.code = code
        assert api.change(order_id, "pay") == (200, "paid")
        receiver.await_tries(1 if code is None else 2)
    place(shop, intents(250, prefix="b"))
    eventually(lambda: api.metric("orderq_webhook_lag_seconds") > 0)
    assert len({(each["path"], each["headers"]["webhook-id"]) for each in receiver.tries}) == 1

    receiver.code = 200
    receiver.await_whole_feed(shop)
    eventually(lambda: api.metric("orderq_webhook_lag_seconds") == 0)
    assert "private" not in api.daemon.log()


def test_several_servers_send_as_one_and_take_over_from_a_dead_one(shop, receiver):
    phones(shop, 10)
    receiver.may_answer.clear()
    receiver.start()
    first = Api(shop, webhook_timeout="1m")
    eventually(lambda: receiver.tries)
    Api(shop), Api(shop)
    lease = shop.value("SELECT leased_until FROM orderq.webhook")
    eventually(lambda: shop.value("SELECT now() > %s + interval '1 s'", lease), what="a slow POST outlasts its lease")
    receiver.may_answer.set()
    receiver.await_whole_feed(shop)
    assert len(receiver.tries) == 1

    receiver.code = None
    place(shop, intents(300, prefix="b"))
    eventually(lambda: len(receiver.tries) == 2)
    first.daemon.kill()
    receiver.code = 200
    receiver.await_whole_feed(shop)


def test_status_reports_a_stuck_webhook_without_knowing_its_settings(shop, receiver):
    def complaint():
        problems = shop.admin("status", webhook_url=None, webhook_secret_file=None)["problems"]
        return "".join(each["message"] for each in problems if each["kind"] == "webhook_stuck")

    phones(shop, 1)
    shop.sql("UPDATE orderq.events SET created_at = now() - interval '1 hour'")
    assert complaint() == ""
    receiver.code = 500
    receiver.start()
    api = Api(shop)
    receiver.await_tries(2)
    shop.sql("UPDATE orderq.webhook SET progressed_at = progressed_at - interval '10 s'")
    eventually(lambda: "the receiver answered 500" in complaint())
    api.daemon.kill()
    eventually(lambda: "serve" in complaint(), interval=0.3)
    receiver.code = 200
    Api(shop)
    eventually(lambda: complaint() == "")


@pytest.mark.parametrize("name, is_trusted, is_delivered",
                         [(f"IP:{HOST}", True, True), (f"IP:{HOST}", False, False), ("DNS:other.test", True, False)])
def test_tls_is_verified(shop, receiver, name, is_trusted, is_delivered):
    phones(shop, 1)
    authority = Authority(shop.folder / "authority")
    receiver.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    receiver.tls.load_cert_chain(*authority.issue(receiver, name))
    receiver.start()
    api = Api(shop, webhook_url=receiver.url.replace("http:", "https:"),
              webhook_ca_file=authority.certificate if is_trusted else None)
    if is_delivered:
        receiver.await_whole_feed(shop)
    else:
        await_log(api.daemon, "certificate")
        assert receiver.tries == []


def test_bad_settings_are_refused_without_showing_secrets(shop, receiver):
    for settings, cause in [({"webhook_url": f"ftp://private@{HOST}:{receiver.port}/"}, "webhook.url"),
                            ({"webhook_url": "private"}, "webhook.url"),
                            ({"webhook_secret_file": None}, "webhook.secret_file"),
                            ({"webhook_secret_file": secret_file(shop, "bare", "private" * 8)}, "whsec_"),
                            ({"webhook_secret_file": secret_file(shop, "short", "whsec_private=")}, "16 bytes"),
                            ({"webhook_ca_file": shop.folder / "missing"}, "webhook.ca_file")]:
        message = shop.run("admin", "serve", status=2, api_listen=f"{HOST}:{free_port()}",
                           api_token_file=secret_file(shop, "token", API_TOKEN), **settings).stderr
        assert cause in message and "private" not in message
