"""Who takes part in a Sale. A feature joins the chaos tests as an Actor: its goods, its part, and what must hold."""

import collections
import contextlib
import hashlib
import itertools
import json

import psycopg
import redis

from buying import intents
from clerk import Clerk, units_of
from ordering import API_TOKEN, Api
from servers import eventually
from shop import basket, intent

PLENTY = 10**9
REFUSALS = {"sold_out", "limit_reached"}
RETRIES = {"busy", "unavailable"}
OPEN = ["entered", "standby"]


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

    def ask_redis(self, has_succeeded):
        for _ in self.tries():
            with contextlib.suppress(redis.RedisError):
                if has_succeeded(self.shop.redis):
                    return

    def replicas(self):
        return len(getattr(self.shop.redis_server, "replicas", []))

    def lpush(self, wishes):
        """They may be queued more than once, but always as a whole, and so in their order."""
        entries = [json.dumps(wish) for wish in wishes]
        self.ask_redis(lambda client: client.pipeline(transaction=False).lpush("orderq", *entries)
                       .wait(self.replicas(), 2000).execute()[1] >= self.replicas())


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
        (self.push_wave if turn % 2 else self.lpush_wave)(wave)
        self.waves.append(wave)

    def lpush_wave(self, wave):
        self.lpush(wave.wishes)
        self.queued |= {wish["id"] for wish in wave.wishes}

    def push_wave(self, wave):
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


class Storyteller(Actor):
    """Each turn is a story with a known end, on goods of its own. The sale waits for the last one to be told."""

    pace_seconds = 0.15

    def __init__(self, sale, chance):
        super().__init__(sale, chance)
        self.heard = {}
        self.has_finished = False

    def run(self):
        with contextlib.suppress(Closed):
            for turn in itertools.count():
                self.heard.clear()
                self.play(turn)
                if self.sale.winding_down.is_set():
                    break
            print(f"the {type(self).__name__} played {turn + 1} turns")
            self.has_finished = True

    def has_played(self):
        return self.has_finished

    def may_have_shed(self):
        """A full Redis drops final results, perhaps before they are read."""
        return self.sale.replies["busy"] > 0

    def resend_decided(self, wishes):
        decided = self.sql("SELECT intent_id FROM orderq.order_log WHERE intent_id = ANY (%s) AND status <> ALL (%s)",
                           [wish["id"] for wish in wishes], OPEN)
        if decided:
            self.lpush([wish for wish in wishes if (wish["id"],) in decided])

    def hear(self, id, status):
        def progress(status):
            return [None, *OPEN].index(status) if status in [None, *OPEN] else len(OPEN) + 1

        earlier = self.heard.get(id)
        if progress(status) > progress(earlier):
            self.heard[id] = status
        elif status != earlier:
            is_shed = status is None and earlier not in OPEN and self.may_have_shed()
            is_lagging = self.replicas() and progress(status) < progress(earlier)  # a promoted one, until told again
            assert is_shed or is_lagging, f"{id} went from {earlier} to {status}"

    def await_results(self, wishes, passing=()):
        """Returns their statuses in Redis, once each has one that is not `passing`."""
        ids, statuses = [wish["id"] for wish in wishes], []

        def have_arrived(client):
            statuses[:] = [json.loads(each or "{}").get("status") for each in client.hmget("{orderq}:results", ids)]
            for id, status in zip(ids, statuses):
                self.hear(id, status)
            if None in statuses and self.may_have_shed():
                self.resend_decided([wish for wish, status in zip(wishes, statuses) if status is None])
            return not {None, *passing} & set(statuses)

        try:
            self.ask_redis(have_arrived)
        except Closed:
            self.describe([id for id, status in zip(ids, statuses) if status in {None, *passing}][:3])
            raise
        return statuses

    def describe(self, ids):
        """Prints what both servers know of results that never came."""
        with contextlib.suppress(redis.RedisError, psycopg.OperationalError):
            print(f"the {type(self).__name__} still waits; Redis's state:", self.shop.redis.hgetall("{orderq}:state"))
            for id in ids:
                print(f"{id}: in Redis", self.shop.result(id))
                for table, condition in [("order_log", "intent_id = %s"), ("entries", "intent_id = %s"),
                                         ("untold", "%s = ANY (intent_ids)")]:
                    print(f"  in {table}", self.shop.sql(f"SELECT t::text FROM orderq.{table} t WHERE {condition}", id))

    def check_orders(self, wishes, winners):
        ordered = self.sql("SELECT intent_id FROM orderq.orders WHERE intent_id = ANY (%s)",
                           [wish["id"] for wish in wishes])
        assert {id for id, in ordered} == {wish["id"] for wish in winners}, "the wrong buyers have orders"


class Raffle(Storyteller):
    """Three sizes, one pair each. The draw's time comes while its entries may still be in the queue."""

    def play(self, turn):
        shoe = f"shoe-{turn}"
        sizes = {f"{shoe}-{size}": {"stock": 10, "groups": [shoe]} for size in (41, 42, 43)}
        clerk = Clerk(sizes, {shoe: {"per_user_limit": 1}})
        wishes = [intent(f"{size}/{buyer}", f"fan-{buyer}", size)
                  for buyer in range(100) for size in self.chance.sample(list(sizes), 2)]
        self.sql("INSERT INTO orderq.groups (id, per_user_limit) VALUES (%s, 1) ON CONFLICT DO NOTHING", shoe)
        self.sql("""INSERT INTO orderq.goods (id, name, price, stock, groups, draw_at)
                    SELECT id, id, 1, 10, %s, timestamptz '2999-01-01Z' + %s * interval '1 day'
                    FROM unnest(%s::text[]) AS id ON CONFLICT DO NOTHING""", [shoe], turn, list(sizes))
        self.sale.offered |= dict.fromkeys(sizes, 10)
        self.lpush(wishes)
        self.sql("""UPDATE orderq.goods SET draw_at = now() WHERE id IN (
                        SELECT id FROM orderq.goods WHERE id = ANY (%s) AND draw_at > '2998-01-01Z'
                        ORDER BY id FOR NO KEY UPDATE)""", list(sizes))
        (seed,), = self.sql("SELECT DISTINCT seed FROM orderq.draws JOIN orderq.goods USING (draw_at) "
                            "WHERE id = ANY (%s)", list(sizes))

        wishes.sort(key=lambda wish: hashlib.sha256((seed + wish["user_id"]).encode()).digest())
        statuses = self.await_results(wishes, passing=OPEN)
        for wish, status in zip(wishes, statuses):
            assert status in clerk.decide(wish), f"the seed {seed} does not give {status} to {wish}"
        self.check_orders(wishes, [wish for wish, status in zip(wishes, statuses) if status == "accepted"])


class Standby(Storyteller):
    """Units come back by three routes, each with newcomers on its heels. Then the sale ends."""

    ROUTES = ["SELECT orderq.cancel(id) FROM orderq.orders WHERE intent_id = %s || '/0'",
              """SELECT orderq.pay(id, 'charge'), orderq.refund(id, 'return', true)
                 FROM orderq.orders WHERE intent_id = %s || '/1'""",
              "UPDATE orderq.goods SET stock = 3 - sold WHERE id = %s"]

    def play(self, turn):
        lamp = f"lamp-{turn}"
        self.sql("""INSERT INTO orderq.goods (id, name, price, stock, standby) VALUES (%s, '', 1, 2, 5)
                    ON CONFLICT DO NOTHING""", lamp)
        wishes = intents(9, f"{lamp}/", goods=lamp)
        self.lpush(wishes)
        assert self.await_results(wishes) == ["accepted"] * 2 + ["standby"] * 5 + ["sold_out"] * 2

        for number, route in enumerate(self.chance.sample(self.ROUTES, 3)):
            self.sql(route, lamp)
            wishes += intents(5, f"{lamp}/late-{number}-", goods=lamp)
            self.lpush(wishes[-5:])
        self.await_results(wishes[:5], passing=OPEN)
        self.await_results(wishes)
        self.sql("UPDATE orderq.goods SET ends_at = now() WHERE id = %s", lamp)
        assert self.await_results(wishes, passing=OPEN) == ["accepted"] * 5 + ["sold_out"] * (len(wishes) - 5)
        self.check_orders(wishes, wishes[:5])
        self.sale.offered[lamp] = 3


class Returns(Storyteller):
    """Extends a hold, which for sandals races with expiry, pays, and refunds in two parts, the first with restock."""

    GOODS = {"boot": {"stock": PLENTY, "pay_within": "1 hour"}, "sandal": {"stock": PLENTY, "pay_within": "500 ms"}}

    def __init__(self, sale, chance):
        super().__init__(sale, chance)
        Clerk(self.GOODS, {}).stock_up(self.shop)
        self.kept = dict.fromkeys(self.GOODS, 0)

    def play(self, turn):
        goods = list(self.GOODS)[turn % 2]
        wish = intent(f"return-{turn}", goods=goods, quantity=3)
        self.lpush([wish])
        assert self.await_results([wish]) == ["accepted"]

        def call(function, *arguments):
            return self.sql(f"SELECT orderq.{function} FROM orderq.orders WHERE intent_id = %s", *arguments,
                            wish["id"])[0][0]

        first_part = "refund(id, 'first', true, %s::jsonb)", json.dumps([{"goods_id": goods, "quantity": 1}])
        answers = [call("extend(id, '2 hours')"), call("pay(id, 'charge', 597)"), call(*first_part), call(*first_part),
                   call("refund(id, 'rest', false)"), call("refund(id, 'more', true)")]
        if goods == "sandal" and answers[0] == "expired":
            assert answers == ["expired"] * 2 + ["not_paid"] * 4
        else:
            assert answers == ["pending", "paid", *["refunded"] * 3, "exceeds_order"]
            self.kept[goods] += 2

    def check(self):
        assert set(self.shop.sql("SELECT id, sold, stock FROM orderq.goods WHERE id = ANY (%s)", list(self.GOODS))) == {
            (goods, kept, PLENTY - kept) for goods, kept in self.kept.items()}, "a refund was lost or doubled"


class Reader(Actor):
    """Follows the feed at the orders API, and must get every event once, and each order's in order."""

    pace_seconds = 0.2

    def __init__(self, sale, chance):
        super().__init__(sale, chance)
        self.api = Api(self.shop, postgres_url=self.shop.settings["postgres_url"]).daemon
        self.cursor = 0
        self.lives = collections.defaultdict(list)

    def catch_up(self):
        """False if PostgreSQL is away. (Api would check each page against the specification, slowly.)"""
        while True:
            response = self.api.get(f"/v1/events?after={self.cursor}&limit=1000", Authorization=f"Bearer {API_TOKEN}")
            if response.status == 503:
                return False
            assert response.status == 200, response.text
            for event in response.json["events"]:
                assert event["id"] > self.cursor, f"out of order: {event}"
                self.cursor = event["id"]
                self.lives[event["order_id"]].append(event["type"])
            assert response.json["next"] == self.cursor
            if len(response.json["events"]) < 100:  # far from a full page
                return True

    def play(self, turn):
        for _ in self.tries():
            self.catch_up()

    def logged_lives(self):
        return dict(self.shop.sql("""SELECT order_id, array_agg(status ORDER BY status <> 'accepted', step)
                                     FROM orderq.order_log WHERE order_id IS NOT NULL GROUP BY 1"""))

    def check(self):
        """Orders are still expiring, so what was read lies between two readings of the log."""
        def begins(shorter, longer):
            return not [id for id, life in shorter.items() if longer.get(id, [])[:len(life)] != life]

        before = self.logged_lives()
        eventually(self.catch_up, 30, "the feed is read to its end")
        assert begins(before, self.lives), "an event was skipped or out of order"
        assert begins(self.lives, self.logged_lives()), "an event came twice, or never happened"
        print("events:", dict(collections.Counter(itertools.chain(*self.lives.values()))))


EVERYONE = [Crowd, Cashier, Inspector, Raffle, Standby, Returns, Reader]
