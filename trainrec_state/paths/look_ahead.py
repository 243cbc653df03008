"""Paths that start from the list and go on as people did, weighed by the MDPs' values."""

from collections.abc import Mapping, Sequence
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
from trainrec_state.paths.suitability import Suitability
from trainrec_state.paths.transitions import SUCCESSORS, Cache, Tables, empty_cache
from trainrec_state.rules.eligibility import Eligibility
from trainrec_state.rules.entries import FIELDS, TRAINING, Candidates
from trainrec_state.store.state import State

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
    levels: Levels
    cache: Cache


class LookAhead:
    def __init__(self, state: State) -> None:
        self._state, self._model = state, Model()
        self._held: _Arrays | None = None
        self._values: Floats = np.ones(0)

    def serve(self, model: Model) -> None:
        self._model, self._values = model, np.ones(0)

    def extend(
        self,
        eligibility: Eligibility,
        heads: Ints,
        offered: Offered,
        fallback: Fallback,
        suits: Suitability,
        new_groups: Mapping[int, Sequence[str]],
    ) -> Ints:
        """Go on from the paths' heads. A learner is led only to what suits them.

        A path gets steps in one of its project's groups, or of the `new_groups` of its line.
        """
        wanted = wanted_groups(eligibility, eligibility.histories.current_project)
        for line, groups in new_groups.items():
            wanted[line] = False
            wanted[line, eligibility.columns.groups.find(groups)] = True
        paths, candidates = heads.copy(), Candidates.of_lines(np.concatenate(offered, axis=1))
        self._fill(eligibility, paths, candidates, suits, offered.listed.shape[1])
        for source in fallback.sources:
            short = np.flatnonzero(paths[:, -1, TRAINING] == 0)
            if len(short):
                chosen, own = eligibility.select(short), paths[short]
                self._fill(chosen, own, source(chosen), suits.select(short))
                paths[short] = own
        self._end_in_project_groups(eligibility, heads, paths, fallback, wanted, suits)
        return paths

    def _end_in_project_groups(
        self,
        eligibility: Eligibility,
        heads: Ints,
        paths: Ints,
        fallback: Fallback,
        wanted: Flags,
        suits: Suitability,
    ) -> None:
        """A path with no step in the wanted groups gives them its last third."""
        held = np.take_along_axis(wanted, eligibility.columns.group[paths[..., TRAINING]], axis=1)
        lines = np.flatnonzero(wanted.any(axis=1) & ~held.any(axis=1))
        if len(lines):
            kept, length = paths[lines], paths.shape[1]
            cut = length - places_for_groups(length)
            chosen, own = eligibility.select(lines), kept.copy()
            own[:, cut:] = heads[lines, cut:]
            self._fill(chosen, own, fallback.in_level_order(wanted[lines]), suits.select(lines))
            self._fill(chosen, own, Candidates.of_lines(kept), suits.select(lines))
            paths[lines] = own

    def _fill(
        self,
        eligibility: Eligibility,
        paths: Ints,
        candidates: Candidates,
        suits: Suitability,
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
            (columns.group, columns.id_rank, self._onward(len(held.levels[0]))),
            _PREFERENCES,
            (eligibility.times, offsets[projects], offsets[projects + 1], groups),
            (*suits,),
            (*candidates,),
            listed,
            np.zeros((size, FIELDS), np.int64),
            np.zeros((size, kernels.WEIGHT_COLUMNS)),
            paths,
        )

    def _arrays(self, tables: tuple[Table, ...]) -> _Arrays:
        state, held, trainings = self._state, self._held, self._state.vocabulary.trainings
        made_from = state.catalog.revision, tables
        if held is None or held.made_from != made_from or len(held.levels[0]) < len(trainings):
            size = 2 * len(trainings)
            held = self._held = _Arrays(made_from, levels_of(state, size), empty_cache(size))
        return held

    def _onward(self, size: int) -> Floats:
        """What the MDPs multiply each training's weight by."""
        if len(self._values) < size:
            onward = Values.of(
                self._model.parts.get("mdp"), self._state.vocabulary.trainings
            ).onward
            self._values = np.ones(size)
            self._values[: len(onward)] = np.maximum(onward, 1) ** _PREFERENCES.value
        return self._values
