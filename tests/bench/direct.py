"""Trials that write the same rows straight to PostgreSQL, with no queue."""

import datetime
import re
import subprocess

from inputs import HOT_GOODS, Workload
from meters import metered
from rig import PEERS
from servers import postgres_program

ORDER_COLUMNS = "orders (id, intent_id, user_id, goods_id, quantity, price)"
LOG_COLUMNS = "order_log (order_id, intent_id, user_id, goods_id, quantity, status, queued_at)"


def pgbench(shop, count, clients):
    offered = shop.add_hot_goods()
    each = shop.scaled(count / clients)
    shop.reserve_wal(each * clients)
    with metered(shop) as figures:
        output = subprocess.check_output(
            [postgres_program("pgbench"), "--no-vacuum", "--protocol=prepared", "--random-seed=1",
             f"--client={clients}", f"--transactions={each}", f"--file={PEERS / 'order.pgbench'}",
             shop.postgres.url(shop.database)], text=True, stderr=subprocess.STDOUT)
    shop.check_sales(offered, each * clients)
    return {"rate": float(re.search(r"tps = ([\d.]+) \(without initial connection time", output)[1]), **figures}


def rendered_rows(workload):
    """COPY's input for each table."""
    orders, log = [], []
    for order_id, intent in enumerate(workload.intents()):
        common = "{}\t{id}\t{user_id}\t{goods_id}\t{quantity}".format(order_id, **intent)
        queued_at = datetime.datetime.fromtimestamp(intent["queued_at"] / 1000, datetime.timezone.utc)
        orders.append(f"{common}\t199.00\n")
        log.append(f"{common}\taccepted\t{queued_at}\n")
    return {ORDER_COLUMNS: "".join(orders).encode(), LOG_COLUMNS: "".join(log).encode()}


def copy(shop, count):
    """One transaction on one connection, from rows that are ready in memory."""
    workload = Workload(shop.scaled(count))
    offered = shop.add_hot_goods()
    tables = rendered_rows(workload)
    shop.reserve_wal(workload.count)
    with shop.connect() as connection, metered(shop) as figures, connection.transaction():
        for columns, rows in tables.items():
            with connection.cursor().copy(f"COPY orderq.{columns} FROM STDIN") as stream:
                stream.write(rows)
        connection.execute("SELECT peer.take_stock(%s, %s)", (HOT_GOODS, workload.count))
    shop.check_sales(offered, workload.count)
    return {"rate": workload.count / figures["seconds"], **figures}
