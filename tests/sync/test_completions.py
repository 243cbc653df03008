import json

import pytest

from tests.sync.department import REPORT, counts, day
from trainrec_state.facts.fact import Kind

OLDEST = "zoe,fire,Completed,2020-01-01"
WITH_IDS = "event_id,learner_id,training_id,completed_at"


def report(*rows):
    return [REPORT, OLDEST, *rows]


def done(learner, training="fire", date="2024-05-01"):
    return f"{learner},{training},Completed,{date}"


def test_failed_redated_and_removed_completions_are_all_due_again(department):
    catalogue = {
        "trainings": ["training_id,valid_for_days", "fire,365"],
        "rules": ["rule_id,effect,training_ids", "safety,require,fire"],
        "people": ["learner_id,name", "ana,A", "ben,B", "cy,C"],
    }
    first = [done(one, date=day(-100)) for one in ("ana", "ben", "cy")]
    department.sync(report=report(*first), **catalogue)
    assert department.obligations() == {("zoe", "fire")}

    second = [f"ana,fire,Failed,{day(-100)}", done("ben", date=day(-465))]
    assert counts(department.sync(report=report(*second), **catalogue)) == (0, 1, 2)
    assert department.obligations() == {(one, "fire") for one in ("ana", "ben", "cy", "zoe")}
    assert department.completions("ben") == {("fire", day(-465))}


def test_a_completion_counts_again_each_time_it_returns(department):
    for _ in range(3):
        assert department.sync(report=report(done("ana"))).added
        assert department.completions("ana") == {("fire", "2024-05-01")}
        assert counts(department.sync(report=report())) == (0, 0, 1)
        assert department.completions("ana") == set()


def test_removing_a_renewal_keeps_the_first_completion(department):
    department.sync(report=report(done("ana", date="2023-05-01"), done("ana")))
    department.sync(report=report(done("ana", date="2023-05-01")))
    assert department.completions("ana") == {("fire", "2023-05-01")}


@pytest.mark.parametrize("date", ["2023-01-01", "2025-01-01"])
def test_a_date_is_corrected_under_the_same_event_id(department, date):
    department.sync(report=[WITH_IDS, "e0,ben,fire,2021-01-01", "e1,ana,fire,2024-05-01"])
    assert counts(department.sync(report=[WITH_IDS, f"e1,ana,fire,{date}"])) == (0, 1, 0)
    assert department.completions("ana") == {("fire", date)}


def test_a_report_of_recent_months_leaves_older_completions(department):
    department.sync(report=report(done("ana", date="2021-01-01"), done("ben")))
    assert counts(department.sync(report=[REPORT, done("ben"), "ana,fire,Failed,2025-01-01"])) == (
        0,
        0,
        0,
    )
    assert department.completions("ana") == {("fire", "2021-01-01")}

    # Once the report reaches back that far again, it speaks for them too.
    assert department.sync(report=report(done("ben"), "ana,fire,Failed,2025-01-01")).removed == 1
    assert department.completions("ana") == set()


def test_the_earliest_completion_of_a_whole_history_can_be_corrected(department):
    department.sync(report=report(done("ana")))
    department.sync(report=[REPORT, "zoe,fire,Failed,", done("ana")])
    assert department.completions("zoe") == set()


def test_rows_in_progress_are_added_once_and_go_away(department):
    rows = "ana,fire,In progress,", "ben,fire,In progress,"
    department.sync(report=report(*rows))
    assert department.started("ana") == department.started("ben") == {"fire"}
    assert counts(department.sync(report=report(done("ana")))) == (0, 1, 1)
    assert department.started("ana") == department.started("ben") == set()


@pytest.mark.parametrize(
    "row",
    [
        "ana,fire,Completed,soon",
        "ana,fire,Completed,",
        "ana,fire,Gedaan,2024-05-01",
        "ana,,Completed,2024-05-01",
        ",fire,Completed,2024-05-01",
        'ana,"fire,Completed,2024-05-01',
        "Dr,ana,fire,Completed,2024-05-01",
    ],
)
def test_an_unreadable_row_is_not_gone_and_is_reported_every_night(department, row):
    department.sync(report=report(done("ana"), done("ben", "lifting")))
    for removed in (1, 0):
        said = department.sync(report=report(row))
        assert said.removed == removed
        assert said.rejected + sum(said.skipped.values()) == 1
    assert department.completions("ana") == {("fire", "2024-05-01")}
    assert department.sync(report=report()).removed == 1


def test_a_footnote_holds_nothing_back(department):
    department.sync(report=report(done("ana")))
    assert department.sync(report=report("Made by the LMS at midnight,,,", "Total: 1")).removed == 1


def test_with_an_unreadable_file_nothing_counts_as_gone(department):
    department.sync(one=report(), other=[REPORT, done("ana")])
    for broken in ("", "nothing,known\n1,2\n"):
        said = department.sync(one=report(done("ben")), other=broken)
        assert said.removed == 0 and "other.csv" in said.errors[0]
    assert department.completions("ana") == department.completions("ben") != set()


def test_a_report_with_only_its_header_removes_no_completion_and_is_remarked_on(department):
    department.sync(report=report(done("ana")))
    said = department.sync(report=[REPORT])
    assert said.removed == 0 and "lists nobody" in said.notices[0]


def test_a_report_that_gives_nothing_says_why_every_night(department):
    for _ in range(2):
        (error,) = department.sync(report=[REPORT, "ana,fire,Failed,2024-05-01"]).errors
        assert "gives no event" in error and "'failed'" in error


def test_other_sources_and_the_api_are_left_alone(department):
    department.sync(report=report(done("ana"), done("ben"), done("cy")))
    department.sync(source="moodle", report=report(done("ana")))
    department.post("training.completed", "2024-05-01", learner_id="ben", training_id="fire")
    department.post("training.completed", "2023-01-01", learner_id="cy", training_id="fire", id="s")
    assert department.sync(report=report()).removed == 3
    assert (
        department.completions("ana") == department.completions("ben") == {("fire", "2024-05-01")}
    )
    assert department.completions("cy") == {("fire", "2023-01-01")}


def test_a_retraction_through_the_api_is_not_fought(department):
    department.sync(report=report(done("ana")))
    department.post("event.retracted", learner_id="ana", training_id="fire")
    assert department.sync(report=report(done("ana"))).events == 0


@pytest.mark.parametrize(
    ("held", "gone", "stops"), [(30, 20, False), (30, 21, True), (299, 30, False), (299, 31, True)]
)
def test_it_stops_before_removing_over_twenty_rows_and_a_tenth(department, held, gone, stops):
    rows = [done(f"L{number}") for number in range(held)]
    department.sync(report=report(*rows))
    assert bool(department.sync(report=report(*rows[gone:])).stopped) == stops
    assert bool(department.completions("L0")) == stops
    department.sync(report=report(*rows[gone:]), force=True)
    assert not department.completions("L0")


def test_answers_are_corrected_and_never_doubled(department):
    header, first = "learner_id,question_id,score,at", "zoe,q0,1,2020-01-01"
    department.run(answers=[header, first])
    department.sync(answers=[header, first, "ana,q1,0.2,2024-05-01", "ana,q2,1,2024-05-01"])
    assert counts(department.sync(answers=[header, first, "ana,q1,0.9,2024-05-01"])) == (0, 1, 1)
    assert [one.value for one in department.facts("ana", Kind.ANSWERED)] == [0.9]
    assert department.engine.learner("zoe").answers == 1


def test_another_spelling_of_an_id_is_no_difference(department):
    department.sync(report=report(done("Ana@Example.com", "se\u0301curite\u0301")))
    assert department.sync(report=report(done("ana@example.com", "sécurité"))).events == 0


def test_names_and_titles_in_a_report_are_sent_once(department):
    header = "User ID,Full Name,Course ID,Course Title,Completion Date"
    for name, title in (("Ana A", "Fire"), ("Ana B", "Fire safety")):
        department.sync(report=[header, f"ana,{name},t1,{title},2024-05-01"])
        assert department.engine.learner("ana").profile.name == name
        assert department.engine.reports.catalog.title("t1") == title


def test_json_events_are_added_once_and_never_removed(department, tmp_path):
    common = {"at": "2024-01-01T00:00:00Z"}
    events = [
        common | {"type": "training.completed", "learner_id": "ana", "training_id": "x"},
        common | {"type": "project.upserted", "project_id": "p", "mandatory": ["x"]},
        common | {"type": "event.retracted", "event_id": "e"},
        common | {"type": "learner.erased", "learner_id": "old"},
    ]
    (path := tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, events)))
    assert department.sync(files=[path], report=report()).added == 5
    assert department.sync(report=report()).events == 0
    assert department.completions("ana") == {("x", "2024-01-01")}
