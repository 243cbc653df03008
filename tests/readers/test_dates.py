from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from streams.readers import read_events, tables
from trainrec_state.errors import TrainrecError
from trainrec_state.messages import DeadLetter


def completions(*times):
    return "learner_id;training_id;completed_at\n" + "".join(f"L1;T;{time}\n" for time in times)


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-03-23T14:30:00Z",
        "2024-03-23 14:30",
        "2024-03-23 14:30:00 UTC",
        "2024-03-23 20:00:00 +0530",
        "2024/3/23 2:30 pm",
        "2024年3月23日 14:30",
        "23.03.2024 14:30",
        "3/23/24, 2:30\u202fPM",
        "03/23/2024 7:30 AM PDT",
        "23/03/2024 16:30 GMT+2",
        "23-Mar-24 14:30:00",
        "Saturday, 23 March 2024, 2:30 PM",
        "March 23rd, 2024 at 2:30 p.m.",
        "Sat Mar 23 2024 15:30:00 GMT+0100 (Central European Standard Time)",
        "Sat Mar 23 15:30:00 CET 2024",
        "samedi 23 mars 2024, 14:30",
        "sam. 23 mars 2024 à 14h30",
        "Samstag, 23. März 2024, 14:30 Uhr",
        "sábado, 23 de marzo de 2024, 14:30",
        "23-mrt-24 14:30",
        "3/23/2024 10:30 AM America/New York",
        "1711204200",
        "1711204200000",
        "20240323143000",
        "45374.6041666667",
    ],
)
def test_usual_spellings_give_the_same_instant(read, spelling):
    assert read(completions(spelling))[0].at == datetime(2024, 3, 23, 14, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "spelling",
    ["March 2024", "23 March", "14:30", "2024", "0", "31/02/2024", "2024-03-23 14:30 IST"],
)
def test_a_partial_or_impossible_date_is_rejected_not_completed_by_guess(read, spelling):
    assert isinstance(read(completions(spelling))[0], DeadLetter)


def test_a_weekday_is_not_taken_for_a_month_and_a_name_of_two_months_is_rejected(read):
    event, letter = read(completions("mar. 2 avr. 2024", "5 listopada 2024"))
    assert event.at.month == 4
    assert isinstance(letter, DeadLetter)


@pytest.mark.parametrize("note", ["Asia/Kolkata TimeZone", "UTC+05:30", "GMT +0530"])
def test_a_header_may_name_any_zone(read, note):
    [event] = read(f"User,Course,Completion Date ({note})\nL1,T,2024-03-05 14:30\n")
    assert event.at == datetime(2024, 3, 5, 9, tzinfo=UTC)


def test_midnight_and_noon_are_told_apart(read):
    events = read(completions("3/23/24 12:05 AM", "3/23/24 12:05 PM"))
    assert [event.at.hour for event in events] == [0, 12]


def test_the_zone_option_applies_only_to_times_that_name_none(read):
    times = "2024-07-01 12:00", "2024-01-01 12:00", "2024-07-01 12:00 BST", "2024-07-01T12:00Z"
    events = read(completions(*times), timezone=ZoneInfo("Europe/London"))
    assert [event.at.astimezone(UTC).hour for event in events] == [11, 12, 11, 12]


@pytest.mark.parametrize(("last", "month"), [("13/01/2024", 2), ("01/13/2024", 1)])
def test_one_date_at_the_end_of_a_long_file_settles_the_order(read, last, month):
    assert read(completions(*["01/02/2024"] * 1500, last))[0].at.month == month


def test_a_date_column_that_is_not_imported_settles_the_order(read):
    [event] = read("User,Course,Enrolment date,Completed\nL1,T,25/01/2024,01/02/2024\n")
    assert event.at.month == 2


@pytest.mark.parametrize(
    "times", [["01/02/2024"], ["13/01/2024", "01/13/2024", "01/02/2024"], ["24-03-15"]]
)
def test_an_unsettled_order_stops_the_file_before_any_event(tmp_path, times):
    (path := tmp_path / "a.csv").write_text(completions("2024-01-01", *times))
    with pytest.raises(TrainrecError, match=r"a.csv:3: .*--day-first or --month-first"):
        next(read_events(path))


def test_the_option_settles_the_order_and_rejects_dates_that_contradict_it(read):
    event, letter = read(completions("01/02/2024", "13/01/2024"), day_first=False)
    assert event.at.month == 1
    assert "month first" in letter.error


def test_a_stray_ambiguous_date_far_down_an_iso_file_costs_only_its_row(read):
    *events, letter = read(completions(*["2024-01-01"] * 1500, "01/02/2024"))
    assert len(events) == 1500
    assert "--day-first" in letter.error


def test_a_file_of_iso_dates_is_not_read_twice(read, monkeypatch):
    monkeypatch.setattr(tables, "unzipped", lambda file: pytest.fail("opened again"))
    assert len(read(completions(*["2024-01-02"] * 1500))) == 1500
