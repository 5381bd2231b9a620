import contextlib

import pytest

from servers import Postgres, Redis
from shop import Shop


@pytest.fixture(scope="session")
def shared_postgres():
    with Postgres("max_wal_size=64MB") as server:  # /tmp may be small
        yield server


@pytest.fixture
def started():
    """started(server) starts a server for this test. Its log is shown if the test fails."""
    with contextlib.ExitStack() as stack:
        def start(server):
            stack.callback(server.close)
            server.start()
            stack.callback(lambda: print(f"--- {type(server).__name__} {server.port}\n{server.log()[-3000:]}"))
            return server

        yield start


@pytest.fixture
def open_shop(tmp_path_factory, started, shared_postgres):
    """open_shop(...) makes a Shop, by default on a Redis of its own and the shared PostgreSQL."""
    with contextlib.ExitStack() as stack:
        def show_logs(shop):
            for daemon in shop.daemons:
                print(f"--- {daemon.log_path.name}\n{daemon.log()[-3000:]}")

        def open_one(redis_server=None, postgres=shared_postgres, **settings):
            shop = Shop(tmp_path_factory.mktemp("shop"), redis_server or started(Redis()), postgres, **settings)
            if postgres is shared_postgres:
                stack.callback(postgres.sql, f"DROP DATABASE {shop.database} WITH (FORCE)")
            stack.callback(show_logs, shop)
            stack.callback(shop.close)
            return shop

        yield open_one


@pytest.fixture
def shop(open_shop):
    return open_shop()
