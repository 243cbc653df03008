"""Paths that start from the list and go on as people did, weighed by the MDPs' values."""

from collections.abc import Mapping, Sequence
from functools import partial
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
from trainrec_state.rules.entries import TRAINING, Candidates
from trainrec_state.store.state import State


def places_for_groups(length: int) -> int:
    return (length + 1) // 3


class Offered(NamedTuple):
    """Each learner's list, and the method's best candidates from which it was made.

    After `select`, learner i has those of `lines[i]`.
    """

    listed: Ints
    ranked: Ints
    lines: Ints | None = None

    def select(self, lines: Ints) -> "Offered":
        return self._replace(lines=lines if self.lines is None else self.lines[lines])

    def candidates(self) -> tuple[Candidates, Candidates]:
        lines = slice(None) if self.lines is None else self.lines
        listed, ranked = map(Candidates.of_lines, (self.listed, self.ranked))
        return (
            Candidates(listed.starts[lines], listed.ends[lines], listed.entries),
            Candidates(ranked.starts[lines], ranked.ends[lines], ranked.entries),
        )


class _Arrays(NamedTuple):
    """By training, with room to spare, for one revision of the catalogue and one set of tables."""

    made_from: tuple[int, tuple[Table, ...]]
    levels: Levels
    cache: Cache
    places: Ints


class LookAhead:
    def __init__(self, state: State) -> None:
        self._state, self._model = state, Model()
        self._held: _Arrays | None = None
        self._batches = 0
        self._values: Floats = np.ones(0)

    def serve(self, model: Model) -> None:
        self._model, self._values = model, np.ones(0)

    def extend(
        self,
        eligibility: Eligibility,
        paths: Ints,
        lines: Ints,
        offered: Offered,
        fallback: Fallback,
        suits: Suitability,
        new_groups: Mapping[int, Sequence[str]],
    ) -> None:
        """Go on from the heads of these lines' paths, in place, and only to what suits a learner.

        A path gets steps in one of its project's groups, or of the `new_groups` of its line.
        """
        if not len(lines := _short(paths, lines)):
            return
        self._batches += 1
        heads, fill = paths[lines], partial(self._fill, eligibility, paths, suits)
        listed, ranked = offered.select(lines).candidates()
        fill(lines, ranked, listed)
        for source in fallback.sources:
            if not len(short := _short(paths, lines)):
                break
            fill(short, source(eligibility.select(short)))

        # A path with no step in the wanted groups gives them its last third.
        columns = eligibility.columns
        wanted = wanted_groups(eligibility, eligibility.histories.current_project[lines])
        for place in np.flatnonzero(np.isin(lines, list(new_groups))) if new_groups else ():
            wanted[place] = False
            wanted[place, columns.groups.find(new_groups[lines[place]])] = True
        held = wanted[np.arange(len(lines))[:, None], columns.group[paths[lines, :, TRAINING]]]
        lacking = np.flatnonzero(wanted.any(axis=1) & ~held.any(axis=1))
        if len(lacking):
            lines, wanted, length = lines[lacking], wanted[lacking], paths.shape[1]
            kept, cut = paths[lines], length - places_for_groups(length)
            paths[lines, cut:] = heads[lacking, cut:]
            fill(lines, fallback.in_level_order(wanted), only_groups=wanted)
            if (is_short := paths[lines, -1, TRAINING] == 0).any():
                fill(lines[is_short], Candidates.of_lines(kept[is_short]))

    def _fill(
        self,
        eligibility: Eligibility,
        paths: Ints,
        suits: Suitability,
        lines: Ints,
        candidates: Candidates,
        listed: Candidates | None = None,
        only_groups: Flags | None = None,
    ) -> None:
        columns, counts = self._state.columns, self._state.counts
        tables = counts[PAIRS], counts[PAIRS_LATELY], counts[POPULARITY]
        held, projects = self._arrays(tables), eligibility.histories.current_project[lines]
        arrays = cast(Tables, tuple(one for table in tables for one in (table.rows, table.arena)))
        offsets, groups = eligibility.rules.arrays.groups
        listed = listed or candidates._replace(ends=candidates.starts)
        spans = offsets[projects], offsets[projects + 1], *listed[:2], *candidates[:2]
        if only_groups is None:
            only_groups = np.zeros((len(lines), 0), np.bool_)
        size = kernels.CANDIDATES + SUCCESSORS * paths.shape[1]
        pool = (
            np.zeros((size, kernels.POOL_COLUMNS), np.int64),
            np.zeros((size, kernels.WEIGHT_COLUMNS)),
            held.places,
            np.zeros((len(columns.groups), kernels.MARK_COLUMNS), np.int64),
            columns.group,
            self._onward(len(held.places)),
        )
        kernels.look_ahead(
            eligibility.kernel_arrays(),
            (arrays, held.cache, columns.id_rank, self._batches),
            held.levels,
            np.array((lines, eligibility.times[lines], *spans)).T.copy(),
            (groups, listed.entries, candidates.entries, only_groups),
            (*suits,),
            pool,
            paths,
        )

    def _arrays(self, tables: tuple[Table, ...]) -> _Arrays:
        state, held, trainings = self._state, self._held, self._state.vocabulary.trainings
        made_from = state.catalog.revision, tables
        if held is None or held.made_from != made_from or len(held.levels[0]) < len(trainings):
            size = 2 * len(trainings)
            held = self._held = _Arrays(
                made_from, levels_of(state, size), empty_cache(size), np.zeros(size, np.int64)
            )
        return held

    def _onward(self, size: int) -> Floats:
        """What the MDPs multiply each training's weight by."""
        if len(self._values) < size:
            onward = Values.of(
                self._model.parts.get("mdp"), self._state.vocabulary.trainings
            ).onward
            self._values = np.ones(size)
            self._values[: len(onward)] = np.maximum(onward, 1) ** kernels.VALUE_POWER
        return self._values


def _short(paths: Ints, lines: Ints) -> Ints:
    return lines.compress(paths[lines, -1, TRAINING] == 0)
