"""The second peer: memcached, with one worker thread as the others have."""

import getpass
import socket

from harness import Process, free_port, wait_until


class Server(Process):
    def __init__(self, lab, max_memory):
        self.port = free_port()
        flags = {
            "listen": "127.0.0.1",
            "port": self.port,
            "user": getpass.getuser(),
            "threads": 1,
            "memory-limit": max_memory >> 20,
            "max-item-size": "2m",
            "conn-limit": 2048,
            "max-reqs-per-event": 64,  # so that it answers a batch with one write
        }
        words = (f"--{name}={value}" for name, value in flags.items())
        super().__init__(lab.log_path("memcached"), ["memcached", *words])

    def start(self):
        super().start()
        wait_until(self._listens, "memcached to listen")
        return self

    def _listens(self):
        self.assert_alive()
        with socket.create_connection(("127.0.0.1", self.port)):
            return True
