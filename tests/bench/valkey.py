"""The peer: finding Valkey, and its processes in the shape of the harness's."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from harness import BUILD, Node, Process, wait_until

MAJOR_VERSION = "9"
FAILURE_TIMEOUT_MS = 1000  # the same as zcached's


def version_of(program):
    said = subprocess.run([program, "--version"], capture_output=True, text=True, check=False)
    found = re.search(r"v=([\d.]+)", said.stdout)
    return found[1] if found else "unknown"


def install():
    prefix = BUILD / "valkey"
    program = prefix / "bin/valkey-server"
    if not program.exists() and shutil.which("micromamba"):
        print(f"Installing Valkey from conda-forge in {prefix}", file=sys.stderr)
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", prefix]
        package = ["--override-channels", "-c", "conda-forge", f"valkey-server={MAJOR_VERSION}"]
        subprocess.run(create + package, stdout=sys.stderr, check=False)
    return shutil.which(program)


def find(given):
    """`given` is valkey-server, its folder, or empty."""
    if given:
        program = shutil.which(Path(given, "valkey-server") if Path(given).is_dir() else given)
    else:
        program = shutil.which("valkey-server") or install()
    if not program:
        sys.exit(
            f"bench: no Valkey {f'at {given}' if given else 'found'}; put valkey-server "
            f"{MAJOR_VERSION} on PATH, pass VALKEY=path, or install micromamba to have it fetched"
        )
    if not version_of(program).startswith(f"{MAJOR_VERSION}."):
        print(f"bench: the targets are set against Valkey {MAJOR_VERSION}", file=sys.stderr)
    return program


class Server(Node):
    """`settings` are lines of its configuration file."""

    def __init__(self, lab, program, *settings, sentinel=False):
        super().__init__(lab.log_path("sentinel" if sentinel else "valkey"))
        self.folder = self.log_path.with_suffix("")
        self.folder.mkdir()
        self.settings = [f"port {self.port}", f"bind {self.host}", f'dir "{self.folder}"']
        if not sentinel:
            self.settings += ['save ""', "repl-diskless-sync-delay 0", "repl-diskless-load swapdb"]
        self.settings += settings
        self.command = [program, self.folder / "valkey.conf", *(["--sentinel"] * sentinel)]
        lab.own(self)

    def start(self, wait=True):
        (self.folder / "valkey.conf").write_text("\n".join(self.settings) + "\n")
        Process.start(self)
        if wait:
            self.wait_for_port()
        return self


class Group:
    """A primary and two replicas, with the methods of the harness's Cluster that rows use."""

    def __init__(self, lab, program, sentinels):
        primary = Server(lab, program, "shutdown-timeout 0").start()
        follow = f"replicaof {primary.host} {primary.port}"
        self.nodes = [primary, *(Server(lab, program, follow).start() for _ in range(2))]
        self.wait_for_sync()
        watch = [
            f"sentinel monitor bench {primary.host} {primary.port} 2",
            f"sentinel down-after-milliseconds bench {FAILURE_TIMEOUT_MS}",
            f"sentinel failover-timeout bench {3 * FAILURE_TIMEOUT_MS}",
        ]
        self.sentinels = [
            Server(lab, program, *watch, sentinel=True).start() for _ in range(sentinels)
        ]
        wait_until(self._sentinels_have_met, "the Sentinels to meet")

    def _sentinels_have_met(self):
        views = (sentinel.redis().sentinel_master("bench") for sentinel in self.sentinels)
        return all(view["num-other-sentinels"] == view["num-slaves"] == 2 for view in views)

    def wait_for_sync(self, nodes=None):
        """Waits until one of `nodes` is primary and feeds the others, and returns it."""
        nodes = nodes or [node for node in self.nodes if node.started]

        def primary():
            states = {node: node.call("INFO", "replication") for node in nodes}
            heads = [node for node in nodes if b"master_link_status:up" not in states[node]]
            fed = len(heads) == 1 and states[heads[0]].count(b"state=online") == len(nodes) - 1
            return fed and b"role:master" in states[heads[0]] and heads[0]

        return wait_until(primary, "Valkey's replicas to be in sync")

    def roles(self):
        leader = self.wait_for_sync()
        return sorted(self.nodes, key=lambda node: node is not leader)

    def epoch(self):
        return self.sentinels[0].redis().sentinel_master("bench")["config-epoch"]
