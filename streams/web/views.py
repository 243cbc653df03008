"""What requests share: the service, and the views of its state that are kept between them."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import repeat
from typing import Any, TypeVar, cast

from aiohttp import web

from streams.service import Service
from streams.web.pacing import Kept, paced
from trainrec_state.facts.fact import wall_time
from trainrec_state.reports import Reports
from trainrec_state.reports.roster import Roster
from trainrec_state.reports.slices import Sliced

T = TypeVar("T")


class Views:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.engine = service.engine
        self.reading = service.config.reading()
        self._roster = Roster()
        self._kept: defaultdict[object, Kept[Any]] = defaultdict(Kept)
        self._erasures = dict(self.reports.erasures())
        self._changes = self.reports.changes()

    @property
    def reports(self) -> Reports:
        return replace(self.engine.reports, roster=self._roster)

    def now(self) -> int:
        return wall_time()

    def learner_id(self, request: web.Request) -> str:
        return self.reading.aliases.learner(request.match_info["learner_id"].strip())

    async def finish(self, work: Sliced[T]) -> T:
        """Run a report between the stream's turns, on kept views where it allows them."""
        view = None
        async for _ in paced(repeat(None)):
            try:
                wanted, view = work.send(view), None
            except StopIteration as end:
                result = end.value
                break
            if wanted:
                make, changes = partial(self.finish, wanted.work), self.reports.changes()
                view = await self._kept[wanted.key].get(make, changes, wanted.patience)
        return cast(T, result)

    def forget_erased(self) -> None:
        reports = self.engine.reports
        changes, erasures = reports.changes(), reports.erasures()
        if self._changes != changes and self._erasures != erasures:
            for key, _ in erasures.items() - self._erasures.items():
                self._roster.forget(key)
            for view in self._kept.keys() - {self._roster.scan}:
                del self._kept[view]
            self._erasures = dict(erasures)
        self._changes = changes

    def close(self) -> None:
        """Stop reading the store, which is about to close."""
        for view in self._kept.values():
            view.close()
