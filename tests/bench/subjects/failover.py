"""The longest gap between two acknowledged writes when the leader goes.

zcache runs with its defaults and ZooKeeper's stock tick. Valkey has three Sentinels, with the same
1 s of patience.
"""

import math
import os
import time

from drivers import running
from harness import LIBRARY, Node, wait_until
from network import Network
from rows import Row, at_most, measures

SETTLE_S = 0.5


def longest_gap_ms(side, fault):
    cluster = side.cluster(fails_over=True)
    leader, *others = cluster.roles()
    method, servers = side.failover_client(cluster)
    with running(side.lab, "caller", servers, method=method, pause_us=500) as report:
        time.sleep(SETTLE_S)
        fault(leader)
        successor = cluster.wait_for_sync(others)
        entries = successor.call("DBSIZE")
        wait_until(lambda: successor.call("DBSIZE") > entries, "the client to write again")
        time.sleep(SETTLE_S)
    assert not (side.hides_failovers and report["errors"]), f"the client saw errors: {report}"
    if leader.started:
        leader.kill()
    return report["longest_gap_us"] / 1000


@measures(Row("gap-kill", "longest gap: kill -9 of the leader", "ms", at_most(300)))
def killed(side):
    return longest_gap_ms(side, Node.kill)


@measures(Row("gap-freeze", "longest gap: SIGSTOP of the leader", "ms", at_most(1200)))
def frozen(side):
    return longest_gap_ms(side, Node.freeze)


@measures(Row("gap-term", "longest gap: SIGTERM of the leader", "ms", at_most(50)))
def stopped(side):
    return longest_gap_ms(side, Node.stop)


@measures(Row("gap-cut", "longest gap: the leader cut off (needs root)", "ms", at_most(1200)))
def cut_off(side):
    """Only zcache is measured. Its client can still reach the old leader, which answers nothing."""
    if not side.hides_failovers or os.geteuid() != 0:
        return math.nan
    network = side.lab.own(Network(side.lab))
    cluster = network.cluster()
    leader, *others = cluster.roles()
    with side.lab.workload(cluster, nodes=others) as load:
        network.cut(leader, [cluster.zookeeper, *others])
        cluster.wait_for_sync(others)
    return load.final_figures[LIBRARY]["longest_gap_ms"]
