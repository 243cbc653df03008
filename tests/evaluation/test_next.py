import json
from collections import Counter
from datetime import timedelta
from itertools import count, islice, pairwise
from math import log2

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.stats import binomtest

from streams.cli import main
from streams.evaluation.next import baselines, intervals
from streams.evaluation.next.independence import project_change_against_group_change
from streams.evaluation.next.log import Log
from streams.evaluation.next.trial import Trial, is_test_learner
from tests.methods.company import (
    START,
    company,
    history,
    project,
    random_company,
    random_histories,
    training,
)
from trainrec_state import Settings
from trainrec_state.events import EVENT
from trainrec_state.facts.fact import to_fact
from trainrec_state.methods import METHODS

TESTED = list(islice(filter(is_test_learner, (f"T{number}" for number in count())), 10))
OTHERS = [key for key in (f"O{number}" for number in range(400)) if not is_test_learner(key)]


def log_of(events):
    return Log.of(to_fact(EVENT.validate_python(event)) for event in events)


def people(tested, others):
    pairs = [*zip(TESTED, tested, strict=False), *zip(OTHERS, others, strict=False)]
    return [event for key, text in pairs for event in history(key, text)]


def trial(events, length=1, methods=("next-frequent",)):
    return Trial(log_of(events), methods, Settings(list_length=length))


def held_out(events, horizon=1, **options):
    return dict(trial(events, **options).hold_out([horizon]))[horizon].methods[0]


def evaluate(tmp_path, events, *arguments):
    path = tmp_path / "events.jsonl"
    path.write_text("".join(json.dumps(event, default=str) + "\n" for event in events))
    return CliRunner().invoke(main, ["evaluate", "next", str(path), *map(str, arguments)])


def test_the_figures_are_those_worked_out_by_hand():
    others = ["a b"] * 5 + ["a c"] * 4 + ["a d"] * 3 + ["e"]
    scores = held_out(people(["a b", "a c", "a d", "a new", "a"], others), length=2).overall
    assert (scores.tested, scores.hit_rate.value) == (4, 0.5)
    assert scores.ndcg.value == pytest.approx((1 + 1 / log2(3)) / 4, abs=1e-5)
    assert scores.coverage.value == pytest.approx(2 / 6, abs=1e-5)


def test_hidden_completions_are_not_learned_from():
    result = held_out(people(["a secret"] * 10, ["a b"]))
    assert (result.overall.tested, result.overall.hit_rate.value) == (10, 0)


def test_a_horizon_tests_longer_histories_and_feeds_the_shorter_ones_whole():
    events = people(["a x b", "a b", "a b"], ["a c"])
    comparisons = dict(trial(events).hold_out([1, 2, 3]))
    assert {horizon: own.tested for horizon, own in comparisons.items()} == {1: 3, 2: 1}
    assert comparisons[2].methods[0].overall.hit_rate.value == 1


def test_lists_are_scored_after_the_rules_and_for_the_project_of_the_time():
    events = [project("P", mandatory=["m"]), *people(["a ;P m ;Q", "a b c d", "a b"], ["a b c d"])]
    slices = held_out(events).slices
    assert {key: (own.tested, own.hit_rate.value) for key, own in slices.items()} == {
        "all": (3, 1),
        "short_history": (2, 1),
        "after_project_change": (1, 1),
    }


def test_relaxed_scoring_accepts_a_replaceable_training():
    groups = [training(name, group="Java") for name in "ab"]
    scores = held_out(groups + people(["s b"], ["s a e"] * 30 + ["s b e"] * 25)).overall
    assert (scores.hit_rate.value, scores.relaxed_hit_rate.value) == (0, 1)


def test_the_hit_rate_is_that_of_the_lists_that_an_engine_serves(open_engine):
    events = random_company(random_histories(seed=5, learners=200))
    completions = [event for event in events if event["type"] == "training.completed"]
    lengths = Counter(event["learner_id"] for event in completions)
    hidden = {
        event["learner_id"]: event
        for event in completions
        if is_test_learner(event["learner_id"]) and lengths[event["learner_id"]] > 1
    }
    engine = open_engine(method="vtrain")
    engine.apply(
        event
        for event in events
        if event.get("learner_id") not in hidden or event["at"] < hidden[event["learner_id"]]["at"]
    )
    hits = [
        event["training_id"] in [entry.training_id for entry in engine.recommend(key).trainings]
        for key, event in hidden.items()
    ]
    scores = held_out(events, length=5, methods=["vtrain"]).overall
    assert 0 < scores.hit_rate.value == pytest.approx(np.mean(hits), abs=1e-5)


def test_repeated_retracted_and_erased_events_are_left_out():
    events = company(["a b a", "a b"]) * 2
    events.append(history("L0", "c")[0] | {"id": "wrong"})
    events.append({"type": "event.retracted", "at": START, "event_id": "wrong"})
    events.append({"type": "learner.erased", "at": START + timedelta(9), "learner_id": "L1"})
    report = trial(events + people(["a b"], [])).report([1], None)
    assert (report.learners, report.completions, report.trainings) == (2, 4, 2)


def test_the_chi_squared_test_counts_pairs_that_have_groups():
    histories = ["a b"] * 30 + ["a x"] * 10 + ["a ;P b"] * 5 + ["a ;P x"] * 15 + ["a ;P none"]
    log = log_of(company(histories, {"Java": "a b", "Web": "x"}))
    test = project_change_against_group_change(log)
    assert test.table == [[30, 10], [5, 15]]
    assert test.chi_squared == pytest.approx(60 * (30 * 15 - 10 * 5) ** 2 / (40 * 20 * 35 * 25))
    assert test.odds_ratio.low < test.odds_ratio.value == 9 < test.odds_ratio.high


@pytest.mark.parametrize("hits", [0, 3, 40])
def test_with_a_question_each_the_interval_is_wilsons(hits):
    estimate = intervals.mean_share((np.arange(40) < hits).astype(float), np.arange(40))
    wilson = binomtest(hits, 40).proportion_ci(method="wilson")
    assert (estimate.low, estimate.high) == pytest.approx(tuple(wilson), abs=1e-4)


def test_asking_the_same_learners_again_does_not_narrow_the_interval():
    hits, learners = (np.arange(40) < 10).astype(float), np.arange(40)
    again = intervals.mean_share(np.repeat(hits, 9), np.repeat(learners, 9))
    assert again == intervals.mean_share(hits, learners)


@pytest.mark.parametrize("name", baselines.BASELINES)
def test_a_baseline_tells_two_communities_apart(name):
    for library in ("implicit", "sparse_dot_topn", "tomotopy"):
        pytest.importorskip(library)
    titles = {"a": "Java", "b": "Java", "c": "Java", "x": "Sales", "y": "Sales", "z": "Sales"}
    catalogue = [training(key, title=title) for key, title in titles.items()]
    others = ["a b c"] * 200 + ["x y z", "z x y"] * 30
    result = held_out(catalogue + people(["x y z"] * 5, others), methods=[name])
    # Popularity alone would offer `a`.
    assert result.overall.hit_rate.value >= 0.8


def test_missing_baselines_get_one_line(tmp_path, monkeypatch):
    monkeypatch.setattr(baselines, "find_spec", lambda name: None)
    result = evaluate(tmp_path, company(["a b"]), "--baselines")
    assert result.exit_code == 1
    assert result.stderr.splitlines() == [
        "Error: the baselines are missing; in the checkout, pip install '.[baselines]'"
    ]


def test_json_has_every_method_best_first_at_each_horizon(tmp_path):
    events = random_company(random_histories(seed=6))
    report = json.loads(evaluate(tmp_path, events, "--json", "--test", "held-out").stdout)
    assert list(report["horizons"]) == ["1", "2", "3", "4", "5"]
    for comparison in report["horizons"].values():
        assert {own["method"] for own in comparison["methods"]} == set(METHODS)
        rates = [own["slices"]["all"]["hit_rate"] for own in comparison["methods"]]
        assert all(a["value"] >= b["value"] for a, b in pairwise(rates))
        assert all(own["low"] <= own["value"] <= own["high"] for own in rates)


def test_the_terminal_and_a_self_contained_page_give_the_verdict(tmp_path):
    page = tmp_path / "report.html"
    methods = "--method", "vtrain", "--method", "next-frequent"
    result = evaluate(
        tmp_path,
        random_company(random_histories(seed=6)),
        *methods,
        "--html",
        page,
        "--test",
        "held-out",
    )
    html = page.read_text("utf-8")
    for text in (result.stdout, html):
        assert all(part in text for part in ("Best: ", "Held-out learners", "χ² = ", "vtrain"))
    assert html.count("<svg") == 4
    assert not any(part in html for part in ("http", "src=", "href=", "<script", "url("))


def test_a_single_test_learner_and_a_bad_line_still_give_a_report(tmp_path):
    events = [*people(["a b"], []), {"type": "training.completed"}]
    result = evaluate(tmp_path, events, "--method", "vtrain", "--html", tmp_path / "report.html")
    assert result.exit_code == 0
    assert "1 rejected" in result.stderr
    assert "So few tests" in " ".join(result.stdout.split())


@pytest.mark.parametrize(
    ("events", "arguments", "message"),
    [
        ([training("a")], (), "no completions"),
        (company(["a"]), (), "too little to test on"),
        (company(["a"] * 9), ("--test", "returning"), "needs real dates"),
        (company(["a b"]), ("--method", "best"), "'best' is not one of"),
        (company(["a b"]), ("--html", "no-such-folder/report.html"), "there is no folder"),
        (company(["a b"]), ("missing.csv",), "missing.csv"),
    ],
)
def test_a_users_mistake_gets_one_line(tmp_path, events, arguments, message):
    result = evaluate(tmp_path, events, *arguments)
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1
    assert message in line


def test_the_report_never_overwrites_an_input(tmp_path):
    result = evaluate(tmp_path, company(["a b"]), "--html", tmp_path / "events.jsonl")
    assert result.exit_code == 1
    assert "training.completed" in (tmp_path / "events.jsonl").read_text()


def test_any_version_of_the_hidden_course_is_a_hit():
    versions = [training(name, course_id="course") for name in "BC"]
    events = [*versions, *people(["A C"] * 4, ["A B", "A C"] * 3 + ["A D"] * 4)]
    assert held_out(events).slices["all"].hit_rate.value == 1
