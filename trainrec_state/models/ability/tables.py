"""The tables of a fitted model: rows of numbers by an id, or by a tuple of ids."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from trainrec_state.numeric.arrays import Floats, Parameters

_decode_keys = msgspec.json.Decoder(list[str | tuple[str, ...]]).decode


def to_table(name: str, rows: Mapping[Any, Sequence[float]]) -> Parameters:
    """The ids are JSON bytes, since NumPy pads every string of an array to the longest."""
    keys = sorted(rows)
    ids = np.frombuffer(msgspec.json.encode(keys), np.uint8)
    return {f"{name}_ids": ids, name: np.array([rows[key] for key in keys], np.float32)}


class FittedTable:
    """`spell` gives a key as it is spelled today. A table that the model lacks is empty."""

    def __init__(self, parameters: Parameters, name: str, spell: Callable[[Any], Any]) -> None:
        self.rows = parameters.get(name, np.zeros(0))
        keys = _decode_keys(parameters[f"{name}_ids"].tobytes()) if name in parameters else []
        self.lines: dict[Any, int] = dict(zip(map(spell, keys), range(len(keys)), strict=True))

    def overwrite(self, values: Floats, keys: Iterable[Any]) -> None:
        """Where a key was fitted, put its row at the start of that line of `values`."""
        if self.lines:
            lines = np.array([self.lines.get(key, -1) for key in keys], np.int64)
            values[lines >= 0, : self.rows.shape[1]] = self.rows[lines[lines >= 0]]
