"""Hosts in network namespaces on one bridge, with nftables between them.

The test itself moves into a new namespace, which holds the bridge. So it reaches every host
whatever is cut, the machine's own network is untouched, and nothing has a name to clean up.
"""

import ctypes
import os
import subprocess

from harness import ZooKeeper, wait_until

CLONE_NEWNET = 0x40000000
SUBNET = "10.77.0"
LIBC = ctypes.CDLL(None, use_errno=True)

SILENCE = "drop"
RESET = "meta l4proto tcp reject with tcp reset"


def flaky(percent):
    return f"numgen random mod 100 < {percent} drop"


def succeed(result):
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def current_namespace():
    return os.open("/proc/thread-self/ns/net", os.O_RDONLY)


def enter(namespace):
    succeed(LIBC.setns(namespace, CLONE_NEWNET))


def new_namespace():
    previous = current_namespace()
    succeed(LIBC.unshare(CLONE_NEWNET))
    namespace = current_namespace()
    enter(previous)
    os.close(previous)
    return namespace


def script(command, *lines):
    subprocess.run(command, input="\n".join(lines) + "\n", text=True, check=True)


class Host:
    def __init__(self, number):
        self.address = f"{SUBNET}.{number}"
        self.namespace = new_namespace()
        path = f"/proc/{os.getpid()}/fd/{self.namespace}"
        self.launcher = ["nsenter", f"--net={path}"]
        script(
            ["ip", "-batch", "-"],
            f"link add host{number} type veth peer name eth0 netns {path}",
            f"link set host{number} master bridge0 up",
        )
        script(
            [*self.launcher, "ip", "-batch", "-"],
            f"address add {self.address}/24 dev eth0",
            "link set eth0 up",
            "link set lo up",
        )
        self.nft(
            "add table ip faults", "add chain ip faults in { type filter hook input priority 0; }"
        )

    def nft(self, *lines):
        script([*self.launcher, "nft", "-f", "-"], *lines)


class RemoteZooKeeper(ZooKeeper):
    """On a host of its own. Given `ensemble`, a list of hosts, it is one server of several."""

    def __init__(self, log_path, host, ensemble=()):
        super().__init__(log_path, host=host.address)
        self.port = 2181
        self.folder.mkdir()
        settings = [
            f"dataDir={self.folder}",
            f"clientPort={self.port}",
            *("tickTime=200", "initLimit=50", "syncLimit=10", "maxSessionTimeout=20000"),
            *("admin.enableServer=false", "forceSync=no", "preAllocSize=1024"),
        ]
        for number, member in enumerate(ensemble, 1):
            settings.append(f"server.{number}={member.address}:2888:3888")
            if member is host:
                (self.folder / "myid").write_text(str(number))
        configuration = log_path.with_suffix(".cfg")
        configuration.write_text("\n".join(settings))
        self.command = [
            *host.launcher,
            *("java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"),
            *("-Xmx128m", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"),
            *("-cp", "/usr/share/java/slf4j-simple.jar:/usr/share/java/zookeeper.jar"),
            *("org.apache.zookeeper.server.quorum.QuorumPeerMain", configuration),
        ]


class Network:
    """Links are named by the processes at their ends."""

    def __init__(self, lab):
        self.lab = lab
        self._hosts = {}
        self._outside = current_namespace()
        succeed(LIBC.unshare(CLONE_NEWNET))
        script(
            ["ip", "-batch", "-"],
            "link set lo up",
            # Left alone, a bridge changes its hardware address as hosts are added.
            "link add bridge0 address 02:00:00:00:00:01 type bridge",
            f"address add {SUBNET}.254/24 dev bridge0",
            "link set bridge0 up",
        )

    def add_host(self):
        host = Host(len(self._hosts) + 1)
        self._hosts[host.address] = host
        return host

    def zookeepers(self, count=1):
        hosts = [self.add_host() for _ in range(count)]
        ensemble = hosts if count > 1 else ()
        servers = [
            self.lab.own(RemoteZooKeeper(self.lab.log_path("zookeeper"), host, ensemble))
            for host in hosts
        ]
        for server in servers:
            server.start(wait=False)
        for server in servers:
            wait_until(server.mode, f"{server.name} to serve")
        return servers

    def cluster(self, size=3, zookeepers=None, start=True, **options):
        zookeepers = zookeepers or self.zookeepers()
        cluster = self.lab.cluster(
            zookeepers[0], size, start=False, allow_anonymous=True, **options
        )
        for node in cluster.nodes:
            node.flags["zookeeper"] = ",".join(server.address for server in zookeepers)
            self.move(node)
        return cluster.start() if start else cluster

    def move(self, node):
        """To a new host, from its next start."""
        host = self.add_host()
        node.flags["bind"], node.launcher = host.address, host.launcher

    def block(self, source, target, how=SILENCE):
        """One way. A reset refuses only what `source` sends, but ends the whole connection."""
        self._hosts[target.host].nft(
            f"add rule ip faults in ip saddr {source.host} tcp flags & rst == rst accept"
            * (how == RESET),
            f"add rule ip faults in ip saddr {source.host} {how}",
        )

    def cut(self, one, others, how=SILENCE):
        """Both ways."""
        for other in others:
            self.block(one, other, how)
            self.block(other, one, how)

    def heal(self):
        for host in self._hosts.values():
            host.nft("flush chain ip faults in")

    def close(self):
        enter(self._outside)
        for namespace in (self._outside, *(host.namespace for host in self._hosts.values())):
            os.close(namespace)
