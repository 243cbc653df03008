"""When messages are sent, and what their headers say."""

import pytest

from tests.sample_events import (
    completed,
    crowd,
    day,
    deactivated,
    erased,
    history,
    ids,
    joined,
    lists,
    paths,
    project,
    retracted,
    training,
)
from trainrec_state.errors import TrainrecError, UnknownLearner

COMPANY = crowd("c", 4, "ABCDEFGH")


@pytest.fixture
def engine(open_engine):
    engine = open_engine("state")
    engine.apply(COMPANY)
    return engine


def test_sequences_count_per_learner_and_topic_across_reopening(engine, open_engine):
    sent = engine.apply([completed("L", "A", 1)]) + engine.apply([completed("L", "B", 2)])
    engine.close()
    sent += open_engine("state").apply([completed("L", "C", 3), completed("M", "A", 3)])
    for topic in ("next-trainings", "learning-paths"):
        own = [one.message for one in sent if (one.topic, one.learner_id) == (topic, "L")]
        assert [(m.sequence, m.at) for m in own] == [(n, day(n)) for n in (1, 2, 3)]
    assert lists(sent)["M"].sequence == 1
    assert len({one.message.id for one in sent}) == len(sent) == 8


def test_the_same_batches_give_the_same_bytes(open_engine):
    batches = [COMPANY, history("L", "AB", 1), [joined("L", "P", 2), completed("M", "C", 2)]]
    first, second = ([e.apply(b) for b in batches] for e in (open_engine(), open_engine()))
    assert first == second and all(first[1:])


def test_a_query_carries_the_id_of_the_message_that_it_equals(engine):
    sent = engine.apply([completed("L", "A", 1)])
    assert engine.recommend("L") == lists(sent)["L"]
    assert engine.path("L") == paths(sent)["L"]
    shorter = engine.recommend("L", k=2)
    assert (len(shorter.trainings), shorter.sequence, shorter.cause) == (2, 0, "query")
    assert shorter.id != lists(sent)["L"].id


def test_a_backlog_gives_one_message_for_where_the_learner_is_now(engine):
    sent = engine.apply(history("L", "ABC", 1))
    assert [one.topic for one in sent] == ["next-trainings", "learning-paths"]
    assert ids(lists(sent)["L"])[0] == "D"


def test_repeats_refreshes_and_new_titles_send_nothing(engine):
    engine.apply([completed("L", "A", 1, id="e"), training("B", -1)])
    engine.apply(crowd("x", 2, "AXY"))
    before = engine.model.version
    engine.refresh()
    assert engine.model.version != before
    repeats = [completed("L", "A", 1, id="e"), completed("L", "A", 1.01, id="e")]
    assert engine.apply([*repeats, training("B", title="New title")]) == []


def test_old_events_are_backfill_and_recent_ones_name_their_cause(open_engine):
    engine = open_engine()
    sent = engine.apply([*COMPANY, completed("old", "A", 90), completed("new", "A", 95)], day(100))
    assert lists(sent)["old"].cause == paths(sent)["old"].cause == "backfill"
    assert lists(sent)["new"].cause == "completion"
    sent = engine.apply([completed("late", "A", 50), joined("hire", "P", 100)], day(100))
    assert (lists(sent)["late"].cause, lists(sent)["hire"].cause) == ("backfill", "project_change")


@pytest.mark.parametrize("target", [{"event_id": "e"}, {"learner_id": "L", "training_id": "B"}])
def test_a_retracted_completion_is_offered_again(target, engine):
    engine.apply([completed("L", "A", 1), completed("L", "B", 2, id="e")])
    message = lists(engine.apply([retracted(3, **target)]))["L"]
    assert (message.cause, ids(message)[0]) == ("retraction", "B")


def test_a_repeated_retraction_sends_nothing(engine):
    log = [completed("L", "A", 1), completed("L", "B", 2, id="e"), retracted(3, event_id="e")]
    for one in log:
        engine.apply([one])
    engine.apply(crowd("x", 20, "AXY"))  # L's list and path would now come out differently.
    assert engine.apply(log) == []


def test_a_leaver_still_counts_and_hears_nothing_until_they_join_a_project(engine):
    engine.apply([completed("L", "A", 1), *crowd("x", 2, "PQ")])
    assert engine.apply([deactivated("L", 2), deactivated("x0", 2), deactivated("x1", 2)]) == []
    assert engine.apply([completed("L", "B", 3)]) == []
    assert "L" not in lists(engine.apply([training("C", retired=True)]))
    assert ids(lists(engine.apply([completed("M", "P", 4)]))["M"])[0] == "Q"
    message = lists(engine.apply([joined("L", "P", 5)]))["L"]
    assert message.sequence == 2 and not {"A", "B", "C"} & set(ids(message))


def test_an_erasure_sends_tombstones_and_old_events_do_not_bring_the_learner_back(engine):
    before = engine.digest()
    engine.apply(history("L", "AB", 1))
    assert engine.apply([erased("L", 2)]) == [
        ("next-trainings", "L", None),
        ("learning-paths", "L", None),
    ]
    assert engine.apply([*history("L", "ABC", 1), erased("L", 2)]) == []
    assert engine.digest() == before
    with pytest.raises(UnknownLearner):
        engine.recommend("L")


@pytest.mark.parametrize("together", [True, False])
def test_a_learner_who_returns_after_an_erasure_starts_afresh_with_new_ids(together, engine):
    first = lists(engine.apply([completed("L", "A", 1)]))["L"]
    events = [erased("L", 2), completed("L", "A", 3)]
    sent = engine.apply(events) if together else engine.apply(events[:1]) + engine.apply(events[1:])
    for topic in ("next-trainings", "learning-paths"):
        assert [one.value is None for one in sent if one.topic == topic] == [True, False]
    again = lists(sent)["L"]
    assert (again.sequence, ids(again)) == (1, ids(first)) and again.id != first.id


def test_a_listed_training_that_becomes_mandatory_in_its_place_is_news(engine):
    before = lists(engine.apply([joined("L", "P", 50), completed("L", "A", 50)]))["L"]
    month_old = project("P", 21, mandatory=ids(before)[:1])
    after = lists(engine.apply([month_old], now=day(51)))["L"]
    assert (after.cause, after.trainings[0].mandatory) == ("catalog_change", True)
    assert ids(after) == ids(before) and after.id != before.id
    assert engine.recommend("L").id == after.id


def test_an_expiry_is_named_for_a_learner_who_never_had_a_list(open_engine):
    engine = open_engine()
    assert engine.apply([training("A", valid_for_days=10), completed("L", "A", 0)]) == []
    assert lists(engine.apply([], now=day(11)))["L"].cause == "expiry"


def test_an_event_long_after_the_given_time_is_refused(engine):
    before = engine.digest()
    with pytest.raises(TrainrecError, match="event 2 is dated"):
        engine.apply([completed("L", "A", 1), completed("L", "B", 900)], now=day(1))
    assert engine.digest() == before


def test_a_retraction_that_names_a_learner_spares_others_with_that_event_id(engine):
    engine.apply([completed(name, "A", 1, id="shared") for name in "LM"] + history("L", "B"))
    sent = engine.apply([retracted(2, event_id="shared", learner_id="L")])
    assert set(lists(sent)) == {"L"} and "A" in ids(lists(sent)["L"])
    assert "A" not in ids(engine.recommend("M"))


def test_a_path_and_a_list_show_todays_titles(engine):
    engine.apply(history("L", "A"))
    for at, title in enumerate(("Joins", "SQL joins"), 1):
        assert engine.apply([training("B", at, title=title)]) == []
        assert engine.path("L").steps[0].title == engine.recommend("L").trainings[0].title == title
