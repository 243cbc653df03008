"""Dead letters in the state."""

import json

import pytest

from streams.admission import dead_letter
from streams.readers.aliases import Aliases
from streams.service.letters import arrival, keep_letters
from tests.sample_events import completed, erased, profile, retracted
from trainrec_state.messages import Source
from trainrec_state.store import letters
from trainrec_state.store.letters import settlement

ACCOUNT = {"actor": {"account": {"homePage": "https://lms.example", "name": "u7"}}}
ALIASES = Aliases({"old-7": "7", "u7 @ https://lms.example": "7"})


def letter(payload, line=1):
    return dead_letter(Source(file="report.csv", line=line), "at: Field required", payload)


def payloads(engine):
    return [one.letter.payload for one in engine.letters.read(engine.letters.ids())]


@pytest.mark.parametrize(
    "payload",
    [
        '{"learner_id": 7, "training_id": "A"}',
        '{"learner_id": "\\u0037", "at": "2025-',
        '{"learner_id": "old-7"}',
        '{"actor": {"mbox": "mailto:Seven@Example.com"}',
        json.dumps(ACCOUNT),
        '7;"Unclosed quote',
    ],
)
def test_an_erasure_reaches_a_letter_however_it_names_the_learner(open_engine, payload):
    engine, other = open_engine("state"), '{"learner_id": "8", "training_id": "7"}'
    engine.apply([profile("7", email="seven@example.com"), completed("7", "A", 1)])
    keep_letters(engine, [letter(payload), letter(other)], ALIASES)
    assert [one["payload"] for one in engine.export("7")["dead_letters"]] == [payload]
    engine.close()
    engine = open_engine("state")
    assert set(payloads(engine)) == {other, payload}
    engine.apply([erased("7", 2)])
    keep_letters(engine, [letter('{"learner_id": "7", "tonight": true}')], ALIASES)
    engine.close()
    assert payloads(open_engine("state")) == [other]


def test_a_repeat_is_one_letter_and_a_settled_one_stays_gone_unless_it_comes_later(open_engine):
    engine = open_engine()
    engine.letters.keep([arrival(letter("x", line), 10 + line, ALIASES) for line in (1, 2)])
    (letter_id,) = engine.letters.ids()
    engine.apply([retracted(1, event_id=settlement(letter_id, 12))])
    engine.letters.keep([arrival(letter("x"), 12, ALIASES)])
    assert payloads(engine) == []
    engine.letters.keep([arrival(letter("x"), 13, ALIASES)])
    assert payloads(engine) == ["x"]


def test_the_oldest_make_room_and_are_counted(open_engine, monkeypatch):
    monkeypatch.setattr(letters, "MAX_LETTERS", 2)
    engine = open_engine()
    keep_letters(engine, [letter(text) for text in "abcde"], ALIASES)
    assert (payloads(engine), engine.letters.lost) == (["e", "d"], 3)
