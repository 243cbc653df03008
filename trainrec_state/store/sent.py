"""What was last sent to each learner, kept as the very bytes of the message."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Literal

import msgspec

from trainrec_state.facts.fact import to_micros
from trainrec_state.store.database import SENT, Batch, Database

LISTS = "next-trainings"
PATHS = "learning-paths"
_PREFIXES = {LISTS: SENT + b"n", PATHS: SENT + b"p"}


# These mirror the models in messages.py, which are several times slower to build and to encode.
class Entry(msgspec.Struct, gc=False):
    training_id: str
    title: str
    url: str | None
    score: float
    reason: str
    mandatory: bool


class Step(msgspec.Struct, gc=False):
    kind: Literal["training", "question"]
    id: str
    title: str
    url: str | None
    reason: str
    mandatory: bool = False


class Aim(msgspec.Struct, gc=False):
    role: str | None
    skills: tuple[str, ...]
    project_id: str | None


class Header(msgspec.Struct, gc=False):
    id: str
    learner_id: str
    sequence: int
    at: datetime
    cause: str
    model_version: str


class SentList(Header):
    trainings: list[Entry]


class SentPath(Header):
    goal: Aim
    steps: list[Step]


# Of the last messages, the stream reads only what it compares.
class LastEntry(msgspec.Struct, gc=False):
    training_id: str
    mandatory: bool


class LastList(msgspec.Struct, gc=False):
    sequence: int
    at: datetime
    trainings: list[LastEntry]


class LastStep(msgspec.Struct, gc=False, eq=False):
    kind: Literal["training", "question"]
    id: str
    mandatory: bool


class LastPath(msgspec.Struct, gc=False):
    sequence: int
    goal: Aim
    steps: list[LastStep]
    message: bytes = b""

    def as_json(self, kept: Sequence[LastStep]) -> bytes:
        """Some of the steps, word for word."""
        steps = zip(self.steps, _decode_raw_steps(self.message).steps, strict=True)
        return b"[%s]" % b",".join([raw for step, raw in steps if step in kept])


class _RawSteps(msgspec.Struct, gc=False):
    steps: list[msgspec.Raw]


_decode_raw_steps = msgspec.json.Decoder(_RawSteps).decode
_decode_last_list = msgspec.json.Decoder(LastList).decode
_decode_last_path = msgspec.json.Decoder(LastPath).decode
_decode_header = msgspec.json.Decoder(Header).decode
_decode_list = msgspec.json.Decoder(SentList).decode
_decode_path = msgspec.json.Decoder(SentPath).decode


def sent_lists(database: Database, keys: Iterable[bytes]) -> list[SentList | None]:
    return [_decode_list(value) if value else None for value in _values(database, LISTS, keys)]


def sent_paths(database: Database, keys: Iterable[bytes]) -> list[SentPath | None]:
    return [_decode_path(value) if value else None for value in _values(database, PATHS, keys)]


def last_lists(database: Database, keys: Iterable[bytes]) -> list[LastList | None]:
    return [_decode_last_list(value) if value else None for value in _values(database, LISTS, keys)]


def last_paths(database: Database, keys: Iterable[bytes]) -> list[LastPath | None]:
    paths: list[LastPath | None] = []
    for value in _values(database, PATHS, keys):
        paths.append(path := _decode_last_path(value) if value else None)
        if path and value:
            path.message = value
    return paths


def scan_sent(database: Database, topic: str) -> Iterator[bytes]:
    return (message for _, message in database.scan(_PREFIXES[topic]))


def read_ids(topic: str, message: bytes) -> tuple[str, list[str]]:
    """A message's learner and its ordered ids."""
    if topic == LISTS:
        found = _decode_list(message)
        return found.learner_id, [entry.training_id for entry in found.trainings]
    path = _decode_path(message)
    return path.learner_id, [step.id for step in path.steps]


def record_sent(batch: Batch, topic: str, key: bytes, message: bytes | None) -> None:
    if message is None:
        batch.delete(_PREFIXES[topic] + key)
    else:
        batch.put(_PREFIXES[topic] + key, message)


def forget_sent(database: Database, batch: Batch, key: bytes, until: int) -> None:
    """Drop what an erasure covers, without waiting for a tombstone that may have expired."""
    for topic in _PREFIXES:
        (value,) = _values(database, topic, [key])
        if value and to_micros(_decode_header(value).at) <= until:
            record_sent(batch, topic, key, None)


def _values(database: Database, topic: str, keys: Iterable[bytes]) -> list[bytes | None]:
    prefix = _PREFIXES[topic]
    return database.get_many([prefix + key for key in keys])
