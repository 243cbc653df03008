"""Numba, imported only when it is needed, and the folder that keeps what it has compiled."""

import atexit
import os
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def folder() -> Path | None:
    """The first of the usual places that can be written, or else one for this process."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    given, installed = os.environ.get("NUMBA_CACHE_DIR"), f"{Path(__file__).parent}/__pycache__"
    for place in filter(None, (given, installed, home if Path(home).is_absolute() else None)):
        try:
            (found := Path(place, "trainrec-kernels")).mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=found).close()
        except OSError:
            continue
        return found
    try:
        private = tempfile.mkdtemp(prefix="trainrec-")  # Numba runs whatever it finds there.
    except OSError:
        return None
    atexit.register(shutil.rmtree, private, ignore_errors=True)
    os.environ["NUMBA_CACHE_DIR"] = private  # For its refreshes.
    (found := Path(private, "trainrec-kernels")).mkdir()
    return found


@cache
def kept_names() -> frozenset[str]:
    """Of the kernels that have machine code on disk. Numba's index is `module.name-line.*.nbi`."""
    indexes = kept.glob("*/*.nbi") if (kept := folder()) else ()
    return frozenset(one.name.rpartition("-")[0].rpartition(".")[2] for one in indexes)


def types_of(arguments: tuple[Any, ...]) -> object:
    import numba

    return tuple(map(numba.typeof, arguments))


def for_python(function: FunctionType, name: str, options: dict[str, Any]) -> Any:
    """Compiles when it is called, unless machine code is kept under `name`."""
    import numba

    function.__qualname__ = name  # Numba names its files after it.
    before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder())
    try:
        is_cached = folder() is not None and Path(function.__code__.co_filename).exists()
        compiled = numba.njit(function, cache=is_cached, **_OPTIONS | options)
    finally:
        numba.config.CACHE_DIR = before
    if is_cached:
        _load_without_the_compiler(compiled._cache)
        _save_in_turn(compiled._cache)
    return compiled


def for_kernels(function: FunctionType, options: dict[str, Any]) -> Any:
    """Other kernels call it without a wrapper, which is slow to compile, and keep it inside.

    A call that was not inlined would copy seven words or more for each array that it passes.
    """
    import numba

    return numba.njit(function, no_cpython_wrapper=True, forceinline=True, **_OPTIONS | options)


def _load_without_the_compiler(kept: Any) -> None:
    """Before loading, Numba imports all that it can compile, SciPy too: 0.4 s and 30 MB.

    Machine code needs only its runtime. A Numba that is built otherwise loads in its own way.
    """
    from numba.core.runtime import rtsys

    def load(signature: object, context: object) -> object:
        rtsys.initialize(context)
        with kept._guard_against_spurious_io_errors():
            return kept._load_overload(signature, context)

    if hasattr(kept, "_load_overload") and hasattr(kept, "_guard_against_spurious_io_errors"):
        kept.load_overload = load


def _save_in_turn(kept: Any) -> None:
    """Two processes that save one kernel for different types could take the same file."""
    save = kept.save_overload

    def save_in_turn(*arguments: object) -> None:
        from filelock import FileLock

        with suppress(OSError), FileLock(f"{folder()}/lock"):  # A full disk need stop nothing.
            save(*arguments)

    kept.save_overload = save_in_turn
