"""Whatever is admitted can be published, journalled, folded, fitted and answered.

The cases are seeded. With TRAINREC_TEST_FUZZ=N, each test tries N random ones instead.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from streams.admission import Rejected, admit, encode_event
from streams.readers import ReadOptions, read_events
from streams.readers.outcomes import is_event
from tests.fuzz import inputs
from tests.sample_events import answered, crowd, day, event, joined, training
from tests.test_contract import published
from trainrec_state import Engine
from trainrec_state.errors import TrainrecError
from trainrec_state.facts.fact import to_fact
from trainrec_state.facts.journal_format import Record, encode_fact, from_record
from trainrec_state.messages import DeadLetter

KAFKA_RECORD_BYTES = 1_000_000
LONG_RUN = int(os.environ.get("TRAINREC_TEST_FUZZ", 0))
fuzzed = settings(
    max_examples=LONG_RUN or 25,
    derandomize=not LONG_RUN,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
SCHEMAS = {
    topic: Draft202012Validator(published(topic))
    for topic in ("next-trainings", "learning-paths", "nudges", "dead-letters")
}
# Enough for the odd events to meet lists, rules, the ability model and its planner.
COMPANY = [
    *(training(name, skills=["SQL"]) for name in ("T0001", "T0007")),
    *crowd("c", 3, ["T0001", "T0007"], "P1"),
    joined("L00042", "P1", 0, role="Tester"),
    event("goal.set", 0, learner_id="c0", skills=["SQL"]),
    *(answered(name, "Q1", 0, 1, skills=["SQL"]) for name in ("L00042", "c0", "c1", "c2", "c3")),
]


def check_message(topic, value):
    assert len(value) < KAFKA_RECORD_BYTES
    SCHEMAS[topic].validate(json.loads(value))


def journalled(admitted):
    fact = to_fact(admitted)
    assert to_fact(admit(encode_event(admitted))) == fact
    record = encode_fact(fact)
    assert len(record) < KAFKA_RECORD_BYTES
    assert from_record(msgspec.json.decode(record, type=Record)) == fact
    return fact


def answer_everyone(engine):
    while delivery := engine.outbox.due(engine.moment(day(800))):
        engine.outbox.delivered(delivery)
        for failure in delivery.answers.failures:
            raise failure
        for topic, _, value in delivery.answers.messages:
            if value is not None:
                check_message(topic, value)


def take_through(admitted):
    facts = list(map(journalled, admitted))
    if not facts:
        return
    with TemporaryDirectory() as folder:
        with Engine(folder) as engine:
            engine.ingest([*(to_fact(admit(one)) for one in COMPANY), *facts])
            engine.refresh()
            answer_everyone(engine)
        with Engine(folder, read_only=True) as engine:
            assert not engine.verify()


@fuzzed
@given(st.lists(st.tuples(inputs.events(), st.booleans()), min_size=8, max_size=20))
def test_an_event_is_rejected_or_goes_all_the_way(cases):
    admitted = []
    for fields, as_json in cases:
        with suppress(Rejected):
            admitted.append(admit(json.dumps(fields).encode() if as_json else fields))
    take_through(admitted)


@fuzzed
@given(st.lists(inputs.FILES, min_size=2, max_size=5))
def test_a_file_is_refused_or_each_line_is_rejected_or_goes_all_the_way(files):
    outcomes = []
    with TemporaryDirectory() as folder:
        for name, content in files:
            Path(folder, name).write_bytes(content)
            with suppress(TrainrecError):
                outcomes += read_events(Path(folder, name), ReadOptions())
    for letter in outcomes:
        if isinstance(letter, DeadLetter):
            check_message(letter.topic, letter.model_dump_json().encode())
    take_through(filter(is_event, outcomes))
