"""One zcached."""

import json

import redis

from .authority import client_context
from .ports import free_port
from .process import BUILD, PATIENCE_S, Process, stays_true, wait_until
from .resp import Connection
from .web import WebConnection


class Node(Process):
    """Keyword arguments are flags: `max_memory="64m"`, `allow_anonymous=True`.

    `flags` may be changed between runs. `launcher` is a command to run the node under.
    """

    def __init__(self, log_path, password=None, env=None, launcher=(), **flags):
        secret = {"ZCACHE_PASSWORD": password} if password else {}
        super().__init__(log_path, None, secret | (env or {}))
        self.password = password
        self.launcher = launcher
        self.tls = client_context(flags) if "tls_cert" in flags else None
        self.flags = {"port": free_port(), "http_port": free_port(), **flags}

    @property
    def host(self):
        return self.flags.get("bind", "127.0.0.1")

    @property
    def port(self):
        return self.flags["port"]

    @property
    def address(self):
        return f"{self.host}:{self.port}"

    @property
    def http_port(self):
        return self.flags["http_port"]

    @property
    def url(self):
        return f"http{'s' if self.tls else ''}://{self.host}:{self.http_port}"

    @property
    def id(self):
        return self.flags.get("node_id") or self.flags.get("advertise") or self.address

    def start(self, wait=True):
        self.command = [*self.launcher, BUILD / "zcached"]
        for name, value in self.flags.items():
            self.command.append("--" + name.replace("_", "-"))
            if value is not True:
                self.command.append(value)
        super().start()
        if wait:
            self.wait_for_port()
        return self

    def wait_for_port(self):
        def answers():
            self.assert_alive()
            return self.call("PING")

        wait_until(answers, f"{self.name} to listen")

    def close(self):
        super().close()
        # A node recovers from these, so nothing else would show the fault.
        assert "malformed" not in self.log(), f"{self.name} could not use what a peer sent"

    def connect(self, timeout_s=PATIENCE_S):
        connection = Connection(self.host, self.port, timeout_s, self.tls)
        if self.password:
            connection.call("AUTH", self.password)
        return connection

    def call(self, *words):
        """One command on a connection of its own."""
        with self.connect() as connection:
            return connection.call(*words)

    def connect_http(self):
        return WebConnection(self.host, self.http_port, self.password, self.tls)

    def http(self, method, path, body=None, headers=None):
        """One request on a connection of its own."""
        with self.connect_http() as connection:
            return connection.ask(method, path, body, headers)

    def redis(self, **options):
        defaults = {"password": self.password, "socket_timeout": PATIENCE_S}
        return redis.Redis(self.host, self.port, **defaults | options)

    def status(self):
        self.assert_alive()
        return json.loads(self.call("ZC.STATUS"))

    def figures(self):
        """This node's own row of the status."""
        (row,) = (row for row in self.status()["nodes"] if row["id"] == self.id)
        return row

    def stays_without_leader(self, duration_s):
        """It must also tell the operator what it waits for, which is returned."""
        wait_until(lambda: self.status()["leader"] is None, f"{self.name} to have no leader")
        stays_true(lambda: self.status()["leader"] is None, "there is no leader", duration_s)
        return wait_until(lambda: self.status()["waiting_for"], "a hint for the operator")

    def values(self, count, prefix="key:"):
        """What `fill` stored, with None for each key that is gone."""
        with self.connect() as connection:
            batches = (range(first, min(count, first + 500)) for first in range(0, count, 500))
            keys = ([f"{prefix}{number}" for number in batch] for batch in batches)
            return [value for batch in keys for value in connection.call("MGET", *batch)]

    def fill(self, count, value, prefix="key:", options=()):
        """Stores `value` under prefix0, prefix1 and so on."""
        step = max(1, min(1000, (1 << 20) // max(1, len(value))))
        with self.connect() as connection:
            for first in range(0, count, step):
                numbers = range(first, min(count, first + step))
                commands = [("SET", f"{prefix}{number}", value, *options) for number in numbers]
                assert set(connection.pipeline(commands)) == {"OK"}
