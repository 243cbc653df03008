"""Functions of whole numbers that a batch asks many times over, and that are worked out once."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from trainrec_state.numeric.arrays import Ints

Value = TypeVar("Value")
_MOST = 1 << 15


class Memo(dict[int, Value]):
    """For keys of any size. It starts afresh when full, and is twice as quick as `lru_cache`."""

    def __init__(self, make: Callable[[int], Value], dtype: DTypeLike = object) -> None:
        self._make, self._dtype = make, dtype

    def __missing__(self, key: int) -> Value:
        if len(self) >= _MOST:
            self.clear()
        value = self[key] = self._make(key)
        return value

    def of(self, keys: Ints) -> NDArray[Any]:
        values = map(self.__getitem__, keys.ravel().tolist())
        return np.fromiter(values, self._dtype, keys.size).reshape(keys.shape)


class DenseMemo:
    """For keys that count up from 0. An empty value is asked for again, but for that of key 0."""

    def __init__(self, make: Callable[[int], object], dtype: DTypeLike = np.int64) -> None:
        self._make = make
        self._values, self._is_known = np.array([make(0)], dtype), np.ones(1, np.bool_)

    def of(self, keys: Ints) -> NDArray[Any]:
        if (size := keys.max(initial=0) + 1) > len(self._values):
            self._values = np.pad(self._values, (0, size))
            self._is_known = np.pad(self._is_known, (0, size))
        if not (is_known := self._is_known[keys]).all():
            for key in set(keys[~is_known].tolist()):
                self._values[key] = value = self._make(key)
                self._is_known[key] = bool(value)
        found: NDArray[Any] = self._values[keys]
        return found
