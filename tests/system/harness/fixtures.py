"""The pytest plugin: fixtures, and every process's log beside a failure."""

import pytest

from .lab import Lab

LAB = pytest.StashKey()


@pytest.fixture
def lab(request, tmp_path):
    with Lab(tmp_path) as lab:
        request.node.stash[LAB] = lab
        yield lab


@pytest.fixture(scope="session")
def zookeeper(tmp_path_factory):
    """Shared by all tests. One that disturbs ZooKeeper starts its own with `lab.zookeeper()`."""
    with Lab(tmp_path_factory.mktemp("shared")) as lab:
        yield lab.zookeeper()


@pytest.fixture
def node(lab):
    """A standalone node."""
    return lab.node()


@pytest.fixture
def cluster(zookeeper, lab):
    """Three nodes, in sync."""
    return lab.cluster(zookeeper)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.failed and LAB in item.stash:
        report.sections += item.stash[LAB].logs()
