"""From triggers to messages, under one model."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property

import msgspec

from trainrec_state.facts.fact import learner_key, to_datetime
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.triggers import BITS, Trigger
from trainrec_state.lists.building import build_lists
from trainrec_state.lists.display import Display, as_array
from trainrec_state.lists.fallback import Fallback
from trainrec_state.messages import Cause
from trainrec_state.methods import make_method
from trainrec_state.methods.protocol import Method
from trainrec_state.models.model import Model
from trainrec_state.numeric.arrays import Ints
from trainrec_state.outbox.outgoing import Outgoing, Post, message_id
from trainrec_state.paths.planner import PathPlanner
from trainrec_state.rules.catalog_rules import Rules
from trainrec_state.rules.eligibility import Eligibility
from trainrec_state.rules.entries import TRAINING
from trainrec_state.settings import Settings
from trainrec_state.store.sent import (
    LISTS,
    PATHS,
    Entry,
    Header,
    SentList,
    SentPath,
    Step,
    last_lists,
    last_paths,
    sent_lists,
    sent_paths,
)
from trainrec_state.store.state import State

_encode = msgspec.json.Encoder().encode
_decode_entries = msgspec.json.Decoder(list[Entry]).decode
_decode_steps = msgspec.json.Decoder(list[Step]).decode


class Tally(msgspec.Struct):
    """Running totals. A hit is a completion that the learner's last list held."""

    lists_computed: int = 0
    completions_after_list: int = 0
    hits: int = 0


class Recommender:
    def __init__(self, state: State, model: Model, settings: Settings, tally: Tally) -> None:
        self.model = model
        self._state = state
        self._settings = settings
        self._tally = tally
        self._methods = {settings.method: make_method(settings.method, state, model)}
        self._rules: Rules | None = None
        self._wording: Display | None = None

    @cached_property
    def planner(self) -> PathPlanner:
        return PathPlanner(self._state, self.model, self._settings)

    @property
    def rules(self) -> Rules:
        if self._rules is None or self._rules.revision != self._state.catalog.revision:
            self._rules = Rules(self._state)
        return self._rules

    @property
    def wording(self) -> Display:
        if self._wording is None or self._wording.revision != self._state.catalog.revision:
            self._wording = Display(self._state)
        return self._wording

    def method(self, name: str | None = None) -> Method:
        """The method in service, or another one, which is fitted now if it needs that."""
        name = name or self._settings.method
        if name not in self._methods:
            method = make_method(name, self._state, self.model)
            if method.parameters is None and (fitted := method.fit()):
                method = make_method(name, self._state, Model(self.model.parts | {name: fitted}))
            self._methods[name] = method
        return self._methods[name]

    def eligibility(self, learners: Sequence[Learner], now: Ints | int) -> Eligibility:
        return Eligibility(self.rules, self._state.columns, learners, now)

    def respond(self, triggers: Sequence[Trigger], now: int, history_until: int) -> list[Outgoing]:
        """The messages for learners, one trigger each. Nothing counts as sent until confirmed."""
        state = self._state
        all_keys = [learner_key(trigger.learner_id) for trigger in triggers]
        outgoing: list[Outgoing] = []
        due = []
        for one in zip(all_keys, state.learners.get_recent(all_keys), triggers, strict=True):
            _, learner, trigger = one
            if learner is not None and learner.active:
                due.append(one)
            elif trigger.erased:
                outgoing += [Outgoing(topic, trigger.learner_id, None) for topic in (LISTS, PATHS)]
        if due:
            keys, learners, triggers = zip(*due, strict=True)
            eligibility, fallback = self.eligibility(learners, now), Fallback(state)
            entries = build_lists(self.method(), fallback, eligibility, self._settings.list_length)
            self._tally.lists_computed += len(entries)
            post = Post(outgoing, state.erased_until, self.model.version, history_until)
            self._send_lists(post, keys, triggers, eligibility, entries)
            if self._settings.path_length:
                self._send_paths(post, keys, triggers, eligibility, entries, fallback)
        return outgoing

    def _send_lists(
        self,
        post: Post,
        keys: Sequence[bytes],
        triggers: Sequence[Trigger],
        eligibility: Eligibility,
        entries: Ints,
    ) -> None:
        tally, ids = self._tally, self._state.vocabulary.trainings.ids
        for key, trigger, trainings, pieces, last in zip(
            keys,
            triggers,
            entries[..., TRAINING].tolist(),
            self.wording.pieces(entries, eligibility.histories, is_path=False),
            last_lists(self._state.database, keys),
            strict=True,
        ):
            listed = [ids[training] for training in trainings if training]
            was = [entry.training_id for entry in last.trainings] if last else []
            if was and trigger.completed:
                tally.completions_after_list += 1
                tally.hits += trigger.completed[0] in was
            if listed != was or trigger.erased:
                body = b'"trainings":' + as_array(pieces)
                post.send(LISTS, key, trigger, trigger.cause, last, listed, body)

    def _send_paths(
        self,
        post: Post,
        keys: Sequence[bytes],
        triggers: Sequence[Trigger],
        eligibility: Eligibility,
        entries: Ints,
        fallback: Fallback,
    ) -> None:
        planner, sent = self.planner, last_paths(self._state.database, keys)
        plans = planner.plans(eligibility, triggers, sent, entries, fallback, self.wording)
        for key, trigger, learner, last, plan in zip(
            keys, triggers, eligibility.learners, sent, plans, strict=True
        ):
            was = [step.id for step in last.steps] if last else []
            if list(plan.ids) != was or trigger.erased:
                body = b'"goal":%s,"steps":%s' % (_encode(planner.goal(learner)), plan.steps)
                post.send(PATHS, key, trigger, plan.cause, last, plan.ids, body)

    def lists(
        self, learners: Sequence[Learner], now: int, length: int | None, method: str | None
    ) -> list[SentList]:
        """Lists as they stand now. One that equals the last one sent carries its id."""
        state = self._state
        eligibility = self.eligibility(learners, now)
        length = length or self._settings.list_length
        entries = build_lists(self.method(method), Fallback(state), eligibility, length)
        worded = self.wording.pieces(entries, eligibility.histories, is_path=False)
        sent = sent_lists(state.database, [learner_key(learner.id) for learner in learners])
        lists = []
        for learner, pieces, last in zip(learners, worded, sent, strict=True):
            shown = _decode_entries(as_array(pieces))
            listed = [entry.training_id for entry in shown]
            same = last is not None and listed == [entry.training_id for entry in last.trainings]
            head = self._unsent_head(LISTS, learner, last if same else None, listed)
            lists.append(SentList(*head, self.model.version, shown))
        return lists

    def path(self, learner: Learner, now: int, cause: Cause = Cause.QUERY) -> SentPath:
        """The path that was last sent, as long as it holds; or else the one that would be."""
        database, keys = self._state.database, [learner_key(learner.id)]
        eligibility, fallback = self.eligibility([learner], now), Fallback(self._state)
        entries = build_lists(self.method(), fallback, eligibility, self._settings.list_length)
        triggers = [Trigger(learner.id, now, BITS[cause])]
        sent = last_paths(database, keys)
        (plan,) = self.planner.plans(eligibility, triggers, sent, entries, fallback, self.wording)
        steps, (last,) = _decode_steps(plan.steps), sent_paths(database, keys)
        same = last if last and steps == last.steps else None
        head = self._unsent_head(PATHS, learner, same, plan.ids)
        return SentPath(*head, self.model.version, self.planner.goal(learner), steps)

    def _unsent_head(
        self, topic: str, learner: Learner, same: Header | None, ids: Sequence[str]
    ) -> tuple[str, str, int, datetime, str]:
        if same is not None:
            return same.id, learner.id, same.sequence, same.at, same.cause
        at = to_datetime(learner.latest.at if learner.latest else 0)
        return message_id(topic, learner.id, 0, ids, 0), learner.id, 0, at, Cause.QUERY
