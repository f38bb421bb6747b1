"""zcache and its peers behind the same few methods, so that a row is written once for all."""

import contextlib
import functools
import tempfile

import drivers
import memcached
import valkey
from harness import Lab

STOCK_TICK_MS = 2000


class Side:
    """`lab` lasts for one measurement. The filled and the scratch servers last for the whole
    run, and whoever uses the latter clears them first."""

    dialect = ""
    replicated_dialect = ""

    def __init__(self, lasting_lab):
        self.lasting_lab = lasting_lab
        self.lab = None
        self.figures = {}
        self._kept = {}
        self._keeper = contextlib.ExitStack()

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

    def holding(self, clustered, max_memory, **data):
        """Servers filled with `data`, the leader first. They last until others are asked for."""
        if not data and not max_memory:
            return self.filled_cluster.roles() if clustered else [self.filled_node]
        name = (clustered, max_memory, *data.items())
        if name not in self._kept:
            self.release()
            lab = self._keeper.enter_context(Lab(tempfile.mkdtemp(dir=self.lasting_lab.folder)))
            nodes = (
                self._cluster(lab, False, max_memory).roles()
                if clustered
                else [self._node(lab, max_memory)]
            )
            drivers.fill(
                nodes[0], method=self.replicated_dialect if clustered else self.dialect, **data
            )
            self._kept = {name: nodes}
        return self._kept[name]

    def release(self):
        """Ends what `holding` started, which must come before ZooKeeper ends."""
        self._kept = {}
        self._keeper.close()

    @functools.cached_property
    def filled_node(self):
        node = self._node(self.lasting_lab, None)
        drivers.fill(node, method=self.dialect)
        return node

    @functools.cached_property
    def filled_cluster(self):
        cluster = self._cluster(self.lasting_lab, False)
        drivers.fill(cluster.wait_for_sync())
        return cluster

    @functools.cached_property
    def scratch_node(self):
        return self._node(self.lasting_lab, None)

    @functools.cached_property
    def scratch_cluster(self):
        return self._cluster(self.lasting_lab, False)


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

    def _cluster(self, lab, _fails_over, max_memory=None):
        return lab.cluster(self.zookeeper, max_memory=max_memory or "1g")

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
    replicated_dialect = "wait"
    get_method = "hiredis-get"
    replicated_set_method = "hiredis-set-wait"
    hides_failovers = False

    def __init__(self, lasting_lab, program):
        super().__init__(lasting_lab)
        self.program = program

    def _node(self, lab, max_memory):
        return valkey.Server(lab, self.program, *valkey.memory_limit(max_memory)).start()

    def _cluster(self, lab, fails_over, max_memory=None):
        limit = valkey.memory_limit(max_memory)
        return valkey.Group(lab, self.program, *limit, sentinels=3 if fails_over else 0)

    def tls_node(self, files):
        return valkey.Server(self.lab, self.program, tls=files).start()

    def failover_client(self, cluster):
        return "sentinel-set", cluster.sentinels

    def reader_beside_leader(self, cluster):
        """A replica may answer with an old value, so the same promise takes the primary."""
        return cluster.roles()[0]

    def entries_on(self, node):
        return node.call("DBSIZE")


class Memcached(Side):
    """It has no cluster, and only gets and sets."""

    name = "memcached"
    batch_driver = "cacheload"
    dialect = "memcached"

    def _node(self, lab, max_memory):
        return lab.own(memcached.Server(lab, max_memory or 2 << 30)).start()
