"""Whom the HTTP port lets in, and how much of them."""

import base64
import contextlib
import socket

from harness import free_port, wait_until
from harness.process import PATIENCE_S

ENTRY = "/v1/caches/default/entries/k"


def send(node, text):
    sender = socket.create_connection((node.host, node.http_port), PATIENCE_S)
    sender.sendall(text.encode())
    return sender


def test_the_password_comes_as_bearer_or_basic(lab):
    node = lab.node(password="open: sesame")

    def put(authorization):
        return node.http("PUT", ENTRY, b"v", {"Authorization": authorization})

    def basic(pair):
        return "Basic " + base64.b64encode(pair).decode()

    for wrong in (None, "Bearer", "Bearer open", "Basic *", "Basic", basic(b"open: sesame")):
        assert put(wrong).refusal == (401, "unauthorized")
    assert put(None).headers["WWW-Authenticate"].startswith("Basic")
    assert node.call("DBSIZE") == 0
    for right in ("bearer open: sesame", basic(b":open: sesame"), basic(b"any:open: sesame")):
        assert put(right).status == 204
    with node.connect_http() as connection:
        assert connection.ask("GET", ENTRY).status == 200
        assert connection.ask("GET", ENTRY, None, {"Authorization": None}).status == 401


def test_the_read_only_password_changes_nothing(lab):
    node = lab.node(password="full", env={"ZCACHE_READONLY_PASSWORD": "look"})
    node.call("SET", "k", "{}")

    def ask(method, path, body=None):
        return node.http(method, path, body, {"Authorization": "Bearer look"})

    batch = "/v1/caches/default/batch"
    assert ask("GET", ENTRY).body == b"{}"
    assert ask("GET", "/v1/status").status == 200
    assert ask("POST", "/v1/query", {"sql": "SELECT count(*) FROM default"}).json()["rows"] == [[1]]
    for request in (
        ("PUT", ENTRY, b"v"),
        ("DELETE", ENTRY),
        ("POST", "/v1/query", {"sql": "DELETE FROM default"}),
        ("POST", batch, {"commands": [["GET", "k"], ["DEL", "k"]]}),
        ("POST", batch, {"commands": [["SLOWLOG", "RESET"]]}),
    ):
        assert ask(*request).refusal == (403, "read_only")
    assert node.call("GET", "k") == b"{}"


def test_a_page_of_another_site_is_kept_out(lab):
    node = lab.node(http_hosts="cache.example, other.example")
    for origin in ("http://evil.example", "null", "http://127.0.0.1:1", node.url + ".example"):
        assert node.http("PUT", ENTRY, b"v", {"Origin": origin}).refusal == (403, "foreign_origin")
    assert node.http("GET", ENTRY, None, {"Sec-Fetch-Site": "cross-site"}).status == 403
    for host in ("evil.example", "localhost.evil.example", "127.0.0.1.example", "example", ""):
        headers = {"Host": host, "Origin": f"http://{host}"}
        assert node.http("PUT", ENTRY, b"v", headers).refusal == (403, "unknown_host")
    assert node.call("DBSIZE") == 0
    for host in ("localhost:1", "[::1]:8420", "192.0.2.7", "Cache.Example:80", "other.example"):
        assert (
            node.http("PUT", ENTRY, b"v", {"Host": host, "Origin": f"https://{host}"}).status == 204
        )


def test_a_value_is_never_a_page(node):
    node.http("PUT", ENTRY, b"<script>alert(1)</script>", {"Content-Type": "text/html"})
    headers = node.http("GET", ENTRY, None, {"Accept": "text/html"}).headers
    assert headers["Content-Type"] == "application/octet-stream"
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert "sandbox" in headers["Content-Security-Policy"]


def test_a_large_request_is_refused_before_its_body(lab):
    node = lab.node(password="secret")
    for path, password, length, status in (
        (ENTRY, "secret", (64 << 20) + 1, b"413"),
        ("/v1/caches/c", "secret", (4 << 20) + 1, b"413"),
        (ENTRY, "wrong", 1 << 20, b"401"),
        (ENTRY + "k" * 33000, "secret", 0, b"414"),
    ):
        head = f"PUT {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {password}\r\n"
        with send(node, f"{head}Content-Length: {length}\r\n\r\n") as sender:
            assert sender.recv(100).split()[1] == status
    chunks = iter([bytes(1 << 20)] * 5)
    assert node.http("PUT", "/v1/caches/c", chunks).refusal == (413, "too_large")


def test_unfinished_requests_give_way_to_real_ones(lab):
    node = lab.node(password="secret", launcher=["prlimit", "--nofile=256"])
    with contextlib.ExitStack() as stack:
        regular = stack.enter_context(node.connect_http())
        regular.ask("PUT", ENTRY, b"v")
        slow = [stack.enter_context(send(node, "GET /healthz HT")) for _ in range(300)]
        assert node.http("GET", ENTRY).body == regular.ask("GET", ENTRY).body == b"v"
        assert node.call("GET", "k") == b"v"
        with contextlib.suppress(ConnectionResetError):
            assert slow[0].recv(1) == b""


def test_clients_that_never_read_lose_their_buffers(node):
    node.call("MSET", "k", bytes(32 << 20), "small", "v")
    with contextlib.ExitStack() as stack:
        request = f"GET {ENTRY} HTTP/1.1\r\nHost: localhost\r\n\r\n"
        statuses = []
        while b"503" not in statuses and len(statuses) < 9:
            statuses.append(stack.enter_context(send(node, request)).recv(12).split()[1])
        assert set(statuses) == {b"200", b"503"}
        assert node.http("GET", "/v1/caches/default/entries/small").body == b"v"
        wait_until(lambda: node.http("HEAD", ENTRY).status == 200, "room for a large value")


def test_the_port_can_be_off_and_must_be_free(lab, node):
    assert "HTTP" not in lab.node(http_port=0).log()
    result = lab.run("zcached", "--port", free_port(), "--http-port", node.http_port)
    assert result.returncode != 0 and "--http-port" in result.stderr


def test_a_port_too_high_for_the_default_http_port_is_served_without_http(lab):
    node = lab.node(start=False, port=free_port(range(64536, 65536)))
    del node.flags["http_port"]
    assert "serving no HTTP" in node.start().log()
