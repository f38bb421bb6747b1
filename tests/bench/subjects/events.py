"""One subscriber under a flood of SETs, beside Valkey's keyspace notifications."""

import contextlib
import math
import os
import subprocess
import time

import drivers
from harness import BUILD, Process
from rows import Row, at_least, at_least_times, measures

FLOOD_S = 2
START_S = 0.5


def flood(node):
    """SETs for each CPU-second of the server."""
    options = {"set_percent": 100, "pids": node.pid, "duration_ms": FLOOD_S * 1000}
    return drivers.run_on_hits("cacheload", [node], **options)["ops_per_cpu_s"]


def subscriber_command(side, node):
    if side.name != "Valkey":
        return [BUILD / "zcache", "watch", "--nodes", node.address]
    node.call("CONFIG", "SET", "notify-keyspace-events", "E$")
    node.call("CONFIG", "SET", "client-output-buffer-limit", "pubsub 0 0 0")  # or it is cut off
    return ["redis-cli", "-p", node.port, "--csv", "SUBSCRIBE", "__keyevent@0__:set"]


@contextlib.contextmanager
def printing(side, node):
    """The list that it gives holds the count of lines afterwards."""
    reading, writing = os.pipe()
    subscriber = side.lab.own(Process(side.lab.log_path("watch"), subscriber_command(side, node)))
    with subprocess.Popen(["wc", "-l"], stdin=reading, stdout=subprocess.PIPE) as counter:
        subscriber.start(stdout=writing)
        os.close(reading)
        os.close(writing)
        lines = []
        try:
            time.sleep(START_S)
            yield lines
        finally:
            subscriber.kill()
        lines.append(int(counter.stdout.read()))


@measures(
    Row("watch-library", "events through the library, with values", "/s", at_least(500_000)),
    Row("watch-cli", "events through the CLI, into a pipe", "/s", at_least_times(1)),
    Row("watch-share", "SET while watched, as a share of plain SET's speed", "%", at_least(50)),
)
def watched_sets(side):
    node = side.node()
    drivers.fill(node)
    plain = flood(node)
    with printing(side, node) as lines:
        watched = flood(node)
    report = {"ops": math.nan}
    if side.name != "Valkey":
        with drivers.running(side.lab, "watchload", [node]) as report:
            flood(node)
    return report["ops"] / FLOOD_S, lines[0] / FLOOD_S, 100 * watched / plain
