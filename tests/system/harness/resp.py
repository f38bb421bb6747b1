"""A RESP2 and RESP3 connection that hides nothing: it never retries and never reconnects."""

import socket

from .process import PATIENCE_S


class ReplyError(Exception):
    @property
    def kind(self):
        """The first word, such as ERR or CLUSTERDOWN."""
        return str(self).split()[0]


class Push(list):
    """A RESP3 message that answers no command."""


def encode(*words):
    parts = [b"*%d\r\n" % len(words)]
    for word in words:
        data = word if isinstance(word, bytes) else str(word).encode()
        parts += [b"$%d\r\n" % len(data), data, b"\r\n"]
    return b"".join(parts)


class Connection:
    """Statuses come back as str, values as bytes, and errors as ReplyError."""

    def __init__(self, host, port, timeout_s=PATIENCE_S, tls=None):
        self.socket = socket.create_connection((host, port), timeout_s)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname=host)
        self.input = self.socket.makefile("rb")

    def send(self, *words):
        self.socket.sendall(encode(*words))

    def call(self, *words):
        """Raises an error reply, where `read` and `pipeline` return it."""
        self.send(*words)
        reply = self.read()
        if isinstance(reply, ReplyError):
            raise reply
        return reply

    def pipeline(self, commands):
        self.socket.sendall(b"".join(encode(*words) for words in commands))
        return [self.read() for _ in commands]

    def read(self):
        line = self.input.readline()
        if not line.endswith(b"\r\n"):
            raise ConnectionError("the node closed the connection")
        kind, text = line[:1], line[1:-2]
        if kind == b"_" or (kind in b"$*" and text == b"-1"):
            return None
        match kind:
            case b"+":
                return text.decode()
            case b"-":
                return ReplyError(text.decode(errors="replace"))
            case b":":
                return int(text)
            case b"$":
                return self._read_bytes(int(text))
            case b"=":
                return self._read_bytes(int(text)).removeprefix(b"txt:")
            case b"*":
                return [self.read() for _ in range(int(text))]
            case b"~":
                return {self.read() for _ in range(int(text))}
            case b">":
                return Push(self.read() for _ in range(int(text)))
            case b"%":
                return {self.read(): self.read() for _ in range(int(text))}
        raise AssertionError(f"not RESP: {line[:80]!r}")

    def _read_bytes(self, length):
        data = self.input.read(length)
        if self.input.read(2) != b"\r\n":
            raise ConnectionError("the value was cut short")
        return data

    def read_until_closed(self):
        received = b""
        try:
            while more := self.input.read1():
                received += more
        except ConnectionResetError:
            pass
        return received

    def close(self):
        self.input.close()
        self.socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
