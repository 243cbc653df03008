"""Every live completion counts against the list that its learner last got."""

import pytest

from tests.sample_events import completed, crowd, day, erased, event, ids, retracted, training

NOW = 100


@pytest.fixture
def reopen(open_engine):
    return lambda: open_engine("state", method="next-frequent", list_length=3)


@pytest.fixture
def engine(reopen):
    """Everyone named L has been sent B, C and D."""
    engine = reopen()
    engine.apply(crowd("c", 4, "ABCDEFGH") + crowd("L", 5, "A"), day(NOW))
    return engine


def counted(engine, *events):
    engine.apply(events, day(NOW + 1))
    rate = engine.hit_rate()
    return rate.hits, rate.completions


def shown(learner, trainings, at):
    return event("recommendation.shown", at, learner_id=learner, training_ids=list(trainings))


def test_each_completion_of_a_batch_counts_once_whatever_is_repeated(engine):
    taken = {"L0": "BC", "L1": "CB", "L2": "BH", "L3": "HD", "L4": "GC"}
    events = [
        completed(who, name, NOW + place / 100)
        for who, names in taken.items()
        for place, name in enumerate(names)
    ]
    assert counted(engine, *events, *events) == (7, 10)
    assert counted(engine, *events) == (7, 10)


def test_history_and_those_who_had_no_list_are_not_counted(engine):
    history = completed("L0", "H", 3), completed("L1", "B", NOW, undated=True)
    assert counted(engine, *history, completed("new", "A", NOW)) == (0, 0)
    assert counted(engine, completed("new", "A", NOW)) == (0, 0)


@pytest.mark.parametrize(
    "undoing",
    [
        retracted(NOW + 0.5, event_id="e"),
        retracted(NOW + 0.5, event_id="e", learner_id="L0"),
        retracted(NOW + 0.5, learner_id="L0", training_id="B"),
        erased("L0", NOW + 0.5),
    ],
)
@pytest.mark.parametrize("comes_first", [False, True])
def test_what_is_undone_is_uncounted_after_a_restart_too(undoing, comes_first, engine, reopen):
    events = [completed("L0", "B", NOW, id="e"), completed("L1", "H", NOW)]
    first = counted(engine, *[undoing] * comes_first, *events)
    engine.close()
    engine = reopen()
    assert counted(engine) == first == ((0, 1) if comes_first else (1, 2))
    assert counted(engine, undoing, *events) == (0, 1)


def test_a_showing_takes_the_place_of_the_sent_list_until_the_next_is_sent(engine):
    assert counted(engine, shown("L0", "GH", NOW), shown("L1", "GH", NOW)) == (0, 0)
    assert counted(engine, completed("L0", "G", NOW + 0.1)) == (1, 1)
    assert counted(engine, completed("L1", "B", NOW + 0.1)) == (1, 2)
    assert counted(engine, completed("L1", "C", NOW + 0.2)) == (2, 3)
    assert counted(engine, shown("L2", "H", NOW), completed("L2", "H", NOW + 0.1)) == (3, 4)
    assert counted(engine, shown("L3", "H", NOW + 0.2), completed("L3", "H", NOW + 0.1)) == (3, 5)


def test_any_version_of_a_listed_course_is_a_hit(engine):
    versions = [training(name, course_id="course") for name in ("B", "B-fr")]
    engine.apply(versions, day(NOW))
    (other,) = {"B", "B-fr"}.difference(ids(engine.recommend("L0")))
    assert counted(engine, completed("L0", other, NOW)) == (1, 1)
    assert engine.export("L0")["hit_rate"] == {"hits": 1, "completions": 1}
