"""`evaluate ability`, `evaluate paths`, and the skills that `path` shows."""

import csv
import json
from random import Random

import numpy as np
import pytest
from click.testing import CliRunner

from streams.cli import main
from streams.evaluation.ability import read_split, score, with_hashed_ids
from streams.readers import ReadOptions
from tests.sample_events import answered, day, event, training
from trainrec_state.facts.fact import Fact, Kind


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def write_answers(path, learners, extra=()):
    random = Random(0)
    rows = [
        (learner, f"q{n}", int(random.random() < skill), "sql", day(n).isoformat())
        for learner in learners
        for skill in [random.random()]
        for n in range(10)
    ]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(
            [("learner_id", "question_id", "score", "skills", "at"), *rows, *extra]
        )
    return path


def test_the_measures_match_a_worked_example():
    answers = [Fact(0, Kind.ANSWERED, "q", value=v, passed=bool(v)) for v in (1, 0, 1, 0)]
    found = score("", answers, np.array([0.95, 0.65, 0.65, 0.25]))
    assert (found.accuracy, found.auc) == (0.75, 0.875)
    assert found.log_loss == pytest.approx(-np.log(0.95 * 0.35 * 0.65 * 0.75) / 4)
    assert found.calibration_error == pytest.approx((0.05 + 0.3 + 0.25) / 4)
    assert score("", answers[:1], np.array([0.5])).auc is None


def test_evaluate_ability_scores_every_model_and_writes_a_row_for_each_answer(tmp_path):
    bad = [("L0", "q0", 7, "sql", day(30).isoformat())]
    train = write_answers(tmp_path / "train.csv", [f"L{n}" for n in range(30)], bad)
    test = write_answers(tmp_path / "test.csv", ["L0", "=T1", "T2", "T3"])
    out = tmp_path / "predictions.csv"
    result = run(
        "evaluate", "ability", "--train", train, "--test", test, "--predictions", out, "--json"
    )
    models = [json.loads(line) for line in result.stdout.splitlines()]
    assert {"frequency", "irt", "mirt", "t-irt", "t-bmirt"} < {one["model"] for one in models}
    assert [one["answers"] for one in models if one["default"]] == [40]
    assert "1 rejected" in result.stderr and "1 learners who are also tested" in result.stderr
    rows = list(csv.DictReader(out.read_text().splitlines()))
    assert len(rows) == 40 and all(0 < float(row["probability"]) < 1 for row in rows)
    assert rows[0]["learner_id"] == "'=T1"
    # Before any answer of their own, all test learners look alike.
    assert len({row["probability"] for row in rows if row["question_id"] == "q0"}) == 1


def test_hashed_ids_keep_their_skills_and_are_written_as_they_came(tmp_path):
    train, test = (
        write_answers(tmp_path / "a.csv", "ABCDEF"),
        write_answers(tmp_path / "b.csv", "X"),
    )
    split = read_split([train], [test], ReadOptions())
    hashed = with_hashed_ids(split)
    before, after = ([fact.object_id for fact in one.test[0]] for one in (split, hashed))
    assert before == sorted(before) and after != sorted(after) and len(set(after)) == 10
    assert hashed.catalog.question_skills(after[0]) == ("sql",)
    out, options = tmp_path / "out.csv", ("--model", "t-bmirt-plus", "--hash-ids")
    run("evaluate", "ability", "--train", train, "--test", test, *options, "--predictions", out)
    assert [row["question_id"] for row in csv.DictReader(out.read_text().splitlines())] == before


def test_evaluate_ability_says_when_there_is_nothing_to_learn_from(tmp_path):
    answers, empty = write_answers(tmp_path / "a.csv", "AB"), write_answers(tmp_path / "b.csv", "")
    for train, message in ((empty, "gives no event"), (answers, "split by learner")):
        result = run("evaluate", "ability", "--train", train, "--test", answers)
        assert result.exit_code == 1 and message in result.stderr


def test_evaluate_paths_reports_every_planner_in_both_populations():
    result = run(
        "evaluate", "paths", "--past-learners", 50, "--learners", 10, "--steps", 2, "--json"
    )
    trials = [json.loads(line) for line in result.stdout.splitlines()]
    assert [trial["population"] for trial in trials] == ["t-bmirt", "mastery"]
    for trial in trials:
        gains = {one["planner"]: one["gain"] for one in trial["planners"]}
        assert len(gains) == 8 and gains["random"] == {"mean": 0, "low": 0, "high": 0}
        assert all(gain["low"] <= gain["mean"] <= gain["high"] for gain in gains.values())


def test_path_shows_the_skills_and_the_gap(open_engine, tmp_path):
    with open_engine("state", method="next-frequent") as engine:
        aim = event("goal.set", 1, learner_id="L", skills=["sql", "\x1b[31mzen"])
        engine.apply([training("T", skills=["sql"]), aim, answered("L", "q", 0, 2, skills=["sql"])])
    shown = run("path", "L", "--state", tmp_path / "state").stdout
    assert "Goes back to sql" in shown and "target 82%, gap" in shown
    assert r"No training in the catalogue teaches \x1b[31mzen." in shown
