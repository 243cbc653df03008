"""One worker, whose topics are deleted, cut short and written to by others."""

import asyncio
import json
import time

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete
from confluent_kafka.admin import AdminClient

from benchmarks.cluster import Cluster, wait_until
from streams.kafka import clients
from streams.kafka.models import ModelAssembler, publish_model
from streams.kafka.topics import DEAD_LETTERS, JOURNAL, MODELS, OUTPUTS
from tests.kafka.mishaps import (
    LISTS,
    PATHS,
    as_records,
    delete,
    finishes,
    live,
    members,
    paused,
    recreate,
    told,
    trainrec,
    wait_for_report,
)
from tests.sample_events import project, training
from trainrec_state import Engine
from trainrec_state.store.metadata import FITTED_AT

STATEMENT = {
    "actor": {"mbox": "mailto:timeless@example.com"},
    "verb": {"id": "http://adlnet.gov/expapi/verbs/completed"},
    "object": {"id": "a", "definition": {"type": "http://adlnet.gov/expapi/activities/course"}},
}


@pytest.fixture(scope="module")
def site(broker, tmp_path_factory):
    settings = {"session_timeout_seconds": 6, "refresh_seconds": 2, "method": "next-frequent"}
    with Cluster(broker, tmp_path_factory.mktemp("site"), partitions=2, **settings) as cluster:
        cluster.publish([*map(training, "abcd"), project("p", mandatory=["d"])])
        cluster.publish([*(finishes(f"L{n}") for n in range(10)), *joins("L", 10)])
        cluster.worker().start()
        cluster.settle()
        yield cluster


@pytest.fixture
def worker(site):
    return site.workers[0]


def joins(name, count):
    return [live("project.changed", learner_id=f"{name}{n}", project_id="p") for n in range(count)]


def last_model(site):
    return (ModelAssembler().add(site.records(MODELS)) or [None])[0]


@pytest.mark.parametrize("pause", ["short", "long"])
def test_an_input_recreated_under_a_paused_worker_is_read_whole(site, worker, pause):
    site.send("completions", as_records(finishes(f"before-{pause}{n}") for n in range(5)))
    site.send("project-changes", as_records(joins(f"before-{pause}", 20)))
    site.settle()
    count = len(site.records("completions")) + 20
    more = [finishes(f"more-{pause}{n}") for n in range(count)]
    fewer = joins(f"fewer-{pause}", 3)
    with paused(worker):
        for name, events in (("completions", more), ("project-changes", fewer)):
            recreate(site, name)
            site.send(name, as_records(events))
        if pause == "long":
            wait_until(lambda: not members(site), "the group to drop the worker")
    wanted = {event["learner_id"] for event in more + fewer}
    wait_until(lambda: wanted <= told(site), "a list for every new learner", 60)
    wait_for_report(worker, "recreated_topic", f"{site.topics['completions']} was deleted")
    site.settle()


def test_an_offset_that_was_committed_for_an_earlier_topic_is_not_followed(site, worker):
    async def commit():
        async with clients.consumer(site.config, site.topics.group) as group:
            group.assign([partition])
            await group.commit({partition: (2, "the-id-of-an-earlier-topic")})

    partition = TopicPartition(site.topics["learner-actions"], 0)
    assert worker.stop() == 0
    site.send("learner-actions", as_records(finishes(f"passed-{n}") for n in range(3)))
    asyncio.run(commit())
    worker.start()
    site.settle()
    assert {"passed-0", "passed-1", "passed-2"} <= told(site)


def test_records_that_expired_unread_are_reported_everywhere(site, worker, tmp_path):
    assert worker.stop() == 0
    # Of these two partitions, one has been read before and one has never held a record.
    for name in ("completions", "assessment-results"):
        site.send(name, as_records(finishes(f"{name}-{n}") for n in range(8)))
        end = [record.offset for record in site.records(name) if record.partition == 0][-1]
        cut = {TopicPartition(site.topics[name], 0): RecordsToDelete(end)}
        site.administer(lambda admin: admin.delete_records(cut))  # noqa: B023
    worker.start()
    site.settle()

    wait_for_report(worker, "input_gap", "7 records from here on were deleted")
    letters = site.messages(DEAD_LETTERS)
    assert sorted(letter["source"]["topic"].split(".")[1] for letter in letters) == [
        "assessment-results",
        "completions",
    ]
    assert all(letter["error"].startswith("7 records") for letter in letters)
    assert {"completions-7", "assessment-results-7"} <= told(site)
    replayed = trainrec(site, "replay", "--from", "inputs", "--state", tmp_path)
    assert f"{site.topics['completions']}[0]" in replayed.output.split("have expired")[0]


@pytest.mark.parametrize("is_running", [True, False])
def test_deleted_outputs_and_models_are_filled_again_as_backfill(site, worker, is_running):
    def last(name):
        return {message["learner_id"]: message["sequence"] for message in site.messages(name)}

    wait_until(lambda: last_model(site), "a model")
    before, untouched = last(LISTS if is_running else PATHS), PATHS if is_running else LISTS
    name, kept = LISTS if is_running else PATHS, len(site.records(untouched))
    if not is_running:
        assert worker.stop() == 0
    delete(site, name, MODELS)
    if not is_running:
        worker.start()
    wait_until(lambda: worker.request("/healthz")[0] == 200, "the worker")
    wait_for_report(worker, "recreated_topic", f"{site.topics[name]} was deleted")
    site.settle()

    assert before and last(name) == {learner: number + 1 for learner, number in before.items()}
    assert [message["cause"] for message in site.messages(name)] == ["backfill"] * len(before)
    assert len(site.records(untouched)) == kept
    wait_until(lambda: last_model(site), "a model on the new topic")


def test_a_model_from_a_fast_clock_does_not_hold_up_later_ones(site, worker):
    def adopted_at():
        with Engine(worker.state, read_only=True) as engine:
            return engine.get(FITTED_AT)

    async def publish():
        async with clients.producer(site.config) as producer:
            await publish_model(producer, site.topics, fast)

    fast = last_model(site)._replace(fitted_at=time.time() + 30 * 86_400)
    began = time.time()
    asyncio.run(publish())
    wait_until(lambda: adopted_at() > began, "that model")
    assert 0 <= worker.metric("trainrec_model_age_seconds") <= time.time() - began

    site.publish([finishes("after-the-fast-clock")])
    wait_until(lambda: last_model(site).fitted_at == adopted_at(), "a later model")


def test_a_statement_with_no_time_stays_erased(site, worker, tmp_path):
    def holds_the_learner():
        site.publish(finishes(f"filler-{time.time()}-{n}") for n in range(6))
        time.sleep(0.5)  # Kafka compacts a segment once a later record has closed it.
        return any(b"timeless" in (record.value or b"") for record in site.records(JOURNAL))

    site.send("xapi", as_records([STATEMENT]))
    site.settle()
    (learner,) = [one for one in told(site) if "timeless" in one]
    site.publish([live("learner.erased", learner_id=learner)])
    site.settle()
    site.configure(
        JOURNAL, {"segment.ms": 500, "min.compaction.lag.ms": 0, "min.cleanable.dirty.ratio": 0.01}
    )
    wait_until(lambda: not holds_the_learner(), "compaction")
    assert worker.stop() == 0
    worker.wipe()
    site.send("xapi", as_records([STATEMENT]))
    worker.start()
    site.settle()

    assert learner not in told(site)
    assert worker.request(f"/api/learners/{learner}/next-trainings")[0] == 404
    assert trainrec(site, "replay", "--from", "inputs", "--state", tmp_path).exit_code == 0
    with Engine(tmp_path, read_only=True) as replayed:
        assert replayed.export(learner)["events"] == []


def test_a_reset_group_a_wiped_folder_and_foreign_records_send_nothing_anew(site, worker):
    # The crowd changes what L0 would be told, so answering their old events again would show.
    site.publish(finishes(f"crowd-{n}", name) for n in range(30) for name in "ac")
    site.settle()
    now = json.loads(worker.request("/api/learners/L0/next-trainings")[1])
    sent = [one for one in site.messages(LISTS) if one["learner_id"] == "L0"][-1]
    assert [[one["training_id"] for one in each["trainings"]] for each in (sent, now)] == [
        ["d", "b", "c"],
        ["d", "c", "b"],
    ]
    assert worker.stop() == 0
    worker.wipe()
    admin = AdminClient({"bootstrap.servers": site.config.broker})
    admin.delete_consumer_groups([site.topics.group])[site.topics.group].result()
    for number in (0, 1):
        site.send(LISTS, [(b"L0", b'{"test":true}'), (b"\xff", b"\xff")], number)
    before = site.records(*OUTPUTS)
    worker.start()
    site.settle()

    assert site.records(*OUTPUTS) == before
    offset = next(one.offset for one in before if one.value == b'{"test":true}')
    wait_for_report(worker, "foreign_record", f"{site.topics[LISTS]}[0]@{offset} is no message")
