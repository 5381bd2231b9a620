"""Short ways to buy, and to see what the gate knows."""

import concurrent.futures

from servers import eventually
from shop import intent


def statuses(replies):
    return [reply["status"] for reply in replies]


def intents(count, prefix="a", **fields):
    return [intent(f"{prefix}{number}", **fields) for number in range(count)]


def decide(shop, wanted, **options):
    """Pushes through the gate, and returns the final replies."""
    return shop.push(wanted, "--wait", 20, **options)


def decide_past_the_gate(shop, wanted):
    """Returns a running worker's own decisions."""
    shop.lpush(wanted)
    shop.drain()
    return [shop.result(each["id"]) for each in wanted]


def await_reading(front, goods="phone", timeout=15, **expected):
    """Waits until the gate has a reading of the goods with these values, and returns it."""
    def reading():
        response = front.get(f"/v1/goods/{goods}")
        return response.status == 200 and expected.items() <= response.json.items() and response.json

    return eventually(reading, timeout, f"the gate reads {goods} as {expected}")


def ready_workers(shop, count=1, **settings):
    """Starts workers, and waits until each could take a share of the work."""
    workers = [shop.worker(**settings) for _ in range(count)]
    eventually(lambda: all("serves the queue" in worker.log() for worker in workers), what="the workers start")
    return workers


def front_with_readings(shop, goods="phone", **settings):
    """A front whose gate knows the goods, with no worker left to decide what it admits."""
    worker, front = shop.worker(), shop.front(**settings)
    await_reading(front, goods)
    assert worker.stop() == 0
    return front


def await_lock_waiter(shop):
    eventually(lambda: shop.sql("""SELECT pid FROM pg_stat_activity
                                   WHERE datname = current_database() AND wait_event_type = 'Lock'"""),
               what="somebody waits for a lock")


def at_once(*calls):
    """Runs each on a thread of its own, and returns their results."""
    with concurrent.futures.ThreadPoolExecutor(len(calls)) as pool:
        return [future.result() for future in [pool.submit(call) for call in calls]]
