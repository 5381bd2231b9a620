"""Ways to reach the servers, the rights needed there, and what `orderq-worker --check` says of a set-up."""

import re

import psycopg
import pytest

import faults
from certificates import Authority, TlsPostgres, TlsRedis
from sale import Sale
from servers import HOST, ROOT, Postgres, Redis, eventually, free_port
from shop import intent
from topologies import PgBouncer

PASSWORD = "s3cret:p@ss/word"
PASSWORD_IN_URL = "s3cret%3Ap%40ss%2Fword"


def sell_one(shop):
    shop.add_goods()
    shop.worker()
    assert shop.push([intent(1)], "--wait", 20)[0]["status"] == "accepted"


def refusal_of_push(shop, **settings):
    return shop.run("producer", "push", "--user", "ann", "--goods", "phone", status=2, **settings).stderr


def check(shop, status, **settings):
    done = shop.run("worker", "--check", status=status, **settings)
    return done.stdout + done.stderr


@pytest.fixture
def password_file(tmp_path):
    (tmp_path / "password").write_text(PASSWORD + "\n")
    return tmp_path / "password"


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path / "authority")


# Redis

def test_a_redis_password_and_database_in_the_url(started, open_shop):
    server = started(Redis(password=PASSWORD))
    shop = open_shop(server, redis_url=f"redis://:{PASSWORD_IN_URL}@{HOST}:{server.port}/3")

    sell_one(shop)

    assert list(shop.redis.info("keyspace")) == ["db3"]


def test_the_documented_acl_is_enough_for_a_sale(shop, password_file):
    rules = re.search(r"ACL SETUSER orderq on >PASSWORD ([^`]*)", (ROOT / "docs/faults.md").read_text())[1]
    shop.redis.execute_command("ACL SETUSER orderq on", f">{PASSWORD}", *rules.split())
    shop.settings.update(redis_url=f"redis://orderq@{HOST}:{shop.redis_server.port}", redis_password_file=password_file)

    with Sale(shop) as sale:
        assert "user=orderq" in shop.redis.execute_command("client", "list")
        faults.fill_redis(sale)
    shop.lpush(["not an intent"])
    eventually(shop.dead_letters)
    for command in ("status", "pause", "resume", "audit", "dead list", "dead retry --all", "dead drop --all"):
        shop.run("admin", *command.split())

    assert shop.redis.acl_log() == []


@pytest.mark.parametrize("credentials", ["", ":wrong-s3cret@", "nobody:wrong-s3cret@"])
def test_wrong_redis_credentials_are_refused_and_not_repeated(started, open_shop, credentials):
    server = started(Redis(password="right"))
    shop = open_shop(server, redis_url=f"redis://{credentials}{HOST}:{server.port}")

    others = [("producer", "result", "a"), ("producer", "serve"), ("worker",)]
    complaints = [shop.run(*command, status=2, http_listen=f"{HOST}:{free_port()}").stderr for command in others]

    for complaint in refusal_of_push(shop), check(shop, 2), *complaints:
        assert "password" in complaint and "s3cret" not in complaint


def test_unix_sockets_to_both_servers(shop):
    shop.settings.update(redis_url=f"unix://{shop.redis_server.socket}",
                         postgres_url=f"host={shop.postgres.folder} port={shop.postgres.port} user=postgres "
                                      f"dbname={shop.database}")
    sell_one(shop)


# TLS

def verified(url, authority):
    return f"{url}?sslmode=verify-full&sslrootcert={authority.certificate}"


def test_a_sale_over_tls_to_both_servers(started, open_shop, authority):
    shop = open_shop(started(TlsRedis(authority, f"IP:{HOST}")), started(TlsPostgres(authority, f"IP:{HOST}")),
                     redis_ca_file=authority.certificate)
    shop.settings["postgres_url"] = verified(shop.settings["postgres_url"], authority)

    with Sale(shop) as sale:
        replies = shop.push([intent(id, meta={"note": "x" * 10_000}) for id in range(100)], "--wait", 20)
        assert {reply["status"] for reply in replies} == {"accepted"}, "a batch of many TLS records"
        faults.kill_redis(sale)


@pytest.mark.parametrize("certified, dialled, is_trusted", [("DNS:localhost", "localhost", True),
                                                            ("DNS:localhost", HOST, False),
                                                            ("DNS:other.example", "localhost", False)])
def test_a_redis_certificate_must_name_the_host(started, open_shop, authority, certified, dialled, is_trusted):
    server = started(TlsRedis(authority, certified))
    shop = open_shop(server, redis_url=f"rediss://{dialled}:{server.port}", redis_ca_file=authority.certificate)

    if is_trusted:
        sell_one(shop)
    else:
        assert "mismatch" in refusal_of_push(shop)
        assert shop.redis.dbsize() == 0


def test_a_redis_certificate_from_an_unknown_authority_is_refused(started, open_shop, authority, tmp_path):
    shop = open_shop(started(TlsRedis(authority, f"IP:{HOST}")))

    assert "certificate" in refusal_of_push(shop)
    assert "certificate" in refusal_of_push(shop, redis_ca_file=Authority(tmp_path / "stranger").certificate)


def test_a_redis_that_asks_for_a_client_certificate(started, open_shop, authority, tmp_path):
    server = started(TlsRedis(authority, f"IP:{HOST}", checks_clients=True))
    shop = open_shop(server, redis_url=server.url.replace("rediss:", "valkeys:"), redis_ca_file=authority.certificate)
    certificate, key = authority.issue(shop, "DNS:shop")
    stranger = Authority(tmp_path / "stranger")
    (tmp_path / "both.pem").write_text(key.read_text() + certificate.read_text())

    assert "redis.cert_file" in refusal_of_push(shop)
    assert "redis.cert_file" in refusal_of_push(shop, redis_cert_file=stranger.certificate, redis_key_file=stranger.key)
    assert "redis.cert_file" in refusal_of_push(shop, redis_cert_file=tmp_path / "absent", redis_key_file=key)
    assert "redis.key_file" in refusal_of_push(shop, redis_cert_file=certificate, redis_key_file=stranger.key)
    check(shop, 0, redis_cert_file=tmp_path / "both.pem")

    shop.settings.update(redis_cert_file=certificate, redis_key_file=key)
    sell_one(shop)


def test_a_postgres_certificate_must_name_the_host(started, open_shop, authority):
    shop = open_shop(postgres=started(TlsPostgres(authority, "DNS:other.example")))
    shop.settings["postgres_url"] = verified(shop.settings["postgres_url"], authority)

    assert "does not match host name" in check(shop, 3)


# PostgreSQL

def test_a_sale_through_pgbouncer_even_when_it_restarts(started, open_shop, shared_postgres):
    bouncer = started(PgBouncer(shared_postgres))
    shop = open_shop(migrate=False)
    shop.settings["postgres_url"] = bouncer.url(shop.database)
    shop.admin("migrate")

    with Sale(shop, workers=2) as sale:
        sale.await_replies("queued", 100)
        bouncer.stop()
        bouncer.start()

    assert shop.admin("audit") == []


def test_a_postgres_password_from_a_file(started, open_shop, password_file):
    postgres = Postgres()
    (postgres.folder / "hba.conf").write_text(f"host all postgres {HOST}/32 trust\nhost all all {HOST}/32 md5\n")
    postgres.settings.append(f"hba_file={postgres.folder}/hba.conf")
    shop = open_shop(postgres=started(postgres))
    shop.sql(f"CREATE ROLE clerk LOGIN SUPERUSER PASSWORD '{PASSWORD}'")
    shop.settings["postgres_url"] = postgres.url(shop.database, "clerk:wrong-s3cret")
    for complaint in check(shop, 2), shop.run("worker", status=2).stderr, shop.run("admin", "audit", status=2).stderr:
        assert "password authentication failed" in complaint and "s3cret" not in complaint

    shop.settings.update(postgres_url=postgres.url(shop.database, "clerk"), postgres_password_file=password_file)
    sell_one(shop)


def url_of_new_role(shop, name, grant=None):
    role = f"{name}_{shop.database}"
    shop.sql(f"CREATE ROLE {role} LOGIN")
    if grant:
        shop.sql(f"SELECT orderq.{grant}(%s)", role)
    return shop.postgres.url(shop.database, role)


def assert_denied(url, *statements):
    with psycopg.connect(url, autocommit=True) as connection:
        for statement in statements:
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                connection.execute(statement)


def test_the_worker_role_can_sell_and_expire_and_nothing_else(shop):
    shop.settings["postgres_url"] = url = url_of_new_role(shop, "worker", "grant_worker")
    shop.add_goods(stock=5, per_user_limit=1, pay_within="1 ms")
    check(shop, 0)

    shop.worker()
    assert shop.push([intent(1)], "--wait", 20)[0]["status"] == "accepted"
    eventually(lambda: shop.value("SELECT status FROM orderq.orders") == "expired")

    shop.check_books(phone=5)
    assert_denied(url, "SELECT FROM orderq.orders", "UPDATE orderq.goods SET stock = 9", "SELECT orderq.pay(1)",
                  "DELETE FROM orderq.order_log", "SELECT orderq.grant_shop(current_user::regrole)")


def test_the_shop_role_can_read_and_pay_and_nothing_else(shop):
    url = url_of_new_role(shop, "shop", "grant_shop")
    sell_one(shop)

    with psycopg.connect(url) as connection:
        assert connection.execute("SELECT orderq.pay(id) FROM orderq.orders").fetchall() == [("paid",)]
    assert_denied(url, "UPDATE orderq.orders SET price = 0", "UPDATE orderq.goods SET stock = 9",
                  "SELECT orderq.expire(1)", "SELECT orderq.close_orders('{1}', 'paid')")


# orderq-worker --check

def test_check_passes_a_sound_set_up_and_takes_no_work(shop):
    shop.lpush([intent(1)])

    report = check(shop, 0)

    assert "Redis" in report and "PostgreSQL" in report
    assert shop.redis.llen("orderq") == 1


def test_check_names_each_server_that_is_down(shop):
    redis_port, postgres_port = free_port(), free_port()

    report = check(shop, 3, redis_url=f"redis://{HOST}:{redis_port}", postgres_url=f"host={HOST} port={postgres_port}")

    assert str(redis_port) in report and str(postgres_port) in report


def test_check_gives_the_remedy_for_each_server(started, open_shop):
    report = check(open_shop(started(Redis("appendonly no")), migrate=False), 2)

    assert "appendonly yes" in report and "orderq-admin migrate" in report


def test_check_gives_the_remedy_for_a_role_without_rights(shop):
    assert "grant_worker" in check(shop, 2, postgres_url=url_of_new_role(shop, "stranger"))
