"""Stands between each node and ZooKeeper, to catch one request and decide its fate."""

import contextlib
import struct
import threading

from harness import Forwarder, wait_until
from harness.forwarder import hang_up
from harness.zookeeper import read_packet

CREATE, DELETE, SET_DATA, MULTI, CREATE2 = 1, 2, 5, 14, 15


def operation(request):
    """For a multi, that of its first part."""
    kind, first_part = struct.unpack_from(">ii", request.ljust(16, b"\0"), 8)
    return first_part if kind == MULTI else kind


def writes_view(request):
    changes = operation(request) in (CREATE, CREATE2, SET_DATA)
    return changes and b"/view" in request and b"/election/" not in request


def enqueues(request):
    return operation(request) in (CREATE, CREATE2) and b"/n-" in request and b"/view" not in request


def removes(request):
    is_multi = struct.unpack_from(">i", request, 8) == (MULTI,)
    return is_multi and b"/election/n-" in request


class Trap:
    """Catches the next request that `matches`, from any node. Its sender loses the connection at
    once, and gets no other until `release`, so the request may still be delivered late."""

    def __init__(self, matches):
        self.matches = matches
        self.proxy = None
        self._lock = threading.Lock()
        self._decided = threading.Event()
        self._over = threading.Event()
        self._delivering = False

    def wait(self):
        """Returns the node that sent the request."""
        return wait_until(lambda: self.proxy, f"a request that {self.matches.__name__}").node

    def release(self, deliver, reconnect=True):
        self._delivering = deliver
        self._decided.set()
        wait_until(self._over.is_set, "the request to meet its fate")
        if reconnect:
            self.proxy.heal()

    def catch(self, proxy, request, client, server):
        with self._lock:
            if self.proxy or not self.matches(request):
                return False
            proxy.hold_off(client)
            self.proxy = proxy
        self._decided.wait()
        if self._delivering:
            server.sendall(request)
            proxy.answered.wait(5)
        self._over.set()
        return True


class ZooKeeperProxy(Forwarder):
    def __init__(self, zookeeper, node):
        super().__init__(zookeeper)
        self.node = node
        self.trap = None
        self.answered = threading.Event()
        node.flags["zookeeper"] = self.address

    def hold_off(self, client):
        self._refusing = True
        self.answered.clear()
        hang_up(client)

    def relay(self, client, server):
        threading.Thread(target=self._pass_replies, args=(server, client), daemon=True).start()
        with contextlib.suppress(OSError), client.makefile("rb") as requests:
            server.sendall(read_packet(requests))  # opens the session, and has no operation
            while request := read_packet(requests):
                if self.trap and self.trap.catch(self, request, client, server):
                    break
                self._flowing.wait()
                server.sendall(request)
        hang_up(client, server)

    def _pass_replies(self, server, client):
        with contextlib.suppress(OSError):
            while reply := server.recv(1 << 16):
                with contextlib.suppress(OSError):
                    client.sendall(reply)
                self.answered.set()
        hang_up(client)


class Proxies(dict):
    """From each node of a cluster that has not started to its proxy."""

    def __init__(self, cluster):
        for node in cluster.nodes:
            self[node] = cluster.lab.own(ZooKeeperProxy(cluster.zookeeper, node))

    def trap(self, matches):
        trap = Trap(matches)
        for proxy in self.values():
            proxy.trap = trap
        return trap
