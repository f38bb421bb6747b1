"""The largest input works. Bad input gets a clear error, loses nothing and hurts nobody else."""

import contextlib
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ReplyError, stays_true, wait_until
from harness.native import (
    HEADER,
    MAGIC,
    Cause,
    Frame,
    NativeConnection,
    frame,
    hello,
    request,
)
from harness.process import BUILD
from harness.resp import encode

KIB, MIB = 1 << 10, 1 << 20


@pytest.fixture
def node(node):
    """A bystander's connection and its entry must outlast the test."""
    with node.connect() as bystander:
        bystander.call("SET", "kept", "safe")
        yield node
        assert bystander.call("GET", "kept") == b"safe"


def test_the_largest_key_and_value_pass_through_a_follower_and_survive_a_failover(zookeeper, lab):
    # Under a sanitizer on a busy machine, copying 64 MiB can take over a second.
    cluster = lab.cluster(zookeeper, failure_timeout="10s", request_timeout="25s")
    leader, follower, last = cluster.roles()
    key, value = b"k" * (64 * KIB), random.Random(1).randbytes(64 * MIB)
    with follower.connect() as connection:
        assert connection.call("SET", key, value) == "OK"
        intact = connection.call("GET", key) == value
    assert intact
    assert cluster.roles() == [leader, follower, last]
    assert "dropping" not in leader.log()

    leader.kill()
    intact = last.call("GET", key) == value
    assert intact


def test_one_byte_more_is_refused_by_naming_the_limit(node):
    with node.connect() as connection:
        with pytest.raises(ReplyError, match="^ERR .*(64 KiB|65536)"):
            connection.call("SET", bytes(64 * KIB + 1), "v")
        with pytest.raises(ReplyError, match="^ERR .*(64 MiB|67108864)"):
            connection.call("SET", "kept", bytes(64 * MIB + 1))
        assert connection.call("DBSIZE") == 1


def test_a_query_may_reach_its_limits_and_not_pass_them(node):
    def nested(depth):
        return "SELECT COUNT(*) FROM default WHERE " + "(" * depth + "a = 1" + ")" * depth

    def padded(length):
        return "SELECT COUNT(*) FROM default".ljust(length)

    for query, most, named in [(nested, 32, "32"), (padded, 64 * KIB, "64 KiB|65536")]:
        assert node.call("ZC.QUERY", query(most))
        for size in (most + 1, most * 500):
            with pytest.raises(ReplyError, match=f"^ERR .*({named})"):
                node.call("ZC.QUERY", query(size))


def test_one_cache_too_many_is_refused_by_naming_the_limit(node):
    with node.connect() as connection:
        replies = connection.pipeline([("ZC.CACHE", "CREATE", f"c{n}") for n in range(1009)])
    assert replies[:-1] == [1] * 1008
    assert replies[-1].kind == "ERR" and "1024 caches" in str(replies[-1])


def test_a_command_that_announces_too_much_is_refused_before_it_is_sent(node):
    for opening, named in [
        (b"*%d\r\n" % (MIB + 1), "1048576"),
        (b"*2\r\n$3\r\nGET\r\n$%d\r\n" % (129 * MIB + 1), "MiB"),
    ]:
        with node.connect() as connection:
            connection.socket.sendall(opening)
            assert named in str(connection.read())


def test_a_value_that_cannot_fit_evicts_nothing(lab):
    node = lab.node(max_memory="16m")
    node.fill(1000, "small")
    with pytest.raises(ReplyError, match="^OOM "):
        node.call("SET", "key:0", bytes(17 * MIB))
    assert node.values(1000) == [b"small"] * 1000


def test_broken_resp_is_answered_with_an_error_and_closed(node):
    for broken in [
        b"*2\r\n$3\r\nDEL\r\n$2\r\nkept\r\n",
        b"*2\r\n$3\r\nDEL\r\n$-4\r\nkept\r\n",
        b"*2\r\n$3\r\nDEL\r\n$99999999999999999999\r\n",
        b"*2\r\n$3\r\nDEL\r\n$4000000000\r\n",
        b"*2\r\n$3\r\nDEL\r\n:4\r\n",
        b"*4000000000\r\n",
        b"*x\r\n",
        b'DEL "kept\r\n',
    ]:
        with node.connect() as connection:
            connection.socket.sendall(encode("PING") + broken)
            assert connection.read() == "PONG", broken
            assert connection.read().kind == "ERR", broken
            assert connection.read_until_closed() == b"", broken


def test_a_client_that_sends_on_after_its_error_is_closed_soon(node):
    with node.connect() as connection:
        connection.socket.sendall(b"*x\r\n")
        assert connection.read().kind == "ERR"

        def is_closed():
            try:
                connection.send("PING")
            except ConnectionError:
                return True
            return False

        wait_until(is_closed, "the connection to close", 15)


def test_a_transaction_of_short_commands_cannot_outgrow_a_record(zookeeper, lab):
    cluster = lab.cluster(zookeeper, size=2, failure_timeout="10s", request_timeout="25s")
    leader, follower = cluster.roles()
    follower.call("SET", "large", bytes(MIB))
    copies = [("COPY", "large", "copy", "REPLACE")] * 1100
    with follower.connect() as connection:
        results = connection.pipeline([("MULTI",), *copies, ("STRLEN", "copy"), ("EXEC",)])[-1]
    assert results[:256] == [1] * 256 and results[-1] == MIB
    assert all("may write 256 MiB" in str(result) for result in results[256:-1])
    assert cluster.roles() == [leader, follower]


def test_a_broken_handshake_is_refused_with_its_cause(node):
    for broken, cause in [
        (hello(version=999), Cause.WRONG_VERSION),
        (hello(cluster=b"another"), Cause.WRONG_CLUSTER),
        (frame(Frame.HELLO, b"\xff" * 20), Cause.BROKEN_FRAME),
        (request(b"", b"DEL", b"kept"), Cause.BROKEN_FRAME),
        (HEADER.pack(MAGIC, Frame.HELLO, MIB, 0), Cause.TOO_LARGE),
    ]:
        with NativeConnection(node, greet=False) as connection:
            connection.socket.sendall(broken)
            assert connection.expect_refusal() == cause, broken


def test_a_broken_frame_is_refused_with_its_cause_and_none_of_it_runs(node):
    with NativeConnection(node) as connection:
        ticket = connection.ticket(session=1)
    for broken, cause in [
        (request(ticket, b"DEL", b"kept", shape=[2, 3, 4, 1, 1]), Cause.BROKEN_FRAME),
        (request(ticket, b"DEL", b"kept", shape=[2, 3, 2**64 - 1]), Cause.BROKEN_FRAME),
        (request(ticket, b"DEL", b"kept", shape=[2**40, 3, 4]), Cause.BROKEN_FRAME),
        (request(ticket, shape=[]), Cause.BROKEN_FRAME),
        (frame(Frame.REQUEST, b"\xff" * 20), Cause.BROKEN_FRAME),
        (frame(34), Cause.BROKEN_FRAME),  # a log record, which only a peer may send
        (frame(200), Cause.BROKEN_FRAME),
        (encode("DEL", "kept"), Cause.BROKEN_FRAME),
        (HEADER.pack(MAGIC, Frame.REQUEST, 2**32 - 1, 2**32 - 1), Cause.TOO_LARGE),
    ]:
        with NativeConnection(node) as connection:
            connection.socket.sendall(broken)
            assert connection.expect_refusal() == cause, broken


def test_lengths_that_promise_much_cost_nothing_and_half_a_command_never_runs(node):
    before = node.resident_bytes()
    with contextlib.ExitStack() as stack:
        for _ in range(20):
            resp = stack.enter_context(node.connect())
            resp.socket.sendall(b"*3\r\n$3\r\nSET\r\n$4\r\nkept\r\n$%d\r\nhalf" % (64 * MIB))
            native = stack.enter_context(NativeConnection(node))
            native.socket.sendall(HEADER.pack(MAGIC, Frame.REQUEST, 10, 64 * MIB) + b"half")
        assert node.call("PING") == "PONG"
        assert node.resident_bytes() - before < 64 * MIB


def test_a_client_that_never_reads_is_slowed(node):
    node.call("SET", "large", bytes(MIB))
    before = node.resident_bytes()
    with node.connect() as deaf:
        deaf.socket.sendall(encode("GET", "large") * 2000 + encode("DEL", "kept"))
        stays_true(lambda: node.call("GET", "kept") == b"safe", "its last command waits", 1)
        assert node.resident_bytes() - before < 512 * MIB


def test_clients_that_never_read_share_one_bound_and_others_go_on(node):
    value = bytes(40 * MIB)
    node.call("SET", "large", value)
    with contextlib.ExitStack() as stack:
        for _ in range(16):
            stack.enter_context(node.connect()).send("GET", "large")
        wait_until(lambda: "buffers are full" in node.log(), "a stalled client to be dropped")
        intact = node.call("GET", "large") == value
        assert intact


def test_large_commands_that_together_pass_the_bound_all_finish(node):
    command = memoryview(encode("SET", "large", bytes(60 * MIB)))

    well_begun = []

    def store(connection):
        sent = 40 * MIB
        connection.socket.sendall(command[:sent])
        well_begun.append(connection)
        while len(well_begun) < 12:  # a client that fell silent meanwhile would be dropped
            connection.socket.sendall(command[sent : sent + 1024])
            sent += 1024
            time.sleep(0.05)
        connection.socket.sendall(command[sent:])
        return connection.read()

    with contextlib.ExitStack() as stack, ThreadPoolExecutor(12) as pool:
        connections = [stack.enter_context(node.connect()) for _ in range(12)]
        assert list(pool.map(store, connections)) == ["OK"] * 12


def test_the_bound_follows_a_small_cache_and_a_command_above_it_still_runs(lab):
    node = lab.node(max_memory=8 * MIB)
    assert node.call("EXISTS", *[bytes(60_000)] * 1200) == 0
    node.call("SET", "large", bytes(4 * MIB))
    with contextlib.ExitStack() as stack:
        for _ in range(6):
            stack.enter_context(node.connect()).send("MGET", *["large"] * 5)
        wait_until(lambda: "buffers are full" in node.log(), "a stalled client to be dropped")


def test_more_memory_than_the_store_can_use_is_refused():
    command = [BUILD / "zcached", "--max-memory", "113g"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=10, check=False)
    assert result.returncode == 2 and "the most is 112" in result.stderr


def test_a_client_that_reads_late_gets_every_reply(node):
    value = random.Random(2).randbytes(MIB)
    node.call("SET", "large", value)
    with node.connect() as slow:
        slow.socket.sendall(encode("GET", "large") * 300)
        assert node.call("PING") == "PONG"
        assert all(slow.read() == value for _ in range(300))
