"""Long work on the event loop that the stream shares: in slices, and not done twice."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from typing import Any, Generic, TypeVar

from trainrec_state.knowledge import Knowledge

T = TypeVar("T")

_SLICE_SECONDS = 0.002
_UNNOTICED_SECONDS = 0.05
# A costly view is made again only after this many times as long as it took.
_REST = 20


async def paced(items: Iterable[T]) -> AsyncIterator[T]:
    """The items, with a turn for other tasks whenever a slice of time is used up."""
    deadline = time.perf_counter() + _SLICE_SECONDS
    for item in items:
        yield item
        if time.perf_counter() > deadline:
            await asyncio.sleep(0)
            deadline = time.perf_counter() + _SLICE_SECONDS


class Kept(Generic[T]):
    """A view of the facts. A cheap one is always current; a costly one may be seconds behind."""

    def __init__(self, knowledge: Knowledge, make: Callable[[], Coroutine[Any, Any, T]]) -> None:
        self._knowledge = knowledge
        self._make = make
        self._made: asyncio.Task[T] | None = None
        self._making: asyncio.Task[T] | None = None
        self._changes = -1
        self._seconds = 0.0
        self._fresh_until = 0.0

    async def get(self) -> T:
        is_behind = self._made is None or self._changes != self._knowledge.changes
        # What was left unasked for a minute is too old to show even once.
        waits = self._seconds < _UNNOTICED_SECONDS or time.monotonic() > self._fresh_until + 60
        if is_behind and self._making is None and (waits or time.monotonic() > self._fresh_until):
            self._making = asyncio.create_task(self._remake())
        if self._making is not None and waits:
            return await asyncio.shield(self._making)
        assert self._made is not None
        return self._made.result()

    def close(self) -> None:
        if self._making is not None:
            self._making.cancel()

    async def _remake(self) -> T:
        changes, started = self._knowledge.changes, time.monotonic()
        try:
            view = await self._make()
            self._made, self._changes = self._making, changes
            self._seconds = time.monotonic() - started
            self._fresh_until = time.monotonic() + min(_REST * self._seconds, 60)
            return view
        finally:
            self._making = None
