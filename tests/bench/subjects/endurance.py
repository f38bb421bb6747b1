"""Every feature through libzcache (tour.c), while a node is killed and restarted every 30 s.

The first half kills the leader each time. The second kills the followers in turn, so that one
process lives long enough for a leak to show.
"""

import math
import os
import sys
import time

from drivers import command, last_report
from harness import Process
from rows import Row, at_least, at_most, measures

SECONDS = int(os.environ.get("SOAK_SECONDS", "1800"))
KILL_INTERVAL_S = 30
KILLS = max(2, SECONDS // KILL_INTERVAL_S)
LEADER_KILLS = (KILLS + 1) // 2


def start_cluster(side):
    """The backlog is small, so that it is full before memory is first measured."""
    cluster = side.lab.cluster(side.zookeeper, start=False, backlog="512k", save_interval="20s")
    for node in cluster.nodes:
        node.flags["data_dir"] = side.lab.folder / node.name
    return cluster.start()


def growth_percent(sizes):
    return 100 * (max(sizes[LEADER_KILLS:]) / max(sizes[:LEADER_KILLS]) - 1)


def endure(side):
    cluster = start_cluster(side)
    words = command("tour", cluster.nodes, duration_ms=0, keys=1000, pause_us=4000)
    tour = side.lab.own(Process(side.lab.log_path("tour"), words)).start()
    tour.wait_for_log("ready")
    node_sizes, client_sizes = [], []
    began = time.monotonic()
    for number in range(KILLS):
        time.sleep(max(0, began + (number + 1) * KILL_INTERVAL_S - time.monotonic()))
        node_sizes.append(max(node.resident_bytes() for node in cluster.nodes))
        client_sizes.append(tour.resident_bytes())
        cluster.roles()[0 if number < LEADER_KILLS else 1].kill()
        cluster.wait_for_sync()
        cluster.start()
    tour.stop()
    cluster.wait_for_equal_copies()

    report = last_report(tour.log())
    if report["misses"] or report["errors"]:
        print(tour.log(), file=sys.stderr)
    growth = max(growth_percent(node_sizes), growth_percent(client_sizes))
    return report["ops"], report["misses"], report["errors"], growth


@measures(
    Row("endurance-calls", f"answers checked, through {KILLS} kills", "", at_least(SECONDS * 100)),
    Row("endurance-lost", "lost writes and other wrong answers", "", at_most(0)),
    Row("endurance-errors", "errors that the client saw", "", at_most(0)),
    Row("endurance-memory", "peak memory: second half over first", "%", at_most(10)),
    soak=True,
)
def endurance(sides):
    return [endure(side) if side.hides_failovers else (math.nan,) * 4 for side in sides]
