"""What a process keeps in memory of last messages must never show in the messages."""

import json

from more_itertools import chunked

from tests.rules.sample_log import sample_log
from tests.sample_events import crowd, event, history, lists, training
from trainrec_state.events import EVENT
from trainrec_state.facts.fact import to_fact
from trainrec_state.messages import LISTS, PATHS
from trainrec_state.outbox import last_sent, outbox
from trainrec_state.store.database import SENT


def values(messages):
    return sorted(messages, key=lambda one: (one.topic, one.learner_id))


def test_a_restart_or_a_full_memory_or_small_batches_change_no_byte(
    open_engine, tmp_path, monkeypatch
):
    log = sorted(sample_log(tmp_path, 40, 2), key=lambda event: event["at"])
    batches = [log[:-200], *chunked(log[-200:], 25)]
    steady = open_engine(method="next-frequent")
    expected = [values(steady.apply(batch)) for batch in batches]
    assert {one.topic for own in expected[1:] for one in own} >= {
        "next-trainings",
        "learning-paths",
    }

    monkeypatch.setattr(last_sent, "_MOST_LEARNERS", 3)
    monkeypatch.setattr(outbox, "LEARNERS_AT_ONCE", 7)
    for batch, own in zip(batches, expected, strict=True):
        with open_engine("restarted", method="next-frequent") as engine:
            assert values(engine.apply(batch)) == own


def test_any_text_stays_text_in_a_message(open_engine):
    odd = '"},{figure} %b %d \\ {0} \x00 \u2028 𝕏'
    catalog = [training(name, title=f"{name}{odd}", url=odd) for name in "ABC"]
    events = [*catalog, *crowd("b", 4, "AB"), *crowd("c", 4, "AC"), *history(f"L{odd}", "A")]
    sent = open_engine(method="next-frequent").apply(events)
    assert all(json.loads(one.value)["learner_id"] == one.learner_id for one in sent)
    first = lists(sent)[f"L{odd}"].trainings[0]
    assert (first.title, first.url) == (f"B{odd}", odd)
    assert first.reason == f"44% of those who finished A{odd} took this next"
    assert (first.basis.kind, first.basis.figure, first.basis.about) == ("next_share", 44, "A")


def test_an_erased_learners_goal_leaves_memory_and_the_others_keep_theirs(open_engine):
    def held():
        recommender = engine.recommender
        return " ".join(
            recommender.texts.ids + recommender.planner.drafter.adaptive.model.items.skills.ids
        )

    goals = {"gone": "grief counselling", "stays": "welding"}
    engine = open_engine(method="next-frequent")
    engine.apply([training("A", skills=["welding"]), training("B", skills=["welding"])])
    engine.apply([event("goal.set", 1, learner_id=who, skills=[goals[who]]) for who in goals])
    assert "grief" in held()
    engine.apply([event("learner.erased", 2, learner_id="gone")])
    assert "grief" not in held()
    sent = engine.apply(history("stays", "A", 3))
    assert [one.message.goal.skills for one in sent if one.topic == PATHS] == [["welding"]]


def test_the_store_gives_back_the_very_bytes_though_the_catalogue_has_changed(open_engine):
    catalog = [training(name, title=f"All about {name}", url=f"https://x/{name}") for name in "ABC"]
    with open_engine("state", method="next-frequent") as engine:
        sent = engine.apply([*catalog, *crowd("c", 4, "ABC"), *history("L", "A")])
        engine.ingest([to_fact(EVENT.validate_python(training("B", title="Renamed", at=1)))])
    reader = open_engine("state", read_only=True)
    for topic in (LISTS, PATHS):
        (own,) = [one.value for one in sent if (one.topic, one.learner_id) == (topic, "L")]
        assert b"All about B" in own and list(reader.outbox.sent(topic, ["L"])) == [own]
    assert sum(b"All about B" in value for _, value in reader.database.scan(SENT + b"n")) == 0
