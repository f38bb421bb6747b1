"""zcache top."""

import json
import os
import pty
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

from harness import BUILD, wait_until
from harness.process import PATIENCE_S, environment

HOSTILE_KEY = "\x1b]0;title\a"


def top(lab, node, *words):
    return lab.run("zcache", "top", "--nodes", node.address, "--interval", "300ms", *words)


def test_rates_are_those_of_the_interval(lab, node):
    node.call("SET", "hot", "value")
    node.call("MGET", *["absent"] * 100_000)
    with ThreadPoolExecutor() as pool, node.connect() as connection:

        def measure_under_load():
            running = pool.submit(top, lab, node, "--json")
            while not running.done():
                connection.call("MGET", "hot", "hot", "hot", "absent")
            shown = json.loads(running.result().stdout)
            return shown["per_second"]["hits"] and shown

        shown = wait_until(measure_under_load, "an interval with reads")
    assert shown["hit_ratio"] == 0.75
    assert round(shown["per_second"]["hits"] / shown["per_second"]["misses"], 6) == 3
    assert shown["read_p50_us"] <= shown["read_p99_us"]
    assert shown["read_p50_us"] in shown["stats"]["latency"]["bounds_us"]
    assert shown["write_p99_us"] is None
    assert shown["hot_keys"][0]["key"] == "hot"


def test_with_no_leader_it_says_what_is_awaited(lab, zookeeper):
    node = lab.cluster(zookeeper, start=False).nodes[0].start()
    done = top(lab, node)
    assert done.returncode == 3
    assert "Leader: none" in done.stdout
    assert "Waiting for: " in done.stdout


def test_a_terminal_follows_a_failover_gets_only_text_and_is_restored(cluster):
    leader, heir, _ = cluster.roles()
    leader.call("SET", HOSTILE_KEY, "value")
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    command = [BUILD / "zcache", "top", "--nodes", cluster.addresses, "--interval", "100ms"]
    seen = bytearray()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as output:

        def await_text(text):
            def has_come():
                seen.extend(shown.read() or b"")
                return text.encode() in seen

            wait_until(has_come, repr(text))

        process = subprocess.Popen(command, stdout=output, env=environment())
        try:
            await_text(f"Leader: {leader.id}")
            await_text(r"\x1b]0;title\x07")
            leader.kill()
            await_text(f"Leader: {heir.id}")
            process.send_signal(signal.SIGINT)
            await_text("\x1b[?1049l")
            assert process.wait(PATIENCE_S) == 0
        finally:
            process.kill()
            process.wait()
    assert HOSTILE_KEY.encode() not in seen
