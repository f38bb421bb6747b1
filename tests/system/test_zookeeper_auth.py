"""With credentials, nobody else can read or change a cluster's znodes."""

import os
import subprocess
import uuid

import pytest
from harness.cluster import Cluster
from harness.process import BUILD

AUTH = "zcache:keeper-secret"
WITH_AUTH = {"ZCACHE_ZOOKEEPER_AUTH": AUTH}


@pytest.fixture
def chroot():
    """Keeps the locks away from the other tests' /zcache."""
    return f"/locked-{uuid.uuid4().hex[:8]}"


def empty_cluster(zookeeper, lab, chroot, size):
    cluster = Cluster(lab, zookeeper, size)
    cluster.options["zookeeper"] += chroot
    return cluster


def assert_locked(cluster, chroot):
    root = f"{chroot}/zcache/{cluster.name}"
    paths = [f"{chroot}/zcache", root, f"{root}/view", f"{root}/election"]
    paths += [f"{root}/election/n-{node.figures()['sequence']:010}" for node in cluster.roles()]
    for path in paths:
        with pytest.raises(PermissionError):
            cluster.zookeeper.children(path)


def look_up(cluster, auth):
    command = [BUILD / "zcache", "--zookeeper", cluster.options["zookeeper"]]
    command += ["--cluster", cluster.name, "--timeout", "20s" if auth == AUTH else "1s", "get", "k"]
    env = os.environ | {"ZCACHE_ZOOKEEPER_AUTH": auth}
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=30, check=False)


def test_only_those_with_the_credentials_join_or_find_the_cluster(zookeeper, lab, chroot):
    file = lab.folder / "auth"
    file.write_text(AUTH + "\n")
    cluster = empty_cluster(zookeeper, lab, chroot, 2)
    cluster.add(start=False, env=WITH_AUTH)
    cluster.add(start=False, zookeeper_auth_file=file)
    leader, follower = cluster.start().roles()
    assert_locked(cluster, chroot)
    with pytest.raises(PermissionError):
        zookeeper.children(chroot)

    leader.call("SET", "k", "v")
    assert look_up(cluster, AUTH).stdout.strip() == "v"
    assert look_up(cluster, "").returncode == 3
    assert "USER:PASSWORD" in look_up(cluster, "no-colon").stderr
    cluster.add(env={"ZCACHE_ZOOKEEPER_AUTH": "zcache:wrong"}).wait_for_log("check the credentials")
    cluster.add().wait_for_log("may need credentials")

    leader.kill()
    assert follower.call("GET", "k") == b"v"
    assert not any("keeper-secret" in node.log() for node in cluster.nodes)


def test_znodes_that_were_open_get_locked_and_the_data_stays(zookeeper, lab, chroot):
    cluster = empty_cluster(zookeeper, lab, chroot, 1)
    file = lab.folder / "auth"
    file.write_text(AUTH)
    node = cluster.add(data_dir=lab.folder / "data")
    node.call("SET", "k", "v")
    assert zookeeper.children(f"{chroot}/zcache") == [cluster.name]

    node.stop()
    node.flags["zookeeper_auth_file"] = file
    assert node.start().call("GET", "k") == b"v"
    assert_locked(cluster, chroot)
    assert zookeeper.children(chroot) == ["zcache"]
