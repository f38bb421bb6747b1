"""Hashes as queries, processors, TTL rules and the CLI see them."""

import json
import random

import pytest
import redis
from harness import Lab, ReplyError
from test_cli import EVERY_BYTE, Cli
from test_events import Watcher


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("hash_users")) as lab:
        yield lab.node()


@pytest.fixture
def client(node):
    node.call("FLUSHALL")
    with node.redis() as client:
        yield client


@pytest.fixture
def cli(lab, node):
    return Cli(lab, node.address)


def query(client, sql, *arguments):
    return json.loads(client.execute_command("ZC.QUERY", sql, *arguments))


def rows(client, sql, *arguments):
    return query(client, sql, *arguments)["rows"]


NUMBERS = ["0", "42", "-7", "12.50", "1e-05", "1.0E10", "-0.5", str(2**63 - 1), str(-(2**63))]
TEXTS = ["", "00123", "+44", ".5", "5.", "12e3", " 1", "1 ", "-", "1e+", "1e+999", str(2**63)]
TEXTS += ["true", "null", '{"a": 1}', '"quoted"', "0x10", "1\0", "0." + "1" * 63]


def test_a_field_is_a_number_only_if_it_spells_one(client):
    for text in NUMBERS + TEXTS:
        client.hset("h", "f", text)
        value = json.loads(text) if text in NUMBERS else text
        assert rows(client, "SELECT f, f.a, f[0], absent, * FROM default") == [
            [value, None, None, None, "h", {"f": value}]
        ]


def test_hashes_and_documents_are_sorted_summed_and_deleted_together(client):
    client.hset("a", mapping={"n": 10, "zip": "02134"})
    client.hset("b", mapping={"n": 9, "zip": "90210"})
    client.set("c", '{"n": 9.5}')
    client.set("d", "no JSON")
    page = query(client, "SELECT _key FROM default ORDER BY n")
    assert (page["rows"], page["skipped"]) == ([["b"], ["c"], ["a"]], 1)
    assert rows(client, "SELECT sum(n), max(n) FROM default") == [[28.5, 10]]
    assert rows(client, "SELECT count(*) FROM default WHERE zip IN (?, ?)", "02134", 90210) == [[2]]
    query(client, "DELETE FROM default WHERE n < 10")
    assert sorted(client.keys()) == [b"a", b"d"]


FIELDS = ["7", "007", "9", "10", "90210", "02134", "1.1", "1.10", "12e3", "-0", "abc"]
LONG_ID, NEXT_ID = "12345678901234567890", "12345678901234567891"
FOUND = [
    ("f = '90210'", [], ["90210"]),
    ("'90210' = f", [], ["90210"]),
    ("f IS '90210'", [], ["90210"]),
    ("f = 90210", [], ["90210", "number"]),
    ("f = ?", ["90210"], ["90210", "number"]),
    ("f = ?", ['"90210"'], ["90210"]),
    ("f = '7'", [], ["7"]),
    ("f = 7", [], ["7"]),
    ("f = '007'", [], ["007"]),
    ("f = ?", ["007"], ["007"]),
    ("f = 02134", [], ["02134"]),
    ("f = '02134'", [], ["02134", "text"]),
    ("f = '1.10'", [], ["1.10"]),
    ("f = 1.10", [], ["1.1", "1.10"]),
    ("f = '-0'", [], ["-0"]),
    ("f = '0'", [], []),
    ("f = ?", ["12e3"], ["12e3"]),
    (f"f = {LONG_ID}", [], [LONG_ID]),
    (f"f = '{LONG_ID}'", [], [LONG_ID]),
    ("f = ?", [LONG_ID], [LONG_ID]),
    ("f IN ('90210', 9, '1.10', 02134, ?)", [NEXT_ID], ["90210", "9", "1.10", "02134", NEXT_ID]),
    ("f LIKE '9%'", [], ["9", "90210", "number"]),
    ("f LIKE '%.10'", [], ["1.10"]),
    ("f BETWEEN '8' AND '11'", [], ["9", "10"]),
    ("f BETWEEN 8 AND 11", [], ["9", "10"]),
    ("f BETWEEN '02000' AND '02999'", [], ["02134", "text"]),
    ("f > 'a'", [], ["abc"]),
    ("f = _key", [], [*FIELDS, LONG_ID, NEXT_ID]),
]


@pytest.mark.parametrize("is_indexed", [False, True], ids=["parsed", "indexed"])
def test_a_field_is_found_with_or_without_quotes_and_json_keeps_its_types(node, is_indexed):
    cache = f"untyped{is_indexed}"
    node.call("ZC.CACHE", "CREATE", cache)
    with node.connect() as connection:

        def keys(condition, arguments):
            sql = f"SELECT _key FROM {cache} WHERE {condition}"
            return {
                key for (key,) in json.loads(connection.call("ZC.QUERY", sql, *arguments))["rows"]
            }

        connection.call("SELECT", cache)
        for text in [*FIELDS, LONG_ID, NEXT_ID]:
            connection.call("HSET", text, "f", text)
        connection.call("MSET", "number", '{"f": 90210}', "text", '{"f": "02134"}')
        if is_indexed:
            connection.call("ZC.QUERY", f"CREATE INDEX ON {cache} (f)")
        everything = keys("TRUE", [])
        for condition, arguments, found in FOUND:
            assert keys(condition, arguments) == set(found), condition
            assert keys(f"NOT {condition}", arguments) == everything - set(found), condition


@pytest.mark.parametrize("padding", [0, 600], ids=["small", "large"])
def test_indexes_follow_every_change_of_a_hash(node, padding):
    cache = f"indexed{padding}"
    node.call("ZC.CACHE", "CREATE", cache)
    chance, keys = random.Random(7), [f"k{i}" for i in range(6)]
    filler = [word for i in range(padding) for word in (f"pad{i}", i)]
    undone = "redis.call('HSET', KEYS[1], 'n', -1, 's', 'undone') while true do end"
    with node.connect() as connection:
        connection.call("SELECT", cache)
        for step in range(300):
            if step == 20:
                connection.call("ZC.QUERY", f"CREATE INDEX ON {cache} (n, s)")
            key, text = chance.choice(keys), "x" * chance.choice([0, 1, 50, 3000])
            commands = [
                ("HSET", key, "n", step, "s", text, *filler),
                ("HSET", key, "s", text),
                ("HINCRBY", key, "n", 1),
                ("HDEL", key, chance.choice("ns")),
                ("RENAME", key, chance.choice(keys)),
                ("COPY", key, chance.choice(keys), "REPLACE"),
                ("SET", key, json.dumps({"n": step})),
                ("DEL", key),
                ("EVAL", undone, 1, key),
            ]
            try:
                connection.call(*chance.choices(commands, [9, 9, 9, 9, 3, 3, 2, 4, 0.5])[0])
            except ReplyError as error:
                assert "unknown command" not in str(error)

            def ask(columns):
                sql = f"SELECT _key, {columns} FROM {cache} ORDER BY _key"
                return json.loads(connection.call("ZC.QUERY", sql))["rows"]

            assert ask("n, s") == [
                [k, whole.get("n"), whole.get("s")] for k, whole in ask("_value")
            ]
        plan = connection.call("ZC.QUERY", f"EXPLAIN SELECT _key, n, s FROM {cache}")
        assert b"index scan" in plan and b"parse" not in plan


def test_a_processor_changes_fields_and_never_sees_raw_bytes(client):
    def process(body, *target):
        source = f"return function(entry) {body} end"
        client.execute_command("ZC.PROCESSOR", "PUT", "p", source)
        return client.execute_command("ZC.PROCESS", "p", *target)

    client.hset("h", mapping={"n": 4, "old": "x"})
    double = "entry:set_field('n', entry:field('n') * 2) entry:set_field('old', nil) "
    assert process(double + "return entry:type()", "WHERE", "n > 3") == [[b"h", b'"hash"']]
    for failing in "entry:get()", "entry:json()":
        with pytest.raises(redis.ResponseError, match="WRONGTYPE"):
            process(double + failing, "KEY", "h")
    assert client.hgetall("h") == {b"n": b"8"}
    process("entry:set_json({n = 1})", "KEY", "h")
    assert client.get("h") == b'{"n":1}'


def test_no_read_of_a_string_gives_a_hashs_bytes(node, client):
    client.hset("h", "f", 1)
    reads = ["ZC.FETCH h", "ZC.LOOKUP h", "GETEX h", "GETDEL h", "GETSET h 1", "SET h 1 GET"]
    for read in reads:
        with pytest.raises(ReplyError, match="WRONGTYPE"):
            node.call(*read.split())
    assert client.mget("h") == [None]


def test_a_ttl_rule_sees_the_fields_that_create_a_hash(node):
    node.call("ZC.CACHE", "CREATE", "ruled", "TTL-RULE", "value.stock > 0 and value.stock or 0")
    with node.connect() as connection:
        connection.call("SELECT", "ruled")
        connection.call("HSET", "set", "name", "x", "stock", 1000)
        connection.call("HSET", "set", "stock", 5)
        connection.call("HINCRBY", "counted", "stock", 2000)
        connection.call("HSET", "none", "stock", 0)
        assert 900 < connection.call("TTL", "set") <= 1000
        assert 1900 < connection.call("TTL", "counted") <= 2000
        assert connection.call("EXISTS", "none") == 0


def test_get_shows_a_hashs_fields(client, cli):
    client.hset("h", mapping={"name": "A\tda\n", "raw": b"\xff"})
    assert sorted(cli("get", "h").stdout.splitlines()) == [b"name\tA\\tda\\n", b"raw\t\\xff"]
    fields = {"name": "A\tda\n", "raw": {"base64": "/w=="}}
    assert cli.json("get", "h") == {"key": "h", "fields": fields}
    client.hset("odd", b"\xff", "v")
    assert cli.json("get", "odd")["fields"] == [{"field": {"base64": "/w=="}, "value": "v"}]


def test_watch_shows_a_change_of_a_hash_with_no_value(lab, node, client):
    with Watcher(lab, [node], "--json", "--values") as watcher:
        client.hset("h", mapping={"a": 1, "b": 2})
        client.hdel("h", "a")
        client.hdel("h", "b")
        client.set("h", "")
        put = {"event": "put", "key": "h"}
        events = [json.loads(watcher.line()) for _ in range(4)]
        assert events == [put, put, {"event": "delete", "key": "h"}, put | {"value": ""}]


def test_a_dump_carries_hashes_exactly(client, cli):
    hashes = {
        b"text": {b"": b"", b"a\0b": b"007", b"base64": b"AA==", b"raw": EVERY_BYTE},
        b"binary": {EVERY_BYTE: b"1", b"value": b"\xff"},
        b"large": {b"f%d" % i: b"%d" % i for i in range(5000)},
    }
    for key, fields in hashes.items():
        client.hset(key, mapping=fields)
    client.set("string", "s")
    client.expireat("text", 4102444800)
    dump = cli("dump").stdout
    client.flushall()
    client.hset("text", "stale", 1)
    client.set("binary", "stale")
    assert cli.json("load", "-", input=dump)["loaded"] == 4
    assert {key: client.hgetall(key) for key in hashes} == hashes
    assert client.get("string") == b"s"
    assert client.execute_command("EXPIRETIME", "text") == 4102444800


@pytest.mark.parametrize("fields", [{}, [], "{}", 1, {"a": 1}, [1], [{"field": "a"}]])
def test_load_names_a_malformed_hash(client, cli, fields):
    line = json.dumps({"key": "h", "fields": fields, "expires_unix_ms": None, "generation": 0})
    assert "a dump's fields" in cli.json("load", "-", input=line.encode(), status=2)["error"]
    assert client.dbsize() == 0
