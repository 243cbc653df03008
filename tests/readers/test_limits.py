"""What is admitted fits a Kafka record, and what is refused is refused once."""

import asyncio
import json
import os
from pathlib import Path

import psutil
import pytest

from streams.admission import MAX_EVENT_BYTES, admit, encode_event
from streams.readers import ReadOptions
from streams.readers.aliases import Aliases
from streams.readers.opening import rereadable
from streams.readers.payloads import read_payload
from streams.web.api.events import document_items
from streams.web.replies import Refusal
from tests.sample_events import answered, completed, event, joined, project
from trainrec_state.errors import TrainrecError
from trainrec_state.facts.fact import to_fact
from trainrec_state.facts.journal_format import encode_fact
from trainrec_state.messages import Source

# JSON spells each of these characters as six.
ID, TEXT = "\x01" * 1024, "\x01" * 2048
LONG_ALIASES = Aliases(trainings={str(n): f"{n:01000}" for n in range(2000)})


def outcomes(value, **options):
    return read_payload(json.dumps(value).encode(), Source(topic="t"), ReadOptions(**options))


@pytest.mark.parametrize(
    "swelling",
    [
        project("P", groups=[1e300] * 2000, mandatory=[1e300] * 2000),
        answered("L", "Q", 1, 0, skills=[1e300] * 2000),
        project("P", mandatory=list(range(2000))),
    ],
    ids=["numbers", "answer", "aliases"],
)
def test_size_is_judged_after_normalising(swelling):
    (letter,) = outcomes(swelling, aliases=LONG_ALIASES)
    assert "written out in full" in letter.error


def test_a_row_is_held_to_the_same_size(read):
    table = "project_id,mandatory\nP," + ";".join(LONG_ALIASES.trainings)
    (letter,) = read(table, aliases=LONG_ALIASES)
    assert "written out in full" in letter.error


@pytest.mark.parametrize(
    "largest",
    [
        completed(ID, ID, 0, id=TEXT),
        event("resource.viewed", 0, learner_id=ID, training_id=ID, fraction=1, id=TEXT),
        joined(ID, ID, 0, role=TEXT, ended_project_id=ID, id=TEXT),
        answered(ID, ID, 1, 0, skills=[ID] * 20, id=TEXT),
        project("P", groups=['"' * 1024] * 127),
    ],
    ids=lambda one: one["type"],
)
def test_the_largest_events_can_be_published_and_journalled(largest):
    admitted = admit(largest)
    assert len(encode_event(admitted)) <= MAX_EVENT_BYTES
    assert len(encode_fact(to_fact(admitted))) <= 2 * MAX_EVENT_BYTES


def test_a_long_array_of_scraps_is_one_refusal(read):
    scraps = [0] * 490_000
    for value in (scraps, {"statements": scraps}):
        (letter,) = outcomes(value)
        assert "490,000 items" in letter.error and len(letter.payload) <= 1024
    with pytest.raises(TrainrecError, match="490,000 items"):
        read(json.dumps(scraps), "file.json")
    with pytest.raises(Refusal, match="490,000 items"):
        asyncio.run(document_items(None, None, json.dumps(scraps).encode()))


def test_a_long_array_of_the_smallest_events_is_read():
    smallest = b'{"type":"goal.set","at":1e9,"learner_id":1,"role":1}'
    found = read_payload(b"[%s]" % b",".join([smallest] * 5000), Source(), ReadOptions())
    assert [one.type for one in found] == ["goal.set"] * 5000


def test_the_copy_of_a_pipe_is_closed_before_it_is_read():
    reading, writing = os.pipe()
    os.write(writing, b"piped")
    os.close(writing)
    with rereadable(Path(f"/dev/fd/{reading}")) as copy:
        assert str(copy) not in [file.path for file in psutil.Process().open_files()]
        assert copy.read_bytes() == b"piped"
    os.close(reading)
    assert not copy.parent.exists()
