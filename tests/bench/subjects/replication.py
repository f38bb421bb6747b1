"""Three nodes, beside a Valkey primary with two replicas. The CPU time of all three counts."""

import time

from drivers import KEYS, LIGHT, fill, median_latency_us, running, slowest_reply_ms, throughput
from rows import Row, at_least_times, at_most, at_most_times, measures


@measures(Row("cluster-set", "three nodes: SET, 32 deep", "/CPU-s", at_least_times(2)))
def cluster_set(side):
    nodes = side.filled_cluster.roles()
    return throughput("cacheload", nodes[0], nodes, set_percent=100)


@measures(Row("leader-get", "three nodes: GET at the leader", "/CPU-s", at_least_times(2.3)))
def leader_get(side):
    nodes = side.filled_cluster.roles()
    return throughput("cacheload", nodes[0], nodes)


@measures(Row("follower-get", "three nodes: GET through a follower", "/CPU-s", at_least_times(1.2)))
def follower_get(side):
    cluster = side.filled_cluster
    return throughput("cacheload", side.reader_beside_leader(cluster), cluster.nodes)


@measures(Row("set-latency", "one SET, median, beside SET and WAIT 2 0", "us", at_most_times(1)))
def set_latency(side):
    return median_latency_us(side.replicated_set_method, side.filled_cluster.roles())


@measures(
    Row("copy", "a full copy of 1M entries, under load", "ms", at_most(1000)),
    Row("copy-pause", "slowest reply during that copy", "ms", at_most(20)),
)
def full_copy(side):
    """From starting an empty node until it is in sync, while half of the load writes."""
    cluster = side.cluster()
    leader, _, joiner = cluster.roles()
    joiner.stop()
    cluster.wait_for_sync()
    fill(leader)
    times = []

    def join():
        times.append(time.monotonic())
        joiner.start(wait=False)
        cluster.wait_for_sync()
        times.append(time.monotonic())

    with running(side.lab, "cacheload", [leader], set_percent=50, **LIGHT):
        slowest_ms = slowest_reply_ms(side.lab, leader, join)
    assert side.entries_on(joiner) == KEYS
    return (times[1] - times[0]) * 1000, slowest_ms
