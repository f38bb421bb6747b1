"""Eviction and expiry: the limit is real, and every copy forgets the same keys."""

import random
import time

from harness import wait_until

MIB = 1 << 20


def test_every_copy_evicts_the_least_recently_used_keys(zookeeper, lab):
    cluster = lab.cluster(zookeeper, max_entries=100)
    _, follower, last = cluster.roles()
    follower.fill(100, "old")
    assert follower.values(10) == [b"old"] * 10
    follower.fill(50, "new", prefix="later:")
    assert cluster.wait_for_equal_copies() == 100

    cluster.kill_all_but(last)
    assert last.values(100) == [b"old"] * 10 + [None] * 50 + [b"old"] * 40


def test_every_copy_frees_due_keys_unread_and_keeps_the_other_ttls(zookeeper, lab):
    cluster = lab.cluster(zookeeper, default_ttl="1h")
    leader, follower, last = cluster.roles()
    follower.fill(100, "x")
    follower.fill(1000, "x", prefix="brief:", options=("PX", 200))
    wait_until(lambda: cluster.wait_for_equal_copies() == 100, "due keys to be freed")
    assert leader.figures()["expiries"] == 1000

    follower.call("SET", "due after the failover", "x", "PX", 1000)
    cluster.kill_all_but(last)
    wait_until(lambda: last.figures()["entries"] == 100, "the new leader to free due keys")
    assert 3500 < last.call("TTL", "key:0") <= 3600


def test_a_few_due_keys_among_many_are_freed_unread(node):
    node.fill(100_000, "x", options=("EX", 3600))
    node.fill(1000, "x", prefix="brief:", options=("PX", 100))
    time.sleep(0.1)
    wait_until(lambda: node.figures()["entries"] == 100_000, "due keys to be freed", timeout_s=5)


def test_the_cluster_evicts_by_its_smallest_member(zookeeper, lab):
    cluster = lab.cluster(zookeeper, size=2, max_memory="256m")
    small = cluster.add(max_memory="16m")
    leader = cluster.leader()
    leader.fill(4000, bytes(10_000))
    assert 800 < cluster.wait_for_equal_copies() < 16 * MIB / 10_000
    assert small.figures()["used_memory"] <= 16 * MIB
    assert leader.call("EXISTS", "key:0", "key:3999") == 1


def test_a_joiner_too_small_for_the_data_is_refused_and_evicts_nothing(zookeeper, lab):
    cluster = lab.cluster(zookeeper, size=2, max_memory="256m")
    members = cluster.roles()
    members[0].fill(4000, bytes(10_000))
    small = cluster.add(start=False, max_memory="16m").start(wait=False)
    small.wait_for_log("--max-memory")
    assert cluster.wait_for_sync(members).call("DBSIZE") == 4000


def hit_rate(node, size):
    """Uses the node as a cache of 12 MB of values, and measures once it is warm."""
    key_count = 12_000_000 // (size + 50)
    keys = [f"{size}:{number}" for number in range(key_count)]
    node.fill(key_count, bytes(size), prefix=f"{size}:")
    sample = random.Random(size).sample(keys, 1000)
    return node.call("EXISTS", *sample) / len(sample)


def test_memory_follows_the_workload_from_one_value_size_to_another(lab):
    fresh = {size: hit_rate(lab.node(max_memory="8m"), size) for size in (100, 10_000)}
    assert all(0.3 < rate < 0.9 for rate in fresh.values())
    node = lab.node(max_memory="8m")
    for size in (100, 10_000, 100):
        assert hit_rate(node, size) >= fresh[size] - 0.05


def test_the_smallest_memory_limit_serves_and_replicates(zookeeper, lab):
    cluster = lab.cluster(zookeeper, max_memory="1m")
    _, follower, last = cluster.roles()
    for size in (10, 1000, 100_000, 100):
        count = 2 * MIB // (size + 100)
        follower.fill(count, bytes(size))
        assert follower.call("STRLEN", f"key:{count - 1}") == size
    entries = cluster.wait_for_equal_copies()
    assert all(row["used_memory"] <= MIB for row in follower.status()["nodes"])
    cluster.kill_all_but(last)
    assert last.call("DBSIZE") == entries > 1000
