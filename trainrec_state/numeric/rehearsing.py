"""Finding out from a little work which kernels much work will need, and compiling on two cores."""

import gc
import importlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from typing import TypeVar

from trainrec_state.numeric import machine_code
from trainrec_state.numeric.compiled import Kernel
from trainrec_state.numeric.helping import end_with_parent

T = TypeVar("T")
Call = tuple[Kernel, object]

# In lines of a kernel: what any one costs to compile, and what a second process does to start.
_FIXED_COST, _STARTING_COST = 15, 50
_ITEMS_REHEARSED = 3
# What `compiling_ahead` has given to a second process.
_ahead: list[Call] = []


@contextmanager
def rehearsal() -> Iterator[None]:
    """The kernels that run as Python inside this are compiled at its end."""
    with _noting_calls() as calls:
        yield
    _compile(list(calls), shared=[] if _ahead else _share_of(list(calls)))
    machine_code.kept_names.cache_clear()  # A second process may have added some.


@contextmanager
def compiling_ahead(*rehearsals: Callable[[], object]) -> Iterator[None]:
    """For as long as this lasts, a second process compiles the kernels that these call.

    It takes each one's last kernel first, to meet a later rehearsal here halfway.
    """
    with ExitStack() as running:
        running.callback(_ahead.clear)
        for rehearse in rehearsals if _can_share() else ():
            with _noting_calls() as calls:
                rehearse()
            _ahead.extend(call for call in reversed(calls) if call not in _ahead)
        if _ahead:
            with suppress(OSError, pickle.PicklingError):
                running.enter_context(_compiling_elsewhere(_ahead))
        yield


def rehearsed(items: Iterator[T]) -> Iterator[T]:
    """Many items that are made alike, the first few of them in a rehearsal."""
    with rehearsal():
        first = list(islice(items, _ITEMS_REHEARSED))
    yield from first
    yield from items


@contextmanager
def _noting_calls() -> Iterator[dict[Call, None]]:
    importlib.import_module("numba")  # With that paid for, those that are kept are just loaded.
    calls = Kernel.rehearsed = {}
    try:
        yield calls
    finally:
        Kernel.rehearsed = None


def _can_share() -> bool:
    return machine_code.folder() is not None and (os.cpu_count() or 1) > 1


def _share_of(calls: list[Call]) -> list[Call]:
    """About half. All the calls of a kernel go together, since they share an index on disk."""
    costs: dict[Kernel, int] = {}
    for kernel, _ in calls:
        costs[kernel] = costs.get(kernel, 0) + _FIXED_COST + kernel.lines
    loads, shared = [0, _STARTING_COST], set[Kernel]()
    for kernel in sorted(costs, key=costs.__getitem__, reverse=True):
        if is_shared := loads[1] < loads[0]:
            shared.add(kernel)
        loads[is_shared] += costs[kernel]
    return [call for call in calls if call[0] in shared and _can_share()]


def _compile(calls: list[Call], shared: list[Call]) -> None:
    """What the other process leaves on disk is loaded. If it fails, that is compiled here."""
    with ExitStack() as running:
        if shared:
            with suppress(OSError, pickle.PicklingError):
                running.callback(running.enter_context(_compiling_elsewhere(shared)).wait)
        for kernel, types in calls:
            if (kernel, types) not in shared:
                kernel.dispatcher().compile(types)
    for kernel, types in shared:
        kernel.dispatcher().compile(types)


@contextmanager
def _compiling_elsewhere(calls: list[Call]) -> "Iterator[subprocess.Popen[bytes]]":
    """On leaving, its input is closed, which ends it."""
    command, given = (sys.executable, "-P", "-m", __name__), pickle.dumps(calls)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    pipe, unseen = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(command, stdin=pipe, stderr=unseen, env=environment) as process:
        assert process.stdin
        process.stdin.write(given)
        process.stdin.flush()
        yield process


if __name__ == "__main__":
    gc.disable()
    given = pickle.load(sys.stdin.buffer)
    end_with_parent()
    _compile(given, shared=[])
