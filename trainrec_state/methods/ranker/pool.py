"""A fit's examples. They would be a third of its memory, so a large pool is a temporary file."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from trainrec_state.numeric.arrays import Flags, Floats, Ints

_BYTES_IN_MEMORY = 4 << 20
# A byte holds each feature of a candidate.
_STEPS_PER_UNIT, _LOWEST = np.float32(14), np.float32(-5)

WHOLE = 255


class Examples(NamedTuple):
    """Shortlists, and how much each candidate is `wanted`, in parts of `WHOLE`."""

    packed: NDArray[np.uint8]
    shared: Floats
    present: Flags
    wanted: NDArray[np.uint8]

    @classmethod
    def of(cls, each: Floats, shared: Floats, present: Flags, wanted: NDArray[np.uint8]) -> Self:
        packed = np.minimum(each * _STEPS_PER_UNIT + (0.5 - _LOWEST * _STEPS_PER_UNIT), 255)
        return cls(packed.astype(np.uint8), shared, present, wanted)

    def each(self) -> Floats:
        each: Floats = self.packed.astype(np.float32)
        each -= -_LOWEST * _STEPS_PER_UNIT
        each *= 1 / _STEPS_PER_UNIT
        return each

    def targets(self) -> Floats:
        targets: Floats = self.wanted * np.float32(1 / WHOLE)
        return targets


class Pool:
    """Add all the examples first. They name no learner."""

    def __init__(self, file: "SpooledTemporaryFile[bytes]") -> None:
        self._file = file

    @classmethod
    @contextmanager
    def opened(cls) -> Iterator[Self]:
        with SpooledTemporaryFile(_BYTES_IN_MEMORY) as file:
            yield cls(file)

    def add(self, examples: Examples) -> None:
        self._record = np.dtype([("", one.dtype, one.shape[1:]) for one in examples])
        self._file.write(np.rec.fromarrays(examples, self._record).tobytes())

    def select(self, numbers: Ints) -> Examples:
        size, found = self._record.itemsize, []
        for number in numbers.tolist():
            self._file.seek(number * size)
            found.append(self._file.read(size))
        records = np.frombuffer(b"".join(found), self._record)
        return Examples._make(records[name].copy() for name in self._record.names or ())
