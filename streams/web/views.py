"""What requests share: the service, and the views of its state that are kept between them."""

import time
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from aiohttp import web

from streams.service import Service
from streams.web.pacing import Kept
from streams.web.roster import Roster
from trainrec_state.facts.learner import Learner
from trainrec_state.store.state import State

T = TypeVar("T")


class Views:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.engine = service.engine
        self.state = state = service.engine.state
        self.reading = service.config.reading()
        self.roster = Roster(state)
        self._kept: dict[object, Kept[Any]] = {}
        self._erased_until = dict(state.erased_until)
        self._changes = state.changes

    def now(self) -> int:
        return time.time_ns() // 1000

    def learner_id(self, request: web.Request) -> str:
        given = request.match_info["learner_id"].strip()
        return self.reading.aliases.learners.get(given, given)

    def learner(self, request: web.Request) -> Learner:
        return self.engine.learner(self.learner_id(request))

    async def kept(
        self, make: Callable[[State], Coroutine[Any, Any, T]], patience: float = 60
    ) -> T:
        if make not in self._kept:
            self._kept[make] = Kept(self.state, lambda: make(self.state))
        view: T = await self._kept[make].get(patience)
        return view

    def forget_erased(self) -> None:
        erased_until = self.state.erased_until
        if self._changes != self.state.changes and self._erased_until != erased_until:
            for key, _ in erased_until.items() - self._erased_until.items():
                self.roster.forget(key)
            self._kept.clear()
            self._erased_until = dict(erased_until)
        self._changes = self.state.changes

    def close(self) -> None:
        """Stop reading the store, which is about to close."""
        self.roster.close()
        for view in self._kept.values():
            view.close()
