"""The peer: Valkey, alone or with replicas and Sentinels."""

import sys

from harness import wait_until
from harness.valkey import MAJOR_VERSION, Server, advice, locate, version_of

FAILURE_TIMEOUT_MS = 1000  # the same as zcached's


def find(given):
    program = locate(given)
    if not program:
        sys.exit(f"bench: {advice(given)}")
    if not version_of(program).startswith(f"{MAJOR_VERSION}."):
        print(f"bench: the targets are set against Valkey {MAJOR_VERSION}", file=sys.stderr)
    return program


def memory_limit(max_memory):
    return [f"maxmemory {max_memory}", "maxmemory-policy allkeys-lru"] if max_memory else []


class Group:
    """A primary and two replicas, with the methods of the harness's Cluster that rows use."""

    def __init__(self, lab, program, *settings, sentinels):
        primary = Server(lab, program, "shutdown-timeout 0", *settings).start()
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
