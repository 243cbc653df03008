import pytest

from tests.rules.random_logs import RandomLog
from tests.sample_events import completed, day, deactivated, joined, profile, rule, training
from trainrec_state.reports import Reports
from trainrec_state.reports.people import Who
from trainrec_state.reports.slices import finish

EVENTS = [
    profile("E-1", name="Søren Østergård", email="Boss@Example.com", attributes={"Site": "Århus"}),
    profile("E-2", name="Jean Luc O’Sample", manager_id="E-1", attributes={"site": "ÅRHUS"}),
    profile("E-3", name="STRAßE, Özlem", manager_id="boss@example.com"),
    profile("E-4", name="Łukasz Lucas", manager_id="E-1"),
    profile("luc", name="Zoë Zed"),
    deactivated("E-4", 1),
    joined("E-2", "Data Lake", 0),
    joined("E-3", "data lake", 0),
    completed("E-2", "fire", 1),
]


@pytest.fixture
def engine(open_engine):
    engine = open_engine()
    engine.apply(EVENTS)
    return engine


def ids(engine, **who):
    return [one.learner_id for one in finish(engine.reports.find_learners(Who(**who))).learners]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("ostergard soren", ["E-1"]),
        ("Søren <BOSS@example.com>", ["E-1"]),
        ("ss@exam", ["E-1"]),
        ("o'sample, jean-luc", ["E-2"]),
        ("ozlem strasse", ["E-3"]),
        ("lukasz", ["E-4"]),
        ("e-3", ["E-3"]),
        ("luc", ["luc", "E-2", "E-4"]),
        ("soren luc", []),
        ("", ["E-2", "E-1", "E-3", "luc"]),
    ],
)
def test_a_person_is_found_by_any_parts_in_any_order(engine, text, found):
    assert ids(engine, text=text) == found


def test_a_team_is_those_who_name_their_manager_by_id_or_address_and_have_not_left(engine):
    assert ids(engine, manager_id="E-1") == ["E-2", "E-3"]
    assert engine.reports.learner("E-3").manager.name == "Søren Østergård"


def test_projects_that_differ_only_in_case_keep_their_own_people(engine):
    for name, member in (("Data Lake", "E-2"), ("data lake", "E-3")):
        assert [one.learner_id for one in finish(engine.reports.project(name)).members] == [member]


def test_values_are_suggested_as_they_are_spelled_and_managers_by_name(engine):
    (site,) = finish(engine.reports.find_traits("arhus")).traits
    assert (site.key, site.value.title(), site.people) == ("site", "Århus", 2)
    managers = finish(engine.reports.find_traits("soren")).traits
    assert {(one.value, one.name) for one in managers} == {
        (named, "Søren Østergård") for named in ("E-1", "boss@example.com")
    }


def test_a_rule_says_whom_it_reaches_and_whether_it_holds(engine):
    team = {"manager_id": ["E-1"]}
    engine.apply(
        [
            rule("later", "promote", ["fire"], audience=team, starts_at=day(50).isoformat()),
            rule("typo", "require", ["fyre"]),
            rule("gone", "require", []),
        ]
    )
    later, typo = finish(engine.reports.rules()).rules
    assert (later.status, later.people, later.managers) == (
        "planned",
        1,
        {"E-1": "Søren Østergård"},
    )
    assert (typo.status, typo.people, typo.trainings[0].unknown) == ("in_force", 4, True)


def test_only_those_whom_a_change_concerns_are_read_again(engine, monkeypatch):
    engine.apply([training("fire")])
    ids(engine)
    engine.apply(
        [
            training("fire", 1, title="Fire Safety"),
            rule("site", "require", ["fire"], audience={"site": ["århus"]}),
        ]
    )
    read, store = [], engine.state.learners
    get_many = store.get_many
    monkeypatch.setattr(store, "get_many", lambda keys: read.extend(keys) or get_many(keys))
    assert [one.learner_id for one in finish(engine.reports.unmet()).unmet] == ["E-1"]
    assert len(read) == 2


@pytest.mark.parametrize("seed", range(2))
def test_a_roster_that_follows_events_and_time_equals_a_new_one(open_engine, seed):
    def answers(reports, now):
        asked = reports.find_learners, reports.unmet, reports.compliance_totals, reports.rules
        return [finish(ask(now=now)) for ask in asked]

    engine, overdue = open_engine(method="next-frequent"), 0
    for batch, now in RandomLog(seed).batches():
        engine.apply(batch, now)
        _, unmet, totals, _ = followed = answers(engine.reports, now)
        assert followed == answers(Reports(engine.state, engine.recommender), now)
        assert unmet.total == sum(one.required - one.held for one in totals.trainings)
        overdue += totals.overdue
    assert overdue
    reader = open_engine(engine.folder, read_only=True)
    assert followed == answers(reader.reports, now)
    for audience in (None, *({key: [value]} for key, value in _traits_of(engine))):
        listed = finish(engine.reports.unmet(Who(audience=audience), now=now)).unmet
        listed.sort(key=lambda one: (one.learner_id, one.training_id))
        assert finish(reader.reports.compliance(now, audience)) == listed


def _traits_of(engine):
    return [trait.split("=") for trait in engine.reports.roster.holders]
