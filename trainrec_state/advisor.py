"""From triggers to messages, under one model."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from hashlib import blake2b
from typing import NamedTuple

import msgspec

from trainrec_state.facts import learner_key, to_datetime
from trainrec_state.fallback import Fallback
from trainrec_state.knowledge import Knowledge
from trainrec_state.learner import Learner
from trainrec_state.lists import describe_lists, pick_lists
from trainrec_state.messages import Cause, LearningPath, NextTrainings
from trainrec_state.methods import make_method
from trainrec_state.methods.protocol import Method
from trainrec_state.model import Model
from trainrec_state.paths.planner import Planner, Request
from trainrec_state.rules import Pick, Rules, Standing
from trainrec_state.settings import Settings
from trainrec_state.store.sent import (
    LISTS,
    PATHS,
    Header,
    SentList,
    SentPath,
    sent_lists,
    sent_paths,
)
from trainrec_state.triggers import BITS, Trigger

_encode = msgspec.json.Encoder().encode
# However old its event, a learner must hear that what they were told no longer holds.
_NEVER_HISTORY = BITS[Cause.RETIREMENT] | BITS[Cause.EXPIRY]


class Outgoing(NamedTuple):
    """A message as it is published. An erasure's tombstone has no value."""

    topic: str
    learner_id: str
    value: bytes | None

    @property
    def message(self) -> NextTrainings | LearningPath | None:
        if self.value is None:
            return None
        model = NextTrainings if self.topic == LISTS else LearningPath
        return model.model_validate_json(self.value)


class _Due(msgspec.Struct, gc=False):
    key: bytes
    standing: Standing
    trigger: Trigger
    is_history: bool


class Tally(msgspec.Struct):
    """Running totals. A hit is a completion that the learner's last list held."""

    lists_computed: int = 0
    completions_after_list: int = 0
    hits: int = 0


class Advisor:
    def __init__(
        self, knowledge: Knowledge, model: Model, settings: Settings, tally: Tally
    ) -> None:
        self.model = model
        self._knowledge = knowledge
        self._settings = settings
        self._tally = tally
        self._methods = {settings.method: make_method(settings.method, knowledge, model)}
        self._rules: Rules | None = None

    @cached_property
    def planner(self) -> Planner:
        return Planner(self._knowledge, self.model, self._settings)

    @property
    def rules(self) -> Rules:
        if self._rules is None or self._rules.revision != self._knowledge.catalog.revision:
            self._rules = Rules(self._knowledge)
        return self._rules

    def method(self, name: str | None = None) -> Method:
        """The method in service, or another one, which is fitted now if it needs that."""
        name = name or self._settings.method
        if name not in self._methods:
            method = make_method(name, self._knowledge, self.model)
            if method.parameters is None and (fitted := method.fit()):
                method = make_method(
                    name, self._knowledge, Model(self.model.parts | {name: fitted})
                )
            self._methods[name] = method
        return self._methods[name]

    def standings(self, learners: Sequence[Learner], now: int) -> list[Standing]:
        rules = self.rules
        return [Standing(rules, learner, now) for learner in learners]

    def respond(self, triggers: Sequence[Trigger], now: int, history_until: int) -> list[Outgoing]:
        """The messages for learners, one trigger each. Nothing counts as sent until confirmed."""
        knowledge = self._knowledge
        keys = [learner_key(trigger.learner_id) for trigger in triggers]
        outgoing: list[Outgoing] = []
        due = []
        rules = self.rules
        learners = knowledge.learners.get_many(keys)
        for key, learner, trigger in zip(keys, learners, triggers, strict=True):
            if learner is not None and learner.active:
                is_history = trigger.at <= history_until and not trigger.causes & _NEVER_HISTORY
                due.append(_Due(key, Standing(rules, learner, now), trigger, is_history))
            elif trigger.erased:
                outgoing += [Outgoing(topic, trigger.learner_id, None) for topic in (LISTS, PATHS)]
        if due:
            fallback = Fallback(knowledge)
            standings = [one.standing for one in due]
            lists = pick_lists(self.method(), fallback, standings, self._settings.list_length)
            self._tally.lists_computed += len(lists)
            self._send_lists(outgoing, due, lists)
            if self._settings.path_length:
                self._send_paths(outgoing, due, lists, fallback)
        return outgoing

    def _send_lists(
        self, outgoing: list[Outgoing], due: list[_Due], lists: list[list[Pick]]
    ) -> None:
        knowledge, tally = self._knowledge, self._tally
        described = describe_lists(knowledge, [one.standing.learner for one in due], lists)
        sent = sent_lists(knowledge.database, [one.key for one in due])
        for one, entries, last in zip(due, described, sent, strict=True):
            trigger = one.trigger
            listed = [entry.training_id for entry in entries]
            was = [entry.training_id for entry in last.trainings] if last else []
            if was and trigger.completed:
                tally.completions_after_list += 1
                tally.hits += trigger.completed[0] in was
            if trigger.erased and last is None:
                outgoing.append(Outgoing(LISTS, trigger.learner_id, None))
            # What outlived an erasure may quote the erased history, so it is replaced in any case.
            if listed != was or (trigger.erased and last):
                message = SentList(*self._head(LISTS, one, trigger.cause, last, listed), entries)
                outgoing.append(Outgoing(LISTS, trigger.learner_id, _encode(message)))

    def _send_paths(
        self, outgoing: list[Outgoing], due: list[_Due], lists: list[list[Pick]], fallback: Fallback
    ) -> None:
        sent = sent_paths(self._knowledge.database, [one.key for one in due])
        requests = [
            Request(one.standing, one.trigger, None if one.trigger.erased else last, picks)
            for one, last, picks in zip(due, sent, lists, strict=True)
        ]
        for one, last, plan in zip(due, sent, self.planner.plans(requests, fallback), strict=True):
            trigger = one.trigger
            steps = [step.id for step in plan.steps]
            was = [step.id for step in last.steps] if last else []
            if trigger.erased and last is None:
                outgoing.append(Outgoing(PATHS, trigger.learner_id, None))
            if steps != was or (trigger.erased and last):
                head = self._head(PATHS, one, plan.cause, last, steps)
                path = SentPath(*head, plan.goal, plan.steps)
                outgoing.append(Outgoing(PATHS, trigger.learner_id, _encode(path)))

    def lists(
        self, learners: Sequence[Learner], now: int, length: int | None, method: str | None
    ) -> list[SentList]:
        """Lists as they stand now. One that equals the last one sent carries its id."""
        knowledge = self._knowledge
        standings = self.standings(learners, now)
        length = length or self._settings.list_length
        picks = pick_lists(self.method(method), Fallback(knowledge), standings, length)
        sent = sent_lists(knowledge.database, [learner_key(learner.id) for learner in learners])
        lists = []
        for learner, entries, last in zip(
            learners, describe_lists(knowledge, learners, picks), sent, strict=True
        ):
            listed = [entry.training_id for entry in entries]
            same = last is not None and listed == [entry.training_id for entry in last.trainings]
            head = self._unsent_head(LISTS, learner, last if same else None, listed)
            lists.append(SentList(*head, self.model.version, entries))
        return lists

    def path(self, learner: Learner, now: int, cause: Cause = Cause.QUERY) -> SentPath:
        """The path that was last sent, as long as it holds; or else the one that would be."""
        knowledge = self._knowledge
        fallback = Fallback(knowledge)
        (standing,) = self.standings([learner], now)
        (picks,) = pick_lists(self.method(), fallback, [standing], self._settings.list_length)
        (last,) = sent_paths(knowledge.database, [learner_key(learner.id)])
        request = Request(standing, Trigger(learner.id, now, BITS[cause]), last, picks)
        (plan,) = self.planner.plans([request], fallback)
        same = last is not None and plan.steps == last.steps
        head = self._unsent_head(PATHS, learner, last if same else None, [s.id for s in plan.steps])
        return SentPath(*head, self.model.version, plan.goal, plan.steps)

    def _head(
        self, topic: str, due: _Due, cause: Cause, last: Header | None, ids: list[str]
    ) -> tuple[str, str, int, datetime, str, str]:
        learner_id = due.trigger.learner_id
        sequence = last.sequence + 1 if last else 1
        # A sequence starts again after an erasure, so the erasure's time keeps the ids apart.
        erased_until = self._knowledge.erased_until.get(due.key, 0)
        return (
            _message_id(topic, learner_id, sequence, ids, erased_until),
            learner_id,
            sequence,
            to_datetime(max(due.trigger.at, erased_until + 1)),
            Cause.BACKFILL if due.is_history else cause,
            self.model.version,
        )

    def _unsent_head(
        self, topic: str, learner: Learner, same: Header | None, ids: list[str]
    ) -> tuple[str, str, int, datetime, str]:
        if same is not None:
            return same.id, learner.id, same.sequence, same.at, same.cause
        at = to_datetime(learner.latest.at if learner.latest else 0)
        return _message_id(topic, learner.id, 0, ids, 0), learner.id, 0, at, Cause.QUERY


def _message_id(topic: str, learner_id: str, sequence: int, ids: list[str], epoch: int) -> str:
    return blake2b(_encode((topic, learner_id, sequence, ids, epoch)), digest_size=16).hexdigest()
