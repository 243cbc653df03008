"""The four effects of a rule, and due dates."""

from tests.sample_events import (
    completed,
    crowd,
    day,
    deactivated,
    dismissed,
    ids,
    joined,
    lists,
    profile,
    project,
    rule,
    training,
)
from trainrec_state.reports.slices import finish

CROWD = crowd("c", 4, "ABCDEFG")
PEOPLE = [profile("fr", attributes={"Country": "fr"}), profile("uk", attributes={"country": "UK"})]
FRENCH = {"country": ["FR", "BE"]}


def test_each_effect_holds_for_its_audience_alone(open_engine):
    engine = open_engine(list_length=10)
    effects = {"require": "G", "promote": "F", "restrict": "B", "hide": "A"}
    rules = [rule(name, name, [one], audience=FRENCH) for name, one in effects.items()]
    engine.apply([*CROWD, *PEOPLE, *rules])
    french, british = engine.recommend("fr"), engine.recommend("uk")
    assert ids(french)[:2] == ["G", "F"] and set(ids(french)) == set("BCDEFG")
    assert [one.mandatory for one in french.trainings[:2]] == [True, False]
    assert set(ids(british)) == set("ACDEFG")
    assert not any(one.mandatory for one in british.trainings)


def test_required_trainings_come_by_due_date(open_engine):
    engine = open_engine()
    rules = [
        rule("a", "require", ["A"]),
        rule("b", "require", ["B"], due_at=day(50).isoformat()),
        rule("c", "require", ["C"], audience={"project": ["P"]}, due_days=10),
    ]
    engine.apply([*CROWD, *rules, joined("L", "Q", 1), joined("L", "P", 20)])
    found = [(one.training_id, one.due_at) for one in engine.recommend("L").trainings[:3]]
    assert found == [("C", day(30)), ("B", day(50)), ("A", None)]


def test_a_hires_or_rehires_days_count_from_their_start(open_engine):
    engine = open_engine()
    hire = [profile("L", 1, attributes={"country": "FR"}), joined("L", "P", 60)]
    engine.apply([rule("r", "require", ["A"], audience=FRENCH, due_days=30), *hire], now=day(1))
    assert engine.recommend("L", now=day(1)).trainings[0].due_at == day(90)
    engine.apply([deactivated("L", 100), joined("L", "P", 500)])
    assert engine.recommend("L").trainings[0].due_at == day(530)


def test_a_yearly_course_cannot_be_dismissed_and_comes_back_before_it_runs_out(open_engine):
    engine = open_engine()
    catalog = [training("S", valid_for_days=365), project("P", mandatory=["S"])]
    engine.apply([*catalog, joined("L", "P", 0), dismissed("L", "S", 1)])
    assert ids(engine.recommend("L")) == ["S"]
    engine.apply([completed("L", "S", 2)])
    assert engine.apply([], now=day(336)) == []
    (entry,) = (message := lists(engine.apply([], now=day(337)))["L"]).trainings
    assert (message.cause, entry.mandatory, entry.due_at) == ("expiry", True, day(367))


def test_a_second_allocation_lifts_no_duty_of_the_first(open_engine):
    engine = open_engine()
    duties = [project("warehouse", mandatory=["forklift"]), rule("r", "require", ["fire"])]
    engine.apply([*duties, joined("L", "warehouse", 0), joined("L", "committee", 1)])
    assert ids(engine.recommend("L")) == ["forklift", "fire"]
    warehouse, committee = (finish(engine.reports.project(n)) for n in ("warehouse", "committee"))
    assert {one.training_id: one.lacking for one in warehouse.mandatory} == {
        "forklift": 1,
        "fire": 1,
    }
    assert [one.training_id for one in committee.mandatory] == ["fire"]
    assert warehouse.compliant == 0


def test_a_change_of_rule_reaches_only_its_audience(open_engine):
    engine = open_engine()
    engine.apply([*CROWD, *PEOPLE])
    for at, trainings in enumerate((["G"], []), 1):
        sent = engine.apply([rule("r", "require", trainings, at, audience=FRENCH)])
        assert {(one.learner_id, one.message.cause) for one in sent} == {("fr", "catalog_change")}


def test_a_rule_that_names_nothing_known_or_matches_nobody_is_reported(open_engine):
    engine = open_engine()
    rules = [rule("typo", "require", ["NOPE"]), rule("empty", "hide", ["A"], audience={"x": ["y"]})]
    engine.apply([*CROWD, *rules, rule("sound", "promote", ["B"])])
    assert engine.reports.catalog_problems() == [
        "the rule empty matches nobody: no active learner has x=y",
        "the rule typo names NOPE, unknown to the catalogue and taken by nobody",
    ]


def test_a_due_date_at_the_end_of_the_calendar_costs_nobody_their_list(open_engine):
    never = rule("r", "require", ["A"], due_at="9999-12-31T23:59:59-08:00")
    (entry,) = lists(open_engine().apply([never, profile("L")]))["L"].trainings
    assert entry.due_at.year == 9999
