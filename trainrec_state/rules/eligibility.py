"""Where learners stand under the rules at one time, and what the rules then let through."""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from trainrec_state.facts.columns import CatalogColumns
from trainrec_state.facts.fact import DAY, learner_key
from trainrec_state.facts.histories import Histories, expand
from trainrec_state.facts.learner import Learner
from trainrec_state.numeric.arrays import Flags, Floats, Ints
from trainrec_state.rules import kernels
from trainrec_state.rules.catalog_rules import Rules
from trainrec_state.rules.entries import (
    MANDATORY,
    TRAINING,
    Candidates,
    RuleBasis,
    make_entries,
    no_entries,
)
from trainrec_state.rules.kernels import DISMISSED, DONE

# Lapsed trainings that no project requires take at most this many places, the latest first.
MAX_RENEWALS = 2
_NO_SUCCESSORS = np.zeros((0, 0), np.int64), np.zeros((0, 0), np.float32)


class Policy(NamedTuple):
    """Each training's successors and their worth, and for each learner: where they are, which
    `extend` moves on, and the trainings that they should not be led to."""

    successors: Ints
    worth: Floats
    states: Ints
    passed_over: Ints


class Eligibility:
    """`now` is one time, or one for each learner."""

    def __init__(
        self, rules: Rules, columns: CatalogColumns, learners: Sequence[Learner], now: Ints | int
    ) -> None:
        self.rules = rules
        self.columns = columns
        self.learners = learners
        self.histories = Histories.of(learners)
        lapses = self._find_lapses() if rules.validity else np.zeros((0, 3), np.int64)
        is_past = lapses[:, 2] <= (now if isinstance(now, int) else now[lapses[:, 0]])
        lapses, self._coming = lapses[is_past], lapses[~is_past]
        dismissals = [(i, one) for i, learner in enumerate(learners) for one in learner.dismissed]
        # An owner, a training, the bits that it loses and gains, and when it lapsed.
        lines = np.zeros((len(lapses) + len(dismissals), 5), np.int64)
        lines[: len(lapses), [0, 1, 4]], lines[: len(lapses), 2] = lapses, DONE
        if dismissals:
            lines[len(lapses) :, :2], lines[len(lapses) :, 3] = dismissals, DISMISSED
        lines = lines[np.lexsort((columns.id_rank[lines[:, 1]], -lines[:, 4], lines[:, 0]))]
        lengths = np.bincount(lines[:, 0], minlength=len(learners))
        self._exceptions = Candidates.of_runs(lengths, lines[:, 1:].copy())

    def __len__(self) -> int:
        return len(self.learners)

    def __getitem__(self, line: int) -> "LearnerEligibility":
        return LearnerEligibility(self, line)

    def select(self, lines: Ints) -> Self:
        chosen = copy(self)
        chosen.learners = [self.learners[line] for line in lines.tolist()]
        chosen.histories = self.histories.select(lines)
        starts, ends, exceptions = self._exceptions
        chosen._exceptions = Candidates(starts[lines], ends[lines], exceptions)
        return chosen

    def required(self, places: int, *, is_path: bool) -> Ints:
        """What comes first: the project's mandatory trainings, then renewals."""
        entries = no_entries(len(self), places)
        offsets, mandatory = self.rules.arrays.mandatory
        project = self.histories.current_project
        lengths = offsets[project + 1] - offsets[project]
        owners, lines = expand(offsets[project], lengths)
        if len(owners):
            offered = make_entries(mandatory[lines], RuleBasis.MANDATORY, 0, True)
            self.extend(entries, Candidates.of_runs(lengths, offered), is_path)
        if self.rules.validity:
            self.extend(entries, self._renewals((owners << 32) + mandatory[lines]), is_path)
        return entries

    def extend(
        self, entries: Ints, candidates: Candidates, is_path: bool, policy: Policy | None = None
    ) -> None:
        """Fill free places with what is not completed, dismissed, retired or before its time."""
        arrays, size = self.rules.arrays, len(self)
        successors, worth, states, passed_over = policy or Policy(
            *_NO_SUCCESSORS, np.zeros(size, np.int64), np.zeros((size, 0), np.int64)
        )
        (offsets, groups), project = arrays.groups, self.histories.current_project
        kernels.extend(
            self._arrays(),
            arrays.prerequisites,
            arrays.status,
            arrays.work,
            (candidates.starts, candidates.ends, candidates.entries),
            (successors, worth, self.columns.group, offsets[project], offsets[project + 1], groups),
            states,
            passed_over,
            is_path,
            entries,
        )

    def accept(self, sent: Sequence[Sequence[tuple[int, bool]]], list_length: int = 0) -> Flags:
        """Whether paths, or with a length lists, come through the rules unchanged.

        Each entry is a training and whether it is marked mandatory.
        """
        lengths = np.fromiter(map(len, sent), np.int64, len(sent))
        given = np.array([entry for own in sent for entry in own], np.int64).reshape(-1, 2)
        is_path = not list_length
        entries = self.required(max(list_length, lengths.max(initial=0), 1), is_path=is_path)
        # A path gets shorter as it is followed, but a list must have room for all that is required.
        fits = is_path | (np.minimum((entries[..., TRAINING] != 0).sum(1), list_length) <= lengths)
        self.extend(entries, Candidates.of_runs(lengths, make_entries(given[:, 0])), is_path)
        owners, places = expand(0 * lengths, lengths)
        changed = (entries[owners, places][:, [TRAINING, MANDATORY]] != given).any(axis=1)
        accepted: Flags = fits & ~np.isin(np.arange(len(self)), owners[changed | ~given.any(1)])
        return accepted

    def route(self, line: int, training: int) -> list[int]:
        """The missing prerequisites in a workable order, then the training. Empty if barred."""
        _, prerequisites, _, _, status, work = self.rules.arrays
        length = kernels.route(self._arrays(), prerequisites, status, work, line, training)
        steps: list[int] = work[kernels.ROUTE, :length].tolist()
        return steps

    def lapsed(self, line: int) -> dict[int, int]:
        """When each of a learner's completions that is no longer valid ran out."""
        starts, ends, lines = self._exceptions
        own = lines[starts[line] : ends[line]].tolist()
        return {training: at for training, loses, _, at in own if loses}

    def timers(self) -> list[tuple[int, bytes]]:
        """When time alone will next change what the rules ask, and the key of that learner."""
        soonest = dict(self._coming[np.argsort(-self._coming[:, 2])][:, [0, 2]].tolist())
        return [(at, learner_key(self.learners[line].id)) for line, at in soonest.items()]

    def _arrays(self) -> kernels.EligibilityArrays:
        histories = self.histories
        return histories.starts, histories.ends, histories.training, *self._exceptions

    def _find_lapses(self) -> Ints:
        """Lines of an owner, a training and when it lapses."""
        histories = self.histories
        validity = self.rules.arrays.validity[histories.training]
        steps = np.flatnonzero(validity)
        owners, trainings = (
            np.searchsorted(histories.ends, steps, "right"),
            histories.training[steps],
        )
        completed_at = [
            self.learners[owner].renewed_at.get(training, first)
            for owner, training, first in zip(
                owners.tolist(), trainings.tolist(), histories.at[steps].tolist(), strict=True
            )
        ]
        lapses_at = np.array(completed_at, np.int64) + validity[steps]
        return np.column_stack([owners, trainings, lapses_at])

    def _renewals(self, mandatory_keys: Ints) -> Candidates:
        starts, ends, exceptions = self._exceptions
        owners, lines = expand(starts, ends - starts)
        trainings, loses, gains, lapsed_at = exceptions[lines].T
        keys = (owners << 32) + trainings
        is_taken_care_of = np.isin(keys, np.concatenate([mandatory_keys, keys[gains != 0]]))
        due = np.flatnonzero((loses != 0) & self.columns.available[trainings] & ~is_taken_care_of)
        due = due[np.arange(len(due)) - np.searchsorted(owners[due], owners[due]) < MAX_RENEWALS]
        offered = make_entries(trainings[due], RuleBasis.RENEWAL, lapsed_at[due] // DAY)
        return Candidates.of_runs(np.bincount(owners[due], minlength=len(self)), offered)


class LearnerEligibility:
    """One learner among `Eligibility`."""

    def __init__(self, eligibility: Eligibility, line: int) -> None:
        self._eligibility = eligibility
        self._line = line
        self.learner = eligibility.learners[line]

    def lapsed(self) -> dict[int, int]:
        return self._eligibility.lapsed(self._line)

    def done(self) -> set[int]:
        """The completed trainings that are still valid."""
        return set(self.learner.trainings()).difference(self.lapsed())

    def route(self, training: int) -> list[int]:
        return self._eligibility.route(self._line, training)
