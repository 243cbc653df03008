"""Long reports are generators that pause often, so that a server can do other work between."""

from collections.abc import Callable, Generator, Iterator
from typing import Any, NamedTuple, TypeVar, cast

from trainrec_state.store.state import State

T = TypeVar("T")
Item = TypeVar("Item")
Sliced = Generator["Reusable | None", Any, T]

WHOLE = slice(None)
_ITEMS_A_SLICE = 2000


class Reusable(NamedTuple):
    """Asks for the result of `work`. A server may send back one that it kept under `key`."""

    key: object
    work: Sliced[Any]


def reusable(make: Callable[[State], Sliced[T]], state: State) -> Sliced[T]:
    return cast(T, (yield Reusable(make, make(state))))


def in_slices(items: list[T]) -> Iterator[list[T]]:
    """For work of about a microsecond an item."""
    return (items[at : at + _ITEMS_A_SLICE] for at in range(0, len(items), _ITEMS_A_SLICE))


def each(make: Callable[[Item], T], items: list[Item]) -> Sliced[list[T]]:
    made = []
    for item in items:
        made.append(make(item))
        yield None
    return made


def finish(work: Sliced[T]) -> T:
    """Run a report to its end, on the state as it is now."""
    view = None
    try:
        while True:
            wanted = work.send(view)
            view = finish(wanted.work) if wanted else None
    except StopIteration as end:
        return cast(T, end.value)
