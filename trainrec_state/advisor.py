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
from trainrec_state.rules import Rules, Standing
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
        outgoing = [
            Outgoing(topic, trigger.learner_id, None)
            for trigger in triggers
            if trigger.erased_facts
            for topic in (LISTS, PATHS)
        ]
        all_keys = [learner_key(trigger.learner_id) for trigger in triggers]
        due = [
            (key, learner, trigger)
            for key, learner, trigger in zip(
                all_keys, knowledge.learners.get_many(all_keys), triggers, strict=True
            )
            if learner is not None and learner.active
        ]
        if not due:
            return outgoing
        keys, learners, _ = zip(*due, strict=True)
        standings = self.standings(learners, now)
        fallback = Fallback(knowledge)
        lists = pick_lists(self.method(), fallback, standings, self._settings.list_length)
        self._tally.lists_computed += len(lists)

        ids, version = knowledge.vocabulary.trainings.ids, self.model.version
        for (key, learner, trigger), picks, entries, sent in zip(
            due,
            lists,
            describe_lists(knowledge, learners, lists),
            sent_lists(knowledge.database, keys),
            strict=True,
        ):
            last = None if trigger.erased_facts else sent
            listed = [ids[pick[0]] for pick in picks]
            was = [entry.training_id for entry in last.trainings] if last else []
            if was and trigger.completed:
                self._tally.completions_after_list += 1
                self._tally.hits += trigger.completed[0] in was
            if listed != was:
                cause = trigger.cause if trigger.at > history_until else Cause.BACKFILL
                head = self._head(LISTS, key, learner, trigger, last, listed)
                message = SentList(*head, cause, version, entries)
                outgoing.append(Outgoing(LISTS, learner.id, _encode(message)))
        if not self._settings.path_length:
            return outgoing

        requests = [
            Request(standing, trigger, None if trigger.erased_facts else path, picks)
            for standing, (_, _, trigger), path, picks in zip(
                standings, due, sent_paths(knowledge.database, keys), lists, strict=True
            )
        ]
        plans = self.planner.plans(requests, fallback)
        for (key, learner, trigger), request, plan in zip(due, requests, plans, strict=True):
            steps = [step.id for step in plan.steps]
            if steps != ([step.id for step in request.sent.steps] if request.sent else []):
                cause = plan.cause if trigger.at > history_until else Cause.BACKFILL
                head = self._head(PATHS, key, learner, trigger, request.sent, steps)
                path = SentPath(*head, cause, version, plan.goal, plan.steps)
                outgoing.append(Outgoing(PATHS, learner.id, _encode(path)))
        return outgoing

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
        self,
        topic: str,
        key: bytes,
        learner: Learner,
        trigger: Trigger,
        last: Header | None,
        ids: list[str],
    ) -> tuple[str, str, int, datetime]:
        sequence = last.sequence + 1 if last else 1
        # A sequence starts again after an erasure, so the erasure's time keeps the ids apart.
        erased_until = self._knowledge.erased_until.get(key, 0)
        at = to_datetime(max(trigger.at, erased_until + 1))
        return _message_id(topic, learner.id, sequence, ids, erased_until), learner.id, sequence, at

    def _unsent_head(
        self, topic: str, learner: Learner, same: Header | None, ids: list[str]
    ) -> tuple[str, str, int, datetime, str]:
        if same is not None:
            return same.id, learner.id, same.sequence, same.at, same.cause
        at = to_datetime(learner.latest.at if learner.latest else 0)
        return _message_id(topic, learner.id, 0, ids, 0), learner.id, 0, at, Cause.QUERY


def _message_id(topic: str, learner_id: str, sequence: int, ids: list[str], epoch: int) -> str:
    return blake2b(_encode((topic, learner_id, sequence, ids, epoch)), digest_size=16).hexdigest()
