"""The short set of faults, which needs no root. tests/faults has the rest."""

import re
import time

import pytest
from harness import ReplyError, stays_true, wait_until
from harness.native import Frame, NativeConnection, request


def test_one_survivor_serves_after_two_leaders_are_killed_in_turn(lab, cluster):
    first, second, survivor = cluster.roles()
    epoch = cluster.epoch()
    survivor.fill(1000, "kept")
    with lab.workload(cluster) as load:
        for leader, successor in ((first, second), (second, survivor)):
            load.excuse(leader)
            leader.kill()
            load.wait_for_progress()
            assert cluster.leader() is successor
            assert len(re.findall(f"leading epoch .*{leader.id}", successor.log())) == 1
    assert survivor.values(1000) == [b"kept"] * 1000
    assert cluster.epoch() == epoch + 2


def test_a_joiner_copies_everything_while_the_cluster_serves(lab, cluster):
    cluster.leader().fill(30_000, bytes(1000))
    with lab.workload(cluster, pause_us=0) as load:
        joiner = cluster.add()
        cluster.wait_for_sync()
        load.wait_for_progress()
    cluster.wait_for_equal_copies()
    counters = joiner.values(16, prefix="history:")
    cluster.kill_all_but(joiner)
    assert set(joiner.values(30_000)) == {bytes(1000)}
    assert joiner.values(16, prefix="history:") == counters


def test_a_leader_that_is_killed_and_restarted_at_once_loses_nothing(lab, cluster):
    leader = cluster.leader()
    with lab.workload(cluster) as load:
        load.excuse(leader)
        leader.kill()
        leader.start()
        assert cluster.leader() is not leader
    assert len(cluster.candidates()) == 3


def test_a_thawed_leader_answers_waiting_requests_with_the_new_leaders_data(lab, cluster):
    old, successor, other = cluster.roles()
    epoch = cluster.epoch()
    old.call("SET", "k", 1)
    with lab.workload(cluster) as load, old.connect() as reader, old.connect() as writer:
        assert reader.call("PING") == writer.call("PING") == "PONG"
        old.freeze()
        other.call("MSET", "k", 2, "n", 10)
        reader.send("GET", "k")
        writer.send("INCR", "n")
        load.wait_for_progress(successor, other)
        old.thaw()
        assert (reader.read(), writer.read()) == (b"2", 11)
        assert cluster.leader() is successor
    assert cluster.epoch() == epoch + 1


def test_an_idle_leader_that_thaws_cut_off_gives_no_stale_answer(zookeeper, lab):
    # Under load its unconfirmed writes would hold the read back. Here only the lease can.
    cluster = lab.cluster(zookeeper, size=1, start=False)
    (old,) = cluster.nodes
    links = lab.forwarder(old), lab.forwarder(zookeeper)
    old.flags |= {"advertise": links[0].address, "zookeeper": links[1].address}
    cluster.start()
    successor = cluster.add()
    assert cluster.leader() is old
    with old.connect() as reader:
        reader.call("SET", "k", "old")
        for link in links:
            link.stall()
        old.freeze()
        successor.call("SET", "k", "new")
        reader.send("GET", "k")
        old.thaw()
        time.sleep(0.2)
        for link in links:
            link.heal()
        assert reader.read() == b"new"


def test_a_thawed_follower_gives_no_stale_answer_and_moves_no_leader(lab, cluster):
    leader, follower, other = cluster.roles()
    epoch = cluster.epoch()
    with lab.workload(cluster), follower.connect() as reader:
        reader.call("SET", "k", "old")
        follower.freeze()
        cluster.wait_for_sync([leader, other])
        other.call("SET", "k", "new")
        reader.send("GET", "k")
        follower.thaw()
        assert reader.read() == b"new"
        cluster.wait_for_sync()
    assert cluster.epoch() == epoch


def test_a_rolling_restart_shows_errors_only_to_resp_clients_of_the_stopped_node(lab, cluster):
    leader, follower, witness = cluster.roles()
    with lab.workload(cluster) as load:
        for node in (leader, follower, leader):
            load.excuse(node)
            node.stop()
            load.wait_for_progress()
            cluster.start()
    assert cluster.leader() is witness


def test_a_resent_increment_counts_once_across_a_full_copy_and_failovers(cluster):
    with NativeConnection(cluster.leader()) as connection:
        ticket = connection.ticket(session=77)
        assert connection.increment(ticket, b"n") == 1
    joiner = cluster.add()
    cluster.kill_all_but(joiner)
    with NativeConnection(joiner) as connection:
        assert connection.increment(ticket, b"n") == 1
    assert joiner.call("GET", "n") == b"1"


@pytest.mark.parametrize("size", [100, 100_000, 1_000_000])
def test_a_standalone_node_gives_a_resent_batch_its_first_reads(lab, size):
    node, old, new = lab.node(), b"o" * size, b"n" * size
    node.call("SET", "k", old)
    words = [b"GET", b"k", b"SET", b"k", new]
    for session, first_read in ((77, old), (78, new), (77, old)):
        with NativeConnection(node) as connection:
            ticket = connection.ticket(session)
            connection.socket.sendall(request(ticket, *words, shape=[2, 3, 1, 3, 3, 1, size]))
            connection.expect(Frame.RESPONSE)
            assert connection.payload == first_read + b"OK"


def test_nodes_serve_through_an_outage_and_a_wipe_of_zookeeper(lab):
    zookeeper = lab.zookeeper()
    cluster = lab.cluster(zookeeper, session_timeout="1s")
    leader, epoch = cluster.leader(), cluster.epoch()
    with lab.workload(cluster) as load:
        zookeeper.wipe()
        wait_until(lambda: leader.status()["zookeeper"] == "disconnected", "the outage to show")
        time.sleep(1.5)
        load.wait_for_progress()
        zookeeper.start()
        cluster.wait_for_znodes()
        assert (cluster.leader(), cluster.epoch()) == (leader, epoch)

        load.excuse(leader)
        leader.kill()


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_the_cluster_comes_back_empty_after_all_nodes_restart(cluster, end):
    epoch = cluster.epoch()
    cluster.leader().call("SET", "k", "v")
    for node in cluster.roles():
        getattr(node, end)()
    assert cluster.start().leader().call("GET", "k") is None
    assert cluster.epoch() > epoch


def test_a_node_that_missed_writes_never_leads_until_the_operator_resets(zookeeper, lab):
    cluster = lab.cluster(zookeeper, size=2, request_timeout="3s")
    old, last = cluster.roles()
    old.call("SET", "k", "old")
    old.freeze()
    last.call("SET", "k", "new")
    last.kill()
    old.thaw()
    assert "zcache cluster reset" in old.stays_without_leader(1)
    with pytest.raises(ReplyError, match="^CLUSTERDOWN "):
        old.call("SET", "k", "refused")
    assert lab.run("zcache", "--nodes", old.address, "status").returncode == 3

    reset = lab.run("zcache", "--nodes", old.address, "cluster", "reset")
    assert reset.returncode == 0, reset.stderr
    assert cluster.start().leader() is old
    assert last.call("GET", "k") is None


def test_a_reset_of_a_serving_cluster_must_be_forced(cluster):
    leader, follower, _ = cluster.roles()
    leader.call("SET", "k", "v")
    with pytest.raises(ReplyError):
        follower.call("ZC.RESET")
    stays_true(lambda: follower.call("GET", "k") == b"v", "the data is there", 0.3)

    assert follower.call("ZC.RESET", "FORCE") == "OK"
    assert [node.call("GET", "k") for node in cluster.nodes] == [None] * 3
    assert cluster.wait_for_equal_copies() == 0
