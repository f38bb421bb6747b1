"""Warm restarts of real processes. The simulator and tests/unit/disk try far more moments."""

import contextlib
import itertools
import json
import random
import shutil
import stat
import threading
import time

import pytest

NEVER = "1h"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "data"


def saving_cluster(lab, zookeeper, **flags):
    cluster = lab.cluster(zookeeper, start=False, **flags)
    for node in cluster.nodes:
        node.flags["data_dir"] = lab.folder / f"{node.name}-data"
    return cluster.start()


def stop_together(nodes):
    for node in nodes:
        node.terminate()
    for node in nodes:
        node.wait_for_clean_exit()


def kill_together(nodes):
    for node in nodes:
        node.freeze()
    for node in nodes:
        node.kill()


def caches(node):
    return {cache["name"]: cache for cache in json.loads(node.call("ZC.CACHE", "LIST"))}


def saved_node(lab, folder, count=1000):
    node = lab.node(data_dir=folder, save_interval=NEVER)
    node.call("ZC.CACHE", "CREATE", "plans")
    node.fill(count, "old")
    node.stop()
    return node


def test_a_clean_stop_keeps_definitions_entries_expiry_times_and_counts(lab, folder):
    node = lab.node(data_dir=folder, save_interval=NEVER)
    node.call("ZC.CACHE", "CREATE", "stock", "TTL-RULE", "params.ttl", "PARAM", "ttl=500")
    node.call("ZC.CACHE", "CREATE", "scratch", "SAVE", "none")
    node.fill(5000, "value")
    node.call("SET", "brief", "value", "PX", 1)
    with node.connect() as connection:
        connection.pipeline([("SELECT", "scratch"), ("SET", "key", "value")])
        connection.pipeline([("SELECT", "stock"), ("SET", "key", "{}"), *[("GET", "key")] * 7])
        expiry = connection.call("PEXPIRETIME", "key")
    node.stop()

    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert {stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()} == {0o600}
    node.start()
    assert node.values(5000) == [b"value"] * 5000
    found = caches(node)
    assert [found[name]["entries"] for name in ("default", "scratch", "stock")] == [5000, 0, 1]
    assert found["stock"]["params"] == {"ttl": 500}
    with node.connect() as connection:
        connection.call("SELECT", "stock")
        assert connection.call("ZC.HOTKEYS", 1) == [[b"key", 8]]
        assert connection.call("PEXPIRETIME", "key") == expiry


def test_kill_keeps_what_is_unchanged_since_the_save_even_just_after_a_restart(lab, folder):
    node = saved_node(lab, folder).start()
    node.call("SET", "key:0", "new")
    node.call("DEL", "key:1")
    node.call("ZC.CACHE", "CREATE", "late")
    for _ in range(2):
        node.kill()
        assert node.start().values(1000) == [None, None] + [b"old"] * 998
        assert "late" in caches(node)


def test_flags_define_the_default_cache_until_a_command_changes_the_definitions(lab, folder):
    node = lab.node(data_dir=folder)
    node.fill(100, "value")
    node.stop()
    node.flags |= {"max_entries": 10, "policy": "generational"}
    assert node.start().values(100) == [None] * 90 + [b"value"] * 10
    node.call("ZC.CACHE", "SET", "default", "MAX-ENTRIES", 20)
    node.stop()
    default = caches(node.start())["default"]
    assert (default["max_entries"], default["policy"]) == (20, "generational")
    assert "are ignored" in node.log()


class Scribbler(threading.Thread):
    """Overwrites and deletes until its node dies, and knows what each key may then hold."""

    KEYS = 3000

    def __init__(self, node, allowed, seed):
        super().__init__()
        self.connection = node.connect()
        self.allowed = allowed
        self.random = random.Random(seed)
        self.values = (f"{seed}.{number}".encode() for number in itertools.count())

    def run(self):
        with self.connection, contextlib.suppress(OSError):
            while self.write(self.random.randrange(self.KEYS // 2)):
                pass

    def write(self, number):
        value = next(self.values) if self.random.random() < 0.8 else None
        self.allowed[number].add(value)
        key = f"key:{number}"
        self.connection.send(*(("SET", key, value) if value else ("DEL", key)))
        if isinstance(self.connection.read(), Exception):
            return False
        self.allowed[number] = {value}
        return True


@pytest.mark.parametrize("alone", [True, False])
def test_kills_at_random_points_never_bring_back_an_old_value(lab, zookeeper, folder, alone):
    flags = {"save_interval": "20ms"}
    cluster = None if alone else saving_cluster(lab, zookeeper, **flags)
    nodes = cluster.nodes if cluster else [lab.node(data_dir=folder, **flags)]
    nodes[0].fill(Scribbler.KEYS, "first")
    stop_together(nodes)
    (cluster or nodes[0]).start()
    allowed = [{b"first"} for _ in range(Scribbler.KEYS)]
    chance = random.Random(4)
    for seed in range(8 if alone else 3):
        scribbler = Scribbler(chance.choice(nodes), allowed, seed)
        scribbler.start()
        time.sleep(chance.uniform(0, 0.15))
        kill_together(nodes)
        scribbler.join()

        (cluster or nodes[0]).start()
        found = nodes[0].values(Scribbler.KEYS)
        assert all(value in {None, *may} for value, may in zip(found, allowed, strict=True))
        assert found[Scribbler.KEYS // 2 :] == [b"first"] * (Scribbler.KEYS // 2)
        allowed = [{value} for value in found]


def test_a_second_process_is_refused_the_folder(lab, folder):
    node = lab.node(data_dir=folder)
    second = lab.node(start=False, data_dir=folder).start(wait=False)
    assert second.wait() == 1
    assert "another zcached is using it" in second.log()
    assert node.call("SET", "key", "value") == "OK"


@pytest.mark.parametrize("pattern", ["snapshot", "journal.*"])
def test_a_torn_file_is_named_and_the_node_starts_with_its_definitions(lab, folder, pattern):
    node = saved_node(lab, folder)
    (file,) = folder.glob(pattern)
    file.write_bytes(file.read_bytes()[:2000])
    assert node.start().values(1000) == [None] * 1000
    assert f"{file}: it is cut short" in node.log()
    assert "plans" in caches(node)


def test_a_newer_format_stops_the_node_and_is_left_alone(lab, folder):
    node = saved_node(lab, folder)
    with (folder / "snapshot").open("r+b") as snapshot:
        snapshot.seek(8)
        snapshot.write(bytes.fromhex("02000000fdffffff"))
    before = {file: file.read_bytes() for file in folder.iterdir()}
    assert node.start(wait=False).wait() == 1
    assert "the format of a newer zcached" in node.log()
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_full_disk_is_reported_and_costs_no_service_and_no_truth(lab, folder):
    node = saved_node(lab, folder)
    node.launcher = ["prlimit", f"--fsize={200 << 10}"]
    node.start()
    for _ in range(20):
        node.fill(1000, "new", prefix="other:")
    node.wait_for_log("journal..: File too large; the saved entries are given up")
    node.wait_for_log("saved 2000 entries")

    node.fill(1000, "x" * 1000, prefix="other:")
    node.call("SET", "key:0", "new")
    node.terminate()
    assert node.wait() == 1
    assert "cannot save in" in node.log()
    assert "the final save failed" in node.log()
    assert node.start().values(1000) == [None] + [b"old"] * 999


def test_a_cluster_that_stops_at_once_or_in_turn_keeps_every_entry(lab, zookeeper):
    cluster = saving_cluster(lab, zookeeper, save_interval=NEVER)
    cluster.nodes[0].call("ZC.CACHE", "CREATE", "plans")
    cluster.nodes[1].fill(2000, "value")
    stop_together(cluster.nodes)
    assert cluster.start().nodes[2].values(2000) == [b"value"] * 2000

    first, second, last = cluster.roles()
    first.stop()
    second.stop()
    last.call("SET", "key:0", "latest")
    last.stop()
    first.start()
    second.start()
    first.wait_for_log(f"waiting for {last.id} to start")
    assert first.status()["leader"] is None
    assert cluster.start().nodes[0].values(2000) == [b"latest"] + [b"value"] * 1999
    assert "plans" in caches(first)


def test_a_reset_keeps_only_definitions_and_old_files_never_come_back(lab, zookeeper):
    cluster = saving_cluster(lab, zookeeper, save_interval=NEVER)
    leader, follower, absent = cluster.roles()
    leader.call("ZC.CACHE", "CREATE", "plans")
    leader.fill(100, "old")
    absent.stop()
    assert leader.call("ZC.RESET", "FORCE") == "OK"
    cluster.wait_for_sync()
    kill_together([leader, follower])
    assert cluster.start().nodes[0].values(100) == [None] * 100
    assert "plans" in caches(absent)


def test_a_lone_nodes_files_give_a_cluster_only_definitions(lab, zookeeper, folder):
    saved_node(lab, folder)
    cluster = lab.cluster(zookeeper, size=2, start=False)
    cluster.nodes[1].flags["data_dir"] = folder
    assert cluster.start().nodes[0].values(1000) == [None] * 1000
    assert "plans" in caches(cluster.nodes[0])
    assert "was saved by a node that ran alone" in cluster.nodes[1].log()


def test_a_last_node_that_lost_its_folder_waits_for_the_others_definitions(lab, zookeeper):
    cluster = saving_cluster(lab, zookeeper, save_interval=NEVER)
    first, second, last = cluster.roles()
    first.call("ZC.CACHE", "CREATE", "plans")
    for node in (first, second, last):
        node.stop()
    shutil.rmtree(last.flags["data_dir"])
    last.start().wait_for_log("which may have saved the caches' definitions")
    assert "plans" in caches(cluster.start().leader())


def test_a_node_that_is_back_under_another_id_is_told_which_to_take(lab, zookeeper):
    cluster = saving_cluster(lab, zookeeper, save_interval=NEVER)
    *others, last = cluster.roles()
    for node in (*others, last):
        node.stop()
    former_id = last.id
    last.flags["node_id"] = "renamed"
    last.start().wait_for_log(f"restart that node with --node-id {former_id}")
