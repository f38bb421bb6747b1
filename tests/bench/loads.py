"""A load of GETs and SETs, said once, and put to each side in that side's own way."""

import itertools

import drivers

KB, MB, MIB = 1000, 1000**2, 1 << 20
ROUND_MS = 400
DATA_OPTIONS = ("keys", "key_bytes", "value_bytes", "ttl_s")

# So many that a full cache is hardly ever asked to set a key that it holds.
FRESH_KEYS = 10**9
FRESH_STARTS = itertools.count(FRESH_KEYS, FRESH_KEYS)


class Load:
    """`options` are the drivers'. `full_at` is a memory limit that the data has already passed.

    `library` is "blocking" or "async". Its callers share one client, where a peer's have a
    connection each. In a cluster, Valkey gets one WAIT 2 0 after each batch that writes.
    """

    def __init__(self, clustered=False, library=None, full_at=None, **options):
        self.clustered = clustered
        self.library = library
        self.full_at = full_at
        self.options = options

    @property
    def suits_memcached(self):
        """It has no cluster, and takes too long to fill beyond the usual size."""
        return not self.clustered and self.options.get("keys", 0) <= drivers.KEYS

    def servers(self, side):
        data = {name: self.options[name] for name in DATA_OPTIONS if name in self.options}
        return side.holding(self.clustered, self.full_at, **data)

    def run(self, side, duration_ms):
        """The driver's report. The CPU time of all the nodes counts."""
        servers = self.servers(side)
        driver, method = "cacheload", side.replicated_dialect if self.clustered else side.dialect
        if self.library and side.batch_driver != driver:
            driver, method = side.batch_driver, self.library
        options = self.options | {"pids": ",".join(str(each.pid) for each in servers)}
        if self.full_at:
            options |= {"first_key": next(FRESH_STARTS), "keys": FRESH_KEYS}
        return drivers.run_on_hits(
            driver, servers[:1], method=method, duration_ms=duration_ms, **options
        )

    def throughput(self, side):
        return self.run(side, ROUND_MS)["ops_per_cpu_s"]
