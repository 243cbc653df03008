"""Any run of nights leaves each learner as the last night's files imply."""

import csv

import pytest

from streams.readers import ReadOptions
from streams.simulation.organisation import write_nights
from tests.sync.department import Department
from tests.sync.nights import Expectation, Nights


@pytest.mark.parametrize("seed", range(6))
def test_with_the_cache_and_without_it_and_wherever_a_sync_is_killed(department, seed):
    expected = Expectation(nights := Nights(seed))
    for _ in range(8):
        files = nights.files() | {"force": True}
        plan, slowly = department.plan(**files), department.plan_without_cache(**files)
        assert plan.report.changes == slowly.report.changes
        facts = list(plan.facts())
        if nights.random.random() < 0.5:
            department.engine.ingest(facts[: nights.random.randrange(len(facts) + 1)])
        department.sync(**files)
        expected.check(department)
        nights.change()
    assert department.engine.verify() == []


@pytest.mark.parametrize("seed", range(6))
def test_after_a_first_night_by_run(department, seed):
    expected = Expectation(nights := Nights(seed))
    department.run(**nights.files())
    for _ in range(6):
        department.sync(**nights.files(), force=True)
        expected.check(department, exact_dates=False)
        nights.change()


def test_the_sample_companys_nights_end_as_an_import_of_the_last_alone(open_engine, tmp_path):
    nights = write_nights(tmp_path / "nights", 150, seed=1, nights=5, change=0.04)
    reading = ReadOptions(attributes=("Country",))
    nightly, once = (Department(open_engine(), tmp_path) for _ in range(2))
    for department, own in ((nightly, nights), (once, nights[-1:])):
        for night in own:
            said = department.sync(files=sorted(night.iterdir()), reading=reading)
            assert said.added and not (said.stopped or said.rejected or said.errors)

    def rows(name):
        with (nights[-1] / f"{name}.csv").open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    done = [row for row in rows("completions") if row["Status"] == "Completed"]
    people = {row["Employee ID"]: row for row in rows("people")}
    for learner, row in people.items():
        own = {
            (one["Training ID"], one["Completion Date"][:10])
            for one in done
            if one["User ID"] == learner
        }
        assert nightly.completions(learner) == own
        is_here = row["Employee Status"] == "Active"
        assert nightly.projects(learner) == ({row["Project"]} - {""} if is_here else set())
    assert nightly.obligations() == {one for one in once.obligations() if one[0] in people} != set()
