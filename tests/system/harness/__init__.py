"""Real zcache processes for tests and benchmarks, on free ports and with no need for root.

    with Lab(folder) as lab:
        cluster = lab.cluster(lab.zookeeper())
        cluster.followers()[0].call("SET", "greeting", "hello")
        cluster.leader().kill()

The programs come from the folder in ZCACHE_BUILD. Only `harness.fixtures` needs pytest.
"""

from .authority import Authority
from .cluster import Cluster
from .forwarder import Forwarder
from .lab import Lab
from .node import Node
from .ports import free_port
from .process import BUILD, CLIENTS_PYTHON, ROOT, Process, stays_true, wait_until
from .resp import Connection, Push, ReplyError
from .workload import LIBRARY, Workload
from .zookeeper import ZooKeeper

__all__ = [
    "BUILD",
    "CLIENTS_PYTHON",
    "LIBRARY",
    "ROOT",
    "Authority",
    "Cluster",
    "Connection",
    "Forwarder",
    "Lab",
    "Node",
    "Process",
    "Push",
    "ReplyError",
    "Workload",
    "ZooKeeper",
    "free_port",
    "stays_true",
    "wait_until",
]
