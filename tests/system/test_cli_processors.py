"""zcache processor, process and eval."""

import pytest
from test_cli import Cli

DEPOSIT = b"""return function(entry, amount)
    local account = entry:json()
    account.balance = account.balance + tonumber(amount)
    entry:set_json(account)
    return account.balance
end
"""


@pytest.fixture
def cli(lab, node):
    return Cli(lab, node.address)


def test_a_processor_with_a_bom_and_crlf_is_stored_listed_and_dropped(cli, tmp_path):
    source = DEPOSIT.replace(b"\n", b"\r\n")
    (tmp_path / "deposit.lua").write_bytes(b"\xef\xbb\xbf" + source)
    cli("processor", "put", "deposit", str(tmp_path / "deposit.lua"))
    assert cli("processor", "get", "deposit").stdout == source
    assert cli.on_terminal("processor", "get", "deposit") == source
    assert cli.json("processor", "list") == ["deposit"]
    assert cli.json("processor", "drop", "deposit") == {"processor": "deposit", "dropped": True}
    cli("processor", "drop", "deposit", status=1)
    cli("processor", "get", "deposit", status=1)


def test_lua_that_does_not_compile_exits_2_with_its_line(cli):
    assert b"2" in cli("processor", "put", "bad", "-", input=b"\nreturn )", status=2).stderr
    assert cli("processor", "list").stdout == b""
    cli("eval", "return )", status=2)
    assert b"no luck" in cli("eval", "error('no luck')", status=3).stderr


def test_a_processor_runs_on_a_key_a_list_and_a_filter(cli):
    cli("processor", "put", "deposit", "-", input=DEPOSIT)
    cli("set", "a", '{"balance": 9007199254740992}')
    cli("set", "b,c", '{"balance": 0}')
    assert cli("process", "deposit", "a", "1").stdout == b"9007199254740993\n"
    assert cli.json("process", "deposit", "-2", "--keys", r"b\,c,a") == [
        {"key": "b,c", "result": -2},
        {"key": "a", "result": 9007199254740991},
    ]
    filtered = cli("process", "deposit", "5", "--where", "balance < 0")
    assert filtered.stdout == b"KEY  RESULT\nb,c  3\n"
    mistaken = cli("process", "deposit", "5", "--where", "balance < )", status=2)
    assert mistaken.stderr.endswith(b"  balance < )\n            ^\n")


def test_a_script_gets_its_keys_and_arguments(cli):
    script = "return {KEYS, ARGV, 7, false}"
    expected = [["a", "b", "c"], ["x"], 7, None]
    assert cli.json("eval", script, "x", "--keys", "a,b", "--keys", "c") == expected
    source = b"\xef\xbb\xbfredis.call('SET', KEYS[1], ARGV[1])\r\nreturn 'done'\r\n"
    assert cli("eval", "--file", "-", "--keys", "k", "v", input=source).stdout == b"done\n"
    assert cli("get", "k").stdout == b"v"
