"""ZC.FETCH, ZC.FILL and ZC.ABANDON on three nodes."""

import contextlib
import select
import time

import pytest
from harness import Lab, wait_until

LONG = ("LEASE", 600_000)


@pytest.fixture(scope="module")
def shared(zookeeper, tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("loading")) as lab:
        yield lab.cluster(zookeeper)


@contextlib.contextmanager
def fetching(nodes, key, count):
    """Connections, spread over the nodes, that have each sent a FETCH."""
    with contextlib.ExitStack() as stack:
        callers = [stack.enter_context(nodes[i % len(nodes)].connect()) for i in range(count)]
        for caller in callers:
            caller.send("ZC.FETCH", key, *LONG)
        yield callers


def take_loader(callers):
    """Removes the one caller that has an answer, and returns it with its token."""

    def answered():
        return select.select([caller.socket for caller in callers], [], [], 0.1)[0]

    (socket,) = wait_until(answered, "a caller to get the lease")
    (loader,) = (caller for caller in callers if caller.socket is socket)
    callers.remove(loader)
    outcome, token = loader.read()
    assert outcome == b"load"
    return loader, token


def test_one_of_200_callers_loads_and_one_takes_over_when_it_dies_or_fails(shared):
    with fetching(shared.nodes, "stampede", 200) as callers:
        dead, dead_token = take_loader(callers)
        dead.close()
        failing, token = take_loader(callers)
        assert failing.call("ZC.FILL", "stampede", dead_token, "late") == 0
        assert failing.call("ZC.ABANDON", "stampede", token) == 1
        loader, token = take_loader(callers)
        assert loader.call("ZC.FILL", "stampede", token, "value") == 1
        assert [caller.read() for caller in callers] == [[b"hit", b"value"]] * 197


def test_a_waiter_takes_over_from_a_loader_that_overruns(shared):
    with shared.nodes[0].connect() as slow:
        _, late = slow.call("ZC.FETCH", "overrun", "LEASE", 100)
        outcome, token = shared.nodes[1].call("ZC.FETCH", "overrun")
        assert outcome == b"load"
        assert shared.nodes[2].call("ZC.FILL", "overrun", token, "new") == 1
        assert slow.call("ZC.FILL", "overrun", late, "old") == 0
        assert slow.call("GET", "overrun") == b"new"


def test_waiters_hear_that_there_is_no_such_key(shared):
    with fetching(shared.nodes, "missing", 9) as callers:
        loader, token = take_loader(callers)
        assert loader.call("ZC.ABANDON", "missing", token, "MISSING", 600_000) == 1
        assert [caller.read() for caller in callers] == [[b"none"]] * 8


def test_clearing_the_cache_hands_the_load_to_a_waiter(shared):
    with fetching(shared.nodes, "cleared", 3) as callers:
        overtaken, token = take_loader(callers)
        overtaken.call("FLUSHDB")
        take_loader(callers)
        assert overtaken.call("ZC.FILL", "cleared", token, "old") == 0


def test_deleting_by_prefix_overtakes_the_loads_and_misses_under_it(shared, lab):
    node = shared.followers()[0]
    with node.connect() as loader:
        keys = ["user:1", "user:2", "users"]
        tokens = {key: loader.call("ZC.FETCH", key, *LONG)[1] for key in keys}
        loader.call("ZC.ABANDON", "user:2", tokens["user:2"], "MISSING", 600_000)
        deletion = lab.run("zcache", "--nodes", node.address, "del", "--prefix", "user:")
        assert deletion.stdout == "0\n"
        assert [loader.call("ZC.FILL", key, tokens[key], "old") for key in keys] == [0, 0, 1]
        assert loader.call("ZC.FETCH", "user:2")[0] == b"load"


def test_a_processor_with_a_condition_overtakes_a_load_that_might_match(shared):
    with shared.nodes[0].connect() as loader:
        loader.call("ZC.PROCESSOR", "PUT", "idle", "return function() end")
        _, token = loader.call("ZC.FETCH", "product", *LONG)
        assert loader.call("ZC.PROCESS", "idle", "WHERE", "stock = 0") == []
        assert loader.call("ZC.FILL", "product", token, '{"stock":0}') == 0


def test_a_key_that_is_refreshed_ahead_never_misses(shared):
    lifetime = ("PX", 600_000)
    shared.nodes[0].call("SET", "hot", 0, *lifetime)
    for version in range(1, 4):
        time.sleep(0.01)
        refresher = shared.nodes[version % 3]
        with refresher.connect() as loader:
            fetch = ("ZC.FETCH", "hot", "REFRESH", 599_995, *LONG)
            outcome, token, old = loader.call(*fetch)
            assert (outcome, int(old)) == (b"refresh", version - 1)
            assert [node.call(*fetch) for node in shared.nodes] == [[b"hit", old]] * 3
            assert loader.call("ZC.FILL", "hot", token, version, *lifetime) == 1


def test_a_failover_keeps_loads_misses_and_waiters_and_refuses_what_was_overtaken(cluster):
    leader, *others = cluster.roles()
    with others[1].connect() as loader:
        keys = ["kept", "set-before", "deleted-before", "deleted-after", "missing"]
        tokens = {key: loader.call("ZC.FETCH", key, *LONG)[1] for key in keys}
        loader.call("ZC.ABANDON", "missing", tokens["missing"], "MISSING", 600_000)
        with fetching(others, "kept", 10) as waiters:
            leader.call("SET", "set-before", "new")
            leader.call("DEL", "deleted-before")
            leader.kill()
            cluster.wait_for_sync()
            others[0].call("DEL", "deleted-after")

            filled = [loader.call("ZC.FILL", key, tokens[key], "loaded") for key in keys]
            assert filled == [1, 0, 0, 0, 0]
            assert [waiter.read() for waiter in waiters] == [[b"hit", b"loaded"]] * 10
        assert loader.call("MGET", *keys) == [b"loaded", b"new", None, None, None]
        assert loader.call("ZC.FETCH", "missing") == [b"none"]


def test_a_waiter_takes_over_from_the_client_of_a_follower_that_dies(shared):
    leader, doomed, spared = shared.roles()
    with doomed.connect() as orphan, spared.connect() as bystander:
        assert orphan.call("ZC.FETCH", "orphaned", *LONG)[0] == b"load"
        assert bystander.call("ZC.FETCH", "unharmed", *LONG)[0] == b"load"
        with fetching([leader, spared], "orphaned", 2) as waiters:
            doomed.kill()
            take_loader(waiters)
        assert leader.call("ZC.FETCH", "unharmed", "NOWAIT")[0] == b"wait"
    doomed.start()
    shared.wait_for_sync()
