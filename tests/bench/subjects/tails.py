"""The slowest replies at a fixed request rate, each timed from when its request was due."""

from drivers import run_on_hits
from loads import MIB, Load
from rows import Row, at_most_times, measures

ROUND_MS = 2000


def tail_of(report):
    return report["p99_us"], report["p999_us"]


def steady(**options):
    return lambda side: tail_of(Load(**options).run(side, ROUND_MS))


def blocking_gets(side):
    options = {"method": side.get_method, "rate": 5000, "duration_ms": ROUND_MS}
    return tail_of(run_on_hits("caller", [side.filled_node], **options))


TAILS = {
    "lone": ("20k/s, 1 deep, half SET", steady(rate=20_000, depth=1, set_percent=50)),
    "deep": ("400k/s, 32 deep, half SET", steady(rate=400_000, set_percent=50)),
    "evict": (
        "200k/s, 32 deep, every SET evicts",
        steady(rate=200_000, full_at=32 * MIB, set_percent=100),
    ),
    "library": ("5k/s, blocking GETs, beside hiredis", blocking_gets),
    "3": (
        "three nodes: 5k/s, 1 deep, half SET",
        steady(clustered=True, rate=5000, depth=1, set_percent=50),
    ),
    "3-deep": (
        "three nodes: 100k/s, 32 deep, SET",
        steady(clustered=True, rate=100_000, set_percent=100),
    ),
}


def register(name, title, function):
    @measures(
        Row(f"p99-{name}", f"p99, {title}", "us", at_most_times(1)),
        Row(f"p999-{name}", "p99.9, the same", "us", at_most_times(1)),
    )
    def tail(side):
        return function(side)


for name, (title, function) in TAILS.items():
    register(name, title, function)
