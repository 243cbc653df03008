"""Every learner's id, name and projects in memory, since the store can only look up whole ids."""

import heapq
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice, takewhile

import numpy as np

from trainrec_state.facts.learner import Learner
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


def _names_of(learner: Learner) -> Iterable[str]:
    return filter(
        None, (learner.stated.get("name") or learner.mentioned.get("name"), learner.email)
    )


class _Bucket:
    """The learners whose keys start with one byte, in order of id."""

    def __init__(self, state: State, byte: int) -> None:
        scanned = state.learners.scan(bytes([byte]))
        rows = sorted(
            (folded(one.id), one.id, one, state.as_of(one, 0))
            for _, one in takewhile(lambda item: item[0][0] == byte, scanned)
        )
        self.ids = [row[1] for row in rows]
        # A line for each allocation, now or planned: the learner's place, and the project.
        held = [
            (at, one) for at, row in enumerate(rows) for one in {*row[2].projects, *row[3].projects}
        ]
        self.allocations = np.array(held, np.int32).reshape(-1, 2)
        active = [one for *_, one in rows if one.active]
        self.active = len(active)
        self.active_projects = np.array([at for one in active for at in one.projects], np.int32)
        self.latest = sorted((-one.latest.at, one.id) for one in active if one.latest)[:MOST_FOUND]
        texts = [
            row[0] + "".join(f"\n{folded(text)}" for text in _names_of(row[3])) for row in rows
        ]
        self._text = "".join(f"\n{text}" for text in texts)
        self._starts = np.array([0, *accumulate(len(text) + 1 for text in texts)], np.int32).data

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
        """Ids, names or addresses that start with the text, then those that hold it."""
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
        """Those whose move to it, or from it, lies ahead are included."""
        return [
            bucket.ids[place]
            for bucket in self._buckets.values()
            for place in bucket.allocations[bucket.allocations[:, 1] == project, 0].tolist()
        ]

    def headcounts(self, state: State) -> Ints:
        """The active learners on each project, by its number; at 0, all of them."""
        projects = np.concatenate([bucket.active_projects for bucket in self._buckets.values()])
        counts = np.bincount(projects, minlength=len(state.vocabulary.projects))
        counts[0] = sum(bucket.active for bucket in self._buckets.values())
        return counts

    def scan(self, state: State, first_bytes: Iterable[int] = range(_BUCKETS)) -> Sliced[None]:
        for byte in first_bytes:
            self._buckets[byte] = _Bucket(state, byte)
            yield None
