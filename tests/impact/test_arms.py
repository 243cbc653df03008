"""Who is in which arm, and what that changes of their lists and paths."""

import pytest

from streams.admission import Rejected, admit
from tests.sample_events import (
    completed,
    crowd,
    day,
    experiment,
    ids,
    lists,
    paths,
    rule,
    training,
)
from trainrec_state.events import ARM_METHODS
from trainrec_state.facts.fact import to_fact
from trainrec_state.methods.vtrain import VTrain

LEARNERS = [f"n{number}" for number in range(40)]
COMPANY = [
    *crowd("c", 4, "ABCDEFGH"),
    *crowd("n", 40, "A"),
    training("H", prerequisites=["G"]),
    rule("duty", "require", ["H"]),
    rule("push", "promote", ["F"]),
]
HOLD_OUT = {"none": 0.5, "next-frequent": 0.5}


@pytest.fixture
def engine(open_engine):
    engine = open_engine("state", method="next-frequent", nudge_days=0)
    engine.apply(COMPANY)
    return engine


def arms(engine, at):
    found = (engine.recommend(one, now=day(at)) for one in LEARNERS)
    return {one.learner_id: one.arm and (one.arm.experiment_id, one.arm.method) for one in found}


def test_the_held_back_get_only_what_is_required_in_messages_and_queries(engine, open_engine):
    usual = ids(engine.recommend("n0"))
    assert not engine.apply([experiment("x", HOLD_OUT, 2, ends=9, at=1)], day(1))
    sent = engine.apply([], day(2))
    reader = open_engine("state", read_only=True)
    held_back = [one for one in LEARNERS if lists(sent)[one].arm.method == "none"]
    assert 10 < len(held_back) < 30
    for one in LEARNERS:
        assert reader.recommend(one, now=day(3)) == lists(sent)[one]
        assert reader.path(one, day(3)) == paths(sent)[one]
        assert ids(lists(sent)[one]) == (["G"] if one in held_back else usual)
        assert (ids(paths(sent)[one]) == ["G", "H"]) == (one in held_back)
    after = engine.apply([completed(held_back[0], "G", 3)])
    assert [ids(one.message) for one in after] == [["H"], ["H"]]
    ended = engine.apply([], day(9))
    assert {one.message.cause for one in sent + ended} == {"backfill"}
    assert (ids(lists(ended)[held_back[1]]), lists(ended)[held_back[1]].arm) == (usual, None)
    assert len(paths(ended)[held_back[1]].steps) > 2


def test_the_held_back_are_nudged_about_nothing_but_their_duties(open_engine):
    engine = open_engine(method="next-frequent")
    engine.apply([*COMPANY, experiment("x", HOLD_OUT, 0)])
    sent = [one for n in range(1, 16) for one in engine.apply([], day(n)) if one.topic == "nudges"]
    nudged = {"none": set(), "next-frequent": set()}
    for one in sent:
        nudged[one.message.arm.method].update(ids(one.message))
    assert nudged["none"] == {"G"} < nudged["next-frequent"]


def test_a_new_duty_is_announced_though_it_comes_with_a_change_of_arm(engine):
    sent = engine.apply([experiment("x", HOLD_OUT, 2), rule("r", "require", ["E"], 2)], day(2))
    assert {lists(sent)[one].cause for one in LEARNERS} == {"catalog_change"}


def test_a_learner_who_comes_during_a_hold_out_hears_of_its_end_in_silence(open_engine):
    engine = open_engine(method="next-frequent")
    engine.apply([*crowd("c", 4, "ABC"), experiment("x", {"none": 1}, 1, ends=5)])
    engine.apply([completed("new", "A", 2)])
    message = lists(engine.apply([], day(5)))["new"]
    assert (message.cause, ids(message)) == ("backfill", ["B", "C"])


def test_only_the_refresh_fits_an_arm_and_its_learners_wait_for_that(engine, monkeypatch):
    fits, fit = [], VTrain.fit
    monkeypatch.setattr(VTrain, "fit", lambda self: fits.append(1) or fit(self))
    engine.ingest([to_fact(admit(experiment("x", {"vtrain": 1}, 2)))])
    while delivery := engine.outbox.due(engine.moment(day(2))):
        engine.outbox.delivered(delivery)
        assert not delivery.answers.messages
    assert set(arms(engine, 2).values()) == {None} and not fits
    assert engine.model_is_stale(0.5)
    sent = lists(engine.apply([], day(2)))
    assert sent["n0"].arm.method == "vtrain" and len(fits) == 1
    assert ids(sent["n0"]) == ids(engine.recommend("n0", method="vtrain", now=day(2)))
    assert not engine.model_is_stale(0.5)


def test_a_start_ends_the_experiment_before_it_and_small_shares_leave_people_out(engine):
    engine.apply(
        [experiment("b", {"none": 0.2, "nf-lookback": 0.2}, 5, 8), experiment("a", HOLD_OUT, 2)]
    )
    assert {one[0] for one in arms(engine, 4).values()} == {"a"}
    assert set(arms(engine, 5).values()) == {("b", "none"), ("b", "nf-lookback"), None}
    assert set(arms(engine, 8).values()) == {None}
    second, first = engine.impact(day(9)).experiments
    assert (first.ends_at, second.ends_at) == (day(5), day(8))
    assert "The start of b ends it" in first.notes[0]


@pytest.mark.parametrize("order", [1, -1])
def test_new_shares_begin_it_anew_and_no_arms_end_it(engine, order):
    edits = [
        experiment("x", HOLD_OUT, 2),
        experiment("x", HOLD_OUT, 2, ends=30, at=3),
        experiment("x", {"none": 1, "next-frequent": 9}, 2, at=4),
        experiment("x", {}, 2, at=7),
    ]
    for edit in edits[::order]:
        engine.apply([edit])
    (result,) = engine.impact(day(9)).experiments
    assert (result.status, result.starts_at, result.ends_at) == ("ended", day(4), day(7))
    assert [arm.share for arm in result.arms] == [0.1, 0.9]


def test_an_unknown_method_is_refused_with_the_known_ones():
    with pytest.raises(Rejected, match=r"arms\.0\.method: should be one of none, ranker"):
        admit(experiment("x", {"rankr": 1}, 2))


@pytest.mark.parametrize("company", [COMPANY, []])
def test_every_method_can_serve_an_arm_from_the_first_day(open_engine, company):
    engine = open_engine(nudge_days=0)
    engine.apply([*company, experiment("x", dict.fromkeys(ARM_METHODS, 1), 0)], day(2))
    assert engine.model.arm_methods == set(ARM_METHODS) - {"none", "ranker"}
    for one in LEARNERS * bool(company):
        found = engine.recommend(one, now=day(2))
        if (method := found.arm.method) != "none":
            assert ids(found) == ids(engine.recommend(one, method=method, now=day(2)))
