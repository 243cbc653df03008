"""Paths that start from the list and go on as people did, weighed by the MDPs' values."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np

from trainrec_state.counts.definitions import PAIRS, PAIRS_LATELY, POPULARITY
from trainrec_state.counts.table import Table
from trainrec_state.lists.fallback import Fallback, wanted_groups
from trainrec_state.models.mdp import Values
from trainrec_state.models.model import Model
from trainrec_state.numeric.arrays import Flags, Floats, Ints
from trainrec_state.paths import kernels
from trainrec_state.paths.levels import Levels, levels_of
from trainrec_state.paths.transitions import SUCCESSORS, Cache, Tables, empty_cache
from trainrec_state.rules.eligibility import Eligibility
from trainrec_state.rules.entries import BASIS, FIELDS, SOURCE, TRAINING, Candidates, RuleBasis
from trainrec_state.store.state import State

# A learner whom nothing suits gets the path as it stands after this many tries.
_MAX_TRIES = 16
_PREFERENCES = kernels.Preferences()


def places_for_groups(length: int) -> int:
    return (length + 1) // 3


class Offered(NamedTuple):
    """Each learner's list, and the method's best candidates from which it was made."""

    listed: Ints
    ranked: Ints

    def select(self, lines: Ints) -> "Offered":
        return Offered(self.listed[lines], self.ranked[lines])


class _Arrays(NamedTuple):
    """By training, with room to spare, for one revision of the catalogue and one set of tables."""

    made_from: tuple[int, tuple[Table, ...]]
    values: Floats
    levels: Levels
    cache: Cache


class LookAhead:
    def __init__(self, state: State, model: Model) -> None:
        self._state, self._model = state, model
        self._held: _Arrays | None = None

    def extend(
        self,
        eligibility: Eligibility,
        heads: Ints,
        offered: Offered,
        fallback: Fallback,
        suits: Mapping[int, Callable[[int], bool]],
        new_groups: Mapping[int, Sequence[str]],
    ) -> Ints:
        """Go on from the paths' heads. A learner in `suits` is led only to what suits them.

        A path gets steps in one of its project's groups, or of the `new_groups` of its line.
        """
        wanted = wanted_groups(eligibility, eligibility.histories.current_project)
        for line, groups in new_groups.items():
            wanted[line] = False
            wanted[line, eligibility.columns.groups.find(groups)] = True
        nothing = np.zeros((len(heads), 0), np.int64)
        paths = self._follow(eligibility, heads, offered, fallback, wanted, nothing)
        passed_over: dict[int, list[int]] = {line: [] for line in suits}
        for _ in range(_MAX_TRIES):
            lines = np.array(list(passed_over), np.int64)
            added = paths[lines] * (heads[lines, :, :1] == 0)
            is_on_the_way = added[..., BASIS] == RuleBasis.PREREQUISITE
            aims = np.where(is_on_the_way, added[..., SOURCE], added[..., TRAINING])
            for line, own in zip(lines.tolist(), aims.tolist(), strict=True):
                if unsuited := [aim for aim in set(own) if aim and not suits[line](aim)]:
                    passed_over[line] += unsuited
                else:
                    del passed_over[line]
            if not passed_over:
                break
            lines = np.array(list(passed_over), np.int64)
            width = max(map(len, passed_over.values()))
            skipped = np.array([own + [0] * (width - len(own)) for own in passed_over.values()])
            chosen, own = eligibility.select(lines), offered.select(lines)
            paths[lines] = self._follow(chosen, heads[lines], own, fallback, wanted[lines], skipped)
        return paths

    def _follow(
        self,
        eligibility: Eligibility,
        heads: Ints,
        offered: Offered,
        fallback: Fallback,
        wanted: Flags,
        passed_over: Ints,
    ) -> Ints:
        paths, candidates = heads.copy(), Candidates.of_lines(np.concatenate(offered, axis=1))
        self._fill(eligibility, paths, candidates, passed_over, offered.listed.shape[1])
        for source in fallback.sources:
            short = np.flatnonzero(paths[:, -1, TRAINING] == 0)
            if len(short):
                chosen, own = eligibility.select(short), paths[short]
                self._fill(chosen, own, source(chosen), passed_over[short])
                paths[short] = own
        self._end_in_project_groups(eligibility, heads, paths, fallback, wanted, passed_over)
        return paths

    def _end_in_project_groups(
        self,
        eligibility: Eligibility,
        heads: Ints,
        paths: Ints,
        fallback: Fallback,
        wanted: Flags,
        passed_over: Ints,
    ) -> None:
        """A path with no step in the wanted groups gives them its last third."""
        held = np.take_along_axis(wanted, eligibility.columns.group[paths[..., TRAINING]], axis=1)
        lines = np.flatnonzero(wanted.any(axis=1) & ~held.any(axis=1))
        if len(lines):
            kept, length = paths[lines], paths.shape[1]
            cut = length - places_for_groups(length)
            chosen, own = eligibility.select(lines), kept.copy()
            own[:, cut:] = heads[lines, cut:]
            self._fill(chosen, own, fallback.in_level_order(wanted[lines]), passed_over[lines])
            self._fill(chosen, own, Candidates.of_lines(kept), passed_over[lines])
            paths[lines] = own

    def _fill(
        self,
        eligibility: Eligibility,
        paths: Ints,
        candidates: Candidates,
        passed_over: Ints,
        listed: int = 0,
    ) -> None:
        columns, counts = self._state.columns, self._state.counts
        tables = counts[PAIRS], counts[PAIRS_LATELY], counts[POPULARITY]
        held, projects = self._arrays(tables), eligibility.histories.current_project
        offsets, groups = eligibility.rules.arrays.groups
        size = kernels.CANDIDATES + SUCCESSORS * paths.shape[1]
        kernels.look_ahead(
            eligibility.kernel_arrays(),
            cast(Tables, tuple(array for table in tables for array in (table.rows, table.arena))),
            held.cache,
            held.levels,
            (columns.group, columns.id_rank, held.values),
            _PREFERENCES,
            (eligibility.times, passed_over, offsets[projects], offsets[projects + 1], groups),
            (*candidates,),
            listed,
            np.zeros((size, FIELDS), np.int64),
            np.zeros((size, kernels.WEIGHT_COLUMNS)),
            paths,
        )

    def _arrays(self, tables: tuple[Table, ...]) -> _Arrays:
        state, held, trainings = self._state, self._held, self._state.vocabulary.trainings
        made_from = state.catalog.revision, tables
        if held is None or held.made_from != made_from or len(held.values) < len(trainings):
            size, onward = (
                2 * len(trainings),
                Values.of(self._model.parts.get("mdp"), trainings).onward,
            )
            values = np.ones(size)
            values[: len(onward)] = np.maximum(onward, 1) ** _PREFERENCES.value
            held = self._held = _Arrays(
                made_from, values, levels_of(state, size), empty_cache(size)
            )
        return held
