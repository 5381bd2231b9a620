"""The HTTP front, and docs/openapi.yaml against its real replies."""

import base64
import contextlib
import datetime
import http.client
import json
import os
import re
import resource
import select
import signal
import socket
import struct
import subprocess
import time
import urllib.parse

import jsonschema
import pytest
import yaml

from buying import await_reading, decide, intents, statuses
from servers import HOST, ROOT, eventually, free_port, is_listening
from shop import intent

SPEC = yaml.safe_load((ROOT / "docs/openapi.yaml").read_text())
JSON = {"Content-Type": "application/json"}
TOKEN = "correct-horse-battery-staple"


@pytest.fixture
def token_file(tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\n")
    return tmp_path / "token"


@pytest.fixture
def connect():
    """connect(front, bytes) opens a connection and sends the bytes."""
    with contextlib.ExitStack() as stack:
        def connect_one(front, data=b""):
            connection = stack.enter_context(socket.create_connection((HOST, front.port), timeout=20))
            connection.sendall(data)
            return connection

        yield connect_one


def post_bytes(wanted, query=""):
    body = json.dumps(wanted)
    return (f"POST /v1/intents{query} HTTP/1.1\r\nHost: {HOST}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}").encode()


def read_reply(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return json.loads(response.read())


def chunked_head(query=""):
    return (f"POST /v1/intents{query} HTTP/1.1\r\nHost: {HOST}\r\nContent-Type: application/json\r\n"
            "Transfer-Encoding: chunked\r\n\r\n").encode()


def read_refusal(connection):
    """The status of a JSON error, after which the connection must end."""
    response = http.client.HTTPResponse(connection)
    response.begin()
    assert response.getheader("Content-Type") == "application/json" and json.loads(response.read())["error"]
    assert connection.recv(1) == b""
    return response.status


def send_until_stuck(connection, data, most=256 << 20):
    """Repeats the data until the server closes or stops taking it, and returns how many bytes went."""
    connection.settimeout(0.5)
    sent = 0
    with contextlib.suppress(TimeoutError, ConnectionError):
        while sent < most:
            sent += connection.send(data[sent % len(data):])
    return sent


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


def process_status(daemon, field):
    with open(f"/proc/{daemon.process.pid}/status") as status:
        return int(re.search(rf"(?m)^{field}:\s*(\d+)", status.read())[1])


def is_at_rest(daemon):
    """Whether it sleeps through a fifth of a second, but for the odd timer."""
    def counts():
        with open(f"/proc/{daemon.process.pid}/stat") as stat:
            ticks = sum(map(int, stat.read().split()[13:15]))
        return ticks, process_status(daemon, "voluntary_ctxt_switches")

    before = counts()
    time.sleep(0.2)
    ticks, sleeps = (now - then for now, then in zip(counts(), before))
    return ticks <= 1 and sleeps < 5


def count_descriptors(daemon):
    return len(os.listdir(f"/proc/{daemon.process.pid}/fd"))


def count_waiting(front):
    return float(re.search(r"(?m)^orderq_waiting_requests (\S+)", front.get("/metrics").text)[1])


def resolve(node):
    while "$ref" in node:
        _, components, kind, name = node["$ref"].split("/")
        node = SPEC[components][kind][name]
    return node


def validate(value, schema):
    jsonschema.Draft202012Validator({**schema, "components": SPEC["components"]}).validate(value)


def test_every_documented_response_is_given_as_documented(open_shop, token_file):
    shop = open_shop(http_threads=1, http_token_file=token_file, queue_max_depth=1)
    front, unguarded = shop.front(), shop.front(http_token_file=None)
    seen = set()

    def check(method, template, status, id="", query="", body=None, headers=JSON, token=TOKEN, via=front):
        response = via.request(method, template.format(id=id) + query, body,
                               {**headers, "Authorization": f"Bearer {token}"})
        assert response.status == status, response.text
        documented = resolve(SPEC["paths"][template][method.lower()]["responses"][str(status)])
        content = documented["content"][response.getheader("Content-Type").partition(";")[0]]
        validate(getattr(response, "json", response.text), content["schema"])
        assert all(response.getheader(name) for name in documented.get("headers", {}))
        if isinstance(body, dict) and status in (200, 202):
            validate(body, {"$ref": "#/components/schemas/Intent"})
        seen.add((template, method.lower(), str(status)))

    submit, result, goods = "/v1/intents", "/v1/intents/{id}", "/v1/goods/{id}"
    group = "/v1/goods"
    shop.add_goods(stock=1, pay_within="1 hour", starts_at="2001-01-01Z")
    check("POST", submit, 202, body={"id": "won", "user_id": 42, "goods_id": "phone", "quantity": "1", "meta": []})
    check("GET", result, 202, "won")
    check("POST", submit, 503, body=intent("busy"))
    shop.worker()
    check("GET", result, 200, "won", "?wait=20")
    check("POST", submit, 200, body=intent("won", 42, meta={"coupon": "SPRING"}))
    check("POST", submit, 409, query="?wait=20", body=intent("late"))
    check("POST", submit, 409, query="?wait=20", body=intent("odd", goods="missing"))
    check("GET", result, 409, "odd")
    check("POST", submit, 422, body=intent("won"))
    check("POST", submit, 400, body=intent("typo", qty=2))
    check("POST", submit, 400, body="{")
    check("POST", submit, 400, query="?wait=soon", body=intent("a"))
    check("POST", submit, 413, body=" " * (64 * 1024 + 1))
    check("POST", submit, 415, body=intent("a"), headers={"Content-Type": "text/plain"})
    await_reading(unguarded)
    check("GET", goods, 200, "phone")
    shop.sql("INSERT INTO orderq.groups (id, offered) VALUES ('hall', 2)")
    shop.add_goods("seat", groups=["hall"], currency="EUR")
    await_reading(unguarded, "seat")
    seats = {"user_id": 1, "items": [{"goods_id": "seat", "quantity": 2, "max_price": "199"}]}
    check("POST", submit, 200, query="?wait=20", body=seats)
    check("POST", submit, 409, query="?wait=20", body=seats)
    for status, query in (200, "?group=hall"), (404, "?group=never"), (400, ""):
        check("GET", group, status, query=query)
    check("GET", "/healthz", 200)
    check("GET", "/metrics", 200)
    for template in (result, goods):
        check("GET", template, 404, "never")
        check("GET", template, 400, "x" * 129)
    for method, template in (("POST", submit), ("GET", result), ("GET", goods), ("GET", group), ("GET", "/metrics")):
        check(method, template, 401, "a", token="wrong")
        check(method, template, 403, "a", headers={"User-Agent": "Mozilla/5.0", "Host": "shop.example"}, via=unguarded)

    shop.redis_server.stop()
    check("POST", submit, 503, body=intent("a"))
    check("GET", group, 503, query="?group=hall")
    for template in (result, goods, "/healthz"):
        check("GET", template, 503, "a")
    check("GET", "/livez", 200, token="")

    assert seen == {(template, method, status) for template, operations in SPEC["paths"].items()
                    for method, operation in operations.items() for status in operation["responses"]}


@pytest.mark.parametrize("units, requests, concurrency", [(100, 1000, 200), (10, 500, 300)])
def test_a_rush_from_ab_gets_exactly_the_stock(shop, units, requests, concurrency):
    shop.add_goods(stock=units)
    shop.worker()
    body = shop.folder / "body.json"
    body.write_text('{"user_id": 1, "goods_id": "phone"}')
    report = subprocess.run(["ab", "-l", "-n", str(requests), "-c", str(concurrency), "-T", "application/json",
                             "-p", body, f"http://{HOST}:{shop.front().port}/v1/intents"],
                            capture_output=True, text=True, check=True, timeout=60).stdout
    shop.drain()

    assert re.search(rf"Complete requests: +{requests}\nFailed requests: +0\n", report), report
    assert shop.value("SELECT count(*) FROM orderq.orders") == units
    assert shop.stats()["sold_out"] == requests - units
    shop.check_books(phone=units)


def test_a_wait_ends_with_the_decision_or_when_it_runs_out(shop, connect):
    shop.add_goods()
    front = shop.front()
    started = time.monotonic()
    assert front.post(intent("a"), wait=0.3).status == front.get("/v1/intents/a?wait=0.3").status == 202
    assert 0.6 <= time.monotonic() - started < 10

    waiting = [connect(front, post_bytes(each, "?wait=60")) for each in (intent("a"), intent("a"), intent("b"))]
    eventually(lambda: count_waiting(front) == 3)
    shop.worker()
    assert [read_reply(each) for each in waiting] == [shop.result("a"), shop.result("a"), shop.result("b")]


def test_the_cli_and_the_front_share_their_ids(shop):
    shop.add_goods()
    shop.worker()
    front = shop.front()
    awkward = intent("a/b c+d?é%41")
    reply, = decide(shop, [awkward], status=0)
    assert front.get("/v1/intents/" + urllib.parse.quote(awkward["id"], safe="+")).json == reply
    assert front.post(json.dumps(awkward, indent=2)).json == reply

    unnamed = front.post({"user_id": "ann", "goods_id": "phone"}, wait=20).json
    assert shop.producer("result", unnamed["id"]) == [unnamed]


def test_goods_show_stock_window_and_the_servers_time(shop):
    shop.add_goods(stock=7, starts_at="2999-03-01T10:00:00+08:00")
    shop.worker()
    reading = await_reading(shop.front())
    for moment in "now", "as_of":
        assert abs(datetime.datetime.fromisoformat(reading.pop(moment)).timestamp() - time.time()) < 10
    assert reading == {"id": "phone", "stock": 7, "on_sale": True, "starts_at": "2999-03-01T02:00:00Z", "ends_at": None,
                       "available": 7, "price": "199.00", "currency": None}


def test_wrong_requests_get_json_errors_and_queue_nothing(shop):
    front = shop.front()
    for method, path, body, headers, status in [
        ("GET", "/", None, {}, 404),
        ("POST", "/v1/intentsx", intent("a"), JSON, 404),
        ("GET", "/v1/intents", None, {}, 405),
        ("DELETE", "/v1/intents/a", None, {}, 405),
        ("GET", "/v1/intents/a%00b", None, {}, 400),
        ("GET", "/v1/goods/%ff", None, {}, 400),
        ("POST", "/v1/intents", intent("a"), {}, 415),
        ("POST", "/v1/intents", "", JSON, 400),
        ("POST", "/v1/intents", intent("a", queued_at=1), JSON, 400),
        ("POST", "/v1/intents", intent("a", meta={"pad": "x" * 17000}), JSON, 400),
        *(("POST", f"/v1/intents?wait={wrong}", intent("a"), JSON, 400) for wrong in ("-1", "nan", "5s")),
    ]:
        response = front.request(method, path, body, headers)
        assert response.status == status and response.json["error"], (method, path)
    assert front.get("/healthz", Padding="x" * 40000).status in (400, 413, 431)
    assert shop.redis.llen("orderq") == 0
    assert front.post(intent("a"), **{"Content-Type": "Application/JSON; charset=utf-8"}).status == 202


def test_the_token_is_a_bearer_or_a_basic_password(shop, token_file):
    def basic(credentials):
        return "Basic " + base64.b64encode(credentials.encode()).decode()

    front = shop.front(http_token_file=token_file)
    for wrong in ("", "Bearer", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", TOKEN, "Basic", "Basic !", basic(TOKEN),
                  basic(f"{TOKEN}:")):
        assert front.post(intent("a"), Authorization=wrong).status == 401, wrong
    assert front.post(intent("a")).status == 401
    assert shop.redis.llen("orderq") == 0

    for right in (f"Bearer {TOKEN}", f"bearer {TOKEN}", basic(f"anyone:{TOKEN}")):
        assert front.post(intent("a"), Authorization=right).status == 202, right
    assert front.get("/healthz").status == 200
    assert TOKEN not in front.log()


def test_each_token_opens_its_own_routes_on_each_server(open_shop, token_file, tmp_path):
    (tmp_path / "read").write_text("only-looking")
    shop = open_shop(http_token_file=token_file, http_read_token_file=tmp_path / "read")
    anyone, readers, writers = {"wrong", "only-looking", TOKEN}, {"only-looking", TOKEN}, {TOKEN}
    pages = ("/", "/dashboard.css", "/dashboard.js", "/status.json")
    for server, routes in [
        (shop.front(), {"POST /v1/intents": writers, "GET /v1/intents/a": writers, "HEAD /v1/intents/a": writers,
                        "GET /v1/goods/phone": readers, "GET /metrics": readers}),
        (shop.dashboard(), {f"GET {page}": readers for page in pages}),
        (shop.dashboard(http_token_file=None), {f"GET {page}": {"only-looking"} for page in pages}),
        (shop.worker(metrics=True), {"GET /metrics": readers}),
    ]:
        for route, expected in {**routes, "GET /healthz": anyone, "GET /livez": anyone}.items():
            answers = {token: server.request(*route.split(), headers={"Authorization": f"Bearer {token}"}).status
                       for token in anyone}
            assert {token for token, status in answers.items() if status != 401} == expected, route
        assert server.get("/livez").json == {"status": "ok"}

    for mistake in ({"http_token_file": None}, {"http_read_token_file": token_file}):
        refused = shop.run("producer", "serve", status=2, http_listen=f"{HOST}:{free_port()}", **mistake)
        assert "http.read_token_file" in refused.stderr and TOKEN not in refused.stderr


def test_the_front_refuses_to_start_unguarded_or_on_a_port_in_use(shop, token_file):
    assert "http.token_file" in shop.run("producer", "serve", status=2, http_listen=f"0.0.0.0:{free_port()}").stderr

    token_file.write_text("\n")
    empty = shop.run("producer", "serve", status=2, http_listen=f"{HOST}:{free_port()}", http_token_file=token_file)
    assert str(token_file) in empty.stderr

    taken = shop.run("producer", "serve", status=2, http_listen=f"{HOST}:{shop.front().port}")
    assert "in use" in taken.stderr


def test_requests_that_arrive_together_share_a_script_call(shop, connect):
    front = shop.front(http_threads=1)
    connections = [connect(front) for _ in range(100)]
    for connection in connections:
        connection.sendall(post_bytes(intent("warm")))
        assert read_reply(connection)["status"] == "queued"

    shop.redis.config_resetstat()
    front.process.send_signal(signal.SIGSTOP)
    for connection, each in zip(connections, intents(100)):
        connection.sendall(post_bytes(each))
    front.process.send_signal(signal.SIGCONT)

    replies = [read_reply(connection) for connection in connections]
    assert [reply["id"] for reply in replies] == [each["id"] for each in intents(100)]
    assert sorted(reply["position"] for reply in replies) == list(range(2, 102))
    assert shop.redis.info("commandstats")["cmdstat_evalsha"]["calls"] <= 5


def test_beyond_max_waiting_a_request_is_answered_at_once(shop, connect):
    shop.add_goods()
    front = shop.front(http_max_waiting=2)
    waiting = [connect(front, post_bytes(each, "?wait=60")) for each in intents(2)]
    eventually(lambda: count_waiting(front) == 2)
    assert front.post(intent("third"), wait=60).status == 202
    shop.worker()
    assert statuses(map(read_reply, waiting)) == ["accepted"] * 2


@pytest.mark.parametrize("leave", [socket.socket.close, reset])
def test_a_client_that_leaves_gives_up_its_place_and_keeps_its_intent(shop, connect, leave):
    shop.add_goods()
    front = shop.front(http_threads=1, http_max_waiting=40)
    assert front.post(intent("warm"), wait=0.05).status == 202  # opens both connections to Redis
    at_rest = count_descriptors(front)
    clients = [connect(front, post_bytes(each, "?wait=300")) for each in intents(40)]
    eventually(lambda: count_waiting(front) == 40)
    clients[0].sendall(b"GET /livez HTTP/1.1\r\n\r\n")  # unread bytes must not hide its leaving
    for client in clients:
        leave(client)
    for n in range(20):  # these leave before Redis has answered
        leave(connect(front, f"GET /v1/intents/{n}x?wait=300 HTTP/1.1\r\n\r\n".encode()))
    eventually(lambda: count_waiting(front) == 0 and count_descriptors(front) <= at_rest, what="all are forgotten")

    patient = connect(front, post_bytes(intent("patient"), "?wait=60"))
    eventually(lambda: count_waiting(front) == 1)
    shop.worker()
    assert read_reply(patient)["status"] == "accepted"
    shop.drain()
    assert shop.stock() == 58


def test_a_client_that_closes_only_its_half_is_still_answered(shop, connect):
    front = shop.front()
    for query in ("", "?wait=300"):
        client = connect(front, post_bytes(intent("a"), query))
        client.shutdown(socket.SHUT_WR)
        assert read_reply(client)["status"] == "queued"


def test_pipelined_requests_are_answered_in_order(shop, connect):
    front = shop.front()
    requests = [post_bytes(each, query) for each, query in zip(intents(300), ["?wait=0.05"] + [""] * 299)]
    client = connect(front, b"".join(requests) + b"GET /livez HTTP/1.1\r\nConnection: close\r\n\r\n")
    with client.makefile() as replies:
        assert re.findall(r'"id":"(.*?)"', replies.read()) == [each["id"] for each in intents(300)]


def test_a_client_that_pipelines_and_never_reads_costs_under_a_mebibyte(shop, connect):
    front = shop.front()
    requests = b"GET /metrics HTTP/1.1\r\n\r\n" * 1000

    def flood():
        client = connect(front)
        for buffer in (socket.SO_SNDBUF, socket.SO_RCVBUF):
            client.setsockopt(socket.SOL_SOCKET, buffer, 64 << 10)
        return send_until_stuck(client, requests)

    assert flood() < 1 << 20, "it goes on reading, or the kernel does"
    eventually(lambda: is_at_rest(front), what="the front ignores that client")
    assert front.post(intent("a")).status == 202


@pytest.mark.parametrize("start, filler", [(b"", b"0"), (b"1;", b"x"), (b"1\r\nx\r\n0\r\nTrailer: ", b"x")])
def test_a_line_without_end_in_a_chunked_body_is_cut_off(shop, connect, start, filler):
    front = shop.front(http_idle_timeout="10m")
    assert front.post(intent("warm")).status == 202
    at_rest = count_descriptors(front)
    assert send_until_stuck(connect(front, chunked_head() + start), filler * 65536) < 16 << 20
    eventually(lambda: count_descriptors(front) <= at_rest and is_at_rest(front), what="it is closed")


def test_a_size_line_that_just_fills_the_buffer_keeps_nothing_busy(shop, connect):
    front = shop.front(http_idle_timeout="10m")
    for length in range(32768 - 512, 32768 - 128):  # one of these is all that the server has room for
        connect(front, chunked_head() + b"0" * length)
    eventually(lambda: is_at_rest(front), what="the front sleeps")
    assert front.post(intent("a")).status == 202


def test_chunks_may_have_extensions_and_trailers_and_come_slowly(shop, connect):
    front = shop.front()
    body = json.dumps(intent("a")).encode()
    chunks = b'5;note="a;b"\r\n%s\r\n%x;n=1\r\n%s\r\n0;last\r\nSum: 1\r\n\r\n' % (body[:5], len(body) - 5, body[5:])
    client = connect(front, chunked_head() + chunks)
    queued = read_reply(client)
    assert queued == {"id": "a", "status": "queued", "position": 1}

    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    client.sendall(chunked_head())
    for start in range(0, len(chunks), 3):
        time.sleep(0.05)  # long enough for the server to set the request aside
        client.sendall(chunks[start:start + 3])
    assert read_reply(client) == queued


def test_a_large_body_gets_a_json_413_however_it_is_sent(shop, connect):
    front = shop.front()
    head = b"POST /v1/intents HTTP/1.1\r\nContent-Length: %d\r\n%s\r\n"
    for request in (head % (10 ** 12, b""), head % (65537, b"Expect: 100-continue\r\n"),
                    head % (8 << 20, b"") + b" " * (8 << 20), chunked_head() + b"400\r\n%s\r\n" % (b" " * 1024) * 65):
        assert read_refusal(connect(front, request)) == 413
    assert send_until_stuck(connect(front, head % (10 ** 12, b"")), b" " * 65536) < 128 << 20
    assert front.post(json.dumps(intent("a")).ljust(65536)).status != 413


def test_a_client_that_asks_first_is_told_to_continue(shop, connect):
    head, body = post_bytes(intent("a")).split(b"\r\n\r\n")
    client = connect(shop.front(), head + b"\r\nExpect: 100-continue\r\n\r\n")
    assert client.recv(100).startswith(b"HTTP/1.1 100 ")
    client.sendall(body)
    assert read_reply(client)["status"] == "queued"


def test_a_request_whose_end_is_in_doubt_is_refused_with_all_behind_it(shop, connect):
    front = shop.front()
    hidden = b"0\r\n\r\n" + post_bytes(intent("hidden"))
    for headers in (b"Content-Length: 5\r\nContent-Length: 500", b"Content-Length: 5\r\nTransfer-Encoding: chunked",
                    b"Transfer-Encoding: chunked\r\nContent-Length: 5", b"Transfer-Encoding: gzip, chunked",
                    b"Content-Length: 5\r\nTransfer-Encoding : chunked"):
        assert read_refusal(connect(front, b"POST /v1/intents HTTP/1.1\r\n%s\r\n\r\n%s" % (headers, hidden))) == 400
    for length in (b"+5", b"5x", b"-1", b""):
        client = connect(front, b"POST /v1/intents HTTP/1.1\r\nContent-Length: %s\r\n\r\n%s" % (length, hidden))
        assert client.recv(12) == b"HTTP/1.1 400"
    assert front.post(intent("a")).json["position"] == 1


def test_headers_may_take_16_kibibytes(shop, connect):
    front = shop.front()
    assert front.get("/livez", Padding="x" * 16200).status == 200
    assert front.get("/livez", **{f"Padding-{n:03}": "x" * 66 for n in range(198)}).status == 200
    assert front.get("/livez", Cookie="; ".join(f"c{n}={'x' * 403}" for n in range(30))).status == 200
    assert read_refusal(connect(front, b"GET /livez HTTP/1.1\r\nPadding: %s\r\n\r\n" % (b"x" * 16384))) == 431
    assert front.get("/livez", Cookie="c=" + "x" * 20000).status == 431


def test_ten_thousand_wait_at_once_and_all_are_answered_on_stopping(shop, connect):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    front = shop.front(http_max_waiting=20000, queue_waitlist=20000)
    at_rest = process_status(front, "VmRSS")
    clients = [connect(front, post_bytes(each, "?wait=300")) for each in intents(10100)]
    eventually(lambda: count_waiting(front) == shop.redis.llen("orderq") == len(clients), 60)
    assert (process_status(front, "VmRSS") - at_rest) / len(clients) < 100, "KiB each"

    assert front.stop() == 0
    assert all(b'"status":"queued"' in client.recv(1000) for client in clients)


def test_silent_and_trickling_clients_are_cut_off_but_a_waiting_one_is_not(shop, connect):
    front = shop.front(http_threads=1, http_idle_timeout="1s")
    assert front.post(intent("warm"), wait=0.05).status == 202  # opens both connections to Redis
    at_rest = count_descriptors(front)
    waiting = connect(front, post_bytes(intent("a"), "?wait=3"))
    silent = [connect(front), connect(front, post_bytes(intent("b"))[:-5]), connect(front, chunked_head() + b"5")]
    trickling = [connect(front, start) for start in (b"GET /", b"GET /healthz HTTP/1.1\r\nPadding: ",
                                                     post_bytes("x" * 1000)[:-1000], chunked_head() + b"1;")]

    def is_cut_off(client):
        with contextlib.suppress(ConnectionError):
            client.send(b"x")
        return select.select([client], [], [], 0)[0]

    eventually(lambda: all(list(map(is_cut_off, trickling))), 10, "endless requests are cut off", interval=0.1)
    assert [each.recv(1) for each in silent] == [b""] * 3
    assert read_reply(waiting)["status"] == "queued"
    eventually(lambda: count_descriptors(front) <= at_rest, what="all are closed")
    assert shop.redis.llen("orderq") == 2


def test_pipelined_requests_do_not_each_wait_for_a_tick(shop, connect):
    """If they did, these would take 50 s."""
    client = connect(shop.front(), b"GET /livez HTTP/1.1\r\n\r\n" * 1000)
    received = bytearray()

    def has_all_replies():
        while select.select([client], [], [], 0)[0] and (part := client.recv(1 << 20)):
            received.extend(part)
        return received.count(b"HTTP/1.1 200 OK") == 1000

    eventually(has_all_replies, 15)


def test_a_client_that_does_not_take_its_replies_is_cut_off(shop, connect):
    front = shop.front(http_threads=1, http_idle_timeout="1s")
    assert front.post(intent("warm")).status == 202
    at_rest = count_descriptors(front)
    send_until_stuck(connect(front), b"GET /metrics HTTP/1.1\r\n\r\n" * 1000)
    eventually(lambda: count_descriptors(front) <= at_rest, what="it is closed")


def test_stopping_answers_whoever_waits(shop, connect):
    front = shop.front()
    idle = connect(front)
    waiting = [connect(front, post_bytes(each, "?wait=60")) for each in intents(20)]
    eventually(lambda: count_waiting(front) == 20)

    assert front.stop() == 0
    assert statuses(map(read_reply, waiting)) == ["queued"] * 20
    assert idle.recv(1) == b""


def test_stopping_finishes_a_request_that_redis_has_not_answered(shop, connect):
    front = shop.front()
    assert front.post(intent("warm")).status == 202
    shop.redis.client_pause(20000, all=False)
    client = connect(front, post_bytes(intent("a")))
    eventually(lambda: shop.redis.info("clients")["blocked_clients"], what="the request reaches Redis")

    front.process.terminate()
    eventually(lambda: not is_listening(front.port), what="the front stops listening")
    shop.redis.client_unpause()
    assert read_reply(client) == {"id": "a", "status": "queued", "position": 2}
    assert front.process.wait(20) == 0


def test_running_out_of_descriptors_is_survived(shop, connect):
    front = shop.front(http_threads=1)
    early = connect(front, post_bytes(intent("a")))
    assert read_reply(early)["status"] == "queued"
    limit = count_descriptors(front) + 10
    resource.prlimit(front.process.pid, resource.RLIMIT_NOFILE, (limit, limit))

    crowd = [connect(front) for _ in range(30)]
    eventually(lambda: "Too many open files" in front.log(), what="the front says why it accepts nobody")
    early.sendall(post_bytes(intent("b"), "?wait=0.5"))
    assert read_reply(early)["status"] == "queued"

    for connection in crowd:
        connection.close()
    assert front.post(intent("c")).status == 202
    assert len(front.log().splitlines()) < 20, "it spins on accept()"
