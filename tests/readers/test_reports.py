import json
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner

from streams.cli import main
from streams.readers import Progress, ReadOptions, Skipped, read_tables
from streams.readers.aliases import Aliases
from trainrec_state.errors import TrainrecError

NOW = datetime(2025, 1, 1, tzinfo=UTC)
DAY = "2024-03-05"


def who(outcomes, event_type="training.completed"):
    return [one.learner_id for one in outcomes if getattr(one, "type", None) == event_type]


def report(headers, *rows):
    lines = (f"L{number},T,{row}\n" for number, row in enumerate(rows, 1))
    return f"User ID,Course ID,{headers}\n{''.join(lines)}"


def convert(tmp_path, *options, **files):
    for name, text in files.items():
        (tmp_path / f"{name}.csv").write_text(text)
    paths = [str(tmp_path / f"{name}.csv") for name in files]
    result = CliRunner().invoke(main, ["convert", *paths, *options])
    return result, [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize(
    ("headers", "finished", "unfinished"),
    [
        ("Completion Status ID", "ONLINE_COMPLETE", "ONLINE_INCOMPLETE"),
        ("Status", "Course Passed", "Completed pending review"),
        ("Status", "Waived", "Not completed"),
        ("Status,Completed", "Active,Yes", "Active,No"),
        ("Status,Is Completed", "Suspended,1", "Active,0"),
        ("Course Status,Learning Status", "Published,Completed", "Published,Withdrawn"),
        ("Enrollment Status,Completion Status", "Enrolled,Completed", "Enrolled,Not started"),
        ("Completion Status,Success Status", "completed,unknown", "completed,failed"),
        ("Status,Grade,Attendance Status", "Completed,Pass,", "Completed,,No show"),
        ("Payment Status,Progress", "Pending,100", "Completed,0"),
        ("Result", "Pass", "Withdrawn"),
        ("Stage", "Completed", "Failed"),
        ("Module,Status", ",Completed", "Part 1,Completed"),
    ],
)
def test_only_the_finished_row_is_a_completion(read, headers, finished, unfinished):
    text = report(f"{headers},Completion Date", f"{finished},{DAY}", f"{unfinished},{DAY}")
    assert who(read(text)) == ["L1"]


@pytest.mark.parametrize(
    ("header", "status"), [("Status", "Active"), ("Enrolment Status", "Enrolled")]
)
def test_a_status_that_is_not_the_learnings_is_named_and_drops_nothing(read, header, status):
    said = []
    text = report(f"{header},Completion Date,Room", f"{status},{DAY},1", f"{status},,2")
    assert who(read(text, on_columns=said.append)) == ["L1"]
    [columns] = said
    assert (columns.kind, columns.used["completed_at"]) == ("completions", "Completion Date")
    assert (columns.ignored, columns.unused_statuses) == ((header, "Room"), (header,))


def test_a_failure_far_below_a_thousand_active_rows_is_no_completion(read):
    text = report("Status,Completion Date", *["Active,"] * 1200, f"Failed,{DAY}", f"Passed,{DAY}")
    assert who(read(text)) == ["L1202"]


def test_a_column_of_dates_beats_a_better_name_that_holds_none_but_not_an_empty_one(read):
    assert who(read(report("Completed,Date", f"Yes,{DAY}", f"No,{DAY}"))) == ["L1"]
    assert who(read(report("Completion Date,Date", f",{DAY}"))) == []


def test_a_start_is_dated_by_the_first_date_that_the_row_has(read):
    rows = f"In progress,{DAY},2024-01-01,", f"Enrolled,,{DAY},", "Registered,,never,"
    text = report("Status,Start Date,Enrolment Date,Completion Date", *rows)
    events = read(text, imported_at=NOW)
    assert who(events, "training.started") == ["L1", "L2", "L3"]
    assert [str(event.at.date()) for event in events] == [DAY, DAY, "2025-01-01"]


def test_a_finished_row_with_no_date_is_rejected_and_an_exempt_one_is_not(read):
    letter, exempt = read(report("Status,Completion Date", "Passed,", "Exempt,"), imported_at=NOW)
    assert letter.error == "Completion Date: a finished row has no date"
    assert (exempt.type, exempt.at) == ("training.completed", NOW)


def test_a_total_does_not_set_the_scale_of_percentages(read):
    text = report("Progress,Completion Date", f"1,{DAY}", f"1,{DAY}", f"0,{DAY}") + "Total,,2,\n"
    assert who(read(text)) == ["L1", "L2"]


def test_a_column_can_be_ignored(read):
    text = report("Module,Completion Date", f"Part 1,{DAY}")
    assert "--ignore-column 'Module'" in read(text)[0].reason
    assert who(read(text, ignored_columns=("module",))) == ["L1"]


def test_a_report_about_one_training_needs_it_named(read):
    rows = f"l1@example.com,Not completed,{DAY}\nl2@example.com,Completed,\n"
    text = f"Email,Quiz,Course complete\n{rows}"
    with pytest.raises(TrainrecError, match="--training ID"):
        read(text)
    event, unfinished = read(text, training_id="T")
    assert (event.learner_id, event.training_id) == ("l1@example.com", "T")
    assert isinstance(unfinished, Skipped)


def test_names_and_titles_are_given_once_and_as_fallbacks(read):
    row = f"Safety,Learner,1,l1@example.com,{DAY}"
    text = "User ID,Course ID,Course Name,First Name,Last Name,Email,Completion Date\n"
    _, title, profile, _ = read(text + f"L1,T,{row}\n" * 2)
    assert (title.title, title.fields, title.fallback) == ("Safety", ["title"], True)
    assert (profile.name, profile.email) == ("Learner 1", "l1@example.com")
    assert (profile.fields, profile.fallback) == (["name", "email"], True)


def test_a_name_that_changes_from_row_to_row_is_not_the_learners(read):
    text = f"User ID,Course ID,Name,Completion Date\nL1,A,Safety,{DAY}\nL1,B,Privacy,{DAY}\n"
    assert who(read(text), "learner.upserted") == []


def test_titles_are_matched_with_a_catalogue_whichever_file_comes_first(tmp_path):
    rows = "".join(f"L1,{title},{DAY}\n" for title in ("fire  SAFETY", "Privacy", "Intro", "Other"))
    result, events = convert(
        tmp_path,
        report=f"User ID,Course Title,Completion Date\n{rows}",
        catalogue="training_id,title,course_id\n"
        "F,Fire Safety,\nP1,Privacy,P\nP2,Privacy,P\nA,Intro,\nB,Intro,\n",
    )
    assert [one["training_id"] for one in events if "learner_id" in one] == ["F", "P1", "Other"]
    assert "report.csv:4: the title 'Intro' belongs to 'A' and 'B'" in result.stderr
    assert "no training titled 'Other'" in result.stderr


def test_a_course_with_no_code_goes_by_its_title(read):
    text = f"User ID,Course Code,Course Name,Completion Date\nL1,A,One,{DAY}\nL1,,Two,{DAY}\n"
    assert read(text, trainings_titled=lambda title: ["B"])[-1].training_id == "B"


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        (report("Name,Status,Completion Date", f"Learner 1,Klaar,{DAY}"), "--completed-status"),
        (report("Completion Date", "soon"), "line 2"),
        (report("Completion Date", ""), "--column"),
        (report("Completion Date"), "no rows"),
    ],
)
def test_a_file_with_no_event_fails_and_names_a_remedy(tmp_path, text, remedy):
    result, _ = convert(tmp_path, report=text)
    assert result.exit_code == 1
    assert remedy in result.stderr.partition("gives no event")[2]


def test_the_columns_are_given_as_json_too(tmp_path):
    result, _ = convert(tmp_path, "--json", report=report("Completion Date", DAY))
    assert json.loads(result.stderr)["tables"][0]["used"]["learner_id"] == "User ID"


def test_rows_that_give_no_event_keep_their_typed_values(tmp_path):
    rows = f"Failed,{DAY}", "Not started,", "Passed,soon"
    (path := tmp_path / "a.csv").write_text(report("Status,Completion Date", *rows))
    options = ReadOptions(aliases=Aliases(learners={"L1": "E1"}))
    [(kind, rows)] = [(one.columns.kind, list(one.rows)) for one in read_tables(path, options)]
    assert kind == "completions"
    assert [(row.line, row.values["learner_id"], row.values["progress"]) for row in rows] == [
        (2, "E1", Progress.FAILED),
        (3, "L2", Progress.UNFINISHED),
        (4, "L3", Progress.COMPLETED),
    ]
    assert rows[0].values["completed_at"] == datetime(2024, 3, 5, tzinfo=UTC)
    assert "'soon' is not a date" in rows[2].outcomes[0].error


@pytest.mark.parametrize(
    ("header", "advice"),
    [
        ("Number,Summary,Link", "trainings, give --column training_id="),
        ("Badge,First Name,Last Name,Department", "people, give --column learner_id="),
        ("name,effect,trainings", "rules, give --column rule_id="),
        ("learner_id,question_id,mark,at", "answers, give --column score="),
        ("learner_id,project_id,Begin,Fin", "allocations, give --column started_at="),
        ("User ID,Name,Department,Schulung,Wann", "completions, give --column training_id="),
    ],
)
def test_an_error_advises_for_the_kind_of_table_that_the_file_resembles(read, header, advice):
    with pytest.raises(TrainrecError, match=advice):
        read(f"{header}\n")


def test_titles_are_matched_with_the_catalogue_of_an_earlier_run(tmp_path):
    files = {
        "catalogue.csv": "training_id,title\nF,Fire Safety\n",
        "report.csv": f"User ID,Course Title,Completion Date\nL1,Fire Safety,{DAY}\n",
        "by-id.csv": f"learner_id,training_id,completed_at\nL1,F,{DAY}\n",
    }
    for name, text in files.items():
        (path := tmp_path / name).write_text(text)
        result = CliRunner().invoke(main, ["run", str(path), "--state", str(tmp_path / "state")])
    assert "0 applied, 1 repeated" in result.stdout
