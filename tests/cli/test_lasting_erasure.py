"""An erased learner stays out of the model, and out of a restored state."""

import json
import shutil
from pathlib import Path

import pytest

from tests.methods.test_ranker import EVENTS as WANDERERS
from tests.sample_events import crowd, erased, history
from trainrec_state import Engine
from trainrec_state.methods.ranker import fitting
from trainrec_state.models.model import Model
from trainrec_state.store.metadata import JOURNAL_ID

COMPANY = [*crowd("c", 50, "ABC"), *history("leaver", "AB")]
RESTORE = "state", "restore", "backup", "--state", "restored"


@pytest.fixture
def erased_after_backup(trainrec, save):
    trainrec("run", save("company.jsonl", COMPANY), "--state", "live")
    trainrec("state", "backup", "backup", "--state", "live")
    trainrec("run", save("erasure.jsonl", [erased("leaver", 1)]), "--state", "live")


def holds_leaver(state):
    with Engine(state, read_only=True) as engine:
        return engine.state.learner("leaver") is not None


def test_weights_from_before_an_erasure_go_even_if_new_ones_are_worse(open_engine, monkeypatch):
    leader, follower = open_engine(), open_engine()
    for engine in (leader, follower):
        engine.apply(WANDERERS)
    good = leader.model.parts["ranker"]
    monkeypatch.setattr(
        fitting, "descend", lambda *_: good | {key: -good[key] for key in ("direct", "out")}
    )
    assert leader.fit().parts["ranker"]["out"] is good["out"]
    for engine in (leader, follower):
        engine.apply([erased("L0", 1000)])
    # A model that was being fitted meanwhile is adopted, and is stale at once.
    follower.adopt(leader.model.to_bytes(), follower.changes)
    assert follower.model_is_stale(growth=0)
    leader.refresh()
    follower.adopt(leader.model.to_bytes(), follower.changes)
    assert "ranker" not in follower.model.parts and not follower.model_is_stale(growth=0)
    assert Model(follower.model.parts).version == follower.model.version


def test_a_run_refits_after_one_erasure_however_small_its_share(erased_after_backup):
    with Engine("live", read_only=True) as engine:
        assert not engine.model_holds_erased() and not engine.model_is_stale(growth=0)


def test_a_restore_takes_the_erasures_of_the_state_backed_up(erased_after_backup, trainrec, digest):
    assert "live: 1." in trainrec(*RESTORE).stdout
    assert digest("restored") == digest("live")
    trainrec("state", "verify", "--state", "restored")
    trainrec("run", "company.jsonl", "--state", "restored", "--out", "out")
    assert not holds_leaver("restored")
    (tombstone,) = Path("out/next-trainings.jsonl").read_text().splitlines()
    assert json.loads(tombstone)["learner_id"] == "leaver"


def test_a_file_of_erasures_outlives_the_state(erased_after_backup, trainrec):
    trainrec("state", "erasures", "erasures.json", "--state", "live")
    trainrec("state", "restore", "backup", "--state", "older", "--as-backed-up")
    assert holds_leaver("older")
    trainrec("state", "erasures", "erasures.json", "--state", "older")
    shutil.rmtree("live")
    trainrec(*RESTORE, "--erasures-from", "erasures.json")
    assert not holds_leaver("restored")
    assert "leaver" not in Path("erasures.json").read_text()


def test_a_restore_that_finds_no_erasures_warns(erased_after_backup, trainrec):
    Path("live/rocksdb/CURRENT").write_text("damaged")
    assert "--erasures-from" in trainrec(*RESTORE).stderr
    assert holds_leaver("restored")


@pytest.mark.parametrize("source", ["company.jsonl", "backup", "."])
def test_nothing_is_restored_if_the_erasures_cannot_be_read(erased_after_backup, trainrec, source):
    trainrec(*RESTORE, "--erasures-from", source, exits=1)
    assert not Path("restored").exists()


def test_a_workers_state_takes_erasures_only_when_it_leaves_kafka(erased_after_backup, trainrec):
    trainrec("state", "restore", "backup", "--state", "worker", "--as-backed-up")
    with Engine("worker") as engine:
        engine.set(JOURNAL_ID.to("journal"))
    Path("backup").unlink()
    trainrec("state", "backup", "backup", "--state", "worker")
    assert "detach" in trainrec(*RESTORE, "--erasures-from", "live", exits=1).stderr
    assert not trainrec(*RESTORE).stderr
    trainrec("state", "detach", "--state", "restored", "--erasures-from", "live")
    assert not holds_leaver("restored")
