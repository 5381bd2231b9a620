"""Who takes part in a Sale. A feature joins the chaos tests as an Actor: its goods, its part, and what must hold."""

import collections
import contextlib
import itertools
import json

import psycopg
import redis

from clerk import Clerk, units_of
from shop import basket, intent

PLENTY = 10**9
REFUSALS = {"sold_out", "limit_reached"}
RETRIES = {"busy", "unavailable"}


class Closed(Exception):
    """Ends an actor's part when the sale closes."""


class Actor:
    """Has a thread, on which play() is called with 0, 1, 2 and so on until the sale closes."""

    pace_seconds = 0.03

    def __init__(self, sale, chance):
        self.sale, self.shop, self.chance = sale, sale.shop, chance

    def play(self, turn):
        raise NotImplementedError

    def has_played(self):
        """The sale stays open until each actor has done all that its check() is about."""
        return True

    def check(self):
        """Called once the queue has drained."""

    def run(self):
        with contextlib.suppress(Closed):
            for turn in itertools.count():
                self.play(turn)

    def tries(self):
        """Paces a loop that goes on until it succeeds."""
        while not self.sale.closing.wait(self.pace_seconds):
            yield
        raise Closed

    def sql(self, statement, *parameters):
        """Outlasts outages, so the statement must be safe to repeat."""
        for _ in self.tries():
            try:
                return self.shop.sql(statement, *parameters)
            except psycopg.errors.DeadlockDetected:
                raise
            except (psycopg.OperationalError, psycopg.errors.ReadOnlySqlTransaction):
                pass


class Buyer(Actor):
    """Buys over HTTP. Sends an intent until it is confirmed and never after, so that a resend cannot hide a loss.

    Phones never run out, tickets do, and a buyer may have two mugs. Seats share a hall, and a child's is not held long.
    """

    GROUPS = {"hall": {"offered": 40, "per_user_limit": 4}}
    GOODS = {"phone": {"stock": PLENTY}, "ticket": {"stock": 20}, "mug": {"stock": PLENTY, "per_user_limit": 2},
             "adult": {"stock": 30, "groups": ["hall"]},
             "child": {"stock": 30, "groups": ["hall"], "pay_within": "500 ms"}}
    WISHES = [["phone"], ["phone"], ["phone"], ["ticket"], ["ticket"], ["mug"], ["child"], ["adult", "child"],
              ["phone", "mug", "adult"]]

    def __init__(self, sale, chance):
        super().__init__(sale, chance)
        self.name = f"{chance.getrandbits(32):x}"
        self.awaited = collections.deque()

    def play(self, turn):
        id, user, goods = f"{self.name}-{turn}", self.chance.randrange(100), self.chance.choice(self.WISHES)
        wish = (basket(id, *goods, user=user) if len(goods) > 1
                else intent(id, user, *goods, quantity=self.chance.randint(1, 3)))
        for _ in self.tries():
            reply = self.sale.front.post(wish).json
            self.sale.replies[reply["status"]] += 1
            self.sale.hear(wish, reply)
            if reply["status"] == "queued":
                self.sale.confirmed.append(id)
                self.awaited.append(wish)
            while self.awaited and self.learn_decision(self.awaited[0]):
                self.awaited.popleft()
            if reply["status"] not in RETRIES:
                return

    def learn_decision(self, wish):
        reply = self.sale.front.get(f"/v1/intents/{wish['id']}").json
        assert reply["status"] != "not_found", f"a confirmed intent was lost: {wish}"
        self.sale.hear(wish, reply)
        if reply["status"] == "accepted":
            self.sale.orders_heard_of.append(reply)
        return wish["id"] in self.sale.told


class Wave:
    """A rush on goods of its own. No unit of those ever comes back, so the order of the queue settles who wins."""

    SIZE = 2000

    def __init__(self, name, chance):
        self.goods = {f"{name}-{n}": {"stock": stock, "groups": [name] * (n < 3)}
                      for n, stock in enumerate([100, 600, PLENTY, 400])}
        self.group, self.offered = name, chance.randint(700, 1400)
        self.in_doubt = set()  # sent more than once and not as a whole, so their place is unknown

        def wish(id):
            items = [f"{goods}={chance.choice([1, 1, 2])}" for goods in chance.sample([*self.goods, "phone"], 2)]
            return chance.choice([intent(id), intent(id, goods="voucher"), basket(id, *items), basket(id, *items),
                                  intent(id, goods=chance.choice(list(self.goods)))])

        self.wishes = [wish(f"{name}/{number}") for number in range(self.SIZE)]

    def check_order(self, winners):
        """No loser would have fitted after the winners before it."""
        clerk = Clerk({**self.goods, "phone": {}, "voucher": {}}, {self.group: {"offered": self.offered}})
        for wish in sorted(self.wishes, key=lambda wish: wish["id"] not in self.in_doubt):
            if wish["id"] in winners:
                clerk.take(wish)
            else:
                assert wish["id"] in self.in_doubt or clerk.objections(wish), f"overtaken or undersold: {wish}"
        assert min(clerk.left.values()) >= 0, f"oversold: {clerk.left}"


class Crowd(Actor):
    """Fills the workers' batches, with waves by LPUSH and by file in turn. Its vouchers expire by the hundred."""

    pace_seconds = 0.25

    def __init__(self, sale, chance):
        super().__init__(sale, chance)
        sale.offer({"voucher": {"stock": PLENTY, "pay_within": "1 s"}})
        self.waves = []
        self.queued = set()

    def play(self, turn):
        wave = Wave(f"wave-{turn}", self.chance)
        self.sql("INSERT INTO orderq.groups VALUES (%s, %s) ON CONFLICT DO NOTHING", wave.group, wave.offered)
        self.sql("""INSERT INTO orderq.goods (id, name, price, stock, groups)
                    SELECT key, key, 1, row.* FROM jsonb_each(%s::jsonb),
                        jsonb_to_record(value) AS row (stock bigint, groups text[]) ON CONFLICT DO NOTHING""",
                 json.dumps(wave.goods))
        self.sale.offered |= {id: row["stock"] for id, row in wave.goods.items()}
        self.ask_redis(lambda client: client.llen("orderq") < wave.SIZE / 2)
        (self.push if turn % 2 else self.lpush)(wave)
        self.waves.append(wave)

    def ask_redis(self, has_succeeded):
        for _ in self.tries():
            with contextlib.suppress(redis.RedisError):
                if has_succeeded(self.shop.redis):
                    return

    def lpush(self, wave):
        entries = [json.dumps(wish) for wish in wave.wishes]
        replicas = len(getattr(self.shop.redis_server, "replicas", []))
        self.ask_redis(lambda client: client.pipeline(transaction=False).lpush("orderq", *entries)
                       .wait(replicas, 2000).execute()[1] >= replicas)
        self.queued |= {wish["id"] for wish in wave.wishes}

    def push(self, wave):
        unanswered = {wish["id"]: wish for wish in wave.wishes}
        for _ in self.tries():
            for reply in self.shop.push(unanswered.values()):
                self.sale.hear(unanswered[reply["id"]], reply)
                if reply["status"] == "queued":
                    self.queued.add(reply["id"])
                if reply["status"] not in RETRIES:
                    del unanswered[reply["id"]]
            if not unanswered:
                return
            wave.in_doubt |= unanswered.keys()

    def has_played(self):
        return len(self.waves) >= 2

    def check(self):
        assert not self.queued - self.shop.decisions().keys(), "confirmed intents have no decision"
        winners = self.shop.winners()
        for wave in self.waves:
            wave.check_order(winners)
        largest = self.shop.value("SELECT count(*) FROM orderq.order_log WHERE status <> 'expired' "
                                  "GROUP BY created_at ORDER BY 1 DESC LIMIT 1")
        assert largest >= self.shop.settings["worker_batch_size"], "no batch was full"
        print(f"{len(self.waves)} waves of {Wave.SIZE}; {sum(len(wave.in_doubt) for wave in self.waves)} in doubt")


class Cashier(Actor):
    """Pays or cancels the orders that buyers have heard of, racing with their expiry. Tickets are only paid."""

    def __init__(self, sale, chance):
        super().__init__(sale, chance)
        self.answers = {}

    def play(self, turn):
        for _ in self.tries():
            if self.sale.orders_heard_of:
                break
        order = self.sale.orders_heard_of.pop()
        id = order["order_id"]
        if "ticket" in units_of(order) or self.chance.random() < (0.1 if "adult" in units_of(order) else 0.6):
            (self.answers[id],), = self.sql("SELECT orderq.pay(%s, %s)", id, f"charge-{id}")
        else:
            (self.answers[id],), = self.sql("SELECT orderq.cancel(%s)", id)

    def has_played(self):
        return {"paid", "cancelled"} <= set(self.answers.copy().values()) and self.shop.sql(
            "SELECT 1 FROM orderq.orders WHERE status = 'expired' LIMIT 1")

    def check(self):
        rows = self.shop.sql("SELECT id, status, payment_ref FROM orderq.orders WHERE id = ANY (%s)", [*self.answers])
        assert set(rows) == {(id, answer, f"charge-{id}" if answer == "paid" else None)
                             for id, answer in self.answers.items()}, "an answer about an order did not last"
        assert not self.shop.sql("""SELECT order_id FROM orderq.order_log JOIN orderq.orders ON id = order_id
                                    WHERE order_log.status = 'expired' AND order_log.created_at < expires_at"""), \
            "an order expired early"


class Inspector(Actor):
    """Looks in mid-sale for an excess that cancelling or expiry would have hidden by the end."""

    pace_seconds = 0.3

    def play(self, turn):
        assert not self.sql("""SELECT groups.id FROM orderq.groups JOIN orderq.goods ON groups.id = ANY (goods.groups)
                               GROUP BY groups.id HAVING sum(sold) > offered"""), "a group is oversold"
        assert not self.sql("""
            SELECT user_id FROM orderq.orders JOIN orderq.order_items AS item ON order_id = id
            WHERE user_id = ANY (ARRAY(SELECT generate_series(0, 99)::text)) AND status IN ('pending', 'paid')
            GROUP BY user_id HAVING sum(item.quantity) FILTER (WHERE item.goods_id = 'mug') > 2
                                 OR sum(item.quantity) FILTER (WHERE item.goods_id IN ('adult', 'child')) > 4
            """), "a buyer is over a limit"


EVERYONE = [Crowd, Cashier, Inspector]
