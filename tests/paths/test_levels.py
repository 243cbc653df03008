"""An ability path climbs the levels of a skill, and a failure steps back down them."""

from itertools import pairwise
from random import Random

import pytest

from tests.sample_events import answered, completed, event, ids, joined, paths, project, training

LEVELS = ("basic", "intermediate", "advanced")
PYTHON = ["Python Basics", "Python Intermediate", "Advanced Python"]


def goal(*skills, learner="L", at=5):
    return event("goal.set", at, learner_id=learner, skills=list(skills))


def ladder(skill, each=1, **fields):
    return [
        training(f"{skill}-{stage}-{n}", skills=[skill], level=level, **fields)
        for stage, level in enumerate(LEVELS, 1)
        for n in range(each)
    ]


def results(skill, scores, at, learner="L"):
    return [
        answered(learner, f"q{at}-{n}", score, at + n / 1000, skills=[skill])
        for n, score in enumerate(scores)
    ]


def stages(path):
    return [int(step.id.split("-")[1]) for step in path.steps if step.kind == "training"]


@pytest.fixture
def engine(open_engine):
    return open_engine(method="next-frequent")


@pytest.mark.parametrize("minutes", [(600, 30, 10), (60, 60, 60), (900, 5, 300)])
def test_a_goal_goes_from_basics_to_advanced_whatever_is_shortest(engine, minutes):
    courses = zip(PYTHON, minutes, strict=True)
    catalogue = [training(name, title=name, duration_minutes=length) for name, length in courses]
    assert ids(paths(engine.apply([*catalogue, goal("Python")]))["L"]) == PYTHON


def test_many_basics_do_not_crowd_out_the_higher_levels(engine):
    found = stages(paths(engine.apply([*ladder("sql", 8), goal("sql")]))["L"])
    assert found == sorted(found) and set(found) == {1, 2, 3}


@pytest.mark.parametrize("is_required", [False, True])
def test_a_path_goes_on_from_the_level_that_is_completed_or_required(engine, is_required):
    required = [project("P", mandatory=["sql-2-0"]), joined("L", "P", 1)]
    start = required if is_required else [completed("L", "sql-2-0", 1)]
    path = paths(engine.apply([*ladder("sql"), *start, goal("sql")]))["L"]
    assert stages(path) == [2] * is_required + [3]


def test_answers_let_a_learner_skip_a_level(engine):
    catalogue = [*ladder("sql")[1:], training("sql-1-0", skills=["sql"], level="basic")]
    catalogue[-1]["duration_minutes"] = 60_000
    engine.apply([*catalogue, goal("sql", learner="untested")])
    engine.apply([*results("sql", [1, 1], 1), goal("sql")])
    assert stages(engine.path("untested"))[0] == 1
    assert stages(engine.path("L")) == [2, 3]


@pytest.mark.parametrize("aim", [[goal("sql")], []])
@pytest.mark.parametrize("done", [[], ["sql-1-0", "sql-1-1", "sql-2-0"], ["sql-3-0"]])
def test_a_failure_never_leads_to_advanced_before_an_unfinished_intermediate(engine, aim, done):
    catalogue = [
        one | {"duration_minutes": 900 // int(one["training_id"][4]) ** 4}
        for one in ladder("sql", 2)
    ]
    history = [*(completed("L", name, 1) for name in done), *results("sql", [1, 1, 1], 2)]
    viewed = event("resource.viewed", 3, learner_id="L", training_id="sql-2-1", fraction=0.9)
    engine.apply([*catalogue, *history, viewed, *aim])
    path = paths(engine.apply(results("sql", [0, 0, 0], 6)))["L"]
    found = stages(path)
    assert path.cause == "failed_assessment" and found[0] <= (2 if done else 1)
    assert found == sorted(found) and (3 not in found or "sql-2-1" in ids(path))


def test_after_a_failure_it_takes_answers_to_reach_the_goal(engine):
    study = [completed("L", f"sql-1-{n}", 2) for n in range(7)]
    engine.apply([*ladder("sql", 8), *results("sql", [0], 1), *study, goal("sql")])
    (skill,) = engine.skills("L").skills
    assert skill.mean > 1.4 and skill.gap and "goal" in engine.path("L").steps[0].reason
    engine.apply(results("sql", [1, 1, 1], 6))
    assert engine.skills("L").note == "The goal is reached."


@pytest.mark.parametrize("planner", ["gain", "sarlr"])
def test_no_skill_runs_down_in_a_random_company(open_engine, planner):
    random, engine, skills = Random(3), open_engine(method="next-frequent", planner=planner), "abcd"
    taught = {f"t-{1 + n % 3}-{n}": random.sample(skills, 1 + n % 4 // 3) for n in range(40)}
    log = [
        training(
            name,
            skills=own,
            group="G",
            level=name[2],
            duration_minutes=random.choice([10, 60, 900]),
            prerequisites=[one for one in random.sample(list(taught), 1) if one[2] < name[2]],
        )
        for name, own in taught.items()
    ] + [project("P", groups=["G"])]
    for learner in map(str, range(60)):
        log += [
            completed(learner, name, random.random()) for name in random.sample(list(taught), 4)
        ]
        for at, skill in enumerate(random.sample(skills, 2), 1):
            log += results(skill, [random.random() for _ in range(3)], at, learner)
        aim = goal(*random.sample(skills, 2), learner=learner)
        log.append(aim if int(learner) % 2 else joined(learner, "P", 0))
    climbs = 0
    for path in paths(engine.apply(log)).values():
        for skill in skills:
            levels = [one.id[2] for one in path.steps if skill in taught.get(one.id, ())]
            assert levels == sorted(levels), ids(path)
            climbs += sum(a < b for a, b in pairwise(levels))
    assert climbs > 30
