"""What the state folder promises."""

import threading
from contextlib import closing

import pytest
from pydantic import ValidationError

from tests.sample_events import completed, crowd, erased, history, ids, lists, training
from trainrec_state import TrainrecError
from trainrec_state.events import EVENT
from trainrec_state.facts.fact import to_fact
from trainrec_state.store import database as database_module
from trainrec_state.store.database import FORMAT_VERSION, Database
from trainrec_state.store.metadata import FORMAT
from trainrec_state.store.state import State
from trainrec_state.store.verify import verify

COMPANY = crowd("c", 4, "ABCDEF", "P")


def files_holding(folder, text):
    files = [file for file in folder.rglob("*") if file.is_file()]
    return [file.name for file in files if text.encode() in file.read_bytes()]


@pytest.mark.parametrize("interrupted", [False, True])
def test_an_erased_id_is_in_no_file_after_closing(interrupted, open_engine, tmp_path, monkeypatch):
    # Compression could hide an id from the search.
    options = database_module._options
    monkeypatch.setattr(database_module, "_options", lambda compress: options(compress=False))
    learner, event_id = "erased-learner-7731", "their-event-9942"
    engine = open_engine("state")
    engine.apply([*COMPANY, completed(learner, "A", 1, id=event_id)])
    engine.close()
    assert files_holding(tmp_path, learner) and files_holding(tmp_path, event_id)

    engine = open_engine("state")
    if interrupted:
        engine.ingest([to_fact(EVENT.validate_python(erased(learner, 5)))])
        engine.close()
        engine = open_engine("state")
    sent = engine.apply([completed(learner, "B", 2), erased(learner, 5)])
    assert [one.value for one in sent] == [None, None]
    engine.close()
    assert files_holding(tmp_path, learner) == files_holding(tmp_path, event_id) == []


@pytest.mark.parametrize("read_only", [False, True])
def test_a_newer_format_is_refused(read_only, open_engine):
    engine = open_engine("state")
    engine.set(FORMAT.to(FORMAT_VERSION + 1))
    engine.close()
    for _ in range(2):  # A refusal must not keep the lock.
        with pytest.raises(TrainrecError, match=f"format {FORMAT_VERSION + 1}.*upgrade"):
            open_engine("state", read_only=read_only)


def test_a_batch_with_an_invalid_event_changes_nothing(open_engine):
    engine = open_engine()
    before = engine.digest()
    with pytest.raises(ValidationError):
        engine.apply([*COMPANY, {"type": "training.completed"}])
    assert engine.digest() == before


def test_a_batch_that_fails_half_way_leaves_nothing_on_disk_or_in_memory(open_engine, monkeypatch):
    batch = [training("N", group="Data"), erased("c0", 9), *history("L", "ANB", 1)]
    engine, untroubled = open_engine("state"), open_engine()
    engine.apply(COMPANY)
    untroubled.apply(COMPANY)
    before = engine.digest()

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(State, "save_names", interrupt)
        engine.apply(batch)
    assert engine.digest() == open_engine("state", read_only=True).digest() == before
    assert engine.apply(batch) == untroubled.apply(batch)
    engine.close()
    assert open_engine("state").digest() == untroubled.digest()


def test_messages_that_were_not_delivered_are_sent_after_reopening(open_engine):
    engine = open_engine("state")
    engine.apply(COMPANY)
    engine.ingest([to_fact(EVENT.validate_python(completed("L", "A", 1)))])

    assert engine.outbox.due(engine.moment(None)).answers.messages
    engine.close(tidy=False)
    assert lists(open_engine("state").apply([]))["L"].sequence == 1


def test_a_reader_keeps_the_view_that_it_opened_with(open_engine):
    writer = open_engine("state", list_length=2)
    writer.apply([*COMPANY, *history("L", "A")])
    reader, before = open_engine("state", read_only=True), writer.digest()
    writer.apply([completed("L", "B", 1), erased("c0", 1)])
    writer.close()
    assert reader.digest() == before
    assert ids(reader.recommend("L")) == ["B", "C"]
    with pytest.raises(TrainrecError, match="read-only"):
        reader.apply([completed("L", "B", 1)])


def test_a_reader_misses_no_batch_while_the_writer_flushes(tmp_path):
    def write(database):
        for number in range(600):
            with database.batch() as batch:
                batch.put(b"x" + number.to_bytes(2), b"")
                batch.put(b"x" + number.to_bytes(2), b"", batch.counts_family)
            if number % 10 == 0:
                database.flush()

    with closing(Database(tmp_path)) as database:
        writer = threading.Thread(target=write, args=[database])
        writer.start()
        views = []
        while writer.is_alive():
            with closing(Database(tmp_path, read_only=True)) as reader:
                views.append([list(reader.scan(b"x", counts=which)) for which in (False, True)])
    assert views
    for main, counts in views:
        assert main == counts == [(b"x" + n.to_bytes(2), b"") for n in range(len(main))]


def test_a_catalogue_of_100_000_trainings_works(open_engine):
    names = [f"T{number:06}" for number in range(100_000)]
    catalog = [training(name, group=f"G{place % 50}") for place, name in enumerate(names)]
    engine = open_engine("state")
    engine.apply([*catalog, *crowd("c", 3, names[::-9000])])
    assert ids(lists(engine.apply(history("L", names[-1:], 1)))["L"])[0] == names[-9001]
    tables = [engine.state.counts[kept] for kept in engine.state.counts.kept()]
    assert sum(table.arena.nbytes + table.rows.nbytes for table in tables) < 1 << 20


def test_one_learner_with_2000_completions_takes_late_events_and_a_retraction(open_engine):
    names = [f"T{number:04}" for number in range(2010)]
    steps = history("L", names[:2000])
    catalog = [training(name, group=f"G{place % 700}") for place, name in enumerate(names)]
    engine, clean = open_engine("state"), open_engine()
    for batch in (catalog, steps[1000:], steps[1:1000], steps[:1]):
        engine.apply(batch)
    undo = {"type": "event.retracted", "learner_id": "L", "training_id": names[5]}
    engine.apply([undo | {"at": steps[-1]["at"]}])
    clean.apply(catalog + steps[:5] + steps[6:])
    assert engine.digest() == clean.digest()
    assert set(ids(engine.recommend("L", k=20))) == {names[5], *names[2000:]}
    assert list(verify(open_engine("state", read_only=True).state)) == []
