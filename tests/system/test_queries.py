"""What queries promise besides their results, which test_queries_random.py checks."""

import json

import pytest
from harness import ReplyError, wait_until
from test_restarts import caches, saving_cluster, stop_together

REGIONS = "North", "South", "East", "West"
SOUTH = "SELECT count(*), sum(balance) FROM shop WHERE region = 'South'"
INDEX_BOTH = "CREATE INDEX ON shop (region, balance)"


def customer(number, **more):
    return json.dumps({"id": number, "region": REGIONS[number % 4], "balance": number, **more})


def south_of(count):
    return [[count // 4, sum(range(1, count, 4))]]


def in_shop(node, *commands):
    with node.connect() as connection:
        replies = connection.pipeline([("SELECT", "shop"), *commands])
    assert not [reply for reply in replies if isinstance(reply, ReplyError)]
    return replies[-1]


def stock(node, count, *settings, **more):
    node.call("ZC.CACHE", "CREATE", "shop", *settings)
    for first in range(0, count, 1000):
        numbers = range(first, min(count, first + 1000))
        in_shop(node, *(("SET", f"c{number}", customer(number, **more)) for number in numbers))


def query(node, text, *arguments):
    return json.loads(node.call("ZC.QUERY", text, *arguments))


def rows(node, text, *arguments):
    return query(node, text, *arguments)["rows"]


def pages(node, text):
    page = query(node, text)
    yield page
    while page["more"]:
        page = json.loads(node.call("ZC.QUERY.MORE", page["cursor"]))
        yield page


def refusal(node, *words):
    with pytest.raises(ReplyError, match=r"^ERR ") as raised:
        node.call(*words)
    return str(raised.value)


def stats(node, *words):
    return json.loads(in_shop(node, ("ZC.QUERYSTATS", *words)))


def steps(node, text):
    return [row[0] for row in rows(node, f"EXPLAIN {text}")]


def test_an_error_points_at_its_place_and_names_what_is_missing(node):
    stock(node, 4)
    for before, after, cause in [
        ("", "SELEKT id FROM shop", "syntax error"),
        ("SELECT id FROM shop WHERE", "", "syntax error"),
        ("SELECT 'é' FROM shop WHERE id = ", "'open", "never closed"),
        ("SELECT id FROM shop WHERE id IN (1, ", ")", "syntax error"),
        ("SELECT id FROM shop WHERE id = ", "?", "no argument"),
        ("SELECT ", "id, count(*) FROM shop", "GROUP BY"),
        ("DELETE FROM shop", "", "WHERE"),
        ("SELECT id FROM shop ", "JOIN other", "JOIN is not supported"),
        ("SELECT id FROM shop GROUP BY id ", "HAVING count(*) > 1", "HAVING is not supported"),
        ("SELECT id FROM shop WHERE id IN (", "SELECT 1)", "subquery is not supported"),
        ("SELECT id ", "+ 1 FROM shop", "arithmetic is not supported"),
        ("SELECT ", "upper(region) FROM shop", "upper() is not supported"),
        ("", "UPDATE shop SET id = 1", "UPDATE"),
    ]:
        error = refusal(node, "ZC.QUERY", before + after)
        assert cause in error, error
        assert error.endswith(f" at position {len(before.encode()) + 1}"), error
    assert "no cache is named 'shoppe'" in refusal(node, "ZC.QUERY", "SELECT id FROM shoppe")
    assert "too many arguments" in refusal(node, "ZC.QUERY", SOUTH, 1)
    deep = "SELECT id FROM shop WHERE " + "(" * 10_000
    assert "at most 32 deep" in refusal(node, "ZC.QUERY", deep)
    assert rows(node, SOUTH) == south_of(4)


def test_an_argument_is_a_value_and_never_sql(node):
    stock(node, 4)
    text = "SELECT id FROM shop WHERE region = ? OR id = ? ORDER BY id"
    assert rows(node, text, "South", 2) == [[1], [2]]
    assert rows(node, text, "' OR 1 --", '"2"') == []


def test_a_sum_is_exact_or_refused(node):
    stock(node, 0)
    in_shop(node, ("MSET", "a", f'{{"n":{2**63 - 2}}}', "b", '{"n":1}'))
    assert rows(node, "SELECT sum(n) FROM shop") == [[2**63 - 1]]
    in_shop(node, ("SET", "c", '{"n":1}'))
    assert "overflow" in refusal(node, "ZC.QUERY", "SELECT sum(n) FROM shop")


def test_pages_hold_every_row_once_while_the_cache_changes(node):
    stock(node, 3000, note="x" * 300)
    for attempt, index in enumerate(["DROP INDEX IF EXISTS ON shop (id)", INDEX_BOTH]):
        query(node, index)
        seen = []
        for number, page in enumerate(pages(node, "SELECT id, note FROM shop WHERE balance >= 0")):
            seen += [row[0] for row in page["rows"]]
            in_shop(node, *(("SET", f"new{attempt}.{number}.{n}", "{}") for n in range(1000)))
        assert number > 1
        assert sorted(seen) == list(range(3000))
    ordered = pages(node, "SELECT id, note FROM shop WHERE id >= 0 ORDER BY id DESC")
    assert [row[0] for page in ordered for row in page["rows"]] == list(range(3000))[::-1]


def test_a_query_ends_clearly_once_its_cache_or_index_is_dropped(node):
    stock(node, 3000, note="x" * 300)
    query(node, INDEX_BOTH)
    cursor = query(node, "SELECT * FROM shop WHERE balance >= 0")["cursor"]
    query(node, "DROP INDEX ON shop (balance)")
    assert "index" in refusal(node, "ZC.QUERY.MORE", cursor)

    cursor = query(node, "SELECT * FROM shop")["cursor"]
    with node.connect() as running:
        running.send("ZC.QUERY", SOUTH)
        node.call("ZC.CACHE", "DROP", "shop")
        reply = running.read()
    assert isinstance(reply, ReplyError) or json.loads(reply)["rows"] == south_of(3000)
    stock(node, 4)
    assert "dropped" in refusal(node, "ZC.QUERY.MORE", cursor)
    assert "cursor" in refusal(node, "ZC.QUERY.MORE", "nonsense")


def test_groups_and_sorts_stop_at_their_budget(node):
    stock(node, 80, note="x" * 2**20)
    for text in [
        "SELECT id FROM shop ORDER BY note, id",
        "SELECT count(*) FROM shop GROUP BY id, note",
    ]:
        assert "64 MiB" in refusal(node, "ZC.QUERY", text)
    assert rows(node, "SELECT id FROM shop ORDER BY note, id DESC LIMIT 2") == [[79], [78]]


def test_explain_shows_the_indexes_and_analyze_counts_the_rows(node):
    stock(node, 400)
    assert steps(node, SOUTH) == ["full scan", "parse", "filter", "aggregate", "output"]
    query(node, INDEX_BOTH)
    analysis = query(node, f"EXPLAIN ANALYZE {SOUTH}")
    assert analysis["columns"] == ["step", "detail", "rows", "ms"]
    assert "balance, region" in analysis["rows"][0][1]
    counts = [(step, count) for step, _, count, _ in analysis["rows"]]
    assert counts == [("index scan", 400), ("index filter", 100), ("aggregate", 1), ("output", 1)]
    query(node, "EXPLAIN ANALYZE DELETE FROM shop WHERE id >= 0")
    assert caches(node)["shop"]["entries"] == 400


@pytest.mark.parametrize("index", ["SHOW INDEXES", INDEX_BOTH])
def test_a_query_leaves_lru_order_and_touch_counts_alone(node, index):
    stock(node, 100, "MAX-ENTRIES", 100)
    touches = in_shop(node, ("OBJECT", "FREQ", "c1"))
    query(node, index)
    assert len(rows(node, "SELECT * FROM shop WHERE balance < 50")) == 50
    assert in_shop(node, ("OBJECT", "FREQ", "c1")) == touches
    assert caches(node)["shop"]["hits"] == 0
    in_shop(node, *(("SET", f"new{number}", "{}") for number in range(50)))
    assert rows(node, "SELECT min(balance), count(balance) FROM shop") == [[50, 50]]


def test_indexes_count_against_the_memory_limit(lab):
    limit = 4 << 20
    node = lab.node(max_memory=limit)
    stock(node, 3000, note="x" * 1200)
    before = node.figures()
    assert before["evictions"] == 0
    query(node, INDEX_BOTH)
    assert node.figures()["used_memory"] > before["used_memory"]
    query(node, "DROP INDEX ON shop (region, balance)")
    wait_until(lambda: node.figures()["used_memory"] == before["used_memory"], "the memory back")

    query(node, "CREATE INDEX ON shop (note)")
    in_shop(node, *(("SET", f"c{n}", customer(n, note=f"{n:1200}")) for n in range(3000)))
    after = node.figures()
    assert after["used_memory"] <= limit
    assert after["entries"] < 2000
    assert rows(node, "SELECT count(note) FROM shop") == [[after["entries"]]]


def test_statistics_tell_which_queries_want_an_index(node):
    stock(node, 2000)
    stats(node, "THRESHOLD", "0")
    query(node, SOUTH)
    figures = stats(node)
    assert figures["longest"] == {"query": SOUTH, "ms": figures["unoptimized"]["total_ms"]}
    assert figures["longest"]["ms"] > 0
    assert {each["field"] for each in figures["worth_indexing"]} == {"region", "balance"}

    query(node, INDEX_BOTH)
    query(node, SOUTH)
    figures = stats(node, "RESET")
    assert (figures["optimized"]["count"], figures["unoptimized"]["count"]) == (1, 1)
    assert figures["worth_indexing"] == []
    assert stats(node)["longest"] is None
    assert json.loads(node.call("ZC.QUERYSTATS"))["threshold_ms"] == 30


def test_a_delete_that_a_failover_interrupts_counts_all_that_it_deleted(lab, zookeeper):
    count = 40_000
    leader, _, last = lab.cluster(zookeeper).roles()
    stock(leader, count, note="x" * 500)
    with last.connect() as deleter, leader.connect() as watcher:
        watcher.call("SELECT", "shop")
        deleter.send("ZC.QUERY", "DELETE FROM shop WHERE region <> 'South'")
        while watcher.call("DBSIZE") == count:
            continue
        leader.kill()
        assert json.loads(deleter.read())["rows"] == [[count * 3 // 4]]
    assert rows(last, "SELECT count(*) FROM shop") == [[count // 4]]


def test_indexes_outlive_a_failover_and_a_restart(lab, zookeeper):
    def assert_indexed(node):
        wait_until(lambda: "parse" not in steps(node, SOUTH), "the indexes to be built")
        assert rows(node, SOUTH) == south_of(2000)
        assert len(rows(node, "SHOW INDEXES ON shop")) == 2
        assert stats(node)["threshold_ms"] == 7

    cluster = saving_cluster(lab, zookeeper)
    leader, _, last = cluster.roles()
    stock(last, 2400, note="x" * 300)
    query(last, INDEX_BOTH)
    stats(last, "THRESHOLD", "7ms")
    assert rows(last, "DELETE FROM shop WHERE balance >= ?", 2000) == [[400]]
    assert_indexed(last)
    cursor = query(last, "SELECT * FROM shop")["cursor"]

    leader.kill()
    cluster.wait_for_sync()
    assert_indexed(last)
    assert "cursor" in refusal(last, "ZC.QUERY.MORE", cursor)

    cluster.start()
    stop_together(cluster.nodes)
    assert_indexed(cluster.start().followers()[0])
