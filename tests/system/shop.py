"""One installation of orderq: its servers, its settings, and the real programs run against them."""

import http.client
import json
import os
import pathlib
import signal
import subprocess
import uuid

from servers import HOST, ROOT, eventually, free_port, is_listening

BIN = pathlib.Path(os.environ.get("TEST_BIN", ROOT / "build/bin")).resolve()
SANITIZER_EXIT = 99


def intent(id, user=None, goods="phone", **fields):
    return {"id": str(id), "user_id": f"buyer-{id}" if user is None else user, "goods_id": goods, **fields}


def basket(id, *items, user=None, **fields):
    """An item is as in JSON, or as on the command line: "adult" or "adult=2"."""
    def as_object(text):
        goods, _, quantity = text.partition("=")
        return {"goods_id": goods, **({"quantity": int(quantity)} if quantity else {})}

    return {"id": str(id), "user_id": f"buyer-{id}" if user is None else user,
            "items": [as_object(item) if isinstance(item, str) else item for item in items], **fields}


def json_lines(intents):
    return "".join(json.dumps(each) + "\n" for each in intents)


class Daemon:
    """A running program, with its output in a file. Those that listen have a port."""

    def __init__(self, command, environment, log_path, port=None, **options):
        self.log_path = log_path
        self.port = port
        with open(log_path, "wb") as log:
            self.process = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                                            **options)
        if port:
            eventually(lambda: not self.is_running() or is_listening(port), what="the program listens")
            assert self.is_running(), self.log()

    def is_running(self):
        return self.process.poll() is None

    def log(self):
        return self.log_path.read_text(errors="replace")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """Stops it as systemd would, and returns its exit status."""
        self.process.send_signal(signal.SIGCONT)  # first, or it could undo the stop that LeakSanitizer makes at exit
        self.process.send_signal(signal.SIGTERM)
        try:
            return self.process.wait(20)
        finally:
            self.kill()

    def request(self, method, path, body=None, headers=None):
        """Returns the response, with its body as .text and, if it is JSON, as .json."""
        connection = http.client.HTTPConnection(HOST, self.port, timeout=30)
        try:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers or {})
            response = connection.getresponse()
            response.text = response.read().decode()
        finally:
            connection.close()
        if response.text and response.getheader("Content-Type") == "application/json":
            response.json = json.loads(response.text)
        return response

    def get(self, path, **headers):
        return self.request("GET", path, headers=headers)

    def post(self, body, wait=None, **headers):
        path = "/v1/intents" if wait is None else f"/v1/intents?wait={wait}"
        return self.request("POST", path, body, {"Content-Type": "application/json", **headers})


class Shop:
    """Has a new database on `postgres`. Settings are keywords: queue_waitlist=5 sets queue.waitlist.

    Programs are started from the folder `bin`, so changing it is like installing another version.
    """

    def __init__(self, folder, redis_server, postgres, migrate=True, bin=BIN, **settings):
        self.bin = bin
        self.folder = pathlib.Path(folder)
        self.redis_server = redis_server
        self.postgres = postgres
        self.database = f"shop_{uuid.uuid4().hex[:12]}"
        self.daemons = []
        postgres.sql(f"CREATE DATABASE {self.database}")
        (self.folder / "empty.yaml").touch()
        self.settings = {"config": self.folder / "empty.yaml", "redis_url": redis_server.url,
                         "postgres_url": postgres.url(self.database), **settings}
        if migrate:
            self.admin("migrate")

    @property
    def redis(self):
        return self.redis_server.client

    def environment(self, **settings):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("ORDERQ_", "PG"))}
        chosen = {f"ORDERQ_{key.upper()}": str(value) for key, value in {**self.settings, **settings}.items()
                  if value is not None}
        return {**inherited, **chosen, "PATH": f"{self.bin}:{os.environ['PATH']}", "G_SLICE": "always-malloc",
                "ASAN_OPTIONS": f"exitcode={SANITIZER_EXIT}", "UBSAN_OPTIONS": f"exitcode={SANITIZER_EXIT}"}

    def run(self, program, *arguments, input="", status=0, timeout=60, **settings):
        """Runs orderq-PROGRAM to its end, and checks its exit status unless `status` is None."""
        done = subprocess.run([self.bin / f"orderq-{program}", *map(str, arguments)], input=input, timeout=timeout,
                              env=self.environment(**settings), capture_output=True, encoding="utf-8",
                              errors="surrogateescape")
        assert 0 <= done.returncode <= 3 and status in (None, done.returncode), (done.returncode, done.stderr)
        return done

    def admin(self, *arguments, **options):
        return json.loads(self.run("admin", *arguments, "--json", **options).stdout)

    def producer(self, *arguments, **options):
        """Returns the replies."""
        done = self.run("producer", *arguments, "--json", **options)
        return [json.loads(line) for line in done.stdout.split("\n") if line]

    def push(self, intents, *arguments, status=None, **options):
        return self.producer("push", "-", *arguments, input=json_lines(intents), status=status, **options)

    def lpush(self, entries):
        """Past the gate. An entry is an intent, or exact text or bytes."""
        self.redis.lpush("orderq", *(json.dumps(entry) if isinstance(entry, dict) else entry for entry in entries))

    def start(self, program, *arguments, port=None, **settings):
        log_path = self.folder / f"{program}-{len(self.daemons)}.log"
        daemon = Daemon([self.bin / f"orderq-{program}", *arguments], self.environment(**settings), log_path, port)
        self.daemons.append(daemon)
        return daemon

    def listener(self, program, *arguments, key, **settings):
        port = free_port()
        return self.start(program, *arguments, port=port, **{key: f"{HOST}:{port}", **settings})

    def worker(self, metrics=False, **settings):
        if metrics:
            return self.listener("worker", key="worker_metrics_listen", **settings)
        return self.start("worker", **settings)

    def front(self, **settings):
        return self.listener("producer", "serve", key="http_listen", **settings)

    def dashboard(self, **settings):
        return self.listener("admin", "dashboard", key="dashboard_listen", **settings)

    def connect(self, **options):
        return self.postgres.connect(self.database, **options)

    def role(self, grant):
        """A new role with the rights that orderq.GRANT gives. Returns its URL."""
        name = f"{self.database}_{grant}"
        self.sql(f"CREATE ROLE {name} LOGIN; SELECT orderq.{grant}('{name}')")
        return self.postgres.url(self.database, name)

    def sql(self, statement, *parameters):
        return self.postgres.sql(statement, parameters or None, self.database)

    def value(self, statement, *parameters):
        return self.sql(statement, *parameters)[0][0]

    def add_goods(self, id="phone", stock=100, **columns):
        row = {"id": id, "name": id, "price": "199.00", "stock": stock, **columns}
        self.sql(f"INSERT INTO orderq.goods ({', '.join(row)}) VALUES ({', '.join(['%s'] * len(row))})", *row.values())

    def add_group(self, id, offered=None, per_user_limit=None):
        self.sql("INSERT INTO orderq.groups (id, offered, per_user_limit) VALUES (%s, %s, %s)", id, offered,
                 per_user_limit)

    def add_trigger(self, event, body):
        """A trigger of the shop's own, which runs before each row of orders."""
        self.sql(f"""
            CREATE FUNCTION shops_own() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body}; RETURN NEW; END $$;
            CREATE TRIGGER shops_own BEFORE {event} ON orderq.orders FOR EACH ROW EXECUTE FUNCTION shops_own()""")

    def drop_trigger(self):
        self.sql("DROP FUNCTION shops_own CASCADE")

    def dump(self):
        """Without the lines for psql, which differ each time."""
        lines = self.postgres.tool("pg_dump", self.postgres.url(self.database)).splitlines(keepends=True)
        return "".join(line for line in lines if not line.startswith(("\\restrict", "\\unrestrict")))

    def restore(self, dump):
        """Puts a new database, made from the dump, in the place of the shop's."""
        new, path = f"{self.database}_new", self.postgres.folder / f"{self.database}.sql"
        path.write_text(dump)
        self.postgres.sql(f"CREATE DATABASE {new}")
        self.postgres.tool("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file", path, self.postgres.url(new))
        self.postgres.sql(f"DROP DATABASE {self.database} WITH (FORCE)")
        self.postgres.sql(f"ALTER DATABASE {new} RENAME TO {self.database}")

    def winners(self):
        return {id for id, in self.sql("SELECT intent_id FROM orderq.orders")}

    def stock(self, goods="phone"):
        return self.value("SELECT stock FROM orderq.goods WHERE id = %s", goods)

    def stats(self):
        return {name: int(count) for name, count in self.redis.hgetall("{orderq}:stats").items()}

    def result(self, id):
        return json.loads(self.redis.hget("{orderq}:results", id) or "null")

    def dead_letters(self):
        return [fields for _, fields in self.redis.xrange("{orderq}:dead")]

    def decisions(self):
        """The status of every decided intent, by id."""
        return dict(self.sql("SELECT intent_id, status FROM orderq.order_log WHERE status NOT IN "
                             "('paid', 'cancelled', 'expired', 'extended', 'refunded', 'payment_refused') "
                             "ORDER BY created_at"))

    def is_drained(self):
        return self.redis.llen("orderq") == 0 and self.stats().get("in_flight", 0) == 0

    def drain(self, timeout=30):
        eventually(self.is_drained, timeout, "the queue drains")

    def check_books(self, **offered):
        """Units left + units in live orders = units offered, and orders and accepted decisions pair off."""
        has_baskets = self.value("SELECT to_regclass('orderq.order_items') IS NOT NULL")  # the release has none
        items = "orderq.order_items" if has_baskets else "(SELECT id AS order_id, * FROM orderq.orders)"
        books = self.sql(f"""
            SELECT id, stock, sold, coalesce(live, 0) FROM orderq.goods
            LEFT JOIN (SELECT goods_id AS id, sum(quantity) AS live FROM {items} AS items
                       WHERE order_id IN (SELECT id FROM orderq.orders WHERE status IN ('pending', 'paid'))
                       GROUP BY 1) AS held USING (id)
            WHERE id = ANY (%s)""", list(offered))
        assert {id: stock + live for id, stock, _, live in books} == offered, "the books do not balance"
        assert all(sold == live for _, _, sold, live in books), "sold differs from the live orders"
        unpaired = self.sql("""
            SELECT * FROM orderq.orders
            FULL JOIN (SELECT * FROM orderq.order_log WHERE status = 'accepted') AS log
                ON (log.order_id, log.intent_id) = (orders.id, orders.intent_id)
            WHERE orders.id IS NULL OR log.order_id IS NULL LIMIT 3""")
        assert not unpaired, "orders and accepted decisions differ"

    def close(self):
        """Stops what still runs. A crash, a leak or undefined behaviour in any daemon fails here."""
        statuses = [daemon.stop() for daemon in self.daemons]
        for daemon, status in zip(self.daemons, statuses):
            assert status in (0, 2, -signal.SIGKILL, -signal.SIGTERM), f"exit status {status}:\n{daemon.log()}"
