"""What the rules and the calendar ask of some learners, each at one time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trainrec_state.facts.fact import DAY, NEVER
from trainrec_state.facts.histories import Histories
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.showings import resting
from trainrec_state.numeric.arrays import Ints
from trainrec_state.numeric.compiled import inner
from trainrec_state.rules.entries import (
    BASIS,
    DUE,
    FIELDS,
    MANDATORY,
    SOURCE,
    TRAINING,
    Candidates,
    RuleBasis,
)
from trainrec_state.rules.offers import Offers
from trainrec_state.rules.terms import Asked

# After this long with no sign of work, a started course is no longer something to carry on with.
STALE_AFTER = 60 * DAY
# These entries have one more field, which is a time unless it says otherwise.
DETAIL = FIELDS
(
    DUTIES,  # Required courses that they lack or are about to lose. `NEVER` is no due date.
    PROMOTED,
    UNDER_WAY,  # The detail is the line of `Offers` that they started.
    RENEWALS,  # Those of the lapsed that are not resting.
    LAPSED,  # Completions that are no longer valid, and when each ran out.
    DISMISSED,
    RESTING,  # What they were shown too often.
    EXPIRIES,  # The times, past and to come, at which a completion runs out or is to be renewed.
    _KINDS,
) = range(9)
# A note has a learner's line, one of the kinds above or below, a course and a detail.
_LINE, _KIND, _COURSE, _NOTED, _NOTE_WIDTH = range(5)
_RENEWED, _CHANGES = _KINDS, _KINDS + 1
# Columns by course: 1 + the last learner who completed it, when, and the last for whom it rests.
_DONE_BY, _DONE_AT, _RESTS_FOR = range(3)
# Typed, or Numba would compile `_put` once for each literal.
_NONE, _MANDATORY, _REQUIRED, _RENEWAL, _PROMOTION, _CARRY_ON = np.array(
    [
        0,
        RuleBasis.MANDATORY,
        RuleBasis.REQUIRED,
        RuleBasis.RENEWAL,
        RuleBasis.PROMOTION,
        RuleBasis.CARRY_ON,
    ]
)
_REQUIRED_BY, _RENEW_BY = int(RuleBasis.REQUIRED_BY), int(RuleBasis.RENEW_BY)


class Obligations(NamedTuple):
    """A learner's entries of a kind run from its bound to the next, the most pressing first."""

    bounds: Ints
    entries: Ints
    next_change: Ints

    @property
    def duties(self) -> Candidates:
        return self.of_kind(DUTIES)

    @property
    def under_way(self) -> Candidates:
        return self.of_kind(UNDER_WAY)

    def of_kind(self, kind: int) -> Candidates:
        return Candidates(self.bounds[:, kind], self.bounds[:, kind + 1], self.entries)

    def select(self, lines: Ints) -> "Obligations":
        return Obligations(self.bounds.take(lines, axis=0), self.entries, self.next_change[lines])


def obligations_of(
    learners: Sequence[Learner],
    histories: Histories,
    now: Ints,
    asked: Asked,
    offers: Offers,
    validity: Ints,
    id_rank: Ints,
) -> Obligations:
    """`validity` is 0 for a course whose completion never runs out."""
    notes, running_out = _notes(learners, now, offers), validity.take(histories.training)
    room = 2 * len(asked.required) + len(asked.promoted) + 3 * np.count_nonzero(running_out)
    own = Obligations(
        np.empty((len(now), _KINDS + 1), np.int64),
        np.zeros((room + len(notes), FIELDS + 1), np.int64),
        np.empty_like(now),
    )
    allowed = np.zeros((len(asked.required), 3), np.int64)
    count = _gather(
        (histories.starts, histories.ends, histories.training, histories.at, now),
        (validity, id_rank, np.zeros((len(validity), 3), np.int64)),
        asked[:4],
        notes,
        (*own,),
        allowed,
    )
    for owner, line, place in allowed[:count].tolist():
        own.entries[line, DETAIL] = asked.requirements[owner][place].first_due(learners[owner])
    _date_duties(own.bounds, own.entries, now)
    return own


def _notes(learners: Sequence[Learner], now: Ints, offers: Offers) -> Ints:
    """What only some learners have."""
    notes: list[int] = []
    for line, (learner, time) in enumerate(zip(learners, now.tolist(), strict=True)):
        if learner.renewed_at:
            for course, at in learner.renewed_at.items():
                notes += line, _RENEWED, course, at
        if started := learner.started:
            recent = [(*own, one) for one, own in started.items() if own[0] + STALE_AFTER > time]
            for at, name, course in sorted(recent, reverse=True):
                notes += line, UNDER_WAY, course, offers.lines.get(name, 0)
                notes += line, _CHANGES, 0, at + STALE_AFTER
        for course in learner.dismissed:
            notes += line, DISMISSED, course, 0
        for course in resting(learner.shown, time) if learner.shown else ():
            notes += line, RESTING, course, 0
        if learner.moved_at > time:
            notes += line, _CHANGES, 0, learner.moved_at
    return np.fromiter(notes, np.int64, len(notes)).reshape(-1, _NOTE_WIDTH)


@inner
def _put(entries: Ints, line: int, course: int, basis: int, detail: int) -> int:
    entries[line, TRAINING], entries[line, BASIS], entries[line, DETAIL] = course, basis, detail
    return line + 1


@inner
def _move_up(entries: Ints, line: int) -> int:
    for field in range(FIELDS + 1):
        moved = entries[line, field]
        entries[line, field], entries[line - 1, field] = entries[line - 1, field], moved
    return line - 1


@inner
def _gather(
    people: tuple[Ints, Ints, Ints, Ints, Ints],
    by_course: tuple[Ints, Ints, Ints],
    asked: tuple[Ints, Ints, Ints, Ints],
    all_notes: Ints,
    out: tuple[Ints, Ints, Ints],
    allowed: Ints,
) -> int:
    """Returns how many duties have allowances. `allowed` gets each one's owner, line of the entries
    and place among the requirements."""
    starts, ends, trainings, times, nows = people
    validity, id_rank, marks = by_course
    first_required, required, first_promoted, promoted = asked
    bounds, entries, next_change = out
    line = noted = allowances = _NONE
    for learner in range(len(nows)):
        mark, now, first_note, change = learner + 1, nows[learner], noted, NEVER
        while noted < len(all_notes) and all_notes[noted, _LINE] == learner:
            noted += 1
        notes, steps = all_notes[first_note:noted], trainings[starts[learner] : ends[learner]]
        for step in range(len(steps)):
            marks[steps[step], _DONE_BY] = mark
            marks[steps[step], _DONE_AT] = times[starts[learner] + step]
        for note in notes:
            if note[_KIND] == _RENEWED:
                marks[note[_COURSE], _DONE_AT] = note[_NOTED]
            elif note[_KIND] == RESTING:
                marks[note[_COURSE], _RESTS_FOR] = mark
            elif note[_KIND] == _CHANGES:
                change = min(change, note[_NOTED])
        for kind in range(_KINDS):
            bounds[learner, kind] = line
            if kind in (DUTIES, EXPIRIES):
                for own in range(first_required[learner], first_required[learner + 1]):
                    course, due_at, renew_before, is_projects, place = required[own]
                    runs_out_at = marks[course, _DONE_AT] + validity[course]
                    is_missing = marks[course, _DONE_BY] != mark
                    if is_missing and kind == DUTIES:
                        allowed[allowances, 0], allowed[allowances, 1] = learner, line
                        allowed[allowances, 2], allowances = place, allowances + (place >= 0)
                        basis = _MANDATORY if is_projects else _REQUIRED
                        line = _put(entries, line, course, basis, due_at)
                    elif is_missing or not validity[course]:
                        continue
                    elif kind == EXPIRIES:
                        line = _put(entries, line, course, _NONE, runs_out_at - renew_before)
                    elif runs_out_at - renew_before <= now:
                        line = _put(entries, line, course, _RENEWAL, runs_out_at)
            for own in range(first_promoted[learner], first_promoted[learner + 1]):
                if kind != PROMOTED:
                    break
                line = _put(entries, line, promoted[own, 0], _PROMOTION, _NONE)
            for step in range(len(steps) if kind in (RENEWALS, LAPSED, EXPIRIES) else 0):
                course = steps[len(steps) - 1 - step] + _NONE
                if not validity[course] or (kind == RENEWALS and marks[course, _RESTS_FOR] == mark):
                    continue
                runs_out_at = marks[course, _DONE_AT] + validity[course]
                if kind == EXPIRIES or runs_out_at <= now:
                    entries[line, SOURCE] = runs_out_at // DAY
                    place, line = line, _put(entries, line, course, _RENEWAL, runs_out_at)
                    while kind != EXPIRIES and place > bounds[learner, kind]:
                        other, at = entries[place - 1, TRAINING], entries[place - 1, DETAIL]
                        if at > runs_out_at or (
                            at == runs_out_at and id_rank[other] < id_rank[course]
                        ):
                            break
                        place = _move_up(entries, place)
            for note in notes:
                if note[_KIND] == kind:
                    basis = _CARRY_ON if kind == UNDER_WAY else _NONE
                    line = _put(entries, line, note[_COURSE], basis, note[_NOTED])
        for own in range(bounds[learner, EXPIRIES], line):
            change = min(change, entries[own, DETAIL]) if entries[own, DETAIL] > now else change
        bounds[learner, _KINDS], next_change[learner] = line, change
    return int(allowances)


@inner
def _date_duties(bounds: Ints, entries: Ints, now: Ints) -> None:
    """Give each its basis, and put them in order of their due dates."""
    for learner in range(len(now)):
        for line in range(bounds[learner, DUTIES], bounds[learner, DUTIES + 1]):
            due_at, place = entries[line, DETAIL], line
            if entries[line, BASIS] == _RENEWAL:
                entries[line, BASIS] = _RENEW_BY if now[learner] < due_at else _RENEWAL
            elif due_at != NEVER:
                entries[line, BASIS] = _REQUIRED_BY
            entries[line, SOURCE], entries[line, MANDATORY] = due_at // DAY, 1
            entries[line, DUE] = due_at % NEVER
            while place > bounds[learner, DUTIES] and entries[place - 1, DETAIL] > due_at:
                place = _move_up(entries, place)
