"""From triggers to messages, under one model."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property

import msgspec

from trainrec_state.arrays import Ints
from trainrec_state.facts import learner_key, to_datetime
from trainrec_state.fallback import Fallback
from trainrec_state.knowledge import Knowledge
from trainrec_state.learner import Learner
from trainrec_state.lists import pick_lists
from trainrec_state.messages import Cause
from trainrec_state.methods import make_method
from trainrec_state.methods.protocol import Method
from trainrec_state.model import Model
from trainrec_state.outgoing import Outgoing, Post, message_id
from trainrec_state.paths.planner import Planner
from trainrec_state.rules.book import Rules
from trainrec_state.rules.picks import TRAINING
from trainrec_state.rules.standings import Standings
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
from trainrec_state.triggers import BITS, Trigger
from trainrec_state.wording import Wording, as_array

_encode = msgspec.json.Encoder().encode
_decode_entries = msgspec.json.Decoder(list[Entry]).decode
_decode_steps = msgspec.json.Decoder(list[Step]).decode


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
        self._wording: Wording | None = None

    @cached_property
    def planner(self) -> Planner:
        return Planner(self._knowledge, self.model, self._settings)

    @property
    def rules(self) -> Rules:
        if self._rules is None or self._rules.revision != self._knowledge.catalog.revision:
            self._rules = Rules(self._knowledge)
        return self._rules

    @property
    def wording(self) -> Wording:
        if self._wording is None or self._wording.revision != self._knowledge.catalog.revision:
            self._wording = Wording(self._knowledge)
        return self._wording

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

    def standings(self, learners: Sequence[Learner], now: Ints | int) -> Standings:
        return Standings(self.rules, self._knowledge.traits, learners, now)

    def respond(self, triggers: Sequence[Trigger], now: int, history_until: int) -> list[Outgoing]:
        """The messages for learners, one trigger each. Nothing counts as sent until confirmed."""
        knowledge = self._knowledge
        all_keys = [learner_key(trigger.learner_id) for trigger in triggers]
        outgoing: list[Outgoing] = []
        due = []
        for one in zip(all_keys, knowledge.learners.get_recent(all_keys), triggers, strict=True):
            _, learner, trigger = one
            if learner is not None and learner.active:
                due.append(one)
            elif trigger.erased:
                outgoing += [Outgoing(topic, trigger.learner_id, None) for topic in (LISTS, PATHS)]
        if due:
            keys, learners, triggers = zip(*due, strict=True)
            standings, fallback = self.standings(learners, now), Fallback(knowledge)
            picks = pick_lists(self.method(), fallback, standings, self._settings.list_length)
            self._tally.lists_computed += len(picks)
            post = Post(outgoing, knowledge.erased_until, self.model.version, history_until)
            self._send_lists(post, keys, triggers, standings, picks)
            if self._settings.path_length:
                self._send_paths(post, keys, triggers, standings, picks, fallback)
        return outgoing

    def _send_lists(
        self,
        post: Post,
        keys: Sequence[bytes],
        triggers: Sequence[Trigger],
        standings: Standings,
        picks: Ints,
    ) -> None:
        tally, ids = self._tally, self._knowledge.vocabulary.trainings.ids
        for key, trigger, trainings, pieces, last in zip(
            keys,
            triggers,
            picks[..., TRAINING].tolist(),
            self.wording.pieces(picks, standings.histories, is_path=False),
            last_lists(self._knowledge.database, keys),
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
        standings: Standings,
        picks: Ints,
        fallback: Fallback,
    ) -> None:
        planner, sent = self.planner, last_paths(self._knowledge.database, keys)
        plans = planner.plans(standings, triggers, sent, picks, fallback, self.wording)
        for key, trigger, learner, last, plan in zip(
            keys, triggers, standings.learners, sent, plans, strict=True
        ):
            was = [step.id for step in last.steps] if last else []
            if list(plan.ids) != was or trigger.erased:
                body = b'"goal":%s,"steps":%s' % (_encode(planner.goal(learner)), plan.steps)
                post.send(PATHS, key, trigger, plan.cause, last, plan.ids, body)

    def lists(
        self, learners: Sequence[Learner], now: int, length: int | None, method: str | None
    ) -> list[SentList]:
        """Lists as they stand now. One that equals the last one sent carries its id."""
        knowledge = self._knowledge
        standings = self.standings(learners, now)
        length = length or self._settings.list_length
        picks = pick_lists(self.method(method), Fallback(knowledge), standings, length)
        worded = self.wording.pieces(picks, standings.histories, is_path=False)
        sent = sent_lists(knowledge.database, [learner_key(learner.id) for learner in learners])
        lists = []
        for learner, pieces, last in zip(learners, worded, sent, strict=True):
            entries = _decode_entries(as_array(pieces))
            listed = [entry.training_id for entry in entries]
            same = last is not None and listed == [entry.training_id for entry in last.trainings]
            head = self._unsent_head(LISTS, learner, last if same else None, listed)
            lists.append(SentList(*head, self.model.version, entries))
        return lists

    def path(self, learner: Learner, now: int, cause: Cause = Cause.QUERY) -> SentPath:
        """The path that was last sent, as long as it holds; or else the one that would be."""
        database, keys = self._knowledge.database, [learner_key(learner.id)]
        standings, fallback = self.standings([learner], now), Fallback(self._knowledge)
        picks = pick_lists(self.method(), fallback, standings, self._settings.list_length)
        triggers = [Trigger(learner.id, now, BITS[cause])]
        sent = last_paths(database, keys)
        (plan,) = self.planner.plans(standings, triggers, sent, picks, fallback, self.wording)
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
