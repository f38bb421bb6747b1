"""Plain reads and writes in many shapes. Each changes one thing of the usual load: GETs over RESP
at one node, of a million 16-byte keys with 32-byte values, on 32 connections, 32 deep."""

import math
import statistics

from loads import KB, MB, MIB, Load
from rows import Row, at_least_times, measures

SET = {"set_percent": 100}
MIXED = {"set_percent": 50}
ALONE = {"connections": 1, "depth": 1}
OF_1_KB = {"value_bytes": KB, "keys": 100_000}
OF_16_KB = {"value_bytes": 16 * KB, "keys": 10_000, "depth": 4}
OF_100_KB = {"value_bytes": 100 * KB, "keys": 1000, "depth": 1}
OF_1_MB = {"value_bytes": MB, "keys": 100, "connections": 8, "depth": 1}

# Neighbours that hold the same data share their servers.
SHAPES = {
    "get": ("GET", Load()),
    "set": ("SET", Load(**SET)),
    "mixed": ("half GET, half SET", Load(**MIXED)),
    "skewed": ("skewed keys, a tenth SET", Load(skewed=True, set_percent=10)),
    "1c": ("GET, 1 connection, 1 deep", Load(**ALONE)),
    "32c": ("SET, 1 deep", Load(depth=1, **SET)),
    "1000c": ("GET, 1,000 connections", Load(connections=1000)),
    "1000c-1": ("half SET, 1,000 connections, 1 deep", Load(connections=1000, depth=1, **MIXED)),
    "blocking": ("library: one blocking GET at a time", Load(library="blocking", **ALONE)),
    "threads": (
        "library: 32 blocking threads, half SET",
        Load(library="blocking", depth=1, **MIXED),
    ),
    "batch": (
        "library: one batch at a time, half SET",
        Load(library="blocking", connections=1, **MIXED),
    ),
    "async": ("library: asynchronous, half SET", Load(library="async", **MIXED)),
    "10b": ("10 B values, half SET", Load(value_bytes=10, **MIXED)),
    "1kb-get": ("1 KB values, GET", Load(**OF_1_KB)),
    "1kb-set": ("1 KB values, SET", Load(**OF_1_KB, **SET)),
    "16kb-get": ("16 KB values, GET, 4 deep", Load(**OF_16_KB)),
    "16kb-set": ("16 KB values, SET, 4 deep", Load(**OF_16_KB, **SET)),
    "100kb": (
        "library: 100 KB values, half SET, 1 deep",
        Load(library="async", **OF_100_KB, **MIXED),
    ),
    "1mb-get": ("1 MB values, GET, 8 connections, 1 deep", Load(**OF_1_MB)),
    "1mb-set": ("1 MB values, SET, 8 connections, 1 deep", Load(**OF_1_MB, **SET)),
    "long-keys": ("200 B keys, half SET", Load(key_bytes=200, keys=500_000, **MIXED)),
    "1k": ("1,000 entries, half SET", Load(keys=1000, **MIXED)),
    "10m": ("10 million entries, half SET", Load(keys=10_000_000, **MIXED)),
    "ttl": ("TTLs, half SET", Load(ttl_s=3600, **MIXED)),
    "evict": ("a full cache, every SET evicts", Load(full_at=32 * MIB, **SET)),
    "3-get": ("three nodes: GET", Load(clustered=True)),
    "3-set": ("three nodes: SET", Load(clustered=True, **SET)),
    "3-1c": ("three nodes: SET, 1 connection, 1 deep", Load(clustered=True, **ALONE, **SET)),
    "3-async": ("three nodes: library, half SET", Load(clustered=True, library="async", **MIXED)),
    "3-16kb": ("three nodes: 16 KB values, SET, 4 deep", Load(clustered=True, **OF_16_KB, **SET)),
    "3-evict": ("three nodes: every SET evicts", Load(clustered=True, full_at=32 * MIB, **SET)),
}


def register(name, title, load):
    row = Row(f"shape-{name}", title, "/CPU-s", at_least_times(1))

    @measures(row, memcached=load.suits_memcached)
    def shape(side):
        return load.throughput(side)


for name, (title, load) in SHAPES.items():
    register(name, title, load)


@measures(Row("shape-mean", "geometric mean", "/CPU-s", at_least_times(1.5)), summary=True)
def mean(figures):
    """Of all the shapes, or not at all."""
    rates = [figures.get(f"shape-{name}") for name in SHAPES]
    return statistics.geometric_mean(rates) if all(rates) else math.nan
