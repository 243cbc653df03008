"""A table that gains rows at its end, at a cost that does not grow with it."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class Growing:
    """`rows` is a view of the part in use, so take it anew after `extend`."""

    def __init__(self, kind: DTypeLike, *width: int) -> None:
        self._room = np.zeros((0, *width), kind)
        self.rows: NDArray[Any] = self._room

    def __len__(self) -> int:
        return len(self.rows)

    def extend(self, count: int) -> NDArray[Any]:
        """Returns the new rows, which are zeros."""
        start, end = len(self.rows), len(self.rows) + count
        if end > len(self._room):
            self._room = np.zeros((2 * end, *self.rows.shape[1:]), self.rows.dtype)
            self._room[:start] = self.rows
        self.rows = self._room[:end]
        return self.rows[start:]

    def at_least(self, length: int) -> NDArray[Any]:
        if length > len(self.rows):
            self.extend(length - len(self.rows))
        return self.rows
