"""A loopback TCP relay that stands between a program and its server, and fails as networks do."""

import contextlib
import dataclasses
import re
import socket
import threading

from servers import HOST, free_port


def in_background(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


def shut(*sockets):
    for each in sockets:
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)  # unlike close(), wakes a thread that is blocked on it
        each.close()


def chunks(source):
    with contextlib.suppress(OSError):
        while chunk := source.recv(65536):
            yield chunk


@dataclasses.dataclass
class Trap:
    """Springs once, on a reply that contains `reply` and follows a request that contains `request`."""

    request: bytes
    reply: bytes = b""
    cut: bool = False  # close the connection, rather than leave it silent
    sprung: bool = False


class Link:
    """One relayed connection. Once silent it passes nothing either way, not even the news that one end has closed."""

    def __init__(self, relay, client, server):
        self.relay = relay
        self.sockets = client, server
        self.is_silent = False
        self.trap = None
        self.prepared = {}  # PostgreSQL's statements by name, which is all that later requests have of them
        for each in self.sockets:
            each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        in_background(self.pump, client, server, self.see_request)
        in_background(self.pump, server, client, self.see_reply)

    def pump(self, source, sink, see):
        with contextlib.suppress(OSError):
            for chunk in chunks(source):
                see(chunk)
                if not self.is_silent:
                    sink.sendall(chunk)
        if not self.is_silent:
            self.close()

    def see_request(self, chunk):
        self.prepared.update(re.findall(rb"(orderq_\d+\0)([^\0]+)", chunk))
        chunk += b"".join(sql for name, sql in self.prepared.items() if name in chunk)
        trap = self.relay.trap
        if trap and trap.request in chunk:
            self.trap = trap

    def see_reply(self, chunk):
        trap = self.trap
        if trap and not trap.sprung and trap.reply in chunk:
            self.is_silent = trap.sprung = True
            if trap.cut:
                self.close()

    def close(self):
        self.relay.links.discard(self)
        shut(*self.sockets)


class Relay:
    """Faults strike the connections that are open. A new connection always works."""

    def __init__(self, server):
        self.server_port = server.port
        self.port = free_port()
        self.links = set()
        self.trap = None

    def start(self):
        self.listener = socket.create_server((HOST, self.port))
        in_background(self.accept)

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                try:
                    self.links.add(Link(self, client, socket.create_connection((HOST, self.server_port))))
                except ConnectionError:
                    shut(client)

    def reroute(self, url):
        return url.replace(f"{HOST}:{self.server_port}", f"{HOST}:{self.port}")

    def silence(self):
        for link in self.links.copy():
            link.is_silent = True

    def close_silent_links(self):
        """What the server's keepalive would do, minutes later."""
        for link in self.links.copy():
            if link.is_silent:
                link.close()

    def log(self):
        return f"relays to {self.server_port}; last trap: {self.trap}"

    def close(self):
        shut(self.listener)
        for link in self.links.copy():
            link.close()
