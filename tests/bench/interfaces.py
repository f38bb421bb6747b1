"""Puts one feature to a side through one interface. Each function returns operations for each
CPU-second of all the nodes and of the client, or None if Valkey has nothing like the feature."""

import contextlib
import hashlib
import json
import os
import resource
import time
from collections.abc import Sequence
from dataclasses import dataclass
from http.client import HTTPResponse
from pathlib import Path

import drivers
from harness.resp import ReplyError, encode
from sides import Zcache

ROUND_MS = 40
WHOLE_CACHE_BYTES = 4_000_000
STRING = "SET {key} {value}"
TEN_FIELDS = "HSET {key} " + " ".join(f"field{number} {{value}}" for number in range(10))
SCRIPTS = []


@dataclass(frozen=True)
class Feature:
    """In its texts, {key} and {value} are filled in, and {tag} is the value's ETag."""

    library: str  # a name in featureload.c
    peer: str = ""  # Valkey's commands, as featureload.c reads them
    http: Sequence = ()  # the method, the path (within the cache's), the body, headers
    cli: Sequence = ()
    holds: str = STRING  # makes each entry beforehand
    keys: int = 200
    cache: Sequence = ()  # its name and settings; Valkey uses database 1
    setup: Sequence = ()  # a command for zcache
    writes: bool = False
    misses: bool = False  # every key is new


@dataclass(frozen=True)
class Setting:
    clustered: bool
    key_bytes: int
    value_bytes: int

    @property
    def value(self):
        return '{"stock":250,"note":"'.ljust(self.value_bytes - 2, "x") + '"}'

    def key(self, number):
        return f"key:{number:0{self.key_bytes - 4}}"


def script(source, arguments):
    SCRIPTS.append(source)
    return f"EVALSHA {hashlib.sha1(source.encode()).hexdigest()} {arguments}"


def batch_of(command):
    return "POST", "/batch", {"commands": [command.split()]}


class Trial:
    """A side's scratch servers, with nothing but a feature's entries."""

    def __init__(self, feature, side, setting):
        self.feature, self.side, self.setting = feature, side, setting
        self.is_ours = isinstance(side, Zcache)
        self.nodes = side.scratch_cluster.roles() if setting.clustered else [side.scratch_node]
        self.leader = self.nodes[0]
        self.waits = setting.clustered and feature.writes and not self.is_ours
        self.cache = feature.cache and (feature.cache[0] if self.is_ours else 1)
        setup = [("FLUSHALL",)]
        if self.is_ours:
            setup += [feature.setup, feature.cache and ("ZC.CACHE", "CREATE", *feature.cache)]
        else:
            setup += [("SCRIPT", "LOAD", source) for source in SCRIPTS]
        setup += [*self.selection, *self.each_key(feature.holds)]
        setup += [("WAIT", 2, 0)] * (setting.clustered and not self.is_ours)
        with self.leader.connect() as connection:
            check(connection.pipeline([*filter(None, setup)]))

    @property
    def selection(self):
        return [("SELECT", self.cache)] if self.cache else []

    def fill_in(self, words, number=0):
        blanks = {"{key}": self.setting.key(number), "{value}": self.setting.value}
        return [blanks.get(word, word) for word in words]

    def each_key(self, command):
        return [self.fill_in(command.split(), number) for number in range(self.feature.keys)]

    def nodes_cpu_s(self):
        return sum(map(drivers.cpu_s, self.nodes))

    def rate(self, action, client_cpu_s=lambda: 0):
        """Repeats `action` for a round."""
        before_s = self.nodes_cpu_s() + client_cpu_s()
        end, count = time.monotonic() + ROUND_MS / 1000, 0
        while not count or time.monotonic() < end:
            action()
            count += 1
        return count / (self.nodes_cpu_s() + client_cpu_s() - before_s)

    def run_cli(self, *words, **options):
        if self.is_ours:
            start = ["zcache", "--nodes", self.leader.address, "--cache", self.cache or "default"]
        else:
            program = Path(self.side.program).with_name("valkey-cli")
            start = [program, "-e", "-p", self.leader.port, "-n", self.cache or 0]
        done = self.side.lab.run(*start, *words, text=False, **options)
        assert done.returncode == 0, done
        return done.stdout

    def cli_rate(self, *words, **options):
        return self.rate(lambda: self.run_cli(*words, **options), children_cpu_s)


@contextlib.contextmanager
def on_one_core(side):
    """This process, what it starts, and the scratch servers. Waking another core costs as much as
    a request does, so where the scheduler puts them would decide a short round."""
    pids = [0, side.scratch_node.pid, *(node.pid for node in side.scratch_cluster.nodes)]
    cores = os.sched_getaffinity(0)
    try:
        for pid in pids:
            os.sched_setaffinity(pid, {max(cores)})
        yield
    finally:
        os.sched_setaffinity(0, cores)


def check(replies):
    assert not any(isinstance(reply, ReplyError) for reply in replies), replies


def children_cpu_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def interface(function):
    def measure(feature, side, setting):
        if isinstance(side, Zcache) or feature.peer:
            return function(Trial(feature, side, setting))
        return None

    return measure


def through_library(trial, method, depth, in_flight=1):
    """hiredis sends all that is in flight as one pipeline."""
    feature = trial.feature
    options = {"request": feature.library, "method": method, "connections": in_flight}
    if not trial.is_ours:
        options = {"request": feature.peer, "method": "wait" if trial.waits else "hiredis"}
        depth *= in_flight
    if trial.cache:
        options["cache"] = trial.cache
    words = drivers.command(
        "featureload",
        [trial.leader],
        reply=trial.setting.value,
        depth=depth,
        keys=10**11 if feature.misses else feature.keys,
        key_bytes=trial.setting.key_bytes,
        pids=",".join(str(node.pid) for node in trial.nodes),
        duration_ms=ROUND_MS,
        **options,
    )
    report = drivers.run(words)
    assert report["misses"] == report["ops"] * feature.misses, report
    return report["ops_per_all_cpu_s"]


@interface
def blocking(trial):
    return through_library(trial, "blocking", 1)


@interface
def batch(trial):
    return through_library(trial, "blocking", 32)


@interface
def asynchronous(trial):
    return through_library(trial, "async", 32, in_flight=8)


def http_request(trial, method, path, body="", *headers):
    key, value = trial.setting.key(0), trial.setting.value
    within = f"/v1/caches/{trial.cache or 'default'}"
    path = (path if path.startswith("/v1/") else within + path).format(key=key)
    if isinstance(body, dict):
        body = json.dumps(body).replace('"{value}"', json.dumps(value)).replace("{key}", key)
    body = body.replace("{value}", value)
    tag = headers and trial.leader.http("GET", path).headers["ETag"]
    lines = [f"{method} {path} HTTP/1.1", "Host: 127.0.0.1", f"Content-Length: {len(body)}"]
    return "\r\n".join([*lines, *(each.format(tag=tag) for each in headers), "", body]).encode()


def peer_commands(trial):
    return [trial.fill_in(trial.feature.peer.split()), *[("WAIT", 2, 0)] * trial.waits]


@interface
def http(trial):
    """One request at a time, on one key. The client is neither side's own, and does not count."""
    if not trial.is_ours:
        commands = peer_commands(trial)
        with trial.leader.connect() as connection:
            connection.pipeline(trial.selection)
            return trial.rate(lambda: check(connection.pipeline(commands)))
    request = http_request(trial, *trial.feature.http)

    def ask():
        connection.sock.sendall(request)
        with contextlib.closing(HTTPResponse(connection.sock)) as response:
            response.begin()
            body = response.read()
        assert response.status in (200, 204) and b'"error"' not in body, body

    with trial.leader.connect_http() as connection:
        connection.connect()
        return trial.rate(ask)


@interface
def cli(trial):
    """valkey-cli sends one command, so it does not wait for the replicas."""
    words = trial.feature.cli if trial.is_ours else trial.feature.peer.split()
    return trial.cli_rate(*trial.fill_in(words))


def whole_cache(side, setting):
    keys = WHOLE_CACHE_BYTES // (setting.key_bytes + setting.value_bytes + 100)
    trial = Trial(Feature("", keys=keys), side, setting)
    return trial, keys


def cli_scan(side, setting):
    trial, keys = whole_cache(side, setting)
    words = ["scan"] if trial.is_ours else ["--scan", "--count", 1000]
    assert trial.run_cli(*words).count(b"\n") == keys
    return keys * trial.cli_rate(*words)


def as_resp(commands):
    return b"".join(encode(*words) for words in commands)


def cli_dump(side, setting):
    trial, keys = whole_cache(side, setting)
    if not trial.is_ours:
        return keys * trial.cli_rate("--pipe", input=as_resp(trial.each_key("GET {key}")))
    assert trial.run_cli("dump").count(b"\n") == keys
    return keys * trial.cli_rate("dump")


def cli_load(side, setting):
    trial, keys = whole_cache(side, setting)
    if trial.is_ours:
        return keys * trial.cli_rate("load", "-", input=trial.run_cli("dump"))
    commands = [*trial.each_key(STRING), *[("WAIT", 2, 0)] * setting.clustered]
    return keys * trial.cli_rate("--pipe", input=as_resp(commands))
