"""CLIENT TRACKING on a cluster: every change is announced, through any node."""

import subprocess
import time

import pytest
from harness import CLIENTS_PYTHON, ROOT, Lab, Push, ReplyError, wait_until

FLUSH = [b"invalidate", None]
SUBSCRIBE = ("SUBSCRIBE", "__redis__:invalidate")


@pytest.fixture(scope="module")
def roles(zookeeper, tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("tracking")) as lab:
        yield lab.cluster(zookeeper).roles()


@pytest.fixture(params=[0, 1], ids=["leader", "follower"])
def home(request, roles):
    """The node that the tracking client uses."""
    roles[0].call("FLUSHALL")
    return roles[request.param]


@pytest.fixture
def writer(roles):
    with roles[2].connect() as connection:
        yield connection


def track(node, *options):
    connection = node.connect()
    connection.call("HELLO", 3)
    assert connection.call("CLIENT", "TRACKING", "ON", *options) == "OK"
    return connection


def pushed(connection):
    push = connection.read()
    assert isinstance(push, Push)
    return push


def void(*keys):
    return [b"invalidate", [key.encode() for key in keys]]


def assert_nothing_is_pushed(connection):
    """The leader's reply comes behind all that it had to announce."""
    assert isinstance(connection.call("DBSIZE"), int)


def test_every_kind_of_write_invalidates(home, writer):
    writer.call("ZC.PROCESSOR", "PUT", "mark", "return function(entry) entry:set(7) end")
    writes = [
        ("SET", "k", 1),
        ("INCR", "k"),
        ("EXPIRE", "k", 1000),
        ("EVAL", "return redis.call('SET', KEYS[1], 5)", 1, "k"),
        ("ZC.PROCESS", "mark", "KEY", "k"),
        ("DEL", "k"),
    ]
    with track(home) as reader:
        for write in writes:
            reader.call("GET", "k")
            writer.call(*write)
            assert pushed(reader) == void("k"), write
        writer.call("SET", "k", "unread")
        assert_nothing_is_pushed(reader)


def test_eviction_invalidates_and_clearing_or_dropping_a_cache_flushes(home, writer):
    writer.call("ZC.CACHE", "CREATE", "small", "MAX-ENTRIES", 2)
    writer.call("SELECT", "small")
    writer.call("SET", "old", 1)
    with track(home) as reader:
        reader.call("SELECT", "small")
        reader.call("GET", "old")
        writer.pipeline([("SET", "new", 1), ("SET", "newer", 1)])
        assert pushed(reader) == void("old")
        for key, clearing in [("a", ("FLUSHDB",)), ("b", ("ZC.CACHE", "DROP", "small"))]:
            writer.call("SET", key, 1)
            assert reader.call("GET", key) == b"1"
            writer.call(*clearing)
            assert pushed(reader) == FLUSH, clearing


def test_due_keys_among_many_that_are_not_are_invalidated_unread_within_a_second(home, writer):
    home.fill(10_000, "v", options=("EX", 1000))
    due = {f"due:{number}".encode() for number in range(1000)}
    with track(home) as reader:
        writer.pipeline([("SET", key, 1, "PX", 500) for key in due])
        values = reader.call("MGET", *due)
        due_by_s = time.monotonic() + 0.5
        held = {key for key, value in zip(due, values, strict=True) if value}
        while held:
            held -= set(pushed(reader)[1])
        assert time.monotonic() < due_by_s + 1


def test_a_broadcast_covers_a_write_through_another_node_at_once(home, writer):
    for number in range(20):
        with track(home, "BCAST", "PREFIX", "user:", "NOLOOP") as reader:
            writer.call("MSET", "other", 1, f"user:{number}", 1)
            assert pushed(reader) == void(f"user:{number}")
            assert reader.call("SET", "user:own", 1) == "OK"
            assert_nothing_is_pushed(reader)


def test_a_read_is_never_left_standing_by_a_write_that_races_it(home, writer):
    with track(home) as reader:
        for number in range(200):
            key = f"race:{number}"
            writer.send("SET", key, 1)
            value = reader.call("GET", key)
            assert writer.read() == "OK"
            if value != b"1":
                assert value is None
                assert pushed(reader) == void(key)


def test_a_redirect_stays_on_its_node_and_ends_in_a_flush(home, writer):
    with home.connect() as target:
        target_id = target.call("CLIENT", "ID")
        assert 0 < target_id < 2**53
        target.call(*SUBSCRIBE)
        with pytest.raises(ReplyError, match="does not exist"):
            writer.call("CLIENT", "TRACKING", "ON", "REDIRECT", target_id)
        assert abs(writer.call("CLIENT", "ID") - target_id) > 1_000_000

        with home.connect() as source:
            source.call("CLIENT", "TRACKING", "ON", "REDIRECT", target_id)
            source.call("GET", "k")
            writer.call("SET", "k", 1)
            assert target.read() == [b"message", b"__redis__:invalidate", [b"k"]]
        assert target.read() == [b"message", b"__redis__:invalidate", None]


def test_the_client_side_cache_of_redis_py_works_unchanged(home, roles, writer):
    program = ROOT / "tests/system/redis_py_cache.py"
    command = [CLIENTS_PYTHON, "-B", program, home.host, str(home.port)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as client:

        def get():
            print("k", file=client.stdin, flush=True)
            return client.stdout.readline().strip()

        def hits():
            return roles[0].redis().info("stats")["keyspace_hits"]

        writer.call("SET", "k", "first")
        hits_before = hits()
        assert {get() for _ in range(50)} == {"b'first'"}
        assert hits() == hits_before + 1

        writer.call("SET", "k", "second")
        wait_until(lambda: get() == "b'second'", "the new value")
        writer.call("FLUSHALL")
        wait_until(lambda: get() == "None", "the flush")
    assert client.returncode == 0


def test_a_failover_flushes_and_tracking_goes_on(cluster):
    leader, heir, follower = cluster.roles()
    with track(heir) as first, track(follower) as second:
        for reader in (first, second):
            reader.call("GET", "k")
        leader.kill()
        for reader in (first, second):
            assert pushed(reader) == FLUSH

        cluster.wait_for_sync()
        for reader in (first, second):
            reader.send("GET", "k")
            while (reply := reader.read()) is not None:
                assert reply == FLUSH
        follower.call("SET", "k", 1)
        for reader in (first, second):
            while (push := pushed(reader)) != void("k"):
                assert push == FLUSH
