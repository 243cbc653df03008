"""Whether a completion was on the list that its learner last got.

That is judged once, where the event comes in. The verdict then travels with the fact, so that every
worker counts the same.
"""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from trainrec_state.facts.details import Shown
from trainrec_state.facts.fact import Fact, Kind, learner_key
from trainrec_state.lists.outlines import ITEM
from trainrec_state.messages import LISTS
from trainrec_state.outbox.recommender import Recommender
from trainrec_state.store.chunks import Verdicts, subject_of
from trainrec_state.store.sent import LastMessage
from trainrec_state.store.state import State

_COMPLETED, _SHOWN = Kind.COMPLETED, Kind.SHOWN
_MAX_READS = 50_000


class _Read(NamedTuple):
    at: int
    training_ids: list[str]
    # The sequence of the list that had last been sent.
    after: int


class Judge:
    def __init__(self, state: State, recommender: Recommender) -> None:
        self._state, self._recommender = state, recommender
        self._reads: dict[bytes, _Read] = {}

    def note_read(self, answer: LastMessage, now: int) -> None:
        """Remember an answer that differs from what was sent. A read writes nothing to disk."""
        key = learner_key(answer.learner_id)
        self._reads.pop(key, None)
        if not answer.sequence:
            sequence = int(self._recommender.last_sent.get(LISTS, [key]).heads["sequence"][0])
            self._reads[key] = _Read(now, [one.id for one in answer.trainings], sequence)
            if len(self._reads) > _MAX_READS:
                self._reads = dict(list(self._reads.items())[_MAX_READS // 2 :])

    def forget_erased(self) -> None:
        for key in self._reads.keys() & self._state.erased_until.keys():
            del self._reads[key]

    def verdicts(self, facts: Sequence[Fact], live_after: int) -> dict[int, bool]:
        """By its place, each live completion of a learner who had a list. Ask before folding."""
        places = [
            place
            for place, one in enumerate(facts)
            if one.kind is _COMPLETED and one.at > live_after and not one.undated
        ]
        if not places:
            return {}
        live, showings = [facts[place] for place in places], dict[bytes, list[Fact]]()
        keys = [learner_key(one.learner_id) for one in live]
        for fact in (one for one in facts if one.kind is _SHOWN):
            showings.setdefault(learner_key(fact.learner_id), []).append(fact)
        sent = self._recommender.last_sent.get(LISTS, keys)
        vocabulary, course = self._state.vocabulary, self._state.catalog.course_of
        taken = np.array([vocabulary.course(one.object_id) for one in live])
        were_listed = (self._recommender.courses.of(sent.entries) == taken[:, None]).any(axis=1)
        # Another worker's list may name a course before it has a number here.
        for line in (taken == 0).nonzero()[0].tolist():
            texts = (sent.entries[line, :, ITEM] >> 1).tolist()
            names = map(self._recommender.texts.ids.__getitem__, texts)
            were_listed[line] = course(live[line].object_id) in map(course, names)
        found = dict(
            compress(zip(places, were_listed.tolist(), strict=True), sent.has_entries.tolist())
        )
        held = dict[bytes, tuple[set[Fact], Verdicts]]()
        learners, may_have_seen = (
            self._state.learners.get_recent(keys),
            showings.keys() | self._reads.keys() & keys,
        )
        for line, (key, fact, learner) in enumerate(zip(keys, live, learners, strict=True)):
            if learner and learner.latest and fact.at <= learner.latest.at:
                if key not in held:
                    stored = self._state.learners.stored(key, learner)
                    held[key] = set(stored.facts), stored.verdicts
                # Compaction keeps a fact's last copy, so a repeat carries the first one's verdict.
                if fact in held[key][0]:
                    _set(found, places[line], held[key][1].get(subject_of(fact)))
                    continue
            if key in may_have_seen or (learner and learner.last_shown):
                last = [learner.last_shown] if learner and learner.last_shown else []
                own = showings.get(key, []) + last
                if (seen := self._seen_since(key, sent.heads[line], own, fact.at)) is not None:
                    is_hit = course(fact.object_id) in map(course, seen)
                    _set(found, places[line], is_hit if seen else None)
        return found

    def _seen_since(
        self, key: bytes, sent: np.void, showings: Sequence[Fact], before: int
    ) -> Sequence[str] | None:
        """What a learner read or was shown last, if that came after the list that was sent."""
        at, seen = sent["at"], None
        if (read := self._reads.get(key)) and read.after == sent["sequence"]:
            at, seen, _ = read
        shown = max((one for one in showings if one.at <= before), default=None)
        return shown.read(Shown).training_ids if shown and shown.at >= at else seen


def _set(verdicts: dict[int, bool], place: int, verdict: bool | None) -> None:
    if verdict is None:
        verdicts.pop(place, None)
    else:
        verdicts[place] = verdict
