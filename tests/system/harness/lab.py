"""Owns all that one test or benchmark starts, and ends it."""

import collections
import contextlib
import re
import subprocess
from pathlib import Path

from .cluster import Cluster
from .forwarder import Forwarder
from .node import Node
from .process import BUILD, SANITIZER_REPORT, Process, environment
from .workload import Workload
from .zookeeper import ZooKeeper

JAVA_FRAME = re.compile(r"\tat ")


class Lab:
    """Closing fails if a process ended unasked, stopped uncleanly or had a sanitizer report."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self._parts = []
        self._counts = collections.Counter()

    def own(self, part):
        """Takes anything with a `close` method."""
        self._parts.append(part)
        return part

    def log_path(self, kind):
        self._counts[kind] += 1
        return self.folder / f"{kind}{self._counts[kind]}.log"

    def zookeeper(self, start=True, **options):
        zookeeper = self.own(ZooKeeper(self.log_path("zookeeper"), **options))
        return zookeeper.start() if start else zookeeper

    def node(self, start=True, **options):
        node = self.own(Node(self.log_path("node"), **options))
        return node.start() if start else node

    def cluster(self, zookeeper, size=3, start=True, **options):
        cluster = Cluster(self, zookeeper, size, **options)
        for _ in range(size):
            cluster.add(start=False)
        return cluster.start() if start else cluster

    def forwarder(self, target=None):
        return self.own(Forwarder(target))

    def workload(self, cluster, **options):
        """Runs during a `with` block."""
        return self.own(Workload(self.log_path("workload"), cluster, **options))

    def run(self, program, *arguments, env=None, **options):
        """Runs a program of the build, or one with an absolute path, to its end.

        Returns a CompletedProcess. Options go to subprocess.run; `text=False` gives bytes.
        """
        defaults = {"capture_output": True, "text": True, "timeout": 120}
        if "input" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        command = [str(word) for word in (BUILD / program, *arguments)]
        result = subprocess.run(command, env=environment(env), check=False, **defaults | options)
        assert not SANITIZER_REPORT.search(str(result.stderr)), result.stderr
        return result

    def logs(self, last_lines=80):
        """Pairs of a process's name and the end of its log."""
        for part in self._parts:
            if isinstance(part, Process):
                lines = [line for line in part.log().splitlines() if not JAVA_FRAME.match(line)]
                yield part.name, "\n".join(lines[-last_lines:])

    def close(self):
        nodes = [part for part in self._parts if isinstance(part, Node)]
        others = [part for part in self._parts if part not in nodes]
        # Last in, first out: nodes stop together, while ZooKeeper and forwarders still serve.
        with contextlib.ExitStack() as stack:
            for group in (others, nodes):
                for part in group:
                    stack.callback(part.close)
                for part in group:
                    if isinstance(part, Process):
                        stack.callback(part.begin_closing)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
