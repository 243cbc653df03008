import json
from collections import Counter
from itertools import pairwise

import pytest
from click.testing import CliRunner

from streams.cli import main
from streams.readers import ReadOptions, read_events, read_tables
from streams.simulation.organisation import write_nights, write_organisation
from tests.simulation.test_organisation import contents, rows
from trainrec_state.errors import TrainrecError
from trainrec_state.events import BaseEvent

KEYS = {
    "completions": ("User ID", "Training ID"),
    "people": ("Employee ID",),
    "trainings": ("training_id",),
}


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    return write_nights(tmp_path_factory.mktemp("nights"), 1500, seed=5, nights=8)


def keyed(folder, table):
    found = {tuple(row[key] for key in KEYS[table]): row for row in rows(folder, table)}
    assert len(found) == len(rows(folder, table))
    return found


def changes(nights, table):
    """Each changed row as it was and is, and whether any earlier night had it."""
    seen = set()
    for old, new in pairwise(keyed(night, table) for night in nights):
        seen |= old.keys()
        for key in old | new:
            if old.get(key) != new.get(key):
                yield old.get(key), new.get(key), key in seen


def kinds_of_change(nights, table, status):
    return Counter(
        (old[status] if old else "gone" if seen else "new", new[status] if new else "gone")
        for old, new, seen in changes(nights, table)
    )


def test_the_first_night_holds_the_samples_history(nights, tmp_path):
    write_organisation(tmp_path, 1500, seed=5)
    columns = "User ID", "Training ID", "Completion Date"
    exported = [[row[name] for name in columns] for row in rows(nights[0], "completions")]
    assert exported == [list(row.values()) for row in rows(tmp_path, "completions")]
    latest = {row["learner_id"]: row["project_id"] for row in rows(tmp_path, "allocations")}
    assert {row["Employee ID"]: row["Project"] for row in rows(nights[0], "people")} == latest


@pytest.mark.parametrize("table", KEYS)
def test_about_one_row_in_a_hundred_changes_each_night(nights, table):
    changed = len(list(changes(nights, table))) / (len(nights) - 1)
    assert 0.008 < changed / len(rows(nights[0], table)) < 0.014


def test_completions_come_fail_move_go_and_return(nights):
    assert kinds_of_change(nights, "completions", "Status").keys() >= {
        ("new", "Completed"),
        ("new", "In Progress"),
        ("In Progress", "Completed"),
        ("Completed", "Completed"),
        ("Completed", "Failed"),
        ("Failed", "Completed"),
        ("Completed", "gone"),
        ("gone", "Completed"),
    }
    dates = [[row["Completion Date"] for row in rows(night, "completions")] for night in nights]
    assert len({min(filter(None, own)) for own in dates}) == 1


def test_people_are_hired_move_leave_and_come_back(nights):
    assert kinds_of_change(nights, "people", "Employee Status").keys() >= {
        ("new", "Active"),
        ("Active", "Active"),
        ("Active", "Terminated"),
        ("Active", "gone"),
        ("Terminated", "Active"),
    }


def test_trainings_are_archived_and_sessions_pass(nights):
    kinds = kinds_of_change(nights, "trainings", "status")
    assert kinds.keys() == {("Active", "Archived"), ("Active", "gone")}
    first, last = (
        min(
            row["available_until"]
            for row in rows(night, "trainings")
            if row["available_until"] and row["status"] == "Active"
        )
        for night in (nights[0], nights[-1])
    )
    assert first < "2026-01-07" < last


def test_every_file_is_read_as_its_kind_with_no_row_rejected(nights):
    options = ReadOptions(attributes=("Country",))
    for path in nights[-1].iterdir():
        assert [table.columns.kind for table in read_tables(path, options)] == [path.stem]
        others = [one for one in read_events(path, options) if not isinstance(one, BaseEvent)]
        failed = [row for row in rows(nights[-1], path.stem) if row.get("Status") == "Failed"]
        assert len(others) == len(failed)


@pytest.mark.parametrize("learners", [1, 2, 30])
def test_a_tiny_company_survives_nights_in_which_everything_changes(tmp_path, learners):
    for seed in range(3):
        last = write_nights(tmp_path, learners, seed, nights=10, change=1)[-1]
        assert keyed(last, "completions")


def test_a_shorter_run_replaces_a_longer_one_and_begins_as_it_did(nights, tmp_path):
    write_nights(tmp_path, 20, seed=1, nights=4)
    options = ["--learners=1500", "--seed=5", "--nights=2", "--json", f"--out={tmp_path}"]
    printed = json.loads(CliRunner().invoke(main, ["simulate", *options]).stdout)
    assert printed["nights"] == sorted(map(str, tmp_path.iterdir()))
    assert contents(tmp_path / "night-002") == contents(nights[1])


def test_a_real_export_is_never_overwritten(tmp_path):
    (tmp_path / "night-007").mkdir()
    (tmp_path / "night-007" / "people.csv").write_text("mine")
    with pytest.raises(TrainrecError, match=r"people\.csv exists"):
        write_nights(tmp_path, 20, seed=1, nights=2)
    assert contents(tmp_path / "night-007") == {"people.csv": b"mine"}
