"""Hashes through a failover, a full copy and a restart. tests/unit has the model tests."""

from test_restarts import saving_cluster


def as_dict(words):
    return dict(zip(words[::2], words[1::2], strict=True))


def as_words(fields):
    return [word for pair in fields.items() for word in pair]


def numbered(start, stop):
    return {b"field:%d" % i: b"value:%d" % i for i in range(start, stop)}


def test_hashes_and_a_scan_outlive_a_failover_a_full_copy_and_a_restart(lab, zookeeper):
    cluster = saving_cluster(lab, zookeeper, save_interval="1h")
    leader, survivor, _ = cluster.roles()
    lasting, added = numbered(0, 1000), numbered(1000, 5000)
    assert survivor.call("HSET", "large", *as_words(lasting)) == 1000
    assert survivor.call("HSET", "small", "b", "1", "a", "2", "c", "3") == 3
    assert survivor.call("HINCRBY", "small", "b", 99) == 100
    assert survivor.call("SETRANGE", "text", 20000, "x") == 20001
    cursor, scanned = survivor.call("HSCAN", "large", 0, "COUNT", 300, "NOVALUES")
    assert 300 <= len(scanned) < 400

    leader.kill()
    cluster.wait_for_sync()
    assert survivor.call("HSET", "large", *as_words(added)) == 4000
    while cursor != b"0":
        cursor, page = survivor.call("HSCAN", "large", cursor, "COUNT", 500, "NOVALUES")
        scanned += page
    assert len(set(scanned)) == len(scanned)
    assert set(scanned) >= set(lasting)

    leader.start()
    cluster.wait_for_sync()
    assert survivor.call("HDEL", "large", *lasting) == 1000
    assert survivor.call("HDEL", "small", "a") == 1
    assert survivor.call("APPEND", "text", "y") == 20002

    # Only the node that took the full copy is left, and then only its files.
    cluster.kill_all_but(leader)
    leader.stop()
    cluster.start()
    assert as_dict(survivor.call("HGETALL", "large")) == added
    assert survivor.call("HGETALL", "small") == [b"b", b"100", b"c", b"3"]
    assert survivor.call("GET", "text") == bytes(20000) + b"xy"


def test_a_dump_restores_and_each_command_is_one_event(node):
    cursor, _ = node.call("ZC.EVENTS", "NOW")
    fields = numbered(0, 200)
    node.call("HSET", "h", *as_words(fields))
    _, [[key, words, expiry, generation]] = node.call("ZC.DUMP", 0)
    assert (key, as_dict(words), expiry) == (b"h", fields, None)
    assert node.call("ZC.RESTORE", "copy", "", 0, generation, "FIELDS", *words) == 1
    assert as_dict(node.call("HGETALL", "copy")) == fields

    node.call("HSET", "h", "field:1", "x", "field:2", "y")
    node.call("HDEL", "h", "field:1", "field:2")
    node.call("HDEL", "h", "absent")
    node.call("HDEL", "h", *fields)
    _, events = node.call("ZC.EVENTS", cursor, "PREFIX", "h", "VALUES")
    assert events == [[b"put", b"h"]] * 3 + [[b"delete", b"h"]]


def test_random_fields_are_distinct_unless_the_count_is_negative(node):
    fields = numbered(0, 1000)
    node.call("HSET", "h", *as_words(fields))
    for count in (1, 60, 999, 1000, 2**62):
        sample = as_dict(node.call("HRANDFIELD", "h", count, "WITHVALUES"))
        assert len(sample) == min(count, 1000)
        assert sample.items() <= fields.items()
    assert len(node.call("HRANDFIELD", "h", -3000)) == 3000
