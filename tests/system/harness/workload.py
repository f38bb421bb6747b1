"""Clients that keep a cluster busy through a fault, and the verdict on what they saw."""

import json
import logging
import signal
import subprocess
import time

from .process import BUILD, Process, wait_until

LIBRARY = "library"
KEYS = 16  # as in tests/history/workload.c
ANSWERS_THAT_SHOW_PROGRESS = 100  # enough to visit every key


class Workload(Process):
    """One libzcache client of the whole cluster, and a plain RESP client of each of `nodes`.

    At the end of its `with` block, the client of each running node must still get answers, the
    history must be linearizable, and only excused clients may have seen an error.
    """

    clean_statuses = (0, -signal.SIGTERM)

    def __init__(self, log_path, cluster, nodes=None, timeout_ms=25_000, pause_us=1000):
        nodes = nodes or list(cluster.nodes)
        self.clients = [LIBRARY, *nodes]
        self.history_path = log_path.with_suffix(".history")
        self._excused = set()
        self._resets = []
        program = BUILD / "tests/history/workload"
        channels = [f"library={cluster.addresses}", *(f"resp={node.address}" for node in nodes)]
        super().__init__(log_path, [program, self.history_path, timeout_ms, pause_us, *channels])

    def figures(self):
        """For each client: `answered`, `errors` and `longest_gap_ms`."""
        self.assert_alive()
        self._child.stdin.write(b"\n")
        self._child.stdin.flush()
        return dict(zip(self.clients, json.loads(self._child.stdout.readline()), strict=True))

    def wait_for_progress(self, *nodes):
        """For the library's client and those of `nodes`; by default, of all running nodes."""
        nodes = nodes or [node for node in self.clients[1:] if node.started]
        before = self.figures()
        for client in (LIBRARY, *(node for node in nodes if node in before)):
            goal = before[client]["answered"] + ANSWERS_THAT_SHOW_PROGRESS
            wait_until(
                lambda client=client, goal=goal: self.figures()[client]["answered"] >= goal,
                f"answers for the client of {client}",
            )

    def excuse(self, *clients):
        """From now on these may see errors: their node dies, or stays without a leader."""
        self._assert_no_errors(self.figures())
        self._excused.update(clients)

    def excuse_all(self):
        self.excuse(*self.clients)

    def expect_reset(self):
        """All keys may vanish once, from now on. No old value may return."""
        self.excuse_all()
        self._resets.append(time.monotonic_ns() // 1000)

    def __enter__(self):
        self.start(stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.wait_for_progress()
        return self

    def __exit__(self, failure, *_):
        if failure:
            return
        self.wait_for_progress()
        self.final_figures = self.figures()
        logging.getLogger(__name__).info("%s", self.final_figures)
        self._child.stdin.close()
        self.wait_for_clean_exit()
        self._judge()
        self._assert_no_errors(self.final_figures)

    def _assert_no_errors(self, figures):
        for client, row in figures.items():
            assert client in self._excused or not row["errors"], f"errors at {client}: {row}"

    def _judge(self):
        with self.history_path.open("a") as history:
            for start_us in self._resets:
                for key in range(KEYS):
                    print(f"{start_us} {start_us} client 0 key {key} delete -> maybe", file=history)
        with self.history_path.open() as history:
            judge = BUILD / "tests/history/judge"
            verdict = subprocess.run(judge, stdin=history, capture_output=True, text=True)
        assert verdict.returncode == 0, verdict.stdout + verdict.stderr
