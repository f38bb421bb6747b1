"""Links fail: one way and both ways, by silence, by reset, and now and then."""

import time

import pytest
from harness import LIBRARY, stays_true
from network import RESET, SILENCE, flaky

FAULTS = {"silence": SILENCE, "reset": RESET}
FAULT_DURATION_S = 4  # past every timer that suspects a node

# Places in Cluster.roles: (from, to).
LINKS = {
    "leader to successor": [(0, 1)],
    "successor to leader": [(1, 0)],
    "leader and successor": [(0, 1), (1, 0)],
    "leader to last": [(0, 2)],
    "last to leader": [(2, 0)],
    "leader and last": [(0, 2), (2, 0)],
    "the followers": [(1, 2), (2, 1)],
}


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("fault", FAULTS)
def test_one_bad_link_does_not_move_the_leader(lab, network, fault, link):
    cluster = network.cluster()
    roles, epoch = cluster.roles(), cluster.epoch()
    ends = {roles[place] for place in LINKS[link][0]}
    stranded = ends - {roles[0]} if roles[0] in ends else set()
    with lab.workload(cluster) as load:
        load.excuse(*stranded)
        for source, target in LINKS[link]:
            network.block(roles[source], roles[target], FAULTS[fault])
        time.sleep(FAULT_DURATION_S)
        load.wait_for_progress(*set(roles) - stranded)
        network.heal()
        assert cluster.leader() is roles[0]
    assert cluster.epoch() == epoch


@pytest.mark.parametrize("percent", [10, 40])
def test_a_flaky_link_causes_no_flapping(lab, network, percent):
    cluster = network.cluster()
    leader, follower, other = cluster.roles()
    epoch = cluster.epoch()
    with lab.workload(cluster) as load:
        load.excuse(follower)
        network.cut(leader, [follower], flaky(percent))
        time.sleep(10)
        network.heal()
        cluster.wait_for_sync(timeout_s=60)
    assert (cluster.leader(), cluster.epoch()) == (leader, epoch)


@pytest.mark.parametrize("direction", ["in", "out", "both"])
def test_a_leader_that_is_silent_to_both_followers_is_replaced_once(lab, network, direction):
    cluster = network.cluster()
    old, *followers = cluster.roles()
    epoch = cluster.epoch()
    with lab.workload(cluster) as load:
        load.excuse(old)
        for follower in followers:
            if direction != "out":
                network.block(follower, old)
            if direction != "in":
                network.block(old, follower)
        cluster.wait_for_sync(followers)
        time.sleep(FAULT_DURATION_S)
        load.wait_for_progress(*followers)
        network.heal()
        assert cluster.leader() in followers
    assert cluster.epoch() == epoch + 1


def test_a_leader_whose_peer_links_are_all_reset_leaves_one_side_serving(lab, network):
    cluster = network.cluster()
    leader, *followers = cluster.roles()
    epoch = cluster.epoch()
    with lab.workload(cluster) as load:
        load.excuse(*cluster.nodes)
        network.cut(leader, followers, RESET)
        time.sleep(FAULT_DURATION_S)
        load.wait_for_progress(LIBRARY)
        network.heal()
    assert cluster.epoch() <= epoch + 1


@pytest.mark.parametrize("fault", FAULTS)
def test_an_isolated_leader_answers_nothing_through_two_quick_elections(lab, network, fault):
    cluster = network.cluster()
    old, second, third = cluster.roles()
    with lab.workload(cluster) as load:
        load.excuse(old, second)
        network.cut(old, [cluster.zookeeper, second, third], FAULTS[fault])
        second.call("SET", "k", "v")
        second.stop()
        load.wait_for_progress(third)
        network.heal()


@pytest.mark.parametrize("fault", FAULTS)
def test_an_isolated_idle_leader_gives_no_stale_answer(network, fault):
    # Under load its unconfirmed writes would hold the read back. Here only the lease can.
    cluster = network.cluster()
    old, second, third = cluster.roles()
    with old.connect() as reader:
        reader.call("SET", "k", "old")
        network.cut(old, [cluster.zookeeper, second, third], FAULTS[fault])
        second.call("SET", "k", "newer")
        second.terminate()
        third.call("SET", "k", "newest")
        reader.send("GET", "k")
        second.wait_for_clean_exit()
        network.heal()
        assert reader.read() == b"newest"


def test_clients_do_not_notice_a_node_losing_only_zookeeper(lab, network):
    cluster = network.cluster(session_timeout="1s")
    leader, *followers = cluster.roles()
    with lab.workload(cluster) as load:
        for node in (followers[0], leader):
            network.cut(node, [cluster.zookeeper])
            time.sleep(FAULT_DURATION_S)
            load.wait_for_progress()
            network.heal()
            cluster.wait_for_znodes()
            cluster.wait_for_sync()


@pytest.mark.parametrize("holder", [1, 2], ids=["the successor holds it", "the last holds it"])
def test_the_leader_dies_when_only_one_follower_holds_an_entry(lab, network, holder):
    cluster = network.cluster(failure_timeout="4s")
    roles = cluster.roles()
    leader, successor, last = roles
    with lab.workload(cluster) as load, leader.connect() as writer:
        load.excuse(leader, successor)
        network.block(leader, roles[3 - holder])
        writer.send("SET", "unacknowledged", "x")
        time.sleep(0.1)
        leader.kill()
        network.heal()
        assert writer.read_until_closed() == b""
        assert cluster.leader() is successor
        seen = successor.call("GET", "unacknowledged")
        assert seen == (b"x" if holder == 1 else None)
        load.wait_for_progress()
        successor.kill()
        assert last.call("GET", "unacknowledged") == seen


def test_a_restarted_member_does_not_reset_while_the_other_is_cut_off(lab, network):
    cluster = network.cluster(size=2)
    restarted, cut_off = cluster.roles()
    with lab.workload(cluster) as load:
        load.excuse_all()
        network.cut(cut_off, [cluster.zookeeper])
        restarted.kill()
        network.cut(cut_off, [restarted], RESET)
        assert cut_off.id in restarted.start().stays_without_leader(8)
        network.heal()
        assert cluster.leader() is cut_off


def test_reset_after_gives_up_on_a_cut_off_member_and_leaves_one_leader(lab, network):
    cluster = network.cluster(size=2, reset_after="2s")
    cut_off, restarted = cluster.roles()
    cut_off.call("SET", "k", "old")
    with lab.workload(cluster) as load:
        load.expect_reset()
        network.cut(cut_off, [cluster.zookeeper, restarted])
        restarted.kill()
        restarted.start()
        cluster.wait_for_sync([restarted])
        load.wait_for_progress(restarted)
        network.heal()
        stays_true(lambda: cut_off.call("GET", "k") is None, "the old value is gone", 1)
        assert cluster.leader() is restarted


def test_a_node_returns_under_its_id_at_another_address(lab, network):
    cluster = network.cluster(start=False)
    for node in cluster.nodes:
        node.flags["node_id"] = node.name
    moved = cluster.start().leader()
    moved.call("SET", "k", "v")
    with lab.workload(cluster, nodes=cluster.followers()):
        moved.kill()
        network.move(moved)
        cluster.start()
    assert moved.figures()["address"] == moved.address
    cluster.kill_all_but(moved)
    assert moved.call("GET", "k") == b"v"


def test_a_partition_that_also_splits_a_zookeeper_ensemble(lab, network):
    servers = network.zookeepers(3)
    cluster = network.cluster(zookeepers=servers, request_timeout="20s")
    old, *followers = cluster.roles()
    minority = next(server for server in servers if server.mode() == "leader")
    majority = [*followers, *(server for server in servers if server is not minority)]
    with lab.workload(cluster) as load:
        load.excuse(old)
        network.cut(minority, majority)
        network.cut(old, majority)
        cluster.wait_for_sync(followers, timeout_s=60)
        load.wait_for_progress(*followers)
        network.heal()
        leader = cluster.leader()
        assert leader in followers

        load.excuse(leader)
        majority[-1].kill()
        leader.kill()
