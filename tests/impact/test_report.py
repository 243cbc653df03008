"""The impact report, against counts made here from the events."""

import json
import random
from datetime import timedelta

import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks.experiments import START, shares
from streams.cli import main
from streams.simulation.experiments import Company
from tests.sample_events import (
    completed,
    crowd,
    day,
    deactivated,
    erased,
    event,
    experiment,
    joined,
    lists,
    rule,
    shown,
)
from trainrec_state.facts.details import Arm
from trainrec_state.facts.fact import DAY, NEVER
from trainrec_state.reports.impact.experiments import result_of
from trainrec_state.reports.impact.intervals import boundary
from trainrec_state.reports.slices import finish
from trainrec_state.rules.experiments import Run

ARMS = {"none": 1, "next-frequent": 1}


def open_run(name="x"):
    return Run(name, (Arm("none", 1), Arm("ranker", 1)), START, NEVER, NEVER, START, START)


@pytest.fixture
def engine(open_engine):
    return open_engine("state", method="next-frequent", path_length=0)


def test_everyone_assigned_is_counted_and_a_planted_lift_is_found(engine):
    rng, people = random.Random(1), [f"L{number}" for number in range(300)]
    engine.apply([*(joined(one, "P", 0) for one in people), experiment("x", ARMS, 100, 128)])
    method = {one: engine.recommend(one, now=day(100)).arm.method for one in people}
    events, counts = [deactivated("L0", 99), deactivated("L1", 101), erased("L2", 140)], {}
    for one in people[3:]:
        habit = rng.choice([0, 0, 1, 8])
        counts[one] = habit + (method[one] != "none" and rng.random() < 0.5)
        events += [completed(one, f"old{n}", 90) for n in range(habit)]
        events += [completed(one, f"new{n}", rng.uniform(100, 128)) for n in range(counts[one])]
        events += [completed(one, "late", 128), *[completed(one, "old0", 110)] * bool(habit)]
    engine.apply(events)
    (result,) = engine.impact().experiments
    for arm in result.arms:
        own = [n for one, n in (counts | {"L1": 0}).items() if method[one] == arm.method]
        assert (arm.learners, arm.completions_per_learner) == (
            len(own),
            pytest.approx(np.mean(own)),
        )
    arm = result.arms[1]
    # Without their earlier activity, the interval would be over a course to either side.
    assert 0.3 < arm.low < 0.5 < arm.high < 0.7
    assert result.sentence.startswith("Learners with next-frequent completed 0.")
    assert [point.at for point in arm.series] == [day(n) for n in (107, 114, 121, 128)]
    (earlier,) = engine.impact(day(121) - timedelta(microseconds=1)).experiments
    assert earlier.arms[1].low == pytest.approx(arm.series[2].low)
    run = CliRunner().invoke(main, ["impact", "--state", str(engine.folder), "--json"])
    printed = [json.loads(line) for line in run.output.splitlines()]
    assert printed == [one.model_dump(mode="json", exclude={"series"}) for one in result.arms]
    assert (
        result.sentence
        in CliRunner().invoke(main, ["impact", "--state", str(engine.folder)]).output
    )


@pytest.mark.parametrize("size", [0, 1, 2, 9])
def test_a_tiny_or_idle_company_is_told_that_it_is_too_early(engine, size):
    engine.apply([*crowd("c", size, "A"), experiment("x", ARMS, 5)])
    for at in (4, 5, 50):
        (result,) = engine.impact(day(at)).experiments
        assert result.sentence.startswith("Too early to tell"), at


def test_on_its_first_day_it_says_what_it_will_need_by_the_weeks_before():
    people, _ = Company(3000, 4).simulate(open_run(), 0)
    arm = finish(result_of(open_run(), people, START + 1)).arms[1]
    assert arm.learners_needed > 3000 and "a difference of 10% would take about" in arm.sentence
    first_day = finish(result_of(open_run(), people, START + DAY)).arms[1]
    assert -0.2 < first_day.low < 0 < first_day.high < 0.2


def test_as_many_learners_as_it_asks_for_would_show_the_lift():
    def read(size, seed):
        people, _ = Company(size, 4, lift=0.4).simulate(run := open_run(f"x{seed}"), seed)
        return finish(result_of(run, people, START + 28 * DAY - 1)).arms[1]

    early = [arm for seed in range(15) if (arm := read(1500, seed)).verdict == "too_early"]
    assert all("would take about" in arm.sentence for arm in early)
    needed = int(np.median([arm.learners_needed for arm in early]))
    assert 1500 < needed < 20_000
    assert sum(read(needed, seed).verdict == "more" for seed in range(10)) >= 6


@pytest.mark.parametrize("planned", [56, np.inf])
def test_a_random_walk_that_is_read_daily_for_a_year_seldom_crosses_the_boundary(planned):
    days = np.arange(1, 366)
    scores = np.abs(np.random.default_rng(0).normal(size=(4000, 365)).cumsum(1)) / np.sqrt(days)
    assert (scores > 1.96).any(axis=1).mean() > 0.4
    assert 0.02 < (scores > [boundary(n, planned) for n in days]).any(axis=1).mean() < 0.05


def test_simulated_experiments_keep_their_promises():
    false, held, _ = shares(Company(400, 8), 0.5, True, 0.3, 60)
    assert false <= 0.07 and held >= 0.93


def test_responses_are_counted_by_the_reason_that_was_shown(engine):
    sent = lists(
        engine.apply([*crowd("c", 4, "ABC"), *crowd("n", 3, "A"), rule("p", "promote", ["C"])])
    )
    assert [one.basis.kind for one in sent["n0"].trainings] == ["promotion", "next_share"]
    engine.apply(
        [
            shown("n0", ["C", "B"], 1, message_id=sent["n0"].id),
            shown("n0", ["C", "B"], 1.5),
            completed("n0", "B", 2),
            shown("n1", ["B"], 1, reasons=["popular"]),
            event("training.started", 2, learner_id="n1", training_id="B"),
            completed("n2", "Z", 0.5),
            shown("n2", ["C", "Z"], 1),
            completed("n2", "C", 3),
            rule("p", "promote", [], 4),
        ]
    )
    report = engine.impact()
    counts = {one.id: (one.shown, one.started, one.completed) for one in report.reasons}
    assert counts == {
        "promotion": (2, 1, 1),
        "next_share": (1, 1, 1),
        "popular": (1, 1, 0),
        "unknown": (1, 0, 0),
    }
    assert [(one.id, one.shown, one.completed) for one in report.promotions] == [("p", 2, 1)]
    assert "association" in report.caveat
    assert len(engine.export("n0")["shown_reasons"]) == 2
    engine.apply([erased("n0", 5)])
    assert "shown_reasons" not in engine.export("n0")
