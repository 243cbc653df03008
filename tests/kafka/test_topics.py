"""Clusters that refuse or hide settings, and topics that are missing."""

import asyncio

import pytest
from aiokafka.errors import BrokerNotAvailableError

from benchmarks.broker import free_port
from benchmarks.cluster import wait_until
from streams.config import Config
from streams.kafka import clients, topics
from streams.kafka.layout import describe_settings
from streams.kafka.topics import JOURNAL, ensure_topics, find_topics
from trainrec_state import TrainrecError


def ask(config, question):
    async def asking():
        async with clients.admin(config) as admin:
            return await question(admin)

    return asyncio.run(asking())


def test_refused_settings_are_left_out_and_reported_at_every_start(own_broker):
    config = Config(broker=own_broker.address, prefix="few-settings-1", partitions=1)
    made = asyncio.run(ensure_topics(config))
    found = ask(config, lambda admin: describe_settings(admin, [made[JOURNAL], made["xapi"]]))

    assert found[made[JOURNAL]].values["cleanup.policy"] == "compact"
    assert found[made["xapi"]].set_on_the_topic == {"cleanup.policy", "retention.ms"}
    (warning,) = [warning for warning in made.warnings if made[JOURNAL] in warning]
    assert "max.compaction.lag.ms=604800000" in warning
    assert asyncio.run(ensure_topics(config)).warnings == made.warnings


@pytest.mark.parametrize("prefix", ["no-new-topics-1", "no-compaction-1"])
def test_a_topic_that_cannot_be_made_is_described(own_broker, prefix):
    wanted = rf"{prefix}.journal, .* with `--partitions 4 --config cleanup.policy=compact`"
    with pytest.raises(TrainrecError, match=wanted):
        asyncio.run(ensure_topics(Config(broker=own_broker.address, prefix=prefix)))


def test_a_cluster_may_leave_settings_out_of_its_answer(cluster, monkeypatch):
    async def only_the_policy(admin, names):
        found = await describe_settings(admin, names)
        for settings in found.values():
            for key in settings.values.keys() - {"cleanup.policy"}:
                del settings.values[key]
                settings.set_on_the_topic.discard(key)
        return found

    monkeypatch.setattr(topics, "describe_settings", only_the_policy)
    assert cluster.topics.journal_id
    assert cluster.topics.warnings == ()


def test_a_first_start_waits_for_listed_brokers_that_the_cluster_has_never_seen(own_broker):
    listed = ",".join([own_broker.address, *(f"127.0.0.1:{free_port()}" for _ in range(2))])
    with pytest.raises(BrokerNotAvailableError, match="set replication_factor") as raised:
        asyncio.run(ensure_topics(Config(broker=listed, prefix="early")))
    assert clients.can_retry(raised.value)


def test_the_inputs_can_be_found_without_the_journal(cluster):
    def find():
        return asyncio.run(find_topics(cluster.config, needs_journal=False))

    with pytest.raises(TrainrecError, match="see --prefix"):
        find()
    journal = cluster.topics[JOURNAL]
    ask(cluster.config, lambda admin: admin.delete_topics([journal]))
    wait_until(lambda: not find().partitions(JOURNAL), "the journal to go")

    assert len(find().partitions("completions")) == 2
    assert find().warnings == (f"The topic {journal} is missing.",)
    with pytest.raises(TrainrecError, match=f"no topic {journal}"):
        asyncio.run(find_topics(cluster.config))
