"""The one way that kernels are compiled, typed so that mypy still sees their signatures."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first use and keep the machine code on disk for later processes."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
