"""A model: everything that a refresh fits, swapped whole."""

import io
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from typing import Self

import numpy as np

from trainrec_state.errors import check_format
from trainrec_state.numeric.arrays import Parameters

MODEL_FORMAT = 2
ARMS = "arms"


@dataclass(frozen=True)
class Model:
    """`parts` has an entry for the MDPs, for the method in service and for ability.

    `erasure_mark` is the state's at the fit. It is no part of the version.
    """

    parts: dict[str, Parameters] = field(default_factory=dict)
    erasure_mark: int = 0

    @cached_property
    def version(self) -> str:
        content = blake2b(digest_size=8)
        for name, array in self._arrays().items():
            content.update(f"{name}{array.dtype}{array.shape}".encode() + array.tobytes())
        return content.hexdigest()

    @cached_property
    def arm_methods(self) -> frozenset[str]:
        """The methods that it was fitted for on behalf of experiments."""
        return frozenset(self.parts.get(ARMS, ()))

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        header = {"format": np.array(MODEL_FORMAT), "erasure_mark": np.array(self.erasure_mark)}
        np.savez_compressed(buffer, allow_pickle=False, **header, **self._arrays())
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        parts: dict[str, Parameters] = {}
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            check_format("the model", int(arrays["format"]), MODEL_FORMAT)
            for name in arrays.files:
                part, _, parameter = name.partition("/")
                if parameter:
                    parts.setdefault(part, {})[parameter] = arrays[name]
            return cls(parts, int(arrays.get("erasure_mark", 0)))

    def _arrays(self) -> Parameters:
        return {
            f"{part}/{name}": np.asarray(array)
            for part, parameters in sorted(self.parts.items())
            for name, array in sorted(parameters.items())
        }
