"""What was shown again and again and never taken gives way."""

import random

import pytest

from streams.admission import admit
from tests.sample_events import (
    completed,
    crowd,
    day,
    erased,
    event,
    experiment,
    history,
    ids,
    lists,
    retracted,
    rule,
    shown,
    training,
)
from trainrec_state.facts.showings import MAX_SHOWINGS
from trainrec_state.settings import METHODS

COMPANY = [*crowd("c", 4, "ABCDEFGHIJKL"), *history("L", "A")]


def daily(trainings, times=MAX_SHOWINGS, start=2, learner="L"):
    return [shown(learner, trainings, start + n, id=f"s{start + n}") for n in range(times)]


@pytest.fixture
def engine(open_engine):
    engine = open_engine(method="next-frequent", list_length=3, nudge_days=0)
    engine.apply(COMPANY)
    return engine


def test_under_every_method_it_gives_way_and_comes_back_a_month_later(engine):
    engine.apply(daily(["B", "C"]))
    offered = {}
    for method in METHODS:
        now, later = (ids(engine.recommend("L", 3, method, day(n))) for n in (7, 37))
        assert len(now) == 3 and not {"B", "C"} & set(now), method
        offered[method] = "B" in later
    assert offered["next-frequent"] and offered["nf-lookback"]


def test_one_silent_message_replaces_the_list_and_further_showings_send_nothing(engine):
    first = ids(engine.recommend("L"))
    sent = [engine.apply([one]) for one in daily(first, MAX_SHOWINGS + 3)]
    assert [place + 1 for place, own in enumerate(sent) if own] == [MAX_SHOWINGS]
    listed, path = [one.message for one in sent[MAX_SHOWINGS - 1]]
    assert listed.cause == path.cause == "backfill" and not set(ids(listed)) & set(first)


def test_an_lms_that_reports_each_message_at_once_sets_off_no_loop(engine):
    for second in range(50):
        assert not engine.apply([shown("L", ids(engine.recommend("L")), 2 + second / 86_400)])


def test_what_is_required_promoted_or_started_stays(engine):
    started = event("training.started", 1, learner_id="L", training_id="D")
    engine.apply([rule("r", "require", ["K"]), rule("p", "promote", ["J"]), started])
    engine.apply(daily(["K", "J", "D"]))
    assert ids(engine.recommend("L")) == ["K", "J", "D"]


def test_a_renewal_that_nobody_requires_gives_way(engine):
    engine.apply([training("A", valid_for_days=1), shown("L", [], 2)])
    assert ids(engine.recommend("L"))[0] == "A"
    engine.apply(daily(["A"]))
    assert "A" not in ids(engine.recommend("L"))


def test_with_nothing_else_to_offer_it_comes_last(engine):
    engine.apply(daily(list("BCDEFGHIJK")))
    assert ids(engine.recommend("L")) == ["L", "B", "C"]


def test_a_resting_prerequisite_does_not_return_on_behalf_of_another_training(engine):
    engine.apply([training("C", prerequisites=["B"]), *daily(["B"])])
    assert not {"B", "C"} & set(ids(engine.recommend("L")))


def test_a_retraction_or_a_look_at_the_training_brings_it_back(engine):
    engine.apply(daily(["B"]))
    assert ids(lists(engine.apply([retracted(8, event_id="s2")]))["L"])[0] == "B"
    engine.apply(daily(["B"], start=9))
    assert "B" not in ids(engine.recommend("L"))
    engine.apply([event("resource.viewed", 15, learner_id="L", training_id="B", fraction=1)])
    assert ids(engine.recommend("L"))[0] == "B"


def test_a_showing_neither_enrols_a_stranger_nor_revives_the_erased(engine):
    engine.apply([rule("r", "require", ["K"]), erased("L", 1)])
    assert not engine.apply(daily(["B"], 2) + daily(["B"], 2, learner="stranger"))
    assert not engine.learner("stranger").first_at
    assert engine.export("L")["events"] == []


def test_any_order_gives_one_state_and_an_export_reads_back_in(open_engine):
    events = [
        *COMPANY,
        *daily(["B", "C"]),
        shown("L", ["D"], 3, message_id="m1", reasons=["popular"]),
        shown("L", [], 3.5),
        completed("L", "C", 4.5),
        training("B", course_id="K"),
        experiment("x", {"none": 1, "vtrain": 1}, 50, at=1),
        experiment("x", {"none": 1, "vtrain": 3}, 50, at=2),
    ]
    ordered, shuffled, copied = (open_engine(method="next-frequent") for _ in range(3))
    ordered.apply(events)
    for one in random.Random(1).sample(events[-12:], 12) + events[-12:]:
        shuffled.apply([one])
    shuffled.apply(events[:-12])
    others = [one for one in events if one.get("learner_id") != "L"]
    copied.apply([*others, *map(admit, ordered.export("L")["events"])])
    assert ordered.digest() == shuffled.digest() == copied.digest()
    assert ids(ordered.recommend("L")) == ids(shuffled.recommend("L"))
    assert not shuffled.verify()
