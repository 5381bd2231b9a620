"""Connections go silent and replies are lost. With one lane, nobody else can do the stuck work: it must time out."""

import pytest

import faults
from relay import Relay
from sale import Sale


@pytest.fixture
def relay_to(started, shop):
    def reroute(server, setting):
        relay = started(Relay(server))
        shop.settings.update({setting: relay.reroute(shop.settings[setting]), "worker_lanes": 1})
        return relay

    return reroute


@pytest.fixture
def to_redis(shop, relay_to):
    return relay_to(shop.redis_server, "redis_url")


@pytest.fixture
def to_postgres(shop, relay_to):
    return relay_to(shop.postgres, "postgres_url")


def test_silent_redis_connections_are_replaced(shop, to_redis):
    with Sale(shop) as sale:
        faults.silence(sale, to_redis)


def test_silent_postgres_connections_are_replaced(shop, to_postgres):
    with Sale(shop) as sale:
        faults.silence(sale, to_postgres)


@pytest.mark.parametrize("call", faults.REDIS_CALLS)
def test_a_lost_redis_reply_loses_and_doubles_nothing(shop, to_redis, call):
    with Sale(shop) as sale:
        faults.lose_reply(sale, to_redis, call)

    assert shop.stats()["accepted"] == shop.value("SELECT count(*) FROM orderq.orders")


@pytest.mark.parametrize("call", faults.POSTGRES_CALLS)
def test_a_lost_postgres_reply_loses_and_doubles_nothing(shop, to_postgres, call):
    with Sale(shop) as sale:
        faults.lose_reply(sale, to_postgres, call)


def test_a_connection_cut_just_after_a_commit_doubles_nothing(shop, to_postgres):
    with Sale(shop) as sale:
        faults.lose_reply(sale, to_postgres, "settle", cut=True)
