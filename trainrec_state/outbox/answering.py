"""From triggers to messages: whether there is anything new to say, and under what cause."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from trainrec_state.facts.fact import NEVER, exact_key, to_datetime
from trainrec_state.facts.triggers import BITS, IMPORTED, WAS_NUDGED, Trigger
from trainrec_state.lists.display import ShownEntry
from trainrec_state.messages import LISTS, NUDGES, PATHS, Cause
from trainrec_state.outbox.freshness import next_revisit
from trainrec_state.outbox.isolating import isolated
from trainrec_state.outbox.outgoing import (
    Outgoing,
    content_of,
    encode_message,
    has_lapsed_reason,
    message_id,
)
from trainrec_state.outbox.recommender import Recommender
from trainrec_state.store.pending import Appointment, Purpose
from trainrec_state.store.sent import sent_values
from trainrec_state.store.state import State

# However old a change of rules, a learner must hear that what they were told no longer holds.
_NEVER_HISTORY = BITS[Cause.RETIREMENT] | BITS[Cause.EXPIRY] | BITS[Cause.CATALOG_CHANGE]


class Moment(NamedTuple):
    """The time that messages are made for. Events up to `history_until` send `backfill`."""

    now: int
    history_until: int
    # A service asks all the time, where a run may come once a day.
    is_service: bool = False

    @property
    def is_import(self) -> bool:
        return self.history_until == NEVER


@dataclass
class Answers:
    messages: list[Outgoing] = field(default_factory=list)
    # When a learner next needs a look, and their key.
    timers: list[tuple[int, bytes]] = field(default_factory=list)
    appointments: list[Appointment] = field(default_factory=list)
    # An error for each learner whose messages could not be made.
    failures: list[Exception] = field(default_factory=list)
    lists_computed: int = 0

    def add(self, other: "Answers | Exception") -> None:
        part = Answers(failures=[other]) if isinstance(other, Exception) else other
        for name, value in vars(part).items():
            setattr(self, name, getattr(self, name) + value)


def answer(
    state: State,
    recommender: Recommender,
    triggers: Sequence[Trigger],
    moment: Moment,
    listed: dict[str, list[ShownEntry]] | None = None,
) -> Answers:
    """One trigger for each learner. `listed` is given each list, whether it is sent or not."""
    answers = Answers()
    for part in isolated(lambda some: _answer(state, recommender, some, moment, listed), triggers):
        answers.add(part)
    return answers


def _answer(
    state: State,
    recommender: Recommender,
    all_triggers: Sequence[Trigger],
    moment: Moment,
    listed: dict[str, list[ShownEntry]] | None,
) -> Answers:
    answers, due = Answers(), []
    all_keys = [exact_key(trigger.learner_id) for trigger in all_triggers]
    stored = state.learners.get_recent(all_keys)
    for key, learner, trigger in zip(all_keys, stored, all_triggers, strict=True):
        if learner is not None and (learner := state.as_of(learner, moment.now)).active:
            due.append((key, learner, trigger))
        elif trigger.erased:
            answers.messages += [
                Outgoing(name, trigger.learner_id, None) for name in (LISTS, PATHS)
            ]
        if trigger.erased and (
            trigger.causes & WAS_NUDGED or any(sent_values(state.database, NUDGES, [key]))
        ):
            answers.messages.append(Outgoing(NUDGES, trigger.learner_id, None))
    if not due:
        return answers
    keys, learners, triggers = zip(*due, strict=True)
    eligibility = recommender.eligibility(learners, moment.now)
    answers.timers, answers.lists_computed = list(eligibility.timers()), len(due)
    answers.appointments = [
        Appointment(at, Purpose.LIST, key)
        for key, learner, trigger in due
        if trigger.completed and (at := next_revisit(learner, moment.now))
    ]
    latest = max(moment.now, state.clock)
    topics = (LISTS, PATHS) if recommender.settings.path_length else (LISTS,)
    for topic, drafts in recommender.drafts(eligibility, triggers, topics).items():
        for key, trigger, (message, last) in zip(keys, triggers, drafts, strict=True):
            if listed is not None and message.trainings:
                listed[trigger.learner_id] = message.trainings
            # A message that outlived an erasure may quote the erased history, so it is replaced
            # even by an equal or an empty one. Where none outlived it, a tombstone goes first.
            if trigger.erased and last is None:
                answers.messages.append(Outgoing(topic, trigger.learner_id, None))
            content = content_of(message)
            if last is None and not (message.trainings or message.steps or message.arm):
                continue
            if last and content == content_of(last) and not trigger.erased:
                if not has_lapsed_reason(last, message):
                    continue
                message.cause = Cause.BACKFILL
            # Rows read tonight do not turn the import of someone's history into news.
            at = trigger.at if last else trigger.dated_at or trigger.at
            is_history = at <= moment.history_until or trigger.causes & IMPORTED
            if (is_history and not trigger.causes & _NEVER_HISTORY) or trigger.causes == BITS[
                Cause.BACKFILL
            ]:
                message.cause = Cause.BACKFILL
            # A sequence starts again after an erasure, so the erasure's time keeps the ids apart.
            erased_until = state.erased_until.get(key, 0)
            message.sequence = last.sequence + 1 if last else 1
            message.id = message_id(topic, message, content, erased_until)
            message.at = to_datetime(max(min(at, latest), erased_until + 1))
            answers.messages.append(Outgoing(topic, trigger.learner_id, encode_message(message)))
    return answers
