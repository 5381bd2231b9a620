"""`orderq-admin rehearse` sells on the configured servers, and leaves them as it found them."""

import contextlib
import json
import os
import pathlib
import pty
import re
import shutil
import signal
import subprocess

import pytest

from servers import HOST, ROOT, Postgres, Redis, eventually, free_port
from shop import BIN, intent
from topologies import Cluster, PgBouncer, SentinelGroup

ENDLESS = 10_000_000


@pytest.fixture(scope="module")
def postgres():
    """Not the shared one: these tests list its databases, and dropping one makes a checkpoint."""
    server = Postgres("fsync=off", "max_wal_size=64MB")
    (server.folder / "hba.conf").write_text("host all postgres all trust\nhost all all all scram-sha-256\n")
    server.settings.append(f"hba_file={server.folder}/hba.conf")
    with server:
        yield server


@pytest.fixture
def shop(open_shop, postgres):
    return open_shop(postgres=postgres, migrate=False)


def scratch_databases(shop):
    return [name for name, in shop.postgres.sql("SELECT datname FROM pg_database WHERE datname ~ 'rehearsal'")]


def processes_of(name):
    """The command line of each process that works on this queue, by its id."""
    found = {}
    for folder in pathlib.Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if ((folder / "exe").readlink().parent == BIN
                    and f"ORDERQ_QUEUE_NAME={name}".encode() in (folder / "environ").read_bytes()):
                found[int(folder.name)] = (folder / "cmdline").read_text()
    return found


def check_nothing_is_left(shop, log):
    assert scratch_databases(shop) == []
    assert shop.redis.keys("*rehearsal*") == []
    assert processes_of(re.search(r"orderq_rehearsal_[0-9a-f]{16}", log)[0]) == {}


def rehearse(shop, *arguments, buyers=60, **settings):
    done = shop.run("admin", "rehearse", "--json", "--buyers", buyers, *arguments, **settings)
    check_nothing_is_left(shop, done.stderr)
    report = json.loads(done.stdout)
    assert report["faults"] == []
    return report


def counts(report):
    return {answer["status"]: answer["buyers"] for answer in report["answers"]}


class Rehearsal:
    """One that is still running, in a process group of its own, as a shell would start it."""

    def __init__(self, shop, *arguments):
        self.shop = shop
        self.process = subprocess.Popen([shop.bin / "orderq-admin", "rehearse", *map(str, arguments)], text=True,
                                        env=shop.environment(), stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                                        start_new_session=True)
        self.first_line = self.process.stderr.readline()
        self.name = self.first_line.split()[-1]

    def await_orders(self):
        eventually(lambda: self.shop.redis.hget(f"{{{self.name}}}:stats", "accepted"), 40, "the sale begins")

    def child(self, program):
        return next(pid for pid, command in processes_of(self.name).items() if f"orderq-{program}" in command)

    def finish(self, status):
        output, log = self.process.communicate(timeout=60)
        assert self.process.returncode == status, log
        check_nothing_is_left(self.shop, self.first_line)
        return output, log


@pytest.fixture
def begin(shop):
    with contextlib.ExitStack() as stack:
        def begin_one(*arguments):
            rehearsal = Rehearsal(shop, *arguments)
            stack.callback(rehearsal.process.wait, 60)
            stack.callback(rehearsal.process.terminate)
            return rehearsal

        yield begin_one


def test_it_sells_and_leaves_the_real_shop_alone(shop):
    shop.admin("migrate")
    shop.add_goods("rehearsal", stock=5)
    front = shop.front()
    shop.push([intent(1, goods="rehearsal")])
    shop.redis.mset({f"other:{n}": n for n in range(3000)})  # so that removal takes several steps

    def real_state():
        return (sorted(shop.redis.keys()), shop.redis.lrange("orderq", 0, -1), shop.stats(), shop.decisions(),
                shop.sql("SELECT xmin::text, * FROM orderq.goods"))

    before = real_state()
    busy_port = f"{HOST}:{front.port}"
    report = rehearse(shop, "--units", 700, buyers=1200, http_listen=busy_port, worker_metrics_listen=busy_port,
                      http_token_file="/missing", http_read_token_file="/missing")

    assert real_state() == before
    assert (report["buyers"], report["units"], counts(report)) == (1200, 700, {"accepted": 700, "sold_out": 500})
    assert report["per_second"] == pytest.approx(1200_000 / report["elapsed_ms"], rel=0.1, abs=1)
    for answer in report["answers"]:
        waits = [answer[f"{rank}_ms"] for rank in ("p50", "p90", "p99", "max")]
        assert 0 < waits[0] and waits == sorted(waits) and waits[-1] <= report["elapsed_ms"] + 1


def test_a_terminal_gets_a_progress_bar_and_a_table(shop):
    ours, theirs = pty.openpty()
    environment = {**shop.environment(), "http_proxy": f"http://{HOST}:{free_port()}", "no_proxy": "", "NO_PROXY": ""}
    done = subprocess.run([shop.bin / "orderq-admin", "rehearse", "--buyers", "7", "--units", "9"], env=environment,
                          stdout=subprocess.PIPE, stderr=theirs, text=True, timeout=60)
    os.close(theirs)
    log = b""
    with open(ours, "rb", 0) as terminal, contextlib.suppress(OSError):
        while piece := terminal.read(4096):
            log += piece

    assert done.returncode == 0, log
    assert b"\r[" + b"#" * 30 + b"] 7 of 7 buyers" in log
    assert re.search(r"^accepted +7( +\d+){5}\nsold_out +0 +0( +-){4}$", done.stdout, re.MULTILINE)
    assert "No faults" in done.stdout


def test_buyers_who_are_told_busy_ask_again(shop):
    report = rehearse(shop, queue_max_depth=10, http_max_waiting=1)

    assert counts(report) == {"accepted": 30, "sold_out": 30} and report["retries"] > 0


@pytest.mark.parametrize("how, in_mid_sale", [(signal.SIGINT, True), (signal.SIGTERM, False)])
def test_a_signal_removes_everything_even_if_repeated(begin, how, in_mid_sale):
    rehearsal = begin("--buyers", ENDLESS)
    if in_mid_sale:
        rehearsal.await_orders()

    eventually(lambda: rehearsal.process.poll() is not None or os.killpg(rehearsal.process.pid, how), 60)

    output, log = rehearsal.finish(-how)
    assert output == "" and "removed" in log


def test_its_daemons_do_not_outlive_sigkill(shop, begin):
    rehearsal = begin("--buyers", ENDLESS)
    rehearsal.await_orders()
    assert len(processes_of(rehearsal.name)) == 2

    rehearsal.process.kill()

    eventually(lambda: not processes_of(rehearsal.name))
    shop.sql(f"DROP DATABASE {rehearsal.name} WITH (FORCE)")


def test_it_ends_when_its_worker_dies(begin):
    rehearsal = begin("--buyers", ENDLESS)
    rehearsal.await_orders()

    os.kill(rehearsal.child("worker"), signal.SIGKILL)

    assert "orderq-worker died: Killed" in rehearsal.finish(3)[1]


def test_removal_waits_for_redis_to_come_back(shop, begin):
    rehearsal = begin("--buyers", ENDLESS)
    rehearsal.await_orders()

    shop.redis_server.stop()
    os.kill(rehearsal.child("worker"), signal.SIGKILL)
    next(line for line in rehearsal.process.stderr if line.startswith("orderq-admin: error: could not connect"))
    shop.redis_server.start()

    rehearsal.finish(3)


def test_wrong_books_are_reported(shop, begin):
    with shop.connect(autocommit=False) as holder:
        holder.execute("LOCK pg_database IN SHARE MODE")  # until the queue is paused
        rehearsal = begin("--buyers", 30, "--units", 30, "--json")
        shop.redis.set(f"{{{rehearsal.name}}}:paused", 1)
    eventually(lambda: shop.redis.llen(rehearsal.name), 40, "buyers are queued")

    shop.postgres.sql("UPDATE orderq.goods SET stock = 10", database=rehearsal.name)
    shop.redis.delete(f"{{{rehearsal.name}}}:paused")

    faults = json.loads(rehearsal.finish(1)[0])["faults"]
    assert faults[-1]["detail"] == "30 should have sold; 10 did, and 10 buyers were told accepted"


def test_the_printed_grants_are_enough_and_secrets_stay_secret(shop, begin, tmp_path):
    role, quoted_role = f"Clerk {shop.database}", f'"Clerk {shop.database}"'
    shop.sql(rf"CREATE ROLE {quoted_role} LOGIN PASSWORD 's3cret '' \x'")
    rules = re.search(r"ACL SETUSER orderq on >PASSWORD ([^`]*)", (ROOT / "docs/faults.md").read_text())[1]
    shop.redis.execute_command("ACL SETUSER orderq on >s3cret", *rules.split())
    (tmp_path / "redis").write_text("s3cret\n")
    (tmp_path / "orderq.yaml").write_text(json.dumps({
        "redis": {"url": f"redis://orderq@{HOST}:{shop.redis_server.port}", "password_file": "redis"},
        "postgres": {"url": shop.postgres.url(shop.database, role.replace(" ", "%20") + ":s3cret%20%27%20%5Cx")}}))
    shop.settings = {"config": tmp_path / "orderq.yaml"}

    refusal = shop.run("admin", "rehearse", status=2).stderr
    assert scratch_databases(shop) == [] and shop.redis.keys() == []
    grant, acl = re.search("ALTER ROLE .*", refusal)[0], re.search("ACL SETUSER .*", refusal)[0]
    manual = (ROOT / "docs/rehearsal.md").read_text()
    assert grant.replace(quoted_role, "orderq") in manual and acl in manual
    shop.sql(grant)
    for withheld in "+scan", "&{orderq_rehearsal_*}:events":
        shop.redis.execute_command("ACL SETUSER orderq resetchannels -scan", *set(acl.split()[3:]) - {withheld})
        assert acl in shop.run("admin", "rehearse", status=2).stderr
    shop.redis.execute_command(acl)
    shop.redis.acl_log_reset()

    rehearsal = begin("--buyers", ENDLESS)
    rehearsal.await_orders()
    commands = list(processes_of(rehearsal.name).values())
    rehearsal.process.terminate()
    assert "s3cret" not in repr([refusal, commands, rehearsal.finish(-signal.SIGTERM)])
    assert shop.redis.acl_log() == []


@pytest.mark.parametrize("form", [["--config", "{}"], ["--config={}"]])
def test_the_config_option_reaches_its_children(shop, tmp_path, form):
    (tmp_path / "named.yaml").write_text(f"redis: {{url: '{shop.redis_server.url}'}}")
    (tmp_path / "other.yaml").write_text("misspelt: 1")

    rehearse(shop, *(word.format(tmp_path / "named.yaml") for word in form), redis_url=None,
             config=tmp_path / "other.yaml")


def test_a_refused_password_is_a_bad_setting(shop):
    done = shop.run("admin", "rehearse", status=2,
                    postgres_url=f"postgresql://nobody:wrong@{HOST}:{shop.postgres.port}/postgres")
    assert "authentication failed" in done.stderr


def test_through_sentinel_and_pgbouncer(started, open_shop, postgres):
    group = SentinelGroup(started, sentinel_password="s3cret")
    shop = open_shop(group, postgres, migrate=False, **group.settings)
    (shop.folder / "password").write_text("s3cret")

    report = rehearse(shop, postgres_url=started(PgBouncer(postgres)).url(shop.database),
                      redis_sentinel_password_file=shop.folder / "password")

    assert counts(report) == {"accepted": 30, "sold_out": 30}


def test_on_a_cluster(started, open_shop, postgres):
    cluster = Cluster(started)

    rehearse(open_shop(cluster, postgres, migrate=False))

    assert [primary.client.keys() for primary in cluster.primaries] == [[], []]


def test_a_pooler_that_leads_to_the_real_database_is_found_out(shop, started):
    bouncer = PgBouncer(shop.postgres)
    settings = bouncer.folder / "pgbouncer.ini"
    settings.write_text(settings.read_text().replace("* = ", f"* = dbname={shop.database} "))

    log = shop.run("admin", "rehearse", status=2, postgres_url=started(bouncer).url(shop.database)).stderr

    assert "its name leads to another" in log
    assert shop.value("SELECT to_regnamespace('orderq')") is None
    check_nothing_is_left(shop, log)


def test_a_setting_that_the_front_refuses_is_named(started, open_shop, postgres):
    shop = open_shop(started(Redis("appendonly no")), postgres, migrate=False)

    log = shop.run("admin", "rehearse", status=2).stderr

    assert re.search("orderq-producer serve: .*appendonly", log)
    check_nothing_is_left(shop, log)


def test_a_missing_program_is_named(shop, tmp_path):
    shutil.copy(shop.bin / "orderq-admin", tmp_path)
    shop.bin = tmp_path

    log = shop.run("admin", "rehearse", status=2).stderr

    assert "could not start orderq-worker" in log
    check_nothing_is_left(shop, log)


def test_what_is_refused_at_once_creates_nothing(shop):
    for option in "--buyers", "--units":
        for count in "0", "1e3", "-1", ENDLESS + 1:
            assert f"{option} must be" in shop.run("admin", "rehearse", f"{option}={count}", status=2).stderr
    assert "read again" in shop.run("admin", "rehearse", "--config", "/dev/stdin", input="{}", status=2).stderr
    nobody = f"{HOST}:{free_port()}"
    assert "Redis" in shop.run("admin", "rehearse", status=3, redis_url=f"redis://{nobody}").stderr
    assert "PostgreSQL" in shop.run("admin", "rehearse", status=3, postgres_url=f"postgresql://{nobody}").stderr

    assert scratch_databases(shop) == [] and shop.redis.keys() == []
