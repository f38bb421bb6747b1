"""What ten million entries cost beyond one million."""

from drivers import KEYS
from loads import Load
from rows import Row, at_most, measures

CACHE_MISS_NS = 100


def added_ns(side, **options):
    usual, tenfold = Load(**options), Load(keys=10 * KEYS, **options)
    return 1e9 / tenfold.throughput(side) - 1e9 / usual.throughput(side)


@measures(
    Row(
        "tenfold-get",
        "CPU time added to a GET, from 1M to 10M entries",
        "ns",
        at_most(CACHE_MISS_NS),
    ),
    Row("tenfold-set", "the same for SET", "ns", at_most(CACHE_MISS_NS)),
    Row("tenfold-entry", "resident memory of an entry among 10M", "B", at_most(76)),
)
def tenfold(side):
    (node,) = Load(keys=10 * KEYS).servers(side)
    return added_ns(side), added_ns(side, set_percent=100), node.resident_bytes() / (10 * KEYS)
