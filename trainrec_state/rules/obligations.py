"""What the rules and the calendar ask of some learners, each at one time."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from trainrec_state.facts.fact import DAY, NEVER
from trainrec_state.facts.histories import Histories
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.showings import resting
from trainrec_state.numeric.arrays import Ints
from trainrec_state.rules.entries import FIELDS, TRAINING, Candidates, RuleBasis, find_pairs
from trainrec_state.rules.offers import Offers
from trainrec_state.rules.terms import Asked

# After this long with no sign of work, a started course is no longer something to carry on with.
STALE_AFTER = 60 * DAY
# These entries have one more field, which is a time unless it says otherwise.
DETAIL = FIELDS


class Obligations(NamedTuple):
    """Each learner's entries, the most pressing first."""

    # Required courses that they lack or are about to lose. `NEVER` is no due date.
    duties: Candidates
    promoted: Candidates
    # The detail is the line of `Offers` that they started.
    under_way: Candidates
    # Completions that are no longer valid, and when each ran out.
    lapsed: Candidates
    # What they were shown too often.
    resting: Candidates
    # The times, past and to come, at which a completion runs out or is to be renewed.
    expiries: Candidates
    next_change: Ints

    def select(self, lines: Ints) -> "Obligations":
        return Obligations._make([*(own.select(lines) for own in self[:-1]), self[-1][lines]])


class _Rows(NamedTuple):
    """A line of the learners, a course and a time, in the order of the lines."""

    owners: Ints
    courses: Ints
    times: Ints

    @classmethod
    def of(cls, rows: Sequence[tuple[int, int, int]]) -> Self:
        return cls(*np.array(rows, np.int64).reshape(-1, 3).T)

    def select(self, which: Ints) -> "_Rows":
        return _Rows(*(column[which] for column in self))

    def entries(self, size: int, *fields: Ints | int) -> Candidates:
        entries = np.zeros((len(self.owners), FIELDS + 1), np.int64)
        for field, values in enumerate((self.courses, *fields) if len(entries) else ()):
            entries[:, field] = values
        entries[:, DETAIL] = self.times
        return Candidates.of_owners(size, self.owners, entries)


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
    size, times = len(learners), now.tolist()
    completed = _completions(learners, histories, validity, asked.required[:, TRAINING])
    running_out = completed.select(np.flatnonzero(completed.times))
    lapsed = running_out.select(np.flatnonzero(running_out.times <= now[running_out.owners]))
    lapsed = lapsed.select(np.lexsort((id_rank[lapsed.courses], -lapsed.times, lapsed.owners)))
    duties, renewals = _duties(learners, now, asked, completed)
    expiries = _Rows(*map(np.concatenate, zip(running_out, renewals, strict=True)))
    expiries = expiries.select(np.argsort(expiries.owners, kind="stable"))
    started = sorted(
        [
            (-line, at, name, course)
            for line, learner in enumerate(learners)
            if learner.started
            for course, (at, name) in learner.started.items()
            if at + STALE_AFTER > times[line]
        ],
        reverse=True,
    )
    under_way = _Rows.of([(-at, one, offers.lines.get(name, 0)) for at, _, name, one in started])
    tired = [
        (line, course, 0)
        for line, learner in enumerate(learners)
        if learner.shown
        for course in resting(learner.shown, times[line])
    ]
    moved_at = np.array([learner.moved_at for learner in learners], np.int64)
    next_change = np.where(moved_at > now, moved_at, NEVER)
    ahead = expiries.times > now[expiries.owners]
    np.minimum.at(next_change, expiries.owners[ahead], expiries.times[ahead])
    stale_at = np.array([at + STALE_AFTER for _, at, _, _ in started], np.int64)
    np.minimum.at(next_change, under_way.owners, stale_at)
    promoted = _Rows(asked.promoted_to, asked.promoted[:, 0], 0 * asked.promoted_to)
    return Obligations(
        duties,
        promoted.entries(size, RuleBasis.PROMOTION),
        under_way.entries(size, RuleBasis.CARRY_ON),
        lapsed.entries(size, RuleBasis.RENEWAL, lapsed.times // DAY),
        _Rows.of(tired).entries(size),
        expiries.entries(size),
        next_change,
    )


def _completions(
    learners: Sequence[Learner], histories: Histories, validity: Ints, required: Ints
) -> _Rows:
    """Those that are required or can run out, and when each does; or 0 if it never will."""
    matters = validity != 0
    matters[required] = True
    steps = np.flatnonzero(matters[histories.training])
    owners = np.searchsorted(histories.ends, steps, "right")
    courses, times = histories.training[steps].astype(np.int64), histories.at[steps]
    renewed = [
        (line, course, at)
        for line, learner in enumerate(learners if len(steps) else ())
        if learner.renewed_at
        for course, at in learner.renewed_at.items()
    ]
    if renewed:
        again = _Rows.of(renewed)
        places = find_pairs(owners, courses, again.owners, again.courses)
        times = np.where(places < 0, times, again.times[places])
    lasts = validity[courses]
    return _Rows(owners, courses, (times + lasts) * (lasts != 0))


def _duties(
    learners: Sequence[Learner], now: Ints, asked: Asked, completed: _Rows
) -> tuple[Candidates, _Rows]:
    """And from when each required completion is to be renewed."""
    owners, (courses, due_at, renew_before, is_projects, place) = asked.owners, asked.required.T
    if not len(owners):
        return _Rows.of([]).entries(len(now)), _Rows.of([])
    found = find_pairs(owners, courses, completed.owners, completed.courses)
    is_missing, runs_out_at = found < 0, np.append(completed.times, 0)[found]
    due_at = np.where(is_missing, due_at, runs_out_at)
    allowed = np.flatnonzero(is_missing & (place >= 0))
    due_at[allowed] = [
        asked.requirements[owner][own].first_due(learners[owner])
        for owner, own in zip(owners[allowed].tolist(), place[allowed].tolist(), strict=True)
    ]
    renew_at, times = runs_out_at - renew_before, now[owners]
    owed = np.flatnonzero(is_missing | ((runs_out_at != 0) & (renew_at <= times)))
    owed = owed[np.lexsort((due_at[owed], owners[owed]))]
    duties = _Rows(owners, courses, due_at).select(owed)
    undated = np.where(is_projects[owed], RuleBasis.MANDATORY, RuleBasis.REQUIRED)
    basis = np.where(
        is_missing[owed],
        np.where(duties.times == NEVER, undated, RuleBasis.REQUIRED_BY),
        np.where(times[owed] < duties.times, RuleBasis.RENEW_BY, RuleBasis.RENEWAL),
    )
    entries = duties.entries(len(now), basis, duties.times // DAY, 1, 0, duties.times % NEVER)
    return entries, _Rows(owners, courses, renew_at).select(np.flatnonzero(runs_out_at))
