"""Random commands get the replies that a real Valkey gives. ZCACHE_SEEDS=N runs more of them."""

import os

import pytest
from harness import Connection, Lab, valkey
from like_valkey_commands import FORMS, KEY_NAMES, TRANSACTIONS, Words

SEEDS = int(os.environ.get("ZCACHE_SEEDS", "4"))
COMMANDS = 2500
CLOCK_SLACK_S = 120
OUTSIDERS_FORMS = [form for form in FORMS if form not in TRANSACTIONS]


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    given = os.environ.get("VALKEY", "")
    program = valkey.locate(given)
    if not program:
        give_up = pytest.fail if given or os.environ.get("ZCACHE_NEEDS_VALKEY") else pytest.skip
        give_up(f"NOT COMPARED WITH VALKEY: {valkey.advice(given)}")
    with Lab(tmp_path_factory.mktemp("like")) as lab:
        yield lab.node(), valkey.Server(lab, program).start()


class ExactConnection(Connection):
    """A reply is its type's byte and its content, so no two spellings are taken for one."""

    def read(self):
        line = self.input.readline()
        assert line.endswith(b"\r\n"), "the server closed the connection"
        kind, text = line[:1].decode(), line[1:-2]
        if kind == "$" and text != b"-1":
            return kind, self._read_bytes(int(text))
        if kind in "*%~" and text != b"-1":
            return kind, [self.read() for _ in range(int(text) * (2 if kind == "%" else 1))]
        return kind, text


class About:
    """Equals a time that differs by no more than a run can take."""

    def __init__(self, number, slack):
        self.number, self.slack = number, slack

    def __eq__(self, other):
        return isinstance(other, About) and abs(self.number - other.number) <= self.slack

    def __repr__(self):
        return f"about {self.number}"


def unordered(reply, in_pairs=False):
    kind, items = reply
    if in_pairs and all(item[0] == "$" for item in items):
        items = zip(items[::2], items[1::2], strict=True)
    return kind, sorted(items)


def normalised(command, reply):
    name, *rest = (str(word).upper() for word in command)
    kind, content = reply
    if name in ("TTL", "PTTL", "EXPIRETIME", "PEXPIRETIME") and kind == ":" and int(content) > 0:
        return About(int(content), CLOCK_SLACK_S * (1000 if name[0] == "P" else 1))
    if name == "HRANDFIELD" and kind == "$" and content != b"-1":
        return "any one field"
    if not isinstance(content, list):
        return reply
    if name in ("KEYS", "HKEYS", "HVALS", "HGETALL", "HRANDFIELD"):
        return unordered(reply, in_pairs=name == "HGETALL" or "WITHVALUES" in rest)
    if name in ("SCAN", "HSCAN"):
        return content[0], unordered(content[1], name == "HSCAN" and "NOVALUES" not in rest)
    return reply


class Twins:
    """One client's connection to each server."""

    def __init__(self, servers, protocol, history):
        self.connections = [ExactConnection(each.host, each.port) for each in servers]
        self.queued, self.history = [], history
        for connection in self.connections:
            connection.call("HELLO", protocol)

    def compare(self, *command):
        for connection in self.connections:
            connection.send(*command)
        replies = [connection.read() for connection in self.connections]
        self.history.append(f"{self.connections[0].socket.fileno()}: {command!r:.200}")
        ours, theirs = (self.comparable(command, reply) for reply in replies)
        assert ours == theirs, "after\n" + "\n".join(self.history[-30:])
        if theirs == ("+", b"QUEUED"):
            self.queued.append(command)
        elif command[0].upper() == "MULTI" and theirs == ("+", b"OK"):
            self.queued = []

    def comparable(self, command, reply):
        if command[0].upper() == "EXEC" and isinstance(reply[1], list):
            pairs = zip(self.queued, reply[1], strict=True)
            return [(queued, normalised(queued, result)) for queued, result in pairs]
        return normalised(command, reply)

    def close(self):
        for connection in self.connections:
            connection.close()


def watch_one_command(client, outsider, words):
    """Whether EXEC aborts shows what the command counts as a change."""
    client.compare("EXEC")
    client.compare("WATCH", *KEY_NAMES)
    outsider.compare(*words.command(OUTSIDERS_FORMS))
    client.compare("MULTI")
    client.compare("EXEC")


@pytest.mark.parametrize("seed", range(SEEDS))
def test_replies_equal_valkeys(servers, lab, seed):
    words, history = Words(seed), []
    client, outsider = (lab.own(Twins(servers, 2 + seed % 2, history)) for _ in range(2))
    client.compare("FLUSHALL")
    for _ in range(COMMANDS):
        luck = words.chance.random()
        if luck < 0.05:
            watch_one_command(client, outsider, words)
        elif luck < 0.15:
            outsider.compare(*words.command(OUTSIDERS_FORMS))
        else:
            client.compare(*words.command(FORMS))

    for cache in 0, 1:
        outsider.compare("SELECT", cache)
        for key in KEY_NAMES:
            for name in "GET", "HGETALL", "PEXPIRETIME":
                outsider.compare(name, key)
