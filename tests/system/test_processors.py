"""Processors and their transactions: through followers, and across failovers and restarts."""

import json

import pytest
from harness import ROOT, ReplyError, wait_until
from harness.native import Frame, NativeConnection, request

PLACE_ORDER = (ROOT / "client/examples/place_order.lua").read_text()
COUNT = "return function(entry) entry:set((entry:get() or 0) + 1) return entry:get() end"


def call_in(node, cache, *words):
    with node.connect() as connection:
        connection.call("SELECT", cache)
        return connection.call(*words)


def open_shop(node):
    node.call("ZC.CACHE", "CREATE", "orders")
    node.call("ZC.CACHE", "CREATE", "customers")
    call_in(node, "customers", "SET", "{c1}", '{"balance": 100, "orders": []}')
    node.call("ZC.PROCESSOR", "PUT", "place_order", PLACE_ORDER)


def place_order(node, key, price):
    return json.loads(
        call_in(node, "orders", "ZC.PROCESS", "place_order", "KEY", key, "tea", price)
    )


def assert_only_the_first_order_stands(node):
    assert call_in(node, "orders", "KEYS", "*") == [b"{c1}:200"]
    customer = json.loads(call_in(node, "customers", "GET", "{c1}"))
    assert customer == {"balance": 70, "orders": ["{c1}:200"]}


def test_an_order_and_its_customer_change_together_or_not_at_all_on_every_node(cluster):
    leader, _, follower = cluster.roles()
    open_shop(follower)
    assert place_order(follower, "{c1}:200", 30) == {"balance": 70}
    for key, price, cause in [
        ("{c1}:200", 30, "already placed"),
        ("{c1}:201", 71, "too low"),
        ("{c2}:202", 1, "no customer"),
    ]:
        with pytest.raises(ReplyError, match=cause):
            place_order(follower, key, price)
    assert_only_the_first_order_stands(follower)

    leader.kill()
    assert_only_the_first_order_stands(follower)
    assert place_order(follower, "{c1}:201", 70) == {"balance": 0}


def test_a_call_whose_leader_dies_before_the_reply_runs_once_and_gives_the_first_result(cluster):
    leader, successor, other = cluster.roles()
    leader.call("ZC.PROCESSOR", "PUT", "count", COUNT)
    words = b"ZC.PROCESS", b"count", b"KEY", b"n"
    with NativeConnection(leader) as connection:
        call = request(connection.ticket(session=77), *words)
        connection.socket.sendall(call)
        wait_until(lambda: other.call("GET", "n") == b"1", "the call to be applied")
        leader.kill()

    assert other.call(*words) == b'"2"'
    assert cluster.leader() == successor
    with NativeConnection(successor) as connection:
        connection.socket.sendall(call)
        assert connection.expect(Frame.RESPONSE)
        assert connection.payload == b'"1"'
    assert other.call("GET", "n") == b"2"


def test_a_joiner_gets_processors_and_runs_them_on_what_an_index_selects(cluster):
    leader = cluster.leader()
    for number in range(20):
        leader.call("SET", f"c{number}", json.dumps({"rank": number}))
    leader.call("ZC.QUERY", "CREATE INDEX ON default (rank)")
    demote = """return function(entry, fatal)
        entry:set_json({rank = 99})
        assert(entry.key ~= fatal)
    end"""
    leader.call("ZC.PROCESSOR", "PUT", "demote", demote)
    joiner = cluster.add()
    cluster.kill_all_but(joiner)

    call = "ZC.PROCESS", "demote", "WHERE", "rank < 2"
    with pytest.raises(ReplyError, match="at key 'c1'"):
        joiner.call(*call, "c1")
    assert sorted(joiner.call(*call)) == [[b"c0", b"null"], [b"c1", b"null"]]
    assert joiner.call(*call) == []


def test_processors_survive_restarts_and_a_rollback_spoils_no_saved_entry(lab, tmp_path):
    node = lab.node(data_dir=tmp_path / "data", save_interval="1h")
    open_shop(node)
    place_order(node, "{c1}:200", 30)
    node.call("ZC.PROCESSOR", "PUT", "gone", COUNT)
    node.stop()

    node.start()
    runaway = "return function(entry) entry:delete() while true do end end"
    node.call("ZC.PROCESSOR", "PUT", "runaway", runaway)
    node.call("ZC.PROCESSOR", "DROP", "gone")
    with pytest.raises(ReplyError, match="time budget of 100 ms"):
        call_in(node, "orders", "ZC.PROCESS", "runaway", "KEY", "{c1}:200")
    node.kill()

    node.start()
    assert node.call("ZC.PROCESSOR", "LIST") == [b"place_order", b"runaway"]
    assert_only_the_first_order_stands(node)
    assert place_order(node, "{c1}:201", 5) == {"balance": 65}
