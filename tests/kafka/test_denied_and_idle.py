"""A worker on a broker that forgets idle ids within seconds, and that denies it access."""

import asyncio

import pytest
from aiokafka import TopicPartition
from aiokafka.errors import TopicAuthorizationFailedError
from rich.progress import Progress

from benchmarks.broker import SASL_PASSWORD, Broker
from benchmarks.cluster import Cluster, wait_until
from benchmarks.kafka.acls import Acl, denying, grant
from benchmarks.kafka.credentials import LIMITED_USER
from benchmarks.kafka.three_brokers import short_expiry
from streams.config import Config
from streams.kafka import clients
from streams.kafka.reading import read_partitions
from streams.kafka.topics import JOURNAL
from tests.kafka.mishaps import LISTS, PATHS, finishes, members, told
from tests.sample_events import training


@pytest.fixture(scope="module")
def site(kafka_jars, tmp_path_factory):
    folder = tmp_path_factory.mktemp("forgetful")
    with (
        Broker(folder / "kafka", short_expiry(3)) as broker,
        Cluster(broker.address, folder, partitions=2, method="next-frequent") as cluster,
    ):
        kinds = "TOPIC", "GROUP", "TRANSACTIONAL_ID"
        grant(broker.address, [Acl(kind, "PREFIXED", cluster.prefix, "ALL") for kind in kinds])
        cluster.login = {"broker": broker.sasl_address, "security_protocol": "SASL_SSL"}
        cluster.login |= {"sasl_username": LIMITED_USER, "sasl_password": SASL_PASSWORD}
        cluster.login |= {"tls_ca_file": broker.certificate}
        cluster.publish([training("a"), training("b"), *(finishes(f"L{n}") for n in range(6))])
        cluster.worker(**cluster.login).start()
        cluster.settle()
        yield cluster


def writes_denied(site, name):
    return denying(site.config.broker, Acl("TOPIC", "LITERAL", site.topics[name], "WRITE"))


def expired_ids(site):
    """Kafka's log of transactions gets a tombstone for each."""
    log = [TopicPartition("__transaction_state", 0)]
    batches = read_partitions(site.config, log, Progress(disable=True), "")
    last = {record.key: record.value for batch in batches for record in batch}
    return sum(value is None for value in last.values())


def test_partitions_idle_until_their_ids_expire_go_on_unnoticed(site):
    (worker,), group = site.workers, members(site)
    wait_until(lambda: expired_ids(site) == 3, "the transactional ids to expire")
    logged, statuses = len(worker.log), set()
    learners = {f"after-idling-{n}" for n in range(6)}
    assert worker.request("/api/events", list(map(finishes, learners)))[0] in (200, 202)

    def is_answered():
        statuses.add(worker.request("/readyz")[0])
        return learners <= told(site)

    wait_until(is_answered, "their lists")
    assert statuses == {200}
    assert members(site) == group
    assert [line for line in worker.log[logged:] if '"level": "info"' not in line] == []
    assert len([one for one in site.messages(LISTS) if one["learner_id"] in learners]) == 6


def test_health_is_red_while_the_journal_is_denied_and_posts_work_again_after(site):
    (worker,) = site.workers

    def retries():
        return sum("connecting again" in line for line in worker.log)

    def is_red_through_two_retries():
        assert worker.request("/readyz")[0] == 503
        return retries() > before + 2

    before = retries()
    with writes_denied(site, JOURNAL):
        assert worker.request("/api/events", finishes("refused"))[0] == 503
        wait_until(is_red_through_two_retries, "retries")
    wait_until(worker.is_ready, "health")
    assert worker.request("/api/events", finishes("accepted"))[0] in (200, 202)
    site.settle()
    assert {"refused", "accepted"} & told(site) == {"accepted"}


def test_every_send_of_a_transaction_that_is_denied_one_topic_fails_with_the_denial(site):
    async def send_to_both():
        async with clients.producer(Config(**site.login), site.topics["denied"]) as producer:
            await producer.begin_transaction()
            sends = [clients.send(producer, topic, 0, [(b"L0", None)]) for topic in topics]
            return await asyncio.gather(*sends, return_exceptions=True)

    topics = site.topics[LISTS], site.topics[PATHS]
    with writes_denied(site, LISTS):
        assert list(map(type, asyncio.run(send_to_both()))) == [TopicAuthorizationFailedError] * 2


def test_a_worker_whose_sends_always_fail_is_never_ready_and_exits_with_the_reason(site):
    assert site.workers[0].stop() == 0
    worker = site.worker(site.workers[0].state, broker_timeout_seconds=3, **site.login)

    def has_exited():
        has_failed = any("connecting again" in line for line in worker.log)
        assert not (has_failed and worker.request("/readyz")[0] == 200)
        return not worker.is_running

    with writes_denied(site, LISTS):
        site.publish([finishes("waiting")])
        worker.start()
        wait_until(has_exited, "the worker to give up")
    assert worker.wait() == 1
    assert "TopicAuthorizationFailed" in worker.log[-1]
