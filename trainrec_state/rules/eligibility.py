"""Where learners stand under the rules at one time, and what the rules then let through."""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np

from trainrec_state.facts.columns import CatalogColumns
from trainrec_state.facts.fact import NEVER
from trainrec_state.facts.histories import Histories
from trainrec_state.facts.learner import Learner
from trainrec_state.numeric.arrays import Flags, Ints
from trainrec_state.rules import kernels
from trainrec_state.rules.catalog_rules import Rules
from trainrec_state.rules.entries import (
    BASIS,
    MANDATORY,
    TRAINING,
    Candidates,
    RuleBasis,
    find_pairs,
    make_entries,
    no_entries,
)
from trainrec_state.rules.kernels import DISMISSED, DONE
from trainrec_state.rules.obligations import DETAIL, obligations_of

# After what is required, at most so many of each. In a path, prerequisites are extra.
MAX_PROMOTIONS, MAX_UNDER_WAY, MAX_RENEWALS = 3, 2, 2


class Eligibility:
    """`now` is one time, or one for each learner."""

    def __init__(
        self, rules: Rules, columns: CatalogColumns, learners: Sequence[Learner], now: Ints | int
    ) -> None:
        self.rules, self.columns, self.learners = rules, columns, learners
        times = np.full(len(learners), now, np.int64)
        self.histories = Histories.of(learners, times)
        self.latest_time = int(times.max(initial=0))
        self.offers = offers = rules.offers(self.latest_time)
        terms, in_force = rules.terms, offers.in_force
        matched = [in_force & terms.audiences.of(one) for one in learners if in_force]
        matched, width = matched or [0] * len(learners), len(terms.rules) // 8 + 1
        asked = terms.asked(matched, self.histories.held("project").tolist())
        self.obligations = own = obligations_of(
            learners, self.histories, times, asked, offers, rules.arrays.validity, columns.id_rank
        )
        dismissed = [
            (line, course)
            for line, learner in enumerate(learners)
            if learner.dismissed
            for course in learner.dismissed
        ]
        owners, courses = np.array(dismissed, np.int64).reshape(-1, 2).T
        none = Candidates.of_runs(np.zeros_like(times), np.zeros((0, 3), np.int64))
        lapsed_by, lapsed = own.lapsed.flat()
        excepted = _with_exceptions(none, lapsed_by, lapsed[:, TRAINING], DONE, 0)
        self._exceptions = _with_exceptions(excepted, owners, courses, 0, DISMISSED)
        masks = bytearray().join([mask.to_bytes(width, "little") for mask in matched])
        matches = np.frombuffer(masks, np.uint8).reshape(-1, width)
        self._people = times, offers.languages(learners), matches

    def __len__(self) -> int:
        return len(self.learners)

    @property
    def times(self) -> Ints:
        return self._people[0]

    @property
    def first_languages(self) -> Ints:
        return self._people[1][:, 0]

    def select(self, lines: Ints) -> Self:
        if len(lines) == len(self) and (lines[1:] > lines[:-1]).all():
            return self
        chosen, places = copy(self), lines.tolist()
        chosen.learners = [self.learners[line] for line in places]
        chosen.obligations = self.obligations.select(lines)
        chosen.histories = self.histories.select(lines)
        chosen._exceptions = self._exceptions.select(lines)
        times, languages, matches = self._people
        chosen._people = times[lines], languages[lines], matches[lines]
        return chosen

    def duties(self, places: int, *, is_path: bool) -> Ints:
        """Only what is mandatory, and what leads to it."""
        entries = self.required(places, is_path=is_path)
        entries[entries[..., MANDATORY] == 0] = 0
        return entries

    def giving_way(self) -> Self:
        """The same learners, less what they were shown too often. What is required still passes."""
        owners, resting = self.obligations.resting.flat()
        if not len(owners):
            return self
        chosen, courses = copy(self), resting[:, TRAINING]
        chosen._exceptions = _with_exceptions(self._exceptions, owners, courses, 0, DISMISSED)
        return chosen

    def required(self, places: int, *, is_path: bool) -> Ints:
        """What comes first: duties, in a list promotions and what is under way, then renewals."""
        entries, own = no_entries(len(self), places), self.obligations
        renewals = own.lapsed
        self.extend(entries, own.duties, is_path, places)
        if not is_path:
            self.extend(entries, own.promoted, is_path, MAX_PROMOTIONS)
            self.extend(entries, own.under_way, is_path, MAX_UNDER_WAY)
            if len(own.resting.entries):
                owners, lapsed = renewals.flat()
                kept = own.resting.find(owners, lapsed[:, TRAINING]) < 0
                renewals = Candidates.of_owners(len(self), owners[kept], lapsed[kept])
        self.extend(entries, renewals, is_path, MAX_RENEWALS)
        return entries

    def has_done(self, owners: Ints, courses: Ints) -> Flags:
        """Whether each owner has completed each course, and need not take it again yet."""
        held_by, steps = self.histories.steps()
        own, held = self.obligations, self.histories.training[steps]
        is_sought = np.zeros(len(self.rules.ids), np.bool_)
        is_sought[courses] = True
        kept = np.flatnonzero(is_sought[held])
        found = find_pairs(owners, courses, held_by[kept], held[kept]) >= 0
        return (
            found & (own.lapsed.find(owners, courses) < 0) & (own.duties.find(owners, courses) < 0)
        )

    def extend(
        self,
        entries: Ints,
        candidates: Candidates,
        is_path: bool,
        most: int = NEVER,
    ) -> None:
        """Fill free places with what is on offer: not completed, dismissed or before its time."""
        if len(candidates.entries):
            kernels.extend(*self.kernel_arrays(), (*candidates,), is_path, most, entries)

    def kernel_arrays(self) -> kernels.RuleArguments:
        arrays = self.rules.arrays
        return self._arrays(), self._gate(), arrays.prerequisites, arrays.status, arrays.work

    def choose_versions(self, owners: Ints, entries: Ints) -> Ints:
        """The line of `offers` for each entry, or 0 for the course's key. One that is under way
        gets that as its basis."""
        lines, under_way = np.zeros(len(entries), np.int64), self.obligations.under_way
        found = under_way.find(owners, entries[:, TRAINING])
        started = np.flatnonzero(found >= 0)
        lines[started] = under_way.entries[found[started], DETAIL]
        entries[started, BASIS] = np.where(
            entries[started, MANDATORY], RuleBasis.CARRY_ON_REQUIRED, RuleBasis.CARRY_ON
        )
        if self.offers.has_conditions:
            kernels.choose_versions(self._gate(), np.ascontiguousarray(owners), entries, lines)
        return lines

    def let_through(
        self, courses: Ints, lengths: Ints, room: int, *, is_path: bool
    ) -> tuple[Flags, Ints]:
        """Whether lists or paths that may have `room` entries are long enough, and what the rules
        make of their courses."""
        entries = self.required(max(room, courses.shape[1]), is_path=is_path)
        # A path gets shorter as it is followed, but never lacks something required that would fit.
        is_enough = np.minimum(np.count_nonzero(entries[..., TRAINING], axis=1), room) <= lengths
        self.extend(entries, Candidates.of_lines(make_entries(courses)), is_path)
        return is_enough, entries

    def route(self, line: int, training: int) -> list[int]:
        """The missing prerequisites in a workable order, then the training. Empty if barred."""
        length = kernels.route(*self.kernel_arrays(), line, training)
        steps: list[int] = self.rules.arrays.work[kernels.ROUTE, :length].tolist()
        return steps

    def timers(self, keys: Sequence[bytes]) -> list[tuple[int, bytes]]:
        """When time alone will next change what the rules ask, and the key of that learner."""
        times = self.obligations.next_change
        lines = np.flatnonzero(times != NEVER)
        return list(zip(times[lines].tolist(), map(keys.__getitem__, lines.tolist()), strict=True))

    def _arrays(self) -> kernels.EligibilityArrays:
        histories = self.histories
        return histories.starts, histories.ends, histories.training, *self._exceptions

    def _gate(self) -> kernels.Gate:
        versions, periods, languages, restrictions, hidden_by = self.offers.arrays
        return *versions, periods, *languages, *restrictions, *hidden_by, *self._people


def _with_exceptions(
    held: Candidates, owners: Ints, courses: Ints, loses: int, gains: int
) -> Candidates:
    """An exception is a course, and the bits that it loses and gains."""
    if not len(owners):
        return held
    held_by, earlier = held.flat()
    added = np.column_stack(np.broadcast_arrays(courses, loses, gains))
    owners = np.concatenate((held_by, owners))
    order = np.argsort(owners, kind="stable")
    lines = np.concatenate((earlier, added))[order]
    return Candidates.of_owners(len(held.starts), owners[order], lines)
