"""The near cache, beside blocking hiredis calls to Valkey. It holds all the keys that are read."""

import math
import signal
import subprocess

import drivers
from rows import Row, at_least, at_least_times, at_most, measures


def has_near_cache(side):
    return side.get_method == "library-get"


def calls_per_s(side, threads=1, duration_ms=1000, **options):
    method = "near" if has_near_cache(side) else "hiredis"
    options |= {"method": method, "connections": threads, "duration_ms": duration_ms}
    return drivers.run_on_hits("nearload", [side.filled_node], **options)["ops_per_s"]


@measures(Row("near-hit", "a near hit on 1,000 keys, beside hiredis", "/s", at_least_times(500)))
def hit(side):
    return calls_per_s(side, keys=1000)


@measures(Row("near-calls", "runs of near hits with a system call", "", at_most(0)), steady=True)
def system_calls(side):
    if not has_near_cache(side):
        return math.nan
    options = {"method": "sealed", "keys": 1000, "duration_ms": 2000}
    words = drivers.command("nearload", [side.filled_node], **options)
    done = subprocess.run(words, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode in (0, -signal.SIGSYS), done.stderr.strip()
    return int(done.returncode != 0)


def speedup(side, keys):
    """Of the best short runs: any other process takes its time from two threads, not from one."""
    runs = [[calls_per_s(side, threads, 100, keys=keys) for threads in (1, 2)] for _ in range(8)]
    one, two = map(max, zip(*runs, strict=True))
    return two / one


@measures(
    Row("near-threads", "near hits, two threads against one", "x", at_least(1.7)),
    Row("near-hot", "the same, all on one key", "x", at_least(1.7)),
)
def threads(side):
    if not has_near_cache(side):
        return math.nan, math.nan
    return speedup(side, 1000), speedup(side, 1)


@measures(Row("near-skewed", "Zipf on 50,000 keys, 1% writes, blocking", "/s", at_least_times(10)))
def skewed(side):
    return calls_per_s(side, keys=50_000, set_percent=1)


@measures(Row("near-notice", "from a write to its invalidation, median", "us", at_most(1000)))
def invalidation(side):
    if not has_near_cache(side):
        return math.nan
    options = {"method": "invalidation", "keys": 1, "duration_ms": 1000}
    return drivers.run_on_hits("nearload", side.filled_cluster.nodes, **options)["p50_us"]
