"""A batch of triggers as columns."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple, Self

import numpy as np

from trainrec_state.facts.triggers import Trigger
from trainrec_state.numeric.arrays import Ints

_FIELDS = "key", "causes", "erased", "at", "dated_at"


class News(NamedTuple):
    triggers: Sequence[Trigger]
    keys: Sequence[bytes]
    bits: Ints
    erased: Ints
    at: Ints
    dated_at: Ints

    @classmethod
    def of(cls, triggers: Sequence[Trigger]) -> Self:
        keys, *numbers = zip(*map(attrgetter(*_FIELDS), triggers), strict=True)
        return cls(triggers, keys, *np.array(numbers, np.int64))

    def select(self, lines: Ints) -> Self:
        """The lines are in order."""
        if len(lines) == len(self.keys):
            return self
        return self.of([self.triggers[line] for line in lines.tolist()])
