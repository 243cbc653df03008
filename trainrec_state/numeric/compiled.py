"""The one way that kernels are compiled, typed so that mypy still sees their signatures."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first use and keep the machine code on disk for later processes."""
    return _compiled(function)


def inner(function: Function) -> Function:
    """A kernel that allocates nothing, and so need not count references to its arrays."""
    return _compiled(function, _nrt=False)


def has_compiled() -> bool:
    """Whether an earlier process has left the kernels' machine code on disk."""
    cache = Path(numba.config.CACHE_DIR or Path(__file__).parents[1])
    return any(cache.rglob("kernels.add_cells-*.nbi"))


def _compiled(function: Function, **options: bool) -> Function:
    jit = partial(numba.njit, function, nogil=True, error_model="numpy", **options)
    try:
        return cast(Function, jit(cache=True))
    except RuntimeError:  # Numba can write neither to the install nor to the user's home.
        return cast(Function, jit(cache=_use_private_cache()))


def _use_private_cache() -> bool:
    """For this process and its refreshes. Numba runs what it finds, so nobody else may write."""
    try:
        folder = tempfile.mkdtemp(prefix="trainrec-kernels-")
    except OSError:
        return False
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ["NUMBA_CACHE_DIR"] = numba.config.CACHE_DIR = folder
    return True
