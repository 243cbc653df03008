from datetime import UTC, datetime, timedelta

import pytest

from streams.admission import Rejected, admit
from streams.readers.aliases import Aliases

NOW = datetime.now(UTC)
TODAY = str(NOW.date())
NEXT_WEEK = str((NOW + timedelta(days=7)).date())
JOINS, LEAVES = "project.changed", "learner.deactivated"


def test_an_hr_export_gives_a_profile_and_a_project_and_stores_no_other_column(read):
    joined, still_there, profile = read(
        "Employee #,First Name,Last Name,Work Email,Locale,Manager,Manager ID,Department,"
        "Job Title,Hire Date,Cost Centre,Salary\n"
        "7,Learner,7,l7@example.com,fr,Learner 9,9.0,Sales,Rep,2020-03-23,C1,50000\n",
        attributes=("cost centre",),
        aliases=Aliases(learners={"9": "L9"}),
    )
    assert profile.model_dump(exclude={"at", "type", "fields"}, exclude_none=True) == {
        "learner_id": "7",
        "name": "Learner 7",
        "email": "l7@example.com",
        "language": "fr",
        "manager_id": "L9",
        "attributes": {"department": "Sales", "cost_centre": "C1"},
    }
    assert (joined.project_id, joined.role, joined.at.year) == ("Sales", "Rep", 2020)
    assert (still_there.project_id, still_there.undated, still_there.primary) == (
        "Sales",
        True,
        True,
    )


def test_a_profile_names_the_tables_columns_even_where_a_cell_is_empty(read):
    [profile] = read("learner_id,email,Country\nL1,,\n", attributes=("Country",))
    assert (profile.fields, profile.fallback) == (["email", "attributes.country"], None)


def test_an_attribute_that_is_no_column_is_reported(read):
    notices = []
    read("learner_id,name\nL1,Learner 1\n", attributes=("Site",), on_notice=notices.append)
    assert "'Site', which is not a column" in notices[0]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (",,Active", [(JOINS, TODAY)]),
        (f"{NEXT_WEEK},,Inactive", [(JOINS, NEXT_WEEK)]),
        ("2020-01-01,2024-01-01,", [(JOINS, "2020-01-01"), (LEAVES, "2024-01-01")]),
        (f",{NEXT_WEEK},Active", [(JOINS, TODAY), (LEAVES, NEXT_WEEK)]),
        ("2020-01-01,,Terminated", [(JOINS, "2020-01-01"), (LEAVES, TODAY)]),
        (",2024-01-01,", [(LEAVES, "2024-01-01")]),
        (",,Inactive", [(LEAVES, TODAY)]),
        ("2020-01-01,2022-01-01,Active", [(JOINS, "2020-01-01")]),
        ("2023-01-01,2022-01-01,", [(JOINS, "2023-01-01")]),
        ("2020-01-01,9999-12-31,On leave", [(JOINS, "2020-01-01")]),
        ("1969-01-01,1900-01-01,", [(JOINS, "1971-01-01")]),
    ],
)
def test_dates_and_status_say_when_a_person_joins_and_leaves(read, cells, expected):
    text = f"learner_id,project_id,Hire Date,left_at,Status\nL1,P,{cells}\n"
    *events, profile = read(text, imported_at=NOW)
    tonight = [event.type for event in events if event.undated]
    has_left = any(kind == LEAVES and day <= TODAY for kind, day in expected)
    assert [(one.type, str(one.at.date())) for one in events if not one.undated] == [
        one for one in expected if one[1] != TODAY
    ]
    assert tonight == ([LEAVES] if has_left else [] if expected[0][1] > TODAY else [JOINS])
    assert bool(profile.active) != has_left


@pytest.mark.parametrize(("header", "leaver"), [("Active", "L2"), ("Suspended", "L1")])
def test_the_header_says_what_a_yes_means(read, header, leaver):
    events = read(f"learner_id,name,{header}\nL1,Learner 1,yes\nL2,Learner 2,no\n")
    assert [event.learner_id for event in events if event.type == LEAVES] == [leaver]


def test_a_bad_date_or_a_footnote_gives_no_profile(read):
    bad, note = read("learner_id,name,left_at\nL1,Learner 1,soon\nExported on 5 March 2024,,\n")
    assert "left_at: 'soon'" in bad.error
    assert note.source.line == 3


def test_allocations_with_a_manager_are_still_allocations(read):
    events = read("learner_id,project_id,started_at,ended_at,Manager\nL1,P,2024-01-01,,L2\n")
    assert [event.type for event in events] == [JOINS]


@pytest.mark.parametrize(
    ("event_type", "days"), [(JOINS, 400), (LEAVES, 400), ("training.started", 7)]
)
def test_only_a_move_or_a_leaving_may_be_planned_and_only_a_year_ahead(event_type, days):
    fields = {"type": event_type, "learner_id": "L1", "project_id": "P", "training_id": "T"}
    with pytest.raises(Rejected, match="in the future"):
        admit(fields | {"at": NOW + timedelta(days=days)})
