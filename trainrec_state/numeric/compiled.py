"""The one way that kernels are compiled, typed so that mypy still sees their signatures."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first use and keep the machine code on disk for later processes."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inner(function: Function) -> Function:
    """A kernel that allocates nothing, and so need not count references to its arrays."""
    options = {"cache": True, "nogil": True, "error_model": "numpy", "_nrt": False}
    return cast(Function, numba.njit(**options)(function))


def has_compiled() -> bool:
    """Whether an earlier process has left the kernels' machine code on disk."""
    cache = Path(numba.config.CACHE_DIR or Path(__file__).parents[1])
    return any(cache.rglob("kernels.add_cells-*.nbi"))
