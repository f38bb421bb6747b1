"""One password guards clients and peers, and never shows."""

from pathlib import Path

import pytest
import redis
from harness import Connection, wait_until
from harness.native import Cause, Frame, NativeConnection, field, frame, hello, request

PASSWORD = "correct-horse-battery"


def test_a_resp_client_can_do_nothing_until_it_gives_the_password(lab):
    node = lab.node(password=PASSWORD)
    with Connection(node.host, node.port) as connection:
        commands = [("SET", "k", "v"), ("GET", "k"), ("ZC.STATUS",), ("ZC.RESET", "FORCE")]
        commands += [("INFO",), ("HELLO", 3)]
        assert {reply.kind for reply in connection.pipeline(commands)} == {"NOAUTH"}
        wrong, refused = connection.pipeline([("AUTH", PASSWORD[:-1]), ("DBSIZE",)])
        assert (wrong.kind, refused.kind) == ("WRONGPASS", "NOAUTH")
        assert connection.call("HELLO", 3, "AUTH", "default", PASSWORD)[b"proto"] == 3
        assert connection.call("DBSIZE") == 0
    assert node.redis().set("k", "v")
    with pytest.raises(redis.AuthenticationError):
        node.redis(password=None).get("k")


@pytest.mark.parametrize("peer", [False, True], ids=["client", "peer"])
def test_a_native_caller_cannot_skip_or_fake_its_proof(lab, peer):
    node = lab.node(password=PASSWORD)
    for attempt, cause in [
        (frame(Frame.PROOF), Cause.WRONG_PASSWORD),
        (frame(Frame.PROOF, field(1, bytes(32))), Cause.WRONG_PASSWORD),
        (request(b"", b"SET", b"k", b"v"), Cause.BROKEN_FRAME),
    ]:
        with NativeConnection(node, greet=False) as connection:
            connection.socket.sendall(hello(peer=peer))
            connection.expect(Frame.CHALLENGE)
            connection.socket.sendall(attempt)
            assert connection.expect_refusal() == cause
    assert node.call("DBSIZE") == 0


def test_what_a_stranger_sends_stays_text_in_the_log(node):
    with NativeConnection(node, greet=False) as connection:
        connection.socket.sendall(hello(cluster=b"x\x1b[2J\nforged"))
        assert connection.expect_refusal() == Cause.WRONG_CLUSTER
    node.wait_for_log("forged")
    assert '"x?[2J?forged"' in node.log()


def test_only_nodes_with_the_password_get_the_data_and_it_never_shows(zookeeper, lab):
    file = lab.folder / "password"
    file.write_text(PASSWORD + "\n")
    cluster = lab.cluster(zookeeper, size=2, password=PASSWORD)
    from_file = cluster.add(start=False, password=None, password_file=file)
    from_file.password = PASSWORD
    members = cluster.start().roles()
    from_file.call("SET", "k", "v")

    strangers = [cluster.add(password="another-secret"), cluster.add(password=None)]
    for stranger in strangers:
        stranger.wait_for_log("password")
        assert not stranger.figures()["entries"]
    cluster.wait_for_sync(members)

    stored = b"".join(path.read_bytes() for path in zookeeper.folder.rglob("log.*"))
    assert PASSWORD.encode() not in stored
    for node in members:
        assert PASSWORD not in Path(f"/proc/{node.pid}/cmdline").read_text()
        with node.connect() as connection:
            told = connection.pipeline([("INFO", "ALL"), ("CONFIG", "GET", "*"), ("ZC.STATUS",)])
        assert PASSWORD not in str(told)
    for node in cluster.nodes:
        assert PASSWORD not in node.log() and "another-secret" not in node.log()

    members[0].kill()
    wait_until(lambda: members[1].call("GET", "k") == b"v", "a successor despite the strangers")
