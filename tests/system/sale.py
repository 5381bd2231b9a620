"""A sale in progress: a front, workers, and buyers who keep buying and remember what they were told."""

import collections
import concurrent.futures
import itertools
import random
import threading
import time

from servers import eventually
from shop import intent

BUYERS = 3
PACE_SECONDS = 0.03
RECOVERY_SECONDS = 10
PLENTY = 10**9
REFUSALS = {"sold_out", "limit_reached"}


class Sale:
    """Runs while its `with` block does, and on leaving the block checks every promise.

    Phones never run out, tickets do, and a buyer may have two mugs.
    """

    def __init__(self, shop, workers=1, seed=0):
        self.shop = shop
        self.offered = {"phone": PLENTY, "ticket": 20, "mug": PLENTY}
        for goods, units in self.offered.items():
            shop.add_goods(goods, units, per_user_limit=2 if goods == "mug" else None)
        self.front = shop.front()
        self.workers = [shop.worker() for _ in range(workers)]

        self.confirmed = []  # the ids answered "queued"
        self.told = {}       # the decisions that buyers have heard, by id
        self.replies = collections.Counter()
        self.closing = threading.Event()
        self.threads = concurrent.futures.ThreadPoolExecutor(BUYERS)
        self.buyers = [self.threads.submit(self.keep_buying, number, random.Random(f"{seed}/{number}"))
                       for number in range(BUYERS)]

    def __enter__(self):
        try:
            self.await_progress(timeout=30)
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, error, *_):
        try:
            if not error:
                self.await_progress()
        finally:
            self.close()
        if not error:
            self.check_promises()

    def close(self):
        self.closing.set()
        self.threads.shutdown()

    def keep_buying(self, number, chance):
        """Sends an intent until it is confirmed and never after, so that a resend cannot hide a loss."""
        awaited = collections.deque()
        for serial in itertools.count():
            wish = intent(f"{number}-{serial}", user=chance.randrange(500), quantity=chance.randint(1, 3),
                          goods=chance.choice(["phone", "phone", "ticket", "mug"]))
            is_answered = False
            while not is_answered:
                if self.closing.wait(PACE_SECONDS):
                    return
                is_answered = self.send(wish, awaited)
                while awaited and self.learn_decision(awaited[0]):
                    awaited.popleft()

    def send(self, wish, awaited):
        reply = self.front.post(wish).json
        status = reply["status"]
        assert status in {"queued", "accepted", "busy", "unavailable", *REFUSALS}, reply
        assert status not in REFUSALS or wish["goods_id"] != "phone", f"undersold: {reply}"
        self.replies[status] += 1
        if status == "queued":
            self.confirmed.append(wish["id"])
            awaited.append(wish["id"])
        elif status == "accepted":  # a resend, whose first try got through
            self.told[wish["id"]] = reply
        return status not in ("busy", "unavailable")

    def learn_decision(self, id):
        reply = self.front.get(f"/v1/intents/{id}").json
        if reply["status"] in ("queued", "unavailable"):
            return False
        assert reply["status"] in {"accepted", *REFUSALS}, f"a confirmed intent was lost: {reply}"
        self.told[id] = reply
        return True

    def check_running(self):
        for daemon in [self.front, *self.workers]:
            assert daemon.is_running(), f"{daemon.log_path.name} exited"
        for buyer in self.buyers:
            if buyer.done():
                buyer.result()

    def wait_for(self, probe, what, timeout=30):
        """Like eventually(), but a dead program or a cheated buyer fails at once."""
        return eventually(lambda: self.check_running() or probe(), timeout, what)

    def wait_for_more(self, count, what, by=1):
        target = count() + by
        self.wait_for(lambda: count() >= target, what)

    def await_replies(self, status, count=10):
        self.wait_for_more(lambda: self.replies[status], f"{count} more replies of {status}", by=count)

    def go_on_for(self, seconds):
        """For a fault whose length is the point."""
        until = time.monotonic() + seconds
        self.wait_for(lambda: time.monotonic() > until, f"{seconds} s pass")

    def await_progress(self, timeout=RECOVERY_SECONDS):
        """New intents are confirmed, and they and all before them are decided."""
        target = len(self.confirmed) + 10
        self.wait_for(lambda: len(self.confirmed) >= target and all(id in self.told for id in self.confirmed[:target]),
                      "work resumes", timeout)

    def restock(self, goods, units):
        self.shop.sql("UPDATE orderq.goods SET stock = stock + %s WHERE id = %s", units, goods)
        self.offered[goods] += units

    def check_promises(self):
        shop = self.shop
        shop.drain()
        self.check_running()
        shop.check_books(**self.offered)
        assert not shop.dead_letters()
        eventually(lambda: not shop.redis.exists("{orderq}:line"), what="every batch is forgotten")

        rows = shop.sql("SELECT intent_id, status, order_id FROM orderq.order_log")
        logged = {id: (status, order_id) for id, status, order_id in rows}
        assert len(logged) == len(rows), "an intent was decided twice"
        assert not set(self.confirmed) - set(logged), "confirmed intents have no decision"
        assert not [reply for id, reply in self.told.items()
                    if logged.get(id) != (reply["status"], reply.get("order_id"))], "replies differ from the log"
        assert not shop.sql("SELECT * FROM orderq.order_log WHERE goods_id = 'phone' AND status <> 'accepted'")
        assert not shop.sql("SELECT user_id FROM orderq.orders WHERE goods_id = 'mug' "
                            "GROUP BY user_id HAVING sum(quantity) > 2"), "a buyer passed the limit"
