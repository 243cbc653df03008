import asyncio
import socket
from types import SimpleNamespace

import pytest
from aiokafka import TopicPartition, errors
from aiokafka.client import AIOKafkaClient
from aiokafka.protocol.commit import OffsetFetchRequest

from streams.config import Config
from streams.kafka import clients
from streams.kafka.journal import Echoes, read_facts, write_facts
from streams.kafka.layout import describe_layout
from streams.kafka.topics import JOURNAL
from trainrec_state import TrainrecError
from trainrec_state.facts.fact import Fact, Kind


def wrapped(cause):
    error = errors.KafkaError("Unexpected error during batch delivery")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "curable"),
    [
        (TimeoutError(), True),
        (errors.ProducerFenced(), True),
        (errors.OutOfOrderSequenceNumber(), True),
        (errors.TopicAuthorizationFailedError(), True),
        (wrapped(errors.InvalidProducerIdMapping()), True),
        (ExceptionGroup("", [TimeoutError(), errors.NotEnoughReplicasError()]), True),
        (errors.MessageSizeTooLargeError(), False),
        (errors.InvalidSessionTimeoutError(), False),
        (wrapped(errors.UnsupportedVersionError()), False),
        (ExceptionGroup("", [TimeoutError(), KeyError()]), False),
        (TrainrecError("bad settings"), False),
    ],
)
def test_only_what_may_pass_is_retried(error, curable):
    assert clients.can_retry(error) is curable


def test_silent_hosts_do_not_use_up_the_start(broker):
    async def brokers_found(addresses):
        async with clients.admin(Config(broker=addresses)) as admin:
            return (await describe_layout(admin, [])).live_brokers

    with socket.create_server(("127.0.0.1", 0)) as silent:
        # Waiting out the request timeout on each would pass the start's deadline.
        addresses = [f"127.0.0.1:{silent.getsockname()[1]}"] * 3
        assert asyncio.run(brokers_found(",".join([*addresses, broker])))


def test_a_coordinator_that_is_loading_does_not_mean_that_nothing_was_committed(
    cluster, monkeypatch
):
    real_send = AIOKafkaClient.send
    loading = [SimpleNamespace(topics=[], error_code=errors.GroupLoadInProgressError.errno)]

    async def send(network, node, request, **options):
        if loading and isinstance(request, OffsetFetchRequest):
            return loading.pop()
        return await real_send(network, node, request, **options)

    async def commit_and_read_back(partition):
        async with clients.consumer(cluster.config, cluster.prefix) as consumer:
            consumer.assign([partition])
            await consumer.position(partition)
            await consumer.commit({partition: 7})
        monkeypatch.setattr(AIOKafkaClient, "send", send)
        async with clients.consumer(cluster.config, cluster.prefix) as consumer:
            return await consumer.committed(partition)

    assert asyncio.run(commit_and_read_back(TopicPartition(cluster.topics["xapi"], 0))) == 7
    assert not loading


def test_records_are_sent_with_or_without_headers(cluster):
    cluster.send("xapi", [(b"a", b"1"), (b"b", None, [("origin", b"test")])])
    assert [tuple(record.headers) for record in cluster.records("xapi")] == [
        (),
        (("origin", b"test"),),
    ]


def test_a_small_record_does_not_overtake_one_that_needs_the_next_batch(cluster):
    records = [(b"%d" % n, bytes(size)) for n, size in enumerate([500_000, 500_000, 1] * 2)]
    cluster.send("xapi", records)
    assert [(record.key, record.value) for record in cluster.records("xapi")] == records


def test_a_worker_reads_its_own_facts_as_any_other_does_however_they_are_fetched(cluster):
    facts = [Fact(number, Kind.COMPLETED, "t", "L1") for number in range(1, 8)]
    topic, echoes = cluster.topics[JOURNAL], Echoes()

    async def write_and_read():
        async with (
            clients.producer(cluster.config) as producer,
            clients.consumer(cluster.config, is_workers=True) as consumer,
        ):
            marks = {"is_import": True, "verdicts": {2: True, 5: False}}
            ends = await write_facts(producer, topic, 1, facts, **marks, echoes=echoes)
            consumer.assign([partition])
            while await consumer.position(partition) < ends[0]:
                fetched = await consumer.getmany(timeout_ms=1000, max_records=3)
                records.extend(fetched.get(partition, ()))

    partition, records = TopicPartition(topic, 0), []
    asyncio.run(write_and_read())
    own = read_facts(partition, records, echoes)
    assert own == read_facts(partition, records)
    assert own == (facts, [1, 2, 3, 4, 5, 6, 7], [1, 2, 4, 5, 7], {2: True, 5: False})
    assert own.facts[0] is facts[0] and not echoes
