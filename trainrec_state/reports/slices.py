"""Long reports are generators that pause often, so that a server can do other work between."""

from collections.abc import Callable, Generator
from math import inf
from typing import Any, NamedTuple, TypeVar, cast

from trainrec_state.store.state import State

T = TypeVar("T")
Sliced = Generator["Reusable | None", Any, T]

# Values of patience: never to wait for a new view, and always to.
AT_ONCE, CURRENT = inf, -inf


class Reusable(NamedTuple):
    """Asks for the result of `work`. A server may send back one that it kept under `key`."""

    key: object
    work: Sliced[Any]
    patience: float


def reusable(make: Callable[[State], Sliced[T]], state: State, patience: float = 60) -> Sliced[T]:
    return cast(T, (yield Reusable(make, make(state), patience)))


def finish(work: Sliced[T]) -> T:
    """Run a report to its end, on the state as it is now."""
    view = None
    try:
        while True:
            wanted = work.send(view)
            view = finish(wanted.work) if wanted else None
    except StopIteration as end:
        return cast(T, end.value)
