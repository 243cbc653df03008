"""Workers that start on a state or on topics that something else wrote."""

import asyncio
import shutil
from base64 import b64decode
from datetime import UTC, datetime

import pytest

from benchmarks.cluster import wait_until
from streams.kafka import clients
from streams.kafka import topics as topics_module
from streams.kafka.topics import JOURNAL, OUTPUTS
from tests.cli.conftest import save, trainrec
from tests.format_1.files import WRITTEN
from tests.kafka.test_worker import last_messages
from tests.sample_events import completed, crowd, erased, history, profile

__all__ = ["save", "trainrec"]
LISTS, PATHS = OUTPUTS
EVENTS = [*crowd("c", 4, "ABCDEFGH"), *(one for name in "KLMN" for one in history(name, "AB"))]


def record_counts(cluster):
    return [len(cluster.records(name)) for name in OUTPUTS]


async def commit_journal(cluster):
    """As the worker that answered it had."""
    async with clients.consumer(cluster.config, cluster.topics.group) as consumer:
        consumer.assign(partitions := cluster.topics.partitions(JOURNAL))
        await consumer.commit(await consumer.end_offsets(partitions))


@pytest.mark.parametrize("source", ["replayed", "copied"])
def test_known_events_sent_again_to_a_worker_on_another_state_send_nothing(
    source, cluster, trainrec, tmp_path
):
    cluster.publish(EVENTS)
    first = cluster.worker().start()
    cluster.settle()
    assert first.stop() == 0
    before = record_counts(cluster)
    assert min(before) >= 4
    if source == "replayed":
        trainrec("replay", "--state", "other", *cluster.options)
    else:
        shutil.copytree(first.state, tmp_path / "other")
    cluster.worker(tmp_path / "other").start()
    cluster.publish(EVENTS)
    cluster.settle()
    assert record_counts(cluster) == before

    refused = trainrec("erase", "L", "--state", first.state, exits=1)
    assert "trainrec publish" in refused.stderr


def test_a_state_replayed_from_a_file_fills_new_topics_as_backfill(cluster, trainrec, save):
    assert cluster.topics.partition_count == 2
    trainrec("replay", save("log.jsonl", EVENTS), "--state", "state")
    cluster.worker(cluster.folder / "state").start()
    trainrec("publish", "log.jsonl", *cluster.options)
    cluster.settle()
    sent = [(one["learner_id"], one["cause"]) for one in cluster.messages(LISTS)]
    assert sorted(sent) == [(name, "backfill") for name in "KLMN"]


def test_a_journal_of_format_1_gives_the_same_state_and_notifies_nobody(
    cluster, monkeypatch, open_engine
):
    async def identity_as_written(config, reader, topics):
        return topics_module.Identity(1, 2, "")

    with monkeypatch.context() as patched:
        patched.setattr(topics_module, "_identify", identity_as_written)
        assert cluster.topics.partition_count == 2
    for name, records in WRITTEN["topics"].items():
        for number in range(2):
            own = [(b64decode(k), v and v.encode()) for part, k, v in records if part == number]
            cluster.send(name, own, number)
    asyncio.run(commit_journal(cluster))
    before = record_counts(cluster)
    worker = cluster.worker().start()
    cluster.settle()
    (engine := open_engine()).apply(WRITTEN["events"])
    assert worker.digest() == engine.digest()
    cluster.publish([one for one in WRITTEN["events"] if one["type"] != "learner.erased"])
    cluster.settle()
    assert record_counts(cluster) == before and worker.digest() == engine.digest()
    assert worker.request("/api/learners/gone")[0] == 404


def test_an_erasure_by_address_and_an_alias_reach_a_worker(cluster, save):
    people = [profile(name, email=f"{name}@example.com") for name in "KL"]
    cluster.publish([*EVENTS, *people, completed("old-M", "C", 2)])
    worker = cluster.worker().start()
    cluster.settle()
    now = datetime.now(UTC).isoformat()
    cluster.publish([erased(f"{name}@example.com", 0) | {"at": now} for name in "kl"])
    wait_until(lambda: set(last_messages(cluster, LISTS)) == {"M", "N", "old-M"}, "tombstones")
    assert worker.stop() == 0

    aliases = cluster.folder / save("aliases.csv", ["alias,learner_id", "old-M,M"])
    worker = cluster.worker(worker.state, aliases=aliases).start()
    wait_until(lambda: set(last_messages(cluster, LISTS)) == {"M", "N"}, "one person")
    rebuilt = cluster.worker().start()
    cluster.settle()
    assert rebuilt.digest() == worker.digest()
    assert '"completions":3' in rebuilt.request("/api/learners/M")[1]
