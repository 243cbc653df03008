"""The journal goes or changes under a worker, and the manual's recovery brings it back."""

import json
import re
import shlex
from pathlib import Path

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import NewPartitions, RecordsToDelete

from benchmarks.cluster import Cluster, wait_until
from streams.kafka.topics import DEAD_LETTERS, JOURNAL, MODELS, OUTPUTS
from tests.kafka.mishaps import LISTS, as_records, delete, exists, finishes, live, told, trainrec
from tests.sample_events import training
from trainrec_state import Engine

MANUAL = Path(__file__).parents[2] / "docs" / "operations.md"


def assert_one_clear_line(worker, words):
    assert worker.wait() == 1
    assert words in worker.log[-1]
    assert not any(re.search("Traceback|AssertionError|IndexError", line) for line in worker.log)


@pytest.fixture(scope="module")
def lost(broker, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lost")
    with Cluster(broker, folder, partitions=2, method="next-frequent") as cluster:
        cluster.publish([*map(training, "abc"), finishes("kept"), finishes("erased")])
        workers = [cluster.worker(folder / f"state-{n}").start() for n in (1, 2)]
        cluster.settle()
        posts = [finishes("posted"), live("learner.erased", learner_id="erased")]
        assert workers[0].request("/api/events", posts)[0] in (200, 202)
        wait_until(lambda: cluster.records(MODELS), "a model")
        cluster.settle()
        cluster.sent = cluster.records(*OUTPUTS)
        delete(cluster, JOURNAL)
        cluster.send("completions", as_records([finishes("meanwhile")]))
        for worker in workers:
            worker.wait()
        yield cluster


def test_workers_stop_with_one_clear_line_and_nothing_makes_an_empty_journal(lost):
    for worker in (*lost.workers, lost.worker().start()):
        assert_one_clear_line(worker, f"{lost.topics[JOURNAL]} is missing")
    assert not exists(lost, JOURNAL)


def test_the_inputs_alone_keep_an_erasure_that_was_posted(lost, tmp_path):
    moved = ["--to-prefix", f"{lost.prefix}-new", "--with-journal"]
    assert trainrec(lost, "replay", "--from", "inputs", "--state", tmp_path, *moved).exit_code == 0
    with Engine(tmp_path, read_only=True) as replayed:
        assert replayed.export("erased")["events"] == []
        assert replayed.export("kept")["events"]


def test_a_recovery_that_cannot_read_its_input_writes_no_journal(lost, tmp_path):
    for number, source in enumerate([["--survivor", tmp_path / "none"], [tmp_path / "none.csv"]]):
        assert trainrec(lost, "recover", "--state", tmp_path / str(number), *source).exit_code == 1
    assert not exists(lost, JOURNAL)


def test_the_manuals_recovery_loses_nothing_and_notifies_nobody_again(lost, monkeypatch):
    script = MANUAL.read_text().split("## A lost journal")[1].split("```")[1]
    recover, *starts = (shlex.split(line)[1:] for line in script.splitlines()[1:])
    monkeypatch.chdir(lost.folder)
    result = trainrec(lost, *recover)
    assert result.exit_code == 0, result.output
    workers = [lost.worker(lost.folder / one[one.index("--state") + 1]).start() for one in starts]
    lost.settle()

    assert told(lost) == {"kept", "posted", "meanwhile"}
    new = [json.loads(one.value) for one in lost.records(*OUTPUTS) if one not in lost.sent]
    assert {(one["learner_id"], one["cause"]) for one in new} == {("meanwhile", "completion")}
    assert workers[0].digest() == workers[1].digest()
    for learner, status in {"posted": 200, "erased": 404}.items():
        assert workers[1].request(f"/api/learners/{learner}/{LISTS}")[0] == status


def test_a_journal_that_holds_records_is_not_recovered_over(lost, tmp_path):
    result = trainrec(lost, "recover", "--state", tmp_path)
    assert (result.exit_code, "holds records" in result.output) == (1, True)


def test_new_partitions_stop_workers_with_one_clear_line(lost):
    workers, more = lost.running(), {lost.topics[JOURNAL]: NewPartitions(3)}
    assert workers
    lost.administer(lambda admin: admin.create_partitions(more))
    for worker in workers:
        assert_one_clear_line(worker, "written with 2 partitions and now has 3")


@pytest.mark.parametrize(
    ("name", "command"),
    [(DEAD_LETTERS, "dead-letters list"), ("xapi", "replay --from inputs --state {}")],
)
def test_a_command_fails_on_a_topic_that_is_missing(cluster, tmp_path, name, command):
    delete(cluster, name)
    wait_until(lambda: not exists(cluster, name), "the topic to go")
    result = trainrec(cluster, *command.format(tmp_path).split())
    assert (result.exit_code, f"cannot read {cluster.topics[name]}" in result.output) == (1, True)


def test_a_replay_fails_on_a_journal_that_has_lost_its_start(cluster, tmp_path):
    cluster.configure(JOURNAL, {"cleanup.policy": "delete"})
    cut = {TopicPartition(cluster.topics[JOURNAL], 0): RecordsToDelete(1)}
    cluster.administer(lambda admin: admin.delete_records(cut))
    result = trainrec(cluster, "replay", "--state", tmp_path)
    assert (result.exit_code, "has lost records" in result.output) == (1, True)


def test_a_record_that_is_no_dead_letter_fails_the_list_but_hides_none(cluster):
    letter = {"source": {"topic": "t"}, "error": "the reason", "payload": "{}"}
    cluster.send(DEAD_LETTERS, as_records([{"test": True}, letter]))
    result = trainrec(cluster, "dead-letters", "list")
    assert result.exit_code == 1
    assert "the reason" in result.output
    assert "@0 is not a dead letter" in result.output
