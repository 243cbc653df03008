"""A backlog goes to the journal in time order, and none of it is committed before it is there."""

import json
import signal
from types import SimpleNamespace

import pytest
from aiokafka import TopicPartition

from benchmarks.cluster import wait_until
from streams.kafka import waiting as module
from streams.kafka.topics import JOURNAL
from streams.kafka.waiting import Waiting
from tests.kafka.mishaps import as_records
from tests.sample_events import completed, training

DENSE, SPARSE, CATALOG = (TopicPartition(name, 0) for name in ("dense", "sparse", "catalog"))


def dated(seconds):
    return [SimpleNamespace(at=at, value=b'{"at": %d}' % (10**9 + at)) for at in seconds]


def holding(fetched):
    waiting = Waiting(CATALOG.topic)
    waiting.add(fetched)
    return waiting


def rounds(waiting, most, unfetched=()):
    while taken := waiting.take(most, unfetched):
        yield sorted(record.at for records in taken.values() for record in records)


def test_batches_follow_one_another_in_time_and_are_nearly_full():
    dense, sparse = range(0, 2000, 2), range(1, 2000, 50)
    batches = list(rounds(holding({DENSE: dated(dense), SPARSE: dated(sparse)}), 100))
    assert [at for batch in batches for at in batch] == sorted([*dense, *sparse])
    assert all(50 <= len(batch) <= 100 for batch in batches[:-1])


def test_nothing_overtakes_what_is_yet_to_be_fetched_unless_that_does_not_come(monkeypatch):
    waiting = holding({DENSE: dated([1, 2, 3]), SPARSE: dated([2, 9])})
    assert list(rounds(waiting, 100, {DENSE})) == [[1, 2, 2, 3]]
    monkeypatch.setattr(module, "_PATIENCE_SECONDS", 0)
    assert list(rounds(waiting, 100, {DENSE})) == [[9]]


def test_the_catalogue_goes_first_whatever_its_dates():
    waiting = holding({DENSE: dated([1]), CATALOG: dated([8])})
    assert list(rounds(waiting, 100, {CATALOG})) == [[8]]
    waiting.add({CATALOG: dated([9])})
    assert list(rounds(waiting, 1)) == [[9], [1]]


@pytest.mark.parametrize(
    "value", [None, b"\xff{", b"[]", b'{"at": "soon"}', b'{"at": "0001-01-01T00:00:00"}', b"{}"]
)
def test_records_with_no_time_or_in_no_order_all_get_their_turn(value):
    odd = [SimpleNamespace(at=0, value=value)] * 30
    waiting = holding({DENSE: dated([9, 1, 5] * 10), SPARSE: odd})
    assert sum(map(len, rounds(waiting, 8))) == 60


def test_a_worker_killed_in_a_backlog_loses_none_of_what_was_waiting(cluster):
    def journalled():
        facts = (json.loads(record.value) for record in cluster.records(JOURNAL) if record.value)
        return {fact[3] for fact in facts if isinstance(fact, list)} - {""}

    def has_committed():
        offsets = cluster.administer(lambda admin: admin.list_consumer_group_offsets(group))
        return any(to.topic == topic and found.offset for to, found in offsets.items())

    group, topic = cluster.topics.group, cluster.topics["completions"]
    cluster.publish([training("a")])
    events = [completed(f"L{n}", "a", 1 + n % 20) for n in range(3000)]
    for number in (0, 1):
        cluster.send("completions", as_records(events[number::2]), number)
    worker = cluster.worker(batch_events=2, backlog_events=10**6, method="next-frequent").start()
    wait_until(has_committed, "a commit")
    worker.stop(signal.SIGKILL)
    assert len(journalled()) < len(events)

    cluster.worker(worker.state, method="next-frequent").start()
    cluster.settle()
    assert journalled() == {event["learner_id"] for event in events}
