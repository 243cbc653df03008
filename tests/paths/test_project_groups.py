"""Giving a project a group puts that group's steps on its people's paths."""

import pytest

from tests.sample_events import (
    answered,
    completed,
    crowd,
    day,
    event,
    ids,
    joined,
    paths,
    project,
    training,
)

JAVA = ["Java Basics", "Java Intermediate", "Advanced Java"]
SQL = [f"SQL {n}" for n in range(12)]
PEOPLE = ["plain", "tested", "aiming"]


@pytest.fixture
def engine(open_engine):
    engine = open_engine(method="next-frequent")
    events = [training(name, title=name) for name in JAVA + SQL] + crowd("c", 9, SQL)
    events += [one for name in PEOPLE for one in (joined(name, "P", 1), completed(name, SQL[0], 1))]
    events += [answered("tested", "q", 0, 1, skills=["Databases"])]
    engine.apply([*events, event("goal.set", 1, learner_id="aiming", skills=["Databases"])])
    return engine


def java_on(path):
    return [step for step in ids(path) if step in JAVA]


@pytest.mark.parametrize("earlier", [[], ["Databases"]])
def test_a_new_group_is_sent_from_its_basics_and_then_kept(engine, open_engine, earlier):
    engine.apply([project("P", 1, groups=earlier)])
    assert not any(java_on(engine.path(name)) for name in PEOPLE)
    sent = paths(engine.apply([project("P", 2, groups=[*earlier, "Java"])]))
    assert sent.keys() == {"plain", "tested"}
    for name, path in sent.items():
        assert path.cause == "catalog_change" and java_on(path) in (JAVA[:1], JAVA[:2], JAVA)
        assert engine.path(name) == path
        for place, step in enumerate(path.steps[:-1], 1):
            kept = paths(engine.apply([completed(name, step.id, 2 + place / 10)]))[name]
            assert (kept.cause, ids(kept)) == ("progress", ids(path)[place:])


def test_a_new_group_stays_on_a_path_that_time_alone_has_renewed(engine):
    engine.apply([project("P", 1, groups=["Databases"])])
    engine.apply([project("P", 2, groups=["Databases", "Java"])])
    assert java_on(engine.path("plain", day(10))) == JAVA[:2]


def test_a_group_that_is_taken_away_leaves_the_paths(engine):
    engine.apply([project("P", 2, groups=["Java"])])
    sent = paths(engine.apply([project("P", 3, groups=[])]))
    assert sent.keys() == {"plain", "tested"} and not any(map(java_on, sent.values()))


def test_a_group_counts_from_its_first_training(engine):
    assert not engine.apply([project("P", 2, groups=["Rust"])])
    assert "R" in ids(paths(engine.apply([training("R", 3, group="Rust")]))["plain"])
