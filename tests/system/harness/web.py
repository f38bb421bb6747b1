"""An HTTP client that sends paths as they are written, and raises for no status."""

import http.client
import json
from contextlib import AbstractContextManager
from dataclasses import dataclass

from .process import PATIENCE_S


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        assert self.headers["Content-Type"] == "application/json"
        return json.loads(self.body)

    @property
    def refusal(self):
        return self.status, self.json()["error"]


class WebConnection(http.client.HTTPConnection, AbstractContextManager):
    def __init__(self, host, port, password=None, tls=None):
        super().__init__(host, port, timeout=PATIENCE_S)
        self.tls = tls
        self.credentials = {"Authorization": f"Bearer {password}"} if password else {}

    def connect(self):
        super().connect()
        if self.tls:
            self.sock = self.tls.wrap_socket(self.sock, server_hostname=self.host)

    def __exit__(self, *_):
        self.close()

    def ask(self, method, path, body=None, headers=None):
        """A dict is sent as JSON. A header that is None is left out."""
        headers = self.credentials | (headers or {})
        headers = {name: value for name, value in headers.items() if value is not None}
        self.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
        response = self.getresponse()
        return Response(response.status, response.headers, response.read())
