import csv
import io
import json
from datetime import UTC, datetime

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from streams.readers import ReadOptions, Skipped
from streams.readers.payloads import read_payload
from trainrec_state.errors import TrainrecError
from trainrec_state.events import TrainingCompleted
from trainrec_state.facts.fact import Kind, to_fact
from trainrec_state.messages import DeadLetter, Source

HEADER = "learner_id,training_id,completed_at\n"
CLEAN = HEADER + "00123,café,2024-03-23\nL2,sql,2024-02-01\n"
EVENTS = [
    TrainingCompleted(learner_id="00123", training_id="café", at="2024-03-23T00:00:00Z"),
    TrainingCompleted(learner_id="L2", training_id="sql", at="2024-02-01T00:00:00Z"),
]
ALLOCATIONS = "learner_id,project_id,role,started_at,ended_at\n"


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        'Completions, "Q1\nCourse\n\n' + CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace(HEADER, "Learner ID,TRAINING_ID,Completed At\n"),
        CLEAN.replace("00123", '="00123"'),
        "username,courseshortname,courseidnumber,completiondate,grade\n"
        "00123,café,C1,23/03/2024,80\nL2,,sql,01/02/2024,\n",
        "Course Name,Course ID,Email,User ID,Date,Completion Date\n"
        "Coffee,café,a@example.com,00123,2020-01-01,3/23/2024\n"
        "SQL,sql,b@example.com,L2,2020-01-01,2/1/2024\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_events(read, text):
    assert [one for one in read(text) if not getattr(one, "fallback", None)] == EVENTS


def test_rows_that_are_not_completions_are_skipped_with_their_status(read):
    report = (
        "User ID,Status,Training Title,Transcript Status,Transcript Completed Date\n"
        "00123,Active,café,COMPLETED,23/03/2024\nL2,Active,sql,Done here,01/02/2024\n"
        "L3,Active,sql,No Show,02/02/2024\nL4,Active,sql,Not Completed,\nL5,Active,sql,,\n"
    )
    assert read(report, completed_statuses=("done here",)) == [
        *EVENTS,
        Skipped("the status 'no show' is not a completion"),
        Skipped("the status 'not completed' is not a completion"),
        Skipped("no completion date"),
    ]


def test_reasons_for_skipping_stay_few(read):
    rows = "".join(f"L1,sql,2024-01-01,status {n}\n" for n in range(200))
    assert len(set(read(HEADER.replace("\n", ",status\n") + rows))) == 21


@pytest.mark.parametrize(("whole", "part"), [("100", "1"), ("100%", "99%"), ("1", "0.4")])
def test_a_percentage_and_a_zone_in_the_header_are_honoured(read, whole, part):
    done, unfinished = read(
        "Email,Content Name,Percent Completed,Completed (PST/PDT)\n"
        f'a@example.com,SQL,{whole},"7/28/20, 6:30 PM"\nb@example.com,SQL,{part},"1/2/20, 6:30 PM"'
    )
    assert done.at == datetime(2020, 7, 29, 1, 30, tzinfo=UTC)
    assert unfinished.type == "training.started"


@pytest.mark.parametrize(
    ("header", "missing"),
    [
        ("Staff no,Course ID,Completion Date", "learner_id"),
        ("User ID,Course ID,Course Name,Category,Wann", "completed_at"),
        ("Wer,training_id,title,Date", "learner_id"),
        ("Wer,Course ID,Course Name,Wann", "learner_id"),
        ("User ID,Course ID,Project,Start Date,Wann", "completed_at"),
    ],
)
def test_a_report_with_an_unknown_column_is_never_read_as_another_shape(read, header, missing):
    with pytest.raises(TrainrecError, match=rf"file.csv:2: .* --column {missing}=HEADER"):
        read(f"Report\n{header}\na,b,c\n")


def test_mapped_columns_are_read_and_a_mistyped_one_is_an_error(read):
    report = CLEAN.replace("learner_id", "Staff no")
    assert read(report, columns={"learner_id": "staff NO"}) == EVENTS
    assert read(CLEAN, columns={"learner_id": "Staff no"}) == EVENTS
    with pytest.raises(TrainrecError, match="'Stat', which is not a column"):
        read(report, columns={"learner_id": "Staff no", "status": "Stat"})


def test_two_columns_for_one_field_are_an_error(read):
    with pytest.raises(TrainrecError, match="more than one column could be learner_id"):
        read("Learner ID," + CLEAN)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("L9,sql,soon", "completed_at: 'soon' is not a date"),
        ("L9,sql,", "at: Field required"),
        ("L9,sql,2999-01-01", "in the future"),
        (",sql,2024-01-01", "learner_id"),
        ("1.23E+11,sql,2024-01-01", "rounded"),
        ("L9,sql,part two,2024-01-01", "the header has 3 cells and this row 4"),
        ('L9,"sql,2024-01-01', "a quote is never closed"),
        pytest.param("L9,sql," + "x" * 1_000_000, "longer than the limit", id="oversized"),
    ],
)
def test_a_bad_row_costs_only_itself(read, row, cause):
    letter, *rest, last = read(CLEAN.replace(HEADER, f"{HEADER}{row}\n") + "L8,,\n")
    assert rest == EVENTS
    assert cause in letter.error
    assert (letter.source.line, last.source.line) == (2, 5)


def test_a_mended_dead_letter_can_be_sent_again(read):
    [letter] = read(ALLOCATIONS + "L1,P,dev,2024-01-01,soon\n")
    mended = letter.payload.replace("soon", "2024-02-01T00:00:00Z").encode()
    expected = read(ALLOCATIONS + "L1,P,dev,2024-01-01,2024-02-01\n")
    assert read_payload(mended, Source(), ReadOptions()) == expected
    assert [(one.project_id, one.ended_project_id) for one in expected] == [
        ("P", None),
        (None, "P"),
    ]


def test_an_allocation_that_ends_as_it_starts_does_not_stay_open(read):
    facts = sorted(map(to_fact, read(ALLOCATIONS + "L1,P,,2024-01-01,2024-01-01\n")))
    assert [fact.kind for fact in facts] == [Kind.JOINED, Kind.LEFT]


def test_a_distant_end_leaves_the_allocation_open_and_a_reversed_one_is_rejected(read):
    start, planned, letter = read(
        ALLOCATIONS + "L1,P,,2024-01-01,9999-12-31\nL2,P,,2024-02-01,2024-01-01\n"
    )
    assert start.project_id == "P"
    assert isinstance(planned, Skipped)
    assert letter.error == "the allocation ends before it starts"


def test_the_later_of_two_catalogue_rows_is_stamped_later(read):
    imported_at = datetime(2024, 1, 1, tzinfo=UTC)
    first, second = read("training_id,title\nT,old\nT,new\n", imported_at=imported_at)
    assert imported_at == first.at < second.at


def test_a_catalogue_may_have_a_date_column(read):
    assert read("training_id,title,date\nT,SQL,2024-01-01\n")[0].title == "SQL"


def test_catalogue_cells_are_read_as_lists_numbers_and_flags(read):
    one, two, total, note = read(
        "training_id;title;skills;duration_minutes;valid_for_days;retired\n"
        'T1;"Two\nlines";a | b|;90,5;1.095;Yes\nT2;NULL;-;1.200;;\nTotal;;;1290,5;;\nPage 1 of 1\n'
    )
    assert (one.title, one.skills, one.retired) == ("Two\nlines", ["a", "b"], True)
    assert (one.duration_minutes, one.valid_for_days, two.duration_minutes) == (90.5, 1095, 1200)
    assert two.title is two.skills is None
    assert isinstance(total, Skipped)
    assert note.source.line == 6


def test_a_duration_that_could_be_read_two_ways_is_rejected(read):
    [letter] = read('training_id,duration_minutes\nT1,"1,200"\n')
    assert "1200 or 1.200" in letter.error


def test_scores_may_be_percentages_or_have_a_decimal_comma(read):
    rows = "".join(f"L1;q;{score};a|b;2024-01-01\n" for score in ("0,125", "50%", "85"))
    low, half, letter = read("learner_id;question_id;score;skills;at\n" + rows)
    assert (low.score, half.score, half.skills) == (0.125, 0.5, ["a", "b"])
    assert json.loads(letter.payload)["score"] == 85


def test_every_sheet_with_known_columns_is_read(read):
    header = ["User ID", "Course", "Completion Date"]
    *events, numbered, letter, cover = read(
        workbook(
            [["Cover"]],
            [[], ["Report"], header, ["00123", "café", datetime(2024, 3, 23)]],
            [[], header, ["L2", "sql", "01/02/2024"], [7, 8, "13/02/2024"], ["L3", "sql", "x"]],
        ),
        "report.xlsx",
    )
    assert events == EVENTS
    assert (numbered.learner_id, numbered.training_id) == ("7", "8")
    assert str(letter.source).endswith("report.xlsx[Sheet3]:5")
    assert isinstance(cover, Skipped)


@pytest.mark.parametrize("column", [0, 1, 2])
@pytest.mark.parametrize("name", ["catalogue.xlsx", "catalogue.csv"])
def test_a_failed_formula_neither_clears_a_field_nor_becomes_its_value(read, name, column):
    rows = [["training_id", "title", "valid_for_days"], ["a", "A", "30"], ["b", "B", "365"]]
    rows[2][column] = "#REF!"
    text = "".join(",".join(row) + "\n" for row in rows)
    sound, letter = read(workbook(rows) if name.endswith("xlsx") else text, name)
    assert sound.valid_for_days == 30
    assert letter.error == f"{rows[0][column]}: a spreadsheet's formula failed with #REF!"


def test_the_padding_of_a_fixed_width_export_is_no_part_of_an_id(read):
    assert read(CLEAN.replace(",", "\0\0,")) == EVENTS


def test_a_damaged_spreadsheet_is_one_clear_error(read):
    with pytest.raises(TrainrecError, match="cannot be read as a spreadsheet"):
        read(workbook([["a"]])[:-100], "report.xlsx")


SEEDED = settings(
    derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
IDS = st.text('ab0,;|"\né', min_size=1, max_size=6).map("L{}x".format)


@SEEDED
@given(st.lists(st.tuples(IDS, IDS), max_size=5), st.sampled_from(",;\t|"))
def test_ids_survive_any_separator_and_quoting(read, pairs, separator):
    writer = csv.writer(text := io.StringIO(), delimiter=separator)
    writer.writerows([HEADER.strip().split(","), *([*pair, "2024-01-01"] for pair in pairs)])
    assert [(one.learner_id, one.training_id) for one in read(text.getvalue())] == pairs


@SEEDED
@given(st.lists(st.text('1a,"/-: \0', max_size=12), max_size=6))
def test_rubbish_between_rows_never_raises_or_hides_the_last_row(read, lines):
    outcomes = read(HEADER + "\n".join([*lines, "L2,sql,2024-02-01"]))
    assert outcomes[-1] == EVENTS[1]
    assert all(isinstance(outcome, DeadLetter) for outcome in outcomes[:-1])
