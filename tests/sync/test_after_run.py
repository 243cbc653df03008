"""The user who loaded the same files with `trainrec run`, whose events have no source."""

import pytest

from tests.sync.department import ALLOCATIONS, PEOPLE, REPORT, counts, day

STEADY = [f"L{number},fire,Completed,{day(-900 + 100 * number)}" for number in range(9)]
YEARLY = {
    "trainings": ["training_id,valid_for_days", "fire,365"],
    "rules": ["rule_id,effect,training_ids,audience", "safety,require,fire,project=Depot"],
    "people": [
        PEOPLE,
        *(f"{one},Some One,Depot,2020-01-01," for one in ("ana", "ben", "cy", "di")),
    ],
}


def report(*rows):
    return [REPORT, *STEADY, *rows]


FIRST = report(*(f"{one},fire,Completed,{day(-200)}" for one in ("ana", "ben", "cy", "di")))
SECOND = report(
    f"ana,fire,Failed,{day(-200)}",
    f"ben,fire,Completed,{day(-565)}",
    f"di,fire,Completed,{day(-150)}",
)


def test_the_same_files_change_nothing_but_their_owner(department):
    allocations = [ALLOCATIONS, "ana,p,2021-01-01,2022-01-01"]
    department.run(report=FIRST, allocations=allocations, **YEARLY)
    plan = department.plan(report=FIRST, allocations=allocations, **YEARLY)
    assert counts(plan.report) == (0, 0, 0) and not plan.is_first_import
    assert [one.adopted for one in plan.report.changes] == [13, 1, 1, 1, 4]


@pytest.mark.parametrize("syncs_old_files_first", [True, False])
def test_corrections_work_from_the_first_sync_and_can_be_taken_back(
    department, syncs_old_files_first
):
    department.run(report=FIRST, **YEARLY)
    if syncs_old_files_first:
        department.sync(report=FIRST, **YEARLY)
    assert counts(department.sync(report=SECOND, **YEARLY)) == (0, 2, 2)
    assert department.obligations() == {("ana", "fire"), ("ben", "fire"), ("cy", "fire")}
    assert department.completions("di") == {("fire", day(-150))}
    department.sync(report=FIRST, **YEARLY)
    assert department.obligations() == set()
    assert department.completions("di") == department.completions("ana") == {("fire", day(-200))}


def test_an_earlier_date_replaces_the_one_that_came_with_no_id(department):
    department.run(report=FIRST, **YEARLY)
    department.sync(report=[*FIRST[:-1], f"di,fire,Completed,{day(-210)}"], **YEARLY)
    assert department.obligations() == set()
    assert department.completions("di") == {("fire", day(-210))}


def test_starts_and_answers_that_came_with_no_id_can_go(department):
    answers = ["learner_id,question_id,score,at", f"ana,q,1,{day(-9)}", f"ana,r,1,{day(-5)}"]
    files = {"report": [*FIRST, "ana,lift,In progress,"], "answers": answers}
    department.run(**files)
    assert counts(department.sync(**files)) == (0, 0, 0)
    assert (ana := department.engine.learner("ana")).started and ana.answers == 2
    assert counts(department.sync(report=FIRST, answers=answers[:-1])) == (0, 0, 2)
    assert not (ana := department.engine.learner("ana")).started and ana.answers == 1


def test_rows_with_event_ids_are_corrected_exactly(department):
    steady = ["event_id,learner_id,training_id,completed_at"]
    steady += [f"e{year},zoe,fire,{year}-01-01" for year in range(2020, 2026)]
    department.run(report=[*steady, "a,ana,fire,2024-05-01", "b,ben,fire,2024-05-01"])
    assert counts(department.sync(report=[*steady, "a,ana,fire,2023-05-01"])) == (0, 1, 1)
    assert department.completions("ana") == {("fire", "2023-05-01")}
    assert department.completions("ben") == set()


def test_what_cannot_have_come_from_the_files_is_left(department):
    department.run(report=FIRST)
    for training, date, more in (
        ("fire", day(-300), {"id": "fd41c918-b88b-4b20-a0a5-a4c32391aaa0"}),
        ("fire", day(-1), {}),
        ("from-another-lms", day(-300), {}),
    ):
        department.post("training.completed", date, learner_id="eve", training_id=training, **more)
    assert department.sync(report=FIRST).removed == 0
    assert len(department.completions("eve")) == 3


def test_a_first_sync_of_other_files_takes_over_nothing(department):
    department.post("training.completed", day(-300), learner_id="ana", training_id="fire")
    department.post("training.completed", day(-300), learner_id="eve", training_id="fire")
    assert department.sync(report=SECOND).removed == 0
    assert department.completions("ana") == department.completions("eve") != set()


def test_people_and_trainings_that_have_gone_since_the_run_are_removed(department):
    trainings = ["training_id,title", "a,A", "b,B", "c,C"]
    department.run(people=YEARLY["people"], trainings=trainings)
    department.post("learner.upserted", day(-1), learner_id="api", name="A")
    department.post("training.upserted", day(-1), training_id="api", title="A")
    assert counts(department.sync(people=YEARLY["people"][:-1], trainings=trainings[:-1])) == (
        0,
        0,
        2,
    )
    assert department.is_active("api") and not department.is_active("di")
    versions = department.engine.reports.catalog.versions
    assert [name for name, one in versions.items() if one.retired] == ["c"]


def test_an_hr_export_that_was_read_as_allocations_still_moves_people(department):
    department.post("project.changed", "2020-01-01", learner_id="ana", project_id="Sales")
    department.sync(people=YEARLY["people"])
    assert department.projects("ana") == {"Depot"}


def test_allocations_are_ended_and_reopened(department):
    steady = [ALLOCATIONS, *(f"L{number},p,202{number}-01-01," for number in range(5))]
    department.run(allocations=[*steady, "ana,p,2021-01-01,", "ben,p,2021-01-01,2022-01-01"])
    department.sync(allocations=[*steady, "ben,p,2021-01-01,"])
    assert (department.projects("ana"), department.projects("ben")) == (set(), {"p"})
