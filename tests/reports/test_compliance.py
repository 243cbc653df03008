import csv
import json

import pytest

from tests.sample_events import completed, crowd, day, deactivated, joined, project, training
from trainrec_state.reports.slices import finish

EVENTS = [
    training("safety", valid_for_days=30),
    training("old", retired=True),
    project("shop", mandatory=["safety", "old"]),
    *[joined(name, "shop", 0) for name in ("=new", "lapsed", "renewed", "leaver")],
    joined("elsewhere", "bank", 0),
    completed("lapsed", "safety", 1),
    completed("renewed", "safety", 1),
    completed("renewed", "safety", 35),
    deactivated("leaver", 40),
]
SAFETY = {
    "training_id": "safety",
    "title": "safety",
    "name": None,
    "email": None,
    "manager_id": None,
}
UNMET = [
    SAFETY | {"learner_id": "=new", "status": "missing", "due_at": None},
    SAFETY | {"learner_id": "lapsed", "status": "expired", "due_at": "2024-02-01T00:00:00Z"},
]


@pytest.fixture
def engine(open_engine):
    engine = open_engine("state")
    engine.apply(EVENTS)
    return engine


def test_only_active_learners_are_chased_and_not_for_a_retired_training(engine, trainrec):
    printed = trainrec("compliance", "--state", "state", "--json").stdout
    assert list(map(json.loads, printed.splitlines())) == UNMET
    assert (
        "lapsed  safety  expired on 2024-02-01" in trainrec("compliance", "--state", "state").stdout
    )


def test_a_completion_holds_until_it_runs_out(engine):
    def unmet(today):
        return {one.learner_id: one.status for one in finish(engine.reports.compliance(day(today)))}

    assert unmet(10) == {"=new": "missing"}
    assert unmet(30) == {"=new": "missing", "lapsed": "due_soon"}


def test_the_csv_is_safe_in_a_spreadsheet(engine, trainrec):
    printed = trainrec("compliance", "--state", "state", "--csv").stdout
    rows = list(csv.DictReader(printed.splitlines()))
    first, second = ({name: cell or "" for name, cell in row.items()} for row in UNMET)
    assert rows == [first | {"learner_id": "'=new"}, second]
    trainrec("compliance", "--state", "state", "--csv", "--json", exits=2)


def test_compliance_has_no_cap_and_agrees_with_the_project(engine):
    engine.apply(crowd("L", 647, [], "shop"))
    unmet, shop = finish(engine.reports.compliance()), finish(engine.reports.project("shop"))
    assert len(unmet) == 649 == shop.people - shop.compliant
    named = [one.learner_id for one in shop.mandatory[0].learners]
    assert sorted(named) == [one.learner_id for one in unmet]
