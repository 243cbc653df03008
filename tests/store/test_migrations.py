"""States and backups of format 1, as that release wrote them."""

import subprocess
import sys
from dataclasses import replace

import pytest

from tests.format_1.files import FOLDER, WRITTEN, unpack_state
from tests.sample_events import completed, day, ids
from trainrec_state.counts import definitions
from trainrec_state.errors import UnknownLearner
from trainrec_state.store import metadata as m
from trainrec_state.store.database import FORMAT_VERSION, Database

KILLED_AT_CALL = """
import os, pathlib, sys
from trainrec_state import Engine
from trainrec_state.store import database, migrations

owner = {"rename": pathlib.Path, "flush": database.Database, "_copy_sent": migrations}[sys.argv[2]]
real, calls = getattr(owner, sys.argv[2]), iter(range(int(sys.argv[3]), 0, -1))
setattr(owner, sys.argv[2], lambda *given: os._exit(9) if next(calls) == 1 else real(*given))
Engine(sys.argv[1])
"""


@pytest.fixture
def old(tmp_path):
    return unpack_state(tmp_path / "old")


@pytest.fixture
def fresh_digest(open_engine):
    engine = open_engine("fresh")
    engine.apply(WRITTEN["events"])
    return engine.digest()


def stored_format(folder):
    database = Database(folder, read_only=True)
    try:
        return database.get(m.FORMAT)
    finally:
        database.close()


@pytest.mark.parametrize("source", ["state", "backup"])
def test_it_opens_whole(source, tmp_path, trainrec, open_engine, fresh_digest):
    if source == "state":
        unpack_state(tmp_path / "old")
    else:
        trainrec("state", "restore", FOLDER / "state.backup", "--state", "old")
    engine = open_engine("old")
    assert engine.get(m.FORMAT) == FORMAT_VERSION
    assert engine.verify() == []
    assert engine.digest() == fresh_digest
    assert engine.model.version == WRITTEN["model_version"]
    path, sent = engine.path("N"), WRITTEN["path"]
    assert (path.id, ids(path)) == (sent["id"], [step["id"] for step in sent["steps"]])


def test_an_upgrade_sends_only_what_was_still_owed(old, open_engine):
    engine = open_engine("old")
    sent = engine.apply(WRITTEN["events"])
    causes = [(one.learner_id, one.message.cause) for one in sent]
    assert causes == [("c0", "completion"), ("c0", "progress")]
    assert all(one.message.sequence > 1 for one in sent)
    assert engine.apply([]) == []


def test_an_upgrade_undoes_no_erasure(old, open_engine):
    engine = open_engine("old")
    engine.apply([*WRITTEN["events"], completed("gone", "B", 2)])
    with pytest.raises(UnknownLearner):
        engine.recommend("gone")
    assert engine.export("gone")["erased_until"] == day(5)


def test_a_read_only_command_works_and_leaves_the_state_as_it_is(old, trainrec, caplog):
    assert "SQL joins" in trainrec("recommend", "L", "--state", old).stdout
    trainrec("state", "verify", "--state", old)
    assert f"trainrec state migrate --state {old}" in caplog.text
    assert stored_format(old) == 1
    trainrec("state", "migrate", "--state", old)
    assert stored_format(old) == FORMAT_VERSION


@pytest.mark.parametrize(
    ("function", "call"), [("_copy_sent", 1), ("flush", 1), *(("rename", n) for n in (2, 3, 4))]
)
def test_a_killed_migration_is_safe_to_repeat(function, call, old, open_engine, fresh_digest):
    command = [sys.executable, "-c", KILLED_AT_CALL, old, function, str(call)]
    assert subprocess.run(command, check=False).returncode == 9
    assert open_engine("old", read_only=True).digest() == fresh_digest
    engine = open_engine("old")
    assert engine.digest() == fresh_digest and engine.verify() == []
    assert {one.learner_id for one in engine.apply([])} == {"c0"}
    assert sorted(one.name for one in old.iterdir()) == ["rocksdb", "writer.lock"]


def test_a_count_table_that_a_state_lacks_is_counted_from_the_facts(open_engine, monkeypatch):
    engine = open_engine("state")
    engine.apply(WRITTEN["events"])
    engine.close()
    added = replace(definitions.TRIGRAMS, name="added")
    for module in list(sys.modules.values()):
        if getattr(module, "STORED", None) is definitions.STORED and module is not definitions:
            monkeypatch.setattr(module, "STORED", (*definitions.STORED, added))
    for name in "XY":
        engine = open_engine("state")
        engine.apply([completed("c1", name, 9)])
        tables = engine.state.counts[added], engine.state.counts[definitions.TRIGRAMS]
        assert sorted(tables[0].cells().tolist()) == sorted(tables[1].cells().tolist()) != []
        assert "added" in engine.get(m.TABLES) and engine.verify() == []
        engine.close()


def test_spellings_are_merged_and_an_erasure_under_an_old_one_holds(trainrec, open_engine):
    trainrec("state", "restore", FOLDER / "spellings.backup", "--state", "old", "--as-backed-up")
    engine = open_engine("old")
    held = {one.id: len(one.trainings()) for _, one in engine.state.learners.scan()}
    assert held == {"ana.lim@example.com": 2, "Zoé": 2, "E 1": 2}
    assert ids(engine.recommend("Zoe\u0301")) == ["A"]
    assert [one.skill for one in engine.skills("E\u00a01").skills if one.answers] == ["Java"]
    engine.apply([completed("Gone@Example.com", "A", 0), completed("gone@example.com", "B", 1)])
    with pytest.raises(UnknownLearner):
        engine.recommend("gone@example.com")
    assert engine.verify() == []
