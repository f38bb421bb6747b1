"""/metrics, /v1/stats and the example alerts."""

import json
import re
import subprocess

import pytest
from harness import ROOT, wait_until

ALERTS = ROOT / "docs/alerts.yml"


def promtool(*words, text=None):
    command = ["promtool", *words]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def page(node):
    response = node.http("GET", "/metrics")
    assert response.status == 200
    assert response.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    return response.body.decode()


def scrape(node):
    """Each sample by its name and labels, as they are written."""
    pairs = [line.rsplit(" ", 1) for line in page(node).splitlines() if not line.startswith("#")]
    assert len(dict(pairs)) == len(pairs), "a series is there twice"
    return {series: float(value) for series, value in pairs}


def stats(node):
    response = node.http("GET", "/v1/stats")
    assert response.status == 200
    return response.json()


def test_the_page_is_clean_and_agrees_with_the_manual_and_the_alerts(lab, zookeeper, tmp_path):
    node = lab.cluster(zookeeper, size=1, data_dir=tmp_path / "data").leader()
    node.call("SET", "key", "value")
    text = page(node)
    promtool("check", "metrics", text=text)
    families = set(re.findall(r"^# TYPE (\S+)", text, re.MULTILINE))
    manual = (ROOT / "docs/monitoring.md").read_text()
    assert set(re.findall(r"`((?:zcache|process)_\w+)[`{]", manual)) == families
    assert set(re.findall(r"(zcache_\w+?)(?:_bucket)?\b", ALERTS.read_text())) <= families


def test_a_label_stays_one_label(lab):
    node = lab.node(node_id='a"}\\b')
    promtool("check", "metrics", text=page(node))
    assert 'node="a\\"}\\\\\\\\b"' in page(node)


def test_counts_are_by_cache_and_by_generation(node):
    node.call("ZC.CACHE", "CREATE", "aged", "POLICY", "generational", "MAX-ENTRIES", 10)
    with node.connect() as connection:
        connection.call("SELECT", "aged")
        connection.call("ZC.RESTORE", "old", "value", 0, 2)
        connection.pipeline([("GET", "old")] * 3 + [("GET", "absent")] * 2)
        connection.call("SET", "brief", "value", "PX", 1)
        wait_until(lambda: connection.call("DBSIZE") == 1, "the entry to expire")
        connection.pipeline([("SET", number, "value") for number in range(30)])
        evicted = 31 - connection.call("DBSIZE")
    samples = scrape(node)

    def by_generation(name):
        family = f"zcache_generation_{name}"
        return [samples[f'{family}{{cache="aged",generation="{n}"}}'] for n in range(3)]

    assert by_generation("hits_total") == [0, 0, 3]
    assert by_generation("expiries_total") == [1, 0, 0]
    assert by_generation("evictions_total") == [evicted, 0, 0]
    assert by_generation("entries") == [30 - evicted, 0, 1]
    (listed,) = json.loads(node.call("ZC.CACHE", "LIST", "aged"))
    assert by_generation("memory_bytes") == [each["used_memory"] for each in listed["generations"]]
    for name, count in {"hits": 3, "misses": 2, "expiries": 1, "evictions": evicted}.items():
        assert samples[f'zcache_cache_{name}_total{{cache="aged"}}'] == listed[name] == count
        assert samples[f'zcache_cache_{name}_total{{cache="default"}}'] == 0
    assert samples['zcache_cache_max_entries{cache="aged"}'] == 10
    assert 'zcache_cache_max_entries{cache="default"}' not in samples
    assert samples['zcache_commands_total{command="get"}'] == 5
    assert samples["zcache_memory_bytes"] == node.redis().info()["used_memory"]


def test_latency_counts_each_command_with_the_time_that_it_ran(lab):
    node = lab.node(script_timeout="10s")
    node.fill(100, "value")
    node.call("CONFIG", "SET", "slowlog-log-slower-than", 0)
    node.call("EVAL_RO", "for i = 1, 1000000 do end", 0)
    samples, cluster = scrape(node), stats(node)["cluster"]
    ran_us = cluster["slow"][0]["duration_us"]
    assert cluster["slow"][0]["words"][0] == "EVAL_RO"
    assert ran_us > 1000
    name = "zcache_request_duration_seconds"
    assert samples[f'{name}_count{{kind="write"}}'] == sum(cluster["latency"]["writes"]) == 101
    assert samples[f'{name}_bucket{{kind="read",le="0.001"}}'] == 0
    assert samples[f'{name}_bucket{{kind="read",le="+Inf"}}'] == 1
    assert samples[f'{name}_sum{{kind="read"}}'] >= ran_us / 1e6


def test_each_node_tells_its_part_through_a_failover(cluster):
    leader, heir, other = cluster.roles()
    epoch = cluster.epoch()
    other.fill(10, "value")
    at_leader, at_other = scrape(leader), scrape(other)
    assert at_leader['zcache_role{role="leader"}'] == at_other['zcache_role{role="follower"}'] == 1
    assert at_leader['zcache_forwarded_duration_seconds_count{kind="write"}'] == 10
    assert at_leader['zcache_request_duration_seconds_count{kind="write"}'] == 0
    assert at_other['zcache_request_duration_seconds_count{kind="write"}'] == 10
    assert at_other["zcache_nodes_in_sync"] == at_other["zcache_cluster_size"] == 3
    assert at_other["zcache_zookeeper_connected"] == 1
    assert at_leader[f'zcache_replication_lag_records{{follower="{other.id}"}}'] == 0

    seen = wait_until(lambda: (seen := stats(other))["cluster"] and seen, "the leader's figures")
    assert (seen["node"]["id"], seen["cluster"]["leader"]) == (other.id, leader.id)
    assert seen["cluster"]["entries"] == sum(seen["cluster"]["latency"]["writes"]) == 10
    assert {each["id"] for each in seen["cluster"]["followers"]} == {heir.id, other.id}

    leader.kill()
    assert cluster.leader() is heir
    after = scrape(other)
    assert after["zcache_failovers_total"] == at_other["zcache_failovers_total"] + 1
    assert (after["zcache_epoch"], after["zcache_nodes_in_sync"]) == (epoch + 1, 2)
    assert after['zcache_cache_entries{cache="default"}'] == 10
    wait_until(lambda: scrape(other)["zcache_ready"], "the follower to be ready")


def test_a_follower_that_stands_still_shows_as_lag(lab, zookeeper):
    leader, follower = lab.cluster(zookeeper, size=2, failure_timeout="20s").roles()
    series = f'zcache_replication_lag_%s{{follower="{follower.id}"}}'

    def lags():
        follower.thaw()
        leader.call("SET", "key", "value")  # so that the next write comes under a lease
        with leader.connect() as connection:
            follower.freeze()
            connection.send("SET", "key", "unacknowledged")
            samples = scrape(leader)
        return all(samples[series % unit] > 0 for unit in ("records", "bytes", "seconds"))

    wait_until(lags, "the lag to show")
    follower.thaw()
    wait_until(lambda: scrape(leader)[series % "seconds"] == 0, "the lag to end")


def test_a_node_with_no_leader_still_answers(lab, zookeeper):
    node = lab.cluster(zookeeper, start=False).nodes[0].start()
    assert stats(node)["cluster"] is None
    samples = scrape(node)
    assert (samples["zcache_ready"], samples['zcache_role{role="syncing"}']) == (0, 1)
    assert samples['zcache_request_timeouts_total{outcome="not_applied"}'] == 1


@pytest.mark.parametrize("path", ["/metrics", "/v1/stats"])
def test_the_read_only_password_is_needed_and_enough(lab, path):
    node = lab.node(password="all rights", env={"ZCACHE_READONLY_PASSWORD": "to look"})
    assert node.http("GET", path, headers={"Authorization": None}).status == 401
    assert node.http("GET", path, headers={"Authorization": "Bearer to look"}).status == 200


def test_the_alerts_fire_for_faults_and_not_for_health():
    promtool("check", "rules", ALERTS)
    promtool("test", "rules", ROOT / "tests/system/alerts_test.yml")
