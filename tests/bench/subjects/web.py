"""What an HTTP request costs the server. Valkey has no HTTP, so only zcache is measured."""

import math
import re
import subprocess

from drivers import cpu_s
from rows import Row, at_most, measures
from sides import Zcache


@measures(Row("http-get", "HTTP GET, 32 keep-alive connections", "CPU-us", at_most(15)))
def get(side):
    if not isinstance(side, Zcache):
        return math.nan
    node = side.node()
    node.call("SET", "key", "x" * 32)
    words = ["wrk", "-t1", "-c32", "-d2s", node.url + "/v1/caches/default/entries/key"]
    before_s = cpu_s(node)
    report = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in report and "errors" not in report, report
    return (cpu_s(node) - before_s) * 1e6 / int(re.search(r"(\d+) requests in", report)[1])
