"""Redis commands beyond GET and SET, 32 deep on 32 connections. template.h explains the words."""

from drivers import fill, throughput
from rows import Row, at_least_times, at_most_times, measures

HASHES = 200_000
TEN = range(10)
COUNT = {"request": "INCR count:{key0}", "reply": ":"}


def speed(name, title):
    return Row(name, title, "/CPU-s", at_least_times(2))


def each_of_ten(words):
    return " ".join(words.replace("N", str(number)) for number in TEN)


def fill_hashes(node):
    request = "HSET {key0} " + each_of_ten("fieldN {value0}")
    fill(node, keys=HASHES, request=request, reply=":10")


@measures(speed("mget", "MGET of ten keys"))
def mget(side):
    request, reply = "MGET " + each_of_ten("{keyN}"), "*10 " + each_of_ten("{valueN}")
    return throughput("cacheload", side.filled_node, request=request, reply=reply)


@measures(speed("mset", "MSET of ten keys"))
def mset(side):
    request = "MSET " + each_of_ten("{keyN} {valueN}")
    return throughput("cacheload", side.filled_node, request=request, reply="+OK")


def throughput_once_filled(side, **exchange):
    node = side.node()
    fill(node, **exchange)
    return throughput("cacheload", node, **exchange)


@measures(speed("incr", "INCR"))
def incr(side):
    return throughput_once_filled(side, **COUNT)


@measures(speed("set-ex", "SET with EX"))
def set_with_ex(side):
    return throughput_once_filled(side, request="SET {key0} {value0} EX 3600", reply="+OK")


@measures(speed("hget", "HGET in a ten-field hash"), speed("hset", "HSET in a ten-field hash"))
def hashes(side):
    node = side.node()
    fill_hashes(node)
    exchanges = ("HGET {key0} field5", "{value0}"), ("HSET {key0} field5 {value0}", ":0")
    return tuple(
        throughput("cacheload", node, keys=HASHES, request=request, reply=reply)
        for request, reply in exchanges
    )


@measures(speed("multi", "MULTI with a SET, an INCR and a GET"))
def multi(side):
    node = side.node()
    fill(node)
    fill(node, **COUNT)
    request = "MULTI ; SET {key0} {value0} ; INCR count:{key1} ; GET {key2} ; EXEC"
    reply = "+OK +QUEUED +QUEUED +QUEUED *3 +OK : {value2}"
    return throughput("cacheload", node, request=request, reply=reply)


@measures(
    Row("hash-memory", "resident memory of a hash of ten 32-byte values", "B", at_most_times(1)),
    steady=True,
)
def hash_memory(side):
    node = side.node()
    before = node.resident_bytes()
    fill_hashes(node)
    assert node.call("DBSIZE") == HASHES
    return (node.resident_bytes() - before) / HASHES
