"""Which of many audiences a learner is in, as the bits of one number."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, reduce
from operator import and_, attrgetter
from typing import Protocol

import numpy as np

from trainrec_state.facts.learner import Learner
from trainrec_state.facts.profile import traits
from trainrec_state.numeric.memo import Memo

# For each of an audience's keys, the traits that it allows.
Allowed = list[frozenset[str]]
# Each costs 32 bytes at most.
_REMEMBERED = 1 << 19
_packed_traits = attrgetter("packed_traits")


class HasTraits(Protocol):
    @property
    def traits(self) -> Iterable[str]: ...


def allowed_by(audience: Mapping[str, Sequence[str]]) -> Allowed:
    return [
        frozenset(trait for value in values for trait in traits(key, value))
        for key, values in audience.items()
    ]


def member_since(allowed: Allowed, learner: Learner) -> int | None:
    """Since when a learner has been in an audience without a break, if they are in it."""
    latest = learner.first_at
    for own in allowed:
        if (since := learner.has_had_since(own)) is None:
            return None
        latest = max(latest, since)
    return latest


def bits_of(mask: int) -> list[int]:
    places = []
    while mask:
        places.append(highest := mask.bit_length() - 1)
        mask ^= 1 << highest
    return places[::-1]


class Audiences:
    def __init__(self, audiences: Sequence[Allowed]) -> None:
        self._everyone = (1 << len(audiences)) - 1
        # The audiences that a key has no say in, and the ones that a trait allows.
        self._indifferent: dict[str, int] = defaultdict(lambda: self._everyone)
        allowing: dict[str, int] = defaultdict(int)
        for place, allowed in enumerate(audiences):
            for own in allowed:
                self._indifferent[min(own, default="").partition("=")[0]] &= ~(1 << place)
                for trait in own:
                    allowing[trait] |= 1 << place
        self._allowing = {one: (one.partition("=")[0], mask) for one, mask in allowing.items()}
        self._named, self._having = frozenset(allowing), lru_cache(1 << 13)(self._match)
        self._masks: dict[int, int] = {}
        self._listed: list[int] = []
        self._at_hand: dict[int, Learner] = {0: Learner("")}
        self._places = Memo(self._place, _REMEMBERED)

    def of(self, learner: HasTraits) -> int:
        return self._having(self._named.intersection(learner.traits))

    def of_all(self, learners: Sequence[Learner]) -> list[int]:
        """Decoding traits costs far more than knowing them again by their hash."""
        hashes = list(map(hash, map(_packed_traits, learners)))
        self._at_hand = dict(zip(hashes, learners, strict=True))
        try:
            places = self._places.of(np.fromiter(hashes, np.int64, len(hashes)))
        finally:
            self._at_hand = {}
        return list(map(self._listed.__getitem__, places.tolist()))

    def _place(self, traits_hash: int) -> int:
        if (mask := self.of(self._at_hand[traits_hash])) not in self._masks:
            self._masks[mask] = len(self._listed)
            self._listed.append(mask)
        return self._masks[mask]

    def _match(self, own: frozenset[str]) -> int:
        met = dict(self._indifferent)
        for key, mask in map(self._allowing.__getitem__, own):
            met[key] |= mask
        return reduce(and_, met.values(), self._everyone)
