"""PUBLISH of 32 bytes, 32 deep on 32 connections, to subscribers that only read."""

import contextlib
import selectors
import threading

from drivers import throughput
from rows import Row, at_least_times, measures


def drain(selector, stop):
    room = bytearray(1 << 20)
    while not stop.is_set():
        for key, _ in selector.select(timeout=0.05):
            key.fileobj.recv_into(room)


@contextlib.contextmanager
def subscribers(node, count):
    with contextlib.ExitStack() as stack, selectors.DefaultSelector() as selector:
        for _ in range(count):
            connection = stack.enter_context(node.connect())
            connection.call("SUBSCRIBE", "news")
            selector.register(connection.socket, selectors.EVENT_READ)
        stop = threading.Event()
        reader = threading.Thread(target=drain, args=(selector, stop))
        reader.start()
        try:
            yield
        finally:
            stop.set()
            reader.join()


def publish_to(node, count):
    with subscribers(node, count):
        return throughput("cacheload", node, request="PUBLISH news {value0}", reply=f":{count}")


@measures(
    Row("publish-1", "PUBLISH to one subscriber", "/CPU-s", at_least_times(1)),
    Row("publish-50", "PUBLISH to 50 subscribers", "/CPU-s", at_least_times(1)),
)
def publish(side):
    return publish_to(side.node(), 1), publish_to(side.node(), 50)
