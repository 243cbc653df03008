"""Dead letters, kept until someone mends or drops them.

That is settled by an `event.retracted`, so that every worker learns of it from the journal.
"""

from collections.abc import Collection, Iterable, Mapping, Set
from functools import cached_property
from hashlib import blake2b
from typing import NamedTuple

import msgspec

from trainrec_state.facts.fact import learner_key
from trainrec_state.messages import DeadLetter
from trainrec_state.store.database import LEARNERS, LETTERS, Batch, Database
from trainrec_state.store.metadata import LETTERS_LOST, Update

MAX_LETTERS, MAX_BYTES = 10_000, 64 << 20
SETTLES, EVERY_LETTER = "dead-letter:", "all"


class Arrival(NamedTuple):
    """`names` are the ids and addresses of whomever its payload may be about."""

    letter: DeadLetter
    at: int
    names: Collection[str]


class KeptLetter(NamedTuple):
    id: str
    at: int
    letter: DeadLetter


class _Stored(msgspec.Struct, array_like=True):
    at: int
    keys: frozenset[bytes]
    letter: str


class _Entry(NamedTuple):
    at: int
    keys: frozenset[bytes]
    size: int


_decode = msgspec.msgpack.Decoder(_Stored).decode


def settlement(letter_id: str, until: int) -> str:
    """The event id whose retraction settles a letter, or `EVERY_LETTER`, up to a time."""
    return f"{SETTLES}{letter_id}:{until}"


class Letters:
    """The same input, rejected again for the same reason, is the same letter."""

    def __init__(
        self, database: Database, retracted_ids: Set[str], erased_until: Mapping[bytes, int]
    ) -> None:
        self._database = database
        self._retracted_ids, self._erased_until = retracted_ids, erased_until

    @property
    def lost(self) -> int:
        """How many had to make room, since all were last dropped."""
        return self._database.get(LETTERS_LOST)

    def ids(self) -> list[str]:
        """The latest first."""
        return list(reversed(self._entries))

    def read(self, ids: Iterable[str]) -> list[KeptLetter]:
        held = [one for one in ids if one in self._entries]
        found = map(_decode, filter(None, self._database.get_many(list(map(_key, held)))))
        return [
            KeptLetter(one, stored.at, DeadLetter.model_validate_json(stored.letter))
            for one, stored in zip(held, found, strict=True)
        ]

    def about(self, keys: Set[bytes]) -> list[KeptLetter]:
        return self.read(one for one, held in self._entries.items() if held.keys & keys)

    def keep(self, arrivals: Iterable[Arrival], *also: Update) -> None:
        entries, settled, lost = self._entries, self._settled, 0
        with self._database.batch() as batch:
            for letter, at, names in arrivals:
                letter_id, keys = _id_of(letter), frozenset(map(learner_key, names))
                self._drop(batch, [letter_id])
                is_settled = at <= max(settled.get(letter_id, 0), settled.get(EVERY_LETTER, 0))
                if not (is_settled or self._is_erased(keys, at)):
                    value = msgspec.msgpack.encode(_Stored(at, keys, letter.model_dump_json()))
                    entries[letter_id] = _Entry(at, keys, len(value))
                    batch.put(_key(letter_id), value)
            size = sum(entry.size for entry in entries.values())
            for oldest in list(entries) if len(entries) > MAX_LETTERS or size > MAX_BYTES else ():
                if len(entries) > MAX_LETTERS or size > MAX_BYTES:
                    size, lost = size - entries[oldest].size, lost + 1
                    self._drop(batch, [oldest])
            batch.set(LETTERS_LOST.to(self.lost + lost), *also)

    def settle(self, batch: Batch, event_id: str) -> None:
        name, until = _settlement_in(event_id)
        self._settled[name] = max(until, self._settled.get(name, 0))
        named = self._entries if name == EVERY_LETTER else self._entries.keys() & {name}
        self._drop(batch, [one for one in named if self._entries[one].at <= until])
        if name == EVERY_LETTER:
            batch.set(LETTERS_LOST.to(0))

    def erase(self, batch: Batch, keys: Set[bytes]) -> None:
        self._drop(batch, [one for one, held in self._entries.items() if held.keys & keys])

    @cached_property
    def _entries(self) -> dict[str, _Entry]:
        """In the order of their arrival."""
        found = {}
        for key, value in self._database.scan(LETTERS):
            stored = _decode(value)
            found[key[1:].decode()] = _Entry(stored.at, stored.keys, len(value))
        return dict(sorted(found.items(), key=lambda item: item[1].at))

    @cached_property
    def _settled(self) -> dict[str, int]:
        named = (one for one in self._retracted_ids if one.startswith(SETTLES))
        return dict(sorted(map(_settlement_in, named)))

    def _is_erased(self, keys: Set[bytes], at: int) -> bool:
        """Tonight's export may still hold an erased person, and a topic is read again."""
        return any(
            at <= self._erased_until[key] or self._database.get_many([LEARNERS + key]) == [None]
            for key in keys
            if key in self._erased_until
        )

    def _drop(self, batch: Batch, ids: list[str]) -> None:
        for one in ids:
            if self._entries.pop(one, None):
                batch.delete(_key(one))


def _id_of(letter: DeadLetter) -> str:
    source = letter.source
    # A row keeps its identity when it moves down tonight's file. A gap has only its place.
    place = (source.file, source.topic) if letter.payload else str(source)
    return blake2b(ascii((place, letter.error, letter.payload)).encode(), digest_size=8).hexdigest()


def _key(letter_id: str) -> bytes:
    return LETTERS + letter_id.encode()


def _settlement_in(event_id: str) -> tuple[str, int]:
    name, _, until = event_id.removeprefix(SETTLES).partition(":")
    return name, int(until) if until.isdecimal() else 0
