"""Where learners stand under the rules at one time, and what the rules then let through."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from typing import Self

import numpy as np

from trainrec_state.facts.columns import CatalogColumns
from trainrec_state.facts.fact import DAY, NEVER, learner_key, to_micros
from trainrec_state.facts.histories import Histories, expand
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.showings import resting
from trainrec_state.numeric.arrays import Flags, Ints
from trainrec_state.rules import kernels
from trainrec_state.rules.catalog_rules import Rules
from trainrec_state.rules.entries import (
    BASIS,
    DUE,
    FIELDS,
    MANDATORY,
    TRAINING,
    Candidates,
    RuleBasis,
    make_entries,
    no_entries,
)
from trainrec_state.rules.kernels import DISMISSED, DONE
from trainrec_state.rules.obligations import NONE, Obligations, obligations_of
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
        terms, runs_out_at, width = (
            rules.terms,
            self._find_lapses(),
            len(rules.terms.rules) // 8 + 1,
        )
        self.obligations: list[Obligations] = []
        masks, exceptions, lengths = [], [], []
        for line, (learner, time) in enumerate(zip(learners, times.tolist(), strict=True)):
            matched = offers.in_force and offers.in_force & terms.audiences.of(learner)
            masks.append(matched.to_bytes(width, "little"))
            required = terms.required(matched, learner.projects)
            promoted = terms.promoted(matched) if matched else []
            own = obligations_of(learner, required, promoted, runs_out_at.get(line, {}), time)
            self.obligations.append(own)
            # A course, and the bits that it loses and gains.
            exceptions += [(course, DONE, 0) for course in own.lapsed]
            exceptions += [(course, 0, DISMISSED) for course in learner.dismissed]
            lengths.append(len(own.lapsed) + len(learner.dismissed))
        lines = np.array(exceptions, np.int64).reshape(-1, 3)
        self._exceptions = Candidates.of_runs(np.array(lengths, np.int64), lines)
        matches = np.frombuffer(bytearray().join(masks), np.uint8).reshape(-1, width)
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
        chosen.obligations = [self.obligations[line] for line in places]
        chosen.histories = self.histories.select(lines)
        starts, ends, exceptions = self._exceptions
        chosen._exceptions = Candidates(starts[lines], ends[lines], exceptions)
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
        added = [
            (line, course, 0, DISMISSED)
            for line, learner in enumerate(self.learners)
            if learner.shown
            for course in resting(learner.shown, int(self._people[0][line]))
        ]
        if not added:
            return self
        starts, ends, exceptions = self._exceptions
        owners, places = expand(starts, ends - starts)
        held = np.column_stack((owners, exceptions[places]))
        rows = np.concatenate((held, np.array(added, np.int64)))
        chosen, lengths = copy(self), np.bincount(rows[:, 0], minlength=len(self))
        in_order = np.ascontiguousarray(rows[np.argsort(rows[:, 0], kind="stable"), 1:])
        chosen._exceptions = Candidates.of_runs(lengths, in_order)
        return chosen

    def required(self, places: int, *, is_path: bool) -> Ints:
        """What comes first: duties, in a list promotions and what is under way, then renewals."""
        entries, ids = no_entries(len(self), places), self.rules.ids
        concerned = [(line, own) for line, own in enumerate(self.obligations) if own is not NONE]

        def add(most: int, rows_of: Callable[[Obligations], Sequence[Sequence[int]]]) -> None:
            lengths, rows = np.zeros(len(self), np.int64), list[Sequence[int]]()
            for line, own in concerned:
                if found := rows_of(own):
                    lengths[line] = len(found)
                    rows += found
            if rows:
                offered = np.zeros((len(rows), FIELDS), np.int64)
                offered[:, : len(rows[0])] = rows
                self.extend(entries, Candidates.of_runs(lengths, offered), is_path, most=most)

        def renewals(own: Obligations) -> Sequence[Sequence[int]]:
            latest = sorted((-at, ids[course], course) for course, at in own.lapsed.items())
            return [
                (course, RuleBasis.RENEWAL, -at // DAY)
                for at, _, course in latest
                if is_path or course not in own.resting
            ]

        add(
            places,
            lambda own: [one.as_entry() for one in own.duties],
        )
        if not is_path:
            add(MAX_PROMOTIONS, lambda own: [(one, RuleBasis.PROMOTION) for one in own.promoted])
            add(MAX_UNDER_WAY, lambda own: [(one, RuleBasis.CARRY_ON) for one in own.under_way])
        add(MAX_RENEWALS, lambda own: renewals(own) if own.lapsed else ())
        return entries

    def extend(
        self,
        entries: Ints,
        candidates: Candidates,
        is_path: bool,
        most: int = NEVER,
    ) -> None:
        """Fill free places with what is on offer: not completed, dismissed or before its time."""
        kernels.extend(*self.kernel_arrays(), (*candidates,), is_path, most, entries)

    def kernel_arrays(self) -> kernels.RuleArguments:
        arrays = self.rules.arrays
        return self._arrays(), self._gate(), arrays.prerequisites, arrays.status, arrays.work

    def choose_versions(self, owners: Ints, entries: Ints) -> list[str]:
        """The training to offer for each entry. One that is under way gets that as its basis."""
        courses, ids, offers = entries[:, TRAINING].tolist(), self.rules.ids, self.offers
        lines = np.zeros(len(entries), np.int64)
        if any(own.under_way for own in self.obligations):
            for place, (owner, course) in enumerate(zip(owners.tolist(), courses, strict=True)):
                if started := self.obligations[owner].under_way.get(course):
                    lines[place] = offers.lines.get(started, 0)
                    is_required = entries[place, MANDATORY]
                    entries[place, BASIS] = (
                        RuleBasis.CARRY_ON_REQUIRED if is_required else RuleBasis.CARRY_ON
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
        return [
            (own.next_change, learner_key(learner.id))
            for learner, own in zip(self.learners, self.obligations, strict=True)
            if own.next_change != NEVER
        ]

    def _arrays(self) -> kernels.EligibilityArrays:
        histories = self.histories
        return histories.starts, histories.ends, histories.training, *self._exceptions

    def _gate(self) -> kernels.Gate:
        versions, periods, languages, restrictions, hidden_by = self.offers.arrays
        return *versions, periods, *languages, *restrictions, *hidden_by, *self._people

    def _find_lapses(self) -> dict[int, dict[int, int]]:
        """For each line, when each of the learner's completions that has a validity runs out."""
        histories, found = self.histories, defaultdict[int, dict[int, int]](dict)
        if self.rules.validity:
            steps = np.flatnonzero(self.rules.arrays.validity[histories.training])
            owners = np.searchsorted(histories.ends, steps, "right").tolist()
            firsts = histories.training[steps].tolist(), histories.at[steps].tolist()
            for owner, course, first in zip(owners, *firsts, strict=True):
                completed_at = self.learners[owner].renewed_at.get(course, first)
                found[owner][course] = completed_at + self.rules.validity[course]
        return found


class LearnerEligibility:
    """One learner among `Eligibility`."""

    def __init__(self, eligibility: Eligibility, line: int) -> None:
        self._eligibility = eligibility
        self.line = line
        self.learner = eligibility.learners[line]

    def done(self) -> set[int]:
        """The completed courses that need not be taken again yet."""
        own = self._eligibility.obligations[self.line]
        return set(self.learner.trainings()).difference(
            own.lapsed, [one.course for one in own.duties]
        )

    def kernel_arrays(self) -> kernels.RuleArguments:
        return self._eligibility.kernel_arrays()

    def route(self, training: int) -> list[int]:
        return self._eligibility.route(self.line, training)
