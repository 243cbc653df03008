from datetime import UTC, datetime, timedelta

import pytest

from streams.readers import ReadOptions
from tests.sync.department import ALLOCATIONS, PEOPLE, REPORT, counts, day
from trainrec_state.facts.fact import Kind


def people(*rows):
    return [PEOPLE, "zoe,Z,Legal,2019-01-01,", *rows]


def person(name="ana", unit="Sales", hired="2020-01-01", left=""):
    return f"{name},{name.title()} Example,{unit},{hired},{left}"


def test_swapped_departments_move_both_and_keep_their_past(department):
    department.sync(people=people(person("ana", "Sales"), person("ben", "Audit")))
    said = department.sync(people=people(person("ana", "Audit"), person("ben", "Sales")))
    assert counts(said) == (0, 2, 0)
    assert (department.projects("ana"), department.projects("ben")) == ({"Audit"}, {"Sales"})
    assert [one.object_id for one in department.facts("ana", Kind.JOINED)] == ["Sales", "Audit"]


@pytest.mark.parametrize("leaving", [[], [person(left="2024-01-01")]])
def test_someone_who_is_gone_or_has_left_is_deactivated_until_they_are_back(department, leaving):
    department.sync(people=people(person()))
    for _ in range(2):
        assert counts(department.sync(people=people(*leaving))) == (0, 0, 1)
        assert not department.is_active("ana") and not department.projects("ana")
        assert counts(department.sync(people=people(person()))) == (1, 0, 0)
        assert department.is_active("ana") and department.projects("ana") == {"Sales"}


def test_a_list_of_bare_names_brings_people_back_too(department):
    for rows, is_active in ((["ana,A"], True), ([], False), (["ana,A"], True)):
        department.sync(people=["learner_id,name", "zoe,Z", *rows])
        assert department.is_active("ana") == is_active


def test_an_empty_department_ends_the_allocation_but_a_missing_column_does_not(department):
    department.sync(people=people(person()))
    department.sync(people=["learner_id,name", "zoe,Z", "ana,Ana Example"])
    assert department.projects("ana") == {"Sales"}
    department.sync(people=people(person(unit="")))
    assert department.projects("ana") == set()


def test_a_planned_start_or_leaving_can_be_changed_or_called_off(department):
    department.sync(people=people(person(left=day(30)), person("ben", hired=day(10))))
    department.sync(people=people(person(), person("ben", "Audit", day(20))))
    assert department.facts("ana", Kind.DEACTIVATED) == []
    assert [one.object_id for one in department.facts("ben", Kind.JOINED)] == ["Audit"]
    department.sync(people=people(person()))
    assert department.facts("ben", Kind.JOINED) == []


def test_an_unchanged_row_is_read_again_when_its_date_comes_near(department):
    rows = people(person(left=day(400)))
    department.sync(people=rows)
    later = ReadOptions(imported_at=datetime.now(UTC) + timedelta(days=40))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("time.time", later.imported_at.timestamp)
        assert [one.kind for one in department.plan(people=rows, reading=later).facts()] == [
            Kind.DEACTIVATED
        ]


@pytest.mark.parametrize("row", [person(hired="soon"), ",Ana Example,Sales,2020-01-01,"])
def test_an_unreadable_row_is_no_leaver(department, row):
    department.sync(people=people(person(), person("ben")))
    assert counts(department.sync(people=people(row))) == (0, 0, 1)
    assert department.is_active("ana") and not department.is_active("ben")


def test_what_the_api_changed_is_left_alone(department):
    department.sync(people=people(person(), person("ben")))
    department.post("project.changed", learner_id="ana", project_id="Committee")
    department.post("learner.deactivated", learner_id="ben")
    department.post("learner.upserted", learner_id="cy", name="C")
    assert counts(department.sync(people=people(person(unit="Audit"), person("ben")))) == (0, 1, 0)
    assert department.projects("ana") == {"Audit", "Committee"}
    assert department.is_active("cy") and not department.is_active("ben")


def test_a_person_leaves_when_the_last_source_drops_them(department):
    for source in ("staff", "agency"):
        department.sync(source=source, people=people(person()))
    for source, is_active in (("agency", True), ("staff", False)):
        department.sync(source=source, people=people())
        assert department.is_active("ana") == is_active


def test_a_cut_hr_export_cannot_hide_behind_a_long_report(department):
    report = [REPORT, *(f"L1,t{number},Completed,2024-01-01" for number in range(400))]
    department.sync(people=people(*(person(f"L{n}") for n in range(25))), report=report)
    assert "25 of the 26 people" in department.sync(people=people(), report=report).stopped


def test_an_erased_person_stays_erased_until_they_learn_something_new(department):
    report = [REPORT, "zoe,x,Completed,2020-01-01", "ana,x,Completed,2024-01-01", "ana,y,Started,"]
    department.sync(people=people(person()), report=report)
    department.post("learner.erased", learner_id="ana")
    for row in (person(), person(unit="Audit"), person(left=day(5))):
        said = department.sync(people=people(row), report=report)
        assert (said.events, said.added, said.erased) == (0, 0, 1)
        assert department.engine.state.learner("ana") is None

    report.append(f"ana,z,Completed,{datetime.now(UTC).isoformat()}")
    department.sync(people=people(person()), report=report)
    assert department.completions("ana") == {("z", day(0))}
    assert department.projects("ana") == {"Sales"}


def test_allocations_end_reopen_and_are_corrected(department):
    def sync(*rows):
        said = department.sync(allocations=[ALLOCATIONS, "zoe,p0,2019-01-01,", *rows])
        return counts(said), department.projects("ana")

    sync("ana,p1,2020-01-01,", "ana,p2,2021-01-01,")
    assert sync("ana,p1,2020-01-01,2024-01-01", "ana,p2,2021-01-01,") == ((0, 1, 0), {"p2"})
    assert sync("ana,p1,2020-02-02,", "ana,p2,2021-01-01,") == ((0, 1, 0), {"p1", "p2"})
    assert sync("ana,p1,2020-02-02,") == ((0, 0, 1), {"p1"})
    assert sync("ana,p1,2020-02-02,", "ana,p2,2021-01-01,") == ((1, 0, 0), {"p1", "p2"})
    assert len(department.facts("ana", Kind.JOINED)) == 2


def test_a_finished_allocation_that_drops_out_of_the_export_stays_in_the_history(department):
    current = "ana,p1,2023-01-01,"
    department.sync(allocations=[ALLOCATIONS, "ana,p1,2020-01-01,2021-01-01", current])
    assert department.sync(allocations=[ALLOCATIONS, current]).events == 0
