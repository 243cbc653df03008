"""Versions, translations and sessions of one course."""

from itertools import permutations

import pytest

from tests.sample_events import (
    completed,
    crowd,
    day,
    event,
    history,
    ids,
    lists,
    profile,
    rule,
    training,
)

GDPR = [
    training("gdpr-en", course_id="gdpr", language="en"),
    training("gdpr-fr", course_id="gdpr", language="fr"),
]


def session(name, until):
    return training(name, course_id="aid", available_until=day(until).isoformat())


def test_a_translation_is_offered_in_the_learners_language_and_satisfies_the_course(open_engine):
    engine = open_engine()
    people = [profile("fr", language="fr-CA"), profile("en", language="en"), profile("done")]
    required = rule("r", "require", ["gdpr-en"])
    engine.apply([*GDPR, required, *people, completed("done", "gdpr-fr", 1)])
    found = {name: ids(engine.recommend(name)) for name in ("fr", "en", "done")}
    assert found == {"fr": ["gdpr-fr"], "en": ["gdpr-en"], "done": []}


def test_a_course_in_no_language_of_the_learners_comes_only_if_required(open_engine):
    engine = open_engine()
    engine.apply([*GDPR, training("any"), profile("L", language="de")])
    assert ids(engine.recommend("L")) == ["any"]
    engine.apply([rule("r", "require", ["gdpr"], 1)])
    assert ids(engine.recommend("L")) == ["gdpr-en", "any"]


def test_a_retired_version_still_counts_and_unlocks_what_followed_it(open_engine):
    engine = open_engine()
    versions = [training("v1", course_id="sec", retired=True), training("v2", course_id="sec")]
    advanced = training("advanced", prerequisites=["v2"])
    engine.apply([*versions, advanced, completed("old", "v1", 1), profile("new")])
    assert ids(engine.recommend("old")) == ["advanced"]
    assert ids(engine.recommend("new")) == ["v2"]


def test_the_next_session_takes_the_place_of_one_that_has_passed(open_engine):
    engine = open_engine()
    later = training("later", available_from=day(30).isoformat())
    catalog = [session("past", 1), session("soon", 10), session("last", 20), later]
    sent = engine.apply([*catalog, profile("L"), profile("M")], now=day(5))
    assert ids(lists(sent)["L"]) == ["soon"]
    assert ids(lists(engine.apply([], now=day(11)))["L"]) == ["last"]
    assert ids(lists(engine.apply([], now=day(31)))["L"]) == ["later"]


def test_counts_pool_by_course(open_engine):
    engine = open_engine(method="next-frequent")
    takers = [*crowd("en", 2, ["A", "gdpr-en"]), *crowd("fr", 2, ["A", "gdpr-fr"])]
    engine.apply([*GDPR, *takers, *crowd("b", 3, "AB"), *history("L", "A")])
    assert ids(engine.recommend("L")) == ["gdpr-en", "B"]


def test_regrouping_gives_one_state_in_any_order_and_reaches_only_those_it_touches(open_engine):
    parts = [
        [*history("both", ["gdpr-en", "A", "gdpr-fr"]), *history("one", ["A", "gdpr-fr"])],
        [one | {"at": day(1).isoformat()} for one in GDPR],
        [training("gdpr-fr", 2)],
    ]
    digests = set()
    for order in permutations(parts):
        engine = open_engine()
        for part in order:
            engine.apply(part)
        assert engine.verify() == []
        digests.add(engine.digest())
    assert len(digests) == 1
    sent = engine.apply([training("gdpr-fr", 3, course_id="gdpr")])
    assert {name: ids(one) for name, one in lists(sent).items()} == {"one": []}


@pytest.mark.parametrize(
    ("kind", "fields"), [("training.started", {}), ("resource.viewed", {"fraction": 0.9})]
)
def test_what_is_started_is_carried_on_with_until_it_goes_stale(kind, fields, open_engine):
    engine = open_engine()
    started = event(kind, 1, learner_id="L", training_id="Z", **fields)
    engine.apply([*crowd("c", 4, "ABCDEFG"), *history("L", "A"), started])
    first = engine.recommend("L").trainings[0]
    assert (first.training_id, first.basis.kind) == ("Z", "carry_on")
    assert "Z" not in ids(lists(engine.apply([], now=day(62)))["L"])
