"""Whichever ids two workers write under, the later claim of a partition fences the earlier."""

import asyncio
from dataclasses import replace

import pytest
from aiokafka import TopicPartition
from aiokafka.errors import ProducerFenced

from streams.kafka import clients
from streams.kafka.batches import Columns
from streams.kafka.transactions import Transactions
from tests.kafka.mishaps import LISTS

BOTH = {0, 1}


async def write(cluster, transactions, numbers, value):
    places = (TopicPartition(cluster.topics[LISTS], number) for number in numbers)
    await transactions.commit({to: Columns([b"L1"], [value], [[]]) for to in places})


def written(cluster):
    return {(record.partition, record.value) for record in cluster.records(LISTS)}


@pytest.mark.parametrize(("old", "new"), [(BOTH, {1}), ({1}, BOTH), (BOTH, BOTH), ({1}, {1})])
def test_a_claim_fences_the_last_owner(cluster, old, new):
    async def take_over():
        await earlier.claim(old)
        await write(cluster, earlier, old, b"before")
        await later.claim(new)
        with pytest.raises(ProducerFenced):
            await write(cluster, earlier, old, b"late")
        await write(cluster, later, new, b"after")
        await asyncio.gather(earlier.release(old), later.release(new))

    earlier, later = (Transactions(cluster.config, cluster.topics) for _ in range(2))
    asyncio.run(take_over())
    assert written(cluster) == {(n, b"before") for n in old} | {(n, b"after") for n in new}


def test_owners_of_different_partitions_do_not_fence_each_other(cluster):
    async def share():
        await asyncio.gather(*(one.claim({number}) for number, one in owners.items()))
        for number, one in owners.items():
            await write(cluster, one, {number}, b"own")
            await one.release({number})

    owners = {number: Transactions(cluster.config, cluster.topics) for number in BOTH}
    asyncio.run(share())
    assert written(cluster) == {(0, b"own"), (1, b"own")}


def test_on_a_journal_of_format_1_a_partitions_own_id_fences_a_lone_worker(cluster):
    async def take_over_as_the_first_release():
        await alone.claim(BOTH)
        async with clients.producer(cluster.config, f"{cluster.topics.group}.1"):
            with pytest.raises(ProducerFenced):
                await write(cluster, alone, {1}, b"late")
        await alone.release(BOTH)

    alone = Transactions(cluster.config, replace(cluster.topics, journal_format=1))
    asyncio.run(take_over_as_the_first_release())
    assert not written(cluster)
