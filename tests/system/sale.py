"""A sale in progress: a front, workers, and actors who keep at it and remember what they were told."""

import collections
import concurrent.futures
import random
import threading
import time

from cast import REFUSALS, RETRIES, Buyer
from clerk import Clerk, units_of
from servers import eventually

BUYERS = 3
RECOVERY_SECONDS = 10


class Sale:
    """Runs while its `with` block does, and on leaving the block checks every promise.

    It always has buyers. `cast` names the other actors.
    """

    def __init__(self, shop, workers=1, seed=0, cast=(), recovery_seconds=RECOVERY_SECONDS):
        self.shop = shop
        self.recovery_seconds = recovery_seconds
        self.offered = {}
        self.confirmed = []        # the ids that the front answered "queued"
        self.told = {}             # the decisions that buyers have heard, by id
        self.orders_heard_of = []  # the front's replies of accepted, for an actor to take
        self.replies = collections.Counter()  # of the front
        self.winding_down = threading.Event()  # the faults are over
        self.closing = threading.Event()

        self.offer(Buyer.GOODS, Buyer.GROUPS)
        self.actors = [actor(self, random.Random(f"{seed}/{number}"))
                       for number, actor in enumerate([*[Buyer] * BUYERS, *cast])]
        self.front = shop.front()
        self.workers = [shop.worker() for _ in range(workers)]
        self.threads = concurrent.futures.ThreadPoolExecutor(len(self.actors))
        self.parts = [self.threads.submit(actor.run) for actor in self.actors]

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
                self.winding_down.set()
                self.await_progress()
                for actor in self.actors:
                    self.wait_for(actor.has_played, f"the {type(actor).__name__} has played")
        finally:
            self.close()
        if not error:
            self.check_promises()

    def close(self):
        self.closing.set()
        self.threads.shutdown()

    def offer(self, goods, groups=None):
        Clerk(goods, groups or {}).stock_up(self.shop)
        self.offered |= {id: columns["stock"] for id, columns in goods.items()}

    def hear(self, wish, reply):
        """Every reply to a buyer passes through here."""
        status = reply["status"]
        assert status in {"queued", "accepted", *RETRIES, *REFUSALS}, reply
        assert status not in REFUSALS or units_of(wish).keys() != {"phone"}, f"undersold: {reply}"
        if status in {"accepted", *REFUSALS}:
            assert (reply["id"], reply["user_id"], units_of(reply)) == (
                wish["id"], str(wish["user_id"]), units_of(wish)), f"{reply} does not answer {wish}"
            self.told[wish["id"]] = reply

    def check_running(self):
        for daemon in [self.front, *self.workers]:
            assert daemon.is_running(), f"{daemon.log_path.name} exited"
        for part in self.parts:
            if part.done():
                part.result()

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

    def await_progress(self, timeout=None):
        """New intents are confirmed, and they and all before them are decided."""
        target = len(self.confirmed) + 10
        self.wait_for(lambda: len(self.confirmed) >= target and all(id in self.told for id in self.confirmed[:target]),
                      "work resumes", timeout or self.recovery_seconds)

    def restock(self, goods, units):
        self.shop.sql("UPDATE orderq.goods SET stock = stock + %s WHERE id = %s", units, goods)
        self.offered[goods] += units

    def check_promises(self):
        shop = self.shop
        shop.drain(60)
        self.check_running()
        shop.check_books(**self.offered)
        assert shop.admin("audit") == []
        assert not shop.dead_letters()
        eventually(lambda: not shop.redis.exists("{orderq}:line"), what="every batch is forgotten")

        rows = shop.sql("SELECT intent_id, status, order_id FROM orderq.order_log WHERE status = ANY (%s)",
                        ["accepted", *REFUSALS])
        logged = {id: (status, order_id) for id, status, order_id in rows}
        assert len(logged) == len(rows), "an intent was decided twice"
        assert not set(self.confirmed) - set(logged), "confirmed intents have no decision"
        by_the_gate = "sold_out", None  # which leaves no row
        untrue = [(reply, logged.get(id)) for id, reply in self.told.items()
                  if logged.get(id, by_the_gate) != (reply["status"], reply.get("order_id"))]
        assert not untrue, f"replies differ from the log: {untrue[:5]}"
        assert not shop.sql("SELECT * FROM orderq.order_log WHERE goods_id = 'phone' AND status = ANY (%s)",
                            [*REFUSALS])
        for actor in self.actors:
            actor.check()
