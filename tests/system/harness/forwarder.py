"""A TCP forwarder on loopback, like a container's published port, whose links can be broken."""

import contextlib
import socket
import threading

from .ports import free_port


def hang_up(*sockets):
    for each in sockets:
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)


class Forwarder:
    """`target` has a host and a port, and may be replaced at any time."""

    host = "127.0.0.1"

    def __init__(self, target=None):
        self.target = target
        self.port = free_port()
        self.address = f"{self.host}:{self.port}"
        self.accepted = 0
        self._refusing = False
        self._flowing = threading.Event()
        self._flowing.set()
        self._sockets = set()
        self._listener = socket.create_server((self.host, self.port))
        threading.Thread(target=self._accept, daemon=True).start()

    def stall(self):
        """Holds all bytes until `heal`."""
        self._flowing.clear()

    def drop_connections(self):
        hang_up(*self._sockets.copy())

    def refuse(self):
        """Drops all connections, and each new one until `heal`."""
        self._refusing = True
        self.drop_connections()

    def heal(self):
        self._refusing = False
        self._flowing.set()

    def close(self):
        hang_up(self._listener)
        self._listener.close()
        self.refuse()
        self._flowing.set()

    def relay(self, client, server):
        """Carries one connection until it ends."""
        replies = threading.Thread(target=self._copy, args=(server, client), daemon=True)
        replies.start()
        self._copy(client, server)
        replies.join()

    def _copy(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 18):
                self._flowing.wait()
                sink.sendall(data)
        self._flowing.wait()
        hang_up(source, sink)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self.accepted += 1
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client):
        with contextlib.suppress(OSError), client, socket.socket() as server:
            pair = {client, server}
            self._sockets |= pair
            try:
                if not self._refusing:
                    server.connect((self.target.host, self.target.port))
                    for each in pair:
                        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    self.relay(client, server)
            finally:
                self._sockets -= pair
