"""The zcache program, as a person or a script uses it."""

import base64
import json
import os
import pty
import signal
import subprocess
import time

import pytest
from harness import BUILD, Process, free_port, wait_until

EVERY_BYTE = bytes(range(256)) * 4
COMMANDS = ["status", "leader", "get", "set", "del", "incr", "scan", "cluster reset", "bench"]
COMMANDS += [f"cache {verb}" for verb in ["list", "create", "set", "clear", "drop"]]
COMMANDS += ["top", "hotkeys", "dump", "load", "query", "query-stats", "process", "eval"]
COMMANDS += [f"processor {verb}" for verb in ["put", "get", "list", "drop"]]
SHORT_BENCH = ["bench", "--duration", "100ms", "--keys", "500"]


class Cli:
    def __init__(self, lab, nodes):
        self.lab = lab
        self.env = {"ZCACHE_NODES": nodes}

    def __call__(self, *words, status=0, env=None, **options):
        """Checks the exit status. The output is bytes."""
        result = self.lab.run("zcache", *words, env=self.env | (env or {}), text=False, **options)
        assert result.returncode == status, result
        return result

    def json(self, *words, **options):
        return json.loads(self("--json", *words, **options).stdout)

    def on_terminal(self, *words):
        screen, terminal = pty.openpty()
        with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as output:
            self(*words, capture_output=False, stdout=output)
            return shown.read(4096)


@pytest.fixture
def cli(lab, node):
    return Cli(lab, node.address)


@pytest.fixture
def offline(lab):
    return Cli(lab, f"127.0.0.1:{free_port()}")


def test_help_lists_every_command_and_each_has_examples(offline):
    overview = offline("--help").stdout.decode()
    assert "Examples:" in overview
    for command in COMMANDS:
        assert f"\n  {command} " in overview
        text = offline(*command.split(), "--help").stdout.decode()
        assert f"zcache {command}" in text.partition("Examples:")[2]
        assert offline("help", *command.split()).stdout.decode() == text


def test_help_for_a_group_lists_its_commands_alone(offline):
    text = offline("cache", "--help").stdout.decode()
    assert "\n  cache drop " in text
    assert "hotkeys" not in text


def test_the_version_needs_no_cluster(offline):
    assert (
        offline("--version").stdout.decode() == f"zcache {offline.json('--version')['version']}\n"
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "Usage:"),
        (["fetch"], 'no command "fetch"'),
        (["\x1b[2J"], r'"\x1b[2J"'),
        (["cluster"], "zcache cluster reset"),
        (["get"], "zcache get KEY"),
        (["get", "a", "b"], "too many"),
        (["get", "a", "--colour"], "no option --colour"),
        (["get", "a", "--ttl", "1s"], "--ttl does not go with get"),
        (["get", "a", "--nodes"], "--nodes needs"),
        (["get", "a", "--nodes", ""], "--nodes is empty"),
        (["get", "a", "--nodes", "127.0.0.1:99999"], "port"),
        (["get", "a", "--nodes", "127.0.0.1:1", "--zookeeper", "127.0.0.1:1"], "not both"),
        (["get", "a", "--json=yes"], "takes no value"),
        (["get", "a", "--password-file", "/no/such/file"], "No such file"),
        (["get", "k" * 70_000], "key"),
        (["set", "a"], "the value is missing"),
        (["set", "a", "b", "--ttl", "30"], "such as 30s"),
        (["set", "a", "b", "--ttl", "0s"], "more than zero"),
        (["set", "a", "b", "--if-absent", "--if-present"], "only one of"),
        (["del"], "zcache del KEY"),
        (["del", "a", "--prefix", "b"], "either"),
        (["del", "--prefix", ""], "--force"),
        (["incr", "a", "9223372036854775808"], "64-bit"),
        (["cache", "set", "a"], "name a setting"),
        (["cache", "create", "a", "--policy", "fifo"], "lru or generational"),
        (["cache", "create", "a", "--param", "limit"], "NAME=VALUE"),
        (["hotkeys", "0"], "number of keys"),
        (["dump", "--generation", "3"], "the most is 2"),
        (["load", "/no/such/file"], "No such file"),
        (["load", "/"], "directory"),
        (["load", "-", "--ttl", "1s"], "--key"),
        (["load", "-", "--encoding", "klingon"], "no encoding"),
        (["query", "SELECT", "--csv", "--ttl", "1s"], "--ttl does not go with query"),
        (["processor", "put", "a", "/no/such/file"], "No such file"),
        (["process", "a"], "the key is missing"),
        (["process", "a", "--keys", "b", "--where", "c"], "not both"),
        (["eval"], "the script is missing"),
        (["bench", "--keys", "a,b"], '--keys: "a,b"'),
        (["bench", "--threads", "100000"], "the most is 256"),
    ],
)
def test_wrong_use_exits_2_and_names_the_cause(offline, words, cause):
    result = offline(*words, status=2)
    assert cause in result.stderr.decode()
    assert result.stdout == b""


def test_an_unreachable_cluster_exits_3_soon_with_the_cause(offline):
    started = time.monotonic()
    complaint = offline("get", "a", status=3).stderr.decode()
    assert time.monotonic() - started < 8
    assert offline.env["ZCACHE_NODES"] in complaint
    assert "refused" in complaint


def test_json_tells_of_an_unreachable_cluster(offline):
    status = offline.json("status", "--timeout", "200ms", status=3)
    assert (status["leader"], status["nodes"]) == (None, [])
    assert "refused" in offline.json("get", "a", "--timeout", "200ms", status=3)["error"]


@pytest.mark.parametrize("value", [b"", b"line\n", EVERY_BYTE * 1000], ids=len)
def test_a_value_goes_through_pipes_exactly(cli, node, value):
    cli("set", "key", input=value)
    assert node.call("GET", "key") == value
    assert cli("get", "key").stdout == value


def test_a_value_over_the_limit_is_refused_and_the_old_one_stays(cli):
    cli("set", "key", "old")
    assert b"64 MiB" in cli("set", "key", input=bytes((64 << 20) + 1), status=2).stderr
    assert cli("get", "key").stdout == b"old"


def test_a_missing_key_exits_1(cli):
    assert cli("get", "key", status=1).stdout == b""
    assert cli.json("get", "key", status=1) == {"key": "key", "value": None}


def test_a_terminal_gets_keys_and_values_escaped(cli, node):
    node.call("SET", "\x1b]0;key\a", "é\x1b[2J\x9b")
    assert cli.on_terminal("scan") == b"\\x1b]0;key\\x07\r\n"
    assert cli.on_terminal("get", "\x1b]0;key\a").decode() == "é\\x1b[2J\\xc2\\x9b\r\n"
    assert b'\\u001B[2J\\u009B"' in cli.on_terminal("get", "\x1b]0;key\a", "--json")


def test_json_keeps_text_and_binary_apart(cli, node):
    node.call("MSET", "text", "é\0\n", b"\xff", EVERY_BYTE)
    assert cli.json("get", "text") == {"key": "text", "value": "é\0\n"}
    answer = cli.json("get", os.fsdecode(b"\xff"))
    assert answer["key"] == {"base64": "/w=="}
    assert base64.b64decode(answer["value"]["base64"]) == EVERY_BYTE


def test_words_may_start_with_a_dash(cli, node):
    cli("set", "a", "-5")
    cli("set", "--", "--b", "--json")
    cli("set", "c", "--", "-")
    cli("set", "d", "-", input=b"piped")
    assert node.call("MGET", "a", "--b", "c", "d") == [b"-5", b"--json", b"-", b"piped"]


def test_set_takes_a_ttl_and_conditions(cli, node):
    cli("set", "key", "1", "--if-present", status=1)
    assert cli.json("set", "key", "2", "--if-absent", "--ttl=10m") == {"key": "key", "stored": True}
    assert 500_000 < node.call("PTTL", "key") <= 600_000
    assert cli.json("set", "key", "3", "--if-absent", status=1)["stored"] is False
    cli("set", "key", "4", "--if-equal", "3", status=1)
    assert node.call("GET", "key") == b"2"
    cli("set", "key", "5", "--if-equal", "2")
    assert node.call("GET", "key") == b"5"


def test_incr_adds_and_leaves_text_alone(cli):
    assert cli("incr", "count").stdout == b"1\n"
    assert cli.json("incr", "count", "-9007199254740994")["value"] == -9007199254740993
    cli("set", "name", "Ada")
    assert b"not an integer" in cli("incr", "name", status=3).stderr


def test_del_counts_the_keys_that_existed(cli, node):
    node.call("MSET", "a", "1", "b", "2", "c", "3")
    assert cli("del", "a", "b", "absent").stdout == b"2\n"
    assert cli.json("del", "a", status=1) == {"deleted": 0}
    assert node.call("DBSIZE") == 1


def test_a_prefix_is_literal_and_spans_pages(cli, node):
    node.fill(3000, "v", prefix="a*")
    node.fill(3000, "v", prefix="ab")
    expected = {f"a*{number}" for number in range(3000)}
    assert set(cli("scan", "a*").stdout.decode().splitlines()) == expected
    assert set(cli.json("scan", "--prefix", "a*")) == expected
    assert cli("scan", "--limit", "1500", "--null").stdout.count(b"\0") == 1500
    assert cli.json("del", "--prefix", "a*") == {"deleted": 3000}
    assert cli.json("scan", "a*") == []
    assert cli("del", "--prefix", "", "--force").stdout == b"3000\n"


def test_output_that_cannot_be_written_is_a_failure(cli):
    cli("set", "key", "value")
    with open("/dev/full", "wb") as full:
        streams = {"capture_output": False, "stdout": full, "stderr": subprocess.PIPE}
        assert b"No space left" in cli("get", "key", status=3, **streams).stderr


def test_a_flag_wins_over_the_environment_wherever_it_stands(offline, node):
    offline("--nodes", node.address, "set", "key", "value")
    assert offline("get", "key", f"--nodes= {node.address} ,").stdout == b"value"
    result = offline("get", "--nodes", node.address, "key", env={"ZCACHE_JSON": "1"})
    assert json.loads(result.stdout)["value"] == "value"
    assert b"ZCACHE_TIMEOUT" in offline("get", "key", env={"ZCACHE_TIMEOUT": "x"}, status=2).stderr


def test_the_password_comes_from_a_file_or_the_environment(lab, tmp_path):
    cli = Cli(lab, lab.node(password="open sesame").address)
    (tmp_path / "password").write_text("open sesame\n")
    cli("set", "key", "value", "--password-file", tmp_path / "password")
    assert cli("get", "key", env={"ZCACHE_PASSWORD": "open sesame"}).stdout == b"value"
    assert b"password" in cli("get", "key", status=3).stderr
    complaint = cli("get", "key", env={"ZCACHE_PASSWORD": "open barley"}, status=3).stderr
    assert b"password" in complaint
    assert b"barley" not in complaint


def test_bench_measures_and_leaves_the_cache_as_it_was(cli, node):
    node.fill(100, "mine")
    figures = cli.json(*SHORT_BENCH)
    for test in ("set", "get"):
        assert figures[test]["ops_per_s"] > 0
        assert figures[test]["misses"] == 0
        assert 0 < figures[test]["p50_us"] <= figures[test]["p99_us"] <= figures[test]["max_us"]
    assert b"OPS/S" in cli(*SHORT_BENCH).stdout
    assert node.call("DBSIZE") == 100
    assert node.call("GET", "key:0") == b"mine"


@pytest.mark.parametrize("limit", [{"max_entries": 550}, {"max_memory": "16m"}], ids=str)
def test_bench_does_not_start_if_it_could_evict(lab, limit):
    node = lab.node(**limit)
    node.fill(100, "mine")
    assert b"--force" in Cli(lab, node.address)(*SHORT_BENCH, "--value-size=40k", status=3).stderr
    assert node.call("DBSIZE") == 100


def test_an_interrupted_bench_cleans_up(lab, node):
    command = [BUILD / "zcache", "bench", "--duration", "1h", "--nodes", node.address]
    bench = lab.own(Process(lab.log_path("bench"), command)).start()
    wait_until(lambda: node.call("DBSIZE"), "the benchmark's keys")
    bench.terminate()
    assert bench.wait() == -signal.SIGTERM
    assert node.call("DBSIZE") == 0


def test_status_and_leader_describe_a_cluster(lab, cluster):
    leader, follower, _ = cluster.roles()
    cli = Cli(lab, follower.address)
    status = cli.json("status")
    assert status["leader"] == leader.id
    assert sorted(row["role"] for row in status["nodes"]) == ["follower", "follower", "leader"]

    table = cli("status").stdout.decode()
    assert f"Leader: {leader.id}\n" in table
    rows = {line.split()[0]: line.split() for line in table.splitlines() if line}
    assert rows[leader.address][1] == "leader"
    assert (rows[follower.address][1], rows[follower.address][3]) == ("follower", "yes")

    assert cli.json("leader")["id"] == leader.id
    lookup = ["--zookeeper", cluster.zookeeper.address, "--cluster", cluster.name]
    assert cli("leader", *lookup).stdout.decode() == f"{leader.address}\n"


def test_with_no_leader_status_says_what_is_awaited(lab, zookeeper):
    node = lab.cluster(zookeeper, start=False).nodes[0].start()
    cli = Cli(lab, node.address)
    table = cli("status", status=3).stdout.decode()
    assert "Leader: none\n" in table
    assert "Waiting for: " in table
    assert cli.json("status", status=3)["nodes"][0]["id"] == node.id
    assert cli.json("leader", status=3)["leader"] is None


def test_a_healthy_cluster_is_not_reset_by_accident(lab, cluster):
    cli = Cli(lab, cluster.addresses)
    cli("set", "key", "value")
    assert b"force" in cli("cluster", "reset", status=3).stderr.lower()
    assert cli("get", "key").stdout == b"value"


def test_a_reset_brings_back_a_cluster_whose_members_are_gone(lab, cluster):
    for node in cluster.nodes:
        node.freeze()
    for node in cluster.nodes:
        node.kill()
    survivor = cluster.nodes[0].start()
    wait_until(lambda: survivor.figures()["sequence"] is not None, "the node to register")
    cli = Cli(lab, survivor.address)
    cli("status", status=3)
    assert cli.json("cluster", "reset", "--force", "--timeout", "30s") == {"reset": True}
    cluster.wait_for_sync()
    cli("set", "key", "value")
