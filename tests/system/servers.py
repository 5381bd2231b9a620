"""Disposable Redis and PostgreSQL servers, each in a folder and on a loopback port of its own."""

import glob
import os
import pathlib
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time

import psycopg
import redis

ROOT = pathlib.Path(__file__).resolve().parents[2]
HOST = "127.0.0.1"

# PostgreSQL and PgBouncer refuse to run as root.
UNPRIVILEGED = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
AS_UNPRIVILEGED = dict(user=UNPRIVILEGED.pw_uid, group=UNPRIVILEGED.pw_gid, extra_groups=[]) if UNPRIVILEGED else {}

_reserved_ports = []


def eventually(probe, timeout=15, what=None, interval=0.01):
    """Polls until probe() is true, and returns its value."""
    deadline = time.monotonic() + timeout
    while True:
        value = probe()
        if value:
            return value
        assert time.monotonic() < deadline, f"not within {timeout} s: {what or probe}"
        time.sleep(interval)


def free_port():
    """A port that stays ours across restarts: the kernel gives nobody a port that is bound, even without a listener."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind((HOST, 0))
    _reserved_ports.append(holder)
    if len(_reserved_ports) > 200:
        _reserved_ports.pop(0).close()
    return holder.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def give_away(path):
    """Lets the unprivileged servers use a file or folder."""
    if UNPRIVILEGED:
        os.chown(path, UNPRIVILEGED.pw_uid, UNPRIVILEGED.pw_gid)
    return path


class Server:
    """A child process with a folder, a port and a log. Subclasses give command() and answers()."""

    run_as = {}
    stop_signal = signal.SIGKILL

    def __init__(self):
        self.folder = pathlib.Path(tempfile.mkdtemp(prefix="orderq-"))
        self.port = free_port()
        self.process = None

    def start(self):
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(self.command(), cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log,
                                            stderr=log, **self.run_as)
        eventually(lambda: self.process.poll() is not None or self.answers(), 60, f"{type(self).__name__} starts")
        assert self.process.poll() is None, self.log()
        return self

    def stop(self, how=None):
        if self.process and self.process.poll() is None:
            self.process.send_signal(how or self.stop_signal)
            self.process.send_signal(signal.SIGCONT)
            self.process.wait(60)

    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.close()


class Redis(Server):
    """Runs the sample redis.conf, then `settings` lines. $TEST_REDIS_SERVER names another server program."""

    def __init__(self, *settings, password=None):
        super().__init__()
        self.socket = self.folder / "redis.sock"
        self.url = f"redis://{HOST}:{self.port}"
        self.client = redis.Redis(unix_socket_path=str(self.socket), password=password, decode_responses=True,
                                  encoding_errors="surrogateescape")
        lines = [(ROOT / "config/redis.conf").read_text(), f"bind {HOST}", f"port {self.port}",
                 f"unixsocket {self.socket}", 'save ""', *([f"requirepass {password}"] if password else []), *settings]
        (self.folder / "redis.conf").write_text("\n".join(lines) + "\n")

    def command(self):
        return [os.environ.get("TEST_REDIS_SERVER", "redis-server"), str(self.folder / "redis.conf")]

    def answers(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False


def postgres_program(name):
    """From $TEST_POSTGRES_BIN, or else Debian's newest."""
    folder = os.environ.get("TEST_POSTGRES_BIN") or max(glob.glob("/usr/lib/postgresql/*/bin"))
    return os.path.join(folder, name)


class Postgres(Server):
    """A new cluster with `settings` lines; or, after copy_of(), a copy of another. stop() is an immediate shutdown."""

    run_as = AS_UNPRIVILEGED
    stop_signal = signal.SIGQUIT

    def __init__(self, *settings):
        super().__init__()
        self.data = give_away(self.folder) / "data"
        self.settings = [f"listen_addresses={HOST}", f"port={self.port}", f"unix_socket_directories={self.folder}",
                         *settings]

    def tool(self, name, *arguments):
        done = subprocess.run([postgres_program(name), *map(str, arguments)], cwd=self.folder, capture_output=True,
                              text=True, **self.run_as)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def copy_of(self, primary, standby=False):
        self.tool("pg_basebackup", "--dbname", primary.url(), "--pgdata", self.data, "--checkpoint=fast", "--no-sync",
                  *(["--write-recovery-conf"] if standby else []))
        return self

    def start(self):
        if not self.data.exists():
            self.tool("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8",
                      "--no-sync", self.data)
        return super().start()

    def command(self):
        return [postgres_program("postgres"), "-D", str(self.data), *(f"--{setting}" for setting in self.settings)]

    def url(self, database="postgres", user="postgres"):
        return f"postgresql://{user}@{HOST}:{self.port}/{database}"

    def answers(self):
        try:
            return self.sql("SELECT true")
        except psycopg.OperationalError:
            return False

    def connect(self, database="postgres", autocommit=True):
        return psycopg.connect(self.url(database), autocommit=autocommit, connect_timeout=10)

    def sql(self, statement, parameters=None, database="postgres"):
        """Runs on a connection of its own, so that it works across restarts. Returns the rows, if any."""
        with self.connect(database) as connection:
            cursor = connection.execute(statement, parameters)
            return cursor.fetchall() if cursor.description else None
