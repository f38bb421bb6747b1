"""A client fails. It takes half a minute, which is too long for the short set."""

import contextlib
import select

from harness import wait_until
from harness.resp import encode

MIB = 1 << 20


def test_a_client_that_never_reads_is_slowed_then_dropped(node):
    node.call("MSET", "large", bytes(MIB), "kept", "safe")
    before = node.resident_bytes()
    with node.connect() as deaf:
        deaf.socket.sendall(encode("GET", "large") * 2000 + encode("DEL", "kept"))
        watch = select.poll()
        watch.register(deaf.socket, select.POLLRDHUP)

        def dropped():
            assert node.call("GET", "kept") == b"safe"
            assert node.resident_bytes() - before < 512 * MIB
            with contextlib.suppress(OSError):
                deaf.send("PING")
            return watch.poll(200)

        wait_until(dropped, "the node to drop the client", timeout_s=90)
