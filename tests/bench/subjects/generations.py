"""The generational policy beside zcache's own LRU, and the hottest keys. Valkey has neither."""

import math
import statistics
import time

from drivers import KEYS, command, fill, run, throughput
from rows import Row, at_least, at_most, measures

TURNS = 3


def hit_speed(node, keys, set_percent):
    return throughput("cacheload", node, keys=keys, set_percent=set_percent)


def evicting_speed(node, keys):
    """Nine in ten of its SETs are of absent keys."""
    options = {"keys": 10 * keys, "set_percent": 100, "pids": node.pid, "duration_ms": 2000}
    return run(command("cacheload", [node], **options))["ops_per_cpu_s"]


def percent_of_lru(lru, generational, speed):
    return statistics.median(100 * speed(generational) / speed(lru) for _ in range(TURNS))


def beside_lru(side, keys):
    if side.name == "Valkey":
        return (math.nan,) * 4
    limits = {"max_entries": str(keys + keys // 100), "max_memory": "1g"}
    nodes = [side.lab.node(policy=policy, **limits) for policy in ("lru", "generational")]
    for node in nodes:
        fill(node, keys=keys)
    gets = percent_of_lru(*nodes, lambda node: hit_speed(node, keys, 0))
    sets = percent_of_lru(*nodes, lambda node: hit_speed(node, keys, 100))
    evicting = percent_of_lru(*nodes, lambda node: evicting_speed(node, keys))
    return gets, sets, evicting, (nodes[1].resident_bytes() - nodes[0].resident_bytes()) / keys


def rows_for(size):
    return (
        Row(f"gen-get-{size}", f"generational GET, {size} entries, of LRU's", "%", at_least(100)),
        Row(f"gen-set-{size}", "the same for SET", "%", at_least(100)),
        Row(f"gen-evict-{size}", "the same for SETs that evict", "%", at_least(100)),
        Row(f"gen-entry-{size}", "resident memory an entry, beyond LRU's", "B", at_most(4)),
    )


@measures(*rows_for("1M"), steady=True)
def one_million(side):
    return beside_lru(side, KEYS)


@measures(*rows_for("4M"), steady=True)
def four_million(side):
    return beside_lru(side, 4 * KEYS)


def top_ten_ms(node):
    with node.connect() as connection:
        connection.call("PING")
        started = time.perf_counter()
        hottest = connection.call("ZC.HOTKEYS", 10)
        elapsed_ms = (time.perf_counter() - started) * 1000
    assert len(hottest) == 10
    return elapsed_ms


@measures(
    Row("hot-equal", "exact top 10 of a million equal counts", "ms", at_most(1.5)),
    Row("hot-read", "the same after random reads", "ms", at_most(1.5)),
)
def hot_keys(side):
    if side.name == "Valkey":
        return math.nan, math.nan
    node = side.node()
    fill(node)
    equal = top_ten_ms(node)
    throughput("cacheload", node)
    return equal, top_ten_ms(node)
