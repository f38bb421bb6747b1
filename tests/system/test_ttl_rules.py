"""TTL rules on running nodes. tests/unit/script has the language and the sandbox."""

import json

import pytest
from harness import ReplyError

STOCK = "value.stock < params.threshold and default or value.stock / params.threshold * default"
SETTINGS = "DEFAULT-TTL", "60s", "PARAM", "threshold=10", "TTL-RULE", STOCK


def in_stock(node, *words):
    with node.connect() as connection:
        connection.call("SELECT", "stock")
        return connection.call(*words)


def assert_ttl(node, value, seconds, *options):
    assert in_stock(node, "SET", "item", value, *options) == "OK"
    assert seconds - 5 <= in_stock(node, "TTL", "item") <= seconds


def described(node):
    return json.loads(node.call("ZC.CACHE", "LIST", "stock"))[0]


def test_a_rule_and_its_changed_parameters_work_from_any_node_and_survive_failovers(cluster):
    leader, successor, last = cluster.roles()
    last.call("ZC.CACHE", "CREATE", "stock", *SETTINGS)
    assert_ttl(successor, '{"stock":3}', 60)
    assert_ttl(last, '{"stock":50}', 300)

    successor.call("ZC.CACHE", "SET", "stock", "PARAM", "threshold=5")
    assert_ttl(leader, '{"stock":50}', 600)

    joiner = cluster.add()
    cluster.wait_for_sync()
    cluster.kill_all_but(joiner)
    assert 540 <= in_stock(joiner, "TTL", "item") <= 600
    assert_ttl(joiner, '{"stock":100}', 1200)
    assert described(joiner)["params"] == {"threshold": 5}


def test_an_explicit_ttl_wins_and_a_result_of_zero_removes_the_old_value(node):
    node.call("ZC.CACHE", "CREATE", "stock", "TTL-RULE", "value.ttl")
    assert_ttl(node, '{"ttl":0}', 100, "EX", 100)
    assert_ttl(node, "not JSON", 100, "EX", 100)
    assert in_stock(node, "SET", "item", '{"ttl":0}') == "OK"
    assert in_stock(node, "GET", "item") is None
    assert described(node)["rule_errors"] == 0


def test_a_failure_gives_the_default_ttl_and_shows_in_the_statistics(node):
    node.call("ZC.CACHE", "CREATE", "stock", *SETTINGS)
    assert_ttl(node, "not JSON", 60)
    assert "not JSON" in described(node)["last_rule_error"]
    assert_ttl(node, '{"stok":50}', 60)
    assert "no such field: value.stock" in described(node)["last_rule_error"]
    assert described(node)["rule_errors"] == 2


def test_with_no_default_ttl_the_default_means_never_and_is_no_error(node):
    node.call("ZC.CACHE", "CREATE", "stock", *SETTINGS[2:])
    in_stock(node, "SET", "item", '{"stock":50}')
    assert in_stock(node, "TTL", "item") == -1
    assert described(node)["rule_errors"] == 0


def test_a_rule_that_does_not_compile_is_refused_and_the_old_one_stays(node):
    node.call("ZC.CACHE", "CREATE", "stock", *SETTINGS)
    with pytest.raises(ReplyError, match="line 1, column 15: unexpected symbol"):
        node.call("ZC.CACHE", "SET", "stock", "TTL-RULE", "value.stock < * 2")
    assert_ttl(node, '{"stock":50}', 300)


def test_a_pipeline_through_an_endless_rule_causes_no_failover(cluster):
    follower, epoch = cluster.followers()[0], cluster.epoch()
    greedy = "(function() while true do pcall(string.rep, 'x', 1 << 40) end end)()"
    spinning = "(function() while true do end end)()"
    follower.call("ZC.CACHE", "CREATE", "stock", "DEFAULT-TTL", "60s", "TTL-RULE", greedy)
    assert_ttl(follower, "x", 60)
    follower.call("ZC.CACHE", "SET", "stock", "TTL-RULE", spinning)
    with follower.connect() as connection:
        connection.call("SELECT", "stock")
        assert set(connection.pipeline([("SET", i, "x") for i in range(4000)])) == {"OK"}
    assert "work budget" in described(follower)["last_rule_error"]
    assert cluster.epoch() == epoch
