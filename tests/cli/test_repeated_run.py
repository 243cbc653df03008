"""A run that passes over known rows must end as one that reads them all."""

import json
from pathlib import Path

import pytest

from streams.readers import json_files, rows
from streams.readers.repeats import Repeats
from tests.readers.test_xapi import HALF, statement
from tests.sample_events import completed, erased, retracted, training
from trainrec_state.engine import Engine
from trainrec_state.store.database import APPLIED_ROWS

REPORT = """Employee ID,Name,Course,Status,Completion Date
L1,Ana,Intro,Completed,01/02/2024 10:00
L1,Ana,Next,Completed,03/02/2024 10:00
L1,Ana,Last,Not started,
L1,Ana,Side,In progress,
L2,Ben,Next,Completed,04/02/2024 10:00
L2,Ben,Intro,Completed,05/02/2024 10:00
L2,Ben,Last,Completed,soon
"""
ANSWER = statement("answered", "cmi.interaction", HALF)
LINES = [completed("L3", "A", 1, id="e1"), completed("L1", "B", 2), "{", ANSWER]
LINES += [ANSWER | {"id": "again"}, statement("completed", "", id="untyped")]
FILES = "report.csv", "events.jsonl"


@pytest.fixture
def run(trainrec, save, digest, monkeypatch):
    """Runs on a state that remembers rows and on one that does not, and compares the two."""
    Path("report.csv").write_text(REPORT)
    save("events.jsonl", LINES)

    def summary(state, arguments):
        order = () if "--month-first" in arguments else ("--day-first",)
        options = "--state", state, "--json", "--method", "next-frequent", *order
        return json.loads(trainrec("run", *arguments, *options).stdout)

    def run(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(Repeats, "save", lambda _: None)
            expected = summary("plain", arguments)
        assert summary("state", arguments) == expected
        assert digest("state") == digest("plain")
        return expected

    run(*FILES)
    return run


def test_only_rows_that_could_mean_something_else_are_read_again(run, trainrec, monkeypatch):
    assert run(*FILES)["applied"] == 0
    read = []
    for module, name in ((rows, "admit"), (json_files, "read_json")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *own, real=real: read.append(own[0]) or real(*own))
    trainrec("run", *FILES, "--state", "state", "--day-first", "--method", "next-frequent")
    # Each person's first row gives their name, which the clock dates.
    drafts = [one.get("training_id") for one in read if isinstance(one, dict)]
    assert list(filter(None, drafts)) == ["Intro", "Side", "Next"]
    assert [one for one in read if isinstance(one, bytes)] == [b"{"]


def test_a_file_that_has_grown_or_was_edited(run, save):
    Path("report.csv").write_text(REPORT.replace("03/02", "06/02") + "L4,,Next,Completed,7/2/2024")
    save("events.jsonl", [*LINES, ANSWER | {"id": "a third time"}, completed("L3", "B", 3)])
    assert run(*FILES)["applied"] == 3


def test_other_options_and_aliases(run):
    assert run(*FILES, "--month-first")["applied"]
    Path("aliases.csv").write_text("alias,training_id\nNext,N\n")
    assert run(*FILES, "--aliases", "aliases.csv")["applied"]


def test_a_catalogue_that_gives_rows_another_meaning(run, save):
    assert run(save("catalog.jsonl", [training("N", title="Next")]), *FILES)["applied"] >= 3
    save("events.jsonl", [training("urn:x"), *LINES])
    assert run(*FILES)["applied"] == 2


def test_nothing_comes_back_after_a_retraction_and_nothing_is_kept_after_an_erasure(run, save):
    def remembered():
        with Engine("state", read_only=True) as engine:
            return sum(len(one) for _, one in list(engine.database.scan(APPLIED_ROWS))[1:]) // 16

    before = remembered()
    Path("one.csv").write_text("learner_id,training_id,completed_at\nL9,A,2024-01-01T10:00:00Z")
    run("one.csv", save("undo.jsonl", [retracted(5, event_id="e1")]))
    assert remembered() == before + 1
    run("one.csv", save("undo.jsonl", [erased("L9", 999)]))
    assert remembered() == before
    assert run("one.csv", *FILES)["applied"] == 0 and remembered() == before


def test_rows_are_not_remembered_by_a_run_that_died(run, save, trainrec, monkeypatch):
    save("more.jsonl", [completed("L5", "A", 1)])
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Engine, "ingest", lambda *_, **__: 1 / 0)
        trainrec("run", "more.jsonl", "--state", "state")
    assert run("more.jsonl")["applied"] == 1
