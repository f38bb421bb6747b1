"""Change events on real nodes, through ZC.EVENTS and `zcache watch`."""

import contextlib
import json
import os
import random
import signal
import socket
import threading

import pytest
from harness import BUILD, Process, ReplyError, wait_until
from harness.process import PATIENCE_S


class Watcher:
    """`zcache watch`, which has begun by the time that this is made."""

    def __init__(self, lab, servers, *arguments, prefix=""):
        nodes = ",".join(server.address for server in servers)
        command = [BUILD / "zcache", "watch", prefix, "--nodes", nodes, *arguments]
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self.process = lab.own(Process(lab.log_path("watch"), command)).start(stdout=theirs)

            def has_printed():
                servers[0].call("SET", f"{prefix}early", "")
                with contextlib.suppress(BlockingIOError):
                    return ours.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)

            wait_until(has_printed, "the watch to begin")
            ours.settimeout(PATIENCE_S)
            self.output = ours.makefile("rb")
        servers[0].call("SET", f"{prefix}begun", "")
        while b"begun" not in self.line():
            pass

    def line(self):
        line = self.output.readline()
        assert line.endswith(b"\n"), "the output ended"
        return line[:-1]

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        """With nobody to read it, it must end by itself."""
        self.output.close()
        if self.process.started and not failure:
            self.process.wait_for_clean_exit()


def read_events(connection, cursor, count, *options):
    events = []
    while len(events) < count:
        cursor, page = connection.call("ZC.EVENTS", cursor, "WAIT", 60_000, *options)
        events += page
    return cursor, events


def random_changes(seed, count):
    """Commands, and the events that they must give."""
    chance = random.Random(seed)
    present, commands, events = set(), [], []
    for number in range(count):
        key, other = (b"%c:%d" % (chance.choice(b"ab"), chance.randrange(30)) for _ in range(2))
        value = b"%d" % number + chance.randbytes(chance.choice([0, 5, 300]))
        command, changes = chance.choice(
            [
                (("SET", key, value), [(key, value)]),
                (("MSET", key, value, other, ""), [(key, value), (other, b"")]),
                (("SET", key, value, "NX"), [] if key in present else [(key, value)]),
                (("DEL", key, other), [(key, None), (other, None)]),
                (("EXPIRE", key, 1000), []),
                (("EVAL", "redis.call('SET', KEYS[1], ARGV[1])", 1, key, value), [(key, value)]),
                (("EVAL", "redis.call('SET', KEYS[1], 1) error('undone')", 1, key), []),
            ]
        )
        commands.append(command)
        for changed, stored in changes:
            if stored is not None:
                present.add(changed)
                events.append([b"put", changed, stored])
            elif changed in present:
                present.remove(changed)
                events.append([b"delete", changed])
    return [*commands, ("FLUSHDB",)], [*events, [b"clear"]]


def check_random_changes(writer, reader, seed):
    commands, expected = random_changes(seed, 1500)
    start, _ = reader.call("ZC.EVENTS", "NOW")
    with writer.connect() as writing, reader.connect() as reading:
        reading.send("ZC.EVENTS", start, "WAIT", 60_000, "VALUES")
        for first in range(0, len(commands), 25):
            writing.pipeline(commands[first : first + 25])
        cursor, events = reading.read()
        cursor, rest = read_events(reading, cursor, len(expected) - len(events), "VALUES")
        assert events + rest == expected
        assert reading.call("ZC.EVENTS", cursor, "WAIT", 10)[1] == []

        expected = [event[:2] for event in expected if event[1:2] == [] or event[1][:2] == b"a:"]
        assert read_events(reading, start, len(expected), "PREFIX", "a:")[1] == expected


def test_a_lone_node_reports_each_change_and_still_journals_it(lab, tmp_path):
    node = lab.node(data_dir=tmp_path / "data")
    check_random_changes(node, node, seed=1)
    node.call("SET", "gone", 1)
    node.stop()
    node.start()
    cursor, _ = node.call("ZC.EVENTS", "NOW")
    assert node.call("DEL", "gone") == 1
    node.kill()
    node.start()
    assert node.call("GET", "gone") is None
    assert node.call("ZC.EVENTS", cursor)[1] == [[b"missed"]]


def test_no_event_is_lost_or_repeated_across_failovers(lab, cluster):
    leader, heir, last = cluster.roles()
    check_random_changes(heir, last, seed=2)

    start, _ = last.call("ZC.EVENTS", "NOW")
    stop = threading.Event()
    sums = [0]

    def count():
        with last.connect() as connection:
            while not stop.is_set():
                sums.extend(connection.pipeline([("INCR", "n")] * 5))

    with Watcher(lab, [leader, heir, last], "--values") as watcher:
        writer = threading.Thread(target=count)
        writer.start()
        seen = 0
        try:
            for victim in (leader, heir, None):
                goal = len(sums) + 200
                while seen < goal:
                    seen += 1
                    assert watcher.line() == b"put\tn\t%d" % seen
                if victim:
                    victim.kill()
                    cluster.wait_for_sync()
        finally:
            stop.set()
            writer.join()
        total = int(last.call("GET", "n"))
        last.call("DEL", "n")
        for number in range(seen + 1, total + 1):
            assert watcher.line() == b"put\tn\t%d" % number
        assert watcher.line() == b"delete\tn"

    with last.connect() as connection:  # from what it kept as a follower
        _, events = read_events(connection, start, total + 1, "PREFIX", "n", "VALUES")
    assert [int(event[2]) for event in events[:-1]] == list(range(1, total + 1))


def test_a_slow_subscriber_is_told_that_it_missed_some(lab):
    node = lab.node(backlog="1m")
    with Watcher(lab, [node], "--values") as watcher:
        node.fill(1500, "v" * 10_000)
        count = 0
        while (line := watcher.line()) != b"missed":
            assert line.startswith(b"put\tkey:%d\t" % count)
            count += 1
        node.call("DEL", "key:0")
        while (line := watcher.line()) != b"delete\tkey:0":
            assert line == b"missed" or line.startswith(b"put\tkey:")


def test_watch_prints_one_safe_line_an_event_and_ends_cleanly(lab, node):
    with (
        Watcher(lab, [node], prefix="p:") as plain,
        Watcher(lab, [node], "--json", "--values", prefix="p:") as as_json,
    ):
        node.call("SET", "other", 1)
        node.call("SET", "p:\n\t\x1b[2J", b"\xff", "PX", 1)
        while not (line := plain.line()).startswith(b"put\tp:\\"):
            assert b"other" not in line
        assert line == b"put\tp:\\n\\t\\x1b[2J"
        assert plain.line() == b"expire\tp:\\n\\t\\x1b[2J"
        node.call("FLUSHDB")
        assert [json.loads(as_json.line()) for _ in range(3)] == [
            {"event": "put", "key": "p:\n\t\x1b[2J", "value": {"base64": "/w=="}},
            {"event": "expire", "key": "p:\n\t\x1b[2J"},
            {"event": "clear"},
        ]
        assert plain.line() == b"clear"
        as_json.process.signal(signal.SIGINT)
        as_json.process.wait_for_clean_exit()
        assert as_json.output.read() == b""


def test_watch_ends_when_its_pipe_closes_or_its_cache_is_missing(lab, node):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        command = [BUILD / "zcache", "watch", "--nodes", node.address]
        lab.own(Process(lab.log_path("watch"), command)).start(stdout=pipe).wait_for_clean_exit()

    result = lab.run("zcache", "watch", "--nodes", node.address, "--cache", "typo")
    assert result.returncode == 3
    assert "no cache is named 'typo'" in result.stderr
    with pytest.raises(ReplyError):
        node.call("EVAL", "return redis.call('ZC.EVENTS', 'NOW')", 0)
