"""Whether a person is worth disturbing, and with what.

All that this needs of the past is in the last nudge, so it holds across crashes and takeovers.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from trainrec_state.facts.fact import DAY, exact_key, to_datetime, to_micros
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.triggers import BITS, Trigger
from trainrec_state.lists.display import ShownEntry
from trainrec_state.messages import LISTS, NUDGE_LENGTH, NUDGES, Cause
from trainrec_state.outbox.answering import Answers
from trainrec_state.outbox.freshness import LONG_SILENCE
from trainrec_state.outbox.outgoing import Message, Outgoing, content_of, encode_message, message_id
from trainrec_state.outbox.recommender import Recommender
from trainrec_state.rules.obligations import DETAIL
from trainrec_state.settings import MAX_LIST_LENGTH
from trainrec_state.store.pending import Appointment, Purpose
from trainrec_state.store.sent import Assignment, EarlierNudge, last_sent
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
    arm: Assignment | None = None


class Nudger:
    """For one moment."""

    def __init__(self, state: State, recommender: Recommender, now: int) -> None:
        self._state, self._recommender, self._now = state, recommender, now
        self._period = period = recommender.settings.nudge_period
        # What is overdue earns one more nudge, and not one a week for ever.
        self._due_from, self._due_until = now - period, now + max(_NOTICE, period)

    def nudge(self, learners: Sequence[Learner], listed: dict[str, list[ShownEntry]]) -> Answers:
        """`listed` has the lists that were scored at this moment anyway."""
        answers, unsettled = Answers(), list[_Candidate]()
        for one in self._candidates(learners, answers.appointments):
            chosen = self._choose(one, listed.get(one.learner.id, []))
            if len(chosen) == NUDGE_LENGTH and one.has_falling_due <= self._falls_due(chosen[0]):
                answers.messages.append(self._message(one, chosen))
            else:
                unsettled.append(one)
        for one, entries in zip(unsettled, self._longer_lists(unsettled), strict=True):
            if chosen := self._choose(one, entries):
                answers.messages.append(self._message(one, chosen))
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
                        put_off.append(Appointment(ready_at, Purpose.NUDGE, key))
                    continue
                earlier = [EarlierNudge(last.at, [one.id for one in last.trainings]), *last.earlier]
            unanswered = sum(to_micros(one.at) >= seen_at for one in earlier[:_MAX_UNANSWERED])
            is_out_of_touch = unanswered == _MAX_UNANSWERED or now - seen_at >= LONG_SILENCE
            sequence = last.sequence + 1 if last else 1
            found.append(_Candidate(learner, sequence, earlier[:_REMEMBERED], is_out_of_touch))
        if found:
            eligibility = self._recommender.eligibility([one.learner for one in found], now)
            arms = self._recommender.arms(eligibility)
            for line, (one, arm) in enumerate(zip(found, arms, strict=True)):
                due_at = eligibility.obligations.duties.own(line)[:, DETAIL].tolist()
                one.duties, one.arm = len(due_at), arm
                one.has_falling_due = any(map(self._is_near, due_at))
        return [one for one in found if one.has_falling_due or not one.is_out_of_touch]

    def _choose(self, candidate: _Candidate, entries: list[ShownEntry]) -> list[ShownEntry]:
        course = self._state.catalog.course_of
        tired = _tired_of(candidate.earlier, course)
        held = {course(name) for last in candidate.earlier[:1] for name in last.training_ids}
        entries = [one for one in entries if one.mandatory or course(one.id) not in tired]
        lead = next(filter(self._falls_due, entries), None)
        if lead is None and not candidate.is_out_of_touch:
            lead = next((one for one in entries if course(one.id) not in held), None)
        others = [one for one in entries if one is not lead]
        return [lead, *others[: NUDGE_LENGTH - 1]] if lead else []

    def _longer_lists(self, candidates: list[_Candidate]) -> list[list[ShownEntry]]:
        if not candidates:
            return []
        recommender, course = self._recommender, self._state.catalog.course_of
        passed_over = max(one.duties + len(_tired_of(one.earlier, course)) for one in candidates)
        length = min(passed_over + NUDGE_LENGTH + 1, MAX_LIST_LENGTH)
        learners = [one.learner for one in candidates]
        triggers = [Trigger(one.id, self._now, BITS[Cause.BACKFILL]) for one in learners]
        eligibility = recommender.eligibility(learners, self._now)
        drafts = recommender.drafts(eligibility, triggers, [LISTS], length)[LISTS]
        return [draft.message.trainings or [] for draft in drafts]

    def _is_near(self, due_at: int) -> bool:
        return self._due_from < due_at <= self._due_until

    def _falls_due(self, entry: ShownEntry) -> bool:
        return entry.due_at is not None and self._is_near(to_micros(entry.due_at))

    def _message(self, candidate: _Candidate, chosen: list[ShownEntry]) -> Outgoing:
        name, version = candidate.learner.id, self._recommender.model.version
        cause = Cause.FALLING_DUE if self._falls_due(chosen[0]) else Cause.NUDGE
        at = to_datetime(self._now)
        message = Message("", name, candidate.sequence, at, cause, version, chosen)
        message.earlier, message.arm = candidate.earlier, candidate.arm
        # The time keeps ids apart where a sequence starts again.
        message.id = message_id(NUDGES, message, content_of(message), self._now)
        return Outgoing(NUDGES, name, encode_message(message))


def _may_be_disturbed(learner: Learner, now: int) -> bool:
    has_just_moved = now - _QUIET < learner.moved_at <= now
    is_quiet = learner.seen_at <= now - _QUIET and not has_just_moved
    return is_quiet and _OPT_OUTS.isdisjoint(learner.traits)


def _tired_of(earlier: list[EarlierNudge], course: Callable[[str], str]) -> set[str]:
    if len(earlier) < _MAX_TIMES:
        return set()
    times = Counter(course(name) for one in earlier for name in one.training_ids)
    return {name for name, count in times.items() if count >= _MAX_TIMES}
