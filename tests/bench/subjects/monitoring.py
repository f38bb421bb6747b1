"""What a scrape of /metrics and a console, each once a second, take from a busy leader's core.

A cost of 2% would drown in the noise between two runs. So the polls come far more often, and the
CPU time that they add to the same work is divided among them.
"""

import math
import time
from concurrent.futures import ThreadPoolExecutor

import drivers
from rows import Row, at_most, measures

CACHE = "/v1/caches/default"
PATHS = ["/metrics", "/v1/stats", "/v1/status", CACHE + "/hotkeys", CACHE + "/query-stats"]
PAUSE_S = 0.002


def poll_until_done(node, running):
    rounds = 0
    with node.connect_http() as connection:
        while not running.done():
            assert all(connection.ask("GET", path).status == 200 for path in PATHS)
            rounds += 1
            time.sleep(PAUSE_S)
    return rounds


def cost_percent(leader, set_percent):
    def load():
        options = {"pids": leader.pid, "duration_ms": 2000, "set_percent": set_percent}
        return drivers.run_on_hits("cacheload", [leader], **options)

    alone = load()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(load)
        rounds = poll_until_done(leader, running)
    polled = running.result()
    added_cpu_s = polled["ops"] * (1 / polled["ops_per_cpu_s"] - 1 / alone["ops_per_cpu_s"])
    return 100 * added_cpu_s / rounds


@measures(
    Row("watched-get", "what metrics and a console cost GET", "%", at_most(2)),
    Row("watched-set", "what metrics and a console cost SET", "%", at_most(2)),
)
def watched(side):
    if side.name == "Valkey":
        return math.nan, math.nan
    leader = side.filled_cluster.wait_for_sync()
    return cost_percent(leader, 0), cost_percent(leader, 100)
