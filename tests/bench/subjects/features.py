"""Each feature through each interface that offers it, beside Valkey's nearest equivalent.

A row is the geometric mean of the SETTINGS. In a cluster, Valkey's writes end with WAIT 2 0.
"""

import functools
import itertools
import math
import statistics

import interfaces
from interfaces import Feature, Setting, batch_of, script
from rows import Row, at_least, at_least_times, measures

SETTINGS = [
    Setting(clustered, key_bytes, value_bytes)
    for clustered in (False, True)
    for key_bytes, value_bytes in ((16, 32), (200, 2000))
]

RESTOCK = """return function(entry)
    local item = entry:json()
    item.stock = item.stock + 1
    entry:set_json(item)
    return item.stock
end"""
RESTOCK_SCRIPT = """local item = cjson.decode(redis.call('GET', KEYS[1]))
item.stock = item.stock + 1
redis.call('SET', KEYS[1], cjson.encode(item))
return item.stock"""
RULE = "value.stock / 10 * 60"
RULE_SCRIPT = "return redis.call('SET', KEYS[1], ARGV[1], 'EX', cjson.decode(ARGV[1]).stock * 6)"
SUM = "SELECT sum(stock) FROM default"
SUM_SCRIPT = """local sum = 0
for _, key in ipairs(redis.call('KEYS', '*')) do
    sum = sum + cjson.decode(redis.call('GET', key)).stock
end
return sum"""
ENTRY = "/entries/{key}"

FEATURES = {
    "counter": Feature(
        "increment",
        peer="INCRBY {key} 1",
        http=batch_of("INCRBY {key} 1"),
        cli=["incr", "{key}"],
        holds="SET {key} 0",
        writes=True,
    ),
    "hash-get": Feature(
        "get-fields",
        peer="HGETALL {key}",
        http=("GET", ENTRY),
        cli=["get", "{key}"],
        holds=interfaces.TEN_FIELDS,
    ),
    "hash-set": Feature(
        "set-field",
        peer="HSET {key} field5 {value}",
        http=batch_of("HSET {key} field5 {value}"),
        holds=interfaces.TEN_FIELDS,
        writes=True,
    ),
    "ttl": Feature(
        "set-ttl",
        peer="SET {key} {value} PX 3600000",
        http=("PUT", ENTRY + "?ttl=1h", "{value}"),
        cli=["set", "{key}", "{value}", "--ttl", "1h"],
        writes=True,
    ),
    "expire": Feature(
        "expire",
        peer="PEXPIRE {key} 3600000",
        http=batch_of("PEXPIRE {key} 3600000"),
        writes=True,
    ),
    "condition": Feature(
        "set-if-equal",
        peer="SET {key} {value} IFEQ {value}",
        http=("PUT", ENTRY, "{value}", "If-Match: {tag}"),
        cli=["set", "{key}", "{value}", "--if-equal", "{value}"],
        writes=True,
    ),
    "named": Feature(
        "get", peer="GET {key}", http=("GET", ENTRY), cli=["get", "{key}"], cache=["named"]
    ),
    "rule": Feature(
        "set",
        peer=script(RULE_SCRIPT, "1 {key} {value}"),
        http=("PUT", ENTRY, "{value}"),
        cli=["set", "{key}", "{value}"],
        cache=["ruled", "TTL-RULE", RULE],
        writes=True,
    ),
    "process": Feature(
        "process",
        peer=script(RESTOCK_SCRIPT, "1 {key}"),
        http=("POST", "/process/restock", {"key": "{key}"}),
        cli=["process", "restock", "{key}"],
        setup=["ZC.PROCESSOR", "PUT", "restock", RESTOCK],
        writes=True,
    ),
    "query": Feature(
        "query",
        peer=script(SUM_SCRIPT, "0"),
        http=("POST", "/v1/query", {"sql": SUM}),
        cli=["query", SUM],
        keys=20,
    ),
    "hot": Feature("hot-keys", http=("GET", "/hotkeys?count=10"), cli=["hotkeys"]),
    "scan": Feature("scan", peer="SCAN 0 MATCH key:* COUNT 100", http=batch_of("SCAN 0 COUNT 100")),
    "near": Feature("near", peer="GET {key}"),
    "loaded": Feature("load", peer="GET {key}"),
    "loading": Feature(
        "load",
        peer="GET {key} ; SET {key} lease NX PX 5000 ; SET {key} {value} XX",
        misses=True,
        writes=True,
    ),
}

# What is measured, how, and the targets: beside Valkey, and where that has nothing like it.
# HTTP may cost half as much again as RESP.
WAYS = {
    "blocking": ("one blocking call at a time", interfaces.blocking, 1, 10_000),
    "batch": ("batches of 32", interfaces.batch, 1, 50_000),
    "async": ("8 asynchronous batches of 32", interfaces.asynchronous, 1, 50_000),
    "http": ("HTTP, beside RESP; servers' CPU", interfaces.http, 0.66, 5000),
    "cli": ("one run of the CLI", interfaces.cli, 1, 100),
}


def offers(feature, way):
    if way == "async":
        return feature.library != "load"
    return getattr(feature, way, True)


def register(name, title, target, rate):
    @measures(Row(name, title, "/CPU-s", target))
    def mean(side):
        with interfaces.on_one_core(side):
            rates = [rate(side, setting) for setting in SETTINGS]
        return statistics.geometric_mean(rates) if all(rates) else math.nan


for (name, feature), way in itertools.product(FEATURES.items(), WAYS):
    title, function, times, least = WAYS[way]
    if offers(feature, way):
        target = at_least_times(times) if feature.peer else at_least(least)
        register(f"{name}-{way}", f"{name}: {title}", target, functools.partial(function, feature))

for name, (title, function) in {
    "keys": ("zcache scan, beside --scan", interfaces.cli_scan),
    "dump": ("zcache dump, beside GETs into --pipe", interfaces.cli_dump),
    "restore": ("zcache load of a dump, beside --pipe", interfaces.cli_load),
}.items():
    register(f"{name}-cli", title, at_least_times(1), function)
