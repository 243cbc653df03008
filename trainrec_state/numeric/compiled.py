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


def is_cached(compiled: Callable[..., object]) -> bool:
    """Whether an earlier process has left a kernel's machine code on disk."""
    folder = Path(compiled.stats.cache_path)  # type: ignore[attr-defined]
    return any(folder.glob(f"*.{compiled.__name__}-*.nbi"))
