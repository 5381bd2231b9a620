"""Trials of the HTTP fronts under wrk. No worker decides, so they only admit or refuse."""

from inputs import HOT_GOODS
from load import rush
from rig import PEERS
from servers import free_port
from shop import Daemon

CONNECTIONS = 200


def rush_gate(shop, front, stock):
    figures, taken = rush(shop, [front], "/v1/intents", CONNECTIONS, is_refused=not stock)
    queued, sold_out = shop.redis.llen("orderq"), shop.stats().get("sold_out", 0)
    expected, unexpected = (queued, sold_out) if stock else (sold_out, queued)
    assert expected in taken and not unexpected, f"{queued} queued and {sold_out} sold out, of {taken}"
    return figures


def orderq(shop, stock, **settings):
    shop.add_hot_goods(stock=stock)
    shop.settings.update(settings)
    return rush_gate(shop, shop.front_with_gate(), stock)


def node(shop, stock):
    shop.redis.hset("peer:stock", HOT_GOODS, stock)
    port = free_port()
    return rush_gate(shop, shop.start_peer("front.js", port, port=port), stock)


def start_nginx(shop):
    port, text = free_port(), (PEERS / "nginx.conf").read_text()
    for name, value in {"PORT": port, "PEERS": PEERS, "REDIS_PORT": shop.redis_server.port,
                        "GATE_SHA": shop.redis.script_load((PEERS / "gate.lua").read_text())}.items():
        text = text.replace(f"@{name}@", str(value))
    (shop.folder / "nginx.conf").write_text(text)
    command = ["/usr/sbin/nginx", "-p", shop.folder, "-c", "nginx.conf", "-e", "stderr"]
    shop.daemons.append(Daemon(command, shop.environment(), shop.folder / "nginx.log", port))
    return shop.daemons[-1]


def nginx_lua(shop, stock):
    shop.redis.hset("peer:stock", HOT_GOODS, stock)
    return rush_gate(shop, start_nginx(shop), stock)


def nginx_return(shop):
    """No front can do less."""
    figures, _ = rush(shop, [start_nginx(shop)], "/fixed", CONNECTIONS, is_refused=True)
    return figures
