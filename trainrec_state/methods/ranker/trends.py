"""What everyone took lately, as sums of the counts by day that fade with age."""

from enum import IntEnum

import numpy as np

from trainrec_state.counts.definitions import ALL, BEGAN_VISIT, DAILY
from trainrec_state.counts.kernels import CAPACITY, START, VERSION, find_row
from trainrec_state.methods.ranker.kernels import LOW
from trainrec_state.numeric.arrays import Floats, Ints
from trainrec_state.numeric.compiled import inner
from trainrec_state.store.state import State

_HORIZON = 240
YOUNG_DAYS = 30
LEADERS = 64


class Trend(IntEnum):
    """Completions at four half-lives, those that began a visit at two, and those of a month."""

    DAY, DAYS, WEEKS, MONTHS, BEGUN_DAYS, BEGUN_WEEKS, LAST_MONTH = range(7)
    # Days since the first completion within the horizon; 0 if there is none.
    AGE = 7


_AGES = np.arange(_HORIZON)[:, None]
_WEIGHTS = np.hstack([0.5 ** (_AGES / [1, 4, 14, 60, 5, 25]), _AGES < YOUNG_DAYS])
_WEIGHTS = np.where(_WEIGHTS < 1e-4, 0, _WEIGHTS).astype(np.float32)
_COUNTERS = 1 + np.array([ALL] * 4 + [BEGAN_VISIT] * 2 + [ALL])
_VOTES = np.array([0.1, 0.2, 0.2, 0.15, 0.15, 0.2], np.float32)


class DayTrends:
    """`sums[training, trend]` at the start of one day, and the trainings that lead them."""

    def __init__(self, day: int, sums: Floats, totals: Floats, id_rank: Ints) -> None:
        self.day, self.sums, self.totals = day, sums, totals + 1
        scores = (sums[:, : len(_VOTES)] * (_VOTES / self.totals[: len(_VOTES)])).sum(axis=1)
        keys = (scores.view(np.int32).astype(np.int64) << 32) + LOW - id_rank
        best = np.argpartition(keys, -min(LEADERS, len(keys)))[-LEADERS:]
        self.leaders, self.votes = np.zeros(LEADERS, np.int32), np.zeros(LEADERS)
        self.leaders[: len(best)], self.votes[: len(best)] = best * (scores[best] > 0), scores[best]


class Trends:
    """A day's own completions are left out, so its trends hold until a late event comes."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._key: tuple[int, ...] = ()

    def on(self, day: int) -> DayTrends:
        table, id_rank = self._state.counts[DAILY], self._state.columns.id_rank
        key = day, len(id_rank), _versions(table.rows, day)
        if key != self._key:
            sums = np.zeros((len(id_rank), len(Trend)), np.float32)
            totals = np.zeros(len(Trend), np.float32)
            _add_days(table.rows, table.arena, day, _WEIGHTS, _COUNTERS, sums, totals)
            self._key, self._held = key, DayTrends(day, sums, totals, id_rank)
        return self._held


@inner
def _row_of(rows: Ints, key: int) -> int:
    return find_row(rows, np.int32(key), np.int32(0))  # type: ignore[arg-type]


@inner
def _versions(rows: Ints, day: int) -> int:
    total = 0
    for age in range(min(_HORIZON, day)):
        total += int(rows[_row_of(rows, day - age), VERSION])
    return total


@inner
def _add_days(
    rows: Ints, arena: Ints, day: int, weights: Floats, counters: Ints, sums: Floats, totals: Floats
) -> None:
    for age in range(min(_HORIZON, day)):
        line = _row_of(rows, day - age)
        completions = visits = 0
        for cell in range(rows[line, START], rows[line, START] + rows[line, CAPACITY]):
            if arena[cell, 1 + ALL]:
                own = sums[arena[cell, 0]]
                for trend in range(len(counters)):
                    own[trend] += weights[age, trend] * np.float32(arena[cell, counters[trend]])
                own[len(counters)] = 1 + age
                completions += arena[cell, 1 + ALL]
                visits += arena[cell, 1 + BEGAN_VISIT]
        # Whole numbers first, so that the order of a row's cells cannot sway a sum.
        for trend in range(len(counters)):
            totals[trend] += weights[age, trend] * (
                completions if counters[trend] == 1 + ALL else visits
            )
