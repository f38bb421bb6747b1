"""Connections that come in crowds, or that dawdle, take nothing from the real clients."""

import contextlib

import pytest
from harness import Authority, Connection

PASSWORD = "secret"
OPEN_FILES, CROWD = 400, 600
FEW_FILES = ("prlimit", f"--nofile={OPEN_FILES}")


def crowd_in(stack, node, count, opening):
    for _ in range(count):
        connection = stack.enter_context(Connection(node.host, node.port))
        with contextlib.suppress(ConnectionError):
            connection.socket.sendall(opening)


@pytest.mark.parametrize("tls", [False, True], ids=["plain", "tls"])
def test_more_strangers_than_descriptors_keep_no_client_out(lab, tls):
    flags = Authority(lab.folder).issue() if tls else {}
    node = lab.node(password=PASSWORD, launcher=FEW_FILES, **flags)
    with node.connect() as earlier:
        for opening in [b"", b"*2\r\n$4\r\nAUTH\r\n", b"\xfa", b"*x\r\n"]:
            with contextlib.ExitStack() as stack:
                crowd_in(stack, node, CROWD, opening)
                assert node.call("SET", "k", opening) == "OK"
                assert earlier.call("GET", "k") == opening
    assert "has waited longest" in node.log()
    assert len(node.log().splitlines()) < 20


def test_a_full_node_says_so_and_still_lets_a_node_join(zookeeper, lab):
    cluster = lab.cluster(zookeeper, size=1, launcher=FEW_FILES)
    (node,) = cluster.nodes
    with node.connect() as earlier, contextlib.ExitStack() as stack:
        earlier.call("SET", "k", "v")
        crowd_in(stack, node, CROWD, b"")
        with node.connect() as late:
            assert "max number of clients" in str(late.pipeline([("PING",)])[0])
        assert cluster.add().call("GET", "k") == b"v"
        assert earlier.call("GET", "k") == b"v"


def test_slow_senders_hold_nobody_up_and_finish_in_their_own_time(node):
    with contextlib.ExitStack() as stack, node.connect() as quick:
        slow = [stack.enter_context(node.connect()) for _ in range(50)]
        for count, byte in enumerate(b"*2\r\n$4\r\nINCR\r\n$4\r\nslow\r\n", 1):
            for connection in slow:
                connection.socket.sendall(bytes([byte]))
            assert quick.call("INCR", "quick") == count
        assert sorted(connection.read() for connection in slow) == list(range(1, 51))
