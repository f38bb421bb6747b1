"""Nodes start in any order, and say clearly why when they cannot."""

import pytest
from harness import free_port, stays_true, wait_until


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--max-memory", "12 gigs"], "--max-memory"),
        (["--max-memory", "1"], "--max-memory"),
        (["--max-memory", "99999999999999999999g"], "--max-memory"),
        (["--max-entries", "-1"], "--max-entries"),
        (["--default-ttl", "soon"], "--default-ttl"),
        (["--port", "70000"], "--port"),
        (["--cluster-size", "0"], "--cluster-size"),
        (["--cluster", "a/b", "--zookeeper", f"127.0.0.1:{free_port()}"], "--cluster"),
        (["--zookeeper", "127.0.0.1:port"], "--zookeeper"),
        (["--advertise", "127.0.0.1:port"], "--advertise"),
        (["--password-file", "/nonexistent/password"], "/nonexistent/password"),
        (["--bind", "0.0.0.0"], "--allow-anonymous"),
        (["--no-such-flag"], "--no-such-flag"),
        (["--max-memory"], "--max-memory"),
        (["stray"], "stray"),
    ],
    ids=lambda value: " ".join(value[:2]) if isinstance(value, list) else "",
)
def test_a_bad_flag_is_named_and_nothing_starts(lab, arguments, named):
    result = lab.run("zcached", *arguments, env={"ZCACHE_PORT": str(free_port())}, timeout=20)
    assert result.returncode in (1, 2)
    assert named in result.stderr


def test_help_and_version_need_no_cluster(lab):
    assert "--max-memory" in lab.run("zcached", "--help").stdout
    assert lab.run("zcached", "--version").stdout.startswith("zcached ")


def test_a_flag_beats_its_environment_variable(lab):
    env = {"ZCACHE_MAX_MEMORY": "64 M", "ZCACHE_NODE_ID": "loser"}
    assert lab.node(env=env, node_id="winner").figures()["max_memory"] == 64 << 20


def test_a_port_in_use_is_named_and_its_owner_is_unhurt(lab, node):
    result = lab.run("zcached", "--port", node.port)
    assert result.returncode == 1
    assert str(node.port) in result.stderr and "in use" in result.stderr
    assert node.call("PING") == "PONG"


def test_a_node_with_no_zookeeper_leads_itself(node):
    status = node.status()
    assert (status["leader"], status["zookeeper"]) == (node.id, "none")
    assert [(row["role"], row["in_sync"]) for row in status["nodes"]] == [("leader", True)]


def test_nodes_wait_for_zookeeper_and_for_each_other(lab):
    zookeeper = lab.zookeeper(start=False)
    cluster = lab.cluster(zookeeper, start=False)
    first, second, third = cluster.nodes
    third.start()
    assert "ZooKeeper" in third.stays_without_leader(0.2)
    assert third.status()["zookeeper"] == "disconnected"

    zookeeper.start()
    first.start()
    wait_until(lambda: len(cluster.candidates() or ()) == 2, "two nodes to register")
    assert "3" in first.stays_without_leader(0.5)

    with third.connect() as early:
        early.send("SET", "k", "v")
        second.start()
        assert early.read() == "OK"
    leader = cluster.leader()
    rows = leader.status()["nodes"]
    assert min(rows, key=lambda row: row["sequence"])["id"] == leader.id


def test_a_chroot_is_created_and_keeps_clusters_apart(zookeeper, lab):
    clusters = [lab.cluster(zookeeper, size=1, start=False, cluster="same") for _ in range(2)]
    for number, cluster in enumerate(clusters):
        cluster.nodes[0].flags["zookeeper"] += f"/teams/{number}"
        cluster.start().leader().call("SET", "team", number)
    for number, cluster in enumerate(clusters):
        assert cluster.leader().call("GET", "team") == b"%d" % number
        assert zookeeper.children(f"/teams/{number}/zcache/same") == ["election", "view"]
    assert zookeeper.children("/zcache/same") is None


def test_a_second_live_node_with_the_same_id_is_refused(lab, cluster):
    leader, follower, _ = cluster.roles()
    epoch, candidates = cluster.epoch(), cluster.candidates()
    leader.call("SET", "k", "v")
    for original in (leader, follower):
        twin = lab.node(start=False, **cluster.options, node_id=original.id).start(wait=False)
        assert twin.wait() == 1
        assert original.id in twin.log() and "--node-id" in twin.log()
    assert (cluster.epoch(), cluster.candidates()) == (epoch, candidates)
    assert follower.call("GET", "k") == b"v"


def test_behind_port_mapping_only_advertised_addresses_are_used(zookeeper, lab):
    cluster = lab.cluster(zookeeper, start=False)
    ports = {node: lab.forwarder(node) for node in cluster.nodes}
    for node, port in ports.items():
        node.flags["advertise"] = port.address
    leader, follower, _ = cluster.start().roles()
    follower.call("SET", "k", "v")
    addresses = {row["address"] for row in follower.status()["nodes"]}
    assert addresses == {port.address for port in ports.values()}
    assert ports[leader].accepted >= 2

    # The leader's published port now leads into another cluster.
    other = lab.cluster(zookeeper, size=1).leader()
    other.call("SET", "k", "foreign")
    ports[leader].target = other
    ports[leader].drop_connections()
    follower.wait_for_log(f"belongs to the cluster .{other.flags['cluster']}")
    stays_true(lambda: len(other.status()["nodes"]) == 1, "the other cluster is alone", 0.3)

    ports[leader].target = leader
    cluster.wait_for_sync()
    assert (follower.call("GET", "k"), other.call("GET", "k")) == (b"v", b"foreign")
