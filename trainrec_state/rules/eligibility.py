"""Where learners stand under the rules at one time, and what the rules then let through."""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np

from trainrec_state.facts.columns import CatalogColumns
from trainrec_state.facts.fact import NEVER
from trainrec_state.facts.histories import Histories
from trainrec_state.facts.learner import Learner
from trainrec_state.numeric.arrays import Ints
from trainrec_state.rules import kernels
from trainrec_state.rules.catalog_rules import Rules
from trainrec_state.rules.entries import MANDATORY, Candidates, no_entries
from trainrec_state.rules.obligations import DISMISSED, RESTING, obligations_of

# After what is required, at most so many of each. In a path, prerequisites are extra.
MAX_PROMOTIONS, MAX_UNDER_WAY, MAX_RENEWALS = 3, 2, 2
# By the kinds of `Obligations`.
_MOST_IN_A_LIST = np.array([NEVER, MAX_PROMOTIONS, MAX_UNDER_WAY, MAX_RENEWALS])
_MOST_IN_A_PATH = np.array([NEVER, 0, 0, 0, MAX_RENEWALS])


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
        matched = list(map(in_force.__and__, terms.audiences.of_all(learners) if in_force else ()))
        matched, width = matched or [0] * len(learners), len(terms.rules) // 8 + 1
        asked = terms.asked(matched, self.histories.held("project").tolist())
        self.obligations = obligations_of(
            learners, self.histories, times, asked, offers, rules.arrays.validity, columns.id_rank
        )
        self._last_exception = DISMISSED
        masks = bytearray().join([mask.to_bytes(width, "little") for mask in matched])
        matches = np.frombuffer(masks, np.uint8).reshape(-1, width)
        self._people = times, offers.languages(learners), matches

    def __len__(self) -> int:
        return len(self.learners)

    @property
    def times(self) -> Ints:
        return self._people[0]

    @property
    def languages(self) -> Ints:
        return self._people[1]

    def select(self, lines: Ints) -> Self:
        if len(lines) == len(self) and (lines[1:] > lines[:-1]).all():
            return self
        chosen = copy(self)
        chosen.learners = list(map(self.learners.__getitem__, lines.tolist()))
        chosen.obligations = self.obligations.select(lines)
        chosen.histories = self.histories.select(lines)
        times, languages, matches = self._people
        chosen._people = times[lines], languages.take(lines, 0), matches.take(lines, 0)
        return chosen

    def duties(self, places: int, *, is_path: bool) -> Ints:
        """Only what is mandatory, and what leads to it."""
        entries = self.required(places, is_path=is_path)
        entries[entries[..., MANDATORY] == 0] = 0
        return entries

    def giving_way(self) -> Self:
        """The same learners, less what they were shown too often. What is required still passes."""
        bounds = self.obligations.bounds
        if not np.count_nonzero(bounds[:, RESTING + 1] - bounds[:, RESTING]):
            return self
        chosen = copy(self)
        chosen._last_exception = RESTING
        return chosen

    def required(self, places: int, *, is_path: bool) -> Ints:
        """What comes first: duties, in a list promotions and what is under way, then renewals."""
        entries, own = no_entries(len(self), places), self.obligations
        runs = own.bounds, own.entries, _MOST_IN_A_PATH if is_path else _MOST_IN_A_LIST
        kernels.extend(*self.kernel_arrays(), runs, is_path, entries)
        return entries

    def extend(
        self, entries: Ints, candidates: Candidates, is_path: bool, most: int = NEVER
    ) -> None:
        """Fill free places with what is on offer: not completed, dismissed or before its time."""
        if len(candidates.entries):
            runs = np.array(candidates[:2]).T.copy(), candidates.entries, np.array([most])
            kernels.extend(*self.kernel_arrays(), runs, is_path, entries)

    def kernel_arrays(self) -> kernels.RuleArguments:
        arrays = self.rules.arrays
        return self._arrays(), self._gate(), arrays.prerequisites, arrays.status, arrays.work

    def choose_versions(self, entries: Ints, owners: Ints | None = None) -> Ints:
        """The line of `offers` for each entry, or 0 for the course's key. One that is under way
        gets that as its basis. By default each learner owns one row of the entries."""
        lines, own = np.zeros(entries.shape[:2], np.int64), self.obligations
        owners = np.arange(len(self)) if owners is None else owners
        kernels.choose_versions(self._gate(), own.bounds, own.entries, owners, entries, lines)
        return lines

    def route(self, line: int, training: int) -> list[int]:
        """The missing prerequisites in a workable order, then the training. Empty if barred."""
        length = kernels.route(*self.kernel_arrays(), line, training)
        steps: list[int] = self.rules.arrays.work[kernels.ROUTE, :length].tolist()
        return steps

    def timers(self, keys: Sequence[bytes]) -> list[tuple[int, bytes]]:
        """When time alone will next change what the rules ask, and the key of that learner."""
        times = self.obligations.next_change
        lines = (times != NEVER).nonzero()[0]
        return list(zip(times[lines].tolist(), map(keys.__getitem__, lines.tolist()), strict=True))

    def _arrays(self) -> kernels.EligibilityArrays:
        own, (bounds, entries, _) = self.histories, self.obligations
        return own.starts, own.ends, own.training, bounds, entries, self._last_exception

    def _gate(self) -> kernels.Gate:
        versions, periods, languages, restrictions, hidden_by = self.offers.arrays
        return *versions, periods, *languages, *restrictions, *hidden_by, *self._people
