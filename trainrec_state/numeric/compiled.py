"""Kernels: loops that run as Python while their work is small, and compiled once that pays.

Both ways give the same results, bit for bit; tests/numeric checks that for every kernel.
"""

import hashlib
import sys
from collections.abc import Callable, Iterator
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from time import thread_time
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any, ClassVar, TypeVar, cast

import numpy as np

from trainrec_state.numeric import interpreting, machine_code, scalars

Function = TypeVar("Function", bound=Callable[..., object])

# A kernel runs as Python for about as long as it would take to compile, and all those that are
# kept on disk together for as long as Numba takes to load.
_SECONDS_TO_COMPILE, _SECONDS_A_LINE, _SECONDS_TO_LOAD = 1.2, 0.012, 0.25
# A state with more facts than this has work for every kernel.
MANY_FACTS = 30_000


def kernel(function: Function) -> Function:
    return cast(Function, Kernel(cast(FunctionType, function)))


def inner(function: Function) -> Function:
    """A kernel that allocates nothing, and so need not count references to its arrays."""
    return cast(Function, Kernel(cast(FunctionType, function), _nrt=False))


def always_compile() -> None:
    """From now on no kernel runs as Python: for a process with much work, or with deadlines."""
    Kernel.is_python_allowed = False


def always_load() -> None:
    """From now on a kernel runs as Python only if no machine code is kept for it."""
    Kernel.seconds_instead_of_loading = _SECONDS_TO_LOAD


def expect_much_work(function: Callable[..., object]) -> None:
    """Spares a kernel the time in Python that it would take to find that out."""
    cast(Kernel, function).dispatcher()


class Kernel:
    is_python_allowed = True
    # While another process compiles, only a single long call is a reason to do so here.
    is_compiling_elsewhere = False
    # In a rehearsal, the types of the arguments of each call that has run as Python.
    rehearsed: ClassVar["dict[tuple[Kernel, object], None] | None"] = None
    seconds_instead_of_loading = 0.0

    def __init__(self, function: FunctionType, **options: Any) -> None:
        update_wrapper(self, function)
        self.py_func, self._options = function, options
        self.compiled: Callable[..., Any] | None = None
        self._seconds = 0.0

    def __call__(self, *arguments: Any) -> Any:
        if self.compiled is None:
            if (seconds := self._seconds_left()) > 0:
                if Kernel.rehearsed is not None:
                    Kernel.rehearsed[self, machine_code.types_of(arguments)] = None
                started = thread_time()
                try:
                    return interpreting.attempt(self.interpreted, arguments, seconds)
                except Exception:  # It is undone. Compiled, it may not fail, as in dividing by 0.
                    pass
                finally:
                    self._seconds += (spent := thread_time() - started)
                    Kernel.seconds_instead_of_loading += spent * self._is_kept
            return self.dispatcher()(*arguments)
        return self.compiled(*arguments)

    def __reduce__(self) -> str:
        return self.py_func.__name__

    def dispatcher(self) -> Any:
        """Numba's, which serves every call from now on."""
        if self.compiled is None:
            self.compiled = machine_code.for_python(self.py_func, self._name, self._options)
        return self.compiled

    @cached_property
    def interpreted(self) -> Callable[..., Any]:
        def as_python(value: Any) -> Any:
            if isinstance(value, SimpleNamespace):
                return SimpleNamespace(**{name: as_python(v) for name, v in vars(value).items()})
            if isinstance(value, Kernel):
                return value.interpreted
            return scalars.widen(value)

        return interpreting.translate(self.py_func, vars(as_python(self._globals)))

    @property
    def _numba_type_(self) -> object:
        """How Numba learns what it is, where another kernel names it."""
        return self._callee._numba_type_

    @cached_property
    def _callee(self) -> Any:
        return machine_code.for_kernels(self.py_func, self._options)

    def _seconds_left(self) -> float:
        if not Kernel.is_python_allowed:
            return 0.0
        compiling = _SECONDS_TO_COMPILE + _SECONDS_A_LINE * self.lines
        if Kernel.is_compiling_elsewhere:
            return 2 * compiling
        if self._is_kept:
            loading = 0.0 if "numba" in sys.modules else _SECONDS_TO_LOAD
            return loading - Kernel.seconds_instead_of_loading
        return compiling - self._seconds

    @property
    def _is_kept(self) -> bool:
        return self._name in machine_code.kept_names()

    @cached_property
    def _globals(self) -> SimpleNamespace:
        """The globals that it names. The project's modules are cut down to what it names too."""
        names = self.py_func.__code__.co_names

        def named(scope: dict[str, Any], depth: int) -> SimpleNamespace:
            found = {name: scope[name] for name in names if name in scope}
            for name, value in found.items():
                if depth and isinstance(value, ModuleType) and "trainrec" in value.__name__:
                    found[name] = named(vars(value), depth - 1)
            return SimpleNamespace(**found)

        return named(self.py_func.__globals__, 2)

    @cached_property
    def _family(self) -> list["Kernel"]:
        """Itself and all that it calls."""
        callees = (one for one in _leaves(self._globals) if isinstance(one, Kernel))
        return list(dict.fromkeys([self, *(one for callee in callees for one in callee._family)]))

    @cached_property
    def lines(self) -> int:
        return sum(len({at[2] for at in one.py_func.__code__.co_lines()}) for one in self._family)

    @cached_property
    def _name(self) -> str:
        """Numba notices a change only in a kernel's own file. This changes with any other too."""
        digest = hashlib.sha256(sys.version.encode())
        for one in self._family:
            digest.update(_source(one.py_func.__code__.co_filename) + repr(one._options).encode())
            for value in _leaves(one._globals):
                if isinstance(value, int | float | tuple | np.generic | np.ndarray):
                    digest.update(repr(np.asarray(value, object).tolist()).encode())
        return f"{self.py_func.__name__}_{digest.hexdigest()[:12]}"


def _leaves(names: SimpleNamespace) -> Iterator[Any]:
    for value in vars(names).values():
        yield from _leaves(value) if isinstance(value, SimpleNamespace) else [value]


@cache
def _source(file: str) -> bytes:
    return Path(file).read_bytes() if Path(file).is_file() else b""
