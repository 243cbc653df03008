"""Every learner's id and project in memory, since the store can only look up whole ids."""

import heapq
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice, takewhile

import numpy as np

from trainrec_state.numeric.arrays import Ints
from trainrec_state.reports.slices import Sliced, reusable
from trainrec_state.store.state import State

MOST_FOUND = 100
_BUCKETS = 256


def folded(text: str) -> str:
    """Text as search compares it: without case, accents or differences of width."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    return "".join(char for char in decomposed if not "\u0300" <= char <= "\u036f")


class _Bucket:
    """The learners whose keys start with one byte, in order of id."""

    def __init__(self, state: State, byte: int) -> None:
        scanned = state.learners.scan(bytes([byte]))
        rows = sorted(
            (folded(one.id), one.id, one.project, one.active, one.latest.at)
            for _, one in takewhile(lambda item: item[0][0] == byte, scanned)
            if one.latest
        )
        self.ids = [row[1] for row in rows]
        self.projects = np.array([row[2] for row in rows], np.int32)
        self.active_projects = np.array([row[2] for row in rows if row[3]], np.int32)
        self.latest = sorted((-row[4], row[1]) for row in rows if row[3])[:MOST_FOUND]
        self._text = "".join(f"\n{row[0]}" for row in rows)
        self._starts = np.array([0, *accumulate(len(row[0]) + 1 for row in rows)], np.int32).data

    def matches(self, needle: str) -> Iterator[tuple[str, str]]:
        end = 0
        while (found := self._text.find(needle, end)) >= 0:
            place = bisect_right(self._starts, found) - 1
            end = self._starts[place + 1]
            yield self._text[self._starts[place] : end], self.ids[place]


class Roster:
    """Call `update` before reading. A large server's may be some seconds behind the stream."""

    def __init__(self) -> None:
        self._buckets: dict[int, _Bucket] = {}

    def update(self, state: State, patience: float = 60) -> Sliced[None]:
        yield from reusable(self.scan, state, patience)
        while missing := set(range(_BUCKETS)) - self._buckets.keys():
            yield from self.scan(state, missing)

    def forget(self, key: bytes) -> None:
        self._buckets.pop(key[0], None)

    def find(self, text: str, limit: int) -> list[str]:
        """Ids that start with the text, then those that hold it."""
        found: dict[str, None] = {}
        for needle in (f"\n{folded(text)}", folded(text)):
            if len(found) < limit:
                merged = heapq.merge(*(bucket.matches(needle) for bucket in self._buckets.values()))
                found |= {learner_id: None for _, learner_id in islice(merged, limit)}
        return list(found)[:limit]

    def latest(self, limit: int) -> list[str]:
        """The learners with the latest events."""
        merged = heapq.merge(*(bucket.latest for bucket in self._buckets.values()))
        return [learner_id for _, learner_id in islice(merged, limit)]

    def members(self, project: int) -> list[str]:
        """Leavers included."""
        return [
            bucket.ids[place]
            for bucket in self._buckets.values()
            for place in (bucket.projects == project).nonzero()[0].tolist()
        ]

    def headcounts(self, state: State) -> Ints:
        """The active learners on each project, by its number; at 0, those on none."""
        projects = np.concatenate([bucket.active_projects for bucket in self._buckets.values()])
        return np.bincount(projects, minlength=len(state.vocabulary.projects))

    def scan(self, state: State, first_bytes: Iterable[int] = range(_BUCKETS)) -> Sliced[None]:
        for byte in first_bytes:
            self._buckets[byte] = _Bucket(state, byte)
            yield None
