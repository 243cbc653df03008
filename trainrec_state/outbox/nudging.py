"""Whether a person is worth disturbing, and with what.

All that this needs of the past is in the last nudge, so it holds across crashes and takeovers.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from trainrec_state.facts.fact import DAY, exact_key, to_micros
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.triggers import BITS, Trigger
from trainrec_state.lists.news import News
from trainrec_state.lists.outlines import CAUSE, ITEM, TERMS, Outlines, no_words
from trainrec_state.messages import LISTS, NUDGE_LENGTH, NUDGES, Cause
from trainrec_state.numeric.arrays import Ints
from trainrec_state.outbox.answering import Answers, Messages
from trainrec_state.outbox.freshness import LONG_SILENCE
from trainrec_state.outbox.recommender import Recommender
from trainrec_state.rules.obligations import DETAIL
from trainrec_state.settings import MAX_LIST_LENGTH
from trainrec_state.store.pending import Appointment, Purpose
from trainrec_state.store.sent import EarlierNudge, last_sent
from trainrec_state.store.state import State

_QUIET = DAY // 2
_MAX_UNANSWERED = 3
_NOTICE = 30 * DAY
# A course that so many of the remembered nudges held gives way.
_MAX_TIMES, _REMEMBERED = 3, 10
_OPT_OUTS = frozenset(f"nudges={word}" for word in ("off", "no", "n", "false", "0", "none"))


@dataclass
class _Candidate:
    learner: Learner
    sequence: int
    # The latest first.
    earlier: list[EarlierNudge]
    is_out_of_touch: bool
    duties: int = 0
    has_falling_due: bool = False
    arm: int = 0


class _Entry(NamedTuple):
    """An entry of an outline, and what is needed to choose it."""

    course: str
    is_mandatory: bool
    falls_due: bool
    words: list[int]


class Nudger:
    """For one moment."""

    def __init__(self, state: State, recommender: Recommender, now: int) -> None:
        self._state, self._recommender, self._now = state, recommender, now
        self._period = period = recommender.settings.nudge_period
        # What is overdue earns one more nudge, and not one a week for ever.
        self._due_from, self._due_until = now - period, now + max(_NOTICE, period)

    def nudge(self, learners: Sequence[Learner], listed: dict[str, Ints]) -> Answers:
        """`listed` has the lists that were scored at this moment anyway."""
        answers, unsettled = Answers(), list[_Candidate]()
        settled: list[tuple[_Candidate, list[_Entry]]] = []
        for one in self._candidates(learners, answers.appointments):
            chosen = self._choose(one, listed[one.learner.id]) if one.learner.id in listed else []
            if len(chosen) == NUDGE_LENGTH and one.has_falling_due <= chosen[0].falls_due:
                settled.append((one, chosen))
            else:
                unsettled.append(one)
        for one, entries in zip(unsettled, self._longer_lists(unsettled), strict=True):
            if chosen := self._choose(one, entries):
                settled.append((one, chosen))
        answers.parts = [self._messages(settled)] if settled else []
        answers.lists_computed = len(unsettled)
        return answers

    def _candidates(
        self, learners: Sequence[Learner], put_off: list[Appointment]
    ) -> list[_Candidate]:
        now, found = self._now, list[_Candidate]()
        willing = [one for one in learners if _may_be_disturbed(one, now)]
        keys = [exact_key(one.id) for one in willing]
        sent = last_sent(self._state.database, NUDGES, keys)
        for learner, key, last in zip(willing, keys, sent, strict=True):
            earlier, seen_at = [], learner.seen_at
            if last is not None:
                if (ready_at := to_micros(last.at) + self._period) > now:
                    if ready_at < now + self._period // 2:  # The last one came late.
                        put_off.append(Appointment(ready_at, Purpose.NUDGE, [key]))
                    continue
                earlier = [EarlierNudge(last.at, [one.id for one in last.trainings]), *last.earlier]
            unanswered = sum(to_micros(one.at) >= seen_at for one in earlier[:_MAX_UNANSWERED])
            is_out_of_touch = unanswered == _MAX_UNANSWERED or now - seen_at >= LONG_SILENCE
            sequence = last.sequence + 1 if last else 1
            found.append(_Candidate(learner, sequence, earlier[:_REMEMBERED], is_out_of_touch))
        if found:
            eligibility = self._recommender.eligibility([one.learner for one in found], now)
            arms = self._recommender.as_texts(self._recommender.arms(eligibility)).tolist()
            for line, (one, arm) in enumerate(zip(found, arms, strict=True)):
                due_at = eligibility.obligations.duties.own(line)[:, DETAIL].tolist()
                one.duties, one.arm = len(due_at), arm
                one.has_falling_due = any(map(self._is_near, due_at))
        return [one for one in found if one.has_falling_due or not one.is_out_of_touch]

    def _choose(self, candidate: _Candidate, listed: Ints) -> list[_Entry]:
        course = self._state.catalog.course_of
        tired = _tired_of(candidate.earlier, course)
        held = {course(name) for last in candidate.earlier[:1] for name in last.training_ids}
        entries = [self._entry(words) for words in listed.tolist() if words[ITEM]]
        entries = [one for one in entries if one.is_mandatory or one.course not in tired]
        lead = next((one for one in entries if one.falls_due), None)
        if lead is None and not candidate.is_out_of_touch:
            lead = next((one for one in entries if one.course not in held), None)
        others = [one for one in entries if one is not lead]
        return [lead, *others[: NUDGE_LENGTH - 1]] if lead else []

    def _entry(self, words: list[int]) -> _Entry:
        name, (due_at, is_mandatory) = (
            self._recommender.texts.ids[words[ITEM] >> 1],
            divmod(words[TERMS], 2),
        )
        falls_due = due_at != 0 and self._is_near(due_at)
        return _Entry(self._state.catalog.course_of(name), bool(is_mandatory), falls_due, words)

    def _longer_lists(self, candidates: list[_Candidate]) -> Iterable[Ints]:
        if not candidates:
            return []
        recommender, course = self._recommender, self._state.catalog.course_of
        passed_over = max(one.duties + len(_tired_of(one.earlier, course)) for one in candidates)
        length = min(passed_over + NUDGE_LENGTH + 1, MAX_LIST_LENGTH)
        learners = [one.learner for one in candidates]
        triggers = [Trigger(one.id, self._now, BITS[Cause.BACKFILL]) for one in learners]
        eligibility = recommender.eligibility(learners, self._now)
        return recommender.drafts(eligibility, News.of(triggers), [LISTS], length)[
            LISTS
        ].new.entries

    def _is_near(self, due_at: int) -> bool:
        return self._due_from < due_at <= self._due_until

    def _messages(self, settled: Sequence[tuple[_Candidate, list[_Entry]]]) -> Messages:
        encoder, version = self._recommender.encoder, self._recommender.model.version
        nudges = Outlines.of(no_words(len(settled), NUDGE_LENGTH))
        for line, (one, chosen) in enumerate(settled):
            nudges.entries[line, : len(chosen)] = [entry.words for entry in chosen]
            cause = CAUSE[Cause.FALLING_DUE if chosen[0].falls_due else Cause.NUDGE]
            nudges.heads[line] = one.sequence, self._now, 0, 0, one.arm, cause, False
        names = [one.learner.id for one, _ in settled]
        keys = list(map(exact_key, names))
        earlier = [b',"earlier":' + msgspec.json.encode(one.earlier) for one, _ in settled]
        # The time keeps ids apart where a sequence starts again.
        ids = encoder.ids(NUDGES, keys, nudges, self._now)
        return Messages(
            NUDGES, names, keys, *encoder.encode(NUDGES, ids, names, nudges, version, earlier)
        )


def _may_be_disturbed(learner: Learner, now: int) -> bool:
    has_just_moved = now - _QUIET < learner.moved_at <= now
    is_quiet = learner.seen_at <= now - _QUIET and not has_just_moved
    return is_quiet and _OPT_OUTS.isdisjoint(learner.traits)


def _tired_of(earlier: list[EarlierNudge], course: Callable[[str], str]) -> set[str]:
    if len(earlier) < _MAX_TIMES:
        return set()
    times = Counter(course(name) for one in earlier for name in one.training_ids)
    return {name for name, count in times.items() if count >= _MAX_TIMES}
