"""SET of 80-byte JSON documents with a TTL rule, beside the same rule as a Valkey script."""

import subprocess

from drivers import cpu_s
from rows import Row, at_least, at_least_times, measures

DOCUMENT = '{"sku":"__rand_int__","name":"Blue widget, the large","price":19.99,"stock":250}'
RULE = "value.stock < params.threshold and default or value.stock / params.threshold * default"
SCRIPT = """
local stock = cjson.decode(ARGV[1]).stock
local ttl = stock < 10 and 60 or stock / 10 * 60
return redis.call('SET', KEYS[1], ARGV[1], 'PX', math.floor(ttl * 1000))
"""
RULE_TTL_S = 1500
KEYS = 1_000_000
REQUESTS = 1_000_000


def throughput(server, *command):
    """Commands for each CPU-second. `command` is given a random key and a document."""
    options = ["-p", server.port, "-c", 32, "-P", 32, "-r", KEYS, "-n", REQUESTS, "-q"]
    words = ["redis-benchmark", *map(str, options), *command, "key:__rand_int__", DOCUMENT]
    before = cpu_s(server)
    subprocess.run(words, capture_output=True, timeout=300, check=True)
    return REQUESTS / (cpu_s(server) - before)


def ruled_command(side, node):
    if side.name == "Valkey":
        return "EVALSHA", node.call("SCRIPT", "LOAD", SCRIPT).decode(), "1"
    settings = "DEFAULT-TTL", "60s", "PARAM", "threshold=10", "TTL-RULE", RULE
    node.call("ZC.CACHE", "SET", "default", *settings)
    return ("SET",)


@measures(
    Row("rule-set", "SET with a TTL rule, beside a script", "/CPU-s", at_least_times(2)),
    Row("rule-share", "the same, as a share of plain SET's speed", "%", at_least(33.3)),
)
def set_with_rule(side):
    node = side.node()
    throughput(node, "SET")  # so that both runs mostly overwrite
    plain = throughput(node, "SET")
    command = ruled_command(side, node)
    ruled = throughput(node, *command)
    node.call(*command, "probe", DOCUMENT)
    assert RULE_TTL_S - 10 < node.call("TTL", "probe") <= RULE_TTL_S
    return ruled, 100 * ruled / plain
