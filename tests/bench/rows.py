"""What a row of the benchmark is. A new one is a decorated function in subjects/:

    @measures(Row("get", "GET, 32 deep", "/CPU-s", at_least_times(2.5)))
    def get(side):
        return drivers.throughput("cacheload", side.filled_node)

The function is called for zcache and for Valkey in turn (see sides.py), and returns a figure for
each of its rows.
"""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    text: str
    is_met: Callable[[float, float], bool]  # by our figure, given the peer's


def at_least(limit):
    return Target(f">= {limit:g}", lambda ours, _: ours >= limit)


def at_most(limit):
    return Target(f"<= {limit:g}", lambda ours, _: ours <= limit)


def at_least_times(factor):
    return Target(f">= {factor:g}x", lambda ours, peers: ours >= factor * peers)


def at_most_times(factor):
    return Target(f"<= {factor:g}x", lambda ours, peers: ours <= factor * peers)


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    unit: str
    target: Target


@dataclass(frozen=True)
class Measurement:
    function: Callable
    rows: tuple[Row, ...]
    steady: bool
    soak: bool
    memcached: bool
    summary: bool

    @property
    def subject(self):
        return self.function.__module__.rpartition(".")[2]


MEASUREMENTS = []


def measures(*rows, steady=False, soak=False, memcached=False, summary=False):
    """A steady figure does not vary with the machine's load, so one round is enough.

    A soak is long. It runs only when named, and once; its function takes all sides together, and
    returns a result for each.

    With `memcached`, that is a third side. A summary measures nothing: its function takes one
    side's figures so far, by the names of their rows.
    """

    def register(function):
        MEASUREMENTS.append(Measurement(function, rows, steady, soak, memcached, summary))
        return function

    return register
