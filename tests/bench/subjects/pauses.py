"""The slowest reply that a bystander gets while one node does long work."""

import time

from drivers import KEYS, LIGHT, fill, slowest_reply_ms
from harness import wait_until
from rows import Row, at_most, measures

TARGET = at_most(10)


@measures(Row("pause-grow", "slowest reply while the table grows to 2M", "ms", TARGET))
def growing(side):
    node = side.node()
    return slowest_reply_ms(side.lab, node, lambda: fill(node, keys=2 * KEYS, **LIGHT))


@measures(Row("pause-evict", "slowest reply while large values evict small", "ms", TARGET))
def evicting(side):
    node = side.node(max_memory=64 << 20)
    fill(node)
    large = {"first_key": KEYS, "keys": 4000, "value_bytes": 40_000, "connections": 4, "depth": 1}
    return slowest_reply_ms(side.lab, node, lambda: fill(node, **large))


@measures(Row("pause-expire", "slowest reply while 1M entries expire at once", "ms", TARGET))
def expiring(side):
    node = side.node()
    started = time.time()
    fill(node)
    # Writing them again, with the deadline, takes about as long as writing them did.
    due = time.time() + 2 * (time.time() - started) + 0.5
    fill(node, expires_at_ms=int(due * 1000))
    assert time.time() < due, "the entries expired before all were written"
    time.sleep(max(0, due - time.time() - 0.2))

    def wait_until_empty():
        wait_until(lambda: node.call("DBSIZE") == 0, "every entry to expire")

    return slowest_reply_ms(side.lab, node, wait_until_empty)
