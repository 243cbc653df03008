"""Long work on the event loop that the stream shares: in slices, and not done twice."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from typing import Generic, TypeVar

T = TypeVar("T")

_SLICE_SECONDS = 0.001
_LONGEST_SLICE_SECONDS = 0.02
# A request needs several turns of the loop on its way in and out.
_TURNS = 5
_UNNOTICED_SECONDS = 0.05
# A costly view is made again only after this many times as long as it took.
REST = 20
# Rather than wait for a new view, a request takes one that has been due for this long at most.
_PATIENCE_SECONDS = 60
_HURRY_SECONDS = 0.2


async def paced(items: Iterable[T], *, is_fair: bool = False) -> AsyncIterator[T]:
    """The items, with a turn for other tasks whenever a slice of time is used up.

    A fair slice is as long as the others' last turn, so that a busy stream only halves its pace.
    """
    deadline = time.perf_counter() + _SLICE_SECONDS
    for item in items:
        yield item
        if (paused := time.perf_counter()) > deadline:
            await _give_way()
            away = min(time.perf_counter() - paused, _LONGEST_SLICE_SECONDS) if is_fair else 0
            deadline = time.perf_counter() + max(away, _SLICE_SECONDS)


async def _give_way() -> None:
    until = time.perf_counter() + _SLICE_SECONDS
    for _ in range(_TURNS):
        await asyncio.sleep(0)
        if time.perf_counter() > until:  # A busy stream must not starve the slices either.
            return


class Kept(Generic[T]):
    """A view of the facts. A cheap one is always current; a costly one may be seconds behind."""

    def __init__(self) -> None:
        self._made: asyncio.Task[T] | None = None
        self._making: asyncio.Task[T] | None = None
        self._changes = -1
        self._seconds = 0.0
        self._fresh_until = 0.0

    async def get(self, make: Callable[[], Awaitable[T]], changes: int, *, is_hurried: bool) -> T:
        is_behind = self._made is None or self._changes != changes
        is_too_old = not is_hurried and time.monotonic() > self._fresh_until + _PATIENCE_SECONDS
        waits = self._seconds < _UNNOTICED_SECONDS or is_too_old
        if is_behind and self._making is None and (waits or time.monotonic() > self._fresh_until):
            self._making = asyncio.create_task(self._remake(make, changes))
        if (making := self._making) is not None and waits:
            await asyncio.wait(
                [making], timeout=_HURRY_SECONDS if is_hurried and self._made else None
            )
            if making.done():
                return making.result()
        assert self._made is not None
        return self._made.result()

    def close(self) -> None:
        if self._making is not None:
            self._making.cancel()

    async def _remake(self, make: Callable[[], Awaitable[T]], changes: int) -> T:
        started = time.thread_time()
        try:
            view = await make()
            self._made, self._changes = self._making, changes
            self._seconds = time.thread_time() - started
            self._fresh_until = time.monotonic() + min(REST * self._seconds, 60)
            return view
        finally:
            self._making = None
