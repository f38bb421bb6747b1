"""What connections cost, idle or deaf, as the kernel counts the server's memory."""

import contextlib
import resource
import socket
import time

from drivers import fill
from harness.resp import encode
from rows import Row, at_most, measures

from .memory import MIB, peak_resident_mib

CONNECTIONS, DEAF = 10_000, 1000
LIMIT_MIB = 128
# As docs/limits.md states it: the cache, all buffers, and what each connection may hold besides.
BOUND_MIB = 1.1 * LIMIT_MIB + 24 + LIMIT_MIB / 2 + DEAF / 4 + CONNECTIONS * 2 / 1024


def connect(node):
    """Segments of a real network's size keep the kernel from hiding megabytes for each."""
    connection = socket.socket()
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1460)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16 << 10)
    connection.settimeout(30)
    connection.connect((node.host, node.port))
    return connection


def ping(connection):
    connection.sendall(encode("PING"))
    assert connection.recv(16) == b"+PONG\r\n"


@contextlib.contextmanager
def crowd(node):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with contextlib.ExitStack() as stack:
        connections = []
        for _ in range(CONNECTIONS):
            connections.append(stack.enter_context(connect(node)))
            ping(connections[-1])
        yield connections


@measures(
    Row("idle-connection", "resident memory of an idle connection", "B", at_most(2048)),
    steady=True,
)
def idle_connection(side):
    node = side.node()
    before = node.resident_bytes()
    with crowd(node):
        return (node.resident_bytes() - before) / CONNECTIONS


@measures(
    Row("deaf-peak", "peak memory, 10,000 clients, a tenth deaf", "MiB", at_most(int(BOUND_MIB))),
    steady=True,
)
def deaf_clients(side):
    """The deaf ask for more than the bound. All the others must still be served."""
    node = side.node(max_memory=LIMIT_MIB * MIB)
    fill(node, value_bytes=1000, connections=4, keys=2 * LIMIT_MIB * MIB // 1000)
    node.call("SET", "large", bytes(100_000))
    with crowd(node) as connections:
        for deaf in connections[:DEAF]:
            deaf.sendall(encode("GET", "large") * 12)
        time.sleep(5)
        for connection in connections[DEAF:]:
            ping(connection)
        return peak_resident_mib(node)
