import os

import pytest

from benchmarks import broker as local
from benchmarks.cluster import Cluster


@pytest.fixture(scope="session")
def own_broker(tmp_path_factory):
    """A broker that the tests may stop, and whose certificate they know."""
    if not local.can_run():
        pytest.skip("starting a Kafka broker needs micromamba; see docs/development.md")
    with local.Broker(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


@pytest.fixture(scope="session")
def broker(request):
    return os.environ.get("TRAINREC_TEST_BROKER") or request.getfixturevalue("own_broker").address


@pytest.fixture
def cluster(broker, tmp_path):
    with Cluster(broker, tmp_path, partitions=2) as cluster:
        yield cluster
