"""`make bench TRACES=folder`: miss ratios on recorded traces, at 1% and 10% of their keys.

A trace is a file, plain or .zst, with one decimal key id a line. Other files are skipped.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from harness import Lab
from reference_policy import ReferenceCache

LINE = "{:<24} {:>10} {:>9} {:>9} {:>10} {:>13}  {}"
PIPELINE_DEPTH = 1000
MIN_CAPACITY = 8


def read_trace(path):
    """Empty if the file is not a trace."""
    if path.suffix == ".zst":
        text = subprocess.run(
            ["zstd", "-dcq", "--", path], stdout=subprocess.PIPE, check=True
        ).stdout
    else:
        text = path.read_bytes()
    words = text.split()
    return [int(word) for word in words] if all(word.isdigit() for word in words) else []


def server_misses(lab, policy, capacity, trace):
    """SET NX GET is a get, and a set if that misses, in one command, so it can be pipelined."""
    node = lab.node(policy=policy, max_entries=str(capacity), max_memory="4g")
    misses = 0
    with node.connect() as connection:
        for start in range(0, len(trace), PIPELINE_DEPTH):
            keys = trace[start : start + PIPELINE_DEPTH]
            replies = connection.pipeline([("SET", key, "v", "NX", "GET") for key in keys])
            assert set(replies) <= {None, b"v"}, f"the node answered {set(replies)}"
            misses += replies.count(None)
    node.stop()
    return misses


def report(lab, name, trace):
    key_count = len(set(trace))
    for capacity in sorted({max(key_count // part, MIN_CAPACITY) for part in (100, 10)}):
        lru = server_misses(lab, "lru", capacity, trace)
        reference = sum(map(ReferenceCache(capacity).misses, trace))
        ours = server_misses(lab, "generational", capacity, trace)
        ratios = (f"{misses / len(trace):.5f}" for misses in (lru, reference, ours))
        met = "yes" if ours <= reference else "NO"
        print(LINE.format(name, len(trace), capacity, *ratios, met), flush=True)


def main(name):
    folder = Path(name)
    if not name or not folder.is_dir():
        sys.exit(f"bench: TRACES must name a folder, and is {name!r}")
    print(LINE.format("TRACE", "REQUESTS", "ENTRIES", "LRU", "REFERENCE", "GENERATIONAL", "MET"))
    found = False
    with tempfile.TemporaryDirectory(prefix="zcache-bench-") as logs, Lab(logs) as lab:
        for path in sorted(folder.iterdir()):
            if path.is_file() and (trace := read_trace(path)):
                report(lab, path.stem, trace)
                found = True
    if not found:
        sys.exit(f"bench: no file in {folder} is a trace, with one decimal key id a line")
    print()


if __name__ == "__main__":
    main(sys.argv[1])
