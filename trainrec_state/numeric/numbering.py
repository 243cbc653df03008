"""Dense numbers for 64-bit keys, a batch at a time."""

import numpy as np

from trainrec_state.numeric.arrays import Ints
from trainrec_state.numeric.compiled import inner

_SPREAD, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


class Numbering:
    """Numbers keys in order of arrival, so that `keys[number]` is the key. Key 0 has number 0."""

    def __init__(self) -> None:
        self.keys, self._slots, self._count = np.zeros(256, np.int64), np.zeros(512, np.int32), 1

    def __len__(self) -> int:
        return self._count

    def add(self, keys: Ints) -> Ints:
        flat, numbers = keys.astype(np.int64).ravel(), np.empty(keys.size, np.int64)
        self._count = _number(self._slots, self.keys, self._count, flat, numbers)
        while self._count == len(self.keys):
            held, size = self.keys, 2 * self._count
            self.keys, self._slots = np.zeros(size, np.int64), np.zeros(2 * size, np.int32)
            _number(self._slots, self.keys, 1, held, np.empty_like(held))
            self._count = _number(self._slots, self.keys, self._count, flat, numbers)
        return numbers.reshape(keys.shape)


@inner
def _number(slots: Ints, held: Ints, count: int, keys: Ints, numbers: Ints) -> int:
    """Returns how many keys are held then. It stops early once `held` is full."""
    last = len(slots) - 1
    for place in range(len(keys)):
        key, number = keys[place], 0
        if key:
            mixed = np.uint64(key) * _SPREAD
            slot = np.int64((mixed ^ (mixed >> _HALF)) * _SPREAD >> _HALF) & last
            number = slots[np.uint64(slot)]
            while number and held[np.uint64(number)] != key:
                slot = (slot + 1) & last
                number = slots[np.uint64(slot)]
            if not number:
                slots[slot], held[count], number, count = count, key, count, count + 1
                if count == len(held):
                    break
        numbers[place] = number
    return count
