"""A function of whole numbers that a batch asks many times over, and that is worked out once."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from trainrec_state.numeric.arrays import Ints

_BITS = 15
_SPREAD = np.int64(0x61C8864680B583EB)


class Memo:
    """Each key has one place in an array, so only those that lost theirs are asked one by one."""

    def __init__(self, make: Callable[[int], object], dtype: DTypeLike = np.int64) -> None:
        self._make = lru_cache(1 << _BITS)(make)
        self._keys, self._values = np.zeros(1 << _BITS, np.int64), np.zeros(1 << _BITS, dtype)
        self._values[0] = make(0)

    def of(self, keys: Ints) -> NDArray[Any]:
        # A place below 0 counts from the end.
        places = keys * _SPREAD >> 64 - _BITS
        found: NDArray[Any] = self._values[places]
        if (is_missed := self._keys[places] != keys).any():
            keys, places = keys[is_missed], places[is_missed]
            made = np.fromiter(map(self._make, keys.tolist()), found.dtype, len(keys))
            self._keys[places] = keys
            self._values[places] = found[is_missed] = made
        return found
