"""What requests share: the service, and the views of its state that are kept between them."""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress
from copy import copy
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import repeat
from typing import Any, Self, TypeVar, cast

from aiohttp import web

from streams.service import Service
from streams.web.pacing import REST, Kept, paced
from streams.web.sync_progress import SyncProgress
from trainrec_state.facts.fact import to_datetime, wall_time
from trainrec_state.reports import Reports
from trainrec_state.reports.slices import Sliced

T = TypeVar("T")


class Views:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.engine = service.engine
        self.sync_progress = SyncProgress()
        self.reading = service.config.reading()
        # Set once the first page would find all that it needs.
        self.prepared = asyncio.Event()
        # Set once a request has needed the roster.
        self.is_in_use = asyncio.Event()
        self._is_hurried = False
        self._is_awaited = asyncio.Event()
        self._kept: defaultdict[object, Kept[Any]] = defaultdict(Kept)
        self._erasures = dict(self.reports.erasures())
        self._changes = self.reports.changes()

    @property
    def reports(self) -> Reports:
        return replace(self.engine.reports, is_hurried=self._is_hurried, follows_clock=True)

    def hurried(self) -> Self:
        """For a request that would rather have old figures now than new ones in some seconds."""
        views = copy(self)
        views._is_hurried = True
        return views

    def now(self) -> int:
        return wall_time()

    def today(self) -> datetime:
        return to_datetime(self.now())

    def learner_id(self, request: web.Request) -> str:
        return self.reading.aliases.learner(request.match_info["learner_id"].strip())

    async def finish(self, work: Sliced[T]) -> T:
        """Run a report between the stream's turns, on kept views where it allows them."""
        view = None
        async for _ in paced(repeat(None), is_fair=True):
            try:
                wanted, view = work.send(view), None
            except StopIteration as end:
                result = end.value
                break
            if wanted:
                make, changes = partial(self.finish, wanted.work), self.reports.changes()
                view = await self._kept[wanted.key].get(make, changes, is_hurried=self._is_hurried)
        if self.reports.roster.is_started:
            self.is_in_use.set()
        if self.reports.roster.behind:
            self._is_awaited.set()
        return cast(T, result)

    async def keep_up(self) -> None:
        """Keep the roster near the stream, with a twentieth of its time unless someone waits."""
        try:
            await self.finish(self.reports.overview(self.today()))
            await self.finish(self.reports.search())
        finally:
            self.prepared.set()
        await self.finish(self.reports.experiments(self.today()))
        while True:
            started = time.thread_time()
            if self._is_awaited.is_set() or not self.service.not_ready():
                await self.finish(self.reports.updated_roster(self.today()))
            self._is_awaited.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(1 + REST * (time.thread_time() - started)):
                    await self._is_awaited.wait()

    def forget_erased(self) -> None:
        reports = self.engine.reports
        changes, erasures = reports.changes(), reports.erasures()
        if self._changes != changes and self._erasures != erasures:
            for key, _ in erasures.items() - self._erasures.items():
                reports.roster.forget(key)
            self._kept.clear()
            self._erasures = dict(erasures)
        self._changes = changes

    def close(self) -> None:
        """Stop reading the store, which is about to close."""
        for view in self._kept.values():
            view.close()
