"""Queries over customers, and what indexes cost a write. Here the peer is SQLite, not Valkey."""

import contextlib
import functools
import json
import math
import sqlite3
import statistics
import subprocess
import time

from drivers import cpu_s, slowest_reply_ms
from rows import Row, at_least, at_most, at_most_times, measures

REGIONS = "North", "South", "East", "West"
QUERIES = {
    "sum": "SELECT sum({balance}) FROM customers",
    "avg": "SELECT avg({balance}) FROM customers WHERE {region} = 'South'",
}
COLUMNS = {"balance": "balance", "region": "region"}
EXTRACTIONS = {name: f"json_extract(document, '$.{name}')" for name in COLUMNS}
DOCUMENT = '{"id":%d,"customerName":"Customer %d","region":"%s","balance":%d}'
BATCH = 5000
REPEATS = 3
REQUESTS = 1_000_000


def region_of(number):
    return REGIONS[number * 2654435761 >> 16 & 3]


def balance_of(number):
    return number * 7919 % 100_003


def document_of(number):
    return DOCUMENT % (number, number, region_of(number), balance_of(number))


@functools.cache
def right_answers(count):
    south = [balance_of(number) for number in range(count) if region_of(number) == "South"]
    return {"sum": sum(map(balance_of, range(count))), "avg": statistics.fmean(south)}


def time_ms(name, ask, fields, count):
    started = time.perf_counter()
    answer = ask(QUERIES[name].format(**fields))
    elapsed_ms = 1000 * (time.perf_counter() - started)
    assert math.isclose(answer, right_answers(count)[name]), f"the {name} is not {answer}"
    return elapsed_ms


def times_ms(*how):
    """The median for each query."""
    return [statistics.median(time_ms(name, *how) for _ in range(REPEATS)) for name in QUERIES]


def scans_ms(*how):
    """The first scan of a value checks all of it, and later ones need not."""
    return time_ms("avg", *how), *times_ms(*how)


def measure_sqlite(count):
    with contextlib.closing(sqlite3.connect(":memory:")) as database:

        def ask(text):
            return database.execute(text).fetchone()[0]

        database.execute("CREATE TABLE customers (document)")
        documents = ((document_of(number),) for number in range(count))
        database.executemany("INSERT INTO customers VALUES (?)", documents)
        scans = scans_ms(ask, EXTRACTIONS, count)
        database.executescript(
            """ALTER TABLE customers RENAME TO documents;
            CREATE TABLE customers (id INTEGER PRIMARY KEY, customerName, region, balance);
            INSERT INTO customers SELECT document ->> 'id', document ->> 'customerName',
                document ->> 'region', document ->> 'balance' FROM documents;
            CREATE INDEX covering ON customers (region, balance);"""
        )
        return *times_ms(ask, COLUMNS, count), *scans, math.nan


def create_indexes(node, cache):
    for field in COLUMNS:
        node.call("ZC.QUERY", f"CREATE INDEX ON {cache} ({field})")


def measure_zcache(side, count):
    node = side.node()
    node.call("ZC.CACHE", "CREATE", "customers")
    with node.connect() as connection:

        def ask(text):
            return json.loads(connection.call("ZC.QUERY", text))["rows"][0][0]

        def scan_build_and_query():
            times_ms(ask, COLUMNS, count)
            create_indexes(node, "customers")
            times_ms(ask, COLUMNS, count)

        connection.call("SELECT", "customers")
        for first in range(0, count, BATCH):
            pairs = ((f"c{n}", document_of(n)) for n in range(first, first + BATCH))
            connection.call("MSET", *(word for pair in pairs for word in pair))
        scans = scans_ms(ask, COLUMNS, count)
        pause_ms = slowest_reply_ms(side.lab, node, scan_build_and_query)
        return *times_ms(ask, COLUMNS, count), *scans, pause_ms


def add_rows(count, size):
    def rows(kind, how, factor, names=QUERIES):
        title = f"of {size}, {how}; beside SQLite"
        return [
            Row(f"{name}-{kind}-{size}", f"{name} {title}", "ms", at_most_times(factor))
            for name in names
        ]

    pause = Row(f"pause-query-{size}", "slowest GET during those and the builds", "ms", at_most(5))

    # One round, as filling takes long and each figure is a median already.
    @measures(
        *rows("index", "indexed", 1 / 8),
        *rows("first", "no index, first scan", 0.666, ["avg"]),
        *rows("scan", "no index, later scans", 0.666),
        pause,
        steady=True,
    )
    def query(side):
        return measure_zcache(side, count) if side.name == "zcache" else measure_sqlite(count)


add_rows(300_000, "300k")
add_rows(3_000_000, "3M")


def set_cpu_s(node):
    """Each write has a new balance, which a leading 1 keeps a JSON number."""
    document = '{"id":7,"customerName":"Customer 7","region":"South","balance":1__rand_int__}'
    options = ["-p", node.port, "-c", 32, "-P", 32, "-r", 300_000, "-n", REQUESTS, "-q"]
    before = cpu_s(node)
    words = ["redis-benchmark", *map(str, options), "SET", "c__rand_int__", document]
    subprocess.run(words, capture_output=True, timeout=300, check=True)
    return cpu_s(node) - before


@measures(Row("index-share", "SET with two indexes, as a share of plain SET", "%", at_least(33.3)))
def set_with_indexes(side):
    if side.name != "zcache":
        return math.nan
    node = side.node()
    set_cpu_s(node)  # so that both runs mostly overwrite
    plain_s = set_cpu_s(node)
    create_indexes(node, '"default"')
    return 100 * plain_s / set_cpu_s(node)
