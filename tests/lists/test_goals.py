"""A goal shapes the list."""

import pytest

from tests.sample_events import (
    answered,
    completed,
    crowd,
    dismissed,
    event,
    history,
    ids,
    joined,
    lists,
    paths,
    project,
    rule,
    training,
)
from trainrec_state.methods import METHODS

PYTHON = ["Python Basics", "Python Intermediate", "Advanced Python"]
OTHERS = [f"Other {n}" for n in range(8)]
COMPANY = [*(training(name, title=name) for name in PYTHON + OTHERS), *crowd("c", 4, OTHERS)]


def goal(at=2, **aim):
    return event("goal.set", at, learner_id="L", **aim or {"skills": ["python"]})


@pytest.fixture
def engine(open_engine):
    engine = open_engine(method="next-frequent")
    engine.apply(COMPANY)
    engine.adopt(engine.model, 10**6)  # No refresh is due after this.
    return engine


def test_the_next_steps_follow_what_is_required_whatever_the_method(engine):
    start = [project("P", mandatory=["Other 7"]), joined("L", "P", 1), completed("L", "Other 0", 1)]
    engine.apply(start)
    sent = engine.apply([goal()])
    listed = lists(sent)["L"]
    assert ids(listed)[:4] == ["Other 7", *PYTHON[:2], "Other 1"] and listed.cause == "goal"
    assert ids(paths(sent)["L"]) == ["Other 7", *PYTHON]
    assert listed.trainings[1].reason == "Towards your goal: narrows your gap in Python"
    assert engine.recommend("L") == listed
    for method in METHODS:
        assert ids(engine.recommend("L", 3, method)) == ["Other 7", *PYTHON[:2]]
    assert ids(lists(engine.apply([goal(3, skills=[])]))["L"])[1] == "Other 1"


def test_the_list_follows_the_path_even_where_a_new_plan_would_differ(engine):
    engine.apply(
        [goal(), *(training(f"{n} {name}", 2, title=name) for n in "12" for name in PYTHON)]
    )
    steps = ids(engine.path("L"))
    engine.apply([training("0 new", 3, title="Python for beginners", duration_minutes=1)])
    for place, step in enumerate(steps[:-2], 1):
        listed = lists(engine.apply([completed("L", step, 3 + place)]))["L"]
        assert ids(listed)[:2] == ids(engine.path("L"))[:2] == steps[place : place + 2]


def test_a_goal_shapes_the_list_with_paths_turned_off(open_engine):
    engine = open_engine(method="next-frequent", path_length=0)
    assert ids(lists(engine.apply([*COMPANY, goal()]))["L"])[:2] == PYTHON[:2]


def test_the_rules_hold_and_a_missing_prerequisite_comes_instead(engine):
    needs = training(PYTHON[1], 1, title=PYTHON[1], prerequisites=["Other 5"])
    listed = lists(engine.apply([needs, dismissed("L", PYTHON[0], 1), goal()]))["L"]
    assert listed.trainings[0].reason == "You need this before Python Intermediate"
    assert ids(listed)[0] == "Other 5" and not set(PYTHON[:2]) & set(ids(listed))


def test_a_failure_puts_the_step_back_on_the_list(engine):
    engine.apply([completed("L", PYTHON[1], 1), goal()])
    first = lists(engine.apply([answered("L", "q", 0, 3, skills=["Python"])]))["L"].trainings[0]
    assert (first.training_id, first.reason[:19]) == (PYTHON[0], "Goes back to Python")


@pytest.mark.parametrize(
    ("skill", "fields"),
    [
        ("negotiation", lambda level: {"title": f"Negotiation: {level}"}),
        ("excel", lambda level: {"title": f"{level} Excel"}),  # Its keyphrase group is Office.
        ("sales", lambda level: {"group": "Sales", "level": level}),
        ("sales", lambda level: {"group": "Sales", "level": level, "skills": ["closing"]}),
        ("谈判", lambda level: {"title": "商务谈判", "level": level}),
    ],
)
def test_a_title_or_a_group_is_enough(engine, skill, fields):
    courses = [training(level, **fields(level)) for level in ("advanced", "basic")]
    decoys = [training("x", title="Excellent presales"), training("y", title="Outlook basics")]
    sent = engine.apply([*courses, *decoys, goal(skills=[skill])])
    assert ids(lists(sent)["L"])[:2] == ids(paths(sent)["L"]) == ["basic", "advanced"]


@pytest.mark.parametrize(
    ("role", "known", "first"),
    [
        ("Senior Python developer", [], PYTHON[0]),
        ("Analyst", [rule("r", "require", PYTHON[1:], audience={"role": ["analyst"]})], PYTHON[0]),
        (
            "driver",
            [
                one
                for name in "ABC"
                for one in (joined(name, "P", 0, role="Driver"), *history(name, ["Other 6"], 1))
            ],
            "Other 6",
        ),
    ],
    ids=["name", "rules", "holders"],
)
def test_a_role_needs_no_refresh_to_lead_somewhere(engine, role, known, first):
    listed = lists(engine.apply([*known, goal(role=role)]))["L"].trainings[0]
    assert listed.training_id == first and listed.reason.startswith("Towards your goal")


def test_what_every_role_takes_comes_after_what_marks_this_one(engine):
    engine.apply([training(name, title=name) for name in ("A security briefing", "SQL Basics")])
    for role, own in (("Developer", PYTHON[0]), ("Analyst", "SQL Basics")):
        for name in (f"{role}{n}" for n in range(4)):
            taken = history(name, ["A security briefing", own][: 1 if name[-1] == "0" else 2], 1)
            engine.apply([joined(name, "P", 0, role=role), *taken])
    engine.apply([event("goal.set", 2, learner_id="other", role="Analyst")])
    engine.refresh()
    assert ids(lists(engine.apply([goal(role="Developer")]))["L"])[0] == PYTHON[0]


def test_what_two_holders_took_is_no_profile(engine):
    for name in "AB":
        engine.apply([joined(name, "P", 0, role="Driver"), completed(name, PYTHON[0], 1)])
    listed = lists(engine.apply([goal(role="Driver")]))["L"]
    assert not any("goal" in entry.reason for entry in listed.trainings)


def test_a_goal_that_nothing_served_is_taken_up_once_something_does(engine):
    first = ids(paths(engine.apply([goal(skills=["zen"])]))["L"])[0]
    engine.apply([training("Z", 3, title="Zen")])
    assert ids(engine.recommend("L"))[0] == ids(engine.path("L"))[0] == "Z"
    sent = engine.apply([completed("L", first, 4)])
    assert ids(lists(sent)["L"])[0] == ids(paths(sent)["L"])[0] == "Z"
