"""A certificate authority that lasts for one test."""

import datetime
import ipaddress
import ssl
import uuid

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


def alternative_name(name):
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


class Authority:
    def __init__(self, folder):
        self.folder = folder
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.name = x509.Name.from_rfc4514_string(f"CN={uuid.uuid4().hex}")
        constraints = x509.BasicConstraints(ca=True, path_length=None)
        self.file = self._sign(self.name, self.key, [constraints], days_left=1)

    def _write(self, content):
        path = self.folder / f"{uuid.uuid4().hex[:8]}.pem"
        path.write_bytes(content)
        return path

    def _sign(self, subject, key, extensions, days_left):
        end = datetime.datetime.now(datetime.UTC) + datetime.timedelta(days_left)
        start = end - datetime.timedelta(2)
        draft = x509.CertificateBuilder(
            self.name, subject, key.public_key(), x509.random_serial_number(), start, end
        )
        for extension in extensions:
            draft = draft.add_extension(extension, critical=False)
        return self._write(draft.sign(self.key, hashes.SHA256()).public_bytes(PEM))

    def issue(self, name="127.0.0.1", days_left=1, purpose=None, key=None):
        """The flags of a node, or of the CLI, that has a new certificate and trusts ours."""
        key = key or ec.generate_private_key(ec.SECP256R1())
        extensions = [x509.SubjectAlternativeName([alternative_name(name)])]
        extensions += [x509.ExtendedKeyUsage([purpose])] if purpose else []
        subject = x509.Name.from_rfc4514_string("CN=holder")
        form = serialization.PrivateFormat.PKCS8
        return {
            "tls_cert": self._sign(subject, key, extensions, days_left),
            "tls_key": self._write(key.private_bytes(PEM, form, serialization.NoEncryption())),
            "tls_ca": self.file,
        }


def client_context(flags):
    """Trusts whom the node with these flags trusts, and has its certificate, whatever the name."""
    context = ssl.create_default_context(cafile=flags["tls_ca"])
    context.check_hostname = False
    context.load_cert_chain(flags["tls_cert"], flags["tls_key"])
    return context
