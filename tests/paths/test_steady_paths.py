"""A path stays as it is while it is followed, and a new one says why."""

import pytest

from tests.sample_events import (
    answered,
    completed,
    crowd,
    day,
    dismissed,
    event,
    history,
    ids,
    joined,
    paths,
    retracted,
)
from trainrec_state.facts.fact import DAY
from trainrec_state.paths.planner import LONG_AWAY


@pytest.fixture
def engine(open_engine):
    """L is on the path B, C, D, though since it was planned most people go another way."""
    engine = open_engine(path_length=3, method="next-frequent")
    others = crowd("c", 4, "ABCDEFG") + crowd("q", 4, "UVW", "Q")
    assert ids(paths(engine.apply([*others, *history("L", "A", 0.99)]))["L"]) == ["B", "C", "D"]
    engine.apply(crowd("x", 40, "AXYZ") + crowd("y", 40, "BYZ"))
    engine.refresh()
    return engine


def test_a_path_is_steady_while_followed_and_renewed_at_its_end(engine):
    assert ids(engine.path("L")) == ["B", "C", "D"]
    seen = [paths(engine.apply([completed("L", name, 1)]))["L"] for name in "BCD"]
    assert [(path.cause, ids(path)) for path in seen] == [
        ("progress", ["C", "D"]),
        ("progress", ["D"]),
        ("path_finished", ["E", "F", "G"]),
    ]
    assert engine.path("L") == seen[-1]


def test_a_later_step_taken_early_is_progress_too(engine):
    path = paths(engine.apply([completed("L", "C", 1)]))["L"]
    assert (path.cause, ids(path)) == ("progress", ["B", "D"])


@pytest.mark.parametrize(
    ("happening", "cause", "first_step"),
    [
        (completed("L", "X", 1), "off_path", "Y"),
        (joined("L", "Q", 1), "project_change", "X"),
        (answered("L", "Q1", 0.2, 1), "failed_assessment", "X"),
        (answered("L", "Q1", 0.6, 1, passed=False), "failed_assessment", "X"),
        (dismissed("L", "C", 1), "dismissal", "X"),
    ],
)
def test_a_new_plan_names_its_cause(happening, cause, first_step, engine):
    path = paths(engine.apply([happening]))["L"]
    assert (path.cause, ids(path)[0], path.sequence) == (cause, first_step, 2)


def test_what_does_not_touch_the_path_leaves_it_alone(engine):
    for happening in [
        answered("L", "Q1", 0.9, 1),
        event("resource.viewed", 1, learner_id="L", training_id="B", fraction=0.5),
        dismissed("L", "Z", 1),
        retracted(1, event_id="mistake"),
        completed("L", "X", 1, id="mistake"),
    ]:
        assert paths(engine.apply([happening])) == {}, happening
    assert ids(engine.path("L")) == ["B", "C", "D"]


def test_a_path_that_was_never_begun_follows_the_list_once_the_visit_has_ended(engine):
    assert ids(engine.path("L", day(1))) == ["B", "C", "D"]
    assert ids(engine.path("L", day(1.1))) == ["X", "Y", "Z"]


def test_taking_only_a_later_step_is_not_following_it(engine):
    assert not paths(engine.apply([completed("L", "C", 1)]))["L"].followed
    assert ids(engine.path("L", day(2))) != ["B", "D"]


def test_a_followed_path_is_planned_afresh_only_for_someone_long_away(engine):
    assert paths(engine.apply([completed("L", "B", 1)], day(1)))["L"].followed
    sent = {at: paths(engine.apply([], day(at))).get("L") for at in range(2, 40)}
    ((at, path),) = [one for one in sent.items() if one[1]]
    assert (at > LONG_AWAY / DAY, path.cause, ids(path)[:2]) == (True, "backfill", ["Y", "Z"])


def test_someone_who_returns_to_their_path_keeps_it(engine):
    path = paths(engine.apply([completed("L", "B", 90)], day(90)))["L"]
    assert (path.cause, ids(path)) == ("progress", ["C", "D"])


def test_a_length_of_zero_turns_paths_off(open_engine):
    sent = open_engine(path_length=0).apply(crowd("c", 3, "AB") + history("L", "A"))
    assert {one.topic for one in sent} == {"next-trainings"}
