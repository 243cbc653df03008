"""A worker with the manual's ACLs and no more, and other people's clients on what it sends."""

import asyncio
import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import confluent_kafka
import pytest
from aiokafka.admin import NewTopic
from click.testing import CliRunner

from benchmarks.cluster import Cluster, wait_until
from benchmarks.kafka.acls import Acl, denying, grant
from benchmarks.kafka.credentials import LIMITED_USER, SASL_PASSWORD
from benchmarks.kafka.jars import java
from streams.cli import main
from streams.kafka import clients
from streams.kafka.topics import DEAD_LETTERS, OUTPUTS
from tests.sample_events import completed, training
from trainrec_state import TrainrecError

MANUAL = Path(__file__).parents[2] / "docs/operations.md"


def manuals_acls(prefix):
    def constant(word):
        return re.sub("(?<=[a-z])(?=[A-Z])", "_", word).upper()

    section = MANUAL.read_text().split("### ACLs")[1].split("\n#")[0]
    rows = [re.findall("`(.*?)`", line) for line in section.splitlines() if line.startswith("| `")]
    return [
        Acl(constant(resource), constant(pattern), name.replace("trainrec", prefix), constant(verb))
        for resource, pattern, name, *verbs in rows
        for verb in verbs
    ]


def limited_cluster(broker, folder):
    login = {"security_protocol": "SASL_SSL", "tls_ca_file": broker.certificate}
    login |= {"sasl_mechanism": "SCRAM-SHA-512", "sasl_username": LIMITED_USER}
    cluster = Cluster(
        broker.sasl_address, folder, partitions=2, sasl_password=SASL_PASSWORD, **login
    )
    grant(broker.address, manuals_acls(cluster.prefix))
    return cluster


def trainrec(cluster, *arguments):
    settings = {f"TRAINREC_{name.upper()}": str(value) for name, value in cluster.settings.items()}
    return CliRunner().invoke(main, list(map(str, arguments)), env=settings)


def line(key, value):
    return f"{key.decode()} {'null' if value is None else value.decode()}"


@pytest.fixture(scope="module")
def served(own_broker, tmp_path_factory):
    async def abort_a_message(topics):
        async with clients.producer(cluster.config, f"{topics.group}.0") as producer:
            await producer.begin_transaction()
            await clients.send(producer, topics[OUTPUTS[0]], 0, [(b"aborted", b"{}")])
            await producer.abort_transaction()

    with limited_cluster(own_broker, tmp_path_factory.mktemp("limited")) as cluster:
        catalog = [training("a"), training("b", title="Sécurité 安全")]
        cluster.publish([*catalog, *(completed(name, "a", 1) for name in ("Zoë", "L2", "gone"))])
        asyncio.run(abort_a_message(cluster.topics))
        worker = cluster.worker().start()
        cluster.settle()
        now = datetime.now(UTC).isoformat()
        cluster.publish([{"type": "learner.erased", "learner_id": "gone", "at": now}])
        cluster.settle()
        assert worker.stop() == 0
        cluster.lines = sorted(
            line(record.key, record.value) for record in cluster.records(*OUTPUTS)
        )
        yield cluster


def test_the_manuals_acls_are_enough_for_a_worker(served):
    assert {line.split()[0] for line in served.lines} == {"Zoë", "L2", "gone"}
    assert "gone null" in served.lines
    assert not any("Authorization" in line for line in served.workers[0].log)


def test_the_manuals_acls_are_enough_for_a_replay(served, tmp_path):
    result = trainrec(served, "replay", "--state", tmp_path, "--compare")
    assert result.exit_code == 0, result.output


def test_a_denied_topic_is_an_error_and_not_an_empty_one(own_broker, served):
    with denying(own_broker.address, Acl("TOPIC", "LITERAL", served.topics[DEAD_LETTERS], "ALL")):
        result = trainrec(served, "dead-letters", "list")
    assert result.exit_code == 1
    assert "denies us access" in result.output


def test_an_output_topic_that_we_may_not_set_up_is_refused(own_broker, tmp_path):
    async def create_as_a_broker_would():
        async with clients.admin(cluster.config) as admin:
            await admin.create_topics([NewTopic(f"{cluster.prefix}.next-trainings", 2, 1)])

    cluster = limited_cluster(own_broker, tmp_path)
    asyncio.run(create_as_a_broker_would())
    with pytest.raises(TrainrecError, match=r"next-trainings --add-config cleanup\.policy=compact"):
        cluster.topics  # noqa: B018


def test_kafkas_java_client_reads_what_aiokafka_reads(own_broker, served):
    topics = [served.topics[name] for name in OUTPUTS]
    command = java(Path(__file__).with_name("ReadTopic.java"), own_broker.address, *topics)
    read = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)
    assert sorted(read.stdout.splitlines()) == served.lines, read.stderr[-2000:]


def test_confluent_kafka_reads_what_aiokafka_reads(own_broker, served):
    def has_read_all():
        for record in consumer.consume(100, 0.1):
            if record.error():
                ended.add((record.topic(), record.partition()))
            else:
                lines.append(line(record.key(), record.value()))
        return ended == set(served.topics.partitions(*OUTPUTS))

    lines, ended = [], set()
    settings = {"bootstrap.servers": own_broker.address, "group.id": f"{served.prefix}.confluent"}
    settings |= {"isolation.level": "read_committed", "auto.offset.reset": "earliest"}
    consumer = confluent_kafka.Consumer(settings | {"enable.partition.eof": True})
    try:
        consumer.subscribe([served.topics[name] for name in OUTPUTS])
        wait_until(has_read_all, "the end of every partition")
    finally:
        consumer.close()
    assert sorted(lines) == served.lines
