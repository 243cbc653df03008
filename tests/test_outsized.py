"""Outsized but admissible events cost work and memory in proportion to their size."""

import tracemalloc
from collections import Counter

import pytest

from tests.sample_events import (
    answered,
    completed,
    dismissed,
    event,
    ids,
    joined,
    lists,
    project,
    training,
)
from trainrec_state.facts.learner import MAX_ALLOCATIONS
from trainrec_state.models.ability import items

ASSESSED = [answered(f"L{n}", "q", n % 2, 1, skills=["s0"]) for n in range(10)]


def names(prefix, count=2000):
    return [f"{prefix}{number}" for number in range(count)]


@pytest.fixture
def calls(monkeypatch):
    counts = Counter()

    def count(owner, name):
        original = getattr(owner, name)

        def counted(*arguments):
            counts[name] += 1
            return original(*arguments)

        monkeypatch.setattr(owner, name, counted)
        return counts

    return count


def test_a_repeated_prerequisite_with_many_skills_is_read_once(open_engine, calls):
    engine = open_engine()
    wide = training("A", skills=names("s"))
    engine.apply([wide, training("B", skills=names("s"), prerequisites=["A"] * 2000), *ASSESSED])
    counts = calls(items, "taught_skills")
    numbered = items.Items(engine.state.catalog, engine.state.vocabulary)
    counts.clear()
    item = numbered.all[numbered.training("B")]
    assert (len(item.skills), counts["taught_skills"]) == (items.MAX_SKILLS, 2)
    assert ids(engine.recommend("L0")) == ["A"]


@pytest.mark.parametrize(
    "events",
    [
        [answered(f"L{n % 10}", f"q{n}", n % 2, 2, skills=names(f"s{n}-")) for n in range(50)],
        [
            event("question.upserted", 0, question_id="wide", skills=names("s")),
            *(answered("L0", "wide", n % 2, 2 + n / 1000) for n in range(500)),
        ],
    ],
    ids=["answers", "question"],
)
def test_thousands_of_skills_are_kept_whole_and_fitted_in_little_memory(open_engine, events):
    engine = open_engine("state")
    engine.apply([*ASSESSED, *events])
    digest = engine.digest()
    engine.close()
    engine = open_engine("state")
    tracemalloc.start()
    try:
        engine.refresh()
        assert engine.skills("L0").skills
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 80 << 20
    assert engine.digest() == digest and not engine.verify()


def test_a_goal_at_the_end_of_a_long_chain_leads_to_its_start(open_engine):
    chain = [training(f"T{n + 1}", prerequisites=[f"T{n}"]) for n in range(3000)]
    engine = open_engine()
    engine.apply([*chain, training("End", skills=["s"], prerequisites=["T3000"])])
    engine.apply([event("goal.set", 1, learner_id="L", skills=["s", *names("other", 1999)])])
    path = ids(engine.path("L"))
    assert path == names("T", len(path)) != []


def test_past_the_limit_of_open_allocations_the_oldest_close(open_engine):
    engine = open_engine()
    engine.apply([joined("L", name, n / 1000) for n, name in enumerate(names("P"))])
    engine.apply([joined("L", None, 3, ended_project_id="P1999")])
    assert engine.path("L").goal.project_id == "P1998"
    assert len(engine.learner("L").allocations) == MAX_ALLOCATIONS - 1


def test_thousands_of_dismissals_leave_what_is_still_mandatory(open_engine):
    engine = open_engine()
    catalog = project("P", mandatory=names("T"), groups=names("G"))
    refusals = [dismissed("L", name, day) for name in names("T", 1998) for day in (1, 2)]
    sent = engine.apply([catalog, joined("L", "P", 0), *refusals, completed("L", "T1998", 3)])
    assert len(engine.learner("L").dismissed) == 1998
    assert "T1998" not in ids(lists(sent)["L"]) != []
