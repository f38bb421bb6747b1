"""Indexes on real nodes. tests/unit/query checks their contents against the entries."""

import json

COUNT = 5000
SOUTH = "SELECT count(*), sum(balance) FROM default WHERE region = 'South'"


def query(node, sql):
    return json.loads(node.call("ZC.QUERY", sql))["rows"]


def put_customers(node, numbers):
    documents = ({"region": "South" if n % 4 == 0 else "North", "balance": n} for n in numbers)
    with node.connect() as connection:
        connection.pipeline([("SET", each["balance"], json.dumps(each)) for each in documents])


def create_indexes(node):
    for field in "region", "balance":
        query(node, f"CREATE INDEX ON default ({field})")


def assert_south(node, numbers):
    south = [n for n in numbers if n % 4 == 0]
    assert query(node, SOUTH) == [[len(south), sum(south)]]


def test_indexes_made_through_a_follower_are_ready_after_a_failover(cluster):
    leader, successor, other = cluster.roles()
    put_customers(other, range(COUNT))
    create_indexes(other)
    put_customers(other, range(COUNT, 2 * COUNT))
    other.call("DEL", *range(100))
    cluster.wait_for_equal_copies()
    indexes = query(other, "SHOW INDEXES")
    assert len(indexes) == 2

    leader.stop()
    cluster.wait_for_sync([successor, other])
    assert query(other, "SHOW INDEXES") == indexes
    assert_south(other, range(100, 2 * COUNT))


def test_indexes_and_their_charge_survive_a_restart(lab, tmp_path):
    node = lab.node(data_dir=tmp_path / "data")
    put_customers(node, range(COUNT))
    plain_bytes = node.figures()["used_memory"]
    create_indexes(node)
    indexes, indexed_bytes = query(node, "SHOW INDEXES"), node.figures()["used_memory"]
    assert indexed_bytes > plain_bytes

    node.stop()
    node.start()
    assert_south(node, range(COUNT))
    assert query(node, "SHOW INDEXES") == indexes
    assert node.figures()["used_memory"] == indexed_bytes


def test_the_first_whole_documents_in_an_order_are_found_by_its_index(lab):
    node = lab.node()
    put_customers(node, range(COUNT))
    node.call("SET", "text", "not JSON")
    richest = "SELECT * FROM default ORDER BY balance DESC LIMIT 2 OFFSET 2"
    expected = [
        [str(COUNT - 3), {"region": "North", "balance": COUNT - 3}],
        [str(COUNT - 4), {"region": "South", "balance": COUNT - 4}],
    ]
    assert query(node, richest) == expected
    create_indexes(node)
    assert query(node, f"EXPLAIN {richest}")[0][0] == "index scan"
    assert query(node, richest) == expected
