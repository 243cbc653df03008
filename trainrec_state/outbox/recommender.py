"""What each learner's messages say, under one model."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trainrec_state.facts.fact import learner_key, to_datetime
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.triggers import BITS, Trigger
from trainrec_state.lists.building import build_lists
from trainrec_state.lists.display import Display
from trainrec_state.lists.fallback import Fallback
from trainrec_state.messages import LISTS, PATHS, Cause
from trainrec_state.methods import make_method
from trainrec_state.methods.protocol import Method
from trainrec_state.models.model import Model
from trainrec_state.numeric.arrays import Ints
from trainrec_state.outbox.outgoing import Message, content_of, message_id
from trainrec_state.paths.planner import PathPlanner
from trainrec_state.rules.catalog_rules import Rules
from trainrec_state.rules.eligibility import Eligibility
from trainrec_state.settings import Settings
from trainrec_state.store.sent import LastMessage, last_sent
from trainrec_state.store.state import State


class Draft(NamedTuple):
    """A message that has no id, sequence or time yet, and the one that it would follow."""

    message: Message
    last: LastMessage | None


class Recommender:
    def __init__(self, state: State, model: Model, settings: Settings) -> None:
        self.settings = settings
        self._state = state
        self._rules: Rules | None = None
        self._display: Display | None = None
        self.serve(model)

    def serve(self, model: Model) -> None:
        name = self.settings.method
        self.model, self._methods = model, {name: make_method(name, self._state, model)}
        vars(self).pop("planner", None)

    @cached_property
    def planner(self) -> PathPlanner:
        return PathPlanner(self._state, self.model, self.settings)

    @property
    def rules(self) -> Rules:
        if self._rules is None or self._rules.revision != self._state.catalog.revision:
            self._rules = Rules(self._state)
        return self._rules

    @property
    def display(self) -> Display:
        if self._display is None or self._display.revision != self._state.catalog.revision:
            self._display = Display(self._state)
        return self._display

    def method(self, name: str | None = None) -> Method:
        """The method in service, or another one, which is fitted now if it needs that."""
        name = name or self.settings.method
        if name not in self._methods:
            method = make_method(name, self._state, self.model)
            if method.parameters is None and (fitted := method.fit()):
                method = make_method(name, self._state, Model(self.model.parts | {name: fitted}))
            self._methods[name] = method
        return self._methods[name]

    def eligibility(self, learners: Sequence[Learner], now: Ints | int) -> Eligibility:
        return Eligibility(self.rules, self._state.columns, learners, now)

    def drafts(
        self,
        eligibility: Eligibility,
        triggers: Sequence[Trigger],
        topics: Sequence[str],
        length: int | None = None,
        method: str | None = None,
    ) -> dict[str, list[Draft]]:
        """For each topic, what each learner would be told now."""
        database, learners, fallback = (
            self._state.database,
            eligibility.learners,
            Fallback(self._state),
        )
        keys, version = [learner_key(learner.id) for learner in learners], self.model.version
        length = length or self.settings.list_length
        entries = build_lists(self.method(method), fallback, eligibility, length)
        drafts, display, undated = {}, self.display, to_datetime(0)
        if LISTS in topics:
            shown = display.entries(entries, eligibility)
            drafts[LISTS] = [
                Draft(Message("", one.learner_id, 0, undated, one.cause, version, own), last)
                for one, own, last in zip(
                    triggers, shown, last_sent(database, LISTS, keys), strict=True
                )
            ]
        if PATHS in topics:
            sent, goal = last_sent(database, PATHS, keys), self.planner.goal
            plans = self.planner.plans(eligibility, triggers, sent, entries, fallback, display)
            drafts[PATHS] = [
                Draft(
                    Message(
                        "",
                        one.id,
                        0,
                        undated,
                        plan.cause,
                        version,
                        None,
                        goal(one),
                        display.path(plan.steps),
                    ),
                    last,
                )
                for one, plan, last in zip(learners, plans, sent, strict=True)
            ]
        return drafts

    def lists(
        self, learners: Sequence[Learner], now: Ints | int, length: int | None, method: str | None
    ) -> list[Message]:
        return self._query(LISTS, learners, now, Cause.QUERY, length, method)

    def path(self, learner: Learner, now: int, cause: Cause = Cause.QUERY) -> Message:
        """The path that was last sent, as long as it holds; or else the one that would be."""
        return self.paths([learner], now, cause)[0]

    def paths(
        self, learners: Sequence[Learner], now: int, cause: Cause = Cause.QUERY
    ) -> list[Message]:
        return self._query(PATHS, learners, now, cause, None, None)

    def _query(
        self,
        topic: str,
        learners: Sequence[Learner],
        now: Ints | int,
        cause: Cause,
        length: int | None,
        method: str | None,
    ) -> list[Message]:
        """An answer that says what the last message said carries that message's header."""
        times = zip(learners, np.full(len(learners), now).tolist(), strict=True)
        triggers = [Trigger(learner.id, time, BITS[cause]) for learner, time in times]
        drafts = self.drafts(self.eligibility(learners, now), triggers, [topic], length, method)
        for learner, (message, last) in zip(learners, drafts[topic], strict=True):
            content = content_of(message)
            if last is not None and content == content_of(last):
                message.id, message.sequence = last.id, last.sequence
                message.at, message.cause = last.at, last.cause
            else:
                message.id, message.cause = message_id(topic, message, content, 0), Cause.QUERY
                message.at = to_datetime(learner.latest.at if learner.latest else 0)
        return [draft.message for draft in drafts[topic]]
