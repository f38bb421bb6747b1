"""A private ZooKeeper, and just enough of its protocol to look inside."""

import shutil
import signal
import socket
import struct

from .ports import free_port
from .process import PATIENCE_S, ROOT, Process, wait_until

GET_CHILDREN = 8
NO_NODE, NO_AUTH = -101, -102


def read_packet(stream):
    """Returns b"" at the end of the stream."""
    header = stream.read(4)
    return header + stream.read(int.from_bytes(header, "big"))


def packet(body):
    return struct.pack(">i", len(body)) + body


class ZooKeeper(Process):
    """Sessions last from 2 to 300 ticks, whatever a node asks for."""

    clean_statuses = (0, -signal.SIGTERM, 128 + signal.SIGTERM)

    def __init__(self, log_path, tick_ms=200, host="127.0.0.1"):
        self.folder = log_path.with_suffix("")
        self.host = host
        self.port = free_port()
        script = ROOT / "tests/tools/zookeeper.sh"
        super().__init__(log_path, [script, self.folder, self.port, tick_ms])

    @property
    def address(self):
        return f"{self.host}:{self.port}"

    def start(self, wait=True):
        self.folder.mkdir(exist_ok=True)
        super().start()
        if wait:
            wait_until(self.mode, f"{self.name} to serve")
        return self

    def wipe(self):
        """Kills it and deletes its data."""
        self.kill()
        shutil.rmtree(self.folder)

    def mode(self):
        """One of "standalone", "leader" and "follower"; None while it does not serve."""
        self.assert_alive()
        with socket.create_connection((self.host, self.port), 1) as connection:
            connection.sendall(b"srvr")
            lines = connection.makefile().read().splitlines()
        return next((line.split()[1] for line in lines if line.startswith("Mode:")), None)

    def children(self, path):
        """Sorted names, or None if there is no such znode."""
        with socket.create_connection((self.host, self.port), PATIENCE_S) as connection:
            stream = connection.makefile("rb")
            connection.sendall(packet(struct.pack(">iqiq", 0, 0, 1000, 0) + packet(bytes(16))))
            read_packet(stream)
            request = struct.pack(">ii", 1, GET_CHILDREN) + packet(path.encode()) + b"\0"
            connection.sendall(packet(request))
            _length, _xid, _zxid, error = struct.unpack(">iiqi", stream.read(20))
            if error == NO_NODE:
                return None
            if error == NO_AUTH:
                raise PermissionError(path)
            assert error == 0, f"ZooKeeper error {error} for {path}"
            count = int.from_bytes(stream.read(4), "big")
            return sorted(read_packet(stream)[4:].decode() for _ in range(count))
