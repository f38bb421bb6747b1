"""MULTI, EXEC and WATCH through the followers of one cluster, whose leader is then killed."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from harness import wait_until


def increment_optimistically(client, stop):
    """Returns how many times it raised the counter."""
    raised = 0
    while not stop.is_set():
        with client.pipeline() as transaction:
            transaction.watch("counter")
            value = int(transaction.get("counter"))
            transaction.multi()
            try:
                _, commits = transaction.set("counter", value + 1).incr("commits").execute()
            except redis.WatchError:
                continue
        assert commits == value + 1
        raised += 1
    return raised


def transfer_in_pipelines(node, stop):
    """Returns how many transfers it made."""
    transfer = [("MULTI",), ("DECR", "from"), ("INCR", "to"), ("EXEC",)]
    with node.connect() as connection:
        for made in itertools.count(step=16):
            if stop.is_set():
                return made
            for command in transfer * 16:
                connection.send(*command)
            for total in range(made + 1, made + 17):
                replies = [connection.read() for _ in transfer]
                assert replies == ["OK", "QUEUED", "QUEUED", [-total, total]]


def check_long_and_mixed_transactions(client):
    transaction = client.pipeline()
    for _ in range(5000):
        transaction.incr("long")
    assert transaction.execute() == list(range(1, 5001))
    transaction.select(1).set("long", "other").echo("e").select(0).get("long")
    assert transaction.execute() == [True, True, b"e", True, b"5000"]


def test_transactions_count_exactly_across_a_killed_leader(cluster):
    leader, *followers = cluster.roles()
    client = followers[0].redis()
    check_long_and_mixed_transactions(client)
    client.set("counter", 0)
    doubtful = followers[1].redis().pipeline()
    doubtful.watch("untouched")

    def wait_for_progress():
        goal = int(client.get("counter")) + 30
        wait_until(lambda: int(client.get("counter")) >= goal, "more increments")

    stop = threading.Event()
    with ThreadPoolExecutor(5) as pool:
        raisers = [pool.submit(increment_optimistically, f.redis(), stop) for f in followers * 2]
        transfers = pool.submit(transfer_in_pipelines, followers[1], stop)
        try:
            wait_for_progress()
            leader.kill()
            wait_for_progress()
        finally:
            stop.set()

    total = sum(raiser.result() for raiser in raisers)
    counts = [int(count) for count in client.mget("counter", "commits", "to")]
    assert counts == [total, total, transfers.result()]
    doubtful.multi()
    with pytest.raises(redis.WatchError):
        doubtful.set("untouched", 1).execute()
    assert client.get("untouched") is None
