"""Where learners stand under the rules at one time, and what the rules then let through."""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import Self

import numpy as np

from trainrec_state.facts.columns import CatalogColumns
from trainrec_state.facts.fact import NEVER, learner_key, to_micros
from trainrec_state.facts.histories import Histories, expand
from trainrec_state.facts.learner import Learner
from trainrec_state.numeric.arrays import Flags, Ints
from trainrec_state.rules import kernels
from trainrec_state.rules.catalog_rules import Rules
from trainrec_state.rules.entries import (
    BASIS,
    DUE,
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
from trainrec_state.store.sent import Listed, Step

# After what is required, at most so many of each. In a path, prerequisites are extra.
MAX_PROMOTIONS, MAX_UNDER_WAY, MAX_RENEWALS = 3, 2, 2
# A message that gives one of these reasons is outdated once the reason no longer holds.
PASSING = {"promotion": RuleBasis.PROMOTION, "carry_on": RuleBasis.CARRY_ON}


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

    def __getitem__(self, line: int) -> "LearnerEligibility":
        return LearnerEligibility(self, line)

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

    def choose_versions(self, owners: Ints, entries: Ints) -> list[str]:
        """The training to offer for each entry. One that is under way gets that as its basis."""
        courses, ids, offers = entries[:, TRAINING].tolist(), self.rules.ids, self.offers
        lines, under_way = np.zeros(len(entries), np.int64), self.obligations.under_way
        found = under_way.find(owners, entries[:, TRAINING])
        started = np.flatnonzero(found >= 0)
        lines[started] = under_way.entries[found[started], DETAIL]
        entries[started, BASIS] = np.where(
            entries[started, MANDATORY], RuleBasis.CARRY_ON_REQUIRED, RuleBasis.CARRY_ON
        )
        if not offers.has_conditions:
            return list(map(ids.__getitem__, courses))
        kernels.choose_versions(self._gate(), np.ascontiguousarray(owners), entries, lines)
        return [
            offers.ids[line] or ids[one] for line, one in zip(lines.tolist(), courses, strict=True)
        ]

    def accept(self, sent: Sequence[Sequence[Listed | Step]], room: int, *, is_path: bool) -> Flags:
        """Whether lists or paths, which may have `room` entries, pass the rules unchanged."""
        lengths, given = (
            np.fromiter(map(len, sent), np.int64, len(sent)),
            [one for own in sent for one in own],
        )
        courses = np.array([self.rules.course(one.id) for one in given], np.int64)
        entries = self.required(max(room, lengths.max(initial=0), 1), is_path=is_path)
        # A path gets shorter as it is followed, but never lacks something required that would fit.
        accepted: Flags = np.minimum((entries[..., TRAINING] != 0).sum(1), room) <= lengths
        self.extend(entries, Candidates.of_runs(lengths, make_entries(courses)), is_path)
        owners, places = expand(0 * lengths, lengths)
        found = entries[owners, places]
        ids = self.choose_versions(owners, found)
        terms = found[:, [MANDATORY, DUE, BASIS]].tolist()
        for owner, one, own_id, (mandatory, due_at, basis) in zip(
            owners.tolist(), given, ids, terms, strict=True
        ):
            if (one.id, one.mandatory, to_micros(one.due_at) if one.due_at else 0) != (
                own_id,
                mandatory,
                due_at,
            ) or (not is_path and one.basis and PASSING.get(one.basis.kind, basis) != basis):
                accepted[owner] = False
        return accepted

    def route(self, line: int, training: int) -> list[int]:
        """The missing prerequisites in a workable order, then the training. Empty if barred."""
        length = kernels.route(*self.kernel_arrays(), line, training)
        steps: list[int] = self.rules.arrays.work[kernels.ROUTE, :length].tolist()
        return steps

    def timers(self) -> Iterable[tuple[int, bytes]]:
        """When time alone will next change what the rules ask, and the key of that learner."""
        times = zip(self.obligations.next_change.tolist(), self.learners, strict=True)
        return [(time, learner_key(learner.id)) for time, learner in times if time != NEVER]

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


class LearnerEligibility:
    """One learner among `Eligibility`."""

    def __init__(self, eligibility: Eligibility, line: int) -> None:
        self._eligibility = eligibility
        self.line = line
        self.learner = eligibility.learners[line]

    def done(self) -> set[int]:
        """The completed courses that need not be taken again yet."""
        own = self._eligibility.obligations
        undone = (one.own(self.line)[:, TRAINING].tolist() for one in (own.lapsed, own.duties))
        return set(self.learner.trainings()).difference(*undone)

    def kernel_arrays(self) -> kernels.RuleArguments:
        return self._eligibility.kernel_arrays()

    def route(self, training: int) -> list[int]:
        return self._eligibility.route(self.line, training)
