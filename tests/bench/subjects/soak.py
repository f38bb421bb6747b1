"""Whether a busy machine alone makes a cluster change its leader."""

import os
import subprocess
import time

from drivers import command
from harness import Process
from rows import Row, at_most, measures

SECONDS = int(os.environ.get("SOAK_SECONDS", "600"))
SPIN = "trap 'exit 0' TERM; while :; do :; done"


def load_for_a_while(clusters):
    """A failover ends a load early, and the next one finds the new leader."""
    options = {"set_percent": 50, "duration_ms": 10_000}
    commands = [command("cacheload", [each.wait_for_sync()], **options) for each in clusters]
    for load in [subprocess.Popen(words, stdout=subprocess.DEVNULL) for words in commands]:
        load.wait()


@measures(
    Row("needless-failovers", f"failovers in {SECONDS} s, every core saturated", "", at_most(0)),
    soak=True,
)
def needless_failovers(sides):
    clusters = [side.cluster(fails_over=True) for side in sides]
    epochs = [cluster.epoch() for cluster in clusters]
    lab = sides[0].lab
    for _ in os.sched_getaffinity(0):
        lab.own(Process(lab.log_path("spin"), ["sh", "-c", SPIN])).start()
    deadline = time.monotonic() + SECONDS
    while time.monotonic() < deadline:
        load_for_a_while(clusters)
    return [cluster.epoch() - epoch for cluster, epoch in zip(clusters, epochs, strict=True)]
