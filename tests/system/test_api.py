"""The orders API, and docs/openapi-orders.yaml against its real replies."""

import collections
import concurrent.futures
import contextlib
import functools
import re
import socket

import pytest

from buying import at_once, decide_past_the_gate
from ordering import API_TOKEN, SPEC, Api, basket, phones, place, secret_file
from servers import HOST, Postgres, eventually, free_port
from shop import intent


@contextlib.contextmanager
def sent(api, requests):
    """Sends each "METHOD PATH" on a connection of its own. Yields a function that counts the statuses so far."""
    def count_statuses():
        for connection in connections - statuses.keys():
            with contextlib.suppress(BlockingIOError):
                statuses[connection] = int(connection.recv(64, socket.MSG_DONTWAIT).split()[1])
        return collections.Counter(statuses.values())

    connections, statuses = set(), {}
    with contextlib.ExitStack() as stack:
        for request in requests:
            connection = stack.enter_context(socket.create_connection((HOST, api.daemon.port)))
            connection.sendall(f"{request} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {API_TOKEN}\r\n\r\n".encode())
            connections.add(connection)
        yield count_statuses


def test_an_orders_whole_life_needs_no_redis(shop):
    shop.add_goods("adult", 5, currency="EUR", pay_within="1 minute")
    shop.add_goods("child", 5, currency="EUR", price="0.50")
    kept, dropped = place(shop, [basket("a", adult=2, child=1), intent("b", goods="child")])
    shop.redis_server.stop()
    api = Api(shop)
    adult = [{"goods_id": "adult"}]
    for order_id, action, arguments, expected in [
            (kept, "extend", {"within": "3600d"}, (200, "pending")),
            (kept, "refund", {"reference": "r1", "restock": True}, (409, "not_paid")),
            (kept, "pay", {"reference": "p1", "amount": 398}, (409, "wrong_amount")),
            (kept, "pay", {"reference": 2, "amount": 398.5}, (200, "paid")),
            (kept, "pay", {"reference": "2", "amount": None}, (200, "paid")),
            (kept, "pay", {"reference": "p3", "amount": "398.50"}, (409, "duplicate")),
            (kept, "cancel", {}, (409, "paid")), (kept, "extend", {"within": "1s"}, (409, "paid")),
            (kept, "refund", {"reference": "r1", "restock": True, "items": adult * 3}, (409, "exceeds_order")),
            (kept, "refund", {"reference": "r1", "restock": True, "items": adult}, (200, "refunded")),
            (kept, "refund", {"reference": "r2", "restock": False, "items": None}, (200, "refunded")),
            (dropped, "cancel", {}, (200, "cancelled")), (dropped, "pay", {}, (409, "cancelled"))]:
        response = api.post(order_id, action, **arguments)
        assert (response.status, response.json.get("result")) == expected, (action, arguments, response.text)
        assert response.json["order"] == api.get(f"/v1/orders/{order_id}").json
    order = api.get(f"/v1/orders/{kept}").json
    assert order == shop.admin("order", "show", kept)
    assert (order["status"], order["total"], order["currency"]) == ("refunded", "398.50", "EUR")
    assert (shop.stock("adult"), shop.stock("child")) == (4, 4)
    assert api.metric('orderq_api_changes_total{action="pay"}') == 2


def test_a_buyers_orders_come_in_pages(shop):
    shop.add_goods()
    orders = place(shop, [intent(number, "a&b é" if number < 5 else "other") for number in range(7)])
    api = Api(shop)

    def page(query=""):
        return [order["id"] for order in api.get(f"/v1/orders?user_id=a%26b%20%C3%A9{query}").json["orders"]]

    assert page() == orders[4::-1]
    assert [page("&limit=2"), page(f"&limit=2&before={orders[3]}"), page(f"&before={orders[0]}")] == [
        orders[4:2:-1], orders[2:0:-1], []]
    for query in ("", "user_id=", "user_id=%ff", "user_id=a&limit=1001", "user_id=a&before=x"):
        assert api.get(f"/v1/orders?{query}").status == 400


def test_a_decision_is_given_however_old(shop):
    shop.add_goods(stock=3, pay_within="1 minute")
    shop.worker()
    replies = decide_past_the_gate(shop, [intent("a/1"), basket("b", phone=2), intent("c")])
    shop.redis.flushall()
    api = Api(shop)
    api.post(replies[0]["order_id"], "extend", within="1h")
    responses = [api.get(f"/v1/intents/{id}") for id in ("a%2F1", "b", "c")]
    assert [(each.status, each.json) for each in responses] == list(zip((200, 200, 409), replies))
    assert {api.get(f"/v1/intents/{id}").status for id in ("unknown", "b%00", "%ff", "x" * 129)} == {404}


def test_an_open_entry_can_be_withdrawn(shop):
    shop.add_goods(stock=1, standby=5)
    shop.worker()
    winner, waiting = (decide_past_the_gate(shop, [intent(id)])[0] for id in "ab")
    api = Api(shop)
    assert (api.get("/v1/intents/b").status, api.get("/v1/intents/b").json) == (202, waiting)
    responses = [api.request(method, f"/v1/intents/{id}")
                 for method, id in [("DELETE", "b"), ("DELETE", "b"), ("GET", "b"), ("DELETE", "a"), ("DELETE", "c")]]
    assert [(each.status, each.json.get("status")) for each in responses] == [
        *[(409, "withdrawn")] * 3, (200, "accepted"), (404, None)]
    assert responses[3].json == winner


def test_bad_requests_name_the_cause_and_change_nothing(shop):
    order_id, = phones(shop, 1)
    api = Api(shop)
    for action, body, cause in [
            ("pay", "{", "JSON"), ("pay", "[]", "object"), ("pay", '{"amout": 1}', "amout"),
            ("pay", '{"amount": 1, "amount": 2}', "amount"), ("pay", '{"amount": "NaN"}', "amount"),
            ("pay", '{"amount": -1}', "amount"), ("pay", '{"reference": ""}', "reference"),
            ("pay", '{"reference": {}}', "reference"), ("pay", '{"reference": "\\u0000"}', "0000"),
            ("cancel", '{"restock": true}', "restock"), ("extend", "", "within"), ("extend", '{"within": 5}', "within"),
            ("extend", '{"within": "0s"}', "within"), ("refund", '{"restock": true}', "reference"),
            ("refund", '{"reference": "r"}', "restock"), ("refund", '{"reference": "r", "restock": "no"}', "restock"),
            ("refund", '{"reference": "r", "restock": true, "items": []}', "items"),
            ("refund", '{"reference": "r", "restock": true, "items": [{"goods": "phone"}]}', "goods_id")]:
        response = api.request("POST", f"/v1/orders/{order_id}/{action}", body)
        assert response.status == 400 and cause in response.json["error"], (body, response.text)
    for id in (7, "x", "9" * 20, f"{order_id}%00"):
        assert api.get(f"/v1/orders/{id}").status == api.post(id, "pay").status == 404
    form = {"Authorization": f"Bearer {API_TOKEN}", "Origin": "https://other.test", "Content-Type": "text/plain"}
    assert api.daemon.request("POST", f"/v1/orders/{order_id}/pay", "{}", form).status == 400
    assert shop.value("SELECT count(*) FROM orderq.order_log") == 1


def test_calls_race_against_themselves(shop):
    order_id, = phones(shop, 1)
    apis = [Api(shop), Api(shop)] * 5
    answers = at_once(*(functools.partial(api.change, order_id, "pay", reference=number)
                        for number, api in enumerate(apis)))
    assert sorted(answers) == [(200, "paid")] + [(409, "duplicate")] * 9
    answers = at_once(*(functools.partial(api.change, order_id, "refund", reference="r", restock=True) for api in apis))
    assert answers == [(200, "refunded")] * 10
    assert (shop.stock(), shop.admin("audit")) == (10**6, [])


def test_a_payment_that_a_trigger_refuses_fails_alone(shop):
    orders = phones(shop, 40)
    shop.add_trigger("UPDATE", f"PERFORM pg_sleep(0.01); ASSERT NEW.id <> {orders[20]}")
    with sent(Api(shop), [f"POST /v1/orders/{id}/pay" for id in orders]) as statuses:
        eventually(lambda: statuses().total() == 40)
        assert statuses() == {200: 39, 500: 1}
    assert shop.sql("SELECT id FROM orderq.orders WHERE status <> 'paid'") == [(orders[20],)]


def test_locks_hold_up_only_their_own_requests(shop):
    shop.add_goods("busy")
    of_busy_goods, = place(shop, [intent("busy", goods="busy")])
    free, crowded, *locked = phones(shop, 22)
    api = Api(shop, api_connections=4)
    with shop.connect(autocommit=False) as holder:
        holder.execute("SELECT FROM orderq.orders WHERE id > %s FOR UPDATE", [free])
        holder.execute("SELECT FROM orderq.goods WHERE id = 'busy' FOR UPDATE")
        with sent(api, [f"POST /v1/orders/{id}/pay" for id in [crowded] * 70 + locked]
                  + [f"POST /v1/orders/{of_busy_goods}/cancel"]) as statuses:
            eventually(lambda: api.metric("orderq_api_locked_requests") == 64 + 20 + 1 and statuses() == {503: 6})
            assert api.change(free, "pay") == (200, "paid")
            assert api.get(f"/v1/orders/{crowded}").status == 200
            holder.commit()
            eventually(lambda: statuses().total() == 91)
            assert statuses()[200] > 0 and statuses().keys() == {200, 503}

        holder.execute("SELECT FROM orderq.orders FOR UPDATE")
        response = api.post(free, "refund", reference="r", restock=True)
        assert response.status == 503 and "nothing was changed" in response.json["error"]


def test_withdrawals_wait_for_a_lock_without_a_connection(shop):
    shop.add_goods("listed", stock=0, standby=8)
    order, = phones(shop, 1)
    ids = [f"entry{n}" for n in range(8)]
    shop.worker()
    decide_past_the_gate(shop, [intent(id, goods="listed") for id in ids])
    api = Api(shop, api_connections=4)
    with shop.connect(autocommit=False) as holder:
        holder.execute("SELECT FROM orderq.goods WHERE id = 'listed' FOR UPDATE")
        with sent(api, [f"DELETE /v1/intents/{id}" for id in ids]) as statuses:
            eventually(lambda: api.metric("orderq_api_locked_requests") == 8)
            assert api.change(order, "pay") == (200, "paid")
            holder.commit()
            eventually(lambda: statuses() == {409: 8})
    assert {api.get(f"/v1/intents/{id}").json["status"] for id in ids} == {"withdrawn"}


def test_a_slow_postgres_has_a_bounded_line(shop):
    api = Api(shop, api_connections=4)
    with shop.connect(autocommit=False) as holder:
        holder.execute("LOCK orderq.orders")
        with sent(api, ["GET /v1/orders/7"] * 1100) as statuses:
            eventually(lambda: statuses()[503] >= 1100 - 1000 - 4)
            assert api.get("/livez").status == 200
            holder.commit()
            eventually(lambda: statuses().total() == 1100, 30)
            assert statuses().keys() == {404, 503}


def test_a_stop_answers_what_is_under_way(shop):
    order_id, = phones(shop, 1)
    api = Api(shop)
    with shop.connect(autocommit=False) as holder, concurrent.futures.ThreadPoolExecutor(2) as pool:
        holder.execute("SELECT FROM orderq.orders FOR UPDATE")
        paying = pool.submit(api.change, order_id, "pay")
        eventually(lambda: api.metric("orderq_api_locked_requests") == 1)
        stopping = pool.submit(api.daemon.stop)
        eventually(lambda: "stopping" in api.daemon.log())
        holder.commit()
        assert (paying.result(), stopping.result()) == ((200, "paid"), 0)


def test_it_starts_and_answers_503_without_postgres(open_shop, started):
    shop = open_shop(postgres=started(Postgres()))
    url = shop.role("grant_shop")
    shop.postgres.stop()
    api = Api(shop, postgres_url=url)
    responses = [api.post(7, "pay"), api.post(7, "cancel"), *map(api.get, (
        "/v1/orders/7", "/v1/orders?user_id=a", "/v1/intents/a", "/v1/events", "/healthz"))]
    assert all(response.status == 503 and response.json["error"] for response in responses)
    assert (api.get("/livez").status, api.metric("orderq_postgres_up")) == (200, 0)
    shop.postgres.start()
    assert (api.get("/healthz").status, api.post(7, "pay").status) == (200, 404)


def test_no_token_opens_more_than_it_should(shop):
    shop.settings.update(http_token_file=secret_file(shop, "front", "front"),
                         http_read_token_file=secret_file(shop, "read", "read"),
                         api_token_file=secret_file(shop, "api", API_TOKEN))
    api, front, dashboard, worker = Api(shop).daemon, shop.front(), shop.dashboard(), shop.worker(metrics=True)
    tokens = {None, "wrong", "front", "read", API_TOKEN}
    api_routes = [f"{method.upper()} {re.sub('{.*}', '7', path)}"
                  for path, methods in SPEC["paths"].items() for method in methods if path.startswith("/v1/")]
    for server, routes, opened_by in [
            (api, api_routes, {API_TOKEN}), (api, ["GET /metrics"], {API_TOKEN, "read"}),
            (front, ["POST /v1/intents", "GET /v1/intents/a"], {"front"}),
            (front, ["GET /v1/goods/a", "GET /v1/goods?group=a", "GET /metrics"], {"front", "read"}),
            (dashboard, ["GET /", "GET /status.json"], {"front", "read"}),
            (worker, ["GET /metrics"], {"front", "read"}),
            *((each, ["GET /healthz", "GET /livez"], tokens) for each in (api, front, dashboard, worker))]:
        for route in routes:
            assert opened_by == {token for token in tokens if 401 != server.request(
                *route.split(), headers=token and {"Authorization": f"Bearer {token}"}).status}, route


@pytest.mark.parametrize("keys", [["http_token_file"], ["api_token_file", "http_token_file"],
                                  ["api_token_file", "http_read_token_file"]])
def test_it_needs_a_token_of_its_own(shop, keys):
    files = {key: secret_file(shop, key, "same") for key in keys}
    assert "api.token_file" in shop.run("admin", "serve", status=2, api_listen=f"{HOST}:{free_port()}", **files).stderr
