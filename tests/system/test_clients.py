"""Redis clients and frameworks, unchanged, through a follower of three nodes."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from harness import ROOT, Lab, wait_until

CLIENTS = ROOT / "tests/system/clients"


@pytest.fixture(scope="module")
def cluster(zookeeper, tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("clients")) as lab:
        yield lab.cluster(zookeeper)


@pytest.fixture
def home(cluster):
    node = cluster.roles()[-1]
    node.call("FLUSHALL")
    return node


@pytest.fixture
def elsewhere(cluster):
    with cluster.roles()[-2].redis() as client:
        yield client


def output_of(lab, home, *command):
    result = lab.run(*command, home.host, home.port)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_redis_py_lock_has_one_holder(home, elsewhere):
    mine, theirs = home.redis().lock("job", timeout=60), elsewhere.lock("job", timeout=60)
    with mine:
        assert not theirs.acquire(blocking=False)
        assert mine.extend(60) and elsewhere.ttl("job") > 60
        assert mine.owned() and theirs.locked() and not theirs.owned()
    assert theirs.acquire(blocking=False)
    elsewhere.delete("job")
    with pytest.raises(redis.exceptions.LockNotOwnedError):
        theirs.release()


def test_redis_py_transactions_run_whole_or_not_at_all(home, elsewhere):
    with home.redis().pipeline() as pipe:
        pipe.hset("user", mapping={"name": "Ada", "visits": 1}).hincrby("user", "visits", 2)
        pipe.expire("user", 60).hgetall("user")
        assert pipe.execute() == [2, 3, True, {b"name": b"Ada", b"visits": b"3"}]

        pipe.watch("user")
        elsewhere.hincrby("user", "visits")
        pipe.multi()
        pipe.set("receipt", 1).delete("user")
        with pytest.raises(redis.WatchError):
            pipe.execute()
    assert (elsewhere.get("receipt"), elsewhere.hget("user", "visits")) == (None, b"4")


def test_redis_py_hears_what_another_node_publishes(home, elsewhere):
    with home.redis().pubsub() as listener:
        listener.subscribe("news")
        listener.psubscribe("user:*")

        def heard():
            message = listener.get_message(timeout=20)
            return message["type"], message["channel"], message["data"]

        assert [heard()[0], heard()[0]] == ["subscribe", "psubscribe"]
        for channel in "news", "other", "user:7":
            elsewhere.publish(channel, b"\xff" + channel.encode())
        assert heard() == ("message", b"news", b"\xffnews")
        assert heard() == ("pmessage", b"user:7", b"\xffuser:7")


def test_django_keeps_its_cache_and_sessions_in_database_1(lab, home):
    home.call("SET", "neighbour", "stays")
    output_of(lab, home, "/usr/bin/python3", "-B", CLIENTS / "django_site.py")
    assert home.redis().keys() == [b"neighbour"]
    [session] = home.redis(db=1).keys()
    assert b"django.contrib.sessions" in session


def test_hiredis_reads_every_kind_of_reply(lab, home):
    assert output_of(lab, home, "tests/system/clients/hiredis_client").splitlines() == [
        "OK",
        "a\0b,nil",
        "OK",
        "QUEUED",
        "QUEUED",
        "1,3",
        "3,Ada",
        "WRONGTYPE Operation against a key holding the wrong kind of value",
    ]


def test_ruby_uses_pipelines_transactions_and_channels(lab, home):
    printed = output_of(lab, home, "/usr/bin/ruby", "-Ku", CLIENTS / "ruby_client.rb")
    assert json.loads(printed) == {
        "strings": ["Zoë", None],
        "pipelined": [1, 2, 3],
        "multi": [2, 3],
        "hash": {"name": "Ada", "visits": "3"},
        "overtaken": None,
        "keys": ["hits", "name", "user"],
        "message": "hello",
    }


def add_under_watch(client, key):
    def add(pipe):
        number = int(pipe.get(key) or 0)
        pipe.multi()
        pipe.set(key, number + 1)

    client.transaction(add, key)


def add_under_lock(client, key):
    with client.lock("guard", sleep=0.005, blocking_timeout=30):
        client.set(key, int(client.get(key) or 0) + 1)


INCREMENTS = {
    "plain": lambda client, key: client.incr(key),
    "multi": lambda client, key: client.pipeline().incr(key).hincrby("hash", key).execute(),
    "watch": add_under_watch,
    "lock": add_under_lock,
}


def test_redis_py_counts_exactly_through_the_leaders_death(cluster, home):
    """Last, for it leaves two nodes."""
    leader, *followers = cluster.roles()
    counts = {(way, node): 0 for way in INCREMENTS for node in followers}
    is_over = threading.Event()

    def count(way, node):
        with node.redis() as client:
            while not is_over.is_set():
                INCREMENTS[way](client, way)
                counts[way, node] += 1

    def totals():
        return {way: sum(counts[way, node] for node in followers) for way in INCREMENTS}

    def wait_for_progress():
        before = totals()
        wait_until(
            lambda: any(worker.done() for worker in workers)
            or all(total > before[way] + 10 for way, total in totals().items()),
            "every way of counting to go on",
        )

    with ThreadPoolExecutor(len(counts)) as pool:
        workers = [pool.submit(count, *job) for job in counts]
        try:
            wait_for_progress()
            leader.kill()
            cluster.wait_for_sync()
            wait_for_progress()
        finally:
            is_over.set()
    for worker in workers:
        worker.result()
    assert {way: int(home.call("GET", way)) for way in INCREMENTS} == totals()
    assert int(home.call("HGET", "hash", "multi")) == totals()["multi"]
