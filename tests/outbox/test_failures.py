"""A failing fit or one learner's failing message is reported, and costs nobody else their list."""

import asyncio
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from streams.cli import main
from streams.config import Config
from streams.embedded.service import EmbeddedService
from streams.service import refreshing
from tests.sample_events import crowd, history, ids, lists, training
from trainrec_state import Engine
from trainrec_state.events import EVENT
from trainrec_state.outbox.encoding import MAX_MESSAGE_BYTES
from trainrec_state.outbox.recommender import Recommender
from trainrec_state.store.database import StoreError
from trainrec_state.store.metadata import INCIDENTS

EVENTS = [*crowd("c", 4, "ABC"), *crowd("L", 7, "A"), *history("bad", "A")]
OTHERS = {f"L{number}" for number in range(7)}


def break_learner(monkeypatch, error=ValueError):
    eligibility = Recommender.eligibility

    def failing(self, learners, now):
        if any(learner.id == "bad" for learner in learners):
            raise error("about bad")
        return eligibility(self, learners, now)

    monkeypatch.setattr(Recommender, "eligibility", failing)


@pytest.fixture
def broken(monkeypatch):
    break_learner(monkeypatch)
    monkeypatch.setattr(Engine, "fit", lambda _: 1 / 0)


def written(folder):
    lines = Path(folder, "next-trainings.jsonl").read_text().splitlines()
    return {json.loads(line)["learner_id"] for line in lines}


def test_apply_logs_both_without_the_learners_id(broken, open_engine, caplog):
    assert set(lists(open_engine().apply(EVENTS))) == OTHERS
    assert "refresh failed" in caplog.text and "could not be made: ValueError" in caplog.text
    assert "bad" not in caplog.text


def test_run_names_both_and_exits_with_1(broken, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("events.jsonl").write_text("\n".join(map(json.dumps, EVENTS)))
    result = CliRunner().invoke(main, ["run", "events.jsonl", "--state", "state", "--out", "out"])
    assert result.exit_code == 1
    assert "the fit failed" in result.output and "could not be made" in result.output
    assert written("out") == OTHERS


def test_serve_records_both_and_stays_alive(broken, open_engine, tmp_path, monkeypatch):
    start = asyncio.create_subprocess_exec
    monkeypatch.setattr(
        refreshing.asyncio,
        "create_subprocess_exec",
        lambda python, *_, **pipes: start(python, "-c", "1 / 0", **pipes),
    )
    engine = open_engine()
    service = EmbeddedService(engine, Config(), tmp_path / "out")

    async def serve():
        await service.accept(list(map(EVENT.validate_python, EVENTS)), [])
        await service._refresh()

    asyncio.run(serve())
    assert {kind for _, kind, _ in engine.get(INCIDENTS)} == {"failed_message", "failed_refresh"}
    assert service.not_alive() is None
    assert written(tmp_path / "out") == OTHERS


def test_a_review_goes_on_past_a_learner_who_fails(open_engine, monkeypatch, caplog):
    engine = open_engine()
    engine.apply(EVENTS)
    break_learner(monkeypatch)
    sent = lists(engine.apply([training("B", 1, retired=True)]))
    assert {learner: ids(one) for learner, one in sent.items()} == {one: ["C"] for one in OTHERS}
    assert caplog.text.count("could not be made") == 1
    assert not engine.outbox.is_reviewing


def test_an_error_that_a_retry_can_cure_loses_no_message(open_engine, monkeypatch):
    engine = open_engine()
    with monkeypatch.context() as patch, pytest.raises(StoreError):
        break_learner(patch, StoreError)
        engine.apply(EVENTS)
    assert set(lists(engine.apply([]))) == {"bad", *OTHERS}


@pytest.mark.parametrize("letter", ["𝕏", "\x01"])
def test_a_hundred_of_the_longest_ids_titles_and_links_fit_a_record(open_engine, letter):
    long = letter * 2048
    catalog = [training(f"{n:03}{long[:1021]}", title=long, url=long) for n in range(100)]
    sent = open_engine(list_length=100).apply([*catalog, *history("L", "A")])
    assert len(ids(lists(sent)["L"])) == 100
    assert max(len(one.value) for one in sent) <= MAX_MESSAGE_BYTES
