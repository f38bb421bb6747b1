"""Redis clients work unchanged, against any node."""

import threading

import pytest
import redis
from harness import Lab, ReplyError, wait_until
from harness.fixtures import LAB


@pytest.fixture(scope="module")
def shared_cluster(zookeeper, tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("resp")) as lab:
        yield lab.cluster(zookeeper)


@pytest.fixture(params=["leader", "follower"])
def node(request, shared_cluster):
    request.node.stash[LAB] = shared_cluster.lab
    node = shared_cluster.roles()[request.param == "follower"]
    node.call("FLUSHDB")
    return node


def test_redis_py_stores_counts_and_deletes(node):
    client = node.redis(client_name="tests")
    binary = bytes(range(256))
    assert client.set(binary, binary) and client.get(binary) == binary
    assert client.set("", "") and client.get("") == b""
    assert client.set("lock", "a", nx=True, px=60_000)
    assert client.set("lock", "b", nx=True) is None
    assert client.set("lock", "c", xx=True, keepttl=True, get=True) == b"a"
    assert 0 < client.pttl("lock") <= 60_000
    assert client.persist("lock") and client.ttl("lock") == -1
    assert client.mset({"a": 1, "b": 2})
    assert client.mget("a", "missing", "b") == [b"1", None, b"2"]
    assert (client.incr("a", 10), client.decr("a")) == (11, 10)
    with pytest.raises(redis.ResponseError, match="not an integer"):
        client.incr("lock")
    assert (client.type("a"), client.strlen("a"), client.exists("a", "z")) == (b"string", 2, 1)
    assert client.delete("a", "b", "missing") == 2
    assert client.dbsize() == 3


def test_redis_py_scans_every_key(node):
    node.fill(3000, "x", prefix="user:")
    node.fill(1000, "x", prefix="other:")
    expected = {b"user:%d" % number for number in range(3000)}
    assert set(node.redis().scan_iter(match="user:*", count=100)) == expected
    assert set(node.redis().keys("user:*")) == expected


def test_every_node_calls_itself_a_standalone_master(node):
    info = node.redis().info()
    assert (info["role"], info["redis_mode"], info["loading"]) == ("master", "standalone", 0)
    assert info["redis_version"].startswith("7.4.")
    with node.connect() as connection:
        hello = connection.call("HELLO", 3)
    assert (hello[b"proto"], hello[b"role"], hello[b"mode"]) == (3, b"master", b"standalone")


def test_each_connection_gets_its_own_version_of_resp(node):
    with node.connect() as old, node.connect() as new:
        new.call("HELLO", 3)
        for connection, nil in ((old, b"$-1\r\n"), (new, b"_\r\n")):
            connection.send("MGET", "missing")
            connection.send("QUIT")
            assert connection.read_until_closed() == b"*1\r\n" + nil + b"+OK\r\n"


def test_a_refused_handshake_leaves_the_connection_usable(node):
    with node.connect() as connection:
        refused = [("HELLO", 4), ("CLIENT", "MAINT_NOTIFICATIONS", "ON"), ("NOSUCH",), ("GET",)]
        replies = connection.pipeline(refused)
        assert [reply.kind for reply in replies] == ["NOPROTO", "ERR", "ERR", "ERR"]
        assert "unknown command" in str(replies[2])
        assert connection.call("CLIENT", "SETINFO", "LIB-NAME", "tests") == "OK"


def test_inline_commands_work(node):
    with node.connect() as connection:
        connection.socket.sendall(b'PING\r\n\r\nset greeting "hello there"\nGET greeting\r\n')
        assert [connection.read() for _ in range(3)] == ["PONG", "OK", b"hello there"]


def test_a_long_pipeline_of_local_and_replicated_commands_keeps_its_order(node):
    commands, expected = [], []
    for number in range(1, 2001):
        commands += [("INCR", "n"), ("ECHO", number), ("GET", "n")]
        expected += [number, b"%d" % number, b"%d" % number]
    with node.connect() as connection:
        assert connection.pipeline(commands) == expected


def test_a_client_that_stops_sending_still_gets_its_replies(node):
    with node.connect() as connection:
        connection.send("SET", "k", "v")
        connection.send("GET", "k")
        connection.socket.shutdown(1)
        assert connection.read_until_closed() == b"+OK\r\n$1\r\nv\r\n"


@pytest.mark.parametrize("start", [b"POST / HTTP/1.1", b"GET /?x HTTP/1.1", b"PUT /k HTTP/1.0"])
def test_an_http_request_closes_the_connection_before_anything_runs(node, start):
    with node.connect() as connection:
        connection.socket.sendall(start + b"\r\nHost: localhost\r\n\r\nSET planted 1\r\n")
        assert b"+OK" not in connection.read_until_closed()
    assert node.call("DBSIZE") == 0


def test_a_ttl_set_at_one_node_holds_at_all(node, shared_cluster):
    node.call("SET", "brief", "x", "PX", 100)
    node.call("SET", "lasting", "x", "EX", 1000)
    for other in shared_cluster.nodes:
        wait_until(lambda other=other: other.call("GET", "brief") is None, "the key to expire")
        assert 900 < other.call("TTL", "lasting") <= 1000
    with pytest.raises(ReplyError, match="invalid expire time"):
        node.call("SET", "k", "v", "EX", 0)


def test_increments_through_all_nodes_at_once_each_count_once(shared_cluster):
    replies = []

    def count(node):
        with node.connect() as connection:
            for _ in range(50):
                replies.extend(connection.pipeline([("INCR", "shared")] * 10))

    threads = [threading.Thread(target=count, args=(node,)) for node in shared_cluster.nodes * 2]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(replies) == list(range(1, 3001))


def test_wait_counts_the_followers_that_hold_a_pipelined_write(node):
    with node.connect() as connection:
        commands = [("SET", "k", 1), ("WAIT", 1, 0), ("INCR", "k"), ("WAIT", 5, 0)]
        assert connection.pipeline(commands) == ["OK", 2, 2, 2]
        commands = [("MULTI",), ("INCR", "k"), ("WAIT", 1, 0), ("RANDOMKEY",), ("EXEC",)]
        assert connection.pipeline(commands)[-1] == [3, 2, b"k"]
