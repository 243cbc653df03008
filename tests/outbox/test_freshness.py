"""What time alone does to the lists that were sent."""

from collections import Counter

import pytest

from tests.sample_events import completed, crowd, day, deactivated, ids, lists, rule, training
from trainrec_state.events import EVENT
from trainrec_state.facts.fact import to_fact
from trainrec_state.outbox import outbox

PEOPLE = 280
COMPANY = crowd("c", 4, "ABCDEFGH") + crowd("idle", PEOPLE, "A")
# After this, everyone who has only finished A would be told something else.
NEW_FASHION = crowd("x", 30, "AXY")


@pytest.fixture
def reopen(open_engine):
    return lambda: open_engine("state", method="next-frequent")


@pytest.fixture
def engine(reopen):
    engine = reopen()
    engine.apply(COMPANY, day(10))
    return engine


def refreshed(engine, days):
    """For each of these days, the idle who get a new list."""
    sent = [lists(engine.apply([], day(today))) for today in days]
    assert {one.cause for own in sent for one in own.values()} <= {"backfill"}
    return [{name for name in own if name.startswith("idle")} for own in sent]


def test_everyone_is_scored_again_once_in_a_week_and_evenly(engine):
    engine.apply([*NEW_FASHION, deactivated("idle0", 10)], day(10))
    daily = refreshed(engine, range(11, 18))
    assert Counter(name for own in daily for name in own) == {
        f"idle{number}": 1 for number in range(1, PEOPLE)
    }
    assert max(map(len, daily)) < PEOPLE / 5
    assert engine.recommend("idle1", now=day(17)).sequence == 2
    assert not any(refreshed(engine, range(18, 26)))


@pytest.mark.parametrize("back", [13, 17, 40])
def test_an_outage_is_made_up_without_a_burst(back, engine, reopen):
    engine.apply(NEW_FASHION, day(10))
    engine.close()
    daily = refreshed(reopen(), range(back, back + 7))
    assert len(set().union(*daily)) == PEOPLE and max(map(len, daily)) < PEOPLE / 3.5


@pytest.mark.parametrize("days", [[11, 12, 15, 16, 17, 18, 19], [17, 24]])
def test_runs_on_working_days_or_once_a_week_reach_everyone(days, engine):
    engine.apply(NEW_FASHION, day(10))
    assert len(set().union(*refreshed(engine, days))) == PEOPLE


def test_a_list_is_scored_again_when_the_visit_has_ended_even_after_a_restart(engine, reopen):
    assert ids(lists(engine.apply([completed("L", "H", 10)], day(10)))["L"])[0] != "Z"
    engine.apply([completed("L", "G", 10.02)], day(10.02))
    engine.apply(crowd("x", 30, "GZ"), day(10.03))
    engine.close()
    engine = reopen()
    assert "L" not in lists(engine.apply([], day(10.05)))
    message = lists(engine.apply([], day(10.07)))["L"]
    assert (message.cause, message.at, ids(message)[0]) == ("backfill", day(10.07), "Z")


def test_a_promotion_that_ends_loses_its_reason_though_the_ids_stay(engine):
    engine.apply([rule("r", "promote", ["B"], 10, ends_at=day(10.5).isoformat())], day(10))
    before = lists(engine.apply([completed("L", "A", 10)], day(10.2)))["L"]
    after = lists(engine.apply([], day(10.6)))["L"]
    assert "promoting" in before.trainings[0].reason and ids(after) == ids(before)
    assert "promoting" not in after.trainings[0].reason and after.cause == "backfill"


def test_a_session_that_ends_costs_a_look_only_at_those_whom_it_concerns(open_engine, monkeypatch):
    engine, looked_at = open_engine(method="next-frequent", list_length=1, path_length=0), set()
    session = training("Y", available_until=day(10.5).isoformat())
    engine.apply([*COMPANY, *crowd("x", 3, "XY"), completed("L", "X", 1), session], day(10))

    def find_outdated(state, recommender, eligibility, *others, real=outbox.find_outdated):
        looked_at.update(one.id for one in eligibility.learners)
        return real(state, recommender, eligibility, *others)

    monkeypatch.setattr(outbox, "find_outdated", find_outdated)
    assert lists(engine.apply([], day(11)))["L"].cause == "retirement"
    assert "L" in looked_at and not any(name.startswith("idle") for name in looked_at)


def test_a_session_that_opens_reaches_those_who_need_it_for_something_required(engine):
    opens = training("N", 10, available_from=day(10.5).isoformat())
    needs = training("R", 10, prerequisites=["N"])
    engine.apply([opens, needs, rule("r", "require", ["R"], 10)], day(10))
    sent = lists(engine.apply([], day(11)))
    assert len(sent) > PEOPLE and {ids(one)[0] for one in sent.values()} == {"N"}


def test_a_service_reviews_few_at_a_time_while_events_come_and_more_in_a_lull(engine, monkeypatch):
    rounds = []

    def find_outdated(state, recommender, eligibility, *others, real=outbox.find_outdated):
        rounds.append(len(eligibility))
        return real(state, recommender, eligibility, *others)

    monkeypatch.setattr(outbox, "find_outdated", find_outdated)
    events = [rule("r", "promote", ["H"], 10), completed("L", "A", 10)]
    engine.ingest([to_fact(EVENT.validate_python(one)) for one in events])
    for today in (10, 10, 10.001):
        moment = engine.moment(day(today))._replace(is_service=True)
        engine.outbox.delivered(engine.outbox.due(moment))
    assert max(rounds[:2]) <= 40 < rounds[2] and sum(rounds) == PEOPLE + 4
