"""TLS for Redis clients, the library, the CLI and nodes."""

import contextlib
import os
import random
import select
import shutil
import signal
import socket
import ssl
import threading
import urllib.request

import pytest
import redis
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.x509.oid import ExtendedKeyUsageOID
from harness import Authority, Connection, ReplyError, free_port, wait_until
from harness.resp import encode
from harness.web import WebConnection

MIB = 1 << 20
ENTRY = "/v1/caches/default/entries/k"


@pytest.fixture
def authority(lab):
    return Authority(lab.folder)


@pytest.fixture
def node(lab, authority):
    return lab.node(**authority.issue())


def as_words(flags):
    return [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]


def cli(lab, address, flags, *words, **options):
    where = ["--nodes", address, "--timeout=20s"]
    return lab.run("zcache", *where, *as_words(flags), *words, **options)


def refusal(lab, address, flags):
    result = cli(lab, address, flags, "get", "k")
    assert result.returncode > 1
    return result.stderr


def served_certificate(node, port):
    with Connection(node.host, port, tls=node.tls) as connection:
        return ssl.DER_cert_to_PEM_cert(connection.socket.getpeercert(binary_form=True))


def test_redis_clients_and_the_cli_share_data_under_an_rsa_key(lab, authority):
    node = lab.node(**authority.issue(key=rsa.generate_private_key(65537, 2048)))
    assert node.redis(ssl=True, ssl_ca_certs=authority.file).set("k", "v")
    where = ["-h", node.host, "-p", node.port, "--tls", "--cacert", authority.file]
    assert lab.run(shutil.which("redis-cli"), *where, "get", "k").stdout == "v\n"
    env = {"ZCACHE_TLS_CA": str(authority.file)}
    assert cli(lab, node.address, {}, "get", "k", env=env).stdout.strip() == "v"


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_values_of_any_size_come_back_whole_and_in_order(node, version):
    node.tls.maximum_version = version
    chance = random.Random(version)
    sizes = [0, 16384, 16385, MIB, 5 * MIB, *(chance.randrange(70_000) for _ in range(40))]
    chance.shuffle(sizes)
    values = [chance.randbytes(size) for size in sizes]
    with node.connect() as connection:
        assert connection.socket.version() == version.name.replace("_", ".")
        commands = [each for value in values for each in (("SET", "k", value), ("GET", "k"))]
        assert connection.pipeline(commands)[1::2] == values
        connection.pipeline([("SET", key, value) for key, value in enumerate(values)])
        reads = [("GET", key) for key in range(len(values))]
        assert connection.pipeline([*reads, ("QUIT",)])[:-1] == values
        connection.socket.suppress_ragged_eofs = False
        assert connection.read_until_closed() == b""


def test_the_library_carries_a_large_value_both_ways(lab, authority, node):
    value, flags = random.Random(1).randbytes(6 * MIB), {"tls_ca": authority.file}
    assert cli(lab, node.address, flags, "set", "k", "-", input=value, text=False).returncode == 0
    assert node.call("GET", "k") == value
    assert cli(lab, node.address, flags, "get", "k", text=False).stdout == value


class Piecewise:
    """A client that chooses where its bytes are cut."""

    def __init__(self, node, piece_bytes):
        self.socket = Connection(node.host, node.port).socket
        self.piece_bytes = piece_bytes
        self.incoming, self.outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self.tls = node.tls.wrap_bio(self.incoming, self.outgoing)

    def flush(self):
        while piece := self.outgoing.read(self.piece_bytes):
            self.socket.sendall(piece)

    def finish(self, step):
        while True:
            with contextlib.suppress(ssl.SSLWantReadError):
                return step()
            self.flush()
            received = self.socket.recv(MIB)
            assert received, "the node closed the connection"
            self.incoming.write(received)


@pytest.mark.parametrize("piece_bytes", [1, MIB])
def test_a_command_may_come_with_the_handshake_or_byte_by_byte(node, piece_bytes):
    client = Piecewise(node, piece_bytes)
    with client.socket:
        client.finish(client.tls.do_handshake)
        client.tls.write(encode("PING"))
        assert client.finish(client.tls.read) == b"+PONG\r\n"


def test_a_forged_record_ends_the_connection_and_does_not_run(node):
    client = Piecewise(node, MIB)
    with client.socket:
        client.finish(client.tls.do_handshake)
        client.flush()
        client.tls.write(encode("SET", "k", "v"))
        record = bytearray(client.outgoing.read())
        record[-20] ^= 1
        client.socket.sendall(record)
        assert client.finish(client.tls.read) == b""
    assert node.call("DBSIZE") == 0


def test_requests_and_other_nodes_go_ahead_of_a_crowd_of_handshakes(node):
    crowd = [Piecewise(node, MIB) for _ in range(60)]
    node.tls.set_alpn_protocols(["zcache-node"])
    peer = Piecewise(node, MIB)
    with node.connect() as regular, select.epoll() as watch, contextlib.ExitStack() as stack:
        assert regular.call("PING") == "PONG"
        node.freeze()
        for client in [*crowd, peer]:
            watch.register(stack.enter_context(client.socket), select.EPOLLIN)
            with contextlib.suppress(ssl.SSLWantReadError):
                client.tls.do_handshake()
            client.flush()
        watch.register(regular.socket, select.EPOLLIN)
        regular.send("PING")
        node.thaw()

        order = []

        def all_answered():
            order.extend(ready for ready, _ in watch.poll(0) if ready not in order)
            return len(order) == len(crowd) + 2

        wait_until(all_answered, "every caller to be answered")
        assert order.index(regular.socket.fileno()) < len(crowd) / 2
        assert order.index(peer.socket.fileno()) < len(crowd) / 2


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_old_versions_are_refused(node):
    node.tls.set_ciphers("ALL:@SECLEVEL=0")
    node.tls.minimum_version = node.tls.maximum_version = ssl.TLSVersion.TLSv1_1
    with pytest.raises(ssl.SSLError, match="ALERT"):
        node.connect()


def test_mixing_plain_and_tls_is_explained_on_both_sides(lab, authority, node):
    with Connection(node.host, node.port) as plain, pytest.raises(ReplyError, match="only TLS"):
        plain.call("SET", "k", "v")
    assert "only TLS" in refusal(lab, node.address, {})
    node.wait_for_log("it does not speak TLS")

    plain_node = lab.node()
    assert "does not speak TLS" in refusal(lab, plain_node.address, {"tls_ca": authority.file})
    plain_node.wait_for_log("this node has no --tls-cert")


def test_the_library_checks_the_signer_and_the_name(lab, authority):
    node = lab.node(**authority.issue("cache.test"))
    trust = {"tls_ca": authority.file}
    assert 'not for the name "127.0.0.1"' in refusal(lab, node.address, trust)
    assert "not for the name" in refusal(lab, node.address, trust | {"tls_name": "other.test"})
    assert "is empty" in refusal(lab, node.address, trust | {"tls_name": ""})
    assert "not signed by a CA" in refusal(lab, node.address, {"tls_name": "cache.test"})
    named = trust | {"tls_name": "cache.test"}
    assert cli(lab, node.address, named, "set", "k", "v").returncode == 0


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ({"days_left": -1}, "has expired"),
        ({"days_left": 3}, "not valid yet"),
        ({"purpose": ExtendedKeyUsageOID.CLIENT_AUTH}, "not for use by a server"),
    ],
)
def test_the_library_checks_the_dates_and_the_purpose(lab, authority, fault, complaint):
    files = authority.issue(**fault)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(files["tls_cert"], files["tls_key"])

    def answer():
        with contextlib.suppress(OSError):
            context.wrap_socket(listener.accept()[0], server_side=True).close()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, daemon=True).start()
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        assert complaint in refusal(lab, address, {"tls_ca": authority.file})


def test_client_certificates_can_be_demanded(lab, authority):
    node = lab.node(tls_client_certs=True, **authority.issue())
    trust = {"tls_ca": authority.file}
    assert "requires a TLS client certificate" in refusal(lab, node.address, trust)
    node.wait_for_log("it gave no TLS certificate")
    for files, complaint in [
        (Authority(lab.folder).issue(), "not signed by a CA"),
        (authority.issue(purpose=ExtendedKeyUsageOID.SERVER_AUTH), "not for use by a client"),
    ]:
        assert "refused our side of TLS" in refusal(lab, node.address, files | trust)
        node.wait_for_log(complaint)

    anonymous = ssl.create_default_context(cafile=authority.file)
    web = WebConnection(node.host, node.http_port, tls=anonymous)
    with web, pytest.raises(ssl.SSLError):
        web.ask("GET", "/v1/status")
    assert node.http("GET", "/v1/status").status == 200

    expired = authority.issue(days_left=-1)
    options = {"ssl_certfile": expired["tls_cert"], "ssl_keyfile": expired["tls_key"]}
    with pytest.raises(redis.ConnectionError):
        node.redis(ssl=True, ssl_ca_certs=authority.file, **options).ping()
    node.wait_for_log("has expired")
    assert cli(lab, node.address, authority.issue("app.test"), "set", "k", "v").returncode == 0


def test_https_serves_many_requests_on_a_connection_and_frees_it(lab, authority, node):
    def descriptors():
        return len(os.listdir(f"/proc/{node.pid}/fd"))

    context = ssl.create_default_context(cafile=authority.file)
    before = descriptors()
    with urllib.request.urlopen(f"{node.url}/healthz", context=context) as response:
        assert response.status == 200
    with node.connect_http() as connection:
        for size in (0, 20_000, 5 * MIB, 1):
            value = random.Random(size).randbytes(size)
            assert connection.ask("PUT", ENTRY, value).status < 300
            assert connection.ask("GET", ENTRY).body == value
    with node.connect_http() as impatient:
        node.call("SET", "k", bytes(8 * MIB))
        impatient.request("GET", ENTRY)
    with WebConnection(node.host, node.http_port) as plain:
        response = plain.ask("GET", "/healthz")
        assert response.status == 400 and "https://" in response.json()["message"]
    wait_until(lambda: descriptors() <= before, "the connections to be closed")


@pytest.mark.parametrize("port", ["port", "http_port"])
def test_silent_callers_cannot_use_up_the_descriptors(lab, authority, port):
    node = lab.node(launcher=["prlimit", "--nofile=256"], **authority.issue())
    with contextlib.ExitStack() as stack:
        for _ in range(300):
            stack.enter_context(Connection(node.host, node.flags[port]))
        assert node.call("PING") == "PONG"
    node.wait_for_log("it has waited longest")


def test_sighup_takes_good_files_and_keeps_connections(authority, node):
    first, second = node.flags["tls_cert"].read_text(), authority.issue()
    with node.connect() as connection:
        shutil.copy(second["tls_cert"], node.flags["tls_cert"])
        node.signal(signal.SIGHUP)
        node.wait_for_log("keeping the old TLS files: .* belongs to another certificate")
        assert served_certificate(node, node.port) == first

        shutil.copy(second["tls_key"], node.flags["tls_key"])
        node.signal(signal.SIGHUP)
        node.wait_for_log("reloaded the TLS files")
        assert served_certificate(node, node.port) == second["tls_cert"].read_text()
        assert served_certificate(node, node.http_port) == second["tls_cert"].read_text()
        assert connection.call("PING") == "PONG"


def test_sighup_does_not_end_a_node_without_tls(lab):
    node = lab.node()
    node.signal(signal.SIGHUP)
    node.wait_for_log("no TLS files to reload")
    assert node.call("PING") == "PONG"


def test_unusable_settings_stop_the_start_and_name_the_cause(lab, authority):
    good = authority.issue()
    unsigned = {"tls_cert": good["tls_cert"], "tls_key": good["tls_key"]}
    for flags, complaint in [
        ({"tls_ca": authority.file}, "needs both --tls-cert and --tls-key"),
        (unsigned | {"tls_client_certs": "yes"}, "needs --tls-ca"),
        (good | {"tls_key": lab.folder / "absent"}, "No such file"),
        (good | {"tls_cert": good["tls_key"]}, "PEM form"),
        (good | {"tls_ca": good["tls_key"]}, "holds no certificate"),
        (authority.issue(days_left=-1), "has expired"),
    ]:
        result = lab.run("zcached", "--port", free_port(), *as_words(flags))
        assert result.returncode and complaint in result.stderr


def test_a_cluster_copies_fails_over_and_keeps_strangers_out(zookeeper, lab, authority):
    files = authority.issue()
    cluster = lab.cluster(zookeeper, tls_client_certs=True, **files)
    leader, *followers = members = cluster.roles()
    large = random.Random(2).randbytes(3 * MIB)
    followers[0].call("SET", "large", large)

    stranger = cluster.add(**Authority(lab.folder).issue())
    misled = cluster.add(tls_name="other.test")
    stranger.wait_for_log("cannot link to .*not signed by a CA")
    misled.wait_for_log('cannot link to .*not for the name "other.test"')
    for outsider in (stranger, misled):
        assert not outsider.figures()["entries"]
        outsider.stop()

    leader.kill()
    addresses = ",".join(member.address for member in members)
    assert cli(lab, addresses, files, "set", "k", "v").returncode == 0
    leader.start()
    assert cluster.wait_for_equal_copies() == 2
    assert leader.call("MGET", "large", "k") == [large, b"v"]
