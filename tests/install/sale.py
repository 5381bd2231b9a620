"""A sale that uses all that the programs in $TEST_BIN carry inside them: migrations, SQL, Lua and the web page."""

import contextlib

from servers import Postgres, Redis
from shop import BIN, Shop, intent

with Redis() as redis, Postgres() as postgres, contextlib.closing(Shop(".", redis, postgres)) as shop:
    shop.admin("goods", "apply", BIN.parent / "share/orderq/goods.yaml")
    shop.worker()
    replies = shop.push(map(intent, range(1000)), "--wait", 30)

    assert [reply["status"] for reply in replies] == ["accepted"] * 100 + ["sold_out"] * 900
    shop.check_books(phone=100)
    assert shop.admin("audit") == []
    assert "</html>" in shop.dashboard().get("/").text
