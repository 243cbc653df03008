"""Whether a completion was on the list that its learner last got.

That is judged once, where the event comes in. The verdict then travels with the fact, so that every
worker counts the same.
"""

from collections.abc import Sequence
from typing import NamedTuple

from trainrec_state.facts.details import Shown
from trainrec_state.facts.fact import Fact, Kind, learner_key
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.spelling import canonical_id
from trainrec_state.lists.outlines import ITEM
from trainrec_state.messages import LISTS
from trainrec_state.outbox.recommender import Recommender
from trainrec_state.store.chunks import Verdicts, subject_of
from trainrec_state.store.sent import LastMessage
from trainrec_state.store.state import State

_COMPLETED, _SHOWN = Kind.COMPLETED, Kind.SHOWN
_MAX_READS = 50_000

# A list's sequence, time and trainings.
_Sent = tuple[int, int, list[str]]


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
            ((sequence, _, _),) = self._sent([key])
            self._reads[key] = _Read(now, [one.id for one in answer.trainings], sequence)
            if len(self._reads) > _MAX_READS:
                self._reads = dict(list(self._reads.items())[_MAX_READS // 2 :])

    def forget_erased(self) -> None:
        for key in self._reads.keys() & self._state.erased_until.keys():
            del self._reads[key]

    def verdicts(self, facts: Sequence[Fact], live_after: int) -> dict[int, bool]:
        """By its place, each live completion of a learner who had a list. Ask before folding."""
        live = [
            (place, learner_key(one.learner_id), one)
            for place, one in enumerate(facts)
            if one.at > live_after and one.kind is _COMPLETED and not one.undated
        ]
        if not live:
            return {}
        state, showings, found = self._state, dict[bytes, list[Fact]](), {}
        for fact in facts:
            if fact.kind is _SHOWN:
                showings.setdefault(learner_key(fact.learner_id), []).append(fact)
        keys = list({key: None for _, key, _ in live})
        learners = dict(zip(keys, state.learners.get_recent(keys), strict=True))
        sent = dict(zip(keys, self._sent(keys), strict=True))
        held, course = dict[bytes, tuple[set[Fact], Verdicts]](), state.catalog.course_of
        for place, key, fact in live:
            learner = learners[key]
            if learner and learner.latest and fact.at <= learner.latest.at:
                if key not in held:
                    stored = state.learners.stored(key, learner)
                    held[key] = set(stored.facts), stored.verdicts
                # Compaction keeps a fact's last copy, so a repeat carries the first one's verdict.
                if fact in held[key][0]:
                    if (verdict := held[key][1].get(subject_of(fact))) is not None:
                        found[place] = verdict
                    continue
            if listed := self._last_got(key, learner, sent[key], showings.get(key, ()), fact.at):
                found[place] = course(canonical_id(fact.object_id)) in map(course, listed)
        return found

    def _sent(self, keys: list[bytes]) -> list[_Sent]:
        (heads, entries), ids = (
            self._recommender.last_sent.get(LISTS, keys),
            self._recommender.texts.ids,
        )
        listed = [[ids[text] for text in own if text] for own in (entries[..., ITEM] >> 1).tolist()]
        return list(zip(heads["sequence"].tolist(), heads["at"].tolist(), listed, strict=True))

    def _last_got(
        self,
        key: bytes,
        learner: Learner | None,
        last: _Sent,
        showings: Sequence[Fact],
        before: int,
    ) -> list[str]:
        at, (sequence, sent_at, listed) = 0, last
        if self._reads and (read := self._reads.get(key)) and read.after == sequence:
            at, listed, _ = read
        if learner and learner.last_shown:
            showings = [learner.last_shown, *showings]
        shown = max((one for one in showings if one.at <= before), default=None)
        if shown and shown.at >= (at or sent_at):
            return list(map(canonical_id, shown.read(Shown).training_ids))
        return listed
