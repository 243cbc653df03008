"""Who is nudged, when, and with what."""

import json
from collections import Counter
from random import Random

import pytest

from benchmarks.nudges.rules import breaches, held
from tests.sample_events import (
    completed,
    crowd,
    day,
    deactivated,
    erased,
    event,
    joined,
    profile,
    rule,
)
from trainrec_state.store.backup import back_up, restore

NAMES = "ABCDEFGHIJKLMNOP"
# Colleagues who have left, so that there is something to offer and nobody else to nudge.
PAST = crowd("c", 4, NAMES) + [deactivated(f"c{number}", 1) for number in range(4)]
PEOPLE = 280


@pytest.fixture
def start(open_engine):
    def start(events=(), today=2, **settings):
        engine = open_engine("state", **{"method": "next-frequent", "path_length": 0} | settings)
        assert not nudges(engine, [today], [*PAST, *events])
        return engine

    return start


def nudges(engine, days, events=()):
    sent = [one for today in days for one in engine.apply(events, day(today))]
    return [json.loads(one.value) for one in sent if one.topic == "nudges"]


def test_someone_who_drifts_away_gets_three_nudges_and_more_only_once_they_are_back(start):
    engine = start(log := [completed("L", "A", 1)])
    sent = nudges(engine, range(3, 60))
    assert list(map(held, sent)) == [["B", "C", "D"], ["E", "B", "C"], ["D", "B", "C"]]
    assert [one["sequence"] for one in sent] == [1, 2, 3]
    log.append(event("assessment.result", 60, learner_id="L", question_id="q", score=1))
    sent += nudges(engine, range(60, 69), log)
    assert held(sent[3]) == ["E", "D", "F"] and not breaches(log, sent)


def test_what_others_say_of_a_learner_is_no_answer_to_a_nudge(start):
    engine = start([completed("L", "A", 1)])
    assert len(nudges(engine, range(3, 30))) == 3
    shown = event("recommendation.shown", 30, learner_id="L", training_ids=["B"])
    hearsay = [profile("L", 30, name="N"), shown, completed("L", "A", 30, undated=True)]
    assert not nudges(engine, range(30, 46), hearsay)


def test_the_long_silent_hear_only_of_what_falls_due_and_not_for_ever(start):
    engine = start(log := [completed("L", "A", 1)], today=400)
    required = rule("r", "require", ["P"], 400, due_at=day(450).isoformat())
    sent = nudges(engine, range(401, 490), [required])
    assert {(one["cause"], held(one)[0]) for one in sent} == {("falling_due", "P")}
    assert 5 <= len(sent) <= 6 and not breaches(log, sent)
    assert day(420).isoformat() < sent[0]["at"] < sent[-1]["at"] < day(457).isoformat()


def test_what_falls_due_leads_even_behind_a_list_full_of_what_is_long_overdue(start):
    overdue = rule("old", "require", list("BCDEFG"), due_at=day(-100).isoformat())
    soon = rule("new", "require", ["P"], due_at=day(20).isoformat())
    (sent,) = nudges(start([completed("L", "A", 1), overdue, soon]), range(3, 10))
    assert held(sent) == ["P", "B", "C"]


def test_leavers_future_hires_and_those_who_opt_out_are_left_alone(start):
    log = [completed(name, "A", 1) for name in ("left", "out", "in")]
    log += [deactivated("left", 1.5), profile("out", 1, attributes={"Nudges": "OFF"})]
    engine = start([*log, joined("hire", "P", 20)])
    assert {one["learner_id"] for one in nudges(engine, range(3, 21))} == {"in"}
    assert "hire" in {one["learner_id"] for one in nudges(engine, range(21, 29))}


def test_a_learner_who_is_held_back_is_nudged_only_for_what_is_required(start):
    arms = [{"method": "none", "share": 1}]
    trial = event("experiment.upserted", 0, experiment_id="e", arms=arms, starts_at=day(0))
    engine = start([completed("L", "A", 1), trial])
    assert not nudges(engine, range(3, 12))
    sent = nudges(engine, range(12, 40), [rule("r", "require", ["P"], 12)])
    assert list(map(held, sent)) == [["P"]]


@pytest.mark.parametrize(("nudge_days", "count"), [(0, 0), (1, 3), (10, 2), (20, 1)])
def test_the_period_is_a_setting(nudge_days, count, start):
    engine = start(log := crowd("L", 20, "A"), nudge_days=nudge_days)
    sent = nudges(engine, range(3, 23))
    assert len(sent) == 20 * count and not breaches(log, sent, nudge_days)


@pytest.mark.parametrize("back", [3, 6, 9, 40])
def test_an_import_or_an_outage_is_spread_over_the_week(back, start):
    sent = nudges(start(crowd("L", PEOPLE, "A")), range(back, back + 7))
    assert len({one["learner_id"] for one in sent}) == len(sent) == PEOPLE
    assert max(Counter(one["at"] for one in sent).values()) < PEOPLE / 3.5


def test_a_service_that_was_down_for_days_sends_no_more_than_minutes_worth(start):
    engine, sent = start(crowd("L", PEOPLE, "A")), []
    while delivery := engine.outbox.due(engine.moment(day(6))._replace(is_service=True)):
        engine.outbox.delivered(delivery)
        sent += [one for one in delivery.answers.messages if one.topic == "nudges"]
    assert len(sent) < PEOPLE / 50


def test_a_nightly_run_that_comes_a_moment_early_delays_a_nudge_by_a_day_and_no_more(start):
    engine = start(log := crowd("L", 20, "A"))
    sent = nudges(engine, [today - today / 1e6 for today in range(3, 19)])
    assert Counter(one["sequence"] for one in sent)[2] == 20 and not breaches(log, sent)


@pytest.mark.parametrize("erased_at", [1.5, 10])
def test_an_erasure_withdraws_the_nudge_that_an_export_showed(erased_at, start):
    engine = start([completed("L", "A", 1)])
    (sent,) = nudges(engine, range(3, 10))
    assert engine.export("L")["last_sent"]["nudges"] == sent
    assert ("nudges", "L", None) in engine.apply([erased("L", erased_at)], day(10))
    assert not list(engine.outbox.sent("nudges")) and not nudges(engine, range(11, 20))


def test_a_restored_backup_keeps_the_nudges_and_does_not_repeat_later_ones(
    start, open_engine, tmp_path
):
    engine = start(log := crowd("L", 50, "A"))
    sent = nudges(engine, range(3, 10))
    back_up(tmp_path / "state", tmp_path / "backup")
    sent += nudges(engine, range(10, 13))
    restore(tmp_path / "backup", tmp_path / "restored")
    later = nudges(open_engine("restored", method="next-frequent"), range(13, 20))
    assert len(later) > 30 and {one["sequence"] for one in later} == {2}
    assert "too soon after the last" not in breaches(log, sent + later)


@pytest.mark.parametrize("seed", range(2))
def test_no_rule_breaks_whatever_happens_and_whenever_the_engine_is_called(seed, start):
    random, engine, log, sent, now = Random(seed), start(), [], [], 2
    for _ in range(150):
        gap = random.choice([0.01, 0.3, 1, 1, 1, 9])
        now, batch = now + gap, []
        for _ in range(random.randrange(3)):
            who, at = f"L{random.randrange(40)}", now - gap * random.random()
            due = day(now + random.uniform(-9, 50)).isoformat()
            batch += random.choices(
                [
                    completed(who, random.choice(NAMES), at),
                    deactivated(who, at),
                    profile(who, at, attributes={"nudges": random.choice(["off", "on"])}),
                    rule("r", "require", random.sample(NAMES, 2), at, due_at=due),
                ],
                [30, 1, 2, 0.5],
            )
        log += batch
        sent += nudges(engine, [now], batch)
    assert len(sent) > 100 and not breaches(log, sent)


def test_the_checker_sees_each_breach():
    def nudge(at, *names, who="L"):
        entry = {"mandatory": False, "due_at": None, "basis": {"kind": "popular"}}
        trainings = [entry | {"training_id": name} for name in names]
        return {"id": "same", "learner_id": who, "at": day(at).isoformat(), "trainings": trainings}

    log = [completed("L", "A", 0), deactivated("L", 300)]
    log.append(profile("L", 300, attributes={"nudges": "off"}))
    sent = [nudge(at, "B", "A", "B") for at in (0.1, 1, 20, 400)] + [nudge(1, "B", who="M")]
    assert len(breaches(log, sent)) == 12
