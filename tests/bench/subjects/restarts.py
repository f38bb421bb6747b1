"""Saving and loading 4 million entries, beside Valkey's RDB file."""

import tempfile
import time

import drivers
from harness import ReplyError, wait_until
from rows import Row, at_least_times, at_most, at_most_times, measures

ENTRIES = 4 * drivers.KEYS


def saving_node(side, **flags):
    node = side.node()
    if side.name == "zcache":
        node.stop()
        node.flags |= {"data_dir": tempfile.mkdtemp(dir=side.lab.folder), **flags}
        node.start()
    return node


def holds_all(node):
    try:
        return node.call("DBSIZE") == ENTRIES
    except ReplyError:  # Valkey's LOADING
        return False


def save_once(side, node):
    """zcache saves by itself. Its next save may have begun before now."""
    if side.name == "Valkey":
        node.call("BGSAVE")
        wait_until(lambda: b"rdb_bgsave_in_progress:0" in node.call("INFO"), "the save to end")
        return
    count = node.log().count(" saved ")
    wait_until(lambda: node.log().count(" saved ") >= count + 2, "two saves")


@measures(
    Row("restart", "restart with 4M entries, to the first answer", "ms", at_most_times(0.5)),
    Row("pause-save", "slowest reply while 4M entries are saved", "ms", at_most(10)),
)
def restarting(side):
    node = saving_node(side, save_interval="500ms")
    drivers.fill(node, keys=ENTRIES)
    writes = {"keys": ENTRIES, "set_percent": 50, "connections": 1, "depth": 1}
    with drivers.running(side.lab, "cacheload", [node], **writes):
        slowest_ms = drivers.slowest_reply_ms(side.lab, node, lambda: save_once(side, node))
    if side.name == "Valkey":
        node.call("SAVE")
    node.stop()

    started = time.monotonic()
    node.start(wait=False)
    wait_until(lambda: holds_all(node), "every entry to be back")
    return 1000 * (time.monotonic() - started), slowest_ms


@measures(Row("set-saving", "SET, 32 deep, with --data-dir", "/CPU-s", at_least_times(2)))
def setting(side):
    """Valkey does not save here at all."""
    node = saving_node(side)
    drivers.fill(node)
    return drivers.throughput("cacheload", node, set_percent=100)
