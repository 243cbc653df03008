"""Which of many audiences a learner is in, as the bits of one number."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from trainrec_state.facts.learner import Learner
from trainrec_state.facts.profile import traits

# For each of an audience's keys, the traits that it allows.
Allowed = list[frozenset[str]]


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


def bits_of(mask: int) -> Iterator[int]:
    while mask:
        yield (lowest := mask & -mask).bit_length() - 1
        mask ^= lowest


class Audiences:
    def __init__(self, audiences: Sequence[Allowed]) -> None:
        self._everyone = (1 << len(audiences)) - 1
        self._asking: dict[str, int] = defaultdict(int)
        self._allowing: dict[str, int] = defaultdict(int)
        for place, allowed in enumerate(audiences):
            for own in allowed:
                self._asking[min(own, default="").partition("=")[0]] |= 1 << place
                for trait in own:
                    self._allowing[trait] |= 1 << place
        self._match = lru_cache(1 << 14)(self._match_traits)

    def of(self, learner: Learner) -> int:
        return self._match(*filter(self._allowing.__contains__, learner.traits))

    def _match_traits(self, *held: str) -> int:
        unmet = self._asking.copy()
        for trait in held:
            unmet[trait.partition("=")[0]] &= ~self._allowing[trait]
        matched = self._everyone
        for mask in unmet.values():
            matched &= ~mask
        return matched
