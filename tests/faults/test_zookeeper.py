"""ZooKeeper stops, forgets, moves, and loses requests and replies."""

import random
import time

import pytest
from harness import ReplyError, wait_until
from zookeeper_proxy import Proxies, enqueues, removes, writes_view

FATES = ["request lost", "reply lost", "delivered late", "sender killed"]


@pytest.fixture
def cluster(lab):
    """Not started, on a ZooKeeper of its own."""
    return lab.cluster(lab.zookeeper(), start=False, session_timeout="4s")


def wipe(cluster):
    cluster.zookeeper.wipe()
    cluster.zookeeper.start()


def start_with_one_absent(cluster):
    absent = cluster.start().followers()[-1]
    absent.stop()
    return absent


def settle(trap, fate, load=None):
    sender = trap.wait()
    if fate == "delivered late":
        time.sleep(1.5)
    if fate == "sender killed":
        if load:
            load.excuse(sender)
        sender.kill()
    trap.release(deliver=fate != "request lost")


@pytest.mark.parametrize("fate", FATES)
def test_a_founding_in_doubt_makes_one_cluster(lab, cluster, fate):
    trap = Proxies(cluster).trap(writes_view)
    for node in cluster.nodes:
        node.start()
    settle(trap, fate)
    with lab.workload(cluster.start()):
        cluster.wait_for_znodes()


@pytest.mark.parametrize("fate", FATES)
@pytest.mark.parametrize(
    ("victim", "request_kind"),
    [(0, writes_view), (0, removes), (1, writes_view)],
    ids=["takeover", "removal of the leader's znode", "drop"],
)
def test_a_change_after_a_crash_is_in_doubt(lab, cluster, victim, request_kind, fate):
    proxies = Proxies(cluster)
    victim = cluster.start().roles()[victim]
    with lab.workload(cluster) as load:
        trap = proxies.trap(request_kind)
        load.excuse(victim)
        victim.kill()
        settle(trap, fate, load)
        load.wait_for_progress()
        cluster.start()


@pytest.mark.parametrize("fate", FATES)
def test_an_add_is_in_doubt(lab, cluster, fate):
    proxies = Proxies(cluster)
    joiner = start_with_one_absent(cluster)
    with lab.workload(cluster, nodes=cluster.roles()) as load:
        trap = proxies.trap(writes_view)
        joiner.start()
        settle(trap, fate, load)
        cluster.wait_for_sync()
        load.wait_for_progress()
        load.excuse(*cluster.nodes)
        cluster.kill_all_but(joiner)


@pytest.mark.parametrize("fate", FATES)
def test_a_reset_is_in_doubt(lab, cluster, fate):
    proxies = Proxies(cluster)
    with lab.workload(cluster.start()) as load:
        load.expect_reset()
        for node in cluster.nodes:
            node.freeze()
        for node in cluster.nodes:
            node.kill()
        trap = proxies.trap(writes_view)
        for node in cluster.nodes:
            node.start()
        settle(trap, fate)
        cluster.start()


@pytest.mark.parametrize("fate", FATES[:3])
def test_the_last_members_farewell_is_in_doubt(cluster, fate):
    proxies = Proxies(cluster)
    last = cluster.start().leader()
    cluster.kill_all_but(last)
    last.call("SET", "k", "v")
    trap = proxies.trap(writes_view)
    last.terminate()
    settle(trap, fate)
    last.wait_for_clean_exit()
    assert cluster.start().leader().call("GET", "k") is None


@pytest.mark.parametrize("fate", FATES)
def test_recreating_the_view_after_a_wipe_is_in_doubt(lab, cluster, fate):
    def creates_view_under_its_parent(request):
        parent = f"/zcache/{cluster.name}"
        return writes_view(request) and cluster.zookeeper.children(parent) is not None

    proxies = Proxies(cluster)
    with lab.workload(cluster.start()) as load:
        trap = proxies.trap(creates_view_under_its_parent)
        wipe(cluster)
        settle(trap, fate, load)
        cluster.start().wait_for_znodes()


def test_a_hundred_dropped_links_leave_one_leader_and_no_orphan_znode(lab, cluster):
    proxies = Proxies(cluster)
    choose = random.Random(1).choice
    with lab.workload(cluster.start()) as load:
        for _ in range(5):
            restarted = choose(cluster.nodes)
            load.excuse(restarted)
            restarted.stop()
            trap = proxies.trap(enqueues)
            restarted.start()
            settle(trap, "reply lost")
            for _ in range(20):
                choose(list(proxies.values())).drop_connections()
                time.sleep(0.05)
            cluster.wait_for_sync()
            cluster.wait_for_znodes()


@pytest.mark.parametrize("fault", ["freeze", "kill"])
def test_an_outage_past_the_session_timeout_goes_unnoticed(lab, cluster, fault):
    zookeeper = cluster.zookeeper
    with lab.workload(cluster.start()) as load:
        getattr(zookeeper, fault)()
        time.sleep(7)
        load.wait_for_progress()
        zookeeper.thaw() if fault == "freeze" else zookeeper.start()
        cluster.wait_for_znodes()
        leader = cluster.leader()
        load.excuse(leader)
        leader.kill()


def test_a_follower_that_dies_during_an_outage_stops_service_only_until_it_ends(lab, cluster):
    leader, follower, _ = cluster.start().roles()
    with lab.workload(cluster) as load:
        load.excuse(*cluster.nodes)
        cluster.zookeeper.kill()
        follower.kill()
        time.sleep(6)
        assert "ZooKeeper" in leader.status()["waiting_for"]
        cluster.zookeeper.start()
        load.wait_for_progress()
        cluster.start()


def test_expired_sessions_are_replaced_unnoticed(lab, cluster):
    proxies = Proxies(cluster)
    with lab.workload(cluster.start()) as load:
        for proxy in proxies.values():
            proxy.refuse()
        wait_until(lambda: cluster.candidates() == [], "all sessions to expire")
        load.wait_for_progress()
        for node in reversed(cluster.nodes):
            proxies[node].heal()
        cluster.wait_for_znodes()
        cluster.wait_for_sync()


def test_a_node_cut_off_from_zookeeper_refuses_to_answer_after_a_failover(lab):
    cluster = lab.cluster(lab.zookeeper(), start=False, request_timeout="1s")
    proxies = Proxies(cluster)
    old, cut_off, successor = cluster.start().roles()
    assert cut_off.call("SET", "key", "old") == "OK"
    proxies[cut_off].refuse()
    old.kill()
    cluster.wait_for_sync([successor])
    assert successor.call("SET", "key", "new") == "OK"

    with pytest.raises(ReplyError, match="^CLUSTERDOWN "):
        cut_off.call("GET", "key")
    assert cut_off.http("GET", "/readyz").status == 503
    assert "ZooKeeper" in cut_off.stays_without_leader(0.2)

    proxies[cut_off].heal()
    cluster.wait_for_sync()
    assert cut_off.call("GET", "key") == b"new"


def test_a_deposed_leader_that_thaws_after_a_wipe_does_not_return(lab, cluster):
    old, *followers = cluster.start().roles()
    with lab.workload(cluster) as load:
        load.excuse(old)
        old.freeze()
        leader = cluster.wait_for_sync(followers)
        load.wait_for_progress(*followers)
        cluster.zookeeper.wipe()
        old.thaw()
        cluster.zookeeper.start()
        assert cluster.leader() is leader


@pytest.mark.parametrize("applied", [False, True], ids=["not applied", "applied"])
def test_a_wipe_with_an_add_in_doubt(lab, cluster, applied):
    proxies = Proxies(cluster)
    joiner = start_with_one_absent(cluster)
    with lab.workload(cluster, nodes=cluster.roles()) as load:
        trap = proxies.trap(writes_view)
        joiner.start()
        leader = trap.wait()
        trap.release(deliver=applied, reconnect=False)
        wipe(cluster)
        proxies[leader].heal()
        cluster.wait_for_znodes()
        load.excuse(*cluster.nodes)
        cluster.kill_all_but(joiner)


def test_a_wipe_just_after_a_reset(lab, cluster):
    with lab.workload(cluster.start()) as load:
        load.expect_reset()
        assert cluster.followers()[0].call("ZC.RESET", "FORCE") == "OK"
        wipe(cluster)
        cluster.wait_for_znodes()
        cluster.wait_for_sync()


def test_a_node_that_restarts_during_a_wipe_founds_no_second_cluster(lab, cluster):
    leader, _, restarted = cluster.start().roles()
    with lab.workload(cluster) as load:
        load.excuse(restarted)
        restarted.stop()
        cluster.wait_for_sync()
        cluster.zookeeper.wipe()
        restarted.start()
        cluster.zookeeper.start()
        assert cluster.leader() is leader


def test_after_a_wipe_and_a_members_death_only_the_operator_resets(lab, cluster):
    leader, survivor, _ = cluster.start().roles()
    with lab.workload(cluster) as load:
        load.excuse_all()
        cluster.zookeeper.wipe()
        leader.kill()
        cluster.zookeeper.start()
        leader.start()
        wait_until(lambda: len(cluster.candidates() or ()) == 3, "all nodes to register")
        assert "zcache cluster reset" in survivor.stays_without_leader(3)
        load.expect_reset()
        reset = lab.run("zcache", "--nodes", cluster.addresses, "cluster", "reset")
        assert reset.returncode == 0, reset.stderr
        cluster.wait_for_sync()


def test_nodes_follow_a_zookeeper_name_that_appears_late_and_then_moves(lab, network):
    (old,), (new,) = network.zookeepers(), network.zookeepers()
    hosts = lab.folder / "hosts"
    hosts.write_text("")
    cluster = network.cluster(zookeepers=[old], start=False)
    own_hosts_file = f'mount --bind {hosts} /etc/hosts && exec "$@"'
    for node in cluster.nodes:
        node.launcher = [*node.launcher, "unshare", "--mount", "sh", "-c", own_hosts_file, "sh"]
        node.flags["zookeeper"] = f"zookeeper.test:{old.port}"
        assert "ZooKeeper" in node.start().stays_without_leader(0.3)

    hosts.write_text(f"{old.host} zookeeper.test\n")
    leader = cluster.leader()
    with lab.workload(cluster) as load:
        old.kill()
        hosts.write_text(f"{new.host} zookeeper.test\n")
        cluster.zookeeper = new
        cluster.wait_for_znodes()
        load.excuse(leader)
        leader.kill()
