"""Redis scripts on running nodes. tests/unit/ops has the language and the sandbox."""

import contextlib
import subprocess
import threading

import pytest
from harness import BUILD, ReplyError, wait_until
from redis.exceptions import LockNotOwnedError

FIXED_WINDOW = """
local used = redis.call('incrby', KEYS[1], ARGV[1])
local left_ms = redis.call('pttl', KEYS[1])
if left_ms == -1 then
  left_ms = 1000 * ARGV[2]
  redis.call('pexpire', KEYS[1], left_ms)
end
return {used, left_ms}
"""
ADD = "return redis.call('exists', KEYS[1]) < 1 and redis.call('setex', KEYS[1], ARGV[2], ARGV[1])"
LOCK_ALL = """
for _, key in ipairs(KEYS) do
  if redis.call("EXISTS", key) == 1 then return 0 end
end
for _, key in ipairs(KEYS) do redis.call("SET", key, ARGV[1], "PX", ARGV[2]) end
return #KEYS
"""
COUNT = "return redis.call('INCR', KEYS[1])"
ENDLESS = "redis.call('SET', 'trace', 1) while true do end"


def test_the_lock_of_redis_py_works_unchanged(node):
    client = node.redis()
    lock, rival = (client.lock("door", timeout=100) for _ in range(2))
    assert lock.acquire(blocking=False)
    assert not rival.acquire(blocking=False)
    assert lock.extend(100)
    assert client.ttl("door") > 150
    assert lock.reacquire()
    assert client.ttl("door") <= 100
    client.script_flush()
    lock.release()

    assert rival.acquire(blocking=False)
    client.set("door", "another's")
    with pytest.raises(LockNotOwnedError):
        rival.release()


def test_limiters_and_locks_work_through_a_follower_and_outlive_the_leader(cluster):
    leader, _, follower = cluster.roles()
    window = follower.call("SCRIPT", "LOAD", FIXED_WINDOW)
    assert follower.call("EVALSHA", window, 1, "hits", 2, 60) == [2, 60000]
    assert [follower.call("EVAL", ADD, 1, "once", 1, 60) for _ in range(2)] == ["OK", None]
    assert follower.call("EVAL", LOCK_ALL, 2, "a", "b", "mine", 60000) == 2
    with pytest.raises(ReplyError, match="time budget of 100 ms"):
        follower.call("EVAL", ENDLESS, 0)

    leader.kill()
    used, left_ms = follower.call("EVALSHA", window, 1, "hits", 3, 60)
    assert used == 5
    assert 0 < left_ms <= 60000
    assert follower.call("EVAL", LOCK_ALL, 2, "b", "c", "yours", 60000) == 0
    assert follower.call("MGET", "b", "c", "trace") == [b"mine", None, None]


def test_scripts_in_flight_at_a_failover_run_once(cluster):
    leader, _, follower = cluster.roles()
    command = "EVALSHA", follower.call("SCRIPT", "LOAD", COUNT), 1, "count"
    with follower.connect() as connection:
        for _ in range(2000):
            connection.send(*command)
        leader.kill()
        assert [connection.read() for _ in range(2000)] == list(range(1, 2001))


def test_what_a_script_wrote_survives_a_restart(lab, tmp_path):
    node = lab.node(data_dir=tmp_path / "data")
    node.call("EVAL", COUNT, 1, "count")
    with pytest.raises(ReplyError, match="boom"):
        node.call("EVAL", "redis.call('DEL', 'count') error('boom')", 0)
    node.stop()
    node.start()
    assert node.redis().register_script(COUNT)(["count"]) == 2


def test_a_flood_of_endless_scripts_causes_no_failover_and_starves_nobody(lab, zookeeper):
    cluster = lab.cluster(zookeeper, script_timeout="250ms")  # the most that is allowed
    nodes, epoch = cluster.roles(), cluster.epoch()
    over, errors = threading.Event(), [[] for _ in range(5)]

    def flood(node, seen):
        with node.connect() as connection:
            while not over.is_set():
                seen += connection.pipeline([("EVAL", ENDLESS, 0)])

    with contextlib.ExitStack() as cleanup:
        for number, seen in enumerate(errors):
            thread = threading.Thread(target=flood, args=(nodes[number % 3], seen))
            thread.start()
            cleanup.callback(thread.join)
        cleanup.callback(over.set)
        wait_until(lambda: all(errors), "every flooder to have had a turn")
        assert [node.call("INCR", "plain") for node in nodes] == [1, 2, 3]

    assert all("time budget" in str(error) for seen in errors for error in seen)
    assert cluster.epoch() == epoch
    assert "dropping" not in nodes[0].log()
    assert nodes[1].call("GET", "trace") is None


def test_an_mget_that_a_script_could_not_hold_is_refused_before_it_is_copied(lab):
    node = lab.node(script_timeout="10s")
    node.call("SET", "large", bytes(2**20))
    read = "return #redis.call('MGET', unpack(ARGV))"
    assert node.call("EVAL", read, 0, *["large"] * 4) == 4
    with pytest.raises(ReplyError, match="limit of 64 MiB; ask for fewer keys"):
        node.call("EVAL", read, 0, *["large"] * 200)


def test_the_time_budget_is_a_flag_that_must_stay_under_the_failure_timeout(lab, zookeeper):
    with pytest.raises(ReplyError, match="time budget of 5 ms"):
        lab.node(script_timeout="5ms").call("EVAL", ENDLESS, 0)
    words = [BUILD / "zcached", "--zookeeper", zookeeper.address, "--script-timeout", "500ms"]
    refused = subprocess.run(words, capture_output=True, text=True, timeout=10, check=False)
    assert refused.returncode == 2
    assert "--failure-timeout 2s" in refused.stderr
