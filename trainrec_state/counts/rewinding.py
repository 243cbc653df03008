"""Taking the counts back to an earlier time and forward again, in memory only."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from trainrec_state.counts.counts import Counts
from trainrec_state.counts.definitions import Definition
from trainrec_state.facts.histories import Histories, expand
from trainrec_state.numeric.arrays import Ints


class Past:
    """Everyone as they stood. `everyone` holds each of its steps once, in the learners' order."""

    def __init__(self, counts: Counts, definitions: Sequence[Definition], everyone: Histories):
        self._counts, self._definitions = counts, definitions
        self.everyone = everyone
        self._owners = np.repeat(np.arange(len(everyone), dtype=np.int32), everyone.lengths)
        self._by_time = np.argsort(everyone.at, kind="stable").astype(np.int32)
        self.times = everyone.at[self._by_time]
        self._counted = len(self.times)
        self._ends = everyone.ends.copy()
        self._held = {name: self._backdated(name) for name in everyone.current}

    def before(self, owners: Ints, steps: Ints) -> Histories:
        """Learners just before one of their steps, on that step's project and in its role."""
        current = {name: values[steps] for name, values in self._held.items()}
        return replace(self.everyone.before(owners, steps), current=current)

    @contextmanager
    def visited(self) -> Iterator[None]:
        """`go_to` works inside this, and the counts are whole again after it."""
        everyone = np.flatnonzero(self.everyone.lengths)
        present = self.everyone.select(everyone)
        self._count(present, self._as_counted(everyone))
        try:
            yield
        finally:
            self.go_to(int(self.times[-1]) + 1)
            self._count(self._as_counted(everyone), present)

    def go_to(self, time: int) -> None:
        """Count the steps before a time, and no others."""
        counted = int(np.searchsorted(self.times, time))
        steps = self._by_time[min(counted, self._counted) : max(counted, self._counted)]
        owners, moved = np.unique(self._owners[steps], return_counts=True)
        old = self._as_counted(owners)
        self._ends[owners] += moved if counted > self._counted else -moved
        self._counted = counted
        self._count(old, self._as_counted(owners))

    def _as_counted(self, owners: Ints) -> Histories:
        ends = self._ends[owners]
        latest = np.maximum(ends - 1, self.everyone.starts[owners])
        return replace(self.before(owners, latest), ends=ends)

    def _count(self, old: Histories, new: Histories) -> None:
        for pair in zip(old.batches(2000), new.batches(2000), strict=True):
            for definition, cells in self._counts.difference(*pair, self._definitions):
                self._counts.add(definition, cells)

    def _backdated(self, attribute: str) -> Ints:
        """HR exports are undated, so the first value known of a learner holds for earlier steps."""
        values, owners = self.everyone.by_step[attribute], self._owners
        known = np.flatnonzero(values)[::-1]
        first, since = self.everyone.current[attribute].copy(), self.everyone.ends.copy()
        first[owners[known]], since[owners[known]] = values[known], known
        lines, earlier = expand(self.everyone.starts, since - self.everyone.starts)
        backdated = values.copy()
        backdated[earlier] = first[lines]
        return backdated
