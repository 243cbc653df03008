"""Set-ups that would lose data or cannot work are refused, with the fix."""

import asyncio

import pytest
from aiokafka.admin import NewPartitions, NewTopic

from benchmarks.broker import SASL_PASSWORD, SASL_USER, free_port
from benchmarks.cluster import Cluster
from streams.config import Config
from streams.kafka import clients
from streams.kafka.reading import complete
from streams.kafka.topics import JOURNAL, ensure_topics, topic_settings
from tests.sample_events import completed, training
from trainrec_state import Engine, TrainrecError
from trainrec_state.store.metadata import JOURNAL_ID


def administer(cluster, action):
    async def act():
        async with clients.admin(cluster.config) as admin:
            await action(admin)

    asyncio.run(act())


def create(cluster, name, partitions=2, **settings):
    values = {key.replace("_", "."): value for key, value in settings.items()}
    topic = NewTopic(f"{cluster.prefix}.{name}", partitions, 1, topic_configs=values)
    administer(cluster, lambda admin: admin.create_topics([topic]))


@pytest.mark.parametrize(
    ("name", "policy", "fix"),
    [
        (JOURNAL, "delete", "cleanup.policy=compact"),
        (JOURNAL, "compact,delete", "cleanup.policy=compact"),
        ("learning-paths", "delete", "cleanup.policy=compact"),
        ("completions", "compact", "cleanup.policy=delete"),
    ],
)
def test_a_topic_that_would_lose_records_is_refused(cluster, name, policy, fix):
    create(cluster, name, cleanup_policy=policy)
    with pytest.raises(TrainrecError, match=f"{name} --add-config {fix}"):
        cluster.topics  # noqa: B018


def test_an_output_topic_that_an_early_consumer_caused_is_set_up(cluster):
    create(cluster, "next-trainings", partitions=1)
    assert cluster.topics.counts["next-trainings"] == 2
    assert asyncio.run(ensure_topics(cluster.config)) == cluster.topics


def test_a_changed_partition_count_is_refused(cluster):
    more = {cluster.topics[JOURNAL]: NewPartitions(3)}
    with pytest.raises(TrainrecError, match="has 2 partitions, not 5"):
        asyncio.run(ensure_topics(Config(**cluster.settings | {"partitions": 5})))
    administer(cluster, lambda admin: admin.create_partitions(more))
    with pytest.raises(
        TrainrecError, match=r"written with 2 partitions and now has 3.*--to-prefix"
    ):
        for _ in range(50):  # The new partition takes a moment to show.
            asyncio.run(ensure_topics(cluster.config))


def test_a_newer_journal_format_is_refused(cluster):
    create(cluster, JOURNAL, cleanup_policy="compact")

    async def write():
        async with clients.producer(cluster.config) as producer:
            record = b"identity/x", b'{"format": 99, "partitions": 2, "id": "x"}'
            await clients.send(producer, f"{cluster.prefix}.{JOURNAL}", 0, [record])

    asyncio.run(write())
    with pytest.raises(TrainrecError, match=r"format 99.*upgrade"):
        cluster.topics  # noqa: B018


def test_three_replicas_need_two_to_acknowledge():
    needed = [topic_settings(JOURNAL, replicas)["min.insync.replicas"] for replicas in (1, 2, 3, 5)]
    assert needed == ["1", "1", "2", "2"]


def test_a_state_that_follows_another_journal_is_refused(cluster):
    assert cluster.topics.journal_id != "another"
    worker = cluster.worker()
    with Engine(worker.state) as engine:
        engine.set(JOURNAL_ID.to("another"))
    assert worker.start().wait() == 1
    assert "follows another journal" in worker.log[-1]


def test_a_worker_without_a_broker_exits_with_the_reason(tmp_path):
    with Cluster(f"127.0.0.1:{free_port()}", tmp_path, broker_timeout_seconds=1) as cluster:
        worker = cluster.worker().start()
        assert worker.wait() == 1
    assert "could not work with Kafka" in worker.log[-1]
    assert not any("Traceback" in line for line in worker.log)


def test_a_list_too_large_for_kafka_is_cut_to_fit(cluster):
    catalog = [training(f"t{n}", title="\x01" * 2000) for n in range(101)]
    cluster.publish([*catalog, completed("L1", "t0", 1)])
    cluster.worker(list_length=100).start()
    cluster.settle()
    (message,) = cluster.messages("next-trainings")
    assert [len(entry["title"]) for entry in message["trainings"]] == [120] * 100


def test_a_worker_runs_over_tls_with_sasl(own_broker, tmp_path):
    security = {"security_protocol": "SASL_SSL", "tls_ca_file": own_broker.certificate}
    security |= {"sasl_username": SASL_USER, "sasl_password": SASL_PASSWORD}
    with Cluster(own_broker.sasl_address, tmp_path, partitions=1, **security) as cluster:
        cluster.publish([training("a"), training("b"), completed("L1", "a", 1)])
        cluster.worker().start()
        cluster.settle()
        assert cluster.messages("next-trainings")[-1]["trainings"][0]["training_id"] == "b"


def test_tls_checks_the_brokers_certificate(own_broker):
    settings = {"broker": own_broker.tls_address, "security_protocol": "SSL", "prefix": "tls"}
    trusting = Config(**settings, tls_ca_file=own_broker.certificate, partitions=1)
    assert complete(trusting, ensure_topics(trusting)).partition_count == 1
    with pytest.raises(TrainrecError, match=r"certificate is not trusted.*tls_ca_file"):
        complete(Config(**settings), ensure_topics(Config(**settings)))
