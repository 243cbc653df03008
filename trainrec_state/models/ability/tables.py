"""The tables of a fitted model: rows of numbers by an id, or by a tuple of ids."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from trainrec_state.numeric.arrays import Floats, Ints, Parameters

_decode_keys = msgspec.json.Decoder(list[str | tuple[str, ...]]).decode


def to_table(name: str, rows: Mapping[Any, Sequence[float]]) -> Parameters:
    """The ids are JSON bytes, since NumPy pads every string of an array to the longest."""
    keys = sorted(rows)
    ids = np.frombuffer(msgspec.json.encode(keys), np.uint8)
    return {f"{name}_ids": ids, name: np.array([rows[key] for key in keys], np.float32)}


def keys_of(parameters: Parameters, name: str) -> list[Any]:
    """In the order of the rows. A table that the model lacks has none."""
    return _decode_keys(parameters[f"{name}_ids"].tobytes()) if name in parameters else []


class FittedTable:
    """`number` gives each key's number in this process."""

    def __init__(self, parameters: Parameters, name: str, number: Callable[[Any], int]) -> None:
        numbers = np.fromiter(map(number, keys_of(parameters, name)), np.int64)
        order = np.argsort(numbers, kind="stable")
        self.numbers, self._rows = numbers[order], parameters.get(name, np.zeros(0))[order]

    def overwrite(self, values: Floats, numbers: Ints) -> None:
        """Where a number was fitted, put its row at the start of that line of `values`."""
        if len(self.numbers):
            lines = np.searchsorted(self.numbers, numbers, "right") - 1
            is_fitted = self.numbers[lines] == numbers
            values[is_fitted, : self._rows.shape[1]] = self._rows[lines[is_fitted]]
