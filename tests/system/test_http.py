"""The HTTP routes, through real nodes."""

import base64
import random
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from harness import wait_until

ENTRIES = "/v1/caches/default/entries/"
BATCH = "/v1/caches/default/batch"
BAD = 400, "bad_request"
UNMET = 412, "precondition_failed"


@pytest.fixture
def ask(node):
    with node.connect_http() as connection:
        yield connection.ask


def test_any_bytes_are_a_key_and_a_value_as_over_resp(node, ask):
    seeded = random.Random(8)
    keys = [b"", b"a/b", b"a\0b", b"a", b"%41", b"a+b c", b"?#&", b"..", b"\xff\r\n", b"k" * 20000]
    keys += [seeded.randbytes(seeded.randrange(3, 40)) for _ in range(50)]
    values = {key: seeded.randbytes(seeded.choice([0, 1, 50, 70000])) for key in keys}
    for key, value in values.items():
        assert ask("PUT", ENTRIES + quote(key, safe=""), value).status == 204
    assert node.call("MGET", *values) == list(values.values())
    assert ask("GET", ENTRIES + "a/b").body == values[b"a/b"]
    for key, value in values.items():
        path = ENTRIES + quote(key, safe="+")
        assert ask("GET", path).body == value
        assert ask("DELETE", path).status == 204
        assert ask("GET", path).refusal == ask("DELETE", path).refusal == (404, "no_such_key")


def test_a_ttl_is_stored_and_shown(node, ask):
    ask("PUT", ENTRIES + "k?ttl=1.5h", b"value")
    head = ask("HEAD", ENTRIES + "k")
    assert 5_000_000 < int(head.headers["Zcache-TTL-Ms"]) <= 5_400_000
    assert (head.headers["Content-Length"], head.body) == ("5", b"")
    ask("PUT", ENTRIES + "k", iter([b"in ", b"chunks"]))
    response = ask("GET", ENTRIES + "k")
    assert (response.body, response.headers["Zcache-TTL-Ms"]) == (b"in chunks", None)


def test_a_mistake_in_the_url_stores_nothing(node, ask):
    for tail in ("?ttl=30", "?ttl=0", "?ttl", "?tll=1s", "?ttl=1s&ttl=2s", "?ttl=1s%00", "%", "%4"):
        assert ask("PUT", ENTRIES + "k" + tail, b"v").refusal == BAD, tail
    assert ask("PUT", "/v1/caches/typo/entries/k", b"v").refusal == (404, "no_such_cache")
    assert ask("PUT", "/v1/caches//entries/k", b"v").refusal == (404, "no_such_route")
    assert ask("POST", ENTRIES + "k", b"v").refusal == (405, "method_not_allowed")
    assert node.call("DBSIZE") == 0


def test_errors_of_the_data_have_their_own_statuses(lab):
    node = lab.node(max_memory="1m")
    node.call("HSET", "hash", "field", "value")
    tagged = node.http("PUT", ENTRIES + "hash", b"v", {"If-Match": '"x"'})
    assert tagged.refusal == (409, "wrong_type")
    assert node.http("PUT", ENTRIES + "k", bytes(2 << 20)).refusal == (507, "out_of_memory")


def test_a_hash_is_read_as_json(node, ask):
    path = ENTRIES + "h"
    node.call("HSET", "h", "name", "<b>", "photo", b"\xff")
    response = ask("GET", path)
    assert response.json() == {"name": "<b>", "photo": {"base64": "/w=="}}
    assert response.headers["Content-Type"] == "application/json"
    assert response.headers["ETag"] is response.headers["Zcache-TTL-Ms"] is None
    node.call("EXPIRE", "h", 1000)
    assert 900_000 < int(ask("HEAD", path).headers["Zcache-TTL-Ms"]) <= 1_000_000
    assert ask("GET", path, None, {"If-None-Match": '""'}).status == 200
    assert ask("GET", path, None, {"If-None-Match": "*"}).status == 304
    assert ask("GET", path, None, {"If-Match": '""'}).refusal == UNMET
    assert ask("DELETE", path, None, {"If-Match": "*"}).status == 204
    assert ask("DELETE", path, None, {"If-Match": "*"}).refusal == UNMET

    node.call("HSET", "h", b"\xff", "v")
    assert ask("GET", path).json() == [{"field": {"base64": "/w=="}, "value": "v"}]
    node.call("HSET", "h", "large", bytes(9 << 20))
    assert ask("GET", path).refusal == BAD


def test_a_part_of_a_value_does_not_replace_it(node, ask):
    node.call("SET", "k", "whole")
    assert ask("PUT", ENTRIES + "k", b"e", {"Content-Range": "bytes 4-4/5"}).refusal == BAD
    assert node.call("GET", "k") == b"whole"


def test_a_batch_for_an_unknown_cache_is_not_found(ask):
    body = {"commands": [["SET", "k", "v"], ["GET", "k"]]}
    assert ask("POST", "/v1/caches/typo/batch", body).refusal == (404, "no_such_cache")
    assert ask("POST", BATCH, {"commands": [["ZC.QUERY", "SELECT * FROM typo"]]}).status == 200


def test_conditions_follow_the_etag(ask):
    path = ENTRIES + "k"
    assert ask("PUT", path, b"1", {"If-Match": "*"}).refusal == UNMET
    created = ask("PUT", path, b"1", {"If-None-Match": "*"})
    tag = created.headers["ETag"]
    assert (created.status, ask("GET", path).headers["ETag"]) == (201, tag)
    for listed in (tag, f'"other", W/{tag}', "*"):
        unchanged = ask("GET", path, None, {"If-None-Match": listed})
        assert (unchanged.status, unchanged.body, unchanged.headers["ETag"]) == (304, b"", tag)
        assert ask("PUT", path, b"2", {"If-None-Match": listed}).refusal == UNMET
    for method, body in (("GET", None), ("PUT", b"2"), ("DELETE", None)):
        for listed in ('"other"', f"W/{tag}"):
            assert ask(method, path, body, {"If-Match": listed}).refusal == UNMET
        assert ask(method, path, body, {"If-None-Match": tag.strip('"')}).refusal == BAD
    assert ask("GET", path).body == b"1"

    newer = ask("PUT", path + "?ttl=1h", b"2", {"If-Match": f'"other", {tag}'}).headers["ETag"]
    response = ask("GET", path, None, {"If-None-Match": tag})
    assert response.body == b"2" and response.headers["Zcache-TTL-Ms"]
    assert ask("DELETE", path, None, {"If-Match": newer}).status == 204
    assert ask("PUT", path, b"3", {"If-Match": newer}).refusal == UNMET


def test_a_batch_gives_each_command_its_result(node, ask):
    binary = {"base64": base64.b64encode(b"\xff\0").decode()}
    exchanges = [
        (["SET", "a\0b", binary], "OK"),
        (["MGET", "a\0b", "a"], [binary, None]),
        (["INCRBY", "n", -5], -5),
        (["HSET", "h", "f", "é"], 1),
        (["HGETALL", "h"], ["f", "é"]),
        (["INCR", "a\0b"], {"error": "ERR value is not an integer or out of range"}),
        (["ZC.CACHE", "CLEAR", "1"], "OK"),  # it ends the leader's turn
        (["GET", "n"], "-5"),
    ]
    commands, results = map(list, zip(*exchanges, strict=True))
    assert ask("POST", BATCH, {"commands": commands}).json() == {"results": results}
    assert node.call("GET", "a\0b") == b"\xff\0"
    assert ask("POST", BATCH, {"commands": []}).json() == {"results": []}

    node.call("SET", "large", bytes(9 << 20))
    large, small = ask("POST", BATCH, {"commands": [["GET", "large"], ["GET", "n"]]}).json()[
        "results"
    ]
    assert large["error"].startswith("TOOLARGE") and small == "-5"


def test_a_batch_gives_the_result_of_every_write_that_it_runs(node, ask):
    node.call("SET", "taken", "v" * (9 << 20))
    commands = [["GETEX", "taken"]] * 6 + [["GETDEL", "taken"], ["SET", "ran", "v" * 2000]]
    node.call("SET", "other", "w" * (9 << 20))
    commands += [["GETDEL", "ran"], ["GETDEL", "other"], ["SET", "late", "1"]]
    *given, late = ask("POST", BATCH, {"commands": commands}).json()["results"]
    assert [len(result) for result in given] == [9 << 20] * 7 + [2, 2000, 9 << 20]
    assert late["error"].startswith("TOOLARGE not run")
    assert node.call("EXISTS", "taken", "ran", "other", "late") == 0


def test_a_faulty_batch_runs_nothing(node, ask):
    write = ["SET", "k", "v"]
    faulty = [[], "GET", ["MULTI"], ["ZC.FETCH", "k"], [["GET"]], ["GET", None], ["GET", 1.5]]
    faulty += [["GET", {"base64": "*"}], ["GET", {"base64": "QQ"}], ["GET", [[[[]]]]]]
    for command in faulty:
        assert ask("POST", BATCH, {"commands": [write, command]}).refusal == BAD, command
    texts = [b"", b"[]", b"{", b"1", b'{"command":[]}', b'{"commands":[],"commands":[]}']
    for text in [*texts, b'{"commands":[["SET","\xff","v"]]}', b"[" * 50000]:
        assert ask("POST", BATCH, text).refusal == BAD, text
    for commands in ([write] * 1025, [["MSET", *"k" * 100_000]]):
        assert ask("POST", BATCH, {"commands": commands}).refusal == (413, "too_large")
    assert node.call("DBSIZE") == 0


def test_a_cache_shows_the_settings_that_it_was_given(ask):
    path = "/v1/caches/" + quote("a/é", safe="")
    settings = {"policy": "generational", "max_memory": 1 << 22, "default_ttl_ms": 90000}
    settings |= {"ttl_rule": "base", "params": {"base": 60, "rate": 0.5, "tier": "gold"}}
    assert ask("PUT", path, settings).status == 201
    assert ask("PUT", path, {"max_entries": 1}).status == 204
    assert ask("GET", path).json().items() >= (settings | {"max_entries": None}).items()

    change = {"max_memory": None, "default_ttl_ms": "2s", "params": {"rate": None, "tier": None}}
    assert ask("PATCH", path, change).status == 204
    for faulty in ({}, {"policy": "mru"}, {"size": 1}, {"save": []}, {"params": {"a=b": 1}}):
        assert ask("PATCH", path, faulty).refusal == BAD
    expected = {"max_memory": None, "default_ttl_ms": 2000, "params": {"base": 60}}
    assert ask("GET", path).json().items() >= expected.items()

    ask("PUT", path + "/entries/k", b"v")
    counts = {cache["name"]: cache["entries"] for cache in ask("GET", "/v1/caches").json()}
    assert counts == {"default": 0, "a/é": 1}
    ask("POST", path + "/clear")
    assert ask("GET", path).json()["entries"] == 0
    ask("DELETE", path)
    assert ask("GET", path).refusal == (404, "no_such_cache")


def test_hot_keys_come_hottest_first(ask):
    for key in ("%FF", "%FF", "%FF", "warm", "warm", "cold"):
        ask("PUT", ENTRIES + key, b"v")
    path = "/v1/caches/default/hotkeys"
    hottest = [{"key": {"base64": "/w=="}, "count": 3}, {"key": "warm", "count": 2}]
    assert ask("GET", path + "?count=2").json() == hottest
    assert ask("GET", path + "?count=many").refusal == BAD
    ask("DELETE", path)
    assert not any(row["count"] for row in ask("GET", path).json())


def test_a_query_keeps_the_types_of_its_arguments_and_comes_in_pages(node, ask):
    node.fill(3000, '{"n": 12, "text": "%s"}' % ("x" * 1000))
    query = {"sql": "SELECT count(*) FROM default WHERE n = ?", "arguments": [12]}
    assert ask("POST", "/v1/query", query).json()["rows"] == [[3000]]
    node.call("SET", "quoted", '{"n": "\\"q\\""}')
    assert ask("POST", "/v1/query", query | {"arguments": ['"q"']}).json()["rows"] == [[1]]

    pages = [ask("POST", "/v1/query", {"sql": "SELECT text FROM default WHERE n = 12"}).json()]
    while pages[-1]["more"]:
        pages.append(ask("POST", "/v1/query", {"cursor": pages[-1]["cursor"]}).json())
    assert len(pages) > 1 and sum(len(page["rows"]) for page in pages) == 3000
    spent = {"cursor": pages[0]["cursor"]}
    assert ask("POST", "/v1/query", spent).refusal == (404, "no_such_cursor")
    assert ask("POST", "/v1/query", {"sql": "SELEKT"}).refusal == BAD
    assert ask("GET", "/v1/caches/default/query-stats").json()["unoptimized"]["count"] == 3


def test_a_processor_runs_on_a_key_on_keys_or_on_a_condition(node, ask):
    node.call("MSET", "a", '{"n": 1}', "b", '{"n": 2}')
    source = b"return function(entry, ...) return {given = {...}, n = entry:json().n} end"
    assert ask("PUT", "/v1/processors/p", b"return return").refusal == BAD
    ask("PUT", "/v1/processors/p", source)
    assert ask("GET", "/v1/processors").json() == ["p"]
    assert ask("GET", "/v1/processors/p").body == source

    def process(**selection):
        return ask("POST", "/v1/caches/default/process/p", selection | {"arguments": ["x", 7]})

    a, b = ({"given": ["x", "7"], "n": n} for n in (1, 2))
    assert process(key="a").json() == a
    assert process(keys=["b", "a"]).json() == [{"key": "b", "result": b}, {"key": "a", "result": a}]
    assert process(where="n > 1").json() == [{"key": "b", "result": b}]
    assert process().refusal == process(key="a", keys=["b"]).refusal == BAD
    ask("DELETE", "/v1/processors/p")
    assert process(key="a").refusal == (404, "no_such_processor")


def increment(node, times):
    with node.connect_http() as connection:
        while times:
            old = connection.ask("GET", ENTRIES + "n")
            condition = {"If-Match": old.headers["ETag"]}
            put = connection.ask("PUT", ENTRIES + "n", b"%d" % (int(old.body) + 1), condition)
            assert put.status in (204, 412)
            times -= put.status == 204


def test_conditional_writes_and_a_restart_that_waits_for_readiness_lose_nothing(cluster):
    roles = cluster.roles()
    roles[0].fill(4000, "x" * 1000)
    roles[0].call("SET", "n", 0)
    for node in roles:
        others = [other for other in roles if other is not node]
        with ThreadPoolExecutor() as pool:
            writers = [pool.submit(increment, other, 15) for other in others * 2]
            node.stop()
            node.start()
            wait_until(lambda node=node: node.http("GET", "/readyz").status == 200, "readiness")
            assert node.figures()["entries"] == 4001 and node.figures()["in_sync"]
        for writer in writers:
            writer.result()
    assert roles[0].http("GET", ENTRIES + "n").body == b"180"


def test_a_node_with_no_leader_lives_but_is_not_ready(lab, zookeeper):
    node = lab.node(zookeeper=zookeeper.address, cluster=lab.folder.name, request_timeout="50ms")
    assert node.http("GET", "/healthz").status == 200
    assert node.http("GET", "/readyz").refusal == (503, "not_ready")
    assert node.http("GET", "/v1/status").json()["leader"] is None
    refused = node.http("PUT", ENTRIES + "k", b"v")
    assert (refused.refusal, refused.headers["Retry-After"]) == ((503, "no_leader"), "1")


def test_a_write_that_no_leader_confirms_is_in_doubt(lab, zookeeper):
    cluster = lab.cluster(zookeeper, size=2, failure_timeout="1m", request_timeout="300ms")
    leader, follower = cluster.roles()
    leader.freeze()
    assert follower.http("PUT", ENTRIES + "k", b"v").refusal == (504, "maybe_applied")
    assert follower.http("GET", "/readyz").refusal == (503, "not_ready")
    leader.thaw()
