"""zcache query, with its prompt, and query-stats."""

import csv
import io
import json
import os
import pty
import select
import subprocess
import termios
import time

import pytest
from harness import BUILD, free_port, wait_until
from test_cli import Cli

PEOPLE = [
    {"id": 1, "name": "Ann", "balance": 9007199254740993},
    {"id": 2, "name": "日本", "balance": -0.1},
    {"id": 30, "name": "\x1b[2J\u009b\0!"},
]
ALL = "SELECT id, name, balance FROM people ORDER BY id"


def store(cli, documents):
    lines = "".join(json.dumps(document) + "\n" for document in documents)
    cli("load", "-", "--key", "id", "--cache", "people", input=lines.encode())


@pytest.fixture
def cli(lab, node):
    cli = Cli(lab, node.address)
    cli("cache", "create", "people")
    store(cli, PEOPLE)
    return cli


def test_a_table_aligns_numbers_shows_null_and_keeps_text_as_text(cli):
    cli("set", "--cache", "people", "note", "not json")
    assert cli("query", ALL).stdout.decode().splitlines() == [
        "id  name                           balance",
        " 1  Ann                   9007199254740993",
        " 2  日本                              -0.1",
        r"30  \x1b[2J\xc2\x9b\x00!              NULL",
        "(skipped 1 value that is not JSON)",
    ]


def test_json_keeps_every_digit_and_byte_and_arguments_keep_their_types(cli):
    text = cli("query", ALL, "--json").stdout.decode()
    assert "\u009b" not in text
    assert json.loads(text) == {
        "columns": ["id", "name", "balance"],
        "rows": [[person["id"], person["name"], person.get("balance")] for person in PEOPLE],
        "skipped": 0,
    }
    either = "SELECT id FROM people WHERE name = ? OR balance = ? ORDER BY id"
    assert cli.json("query", either, "Ann", "-0.1")["rows"] == [[1], [2]]


def test_csv_guards_text_that_a_spreadsheet_would_run_and_leaves_numbers(cli):
    risky = ["=1+1", "+1", "-1", "@x", "\tx", "\rx"]
    plain = ['a,"b"\nc', ""]
    store(cli, [{"id": 100 + n, "=a": text, "n": -5} for n, text in enumerate(risky + plain)])
    cli("set", "--cache", "people", "note", "not json")
    sql = 'SELECT "=a" AS "=b", n, nothing FROM people WHERE id >= 100 ORDER BY id'
    result = cli("query", sql, "--csv")
    header, *rows = csv.reader(io.StringIO(result.stdout.decode(), newline=""))
    assert header == ["'=b", "n", "nothing"]
    assert rows == [[text, "-5", ""] for text in ["'" + text for text in risky] + plain]
    assert b"skipped 1" in result.stderr


def test_pages_make_one_result_in_every_form(cli):
    store(cli, [{"id": n, "pad": "x" * 1000} for n in range(100, 10_100)])
    cli("set", "--cache", "people", "note", "not json")
    sql = "SELECT id, pad FROM people WHERE id >= 100"
    result = cli.json("query", sql)
    assert sorted(row[0] for row in result["rows"]) == list(range(100, 10_100))
    assert result["skipped"] == 1
    assert cli("query", sql, "--csv").stdout.count(b"\n") == 1 + 10_000
    assert cli("query", sql).stdout.count(b"\n") == 1 + 10_000 + 1


def test_a_syntax_error_exits_2_with_a_caret_under_its_place(cli):
    sql = "SELECT id\r\n\tFROM people WHERE name = 'é日' AND )\nLIMIT 1"
    assert cli("query", sql, status=2).stderr.decode().splitlines()[1:] == [
        "  SELECT id",
        "      FROM people WHERE name = 'é日' AND )",
        "                                         ^",
        "  LIMIT 1",
    ]


def test_statements_on_standard_input_all_run_and_the_status_tells_of_an_error(cli):
    script = "\ufeff-- it's a note;\r\nSELECT id FROM people\r\nWHERE name != ';' AND id = 1;\r\n"
    script += "SELECT FROM; SELECT count(*) FROM people"
    lines = cli("query", "--json", input=script.encode(), status=2).stdout.splitlines()
    first, second, third = map(json.loads, lines)
    assert (first["rows"], list(second), third["rows"]) == ([[1]], ["error"], [[3]])
    assert cli("query", input=b"").stdout == b""


def test_an_unreachable_cluster_fails_a_query_soon(lab):
    started = time.monotonic()
    result = Cli(lab, f"127.0.0.1:{free_port()}")("query", input=b"DELETE FROM a; b;", status=3)
    assert time.monotonic() - started < 30
    assert result.stderr.count(b"not applied") == 1


def test_statistics_name_the_longest_query_and_reset(cli):
    stats = ["query-stats", "--cache", "people"]
    assert cli.json(*stats, "--threshold", "0")["threshold_ms"] == 0
    sql = "SELECT id FROM people WHERE name = 'Ann'"
    cli("query", sql)
    assert cli.json(*stats)["unoptimized"]["count"] == 1
    text = cli(*stats).stdout.decode()
    assert f"Longest query: {sql}\n" in text
    assert "\nname " in text.partition("WORTH INDEXING")[2]
    cli(*stats, "--reset")
    assert cli.json(*stats)["longest"] is None


class Prompt:
    def __init__(self, cli, home):
        self.screen, terminal = pty.openpty()
        self.process = subprocess.Popen(
            [BUILD / "zcache", "query"],
            env=cli.env | {"HOME": str(home), "TERM": "dumb"},
            stdin=terminal,
            stdout=terminal,
            stderr=terminal,
        )
        os.close(terminal)

    def __enter__(self):
        self.type("", "zcache> ")
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.screen)

    def type(self, keys, until="\nzcache> "):
        os.write(self.screen, keys.encode())
        shown = b""
        while not shown.endswith(until.encode()):
            assert select.select([self.screen], [], [], 20)[0], shown
            shown += os.read(self.screen, 4096)
        wait_until(lambda: not termios.tcgetattr(self.screen)[3] & termios.ICANON, "line editing")
        return shown.decode()

    def leave(self):
        os.write(self.screen, b"\x04")
        return self.process.wait(20)


def test_the_prompt_runs_lines_and_statements_and_keeps_a_private_history(cli, tmp_path):
    with Prompt(cli, tmp_path) as prompt:
        assert "Ann" in prompt.type("SELECT name FROM people\n")
        prompt.type("SELECT balance FROM\n", "...> ")
        prompt.type("people\n", "...> ")
        assert "-0.1" in prompt.type("WHERE name = '日本';\n")
        assert "^" in prompt.type("SELECT FROM people\n")

        prompt.type("DELETE FROM people WHERE id > 0\n", "...> ")
        prompt.type("AND\x03")
        assert "9007199254740993" in prompt.type("SELECT max(balance) FROM people;\n")
        assert prompt.leave() == 0

    assert (tmp_path / ".zcache_history").stat().st_mode & 0o777 == 0o600
    with Prompt(cli, tmp_path) as prompt:
        assert "9007199254740993" in prompt.type("\x10\n")
        assert "-0.1" in prompt.type("\x10\x10\x10\n")
        assert prompt.leave() == 0


def test_an_index_is_built_and_a_delete_counted_given_only_a_follower(lab, cluster):
    cli = Cli(lab, cluster.followers()[0].address)
    cli("cache", "create", "people")
    store(cli, PEOPLE)
    assert b"ready" in cli("query", "CREATE INDEX ON people (id)").stdout
    assert cli("query", "DELETE FROM people WHERE id < ?", "3").stdout == b"deleted\n      2\n"
    assert cli.json("query", "SELECT id FROM people")["rows"] == [[30]]
