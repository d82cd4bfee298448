"""Every test run gets a DDS domain of its own, on this machine only."""

import os
import socket
import tempfile

import pytest

_claims = []


def _free_domain():
    for domain in range(30, 100):
        claim, discovery = socket.socket(socket.AF_UNIX), socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind(f"\0tactile_test_domain_{domain}")
            discovery.bind(("127.0.0.1", 7410 + 250 * domain))  # a first participant's port
        except OSError:
            continue
        finally:
            discovery.close()
        _claims.append(claim)
        return domain
    raise RuntimeError("No free DDS domain.")


_home = tempfile.TemporaryDirectory()
os.environ.update(
    ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
    ROS_DOMAIN_ID=str(_free_domain()),
    ROS_PYTHON_CHECK_FIELDS="1",
    ROS_HOME=_home.name,
    HF_HUB_DISABLE_TELEMETRY="1",
)
os.environ.pop("ROS_STATIC_PEERS", None)


@pytest.fixture
def ros():
    from support import Probe

    from tactile_core.runtime import Graph

    with Graph() as graph:
        yield Probe(graph)
