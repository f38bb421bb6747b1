"""A child process with a log, which cannot outlive us and cannot fail unnoticed."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / os.environ.get("ZCACHE_BUILD", "build")

# It has the Redis clients that tests/tests.mk installs from PyPI.
CLIENTS_PYTHON = ROOT / os.environ.get("ZCACHE_CLIENTS", "build/clients") / "bin/python"

# Only a failing test waits this long, so it can suit the slowest machine.
PATIENCE_S = 30

SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|: runtime error: ")


def wait_until(condition, what, timeout_s=PATIENCE_S):
    """Returns the first true result of `condition`. A failed connection counts as false."""
    deadline = time.monotonic() + timeout_s
    while True:
        try:
            result = condition()
            if result:
                return result
        except OSError as error:
            result = error
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout_s} s for {what}; last saw {result!r}")
        time.sleep(0.02)


def stays_true(condition, what, duration_s):
    deadline = time.monotonic() + duration_s
    while time.monotonic() < deadline:
        assert condition(), f"no longer true: {what}"
        time.sleep(0.05)


def environment(extra=None):
    """Ours, without the settings that would reconfigure the programs under test."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("ZCACHE_")}
    return kept | (extra or {})


class Process:
    """Can be started again after it ends. All its runs share one log."""

    clean_statuses = (0,)

    def __init__(self, log_path, command, env=None):
        self.name = log_path.stem
        self.log_path = log_path
        self.command = command
        self.env = env or {}
        self._child = None
        self._closing = False

    def start(self, **streams):
        assert self._child is None, f"{self.name} was started twice"
        self._note("start")
        with self.log_path.open("ab") as log:
            self._child = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *map(str, self.command)],
                env=environment(self.env),
                start_new_session=True,
                **{"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, **streams},
            )
        return self

    @property
    def started(self):
        """True from `start` until `kill`, `stop` or `wait`."""
        return self._child is not None

    @property
    def pid(self):
        return self._child.pid

    def assert_alive(self):
        status = self._child.poll()
        assert status is None, f"{self.name} ended by itself with status {status}"

    def signal(self, number):
        self.assert_alive()
        self._note(number.name)
        os.killpg(self.pid, number)

    def freeze(self):
        self.signal(signal.SIGSTOP)

    def thaw(self):
        self.signal(signal.SIGCONT)

    def terminate(self):
        self.signal(signal.SIGTERM)

    def kill(self):
        self.signal(signal.SIGKILL)
        self.wait()

    def stop(self):
        self.terminate()
        self.wait_for_clean_exit()

    def wait_for_clean_exit(self):
        status = self.wait()
        assert status == 0, f"{self.name} ended with status {status}"

    def wait(self):
        """For a process that is meant to end. Returns its exit status."""
        child, self._child = self._child, None
        with child:
            try:
                return child.wait(PATIENCE_S)
            except subprocess.TimeoutExpired:
                os.killpg(child.pid, signal.SIGKILL)
                raise AssertionError(f"{self.name} did not end in {PATIENCE_S} s") from None

    def begin_closing(self):
        """Lets many processes end at once: `close` then waits for each."""
        if self.started and self._child.poll() is None:
            self.thaw()
            self.terminate()
            self._closing = True

    def close(self):
        if self.started:
            status = self.wait()
            assert self._closing, f"{self.name} ended by itself with status {status}"
            assert status in self.clean_statuses, f"{self.name} ended with status {status}"
        assert not SANITIZER_REPORT.search(self.log()), f"{self.name} has a sanitizer report"

    def log(self):
        return self.log_path.read_text(errors="replace") if self.log_path.exists() else ""

    def wait_for_log(self, pattern):
        return wait_until(lambda: re.search(pattern, self.log()), f"{self.name} to log {pattern!r}")

    def resident_bytes(self):
        pages = Path(f"/proc/{self.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE")

    def _note(self, event):
        now = time.time()
        clock = time.strftime("%H:%M:%S", time.gmtime(now))
        with self.log_path.open("a") as log:
            print(f"--- {clock}.{int(now % 1 * 1000):03} {event}", file=log)

    def __repr__(self):
        return self.name
