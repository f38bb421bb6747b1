"""INFO, CONFIG, SLOWLOG, COMMAND, CLIENT LIST and the Redis tools, asked of a follower."""

import re
import subprocess
import time
import urllib.request

import pytest
from harness import free_port, wait_until
from harness.lab import Lab
from harness.resp import ReplyError, encode

ENDLESS = "while true do end"


@pytest.fixture(scope="module")
def shared(zookeeper, tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("admin")) as lab:
        yield lab.cluster(zookeeper, max_memory="64m")


@pytest.fixture
def follower(shared):
    node = shared.followers()[0]
    node.call("FLUSHALL")
    node.call("CONFIG", "SET", "maxmemory", 0, "lua-time-limit", 0)
    node.call("CONFIG", "SET", "slowlog-log-slower-than", -1, "slowlog-max-len", 128)
    node.call("SLOWLOG", "RESET")
    node.call("CONFIG", "RESETSTAT")
    return node


def setting(node, name):
    return node.call("CONFIG", "GET", name)[1].decode()


def client_fields(line):
    return dict(field.split("=", 1) for field in line.decode().split())


def test_a_follower_shows_the_leaders_counts(follower):
    with follower.connect() as client:
        client.pipeline(
            [("SET", "a", "x", "EX", 100), ("INCR", "a"), ("GET", "absent"), ("GET",)]
            + [("GET", "a")] * 700
            + [("MULTI",), ("STRLEN", "absent"), ("EXEC",), ("PING",)]
            + [("EVAL", "return redis.call('ttl', 'a')", 0)]
        )
    info = follower.redis().info("all")
    assert info["db0"] == {"keys": 1, "expires": 1, "avg_ttl": 0}
    assert info["keyspace_hits"] >= 700
    assert info["keyspace_misses"] == 2
    counts = {
        name: (line["calls"], line["rejected_calls"], line["failed_calls"])
        for name, line in info.items()
        if name.startswith("cmdstat_")
    }
    assert counts["cmdstat_get"] == (701, 1, 0)
    assert counts["cmdstat_incr"] == (1, 0, 1)
    for name in ("set", "multi", "strlen", "exec", "ping", "eval", "ttl"):
        assert counts[f"cmdstat_{name}"] == (1, 0, 0)
    assert info["cmdstat_get"]["usec"] > 0
    assert info["used_cpu_user"] + info["used_cpu_sys"] > 0

    follower.call("CONFIG", "RESETSTAT")
    info = follower.redis().info("all")
    assert info["keyspace_hits"] == 0
    assert "cmdstat_get" not in info
    assert "cmdstat_ping" not in info


def test_a_sleeping_command_is_a_blocked_client(shared, follower):
    with shared.leader().connect() as loader, shared.followers()[1].connect() as waiter:
        loader.call("ZC.FETCH", "slow")
        waiter.send("ZC.FETCH", "slow")
        wait_until(lambda: follower.redis().info()["blocked_clients"] == 1, "a blocked client")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (("appendonly", "yes"), "Unknown option"),
        (("maxmemory", "bla"), "must be a memory value"),
        (("maxmemory", "1"), "between 1048576 and 67108864"),
        (("maxmemory", "65mb"), "between 1048576 and 67108864"),
        (("lua-time-limit", "3600000"), "between 1 and"),
        (("slowlog-max-len", "1025"), "between 0 and 1024"),
        (("slowlog-max-len", "5", "requirepass", "x"), "Unknown option"),
        (("lua-time-limit", "5", "busy-reply-threshold", "6"), "duplicate"),
        (("slowlog-max-len", "5", "maxmemory"), "syntax error"),
    ],
)
def test_a_bad_setting_changes_nothing(follower, words, complaint):
    before = follower.call("CONFIG", "GET", "*")
    with pytest.raises(ReplyError, match=complaint):
        follower.call("CONFIG", "SET", *words)
    assert follower.call("CONFIG", "GET", "*") == before


def test_a_lower_maxmemory_evicts_in_the_whole_cluster(shared, follower):
    follower.fill(400, "x" * 10_000)
    follower.call("CONFIG", "SET", "maxmemory", "2mb")
    for node in shared.running:
        assert setting(node, "maxmemory") == str(2 << 20)
        wait_until(lambda node=node: node.redis().info()["used_memory"] <= 2 << 20, "eviction")
    info = follower.redis().info()
    assert info["evicted_keys"] == 400 - info["db0"]["keys"] > 0
    follower.call("CONFIG", "SET", "maxmemory", 0)
    assert setting(follower, "maxmemory") == str(64 << 20)


def test_settings_and_info_work_in_a_transaction(follower):
    with follower.connect() as client:
        *_, (done, refused, info) = client.pipeline(
            [
                ("MULTI",),
                ("CONFIG", "SET", "slowlog-max-len", 7),
                ("CONFIG", "SET", "maxmemory", "bla"),
                ("INFO", "server"),
                ("EXEC",),
            ]
        )
    assert done == "OK"
    assert "CONFIG SET failed" in str(refused)
    assert b"redis_version" in info
    assert setting(follower, "slowlog-max-len") == "7"


def test_only_a_transaction_limits_costly_commands(follower):
    counts = [("COMMAND", "COUNT")] * 17
    with follower.connect() as client:
        [count] = set(client.pipeline(counts))
        *answered, refused = client.pipeline([("MULTI",), *counts, ("EXEC",)])[-1]
    assert answered == [count] * 16
    assert "split it" in str(refused)


def test_the_slow_log_picks_the_slow_command_from_a_pipeline(follower):
    follower.call("CONFIG", "SET", "lua-time-limit", 60, "slowlog-log-slower-than", 50_000)
    with follower.connect() as client:
        client.call("CLIENT", "SETNAME", "worker")
        replies = client.pipeline([("GET", "a"), ("EVAL", ENDLESS, 0), ("GET", "b")])
        assert "60" in str(replies[1])
        [[_, when, spent_us, words, address, name]] = client.call("SLOWLOG", "GET")
        assert address.decode() == "{}:{}".format(*client.socket.getsockname())
    assert (words, name) == ([b"EVAL", ENDLESS.encode(), b"0"], b"worker")
    assert spent_us >= 50_000
    assert abs(when - time.time()) < 60


def test_the_slow_log_is_bounded_and_shows_no_password(follower):
    follower.call("CONFIG", "SET", "slowlog-log-slower-than", 0, "slowlog-max-len", 3)
    with follower.connect() as client:
        client.pipeline(
            [
                ("SET", "a", "x" * 130),
                ("DEL", *range(40)),
                ("AUTH", "default", "secret"),
                ("CONFIG", "SET", "requirepass", "secret"),
            ]
        )
        config, delete, put = (entry[3] for entry in client.call("SLOWLOG", "GET", -1))
        assert client.call("SLOWLOG", "LEN") == 3
    assert config == [b"zc.config", b"(redacted)"]
    assert delete[30:] == [b"29", b"... (10 more arguments)"]
    assert put[2] == b"x" * 128 + b"... (2 more bytes)"


def test_clients_are_listed_and_killed(follower):
    with follower.connect() as victim, follower.connect() as admin:
        victim.pipeline(
            [
                ("CLIENT", "SETNAME", "victim"),
                ("CLIENT", "SETINFO", "lib-name", "mine"),
                ("SELECT", 3),
                ("GET", "a"),
            ]
        )
        fields = client_fields(admin.call("CLIENT", "LIST", "NAME", "victim"))
        expected = {
            "addr": "{}:{}".format(*victim.socket.getsockname()),
            "laddr": follower.address,
            "db": "3",
            "cmd": "get",
            "flags": "N",
            "lib-name": "mine",
            "tot-cmds": "4",
        }
        assert {name: fields[name] for name in expected} == expected
        assert client_fields(admin.call("CLIENT", "INFO"))["cmd"] == "client|info"
        assert fields["id"] in [client["id"] for client in follower.redis().client_list()]

        victim.call("SUBSCRIBE", "news")
        assert client_fields(admin.call("CLIENT", "LIST", "TYPE", "pubsub"))["sub"] == "1"
        assert admin.call("CLIENT", "KILL", "ID", fields["id"], "TYPE", "normal") == 0
        assert admin.call("CLIENT", "KILL", "ID", fields["id"]) == 1
        assert not victim.read_until_closed()
        with pytest.raises(ReplyError, match="No such client"):
            admin.call("CLIENT", "KILL", fields["addr"])


def test_command_describes_what_the_node_takes(follower):
    with follower.connect() as client:
        rows = {row[0]: row for row in client.call("COMMAND")}
        subcommands = {sub[0]: sub for row in rows.values() for sub in row[9]}
        assert sorted(rows | subcommands) == sorted(client.call("COMMAND", "LIST"))
        assert sorted(rows) == sorted(client.call("COMMAND", "DOCS")[::2])
        assert len(rows) == client.call("COMMAND", "COUNT")
        assert rows[b"get"][1:6] == [2, ["readonly"], 1, 1, 1]
        assert rows[b"mset"][1:6] == [-3, ["write"], 1, -1, 2]
        assert rows[b"copy"][3:6] == [1, 2, 1]
        assert client.call("COMMAND", "INFO", "client|list") == [subcommands[b"client|list"]]
        assert client.call("COMMAND", "INFO", "PING", "nothing") == [rows[b"ping"], None]
        assert client.call("COMMAND", "LIST", "FILTERBY", "PATTERN", "MGE?") == [b"mget"]
        for words in (("MSET", "a", 1, "b", 2), ("EVAL", "", 2, "a", "b", "c")):
            assert client.call("COMMAND", "GETKEYS", *words) == [b"a", b"b"]
        for name, row in rows.items():
            if row[1] > 1:
                with pytest.raises(ReplyError, match="wrong number of arguments"):
                    client.call(name)


def cli_command(node, *arguments):
    return ["redis-cli", "-h", node.host, "-p", str(node.port), *arguments]


def run_cli(node, *arguments, **options):
    command = cli_command(node, *arguments)
    return subprocess.run(command, check=True, capture_output=True, timeout=30, **options).stdout


def test_redis_cli_tools(follower):
    commands = [encode("SET", f"key:{i}", "x" * i) for i in range(100)]
    assert b"errors: 0, replies: 100" in run_cli(follower, "--pipe", input=b"".join(commands))
    follower.call("GET", "key:7")
    assert len(set(run_cli(follower, "--scan").split())) == 100
    assert re.search(rb"Biggest string found.*key:99.* 99 bytes", run_cli(follower, "--bigkeys"))
    assert re.search(rb"Biggest string found.*key:9", run_cli(follower, "--memkeys"))
    assert re.search(rb"summary.*\n\n.*\n.*key:7\b", run_cli(follower, "--hotkeys"))
    stat = ["stdbuf", "-oL", *cli_command(follower, "--stat")]
    with subprocess.Popen(stat, stdout=subprocess.PIPE) as process:
        lines = [process.stdout.readline() for _ in range(3)]
        process.kill()
    assert lines[2].split()[0] == b"100"


def test_the_prometheus_exporter(follower):
    follower.call("SET", "a", "x")
    follower.call("GET", "a")
    listening = f"127.0.0.1:{free_port()}"
    flags = [f"-redis.addr=redis://{follower.address}", f"-web.listen-address={listening}"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def scrape():
        try:
            return opener.open(f"http://{listening}/metrics").read().decode().splitlines()
        except OSError:
            return None

    with subprocess.Popen(["prometheus-redis-exporter", *flags]) as exporter:
        try:
            lines = wait_until(scrape, "the exporter")
        finally:
            exporter.kill()
    assert {
        "redis_up 1",
        'redis_db_keys{db="db0"} 1',
        "redis_keyspace_hits_total 1",
        'redis_commands_total{cmd="set"} 1',
        "redis_slowlog_length 0",
        "redis_config_maxmemory 6.7108864e+07",
    } <= set(lines)


def test_settings_outlive_the_leader_and_info_does_not_wait_for_one(shared, follower):
    """Last, as it disturbs the shared cluster."""
    leader, restarted = shared.leader(), shared.followers()[1]
    follower.call("CONFIG", "SET", "maxmemory", "8mb", "hash-max-ziplist-entries", 7)
    restarted.kill()
    restarted.start()
    shared.wait_for_sync()
    leader.freeze()
    with restarted.connect() as client:
        assert b"loading:0" in client.call("INFO")
        assert client.call("CONFIG", "GET", "hash-max-listpack-entries")[1] == b"7"
    leader.kill()
    wait_until(lambda: "keyspace_hits" in restarted.redis().info(), "a new leader")
    for node in (follower, restarted):
        assert setting(node, "maxmemory") == str(8 << 20)
