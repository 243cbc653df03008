"""Learners in memory and on disk are the same learners."""

import gc

import pytest

from tests.sample_events import answered, completed, crowd, day, erased, joined, profile
from trainrec_state.events import EVENT
from trainrec_state.facts.fact import learner_key, to_fact
from trainrec_state.store import learners, migrations, namings
from trainrec_state.store.database import EVENT_IDS, FACTS, LEARNERS
from trainrec_state.store.metadata import HitRate

COMPANY = crowd("c", 30, "ABC", "P")


def fold(engine, *events):
    return engine.ingest([to_fact(EVENT.validate_python(one)) for one in events])


def test_a_live_event_reads_nothing_of_its_learner_from_disk(open_engine, monkeypatch):
    with open_engine("state") as engine:
        fold(engine, *COMPANY, completed("c0", "D", 5, id="first"), joined("c1", None, 6))
    engine, read = open_engine("state"), []
    engine.state.learners.load()
    get_many = engine.database.get_many
    monkeypatch.setattr(
        engine.database, "get_many", lambda keys: get_many(read.extend(keys) or keys)
    )
    events = completed("c0", "E", 7, id="second"), joined("c1", "Q", 6), completed("new", "A", 7)
    assert fold(engine, *events) == 3
    assert not [key for key in read if key[:1] in (LEARNERS, FACTS, EVENT_IDS)]
    assert engine.verify() == []


@pytest.mark.parametrize("count", [3, 400])
def test_a_resent_id_is_known_however_many_came_since(count, open_engine):
    engine = open_engine()
    for number in range(count):
        fold(engine, answered("L", "q", 1, number, id=f"e{number}"))
    for number in (0, count - 1):
        fold(engine, answered("L", "q", 1, 500 + number, id=f"e{number}"))
    assert engine.learner("L").answers == count and engine.verify() == []


def test_learners_who_do_not_fit_in_memory_come_from_disk(open_engine, monkeypatch):
    roomy = open_engine()
    monkeypatch.setattr(learners, "_MAX_PACKED_BYTES", 2000)
    monkeypatch.setattr(learners, "_MAX_RECENT", 0)
    cramped = open_engine()
    for engine in (roomy, cramped):
        fold(engine, *COMPANY)
        for number in range(60):
            fold(engine, completed(f"c{number % 30}", f"T{number // 30}", 9 + number))
            if number == 40:
                engine.state.learners.load()
    assert cramped.digest() == roomy.digest() and cramped.verify() == []
    assert sum(map(len, cramped.state.learners._packed._held.values())) < 2000


def test_an_erased_learner_is_not_held_in_memory(open_engine):
    engine = open_engine()
    fold(engine, *COMPANY, completed("ana-7731", "A", 1), profile("ana-7731", 2, name="Ana"))
    store = engine.state.learners

    def held():
        keys = [one for one in gc.get_referents(learner_key) if isinstance(one, str)]
        return repr((store._packed._held, store._recent, keys))

    assert held().count("ana-7731") > 2
    fold(engine, erased("ana-7731", 3))
    assert "ana-7731" not in held()


def test_the_log_of_named_skills_stays_short_and_sums_to_the_same(open_engine, monkeypatch):
    monkeypatch.setattr(namings, "_SMALL_LOG", 0)
    with open_engine("state") as engine:
        for number in range(20):
            fold(engine, answered("L", f"q{number % 2}", 1, number, skills=["sql"]))
        assert len(list(engine.database.scan(b"q"))) < 4
    counts = open_engine("state").state.catalog.named_skills.counts()
    assert counts == {("q0", ("sql",)): 10, ("q1", ("sql",)): 10}


def test_verdicts_outlast_a_rebuild(open_engine, monkeypatch):
    with open_engine("state", method="next-frequent") as engine:
        engine.apply([*COMPANY, completed("L", "A", 0)], day(100))
        engine.apply([completed("L", "B", 100)], day(101))
    monkeypatch.setattr(migrations, "_LAYOUT", ("other",))
    engine = open_engine("state")
    assert engine.hit_rate() == HitRate(1, 1)
    fold(engine, erased("L", 102))
    assert engine.hit_rate() == HitRate(0, 0)
