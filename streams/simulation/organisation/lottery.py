from bisect import bisect
from collections.abc import Iterable
from itertools import accumulate
from random import Random
from typing import Generic, TypeVar

T = TypeVar("T")


class Lottery(Generic[T]):
    """Single weighted draws, without the set-up that `Random.choices` repeats on every call."""

    __slots__ = ("_bounds", "_items")

    def __init__(self, weighted: Iterable[tuple[T, float]]) -> None:
        self._items, weights = zip(*weighted, strict=True)
        totals = list(accumulate(weights))
        self._bounds = [total / totals[-1] for total in totals]

    def draw(self, rng: Random) -> T:
        item: T = self._items[bisect(self._bounds, rng.random())]
        return item
