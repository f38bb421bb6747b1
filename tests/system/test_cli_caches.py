"""zcache cache, hotkeys and dump."""

import json
import time

import pytest
from test_cli import EVERY_BYTE, Cli

RULE = "value.stock < params.threshold and default or value.stock / params.threshold * default"
STOCK = ["stock", "--default-ttl", "60s", "--param", "threshold=10", "--ttl-rule", RULE]


@pytest.fixture
def cli(lab, node):
    return Cli(lab, node.address)


def dumped(cli, *words):
    return sorted(cli("dump", *words).stdout.splitlines())


def test_a_rule_times_loaded_documents_unless_a_ttl_is_given(cli):
    def ttls_s():
        entries = map(json.loads, dumped(cli, "--cache", "stock"))
        return [entry["expires_unix_ms"] / 1000 - time.time() for entry in entries]

    cli("cache", "create", *STOCK)
    load = ["load", "-", "--key", "id", "--cache", "stock"]
    cli(*load, input=b"id,stock\na,5\nb,100\nc,\n")
    assert ttls_s() == pytest.approx([60, 600, 60], abs=20)
    detail = cli("cache", "list", "stock").stdout.decode()
    lines = dict(map(str.strip, line.split(":", 1)) for line in detail.splitlines())
    assert (lines["TTL rule"], lines["Parameters"]) == (RULE, '{"threshold":10}')
    assert lines["Rule errors"] == "1"
    assert "stock" in lines["Last rule error"]

    cli(*load, "--ttl", "1h", input=b"id,stock\na,5\nb,100\nc,\n")
    assert ttls_s() == pytest.approx([3600] * 3, abs=20)


def test_a_refusal_keeps_the_letters_of_a_name(cli):
    assert "größe" in cli("cache", "drop", "größe", status=3).stderr.decode()


def test_creating_twice_changes_nothing_and_names_what_differs(cli):
    asked = [*STOCK, "--param", "on=true", "--param", "rate=1.50", "--policy", "generational"]
    assert cli.json("cache", "create", *asked)["created"]
    before = cli.json("cache", "list", "stock")
    again = cli.json("cache", "create", *asked, "--max-entries", "0")
    assert again == {"cache": "stock", "created": False, "differs": []}
    said = cli("cache", "create", "stock", "--max-memory", "8m", "--param", "threshold=11").stdout
    assert b"differs in --max-memory, --param" in said
    assert cli.json("cache", "list", "stock") == before


def test_a_cache_is_changed_cleared_and_dropped(cli):
    cli("cache", "create", *STOCK, "--max-entries", "9", "--policy", "generational")
    changes = ["--max-entries", "0", "--ttl-rule", "", "--param", "threshold=", "--save", "gen2"]
    cli("cache", "set", "stock", *changes, "--promote-after", "3", "--gen0-age", "5m")
    expected = {"max_entries": None, "ttl_rule": None, "params": {}, "default_ttl_ms": 60_000}
    expected |= {"save": "gen2", "promote_after": 3, "gen0_age_ms": 300_000}
    (cache,) = cli.json("cache", "list", "stock")
    assert {name: cache[name] for name in expected} == expected
    assert b"GENERATION" in cli("cache", "list", "stock").stdout

    cli("set", "a", "b", "--cache", "stock")
    rows = [line.split()[:3] for line in cli("cache", "list").stdout.decode().splitlines()]
    assert rows[1:] == [["default", "lru", "0"], ["stock", "generational", "1"]]
    cli("cache", "clear", "stock")
    cli("get", "a", "--cache", "stock", status=1)
    cli("cache", "drop", "stock")
    assert b"default" in cli("cache", "list", "stock", status=3).stderr


def test_hot_keys_come_hottest_first_as_text_until_a_reset(cli, node):
    for key in ["calm", "\x1b[2J", "\x1b[2J"]:
        node.call("SET", key, "value")
    assert cli.on_terminal("hotkeys", "1").split() == [b"COUNT", b"KEY", b"2", rb"\x1b[2J"]
    counts = [{"key": "\x1b[2J", "count": 2}, {"key": "calm", "count": 1}]
    assert cli.json("hotkeys", "--reset") == counts
    node.call("GET", "calm")
    assert cli.json("hotkeys", "1") == [{"key": "calm", "count": 1}]


def test_a_dump_loads_back_exactly(cli, node):
    cli("cache", "set", "default", "--policy", "generational")
    cli("cache", "create", "copy", "--policy", "generational", "--default-ttl", "1s")
    odd = {EVERY_BYTE: EVERY_BYTE, b"": b"", b"nul\0": "\0\x1b\x85\u2028\ufeff😀\r\n\\".encode()}
    for key, value in odd.items():
        node.call("ZC.RESTORE", key, value, 2**42, 2)
    node.call("MSET", *(word for n in range(5000) for word in (f"key{n}", n)))

    lines = dumped(cli)
    assert len(lines) == 5003
    assert dumped(cli, "--json") == lines
    assert len(dumped(cli, "--generation", "2")) == 3
    expired = b'{"key":"old","value":"","expires_unix_ms":1,"generation":0}'
    counts = cli.json("load", "-", "--cache", "copy", input=b"\n".join([*lines, expired]))
    assert counts == {"loaded": 5003, "expired": 1, "repeated": 0}
    assert dumped(cli, "--cache", "copy") == lines
    with node.connect() as connection:
        connection.call("SELECT", "copy")
        assert {key: connection.call("GET", key) for key in odd} == odd


def test_a_dump_that_cannot_be_written_fails(cli):
    cli("set", "a", "b")
    with open("/dev/full", "wb") as full:
        cli("dump", capture_output=False, stdout=full, status=3)
