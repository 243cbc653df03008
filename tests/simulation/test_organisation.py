import csv
import json
import os
import re
import subprocess
import sys
import unicodedata
from collections import defaultdict
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import mean

import pytest
from click.testing import CliRunner

from benchmarks.sample_statistics import PAPER, statistics
from streams.admission import admit
from streams.cli import main
from streams.simulation.organisation import write_organisation
from streams.simulation.organisation.company import PAPER_LEARNERS


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    write_organisation(folder, 2000, seed=5)
    return folder


def rows(folder, name):
    with (folder / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def events(folder):
    return [json.loads(line) for line in (folder / "events.jsonl").read_bytes().splitlines()]


def by_learner(records):
    grouped = defaultdict(list)
    for record in records:
        grouped[record["learner_id"]].append(record)
    return grouped


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_at_the_papers_size_it_has_the_papers_statistics(tmp_path):
    write_organisation(tmp_path, PAPER_LEARNERS, seed=11)
    measured = statistics(tmp_path)
    assert measured == pytest.approx(PAPER, rel=0.1)
    assert measured["courses taken"] == 5019
    titles = [row["title"] for row in rows(tmp_path, "trainings")]
    assert len(set(titles)) == len(titles)


def test_a_seed_gives_the_same_bytes_in_another_process(sample, tmp_path):
    arguments = ["simulate", "--learners", "2000", "--seed", "5", "--out", tmp_path]
    environment = os.environ | {"PYTHONHASHSEED": "123"}
    subprocess.run([sys.executable, "-m", "streams", *arguments], check=True, env=environment)
    assert contents(tmp_path) == contents(sample)
    write_organisation(tmp_path, 2000, seed=6)
    assert rows(tmp_path, "completions") != rows(sample, "completions")


@pytest.mark.parametrize("learners", [1, 2, 30, 100])
def test_a_tiny_company_gives_everyone_a_project_and_two_completions(tmp_path, learners):
    for seed in range(10):
        write_organisation(tmp_path, learners, seed)
        histories = by_learner(rows(tmp_path, "completions"))
        assert len(histories) == len(by_learner(rows(tmp_path, "allocations"))) == learners
        assert min(map(len, histories.values())) >= 2


def test_files_are_in_time_order_from_2023_to_2025(sample):
    for times in (
        [row["completed_at"] for row in rows(sample, "completions")],
        [row["started_at"] for row in rows(sample, "allocations")],
        [row["at"] for row in rows(sample, "answers")],
        [event["at"] for event in events(sample)],
    ):
        assert times == sorted(times)
        assert (times[0][:4], times[-1][:4]) == ("2023", "2025")


def test_events_are_admitted_and_name_what_the_company_has(sample):
    trainings = {row["training_id"]: row for row in rows(sample, "trainings")}
    taught = {skill for row in trainings.values() for skill in row["skills"].split("|")}
    roles = {row["role"] for row in rows(sample, "allocations")}
    types = set()
    for event in events(sample):
        types.add(admit(event).type)
        assert set(event.get("skills", [])) <= taught
        assert {*event.get("mandatory", []), *event.get("training_ids", [])} <= trainings.keys()
        assert "training_id" not in event or event["training_id"] in trainings
        assert "role" not in event or event["role"] in roles
    assert len(types) == 8


def test_learners_respect_prerequisites_and_repeat_nothing(sample):
    needs = {
        row["training_id"]: set(filter(None, row["prerequisites"].split("|")))
        for row in rows(sample, "trainings")
    }
    assert sum(map(bool, needs.values())) > len(needs) / 5
    TopologicalSorter(needs).prepare()
    course = {row["training_id"]: row["course_id"] for row in rows(sample, "trainings")}
    for history in by_learner(rows(sample, "completions")).values():
        assert all(a["completed_at"] < b["completed_at"] for a, b in pairwise(history))
        done = set()
        for training in (course[row["training_id"]] for row in history):
            assert training not in done
            assert needs[training] <= done
            done.add(training)


def test_nobody_takes_both_of_a_replaceable_pair(sample):
    content = {
        row["training_id"]: row["title"].partition(" (")[0] for row in rows(sample, "trainings")
    }
    courses = {row["course_id"] for row in rows(sample, "trainings")}
    assert len(set(content.values())) < len(courses)
    for history in by_learner(rows(sample, "completions")).values():
        assert len({content[row["training_id"]] for row in history}) == len(history)


def test_after_a_move_learners_turn_to_the_new_projects_groups(sample):
    group = {row["training_id"]: row["group"] for row in rows(sample, "trainings")}
    uses = {e["project_id"]: e["groups"] for e in events(sample) if "project_id" in e}
    histories = by_learner(rows(sample, "completions"))
    in_old, in_new = 0, 0
    for learner, allocations in by_learner(rows(sample, "allocations")).items():
        for old, new in pairwise(allocations):
            assert old["started_at"] < old["ended_at"] == new["started_at"]
            later = [row for row in histories[learner] if row["completed_at"] > new["started_at"]]
            if later:
                in_old += group[later[0]["training_id"]] in uses[old["project_id"]]
                in_new += group[later[0]["training_id"]] in uses[new["project_id"]]
    assert in_new > 1.5 * in_old


def test_a_fifth_answer_questions_and_do_better_after_a_training(sample):
    answers, completions = rows(sample, "answers"), rows(sample, "completions")
    assert len(by_learner(answers)) == pytest.approx(400, rel=0.15)
    assert len(answers) == pytest.approx(len(completions) / 2, rel=0.2)
    skills = {row["training_id"]: row["skills"].split("|") for row in rows(sample, "trainings")}
    histories = by_learner(completions)
    scores = {False: [], True: []}
    for answer in answers:
        studied = any(
            row["completed_at"] < answer["at"] and answer["skills"] in skills[row["training_id"]]
            for row in histories[answer["learner_id"]]
        )
        scores[studied].append(float(answer["score"]))
    assert mean(scores[True]) > mean(scores[False]) + 0.05


def test_each_completion_is_of_an_edition_that_suited_the_learner_then(sample):
    catalog = {row["training_id"]: row for row in rows(sample, "trainings")}
    speaks = {e["learner_id"]: e["language"][:2] for e in events(sample) if "language" in e}
    replaced = {row["course_id"]: row["available_from"] for row in catalog.values()}
    kinds = set()
    for row in rows(sample, "completions"):
        edition, at = catalog[row["training_id"]], row["completed_at"]
        assert edition["language"] in ("", speaks[row["learner_id"]])
        assert edition["available_from"] <= at < (edition["available_until"] or "9999")
        assert edition["status"] == "Active" or at < replaced[edition["course_id"]]
        kinds.add(re.sub(r"\d{8}", "session", row["training_id"].partition("-")[2]))
    assert kinds == {"", "fr", "de", "ja", "v2", "session"}


def test_everyone_has_a_plainly_simulated_profile(sample):
    profiles = {e["learner_id"]: e for e in events(sample) if e["type"] == "learner.upserted"}
    assert profiles.keys() == by_learner(rows(sample, "completions")).keys()
    addresses = {one["email"] for one in profiles.values()}
    assert len(addresses) == 2000
    assert {address.partition("@")[2] for address in addresses} == {"example.com"}
    scripts = {unicodedata.name(one["name"][0]).split()[0] for one in profiles.values()}
    assert scripts == {"LATIN", "DEVANAGARI", "CJK", "CYRILLIC", "ARABIC"}
    managers = {who: {one["manager_id"]} - {None} for who, one in profiles.items()}
    assert set(TopologicalSorter(managers).static_order()) == profiles.keys()


def test_leavers_do_nothing_after_they_leave(sample):
    left = {e["learner_id"]: e["at"] for e in events(sample) if e["type"] == "learner.deactivated"}
    assert len(left) == pytest.approx(175, rel=0.2)
    others = [e for e in events(sample) if "learner_id" in e and "deactivated" not in e["type"]]
    for records, column in (
        (others, "at"),
        (rows(sample, "answers"), "at"),
        (rows(sample, "completions"), "completed_at"),
        (rows(sample, "allocations"), "started_at"),
    ):
        assert all(one[column] < left.get(one["learner_id"], "9999") for one in records)


def test_a_real_export_is_never_overwritten(tmp_path):
    (tmp_path / "completions.csv").write_text("mine")
    result = CliRunner().invoke(main, ["simulate", "--out", str(tmp_path)])
    assert result.exit_code == 1
    assert "completions.csv exists" in result.output
    assert contents(tmp_path) == {"completions.csv": b"mine"}


@pytest.mark.parametrize(
    "option",
    ["--learners=0", "--learners=10000001", "--seed=-1", "--nights=0", "--nights=2 --change=2"],
)
def test_a_number_out_of_range_gets_one_line(tmp_path, option):
    result = CliRunner().invoke(main, ["simulate", *option.split(), "--out", str(tmp_path)])
    assert result.exit_code == 1
    assert result.output.count("\n") == 1
    assert "must be" in result.output
