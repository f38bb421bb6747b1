"""How many of 1,000 callers load a key that all of them miss, when a load takes 100 ms.

Valkey has no such command, so only zcache is measured.
"""

import contextlib
import math
import resource
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import drivers
from rows import Row, at_most, measures
from sides import Zcache

CALLERS = 1000
LOAD_S = 0.1


@measures(Row("stampede-resp", "1,000 RESP callers miss one key, 3 nodes", "", at_most(1)))
def over_resp(side):
    if not isinstance(side, Zcache):
        return math.nan
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    nodes = side.cluster().nodes
    start = Barrier(CALLERS)

    def loads(caller):
        start.wait()
        outcome, detail = caller.call("ZC.FETCH", "stampede")
        if outcome == b"hit":
            assert detail == b"value"
            return False
        time.sleep(LOAD_S)
        caller.call("ZC.FILL", "stampede", detail, "value")
        return True

    with contextlib.ExitStack() as stack, ThreadPoolExecutor(CALLERS) as pool:
        callers = [stack.enter_context(nodes[i % len(nodes)].connect()) for i in range(CALLERS)]
        return sum(pool.map(loads, callers))


@measures(Row("stampede-library", "1,000 threads on 30 clients miss one key", "", at_most(1)))
def through_library(side):
    if not isinstance(side, Zcache):
        return math.nan
    words = drivers.command("stampede", side.cluster().nodes, connections=CALLERS, clients=30)
    return drivers.run(words)["loads"]
