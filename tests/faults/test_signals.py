"""Nodes are killed, frozen, stopped and restarted under load."""

import itertools
import threading
import time

import pytest
from harness import LIBRARY, wait_until
from harness.native import Frame, NativeConnection, request

MIB = 1 << 20
VICTIMS = {"leader": [0], "follower": [1], "both followers": [1, 2]}
VICTIMS |= {"leader and successor": [0, 1], "leader and last": [0, 2]}


@pytest.mark.parametrize("victims", VICTIMS)
@pytest.mark.parametrize("fault", ["kill", "freeze", "terminate"])
def test_survivors_serve_without_error_and_victims_return(zookeeper, lab, fault, victims):
    # So long a session shows that no failover waits for it.
    cluster = lab.cluster(zookeeper, session_timeout="20s")
    roles, epoch = cluster.roles(), cluster.epoch()
    victims = [roles[place] for place in VICTIMS[victims]]
    survivors = [node for node in roles if node not in victims]
    with lab.workload(cluster) as load:
        load.excuse(*(victims if fault != "freeze" else ()))
        for victim in victims:
            getattr(victim, fault)()
        for victim in victims if fault == "terminate" else ():
            victim.wait_for_clean_exit()
        load.wait_for_progress(*survivors)
        leader = cluster.wait_for_sync(survivors)

        for victim in victims:
            victim.thaw() if fault == "freeze" else victim.start()
        assert cluster.leader() is leader
    assert cluster.epoch() - epoch <= (len(victims) if roles[0] in victims else 0)
    assert all(
        load.final_figures[client]["longest_gap_ms"] < 10_000 for client in (LIBRARY, leader)
    )


def test_a_counter_rises_strictly_through_twenty_planned_handovers(lab, cluster):
    epoch = cluster.epoch()
    with lab.workload(cluster) as load:
        load.excuse(*cluster.nodes)
        for count in range(1, 21):
            leader, _, last = cluster.roles()
            leader.terminate()
            assert last.call("INCR", "n") == count
            leader.wait_for_clean_exit()
            cluster.start()
    assert cluster.epoch() == epoch + 20


def test_a_leader_killed_just_after_its_reply_loses_nothing_to_a_later_joiner(lab, cluster):
    with lab.workload(cluster) as load:
        for count in range(1, 6):
            leader = cluster.leader()
            load.excuse(leader)
            assert leader.call("INCR", "n") == count
            leader.kill()
            cluster.start()


def wait_for_part_of_a_copy(node):
    before = node.resident_bytes()
    deadline = time.monotonic() + 30
    while node.resident_bytes() < before + 16 * MIB:
        assert time.monotonic() < deadline, f"{node} got no copy"


@pytest.mark.parametrize("copier", ["a joiner", "the old leader"])
def test_the_leader_is_killed_during_a_full_copy(lab, cluster, copier):
    cluster.leader().fill(20_000, bytes(10_000))
    with lab.workload(cluster) as load:
        if copier == "a joiner":
            node = cluster.add(start=False)
        else:
            node = cluster.leader()
            load.excuse(node)
            node.kill()
        leader = cluster.leader()
        wait_for_part_of_a_copy(node.start())
        node.freeze()
        load.excuse(leader)
        leader.kill()
        node.thaw()
        assert cluster.leader() is not node
    cluster.kill_all_but(node)
    assert node.call("DBSIZE") >= 20_000
    assert set(node.values(20_000)) == {bytes(10_000)}


def test_a_gigabyte_is_copied_under_full_write_load(zookeeper, lab):
    cluster = lab.cluster(zookeeper, size=2, max_memory="2g")
    leader, epoch = cluster.leader(), cluster.epoch()
    leader.fill(100_000, bytes(10_000))
    joined = threading.Event()

    def overwrite():
        while not joined.is_set():
            leader.fill(2000, b"w" * 10_000)

    writer = threading.Thread(target=overwrite)
    with lab.workload(cluster):
        writer.start()
        try:
            joiner = cluster.add()
            cluster.wait_for_sync(timeout_s=120)
        finally:
            joined.set()
            writer.join()
    assert 1 <= joiner.log().count("taking a full copy") <= 2
    assert cluster.wait_for_equal_copies() >= 100_000
    assert cluster.epoch() == epoch


def test_a_follower_that_was_briefly_away_catches_up_from_the_log(lab, cluster):
    leader, follower, other = cluster.roles()
    with lab.workload(cluster) as load:
        copies = follower.log().count("full copy")
        follower.freeze()
        cluster.wait_for_sync([leader, other])
        load.wait_for_progress(leader, other)
        follower.thaw()
        cluster.wait_for_sync()
    assert follower.log().count("full copy") == copies > 0


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_all_nodes_restart_in_every_order_and_no_old_value_returns(lab, cluster, end):
    with lab.workload(cluster) as load:
        for order in itertools.permutations(range(3)):
            roles = cluster.roles()
            load.expect_reset()
            for node in roles:
                getattr(node, end)()
            for place in order:
                roles[place].start()
            cluster.wait_for_sync()
            load.wait_for_progress()


def test_followers_restarted_within_a_lease_do_not_pass_for_members(lab, cluster):
    leader, *followers = cluster.roles()
    with lab.workload(cluster) as load:
        load.excuse(*followers)
        for follower in followers:
            follower.kill()
            follower.start(wait=False)
        cluster.wait_for_sync()
        load.excuse(leader)
        leader.kill()


def test_an_old_leader_that_returns_alone_does_not_lead_with_old_data(zookeeper, lab):
    cluster = lab.cluster(zookeeper, size=2)
    old, last = cluster.roles()
    old.stop()
    last.call("SET", "k", "new")
    last.kill()
    assert last.id in old.start().stays_without_leader(2)
    cluster.start()


def test_a_pause_past_the_clients_timeout_applies_nothing_twice(lab, cluster):
    with lab.workload(cluster, timeout_ms=300) as load:
        load.excuse_all()
        for node in cluster.nodes:
            node.freeze()
        wait_until(lambda: load.figures()[LIBRARY]["errors"] >= 6, "calls to time out")
        for node in cluster.nodes:
            node.thaw()


def test_a_resent_increment_is_not_applied_after_a_reset(cluster):
    leader = cluster.leader()
    with NativeConnection(leader) as connection:
        ticket = connection.ticket(session=77)
        assert connection.increment(ticket, b"n") == 1
    leader.call("ZC.RESET", "FORCE")
    with NativeConnection(cluster.leader()) as connection:
        assert connection.increment(ticket, b"n") == "STALE_TICKET"
    assert leader.call("GET", "n") is None


def test_a_resent_increment_is_not_applied_after_its_session_is_forgotten(cluster):
    leader, follower, _ = cluster.roles()
    with NativeConnection(leader) as connection:
        ticket = connection.ticket(session=1)
        assert connection.increment(ticket, b"n") == 1
    for first in range(2, 1_000_000, 1000):
        with NativeConnection(leader) as connection:
            tickets = map(connection.ticket, range(first, first + 1000))
            connection.socket.sendall(b"".join(request(each, b"INCR", b"x") for each in tickets))
            for _ in range(1000):
                connection.expect(Frame.RESPONSE)
            answer = connection.increment(ticket, b"n")
        if answer != 1:
            break
    assert answer == "STALE_TICKET"
    assert follower.call("GET", "n") == b"1"
