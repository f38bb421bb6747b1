"""Ports that no other test is given, in this process or in one that runs beside it."""

import random
import socket

# Below the kernel's ephemeral range: no outgoing connection takes a stopped node's port.
BLOCKS = [range(first, first + 50) for first in range(12000, 30000, 50)]

_claims = []


def _can_bind(holder, address):
    try:
        holder.bind(address)
    except OSError:
        return False
    return True


def _claim(block):
    """An abstract socket's name has one owner, and is free again when that process ends."""
    holder = socket.socket(socket.AF_UNIX)
    if not _can_bind(holder, f"\0zcache-test-ports-{block.start}"):
        holder.close()
        return False
    _claims.append(holder)
    return True


def _own_ports():
    for block in random.SystemRandom().sample(BLOCKS, len(BLOCKS)):
        if _claim(block):
            yield from block


_unused_ports = _own_ports()


def free_port(among=None):
    for port in among or _unused_ports:
        with socket.socket() as probe:
            if _can_bind(probe, ("127.0.0.1", port)):
                return port
    raise AssertionError("every port for tests is taken")
