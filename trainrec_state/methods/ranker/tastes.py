"""A short vector for each training. Those that the same people take point the same way.

They stand in for the counts of co-occurrence, whose rows are too wide to keep and read live.
"""

from collections.abc import Callable
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from trainrec_state.facts.vocabulary import Names
from trainrec_state.numeric.arrays import Floats, Ints, Parameters

WIDTH = 32
# The length of a vector, whose entries are bytes.
UNIT = 127
_COSINE_SCALE = np.float32(3 / UNIT)

Vectors = NDArray[np.int8]


class Tastes:
    """A training that has no vector, such as one that is newer than the model, is like none."""

    def __init__(self, trainings: Names, ids: Callable[[], list[str]], vectors: Vectors) -> None:
        self._trainings, self._ids, self._vectors = trainings, ids, vectors
        self._by_number: Floats = np.zeros((0, WIDTH), np.float32)

    @classmethod
    def of(cls, trainings: Names, parameters: Parameters | None) -> Self:
        if not parameters:
            return cls(trainings, list, np.zeros((0, WIDTH), np.int8))
        ids = parameters["ids"]
        return cls(trainings, lambda: msgspec.json.decode(ids.tobytes()), parameters["tastes"])

    def parameters(self) -> Parameters:
        ids = np.frombuffer(msgspec.json.encode(self._ids()), np.uint8)
        return {"ids": ids, "tastes": self._vectors}

    def likeness(self, fading: Floats, recent: Ints, candidates: Ints, out: Floats) -> None:
        """`out[list, sum, candidate]`: thrice its cosine with weighted sums of recent trainings."""
        if len(self._by_number) != len(self._trainings):
            self._by_number = np.zeros((len(self._trainings), WIDTH), np.float32)
            self._by_number[self._trainings.find(self._ids())] = self._vectors
            self._by_number[0] = 0
        sums = fading @ self._by_number.take(recent, axis=0)
        sums *= _COSINE_SCALE / np.sqrt(np.vecdot(sums, sums)[..., None] + 1)
        np.matmul(sums, self._by_number.take(candidates, axis=0).mT, out=out)
