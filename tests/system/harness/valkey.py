"""A real Valkey to compare with: finding it, and running it as the harness runs a node."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from .authority import client_context
from .node import Node
from .process import BUILD, Process

MAJOR_VERSION = "9"


def version_of(program):
    said = subprocess.run([program, "--version"], capture_output=True, text=True, check=False)
    found = re.search(r"v=([\d.]+)", said.stdout)
    return found[1] if found else "unknown"


def install():
    prefix = BUILD / "valkey"
    program = prefix / "bin/valkey-server"
    if not program.exists() and shutil.which("micromamba"):
        print(f"Installing Valkey from conda-forge in {prefix}", file=sys.stderr)
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", prefix]
        package = ["--override-channels", "-c", "conda-forge", f"valkey-server={MAJOR_VERSION}"]
        subprocess.run(create + package, stdout=sys.stderr, check=False)
    return shutil.which(program)


def locate(given):
    """`given` is valkey-server, its folder, or empty. None if there is no such program."""
    if given:
        return shutil.which(Path(given, "valkey-server") if Path(given).is_dir() else given)
    on_path = shutil.which("valkey-server")
    if on_path and version_of(on_path).startswith(f"{MAJOR_VERSION}."):
        return on_path
    return install()


def advice(given):
    return (
        f"no Valkey {f'at {given}' if given else 'found'}; put valkey-server "
        f"{MAJOR_VERSION} on PATH, pass VALKEY=path, or install micromamba to have it fetched"
    )


class Server(Node):
    """`settings` are lines of its configuration file."""

    def __init__(self, lab, program, *settings, sentinel=False, tls=None):
        super().__init__(lab.log_path("sentinel" if sentinel else "valkey"))
        self.folder = self.log_path.with_suffix("")
        self.folder.mkdir()
        self.settings = [f"port {self.port}", f"bind {self.host}", f'dir "{self.folder}"']
        if not sentinel:
            self.settings += ['save ""', "repl-diskless-sync-delay 0", "repl-diskless-load swapdb"]
        if tls:
            self.tls = client_context(tls)
            self.settings += ["port 0", f"tls-port {self.port}", "tls-auth-clients no"]
            self.settings += [f'tls-{part}-file "{tls["tls_" + part]}"' for part in ("cert", "key")]
        self.settings += settings
        self.command = [program, self.folder / "valkey.conf", *(["--sentinel"] * sentinel)]
        lab.own(self)

    def start(self, wait=True):
        (self.folder / "valkey.conf").write_text("\n".join(self.settings) + "\n")
        Process.start(self)
        if wait:
            self.wait_for_port()
        return self
