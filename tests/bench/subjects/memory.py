"""What entries cost, as the kernel counts it."""

import re
import time
from pathlib import Path

from drivers import KEY_BYTES, KEYS, fill
from rows import Row, at_least, at_most, measures

MIB = 1 << 20
LIMIT_MIB = 128


def bytes_an_entry(node, **options):
    before = node.resident_bytes()
    fill(node, **options)
    assert node.call("DBSIZE") == KEYS
    return (node.resident_bytes() - before) / KEYS


@measures(Row("entry", "resident memory of a 16 + 32 byte entry", "B", at_most(76)), steady=True)
def entry(side):
    return bytes_an_entry(side.node())


@measures(Row("entry-ttl", "the same with a TTL", "B", at_most(84)), steady=True)
def entry_with_ttl(side):
    return bytes_an_entry(side.node(), expires_at_ms=int((time.time() + 3600) * 1000))


def peak_resident_mib(node):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{node.pid}/status").read_text())[1]) / 1024


def count_held(node, first_key, keys):
    """Estimated from every n-th key."""
    step = max(1, keys // 20_000)
    names = [f"key:{number:012}" for number in range(first_key, first_key + keys, step)]
    return node.call("EXISTS", *names) * keys / len(names)


@measures(
    Row(
        "shift-peak",
        f"peak memory as sizes shift, {LIMIT_MIB} MiB limit",
        "MiB",
        at_most(1.1 * LIMIT_MIB + 24),
    ),
    Row("shift-data", "least share of that limit that holds data", "%", at_least(70)),
    steady=True,
)
def shifting_sizes(side):
    """Each size writes twice the limit under new keys, and then its own entries are counted."""
    limit = LIMIT_MIB * MIB
    node = side.node(max_memory=limit)
    shares = []
    for phase, value_bytes in enumerate([100, 40_000, 1000, 100]):
        entry_bytes = KEY_BYTES + value_bytes
        keys = {"first_key": phase * 10**8, "keys": 2 * limit // entry_bytes}
        fill(node, value_bytes=value_bytes, connections=4, **keys)
        held = count_held(node, **keys)
        shares.append(100 * held * entry_bytes / limit)
    return peak_resident_mib(node), min(shares)
