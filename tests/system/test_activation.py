"""The front's listening socket under systemd, whose part the tests play: they hold sockets, and pass them on."""

import concurrent.futures
import contextlib
import itertools
import socket
import sys
import threading
import time

import pytest

from servers import HOST, eventually, free_port, is_listening
from shop import Daemon, intent

# Puts the descriptors named in its first argument at 3 and up, and becomes the program.
PASS_SOCKETS = """
import fcntl, os, sys
copies = [fcntl.fcntl(int(each), fcntl.F_DUPFD_CLOEXEC, 200) for each in sys.argv[1].split()]
for each in sys.argv[1].split():
    os.close(int(each))
for place, copy in enumerate(copies, 3):
    os.dup2(copy, place)
os.execve(sys.argv[2], sys.argv[2:], {**os.environ, "LISTEN_PID": str(os.getpid()), "LISTEN_FDS": str(len(copies))})
"""


class Manager(contextlib.ExitStack):
    def __init__(self, shop):
        super().__init__()
        self.shop = shop
        self.sockets = {}
        self.notices = self.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        self.notices.bind(str(shop.folder / "notify"))
        self.notices.settimeout(30)

    def listen(self, name="orderq-producer.socket"):
        self.sockets[name] = self.enter_context(socket.create_server((HOST, 0)))
        return self.sockets[name].getsockname()[1]

    def launch(self, port, **settings):
        descriptors = [each.fileno() for each in self.sockets.values()]
        environment = {**self.shop.environment(**{"http_listen": f"{HOST}:{port}", **settings}),
                       "NOTIFY_SOCKET": self.notices.getsockname(), "LISTEN_FDNAMES": ":".join(self.sockets)}
        command = [sys.executable, "-c", PASS_SOCKETS, " ".join(map(str, descriptors)),
                   self.shop.bin / "orderq-producer", "serve"]
        front = Daemon(command, environment, self.shop.folder / f"front-{len(self.shop.daemons)}.log",
                       pass_fds=descriptors)
        front.port = port
        self.shop.daemons.append(front)
        return front

    def start(self, port, **settings):
        """Returns the front once it is ready, having kept and dropped sockets as it asked."""
        front, notice = self.launch(port, **settings), {}
        while "READY" not in notice:
            text, descriptors, _, _ = socket.recv_fds(self.notices, 1000, 1)
            notice = dict(line.split("=", 1) for line in text.decode().splitlines())
            if "FDSTORE" in notice:
                self.sockets[notice["FDNAME"]] = self.enter_context(socket.socket(fileno=descriptors[0]))
            if "FDSTOREREMOVE" in notice:
                self.sockets.pop(notice["FDNAME"]).close()
        return front


@pytest.fixture
def manager(shop):
    with Manager(shop) as manager:
        yield manager


@pytest.mark.parametrize("has_socket_unit, threads", [(True, 1), (False, 2)])
def test_a_restart_refuses_no_connection_and_drops_no_request(shop, manager, has_socket_unit, threads):
    port = manager.listen() if has_socket_unit else free_port()
    settings = {"http_threads": threads, **({"http_listen": f"{HOST}:{free_port()}"} if has_socket_unit else {})}
    front = first = manager.start(port, **settings)
    is_over = threading.Event()

    def buy():
        for count in itertools.count(1):
            assert first.post(intent(count)).status == 202
            if is_over.is_set():
                return count

    with concurrent.futures.ThreadPoolExecutor() as pool:
        buyer = pool.submit(buy)
        try:
            for _ in range(2):
                assert front.stop() == 0
                queued = shop.redis.llen("orderq")
                front = manager.start(port, **settings)
                eventually(lambda: buyer.done() or shop.redis.llen("orderq") > queued)
        finally:
            is_over.set()
    assert buyer.result() == shop.redis.llen("orderq")
    assert len(manager.sockets) == 1


@pytest.mark.parametrize("is_same_port", [False, True])
def test_a_restart_follows_a_change_of_address(manager, is_same_port):
    old = free_port()
    new = old if is_same_port else free_port()
    assert manager.start(old, http_listen=f"127.1:{old}").stop() == 0
    assert is_listening(old)

    assert manager.start(new).get("/livez").status == 200
    assert [each.getsockname()[1] for each in manager.sockets.values()] == [new]
    assert is_listening(old) == is_same_port


def test_a_request_that_is_half_sent_at_the_stop_is_answered(shop):
    front = shop.front(http_threads=2)
    with socket.create_connection((HOST, front.port), timeout=20) as client:
        client.sendall(b"GET /livez HTTP/1.1\r\n")
        assert front.get("/livez").status == 200  # so the first has been accepted
        front.process.terminate()
        time.sleep(0.25)  # longer than an idle front takes to leave
        client.sendall(b"\r\n")
        assert client.recv(1000).startswith(b"HTTP/1.1 200")


def test_two_sockets_are_refused_with_the_remedy(manager):
    manager.listen("other.socket")
    front = manager.launch(manager.listen())
    assert front.process.wait(30) == 2 and "one ListenStream=" in front.log()


def test_a_passed_socket_that_is_not_on_loopback_needs_a_token(shop, manager):
    unix = manager.sockets["orderq-producer.socket"] = manager.enter_context(socket.socket(socket.AF_UNIX))
    unix.bind(str(shop.folder / "front"))
    unix.listen()
    front = manager.launch(free_port())
    assert front.process.wait(30) == 2 and "without a token" in front.log()
