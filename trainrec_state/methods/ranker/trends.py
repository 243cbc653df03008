"""What everyone took lately, as sums of the counts by day that fade with age."""

from enum import IntEnum

import numpy as np

from trainrec_state.counts.definitions import ALL, BEGAN_VISIT, DAILY
from trainrec_state.numeric.arrays import Floats, Ints
from trainrec_state.store.state import State

_HORIZON = 240
# The days before a multiple of this are summed once for all the days up to the next.
_STRIDE = 16


class Trend(IntEnum):
    """Completions at four half-lives, those that began a visit at two, and all in the horizon."""

    DAY, DAYS, WEEKS, MONTHS, BEGUN_DAYS, BEGUN_WEEKS, EVER = range(7)
    # Days since the first completion within the horizon; 0 if there is none.
    AGE = 7


_FADING = 0.5 ** (1 / np.array([1, 4, 14, 60, 5, 25, np.inf]))
_COUNTERS = 3 + np.array([ALL] * 4 + [BEGAN_VISIT] * 2 + [ALL])


class Trends:
    """A day's own completions are left out, so its trends hold until a late event comes."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._earlier_key: tuple[int, ...] = ()
        self._key: tuple[int, ...] = ()

    def on(self, day: int) -> Floats:
        """`[trend, training]` at the start of a day. The same array, for as long as it holds."""
        anchor, size = day - day % _STRIDE, len(self._state.columns.group)
        # The key of a day's row is 1 + the day.
        keys = np.arange(day, max(anchor - _HORIZON, 0), -1)
        versions, recent = self._state.counts[DAILY].versions(keys), day - anchor
        if self._earlier_key != (key := (anchor, size, int(versions[recent:].sum()))):
            self._earlier_key = key
            self._earlier = self._add(np.zeros((len(Trend), size)), keys[recent:])
        if self._key != (whole := (*key, day, int(versions.sum()))):
            self._key, self._sums = whole, self._add(self._earlier, keys[:recent])
        return self._sums

    def _add(self, before: Floats, keys: Ints) -> Floats:
        """Move the sums on by some days, whose keys run backwards."""
        sums, ages = before.copy(), before[Trend.AGE]
        sums[: Trend.AGE] *= _FADING[:, None] ** len(keys)
        sums[Trend.AGE] += len(keys) * (ages > 0)
        if len(keys):
            # A training's cells come in the order of the days, so its sums are always the same.
            cells = self._state.counts[DAILY].rows_of(keys)
            age, trainings = keys[0] - cells[:, 0], cells[:, 2].astype(np.intp)
            weights = _FADING[:, None] ** np.arange(len(keys))
            for own, weight, counter in zip(sums, weights, _COUNTERS, strict=False):
                own += np.bincount(trainings, weight.take(age) * cells[:, counter], len(own))
            np.maximum.at(sums[Trend.AGE], trainings, age + 1.0)
        return sums
