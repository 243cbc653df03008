"""Answers and goals change the path, through the engine."""

import subprocess
import sys
from math import isfinite
from random import Random

import pytest
from pydantic import ValidationError

from tests.sample_events import (
    answered,
    completed,
    crowd,
    day,
    dismissed,
    erased,
    event,
    ids,
    joined,
    paths,
    project,
    retracted,
    training,
)
from trainrec_state.events import EVENT
from trainrec_state.facts.fact import to_fact

SKILLS = {"sql": "Data", "stats": "Data", "css": "Web"}
CATALOGUE = [
    *(
        training(f"{skill}-{level}-{n}", skills=[skill], group=group, level=level)
        for skill, group in SKILLS.items()
        for level in ("basic", "intermediate", "advanced")
        for n in (1, 2)
    ),
    *(
        event("question.upserted", 0, question_id=f"{skill}-q{n}", skills=[skill])
        for skill in SKILLS
        for n in range(40)
    ),
    project("Reports", groups=["Data"]),
]


def goal(learner, at, **aim):
    return event("goal.set", at, learner_id=learner, **aim)


def quiz(learner, skill, score, at, count=4):
    return [answered(learner, f"{skill}-q{39 - n}", score, at + n / 1000) for n in range(count)]


def trainings(path):
    return [step.id for step in path.steps if step.kind == "training"]


def skills_on(path):
    return {step.id.split("-")[0] for step in path.steps}


def take(step, at, score=1):
    if step.kind == "training":
        return completed("L", step.id, at)
    return answered("L", step.id, score, at)


@pytest.fixture
def engine(open_engine):
    engine = open_engine(method="next-frequent", path_length=4)
    engine.apply(CATALOGUE)
    return engine


def test_a_goal_of_skills_gets_trainings_and_checks_in_those_skills(engine):
    engine.apply([joined("L", "Reports", 1)])
    path = paths(engine.apply([goal("L", 2, skills=["css"])]))["L"]
    assert (path.cause, path.goal.skills, skills_on(path)) == ("goal", ["css"], {"css"})
    assert [step.kind for step in path.steps] == ["training", "question"] * 4
    assert "basic" in path.steps[0].id and len(set(ids(path))) == 8


def test_without_a_goal_the_path_serves_the_project(engine):
    path = paths(engine.apply([joined("L", "Reports", 1), *quiz("L", "css", 1, 2, count=1)]))["L"]
    assert skills_on(path) == {"sql", "stats"}
    assert engine.skills("L").targets_from == "project"


@pytest.mark.parametrize("aim", [[goal("L", 1, skills=["sql", "stats"])], []])
def test_what_is_mastered_is_skipped(engine, aim):
    others = crowd("c", 3, ["sql-basic-1", "sql-basic-2", "stats-basic-1"])
    shown = quiz("L", "sql", 1, 2, count=15) + quiz("L", "stats", 0.5, 3)
    path = paths(engine.apply([*others, *aim, *shown]))["L"]
    assert "stats" in skills_on(path) and "sql" not in skills_on(path)


def test_a_learner_who_does_fine_only_gets_the_remaining_steps(engine):
    path = paths(engine.apply([goal("L", 1, skills=["sql", "stats"])]))["L"]
    for place, step in enumerate(path.steps[:-1], 1):
        sent = paths(engine.apply([take(step, 1 + place)]))["L"]
        assert (sent.cause, sent.steps) == ("progress", path.steps[place:])
    assert paths(engine.apply([take(path.steps[-1], 20)]))["L"].cause == "path_finished"


def test_a_check_that_was_passed_by_is_dropped(engine):
    steps = paths(engine.apply([goal("L", 1, skills=["sql"])]))["L"].steps
    sent = paths(engine.apply([take(steps[0], 2), take(steps[2], 3)]))["L"]
    assert (sent.cause, sent.steps) == ("progress", steps[3:])


@pytest.mark.parametrize("skill", ["sql", "stats", "css"])
def test_a_failure_steps_back_to_the_weak_skill(engine, skill):
    first = paths(engine.apply([goal("L", 1, skills=["sql", "stats"])]))["L"].steps[0]
    engine.apply([take(first, 2)])
    path = paths(engine.apply(quiz("L", skill, 0, 3)))["L"]
    assert path.cause == "failed_assessment"
    assert path.steps[0].id.startswith(f"{skill}-basic")
    assert path.steps[0].reason == f"Goes back to {skill}, after a failed question"


def test_a_slip_by_a_strong_learner_changes_nothing(engine):
    engine.apply([goal("L", 1, skills=["stats"]), *quiz("L", "sql", 1, 2, count=20)])
    assert paths(engine.apply([answered("L", "sql-q0", 0, 3)])) == {}


def test_a_step_that_has_moved_out_of_reach_is_planned_again(engine):
    done = [completed("L", f"sql-{level}-1", 1) for level in ("basic", "intermediate")]
    refused = [dismissed("L", f"sql-{level}-2", 1) for level in ("basic", "intermediate")]
    start = [goal("L", 1, skills=["sql", "stats"]), *done, *refused, *quiz("L", "sql", 0, 1.5, 1)]
    assert trainings(paths(engine.apply(start))["L"])[0].startswith("sql-advanced")
    weak_passes = [one | {"passed": True} for one in quiz("L", "sql", 0.05, 2, count=6)]
    path = paths(engine.apply(weak_passes))["L"]
    assert (path.cause, trainings(path)[0][:11]) == ("not_ready", "stats-basic")


def test_a_role_is_what_its_holders_can_do(engine):
    holders = [
        happening
        for name in "ABCD"
        for happening in (joined(name, "Site", 1, role="Designer"), *quiz(name, "css", 1, 2))
    ]
    novices = [happening for name in "LMNO" for happening in quiz(name, "css", 0, 2)]
    engine.apply(holders + novices)
    engine.refresh()
    engine.apply([completed("L", "sql-basic-1", 40)])
    path = paths(engine.apply([goal("L", 41, role="Designer")]))["L"]
    assert (path.goal.role, skills_on(path)) == ("Designer", {"css"})
    mine, theirs = engine.skills("L").skills[0], engine.skills("A").skills[0]
    assert mine.target == pytest.approx(theirs.mean, abs=1e-4)
    assert mine.gap == pytest.approx(mine.target - mine.mean) and mine.gap > 1


@pytest.mark.parametrize(
    ("aim", "note"),
    [({"role": "Astronaut"}, "too few people hold it"), ({"skills": ["zen"]}, "teaches zen")],
)
def test_an_unreachable_goal_is_named_and_the_path_serves_the_project(engine, aim, note):
    path = paths(engine.apply([joined("L", "Reports", 1), goal("L", 2, **aim)]))["L"]
    assert path.steps and skills_on(path) <= {"sql", "stats"}
    assert note in engine.skills("L").note


@pytest.mark.parametrize("planner", ["gain", "sarlr"])
def test_the_business_rules_hold_on_every_step(open_engine, planner):
    engine = open_engine(method="next-frequent", path_length=8, planner=planner)
    rules = [
        project("Reports", 1, mandatory=["safety"]),
        training("sql-basic-1", 1, skills=["sql"], retired=True),
        training("sql-intermediate-1", 1, skills=["sql"], prerequisites=["css-basic-1"]),
    ]
    route = ["sql-basic-1", "sql-basic-2", "sql-intermediate-1", "sql-intermediate-2"]
    peers = crowd("c", 3, route) + [one for n in range(3) for one in quiz(f"c{n}", "sql", 1, 2)]
    own = [dismissed("L", "sql-basic-2", 3), completed("L", "sql-intermediate-2", 3)]
    own += [joined("L", "Reports", 3), goal("L", 4, skills=["sql"])]
    path = paths(engine.apply([*CATALOGUE, *rules, *peers, *own]))["L"]
    taken = trainings(path)
    assert taken[0] == "safety" and path.steps[0].mandatory
    assert taken.index("css-basic-1") < taken.index("sql-intermediate-1")
    assert not {"sql-basic-1", "sql-basic-2", "sql-intermediate-2"} & set(taken)
    assert any("gained most" in step.reason for step in path.steps) == (planner == "sarlr")
    retirement = training("sql-intermediate-1", 5, skills=["sql"], retired=True)
    path = paths(engine.apply([retirement]))["L"]
    assert path.cause == "retirement" and "sql-intermediate-1" not in ids(path)


def test_late_repeated_and_retracted_answers_give_what_the_ordered_log_would(open_engine):
    random = Random(1)
    log = [
        answered(
            learner, f"{random.choice(list(SKILLS))}-q{n}", random.random(), n, id=f"{learner}{n}"
        )
        for learner in "LM"
        for n in range(1, 12)
    ] + [completed("L", "sql-basic-1", 5.5)]
    noise = [answered("L", "sql-q0", 0, 4.5, id="wrong"), retracted(9, event_id="wrong"), *log[:3]]
    ordered, messy = (open_engine(method="next-frequent") for _ in range(2))
    ordered.apply(CATALOGUE + log)
    messy.apply(CATALOGUE)
    messy.adopt(ordered.model, 10**6)
    for happening in random.sample(log + noise, len(log + noise)):
        messy.apply([happening])
    for learner in "LM":
        assert messy.skills(learner, day(20)) == ordered.skills(learner, day(20))
        assert messy.skill_history(learner) == ordered.skill_history(learner) != []


def test_retracting_a_failure_withdraws_the_step_back(engine):
    before = paths(engine.apply([goal("L", 1, skills=["sql"])]))["L"]
    assert "css" in skills_on(paths(engine.apply([answered("L", "css-q0", 0, 2, id="e")]))["L"])
    path = paths(engine.apply([retracted(3, event_id="e")]))["L"]
    assert (path.cause, path.steps) == ("retraction", before.steps)


def test_ability_reads_no_facts_even_under_a_new_model(engine, monkeypatch):
    engine.apply([goal("L", 1, skills=["sql"]), *quiz("L", "sql", 1, 2, count=30)])
    monkeypatch.setattr(engine.state, "facts", None)
    engine.refresh()
    assert paths(engine.apply([completed("L", "css-basic-1", 3)]))["L"].cause == "off_path"
    assert engine.skills("L").skills[0].answers == 30


def test_a_batch_gets_the_paths_that_each_learner_would_alone(engine):
    random, names = Random(2), [f"L{n}" for n in range(12)]
    both = training("both", skills=["sql", "css"], prerequisites=["stats-basic-1"])
    log = [both, *(joined(name, "Reports", 1) for name in names)]
    for name in names:
        first, second = random.sample(list(SKILLS), 2)
        log += quiz(name, first, random.randrange(2), 2, random.randint(1, 9))
        log.append(completed(name, f"{second}-basic-1", 3))
        viewed = {"training_id": f"{first}-basic-2", "fraction": random.random()}
        log.append(event("resource.viewed", 3, learner_id=name, **viewed))
        log += [goal(name, 4, skills=[second])] * random.randrange(2)
    engine.ingest([to_fact(EVENT.validate_python(one)) for one in log])
    learners, plan = list(map(engine.learner, names)), engine.recommender.paths
    together = plan(learners, engine.now())
    assert together == [plan([learner], engine.now())[0] for learner in learners]
    assert all(b'"question"' in path for path in together)


def test_the_look_ahead_passes_over_any_number_of_mastered_trainings(engine):
    many = [f"sql-extra-{n}" for n in range(150)]
    engine.apply([*(training(name, skills=["sql"]) for name in many), *crowd("c", 3, many)])
    path = paths(engine.apply(quiz("L", "sql", 1, 9, count=15)))["L"]
    assert len(path.steps) == 4 and "sql" not in skills_on(path)


def test_an_erased_learner_who_returns_starts_afresh(engine):
    engine.apply(quiz("L", "sql", 0, 1))
    engine.apply([erased("L", 2)])
    engine.apply(quiz("L", "css", 1, 3))
    assert [skill.skill for skill in engine.skills("L").skills] == ["css"]


def test_a_question_listed_later_counts_for_its_skill(engine):
    engine.apply([answered("L", "unknown", 1, 1)])
    assert engine.skills("L").skills == [] and engine.path("L").steps
    engine.apply([event("question.upserted", 2, question_id="unknown", skills=["sql"])])
    assert [(skill.skill, skill.answers) for skill in engine.skills("L").skills] == [("sql", 1)]


@pytest.mark.parametrize("score", [-0.1, 1.5, float("nan")])
def test_a_score_outside_0_to_1_is_refused(engine, score):
    with pytest.raises(ValidationError, match="score"):
        engine.apply([answered("L", "sql-q0", score, 1)])


def test_twenty_thousand_answers_on_two_thousand_skills_give_a_sensible_path(open_engine):
    engine = open_engine(method="next-frequent")
    skills = [f"s{n}" for n in range(2000)]
    catalogue = [training(f"t{n}", skills=[skill]) for n, skill in enumerate(skills)]
    answers = [
        answered("L", f"q{n}", float(n % 2000 != 7), 1 + n / 1e5, skills=[skills[n % 2000]])
        for n in range(20_000)
    ]
    path = paths(engine.apply([*catalogue, *answers, goal("L", 2, skills=skills)]))["L"]
    found = engine.skills("L").skills
    assert (ids(path)[0], found[0].skill, len(found)) == ("t7", "s7", 2000)
    assert all(isfinite(skill.mean) and skill.deviation > 0 for skill in found)


def test_a_company_without_assessments_never_loads_the_ability_model(tmp_path):
    script = f"""
import sys
from tests.sample_events import crowd
from trainrec_state import Engine, Settings
with Engine({str(tmp_path)!r}, Settings(method="next-frequent")) as engine:
    engine.apply(crowd("c", 3, "ABC") + crowd("L", 1, "A"))
    assert engine.path("L0").steps and not engine.skills("L0").skills
assert not [name for name in sys.modules if "trainrec_state.models.ability" in name]
"""
    root = __file__.rpartition("tests")[0]
    subprocess.run([sys.executable, "-c", script], check=True, cwd=root)
