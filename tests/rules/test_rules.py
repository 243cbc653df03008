"""The business rules, each on a small case."""

import pytest

from tests.sample_events import (
    completed,
    crowd,
    day,
    dismissed,
    history,
    ids,
    joined,
    lists,
    paths,
    project,
    training,
)


def test_a_missing_prerequisite_is_offered_in_place_of_the_training(open_engine):
    engine = open_engine()
    needs = [training("C", title="Spark", prerequisites=["B"]), training("B", prerequisites=["P"])]
    engine.apply([*needs, *crowd("c", 4, "AC"), *history("L", "A")])
    (entry,) = engine.recommend("L").trainings
    assert (entry.training_id, entry.reason) == ("P", "You need this before Spark")
    assert ids(engine.path("L")) == ["P", "B", "C"]
    assert ids(lists(engine.apply([completed("L", "P", 1)]))["L"]) == ["B"]


@pytest.mark.parametrize("bar", [dismissed("L", "B", 0), training("B", retired=True)])
def test_a_training_whose_prerequisite_cannot_be_taken_is_not_offered(bar, open_engine):
    engine = open_engine()
    engine.apply(
        [training("C", prerequisites=["B"]), bar, *crowd("c", 4, "ACD"), *history("L", "A")]
    )
    assert ids(engine.recommend("L")) == ids(engine.path("L")) == ["D"]


def test_mandatory_trainings_come_first_in_the_projects_order(open_engine):
    engine = open_engine()
    catalog = [project("P", mandatory=["M2", "A", "M1"]), training("M1", prerequisites=["N"])]
    engine.apply([*catalog, *crowd("c", 4, "AB"), joined("L", "P", -1), *history("L", "A")])
    entries = [(entry.training_id, entry.mandatory) for entry in engine.recommend("L").trainings]
    assert entries == [("M2", True), ("N", True), ("B", False)]
    assert ids(engine.path("L")) == ["M2", "N", "M1", "B"]


def test_a_cycle_of_prerequisites_is_reported_and_blocks_nothing(open_engine):
    engine = open_engine(list_length=10)
    needs = {"A": ["B"], "B": ["C"], "C": ["A", "Base"], "Self": ["Self"], "After": ["A"]}
    catalog = [training(name, prerequisites=needed) for name, needed in needs.items()]
    engine.apply([*catalog, *history("L", "X")])
    assert set(ids(engine.recommend("L"))) == {"A", "B", "Base", "Self"}
    path = ids(engine.path("L"))
    assert path.index("Base") < path.index("C") and path.index("A") < path.index("After")
    cycle, loop = engine.reports.catalog_problems()
    assert "A, B, C form a cycle" in cycle and "Self form a cycle" in loop


def test_a_long_chain_of_prerequisites_starts_at_its_beginning(open_engine):
    engine = open_engine()
    chain = [training(f"T{n}", prerequisites=[f"T{n + 1}"]) for n in range(5000)]
    engine.apply([*chain, *history("L", "X")])
    assert ids(engine.recommend("L")) == ["T5000"]
    assert ids(engine.path("L"))[:3] == ["T5000", "T4999", "T4998"]


def test_a_completion_runs_out_and_a_repeat_renews_it(open_engine):
    engine = open_engine(nudge_days=0)
    catalog = [training("Safety", valid_for_days=30), training("B"), training("C")]
    engine.apply([*catalog, completed("L", "Safety", 0), completed("M", "Safety", 20)])
    assert engine.apply([], now=day(29.9)) == []
    assert "Safety" not in ids(engine.recommend("L", now=day(29.99)))

    sent = engine.apply([], now=day(30))
    assert {one.learner_id for one in sent} == {"L"}
    for message in (lists(sent)["L"], paths(sent)["L"]):
        assert (message.cause, ids(message)[0]) == ("expiry", "Safety")
    assert lists(sent)["L"].trainings[0].reason == "Your completion ran out on 2024-01-31"
    assert engine.apply([], now=day(31)) == []

    assert "Safety" not in ids(lists(engine.apply([completed("L", "Safety", 32)]))["L"])
    assert "Safety" not in ids(engine.recommend("L", now=day(61)))
    assert "Safety" in ids(engine.recommend("L", now=day(62)))


def test_a_lapsed_prerequisite_must_be_taken_again(open_engine):
    engine = open_engine()
    catalog = [training("A", valid_for_days=10), training("B", prerequisites=["A"])]
    engine.apply([*catalog, completed("L", "A", 0)])
    assert ids(engine.recommend("L")) == ["B"]
    assert ids(engine.recommend("L", now=day(11))) == ["A"]


def test_a_short_list_gains_a_lapsed_or_newly_mandatory_training(open_engine):
    engine = open_engine()
    catalog = [project("P", mandatory=["M"]), training("A", valid_for_days=10)]
    assert ids(lists(engine.apply([*catalog, *crowd("L", 1, "A", "P")]))["L0"]) == ["M"]
    assert ids(lists(engine.apply([], now=day(11)))["L0"]) == ["M", "A"]
    sent = engine.apply([project("P", 12, mandatory=["M", "A", "N"])], now=day(12))
    assert ids(lists(sent)["L0"]) == ["A", "M", "N"]


def test_a_new_mandatory_training_reaches_only_the_projects_people_who_lack_it(open_engine):
    engine = open_engine()
    people = crowd("in", 2, "AB", "P") + crowd("has", 1, "AM", "P") + crowd("out", 2, "AB", "Q")
    engine.apply([*people, *crowd("c", 3, "BCDEFGH")])
    sent = engine.apply([project("P", 1, mandatory=["M"])])
    assert set(lists(sent)) == set(paths(sent)) == {"in0", "in1"}
    assert {(one.message.cause, ids(one.message)[0]) for one in sent} == {("catalog_change", "M")}


def test_a_new_hire_gets_the_teams_trainings_then_the_projects_groups_then_the_popular(open_engine):
    engine = open_engine(method="next-frequent")
    groups = {"Team1": "Data", "Team2": "Data", "Own1": "Data", "Own2": "Data"}
    catalog = [training(name, group=group) for name, group in groups.items()]
    team = crowd("t", 4, ["Team2"], "P") + crowd("u", 3, ["Team1"], "P")
    others = crowd("o", 9, ["Liked", "Other"]) + crowd("p", 2, ["Own2", "Liked"])
    engine.apply([*catalog, project("P", groups=["Data"]), *team, *others])
    sent = engine.apply([joined("new", "P", 1)])
    assert ids(lists(sent)["new"]) == ["Team2", "Team1", "Own2", "Own1", "Liked"]
    assert ids(paths(sent)["new"])[0] == "Team2"


def test_a_list_stays_full_after_many_dismissals(open_engine):
    engine = open_engine()
    names = [f"T{number:02}" for number in range(40)]
    log = [step for name in names for step in history(name, ["A", name])]
    engine.apply([*log, *history("L", "A"), *(dismissed("L", name, 1) for name in names[:35])])
    assert sorted(ids(engine.recommend("L"))) == names[35:]
