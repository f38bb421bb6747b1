import os

import pytest
from network import Network

pytest_plugins = ["harness.fixtures"]


@pytest.fixture
def network(lab):
    """Hosts with addresses of their own, and links that can be cut."""
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")
    return lab.own(Network(lab))
