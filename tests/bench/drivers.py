"""Runs the C programs. Keyword arguments are the options that driver.h lists."""

import contextlib
import json
import subprocess
from pathlib import Path

from harness import BUILD, Process

KEYS = 1_000_000
KEY_BYTES = 16

LETTERS = {
    "ca": "A",
    "cache": "C",
    "clients": "l",
    "connections": "c",
    "depth": "d",
    "duration_ms": "t",
    "expires_at_ms": "x",
    "first_key": "o",
    "key_bytes": "K",
    "keys": "k",
    "method": "m",
    "pause_us": "i",
    "pids": "P",
    "rate": "r",
    "reply": "R",
    "request": "T",
    "set_percent": "w",
    "skewed": "z",
    "ttl_s": "e",
    "value_bytes": "v",
}

# Keeps a server busy, with so little queued that a slow reply is the server's own doing.
LIGHT = {"connections": 4, "depth": 32}


def command(driver, servers, **options):
    words = [BUILD / "tests/bench" / driver, "-p", ",".join(str(each.port) for each in servers)]
    for name, value in options.items():
        words += [f"-{LETTERS[name]}", *([] if value is True else [str(value)])]
    return words


def cpu_s(server):
    threads = Path(f"/proc/{server.pid}/task").glob("*/schedstat")
    return sum(int(each.read_text().split()[0]) for each in threads) / 1e9


def last_report(output):
    return json.loads([line for line in output.splitlines() if line.startswith("{")][-1])


def run(words):
    done = subprocess.run(words, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stderr.strip()
    return last_report(done.stdout)


def fill(server, **options):
    run([*command("cacheload", [server], **options), "-f"])


def run_on_hits(driver, servers, **options):
    report = run(command(driver, servers, **options))
    assert report["misses"] == report["errors"] == 0, f"not every request was served: {report}"
    return report


def throughput(driver, server, counted=None, duration_ms=2000, **options):
    """Operations for each CPU-second of the `counted` processes, by default the server's own."""
    pids = ",".join(str(each.pid) for each in counted or [server])
    report = run_on_hits(driver, [server], pids=pids, duration_ms=duration_ms, **options)
    return report["ops_per_cpu_s"]


def median_latency_us(method, servers):
    return run_on_hits("caller", servers, method=method, duration_ms=1000)["p50_us"]


@contextlib.contextmanager
def running(lab, driver, servers, **options):
    """Runs a driver during the block. The dictionary that it gives holds the report afterwards."""
    words = command(driver, servers, duration_ms=0, **options)
    process = lab.own(Process(lab.log_path(driver), words)).start()
    process.wait_for_log("ready")
    report = {}
    yield report
    process.stop()
    report |= last_report(process.log())


def slowest_reply_ms(lab, server, action):
    """What a bystander sees while `action` runs. Its key is one that no load uses."""
    probe = {"method": "hiredis-get", "pause_us": 200, "first_key": 10**11, "keys": 1}
    with running(lab, "caller", [server], **probe) as report:
        action()
    assert report["errors"] == 0, f"the probe got errors: {report}"
    return report["max_us"] / 1000
