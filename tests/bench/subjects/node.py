"""The speed of one node, with a million 16-byte keys and 32-byte values, on 32 connections."""

from drivers import median_latency_us, throughput
from rows import Row, at_least_times, at_most_times, measures


@measures(Row("get", "GET over RESP, 32 deep", "/CPU-s", at_least_times(2.5)))
def get(side):
    return throughput("cacheload", side.filled_node)


@measures(Row("set", "SET over RESP, 32 deep", "/CPU-s", at_least_times(2.5)))
def set_(side):
    return throughput("cacheload", side.filled_node, set_percent=100)


@measures(
    Row("batch-get", "GET, 32 callers' batches on one library client", "/CPU-s", at_least_times(3)),
    Row("batch-set", "SET, 32 callers' batches on one library client", "/CPU-s", at_least_times(3)),
)
def shared_batches(side):
    return tuple(throughput(side.batch_driver, side.filled_node, set_percent=w) for w in (0, 100))


@measures(
    Row("apart-get", "GET, the same with a client for each caller", "/CPU-s", at_least_times(3)),
    Row("apart-set", "SET, the same with a client for each caller", "/CPU-s", at_least_times(3)),
)
def separate_batches(side):
    driver, node = side.batch_driver, side.filled_node
    return tuple(throughput(driver, node, set_percent=w, clients=32) for w in (0, 100))


@measures(Row("lone-get", "GET over RESP, 1 deep", "/CPU-s", at_least_times(1.1)))
def lone_get(side):
    return throughput("cacheload", side.filled_node, depth=1)


@measures(Row("get-latency", "a blocking get, median, beside hiredis", "us", at_most_times(1)))
def get_latency(side):
    return median_latency_us(side.get_method, [side.filled_node])
