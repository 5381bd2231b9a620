"""Where settings come from, how mistakes are reported, and the samples in config/."""

import re

import pytest
import yaml

from buying import statuses
from servers import HOST, ROOT, Redis, free_port
from shop import intent

SAMPLE = ROOT / "config/orderq.yaml"

# A file, the line at fault, and what the message must mention.
BAD_FILES = [
    ("queue:\n  nmae: x\n", 2, 'unknown key "queue.nmae"'),
    ("queue:\n  name: a\nqeueu:\n  name: b\n", 3, 'unknown section "qeueu"'),
    ("queue:\n  name: a\n  name: b\n", 3, 'repeated key "name"'),
    ("queue:\n  name: a\nqueue:\n  waitlist: 1\n", 3, 'repeated key "queue"'),
    ("queue: 5\n", 1, "is a section"),
    ("queue:\n  name: [a]\n", 2, "single value"),
    ("queue:\n  name: '{a}'\n", 2, "queue.name"),
    ("queue:\n  result_ttl: 10\n", 2, "with a unit"),
    ("# lanes\nworker:\n  lanes: 0\n", 3, "from 1 to 64"),
    ("worker:\n  lanes: 10s\n", 2, "whole number"),
    ("http:\n  listen: 127.0.0.1:99999\n", 2, "host:port"),
    ("redis:\n  durability: always\n", 2, "fsync, replica or unchecked"),
    ("redis:\n  url: http://127.0.0.1\n", 2, "redis://"),
    ("redis:\n\turl: x\n", 2, "not valid YAML"),
    ("queue:\n  name: caf\udce9\n", 2, "UTF-8"),
    ("queue: &loop\n  name: *loop\n", 2, "aliases"),
    ("queue:\n  name: a\n---\nqueue:\n  name: b\n", 4, "second YAML document"),
]


def write(shop, name, text):
    path = shop.folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, errors="surrogateescape")
    return path


def sample_with_every_key_set():
    return re.sub(r"(?m)^  #(?=\w+:)", "  ", SAMPLE.read_text())


def test_the_sample_shows_every_option_with_its_default():
    source = (ROOT / "config/config.c").read_text()
    table = dict(re.findall(r'\{ "(\w+\.\w+)",\s+parse_\w+,[^}]*?\.fallback = "([^"]*)"', source))
    assert len(table) == source.count(".fallback =") > 0

    sections = yaml.load(sample_with_every_key_set(), yaml.BaseLoader)
    assert {f"{section}.{key}": value for section, keys in sections.items() for key, value in keys.items()} == table


def test_the_sample_works_as_shipped_and_with_every_key_set(shop):
    for path in (SAMPLE, write(shop, "full.yaml", sample_with_every_key_set())):
        shop.run("worker", "--check", "--config", path)


def test_a_bad_file_is_reported_with_line_and_cause(shop):
    for text, line, cause in BAD_FILES:
        path = write(shop, "bad.yaml", text)
        message = shop.run("producer", "result", "a", "--config", path, status=2).stderr
        assert f"{path} line {line}:" in message and cause in message, text


def test_every_program_stops_at_a_bad_or_missing_file(shop):
    for command in (["worker"], ["producer", "serve"], ["admin", "migrate"]):
        for path in (write(shop, "bad.yaml", "oops: 1"), shop.folder / "missing.yaml"):
            assert str(path) in shop.run(*command, status=2, config=path).stderr


def test_a_bad_environment_is_reported_by_name(shop):
    for settings, cause in [({"worker_lanes": "many"}, "ORDERQ_WORKER_LANES"),
                            ({"queue_nmae": "x"}, "ORDERQ_QUEUE_NMAE"),
                            ({"redis_master_name": "main"}, "redis.sentinels"),
                            ({"redis_password_file": shop.folder / "absent"}, "absent")]:
        assert cause in shop.run("producer", "result", "a", status=2, **settings).stderr


def test_the_environment_beats_the_flags_file_which_beats_the_variables(shop):
    by_variable = write(shop, "variable.yaml", "queue: {name: variable}")
    by_flag = write(shop, "flag.yaml", "queue: {name: flag}")
    shop.push([intent("a")], status=0, config=by_variable)
    shop.push([intent("a")], "--config", by_flag, status=0, config=by_variable)
    shop.push([intent("a")], "--config", by_flag, status=0, queue_name="environment")
    assert [shop.redis.llen(name) for name in ("variable", "flag", "environment", "orderq")] == [1, 1, 1, 0]


def test_a_secret_is_found_beside_the_file_or_among_systemds_credentials(open_shop, started, monkeypatch):
    shop = open_shop(started(Redis(password="sesame")), migrate=False)
    config = write(shop, "orderq.yaml", "redis: {password_file: secrets/redis}")
    write(shop, "secrets/redis", "sesame\n")
    assert statuses(shop.push([intent("a")], config=config)) == ["queued"]

    write(shop, "secrets/redis", "stale-secret\n")
    assert "stale-secret" not in shop.run("producer", "result", "a", status=2, config=config).stderr

    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(write(shop, "credentials/secrets_redis", "sesame").parent))
    assert statuses(shop.push([intent("b")], config=config)) == ["queued"]


def test_a_bad_url_is_reported_without_its_password(shop):
    for settings in ({"redis_url": "redis://:hunter2@127.0.0.1:port"},
                     {"postgres_url": "postgresql://ann:hunter2@[::1/orderq"}):
        assert "hunter2" not in shop.run("worker", "--check", status=2, **settings).stderr


@pytest.mark.parametrize("key, server", [("redis_url", "redis://{}127.0.0.1:{}/0"),
                                         ("postgres_url", "postgresql://{}127.0.0.1:{}/orderq")])
def test_an_unknown_url_parameter_is_named_unless_it_may_be_part_of_a_password(shop, key, server):
    def complaint(credentials, query):
        return shop.run("worker", "--check", status=2, **{key: server.format(credentials, free_port()) + query}).stderr

    for credentials in ("", "ann:hunter2@"):
        said = complaint(credentials, "?ssl_cert_reqs=hunter2")
        assert '"ssl_cert_reqs"' in said and "hunter2" not in said and "percent-encoded" not in said
    for credentials, query in [("ann:a/b?hunter2=c@", ""), ("ann:a@b/c?hunter2@", ""), ("", "?password=a&hunter2=b")]:
        assert "hunter2" not in complaint(credentials, query)


def test_valkey_urls_are_redis_urls(shop):
    shop.push([intent("a")], status=0, redis_url=shop.redis_server.url.replace("redis:", "valkey:"))
    assert shop.redis.llen("orderq") == 1


def test_the_variables_that_kubernetes_injects_are_ignored(shop):
    address = f"tcp://{HOST}:{free_port()}"
    of_a_service = {"service_host": HOST, "service_port": 6379, "service_port_tcp_redis": 6379, "port": address,
                    "port_6379_tcp": address, "port_6379_tcp_proto": "tcp", "port_6379_tcp_port": 6379,
                    "port_6379_tcp_addr": HOST, "port_53_udp_addr": HOST}
    injected = {f"{service}_{name}": value for name, value in of_a_service.items()
                for service in ("redis", "redis_headless", "postgres", "worker", "http", "dashboard", "queue")}

    shop.run("worker", "--check", **injected)
    for mistake in ("redis_uri", "redis_port", "redis_host"):
        assert mistake.upper() in shop.run("worker", "--check", status=2, **{**injected, mistake: 6379}).stderr
