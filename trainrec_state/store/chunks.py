"""How a learner's facts lie on disk.

What one batch brought is a chunk. The latest chunks, the tail, are part of the learner's summary,
so that an event costs one write. When the tail has grown, it moves into a page of its own.
"""

from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import groupby
from operator import itemgetter

import msgspec

from trainrec_state.facts.fact import KEY_BYTES, Fact
from trainrec_state.facts.spelling import canonical_id
from trainrec_state.store.database import FACTS, LEARNERS, Database

# For a live completion's time and training: whether it was on the learner's list.
Verdicts = dict[tuple[int, str], bool]
_KEY = slice(1, 1 + KEY_BYTES)


class Chunk(msgspec.Struct, array_like=True, gc=False):
    facts: list[Fact]
    verdicts: Verdicts


class _Head(msgspec.Struct, array_like=True, gc=False):
    """The fields that every summary starts with, whatever release wrote the rest."""

    id: str
    tail: list[bytes]


decode_page = msgspec.msgpack.Decoder(list[bytes]).decode
_decode_chunk = msgspec.msgpack.Decoder(Chunk).decode
_decode_head = msgspec.msgpack.Decoder(_Head).decode


def subject_of(completion: Fact) -> tuple[int, str]:
    """What a verdict is about."""
    return completion.at, canonical_id(completion.object_id)


def page_key(key: bytes, number: int) -> bytes:
    return FACTS + key + number.to_bytes(4)


def joined(encoded: Iterable[bytes]) -> Chunk:
    whole = Chunk([], {})
    for chunk in map(_decode_chunk, encoded):
        whole.facts += chunk.facts
        whole.verdicts |= chunk.verdicts
    return whole


def scan_chunks(database: Database) -> Iterator[tuple[bytes, list[bytes]]]:
    """Each learner's chunks, as they really are on disk and still encoded."""
    pages = ((name[_KEY], decode_page(page)) for name, page in database.scan(FACTS))
    tails = ((name[_KEY], _decode_head(own).tail) for name, own in database.scan(LEARNERS))
    for key, parts in groupby(merge(pages, tails, key=itemgetter(0)), itemgetter(0)):
        yield key, [chunk for _, chunks in parts for chunk in chunks]
