"""RESP over TLS 1.3, with the keys and connections of node.py."""

from drivers import fill, throughput
from harness import Authority
from rows import Row, at_least_times, measures


@measures(
    Row("tls-get", "GET over TLS, 32 deep", "/CPU-s", at_least_times(2)),
    Row("tls-set", "SET over TLS, 32 deep", "/CPU-s", at_least_times(2)),
)
def tls(side):
    authority = Authority(side.lab.folder)
    node = side.tls_node(authority.issue())
    fill(node, ca=authority.file)
    return tuple(throughput("cacheload", node, ca=authority.file, set_percent=w) for w in (0, 100))
