"""Named caches, generations and hot keys over RESP: through followers, and across a failover."""

import json
import random
import time
from collections import Counter

import pytest
from harness import ReplyError, wait_until


def caches(node):
    return {row["name"]: row for row in json.loads(node.call("ZC.CACHE", "LIST"))}


def connect(node, cache):
    connection = node.connect()
    connection.call("SELECT", cache)
    return connection


def fill(connection, prefix, count, value="v"):
    for first in range(0, count, 5000):
        numbers = range(first, min(count, first + 5000))
        connection.call("MSET", *(word for n in numbers for word in (f"{prefix}{n}", value)))


def test_caches_are_managed_through_a_follower_and_outlive_the_leader(cluster):
    leader, successor, other = cluster.roles()
    create = ("ZC.CACHE", "CREATE", "stock", "TTL-RULE", "value * params.n", "PARAM", "n=100")
    assert [node.call(*create) for node in (other, successor)] == [1, 0]
    other.call("ZC.CACHE", "CREATE", "brief")
    with other.connect() as connection:
        words = ["SELECT stock", "SET k 1", "SELECT stok", "TTL k", "SELECT 0", "GET k"]
        replies = connection.pipeline([command.split() for command in words])
        assert "the caches are default (or 0), brief, stock and" in str(replies.pop(2))
        assert replies == ["OK", "OK", 100, "OK", None]

        connection.call("SELECT", "brief")
        successor.call("ZC.CACHE", "DROP", "brief")
        with pytest.raises(ReplyError, match="no cache is named 'brief'"):
            connection.call("GET", "k")
        connection.call("ZC.CACHE", "SET", "stock", "PARAM", "n=200")

        leader.kill()
        replies = connection.pipeline([("SELECT", "stock"), ("INCR", "j"), ("TTL", "j")])
        assert replies == ["OK", 1, 200]
    assert {name: row["entries"] for name, row in caches(other).items()} == {
        "default": 0,
        "stock": 2,
    }
    assert successor.redis().info("keyspace")["cache_stock"]["keys"] == 2


@pytest.mark.parametrize("own_limit", ["1m", "0"])
def test_a_flood_of_ten_times_the_limit_leaves_a_neighbour_its_five_keys(lab, own_limit):
    node = lab.node(max_memory="4m")
    node.call("ZC.CACHE", "CREATE", "a", "MAX-MEMORY", own_limit)
    node.call("ZC.CACHE", "CREATE", "b")
    with connect(node, "a") as flooded, connect(node, "b") as neighbour:
        fill(neighbour, "k", 5)
        for batch in range(80):
            fill(flooded, f"{batch}:", 500, bytes(1000))
    rows = caches(node)
    assert (rows["b"]["entries"], rows["b"]["evictions"]) == (5, 0)
    assert rows["a"]["used_memory"] <= (rows["a"]["max_memory"] or 4 << 20)
    assert rows["a"]["evictions"] > 35_000


def test_hot_keys_of_a_million_match_the_load_on_all_nodes_and_survive_a_failover(zookeeper, lab):
    cluster = lab.cluster(zookeeper, max_memory="256m")
    leader, successor, other = nodes = cluster.roles()
    with leader.connect() as connection:
        fill(connection, "", 1_000_000)
    assert len(other.call("ZC.HOTKEYS", 10, "RESET")) == 10

    generator, counts = random.Random(1), Counter()
    for node in nodes:
        with node.connect() as connection:
            for _ in range(10):
                keys = [b"%d" % (1e6 ** generator.random() - 1) for _ in range(1000)]
                counts.update(keys)
                connection.pipeline([("GET", key) for key in keys[:900]])
                connection.pipeline([("SET", key, "w") for key in keys[900:]])

    def assert_top(count):
        top = other.call("ZC.HOTKEYS", count)
        assert [touches for _, touches in top] == [n for _, n in counts.most_common(count)]
        assert all(counts[key] == touches for key, touches in top)

    assert_top(10)
    time.sleep(2)  # the most that a successor may be behind
    leader.kill()
    assert_top(1000)
    assert cluster.leader() is successor


def test_a_new_leader_keeps_the_promoted_entries_through_a_scan(cluster):
    leader, _, other = cluster.roles()
    other.call("ZC.CACHE", "CREATE", "g", "POLICY", "generational", "MAX-ENTRIES", 10_000)
    hot = [f"hot{number}" for number in range(500)]
    with connect(other, "g") as connection:
        fill(connection, "hot", len(hot))
        fill(connection, "cold", 5000)

        def promoted():
            connection.call("MGET", *hot)
            return caches(other)["g"]["generations"][0]["entries"] == 5000

        wait_until(promoted, "the entries that are read to be promoted")
        time.sleep(0.5)  # promotions are logged in the background, a slice each turn
        connection.call("SET", "last", "v")  # once this is acknowledged, so are they
        leader.kill()
        fill(connection, "scanned", 100_000)
        assert connection.call("EXISTS", *hot) == len(hot)


def test_a_joiner_copies_the_definitions_and_says_that_its_flags_differ(cluster):
    leader = cluster.leader()
    leader.call("ZC.CACHE", "SET", "default", "POLICY", "generational")
    leader.call("ZC.CACHE", "CREATE", "a", "DEFAULT-TTL", "1h")
    joiner = cluster.add()
    cluster.wait_for_sync()
    assert "--policy are ignored" in joiner.log()
    before = caches(joiner)
    cluster.kill_all_but(joiner)
    assert caches(joiner) == before


def test_a_list_that_takes_many_turns_has_each_cache_once(lab):
    node = lab.node()
    names = [f"c{number}" for number in range(1000)]
    listing = "ZC.CACHE", "LIST"
    with connect(node, "default") as connection:
        connection.pipeline([("ZC.CACHE", "CREATE", n, "POLICY", "generational") for n in names])
        *_, first, second, stats = connection.pipeline(
            [("GET", "k"), listing, listing, ["ZC.STATS"]]
        )
        connection.call("SELECT", names.pop())
        connection.call("ZC.CACHE", "DROP", "c999")
        without_own_cache = connection.call(*listing)
    for rows in json.loads(first), json.loads(second), json.loads(stats)["caches"]:
        assert [row["name"] for row in rows] == sorted(["default", "c999", *names])
    assert [row["name"] for row in json.loads(without_own_cache)] == sorted(["default", *names])
