"""Scripts that change a value, that compute and that build strings, the same on both sides."""

from rows import Row, at_least_times, measures
from subjects.rules import DOCUMENT, cpu_s, throughput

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
COMPUTING = """
local sum = 0
for i = 1, 500 do
  if i % 3 == 0 then sum = sum + math.floor(i / 2) else sum = sum + i * i end
end
return sum
"""
STRINGS = """
local parts = {}
for name, value in string.gmatch(ARGV[1], '"(%w+)":"?([^",}]+)') do
  parts[#parts + 1] = string.format('%s=%s', name:upper(), (value:gsub('%s+', '_')))
end
return 'item:' .. #parts .. ':' .. table.concat(parts, '&')
"""


def pipelined_throughput(node, *command):
    """For scripts that take so long that Python can keep a server busy."""
    batch = [(*command, "key", DOCUMENT)] * 100
    before = cpu_s(node)
    with node.connect() as connection:
        count = sum(len(connection.pipeline(batch)) for _ in range(300))
    return count / (cpu_s(node) - before)


def script_throughput(side, script, measure=throughput):
    """Returns the rate, and two more results in a row."""
    node = side.node()
    command = "EVALSHA", node.call("SCRIPT", "LOAD", script).decode(), "1"
    return measure(node, *command), [node.call(*command, "probe", DOCUMENT) for _ in range(2)]


@measures(Row("script-counter", "a read-modify-write script", "/CPU-s", at_least_times(2)))
def counter(side):
    rate, results = script_throughput(side, COUNTER)
    assert results == [1, 2]
    return rate


@measures(Row("script-json", "the same on a JSON document", "/CPU-s", at_least_times(2)))
def document(side):
    rate, results = script_throughput(side, SCRIPT)
    assert results == [251, 252]
    return rate


@measures(Row("script-compute", "a script that only computes", "/CPU-s", at_least_times(1)))
def computing(side):
    rate, results = script_throughput(side, COMPUTING, pipelined_throughput)
    assert results[0] == sum(i * i if i % 3 else i // 2 for i in range(1, 501))
    return rate


@measures(Row("script-strings", "one that splits and joins strings", "/CPU-s", at_least_times(1)))
def strings(side):
    rate, results = script_throughput(side, STRINGS, pipelined_throughput)
    assert results[0] == b"item:4:SKU=__rand_int__&NAME=Blue_widget&PRICE=19.99&STOCK=250"
    return rate
