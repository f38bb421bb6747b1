"""Large values reach the socket and the log without copies, and still arrive as they were."""

import random
import time

import pytest
from harness import wait_until

KIB, MIB = 1 << 10, 1 << 20
SIZES = [0, 9, 4 * KIB, 32 * KIB - 1, 32 * KIB, 64 * KIB, 100_000, 300_000, MIB, 3 * MIB]


def test_a_value_that_changes_while_it_is_sent_arrives_as_it_was_read(node):
    value = random.Random(1).randbytes(24 * MIB)  # more than the sockets hold
    node.call("SET", "k", value)
    with node.connect() as reader:
        reader.send("GET", "k")
        wait_until(lambda: b"keyspace_hits:1\r\n" in node.call("INFO", "stats"), "the GET to run")
        node.call("SETRANGE", "k", len(value) - 4, "edit")
        node.call("SET", "k", bytes(len(value)))
        node.call("DEL", "k")
        intact = reader.read() == value
    assert intact


@pytest.mark.parametrize("role", [0, 1], ids=["leader", "follower"])
def test_large_values_outlast_the_wait_for_an_expiry_to_be_committed(cluster, role):
    draw = random.Random(3)
    with cluster.roles()[role].connect() as connection:
        for _ in range(10):  # the leader may come upon the due key first
            value = draw.randbytes(100 * KIB)
            connection.pipeline([("SET", "k", value), ("SET", "due", value, "PX", 1)])
            time.sleep(0.002)
            replies = connection.pipeline([("GET", "k"), ("GET", "due"), ("GET", "k")])
            intact = replies == [value, None, value]
            assert intact


def test_pipelines_of_all_sizes_keep_their_order_and_every_copy_agrees(zookeeper, lab):
    cluster = lab.cluster(zookeeper, failure_timeout="10s")
    leader, follower, last = cluster.roles()
    draw = random.Random(2)
    keys = range(len(SIZES))
    for node in (leader, follower, leader):
        with node.connect() as connection:
            values = {key: draw.randbytes(size) for key, size in enumerate(draw.sample(SIZES, 10))}
            connection.pipeline([("SET", key, value) for key, value in values.items()])
            reads = [(draw.choice(["GET"] * 5 + ["STRLEN"]), draw.choice(keys)) for _ in range(40)]
            expected = [values[key] if name == "GET" else len(values[key]) for name, key in reads]
            intact = connection.pipeline(reads) == expected
            assert intact
            some = draw.sample(keys, 4)
            gets = [("GET", key) for key in keys]
            intact = connection.pipeline(gets) == list(values.values())
            assert intact
            intact = connection.pipeline([("MGET", key, "absent", *some) for key in keys]) == [
                [values[key], None, *map(values.get, some)] for key in keys
            ]
            assert intact
            block = connection.pipeline([("MULTI",), *reads[:8], ("EXEC",)])
            intact = block[-1] == expected[:8]
            assert intact

    cluster.wait_for_equal_copies()
    leader.kill()
    intact = last.call("MGET", *keys) == list(values.values())
    assert intact


def test_a_very_long_list_of_keys_arrives_whole_behind_an_earlier_reply(lab):
    keys = {b"%05d" % i * 10000 for i in range(200)}
    with lab.node().connect() as connection:
        connection.call("MSET", *(word for key in keys for word in (key, "v")))
        _, _, _, (count, listed) = connection.pipeline(
            [("MULTI",), ("DBSIZE",), ("KEYS", "*"), ("EXEC",)]
        )
        assert count == len(listed) == len(keys) and set(listed) == keys
