"""A function of whole numbers that a batch asks many times over, and that is worked out once."""

from collections.abc import Callable

import numpy as np

from trainrec_state.numeric.arrays import Ints
from trainrec_state.numeric.numbering import Numbering

_MOST_KEYS = 1 << 16


class Memo:
    """With more than `most` keys, it forgets them all."""

    def __init__(self, make: Callable[[int], int], most: int = _MOST_KEYS) -> None:
        self._most = most
        self._make, self._numbering, self._values = make, Numbering(), np.array([make(0)])

    def of(self, keys: Ints) -> Ints:
        numbering = self._numbering
        known, numbers = len(numbering), numbering.add(keys)
        if (count := len(numbering)) > known:
            self._numbering = Numbering()  # In case `make` fails, which would leave a gap.
            made = map(self._make, numbering.keys[known:count].tolist())
            values = np.fromiter(made, np.int64, count - known)
            if count > len(self._values):
                self._values = np.resize(self._values, len(numbering.keys))
            self._values[known:count] = values
            if count <= self._most:
                self._numbering = numbering
        return self._values.take(numbers)
