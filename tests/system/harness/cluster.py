"""Nodes that share a ZooKeeper and a cluster name."""

import uuid

from .process import PATIENCE_S, wait_until


class Cluster:
    """Starts empty. Keyword arguments are those of Node, for every node."""

    def __init__(self, lab, zookeeper, size=3, **options):
        self.lab = lab
        self.zookeeper = zookeeper
        self.name = options.pop("cluster", f"test-{uuid.uuid4().hex[:8]}")
        self.options = {
            "zookeeper": zookeeper.address,
            "cluster": self.name,
            "cluster_size": size,
            **options,
        }
        self.nodes = []

    def add(self, start=True, **options):
        node = self.lab.node(start=start, **self.options | options)
        self.nodes.append(node)
        return node

    def start(self):
        """Starts every node that is not running, and waits until all are in sync."""
        stopped = [node for node in self.nodes if not node.started]
        for node in stopped:
            node.start(wait=False)
        self.wait_for_sync()
        return self

    @property
    def running(self):
        return [node for node in self.nodes if node.started]

    @property
    def addresses(self):
        """As `--nodes` takes them."""
        return ",".join(node.address for node in self.nodes)

    def wait_for_sync(self, nodes=None, timeout_s=PATIENCE_S):
        """Waits until exactly `nodes` are in sync, under one of them, and returns that leader.

        The default is the running nodes, so name them while one is frozen or cut off.
        """
        nodes = {node.id: node for node in nodes or self.running}
        statuses = []

        def agreed_leader():
            statuses[:] = [node.status() for node in nodes.values()]
            if len({(status["leader"], status["epoch"]) for status in statuses}) > 1:
                return None
            for status in statuses:
                members = [row for row in status["nodes"] if row["in_sync"]]
                if {row["id"] for row in members} != set(nodes):
                    return None
                if any(row["role"] not in ("leader", "follower") for row in members):
                    return None
            return nodes.get(statuses[0]["leader"])

        try:
            return wait_until(agreed_leader, f"{list(nodes.values())} to be in sync", timeout_s)
        except AssertionError as error:
            raise AssertionError("\n".join(map(str, [error, *statuses]))) from None

    def leader(self):
        return self.wait_for_sync()

    def followers(self):
        return self.roles()[1:]

    def roles(self):
        """The leader, then its followers in the order in which they would take over."""
        leader = self.wait_for_sync()

        def sequences():
            rows = {row["id"]: row["sequence"] for row in leader.status()["nodes"]}
            return all(rows.get(node.id) is not None for node in self.running) and rows

        order = wait_until(sequences, "every node to have a znode")
        return sorted(self.running, key=lambda node: (node is not leader, order[node.id]))

    def wait_for_equal_copies(self):
        """Returns the number of entries that every running node holds."""

        def common_figures():
            rows = [row for row in self.leader().status()["nodes"] if row["in_sync"]]
            figures = {(row["entries"], row["log_index"]) for row in rows}
            return len(figures) == 1 and figures.pop()

        return wait_until(common_figures, "all copies to be equal")[0]

    def kill_all_but(self, survivor):
        """One at a time, with the leader first."""
        while len(self.running) > 1:
            next(node for node in self.roles() if node is not survivor).kill()
        self.wait_for_sync()

    def epoch(self):
        return self.leader().status()["epoch"]

    def wait_for_znodes(self):
        """Waits until ZooKeeper holds a view, and one znode for each running node and no other."""

        def complete():
            sequences = {node.figures()["sequence"] for node in self.running}
            found = {int(name.removeprefix("n-")) for name in self.candidates() or ()}
            children = self.zookeeper.children(f"/zcache/{self.name}")
            return sequences == found and children == ["election", "view"]

        wait_until(complete, "a view, and one znode for each node")

    def candidates(self):
        """The names of the znodes in the election."""
        return self.zookeeper.children(f"/zcache/{self.name}/election")
