"""Publish and subscribe on a cluster: any node to any node, once and in order."""

import contextlib
import threading

import pytest
from harness import Lab, wait_until


@pytest.fixture(scope="module")
def cluster(zookeeper, tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("pubsub")) as lab:
        yield lab.cluster(zookeeper, backlog="1MiB")


def subscribe(node, channel, verb="SUBSCRIBE"):
    connection = node.connect()
    assert connection.call(verb, channel) == [verb.lower().encode(), channel.encode(), 1]
    return connection


def texts(connection, count):
    return [connection.read()[-1] for _ in range(count)]


def assert_no_more(connection):
    """The confirmation comes behind every message that was acknowledged."""
    assert connection.call("UNSUBSCRIBE")[0] == b"unsubscribe"


def test_every_node_reaches_every_node_and_counts_them_all(cluster):
    nodes = cluster.roles()
    with contextlib.ExitStack() as stack:
        readers = [stack.enter_context(subscribe(node, "news")) for node in nodes]
        readers += [stack.enter_context(subscribe(node, "n?w*", "PSUBSCRIBE")) for node in nodes]
        for number, node in enumerate(nodes):
            assert node.call("PUBLISH", "news", number) == 6
            assert node.call("PUBSUB", "NUMSUB", "news", "none") == [b"news", 3, b"none", 0]
            assert node.call("PUBSUB", "CHANNELS", "n*") == [b"news"]
            assert node.call("PUBSUB", "NUMPAT") == 1
        large = b"x" * (3 << 20)
        assert nodes[1].call("PUBLISH", "news", large) == 6
        for reader in readers:
            assert texts(reader, 4) == [b"0", b"1", b"2", large]
            assert_no_more(reader)
    wait_until(lambda: nodes[0].call("PUBLISH", "news", "late") == 0, "the readers to be forgotten")


@pytest.mark.parametrize("prefix", ["", "P"])
def test_more_subscriptions_than_one_turn_ends_all_end(cluster, prefix):
    leader, home, _ = cluster.roles()
    names = [b"many:%d" % number for number in range(1300)]

    def subscribe_to_all(connection):
        connection.send(prefix + "SUBSCRIBE", *names)
        assert texts(connection, len(names))[-1] == len(names)
        assert leader.call("PUBLISH", names[-1], "early") == 1
        assert texts(connection, 1) == [b"early"]

    with home.connect() as reader:
        subscribe_to_all(reader)
        reader.send(prefix + "UNSUBSCRIBE")
        confirmed = [reader.read()[1:] for _ in names]
        assert confirmed == [[name, len(names) - 1 - at] for at, name in enumerate(names)]
        assert leader.call("PUBLISH", names[-1], "late") == 0

        subscribe_to_all(reader)
        assert reader.call("RESET") == "RESET"
        assert reader.call("PUBLISH", names[-1], "late") == 0
        subscribe_to_all(reader)
    wait_until(lambda: leader.call("PUBLISH", names[0], "late") == 0, "the reader to be forgotten")
    assert leader.call("PUBLISH", names[-1], "late") == 0


def test_a_subscription_covers_exactly_what_is_published_during_it(cluster):
    _, home, other = cluster.roles()
    with home.connect() as reader, other.connect() as writer:
        for _ in range(30):
            assert writer.call("PUBLISH", "edge", "before") == 0
            assert reader.call("SUBSCRIBE", "edge")[0] == b"subscribe"
            assert writer.call("PUBLISH", "edge", "during") == 1
            assert reader.call("UNSUBSCRIBE") == [b"message", b"edge", b"during"]
            assert reader.read() == [b"unsubscribe", b"edge", 0]


def test_a_node_that_needs_a_full_copy_closes_its_subscribers(cluster):
    leader, _, away = cluster.roles()
    with subscribe(away, "gap") as reader:
        away.freeze()
        leader.call("SET", "k", "drops the frozen node")
        for _ in range(24):
            leader.call("SET", "k", "x" * (1 << 20))
        leader.call("PUBLISH", "gap", "missed")
        leader.call("SET", "k", "x" * (2 << 20))
        away.thaw()
        assert reader.read_until_closed() == b""
    cluster.wait_for_sync()


def test_a_failover_loses_and_repeats_nothing(cluster):
    leader, heir, other = cluster.roles()
    counts, stop = [], threading.Event()

    def publish():
        with other.connect() as writer:
            while not stop.is_set():
                numbers = range(len(counts), len(counts) + 5)
                counts.extend(writer.pipeline([("PUBLISH", "flow", n) for n in numbers]))

    with subscribe(heir, "flow") as first, subscribe(other, "fl*", "PSUBSCRIBE") as second:
        publisher = threading.Thread(target=publish)
        publisher.start()
        try:
            wait_until(lambda: len(counts) > 100, "messages to flow")
            leader.kill()
            before = len(counts)
            wait_until(lambda: len(counts) > before + 100, "messages to flow again")
        finally:
            stop.set()
            publisher.join()
        assert set(counts) == {2}
        for reader in first, second:
            assert texts(reader, len(counts)) == [b"%d" % n for n in range(len(counts))]
            assert_no_more(reader)
