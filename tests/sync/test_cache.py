from zoneinfo import ZoneInfo

import pytest

from streams.readers import ReadOptions
from streams.readers.aliases import Aliases
from streams.readers.sync import exports
from tests.sync.department import REPORT, Department, counts
from trainrec_state.facts.fact import Kind

ROWS = [REPORT, *(f"learner-{n},fire,Completed,2024-01-{n:02}" for n in range(1, 13))]


@pytest.fixture
def rows_read(monkeypatch):
    read, row_claim = [], exports.row_claim
    monkeypatch.setattr(exports, "row_claim", lambda *row: read.append(row) or row_claim(*row))
    return read


def test_only_changed_learners_and_the_earliest_row_are_read(department, rows_read):
    department.sync(report=ROWS)
    rows_read.clear()
    assert counts(
        department.plan(report=[REPORT, "new,fire,Completed,2024-02-02", *ROWS[1:]]).report
    ) == (1, 0, 0)
    assert {values["learner_id"] for _, values, *_ in rows_read} == {"new", "learner-1"}


@pytest.mark.parametrize(
    "damage", [lambda old: b"", lambda old: old[:-9], lambda old: old[:-1] + b"\1"]
)
def test_a_damaged_cache_is_made_again(department, rows_read, damage):
    department.sync(report=ROWS)
    (cache,) = department.engine.folder.glob("sync/*.cache")
    cache.write_bytes(damage(cache.read_bytes()))
    assert department.sync(report=ROWS).events == 0
    rows_read.clear()
    department.plan(report=ROWS)
    assert len(rows_read) == 1


def test_another_states_cache_misleads_nobody(department, open_engine):
    department.sync(report=ROWS)
    other = Department(open_engine(), department.folder)
    (department.engine.folder / "sync").rename(other.engine.folder / "sync")
    assert other.sync(report=ROWS).added == 12


@pytest.mark.parametrize("named", [{}, {"learner_id": "learner-5"}])
def test_a_change_to_the_facts_is_seen(department, named):
    department.sync(report=ROWS)
    (fact,) = department.facts("learner-5", Kind.COMPLETED)
    department.post("event.retracted", event_id=fact.event_id, **named)
    assert counts(department.sync(report=ROWS)) == (1, 0, 0)


@pytest.mark.parametrize(
    "reading",
    [ReadOptions(timezone=ZoneInfo("Asia/Tokyo")), ReadOptions(aliases=Aliases({}, {"fire": "f"}))],
)
def test_a_change_of_options_is_seen(department, reading):
    department.sync(report=ROWS)
    said = department.sync(report=ROWS, reading=reading)
    assert said.added + said.corrected == 12


def test_a_change_in_the_order_of_dates_is_seen(department):
    rows = [REPORT, "zoe,x,Completed,01/01/2020", "ana,x,Completed,01/02/2024"]
    department.sync(report=[*rows, "ben,x,Completed,23/03/2024"])
    department.sync(report=[*rows, "ben,x,Completed,03/23/2024"])
    assert department.completions("ana") == {("x", "2024-01-02")}


def test_a_title_that_the_catalogue_comes_to_know_is_seen(department):
    rows = ["User ID,Course Title,Completion Date", "zoe,Other,2020-01-01", "ana,Fire,2024-01-01"]
    department.sync(report=rows)
    department.sync(report=rows, trainings=["training_id,title", "t1,Fire"])
    assert department.completions("ana") == {("t1", "2024-01-01")}


def test_the_cache_names_nobody_and_drops_the_erased(department):
    department.sync(report=ROWS)
    (cache,) = department.engine.folder.glob("sync/*.cache")
    assert b"learner" not in (before := cache.read_bytes()) and b"fire" not in before
    department.post("learner.erased", learner_id="learner-5")
    department.sync(report=ROWS)
    assert cache.stat().st_size < len(before)
