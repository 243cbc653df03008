"""One running pair of workers, taken through the life of a company."""

import json
import os
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import jsonschema
import pytest
from click.testing import CliRunner

from benchmarks.cluster import Cluster, wait_until
from streams.cli import main
from streams.kafka.topics import JOURNAL, OUTPUTS
from streams.simulation.organisation import write_organisation

ROOT = Path(__file__).parents[2]
LISTS, PATHS = OUTPUTS


def trainrec(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def live(kind, **fields):
    return {"type": kind, "at": datetime.now(UTC).isoformat(), **fields}


def last_messages(cluster, name):
    last = {record.key.decode(): record.value for record in cluster.records(name)}
    return {learner: json.loads(value) for learner, value in last.items() if value}


def ids(message):
    return [
        step.get("training_id") or step["id"]
        for step in message.get("trainings") or message["steps"]
    ]


@pytest.fixture(scope="module")
def company(broker, tmp_path_factory):
    folder = tmp_path_factory.mktemp("company")
    files = write_organisation(folder / "sample", 200, 3)
    with Cluster(
        broker, folder, partitions=4, backlog_events=500, session_timeout_seconds=200
    ) as cluster:
        assert cluster.topics.partition_count == 4
        trainrec("publish", *files, *cluster.options)
        cluster.worker().start()
        cluster.settle()
        cluster.first_messages = {name: cluster.messages(name) for name in OUTPUTS}
        cluster.worker().start()
        wait_until(lambda: cluster.workers[1].metric("trainrec_owned_partitions") == 2, "sharing")
        cluster.settle()
        cluster.first_digests = [worker.digest() for worker in cluster.workers]
        cluster.files = files
        yield cluster


def test_workers_reach_the_digest_of_an_embedded_run(company, tmp_path):
    trainrec("run", *company.files, "--state", tmp_path)
    assert company.first_digests == [trainrec("state", "digest", "--state", tmp_path).strip()] * 2


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_backlog_gives_each_learner_one_valid_backfill_message(company, name):
    messages = company.first_messages[name]
    schema = json.loads((ROOT / "schemas" / f"{name}.json").read_text())
    validator = jsonschema.Draft202012Validator(schema)
    for message in messages:
        validator.validate(message)
    leavers = company.files[-1].read_bytes().count(b"learner.deactivated")
    assert len(messages) == len({message["learner_id"] for message in messages}) == 200 - leavers
    assert {message["cause"] for message in messages} == {"backfill"}


def test_every_worker_adopts_the_one_model_that_is_fitted(company):
    def versions():
        bodies = [
            worker.request("/api/learners/L00007/next-trainings")[1] for worker in company.workers
        ]
        return {json.loads(body)["model_version"] for body in bodies}

    wait_until(
        lambda: all(w.metric("trainrec_model_age_seconds") for w in company.workers), "models"
    )
    wait_until(lambda: len(versions()) == 1, "one version")
    fits = [
        worker.metric("trainrec_refreshes_total", outcome="fitted") for worker in company.workers
    ]
    assert sum(fits) >= 1


def test_a_live_completion_gets_one_new_list_and_its_repeat_none(company):
    before = last_messages(company, LISTS)["L00010"]
    event = live("training.completed", learner_id="L00010", training_id=ids(before)[0])
    for _ in range(2):
        company.publish([event])
        company.settle()
        after = last_messages(company, LISTS)["L00010"]
        assert (after["sequence"], after["cause"]) == (before["sequence"] + 1, "completion")
        assert ids(before)[0] not in ids(after)
    assert {worker.metric("trainrec_hits_total") for worker in company.workers} == {1}


def test_a_retraction_by_id_reaches_its_learner_once(company):
    offered = ids(last_messages(company, LISTS)["L00011"])[0]
    company.publish([live("training.completed", learner_id="L00011", training_id=offered, id="e1")])
    company.settle()
    company.publish([live("event.retracted", event_id="e1")])
    company.settle()
    assert last_messages(company, LISTS)["L00011"]["cause"] == "retraction"

    scored = [worker.metric("trainrec_lists_computed_total") for worker in company.workers]
    company.publish([live("event.retracted", event_id="e1")])
    company.settle()
    assert scored == [worker.metric("trainrec_lists_computed_total") for worker in company.workers]


def test_retiring_a_training_reaches_its_holders_on_every_worker_and_nobody_else(company):
    before = {name: last_messages(company, name) for name in OUTPUTS}
    retired = ids(before[LISTS]["L00020"])[-1]
    holders = {
        who for name in OUTPUTS for who, sent in before[name].items() if retired in ids(sent)
    }
    company.publish([live("training.upserted", training_id=retired, retired=True)])
    company.settle()
    after = {name: last_messages(company, name) for name in OUTPUTS}

    told = {
        who for name in OUTPUTS for who, sent in after[name].items() if sent != before[name][who]
    }
    assert told == holders
    assert 0 < len(holders) < 200
    assert not any(retired in ids(sent) for name in OUTPUTS for sent in after[name].values())


def test_bad_events_become_dead_letters_that_can_be_fixed_and_sent_again(company, tmp_path):
    sound = live("training.completed", learner_id="beside-bad", training_id="T0001")
    future = sound | {"learner_id": "too-early", "at": "2999-01-01T00:00:00Z"}
    values = [
        b"\xff{",
        json.dumps(future).encode(),
        b" " * 300_000 + b"{}",
        json.dumps(sound).encode(),
    ]
    company.send("completions", [(None, value) for value in values])
    company.settle()

    listed = trainrec("dead-letters", "list", "--json", *company.options)
    letters = [json.loads(line) for line in listed.splitlines()]
    assert [letter["source"]["topic"] for letter in letters] == [company.topics["completions"]] * 3
    assert "future" in letters[1]["error"]
    assert "larger than" in letters[2]["error"]
    assert "beside-bad" in last_messages(company, LISTS)

    (tmp_path / "fixed.jsonl").write_text(listed.replace("2999-", "2025-"))
    said = trainrec("dead-letters", "resend", tmp_path / "fixed.jsonl", *company.options)
    company.settle()
    assert "1 sent again, 2 still rejected" in said
    assert "too-early" in last_messages(company, LISTS)
    assert len(company.records("dead-letters")) == 3


def test_an_xapi_statement_on_its_topic_completes_a_course(company):
    course = {
        "id": "urn:course:1",
        "definition": {"type": "http://adlnet.gov/expapi/activities/course"},
    }
    statement = {
        "actor": {"mbox": "mailto:l1@example.com"},
        "verb": {"id": "http://adlnet.gov/expapi/verbs/completed"},
        "object": course,
        "timestamp": "2025-01-01T00:00:00Z",
    }
    company.send("xapi", [(None, json.dumps(statement).encode())])
    company.settle()
    assert any("l1@example.com" in learner for learner in last_messages(company, LISTS))


def test_an_event_posted_to_one_worker_is_in_the_journal_and_on_the_other(company):
    event = live("training.completed", learner_id="over-http", training_id="T0001")
    assert company.workers[0].request("/api/events", event)[0] in (200, 202)
    assert any(b"over-http" in (record.value or b"") for record in company.records(JOURNAL))
    company.settle()
    assert company.workers[1].request("/api/learners/over-http/next-trainings")[0] == 200


def test_replays_repeat_exactly_and_leave_the_live_topics_alone(company, tmp_path):
    company.settle()
    sent = len(company.records(*OUTPUTS))
    for name in ("first", "second"):
        places = ["--state", tmp_path / name, "--out", tmp_path / f"{name}-out"]
        said = trainrec("replay", *places, *company.options, "--compare", "--json")
    for name in OUTPUTS:
        first, second = (tmp_path / f"{run}-out" / f"{name}.jsonl" for run in ("first", "second"))
        assert first.read_bytes() == second.read_bytes() != b""
    digest = trainrec("state", "digest", "--state", tmp_path / "first").strip()
    assert digest == company.workers[0].digest()
    assert json.loads(said)["differences"][LISTS]["in_both"] == len(last_messages(company, LISTS))
    assert len(company.records(*OUTPUTS)) == sent


def test_a_worker_started_from_a_replay_notifies_nobody_again(company, tmp_path):
    trainrec("replay", "--state", tmp_path, "--method", "next-frequent", *company.options)
    sent = len(company.records(*OUTPUTS))
    worker = company.worker(tmp_path).start()
    wait_until(lambda: worker.metric("trainrec_owned_partitions"), "a partition")
    company.settle()
    assert worker.digest() == company.workers[0].digest()
    assert len({one.metric("trainrec_hits_total") for one in company.running()}) == 1

    assert worker.stop() == 0
    wait_until(
        lambda: sum(other.metric("trainrec_owned_partitions") for other in company.running()) == 4,
        "the others to take over, long before the session would run out",
    )
    company.workers.remove(worker)
    company.settle()
    assert len(company.records(*OUTPUTS)) == sent


def test_a_replay_can_move_a_company_to_a_prefix_with_other_partitions(company, tmp_path):
    with Cluster(company.config.broker, tmp_path, partitions=1) as moved:
        assert moved.topics.partition_count == 1
        target = ["--to-prefix", moved.prefix, "--with-journal"]
        trainrec("replay", "--state", tmp_path / "replayed", *target, *company.options)
        assert last_messages(moved, LISTS).keys() == last_messages(company, LISTS).keys()
        worker = moved.worker().start()
        moved.settle()
        assert worker.digest() == company.workers[0].digest()


def test_the_examples_publish_and_replay(company, tmp_path):
    place = [company.config.broker, company.prefix]
    subprocess.run([sys.executable, ROOT / "examples/lms_publisher.py", *place], check=True)
    company.settle()
    assert "L1" in last_messages(company, LISTS)
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    replay = ["sh", ROOT / "examples/replay.sh", *place, tmp_path]
    said = subprocess.run(replay, env=os.environ | path, capture_output=True, text=True, check=True)
    assert "get the same as in production" in said.stdout


def test_an_erased_learner_leaves_the_states_and_the_topics_and_stays_gone(company, tmp_path):
    learner = b"L00033"
    company.compact_eagerly(seconds=1)
    erasure = live("learner.erased", learner_id=learner.decode())
    assert company.workers[0].request("/api/events", erasure)[0] in (200, 202)
    company.settle()
    for name in OUTPUTS:
        assert [record.value for record in company.records(name) if record.key == learner][
            -1
        ] is None
    trainrec("publish", *company.files[1:], *company.options)
    company.settle()

    def is_gone():
        # Kafka compacts only closed segments, and closes one when a later record arrives.
        company.publish(
            live("training.completed", learner_id=f"n{time.time()}-{n}", training_id="T0001")
            for n in range(20)
        )
        time.sleep(1)
        records = company.records(JOURNAL, *OUTPUTS)
        return not any(learner in (record.value or b"") for record in records)

    wait_until(is_gone, "compaction")
    trainrec(
        "replay", "--state", tmp_path, "--from", "inputs", "--until", "2025-06-01", *company.options
    )
    for state in (tmp_path, *(worker.state for worker in company.workers)):
        known = trainrec("recommend", "--all", "--json", "--state", state)
        assert len(known.splitlines()) > 100
        assert learner.decode() not in known


def test_logs_are_json_and_name_no_learner(company):
    lines = [line for worker in company.workers for line in worker.log]
    assert all(json.loads(line)["message"] for line in lines)
    assert any("serving partition" in line for line in lines)
    assert not any("L000" in line or "too-early" in line for line in lines)
