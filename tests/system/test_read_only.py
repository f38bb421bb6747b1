"""The read-only password reads everything and changes nothing, through any node or protocol."""

import json
import os
import subprocess

import pytest
from harness import Connection, ReplyError
from harness.process import BUILD

FULL, READ_ONLY = "full-secret", "dashboard-secret"
SECRETS = {"password": FULL, "env": {"ZCACHE_READONLY_PASSWORD": READ_ONLY}}

CHANGES = [
    "SET k new",
    "GETDEL k",
    "GETEX k EX 1",
    "FLUSHALL",
    "PUBLISH channel text",
    "EVAL return 0",
    "SCRIPT FLUSH",
    "ZC.CACHE CREATE other",
    "ZC.HOTKEYS 1 RESET",
    "ZC.QUERYSTATS RESET",
    "ZC.PROCESSOR DROP any",
    "ZC.FETCH absent",
    "ZC.RESET FORCE",
    "ZC.CONFIG SET slowlog-max-len 1",
    "config SET slowlog-max-len 1",
    "CONFIG resetstat",
    "SLOWLOG RESET",
    "CLIENT KILL TYPE normal",
]
STATEMENTS = ["DELETE FROM default", "\n delete from default", "CREATE INDEX i ON default (a)"]
READS = ["GET k", "SCAN 0", "INFO", "ZC.STATUS", "ZC.CACHE LIST", "ZC.HOTKEYS 1", "SLOWLOG GET"]
READS += ["CLIENT LIST", "CONFIG GET port", "ZC.QUERYSTATS", "EVAL_RO return 0"]


def reader_of(node):
    connection = Connection(node.host, node.port)
    connection.call("AUTH", READ_ONLY)
    return connection


def kinds(replies):
    return [reply.kind if isinstance(reply, ReplyError) else "ok" for reply in replies]


def zcache(node, *words):
    command = [BUILD / "zcache", "--nodes", node.address, "--timeout", "20s", *words]
    env = os.environ | {"ZCACHE_PASSWORD": READ_ONLY}
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=30, check=False)


def test_a_reader_changes_nothing_through_any_node_or_protocol(zookeeper, lab):
    cluster = lab.cluster(zookeeper, size=2, **SECRETS)
    cluster.leader().call("SET", "k", "old")
    changes = [text.split() for text in CHANGES] + [("ZC.QUERY", sql) for sql in STATEMENTS]
    reads = [text.split() for text in READS] + [("ZC.QUERY", "SELECT COUNT(*) FROM default")]
    for node in cluster.nodes:
        with reader_of(node) as reader:
            assert kinds(reader.pipeline(reads)) == ["ok"] * len(reads)
            for change in changes:
                mixed = [("GET", "k"), change, ("GET", "k")]
                assert kinds(reader.pipeline(mixed)) == ["ok", "NOPERM", "ok"], change
                queued = [("MULTI",), change, ("EXEC",)]
                assert kinds(reader.pipeline(queued)) == ["ok", "NOPERM", "EXECABORT"], change
            assert reader.pipeline([("MULTI",), ("GET", "k"), ("EXEC",)])[-1] == [b"old"]
            for call in ["'DEL', 'k'", "'SLOWLOG', 'RESET'", "'ZC.FETCH', 'absent'"]:
                with pytest.raises(ReplyError, match="not allowed"):
                    reader.call("EVAL_RO", f"return redis.call({call})", 0)

        refused = zcache(node, "set", "k", "new")
        assert refused.returncode == 3 and "read-only" in refused.stderr
        assert zcache(node, "get", "k").stdout.strip() == "old"
        assert READ_ONLY not in node.log()
    assert json.loads(zcache(node, "status", "--json").stdout)["leader"]


def test_every_command_that_is_listed_as_a_write_is_refused(lab):
    node = lab.node(**SECRETS)
    writes = [row[0] for row in node.call("COMMAND") if "write" in row[2]]
    assert len(writes) > 30
    with reader_of(node) as reader:
        for name in writes:
            with pytest.raises(ReplyError, match="^NOPERM "):
                reader.call(name, "load" if name == b"script" else "delete", "b", "c")


def test_a_reader_pushes_out_no_script(lab):
    node = lab.node(**SECRETS)
    kept = node.call("SCRIPT", "LOAD", "return 'kept'")
    with reader_of(node) as reader:
        for number in range(150):
            assert reader.call("EVAL_RO", f"return {number} --" + "x" * 60_000, 0) == number
        assert reader.call("EVALSHA_RO", kept, 0) == b"kept"


def test_the_last_password_given_decides(lab):
    with reader_of(lab.node(**SECRETS)) as connection:
        for greeting, outcome in [
            (("AUTH", "wrong"), "NOPERM"),
            (("AUTH", FULL), "ok"),
            (("HELLO", 3, "AUTH", "default", READ_ONLY), "NOPERM"),
            (("RESET",), "NOAUTH"),
        ]:
            assert kinds(connection.pipeline([greeting, ("SET", "k", "v")]))[1] == outcome


@pytest.mark.parametrize(("full", "cause"), [("", "anyone could write"), (READ_ONLY, "the same")])
def test_a_read_only_password_that_would_guard_nothing_is_refused(lab, full, cause):
    file = lab.folder / "readonly"
    file.write_text(READ_ONLY + "\n")
    node = lab.node(start=False, password=full, readonly_password_file=file).start(wait=False)
    assert node.wait() == 2 and cause in node.log()
