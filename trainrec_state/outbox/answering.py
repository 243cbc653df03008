"""From triggers to messages: whether there is anything new to say, and under what cause."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress, repeat
from typing import NamedTuple

import numpy as np

from trainrec_state.facts.fact import NEVER
from trainrec_state.facts.triggers import BITS, IMPORTED, WAS_NUDGED, Trigger
from trainrec_state.lists.display import have_lapsed_reasons
from trainrec_state.lists.news import News
from trainrec_state.lists.outlines import CAUSE, Outlines
from trainrec_state.messages import LISTS, NUDGES, PATHS, Cause
from trainrec_state.numeric.arrays import Ints
from trainrec_state.outbox.freshness import next_revisits
from trainrec_state.outbox.isolating import isolated
from trainrec_state.outbox.outgoing import Outgoing
from trainrec_state.outbox.recommender import Recommender
from trainrec_state.store.pending import Appointment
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


class Messages(NamedTuple):
    """Some of one topic, with their learners' keys. With no values they are tombstones."""

    topic: str
    learner_ids: Sequence[str]
    keys: Sequence[bytes]
    values: Sequence[bytes] | None
    # The values as they are stored.
    records: Sequence[bytes] = ()
    # Of lists and paths.
    outlines: Outlines | None = None


@dataclass
class Answers:
    parts: list[Messages] = field(default_factory=list)
    # When a learner next needs a look, and their key.
    timers: list[tuple[int, bytes]] = field(default_factory=list)
    appointments: list[Appointment] = field(default_factory=list)
    # An error for each learner whose messages could not be made.
    failures: list[Exception] = field(default_factory=list)
    lists_computed: int = 0

    @property
    def messages(self) -> list[Outgoing]:
        return [
            Outgoing(part.topic, *one)
            for part in self.parts
            for one in zip(part.learner_ids, part.values or repeat(None), strict=False)
        ]

    def withdraw(self, topic: str, trigger: Trigger) -> None:
        self.parts.append(Messages(topic, [trigger.learner_id], [trigger.key], None))

    def add(self, other: "Answers | Exception") -> None:
        part = Answers(failures=[other]) if isinstance(other, Exception) else other
        for name, value in vars(part).items():
            setattr(self, name, getattr(self, name) + value)


def answer(
    state: State,
    recommender: Recommender,
    triggers: Sequence[Trigger],
    moment: Moment,
    listed: dict[str, Ints] | None = None,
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
    listed: dict[str, Ints] | None,
) -> Answers:
    answers, now = Answers(), moment.now
    stored = state.learners.get_recent([trigger.key for trigger in all_triggers])
    present = [one and (state.as_of(one, now) if one.moved_at > now else one) for one in stored]
    is_served = [learner is not None and learner.active for learner in present]
    for trigger, is_there in zip(all_triggers, is_served, strict=True):
        if trigger.erased:
            for topic in () if is_there else (LISTS, PATHS):
                answers.withdraw(topic, trigger)
            if trigger.causes & WAS_NUDGED or any(
                sent_values(state.database, NUDGES, [trigger.key])
            ):
                answers.withdraw(NUDGES, trigger)
    if not (triggers := list(compress(all_triggers, is_served))):
        return answers
    eligibility = recommender.eligibility(list(filter(None, compress(present, is_served))), now)
    news, learner_ids = News.of(triggers), [trigger.learner_id for trigger in triggers]
    keys = news.keys
    answers.timers, answers.lists_computed = eligibility.timers(keys), len(triggers)
    histories = eligibility.histories
    last_step_at = histories.last(of=histories.at) * [bool(one.completed) for one in triggers]
    answers.appointments = next_revisits(last_step_at, keys, now)
    topics = (LISTS, PATHS) if recommender.settings.path_length else (LISTS,)
    erased_until = np.fromiter(map(state.erased_until.get, keys, repeat(0)), np.int64, len(keys))
    for topic, (new, last) in recommender.drafts(eligibility, news, topics).items():
        if listed is not None and topic == LISTS:
            listed.update(zip(learner_ids, new.entries, strict=True))
        # A message that outlived an erasure may quote the erased history, so it is replaced even
        # by an equal or an empty one. Where none outlived it, a tombstone goes first.
        for line in (news.erased * ~last.exists).nonzero()[0].tolist():
            answers.withdraw(topic, triggers[line])
        if len(lines := _head(new, last, news, moment, is_list=topic == LISTS)):
            at = np.minimum(new.heads["at"], max(now, state.clock))
            new.heads["at"] = np.maximum(at, erased_until + 1)
            new, places = new.select(lines), lines.tolist()
            names, own_keys = ([own[at] for at in places] for own in (learner_ids, keys))
            # A sequence starts again after an erasure, so the erasure's time keeps the ids apart.
            ids = recommender.encoder.ids(topic, own_keys, new, erased_until[lines])
            encoded = recommender.encoder.encode(topic, ids, names, new, recommender.model.version)
            answers.parts.append(Messages(topic, names, own_keys, *encoded, new))
    return answers


def _head(new: Outlines, last: Outlines, news: News, moment: Moment, *, is_list: bool) -> Ints:
    """Give the drafts their cause, sequence and time. Returns the lines to send."""
    heads, bits, exists = new.heads, news.bits, last.exists
    is_same = new.says_the_same_as(last) & (news.erased == 0)
    is_due = ~is_same & (exists | new.has_entries | (heads["arm"] != 0))
    if is_list and len(same := is_same.nonzero()[0]):
        is_due[same] = have_lapsed_reasons(last.entries[same], new.entries[same])
    # Rows read tonight do not turn the import of someone's history into news.
    heads["at"] = at = np.where(exists | (news.dated_at == 0), news.at, news.dated_at)
    is_history = ((at <= moment.history_until) | (bits & IMPORTED != 0)) & (
        bits & _NEVER_HISTORY == 0
    )
    heads["cause"][is_same | is_history | (bits == BITS[Cause.BACKFILL])] = CAUSE[Cause.BACKFILL]
    heads["sequence"] = last.heads["sequence"] + 1
    return np.flatnonzero(is_due)
