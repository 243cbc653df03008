import os

import pytest

from benchmarks.broker import Broker
from benchmarks.cluster import Cluster
from benchmarks.kafka import jars
from benchmarks.kafka.three_brokers import ThreeBrokers


@pytest.fixture(scope="session")
def kafka_jars():
    if missing := jars.missing_programs():
        pytest.skip(f"Kafka needs a JDK (17 or later) and Maven; not found: {', '.join(missing)}")
    jars.install()


@pytest.fixture(scope="session")
def own_broker(kafka_jars, tmp_path_factory):
    """A broker that the tests may stop, and whose certificate they know."""
    with Broker(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


@pytest.fixture(scope="session")
def broker(request):
    return os.environ.get("TRAINREC_TEST_BROKER") or request.getfixturevalue("own_broker").address


@pytest.fixture
def cluster(broker, tmp_path):
    with Cluster(broker, tmp_path, partitions=2) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def three_brokers(kafka_jars, tmp_path_factory):
    with ThreeBrokers(tmp_path_factory.mktemp("three-brokers")) as brokers:
        yield brokers
