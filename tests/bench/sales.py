"""A steady stream of buyers, each timed from its LPUSH to its event."""

import bisect
import concurrent.futures
import contextlib
import itertools
import re
import select
import socket
import threading
import time

from inputs import encode, random_intents, redis_command
from servers import HOST

TICKS_PER_SECOND = 1000
PATIENCE_SECONDS = 30
ACCEPTED = b'"accepted"'


class Sales:
    """Sends on schedule however late the answers are. It uses bare sockets and parses afterwards, to cost little."""

    def __init__(self, shop, per_second):
        self.address = (HOST, shop.redis_server.port)
        self.per_tick = max(1, per_second // TICKS_PER_SECOND)
        self.tick_seconds = self.per_tick / per_second
        self.sent_at = {}
        self.chunks = []
        self.arrivals = []

    def ticks(self):
        """Endless: the ids to send at each tick, and their commands."""
        intents = random_intents("sales")
        while True:
            group = list(itertools.islice(intents, self.per_tick))
            yield ([intent["id"] for intent in group],
                   b"".join(redis_command(b"LPUSH", b"orderq", encode(intent)) for intent in group))

    def run(self, ticks):
        """Returns when all that was sent is accepted."""
        with socket.create_connection(self.address) as pushes, socket.create_connection(self.address) as events:
            pushes.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            pushes.sendall(redis_command(b"CLIENT", b"REPLY", b"OFF"))
            events.sendall(redis_command(b"SUBSCRIBE", b"{orderq}:events"))
            events.recv(1024)
            due = time.perf_counter()
            for ids, commands in ticks:
                self._listen(events, until=due)
                self.sent_at.update(dict.fromkeys(ids, time.perf_counter()))
                pushes.sendall(commands)
                due += self.tick_seconds
                self._listen(events, until=due - self.tick_seconds / 4)  # the rest is for making the next tick
            deadline = time.perf_counter() + PATIENCE_SECONDS
            while b"".join(self.chunks).count(ACCEPTED) < len(self.sent_at):
                assert time.perf_counter() < deadline, "some intents were never announced as accepted"
                self._listen(events, until=time.perf_counter() + 0.1)

    def _listen(self, events, until):
        while select.select([events], [], [], max(0, until - time.perf_counter()))[0]:
            self.chunks.append(events.recv(1 << 16))
            self.arrivals.append(time.perf_counter())
            assert self.chunks[-1], "Redis hung up"

    def latencies(self):
        chunk_ends = list(itertools.accumulate(map(len, self.chunks)))
        return [self.arrivals[bisect.bisect_left(chunk_ends, match.end())] - self.sent_at[match[1].decode()]
                for match in re.finditer(rb'"id":"([^"]+)"', b"".join(self.chunks))]

    @contextlib.contextmanager
    def going_on(self):
        ended = threading.Event()
        with concurrent.futures.ThreadPoolExecutor() as pool:
            running = pool.submit(self.run, itertools.takewhile(lambda _: not ended.is_set(), self.ticks()))
            try:
                while not self.sent_at and not running.done():
                    time.sleep(0.001)
                yield
            finally:
                ended.set()
            running.result()
