"""A script that reads a JSON document, changes it and writes it back, on both sides."""

from rows import Row, at_least_times, measures
from subjects.rules import DOCUMENT, throughput

SCRIPT = """
local item = cjson.decode(redis.call('GET', KEYS[1]) or ARGV[1])
item.stock = item.stock + 1
redis.call('SET', KEYS[1], cjson.encode(item))
return item.stock
"""
COUNTER = """
local count = tonumber(redis.call('GET', KEYS[1]) or 0) + 1
redis.call('SET', KEYS[1], count, 'PX', 600000)
return count
"""


def script_throughput(side, script):
    node = side.node()
    command = "EVALSHA", node.call("SCRIPT", "LOAD", script).decode(), "1"
    rate = throughput(node, *command)
    first, second = (node.call(*command, "probe", DOCUMENT) for _ in range(2))
    assert second == first + 1
    return rate


@measures(Row("script-counter", "a read-modify-write script", "/CPU-s", at_least_times(2)))
def counter(side):
    return script_throughput(side, COUNTER)


@measures(Row("script-json", "the same on a JSON document", "/CPU-s", at_least_times(2)))
def document(side):
    return script_throughput(side, SCRIPT)
