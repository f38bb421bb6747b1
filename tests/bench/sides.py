"""zcache and Valkey behind the same few methods, so that a row is written once for both."""

import contextlib
import functools
import tempfile

import drivers
import valkey
from harness import Lab

STOCK_TICK_MS = 2000


class Side:
    """`lab` lasts for one measurement. The filled servers last for the whole run."""

    def __init__(self, lasting_lab):
        self.lasting_lab = lasting_lab
        self.lab = None

    @contextlib.contextmanager
    def measuring(self):
        with Lab(tempfile.mkdtemp(dir=self.lasting_lab.folder)) as self.lab:
            yield self

    def node(self, max_memory=None):
        """An empty standalone server."""
        return self._node(self.lab, max_memory)

    def cluster(self, fails_over=False):
        """Three empty servers, in sync."""
        return self._cluster(self.lab, fails_over)

    @functools.cached_property
    def filled_node(self):
        node = self._node(self.lasting_lab, None)
        drivers.fill(node)
        return node

    @functools.cached_property
    def filled_cluster(self):
        cluster = self._cluster(self.lasting_lab, False)
        drivers.fill(cluster.wait_for_sync())
        return cluster


class Zcache(Side):
    name = "zcache"
    batch_driver = "batchload"
    get_method = "library-get"
    replicated_set_method = "library-set"
    hides_failovers = True

    @functools.cached_property
    def zookeeper(self):
        return self.lasting_lab.zookeeper(tick_ms=STOCK_TICK_MS)

    def _node(self, lab, max_memory):
        return lab.node(max_memory=max_memory or "1g")

    def _cluster(self, lab, _fails_over):
        return lab.cluster(self.zookeeper)

    def tls_node(self, files):
        return self.lab.node(max_memory="1g", **files)

    def failover_client(self, cluster):
        """The caller's method, and the servers that it starts from."""
        return "library-set", cluster.nodes

    def reader_beside_leader(self, cluster):
        return cluster.roles()[1]

    def entries_on(self, node):
        return node.figures()["entries"]


class Valkey(Side):
    name = "Valkey"
    batch_driver = "cacheload"
    get_method = "hiredis-get"
    replicated_set_method = "hiredis-set-wait"
    hides_failovers = False

    def __init__(self, lasting_lab, program):
        super().__init__(lasting_lab)
        self.program = program

    def _node(self, lab, max_memory):
        limit = [f"maxmemory {max_memory}", "maxmemory-policy allkeys-lru"] if max_memory else []
        return valkey.Server(lab, self.program, *limit).start()

    def _cluster(self, lab, fails_over):
        return valkey.Group(lab, self.program, sentinels=3 if fails_over else 0)

    def tls_node(self, files):
        return valkey.Server(self.lab, self.program, tls=files).start()

    def failover_client(self, cluster):
        return "sentinel-set", cluster.sentinels

    def reader_beside_leader(self, cluster):
        """A replica may answer with an old value, so the same promise takes the primary."""
        return cluster.roles()[0]

    def entries_on(self, node):
        return node.call("DBSIZE")
