"""Backup, restore, verify and export."""

import json
import shutil
import stat
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np
import pytest

from streams.embedded.output import OutputFiles
from tests.sample_events import (
    answered,
    completed,
    crowd,
    day,
    deactivated,
    dismissed,
    erased,
    event,
    history,
    joined,
    retracted,
    training,
)
from trainrec_state.counts.definitions import STORED
from trainrec_state.events import EVENT
from trainrec_state.facts.fact import learner_key, to_fact, to_micros
from trainrec_state.store import backup
from trainrec_state.store.database import (
    ERASED,
    EVENT_IDS,
    FACTS,
    LEARNERS,
    VOCABULARY,
    Database,
    StoreError,
)
from trainrec_state.store.metadata import FORMAT

COMPANY = [
    training("A", group="Data"),
    *crowd("c", 4, "ABCDEF", "P"),
    joined("L", "P", -1, role="tester"),
    completed("L", "A", 0, id="so long an id that these facts need a page" * 5),
    completed("L", "A", 0, id="e1"),
    erased("gone", 3),
    retracted(0, event_id="mistake"),
]
KEY = learner_key("L")


@pytest.fixture
def live(open_engine):
    """A writer that holds the folder `state` open, with part of its data still unflushed."""
    engine = open_engine("state")
    engine.apply(COMPANY)
    engine.database.flush()
    engine.apply([completed("L", "B", 1)])
    return engine


def everything():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize(("to", "source"), [([], []), (["--out"], ["--from"])])
def test_a_backup_of_a_live_state_restores_to_one_that_carries_on(
    to, source, live, trainrec, open_engine, monkeypatch
):
    monkeypatch.setattr(backup, "_FRAME_BYTES", 500)
    trainrec("state", "backup", "--state", "state", *to, "saved")
    assert stat.S_IMODE(Path("saved").stat().st_mode) == 0o600
    trainrec("state", "restore", "--state", "new/state", *source, "saved")
    assert everything() == ["new", "saved", "state"]
    assert [path.name for path in Path("new/state").iterdir()] == ["rocksdb"]
    trainrec("state", "verify", "--state", "new/state")

    restored = open_engine("new/state")
    assert restored.digest() == live.digest()
    assert restored.apply(COMPANY) == []
    more = [completed("L", "C", 2), completed("gone", "A", 2), completed("M", "A", 2, id="mistake")]
    sent = restored.apply(more)
    assert sent == live.apply(more) and {one.learner_id for one in sent} == {"L"}


@pytest.mark.parametrize("out", [[], ["--out", "out"], ["--out", "other"]])
def test_a_copy_of_a_live_state_leaves_the_originals_output_files_alone(
    out, live, trainrec, save, tmp_path
):
    output = OutputFiles(live, tmp_path / "out")

    def send(training_id):
        live.ingest([to_fact(EVENT.validate_python(completed("L", training_id, 2)))])
        output.send(live.outbox.due(live.moment(None)))

    send("C")
    shutil.copytree("state", "copied")
    trainrec("state", "backup", "--state", "state", "saved")
    send("D")
    written = Path("out/next-trainings.jsonl").read_text()
    trainrec("state", "restore", "--state", "restored", "saved")
    for state in ("copied", "restored"):
        trainrec("run", save("log.jsonl", COMPANY), "--state", state, *out)
    assert Path("out/next-trainings.jsonl").read_text() == written and written.count("\n") == 2


def test_neither_backup_nor_restore_overwrites(live, trainrec):
    trainrec("state", "backup", "--state", "state", "saved")
    saved = Path("saved").read_bytes()
    live.apply([completed("L", "C", 2)])
    refusal = trainrec("state", "backup", "--state", "state", "saved", exits=1)
    assert "already exists" in refusal.stderr and Path("saved").read_bytes() == saved
    refusal = trainrec("state", "restore", "--state", "state", "saved", exits=1)
    assert "already holds a state" in refusal.stderr
    trainrec("state", "backup", "--state", "state", exits=2)
    trainrec("state", "backup", "--state", "state", "one", "--out", "two", exits=2)


def test_a_backup_or_restore_that_fails_leaves_nothing(live, trainrec, monkeypatch):
    def fail(*_, **__):
        raise StoreError("the disk is full")

    trainrec("state", "backup", "--state", "state", "saved")
    monkeypatch.setattr(Database, "scan", fail)
    monkeypatch.setattr(Database, "flush", fail)
    trainrec("state", "backup", "--state", "state", "second", exits=1)
    trainrec("state", "restore", "--state", "restored", "saved", exits=1)
    assert everything() == ["saved", "state"]


def test_a_damaged_or_newer_backup_is_refused(live, trainrec, monkeypatch):
    trainrec("state", "backup", "--state", "state", "saved")
    saved = Path("saved").read_bytes()
    cases = [
        (b"", "not a trainrec backup"),
        (b"learner_id,training_id,completed_at\n", "not a trainrec backup"),
        (saved[:30], "damaged"),
        (saved[:-1], "damaged"),
        (saved + b"\n", "damaged"),
        (saved[:200] + bytes([saved[200] ^ 1]) + saved[201:], "damaged"),
    ]
    with monkeypatch.context() as patch:
        patch.setattr(backup, "BACKUP_FORMAT", 99)
        trainrec("state", "backup", "--state", "state", "newer-backup")
    with monkeypatch.context() as patch:
        patch.setattr("trainrec_state.store.database.FORMAT_VERSION", 99)
        live.set(FORMAT.to(99))
        trainrec("state", "backup", "--state", "state", "newer-state")
    cases += [(Path(name).read_bytes(), "format 99") for name in ("newer-backup", "newer-state")]
    for content, words in cases:
        Path("bad").write_bytes(content)
        assert words in trainrec("state", "restore", "--state", "new", "bad", exits=1).stderr
        assert not Path("new").exists()


def change_summary(database, batch):
    fields = msgspec.msgpack.decode(database.main[LEARNERS + KEY])
    batch.put(LEARNERS + KEY, msgspec.msgpack.encode([*fields[:2], b"", *fields[3:]]))


def delete(prefix):
    def damage(database, batch):
        batch.delete([key for key, _ in database.scan(prefix)][-1])

    return damage


def put(key, value, counts=False):
    return lambda _, batch: batch.put(key, value, batch.counts_family if counts else None)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (change_summary, "learner L has a summary whose `steps`"),
        (delete(LEARNERS + KEY), "learner L has facts but no summary"),
        (delete(FACTS + KEY), "table popularity at (A) differs from a recount by +1"),
        (delete(FACTS + KEY), "has 1 chunks of facts in 0 pages, and should have 2 in 1"),
        (delete(EVENT_IDS), ", which the index lacks"),
        (delete(VOCABULARY + b"role"), "role tester is in the facts but not in the vocabulary"),
        (put(ERASED + KEY, to_micros(day(0)).to_bytes(8)), "facts that an erasure covers"),
        (put(FACTS + KEY + bytes(4), b"junk"), "cannot be read"),
        (put(b"pairs/" + bytes(8), b"junk", counts=True), "table pairs has a record that cannot"),
    ],
)
def test_verify_names_planted_damage(damage, words, live, trainrec):
    assert "No differences" in trainrec("state", "verify", "--state", "state").stdout
    with live.database.batch() as batch:
        damage(live.database, batch)
    assert words in trainrec("state", "verify", "--state", "state", exits=1).stdout


def test_verify_finds_one_wrong_count_in_each_table(live, trainrec):
    with live.database.batch() as batch:
        for definition in STORED:
            cell = np.array([[0, 0, 1] + [0] * (definition.width - 1) + [-2]], np.int32)
            live.state.count_log.load(definition)
            live.state.count_log.append(batch, definition, cell)
    report = json.loads(trainrec("state", "verify", "--state", "state", "--json", exits=1).stdout)
    found = [(one["where"].split()[1], one["problem"][-2:]) for one in report["differences"]]
    assert found == [(definition.name, "-2") for definition in STORED]


def test_a_damaged_rocksdb_file_gets_a_plain_error(live, trainrec):
    live.close()
    largest = max(Path("state/rocksdb").glob("*.sst"), key=lambda file: file.stat().st_size)
    with closing(largest.open("r+b")) as file:
        file.write(bytes(40))
    for command in (["verify"], ["digest"], ["backup", "saved"]):
        assert "Corruption" in trainrec("state", *command, "--state", "state", exits=1).stderr
    assert everything() == ["state"]


def test_export_has_every_event_with_its_status_and_the_last_messages(
    trainrec, open_engine, save, digest
):
    own = [
        (joined("M", "P", 1, role="tester", ended_project_id="O"), "in_effect"),
        (completed("M", "A", 2, id="m1"), "in_effect"),
        (completed("M", "A", 3, id="m1"), "resent"),
        (completed("M", "B", 4, id="mistake"), "retracted"),
        (completed("M", "C", 5), "retracted"),
        (retracted(6, learner_id="M", training_id="C"), "in_effect"),
        (answered("M", "Q", 0.25, 7, skills=["SQL"], passed=True), "in_effect"),
        (event("resource.viewed", 8, learner_id="M", training_id="D", fraction=0.5), "in_effect"),
        (event("goal.set", 9, learner_id="M", skills=["SQL"]), "in_effect"),
        (dismissed("M", "E", 10), "in_effect"),
        (joined("M", None, 11), "in_effect"),
        (deactivated("M", 12), "in_effect"),
    ]
    engine = open_engine("state")
    sent = engine.apply(
        [*COMPANY, *history("M", "Z"), *(one for one, _ in own[:2]), erased("M", 0)]
    )
    engine.apply([one for one, _ in own])
    held = json.loads(trainrec("export", "M", "--state", "state").stdout)
    assert held["events"] == [
        one | {"at": one["at"].replace("+00:00", "Z"), "status": status} for one, status in own
    ]
    assert held["last_sent"] == {o.topic: json.loads(o.value) for o in sent if o.learner_id == "M"}
    assert held["erased_until"] == "2024-01-01T00:00:00Z"

    trainrec("run", save("log.jsonl", [*COMPANY, *held["events"]]), "--state", "again")
    assert digest("again") == engine.digest()


def test_export_of_an_erased_learner_is_only_the_marker(live, trainrec):
    live.apply([erased("L", 5)])
    assert json.loads(trainrec("export", "L", "--state", "state", "--json").stdout) == {
        "learner_id": "L",
        "profile": None,
        "events": [],
        "last_sent": {"next-trainings": None, "learning-paths": None},
        "erased_until": "2024-01-06T00:00:00Z",
    }
