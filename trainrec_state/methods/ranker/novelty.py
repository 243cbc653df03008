"""New trainings, which the counts cannot speak for yet, and whom each of them suits."""

from typing import NamedTuple

import numpy as np

from trainrec_state.counts import definitions as tables
from trainrec_state.facts.fact import DAY, SECOND
from trainrec_state.facts.histories import expand
from trainrec_state.methods.protocol import Evidence
from trainrec_state.methods.ranker.catalog_index import CatalogIndex
from trainrec_state.methods.ranker.situation import CIRCLES, PROJECT, Situation
from trainrec_state.methods.ranker.trends import Trend
from trainrec_state.numeric.arrays import Floats, Ints
from trainrec_state.store.state import State

# With this many takers, the counts know more of a training than its text does.
FEW_TAKERS = 10
KINDS = 2
_MOST_NEW = 32
_YOUNG_DAYS = 30
_FADING = 0.9 ** np.arange(8, dtype=np.float32)
_FIT_OF_A_PROJECT = 0.4
# A circle must hold this many times the share of a training's takers that it has of all people.
_LIFT_OF_A_CIRCLE = 1.8
_CROWDS = (
    (slice(PROJECT, PROJECT + 1), tables.TEAM, tables.TEAM_SIZE, Evidence.TEAM),
    (slice(CIRCLES.start, CIRCLES.stop), tables.CIRCLE, tables.CIRCLE_SIZE, Evidence.CIRCLE),
)


class Fits(NamedTuple):
    """`[learner, training]`: how well it suits, or 0, and the evidence and its source."""

    fit: Floats
    evidence: Ints
    source: Ints


class Novelty:
    def __init__(self, state: State, index: CatalogIndex) -> None:
        self._state, self._index = state, index
        self._as_of: tuple[object, ...] = ()

    def best(self, situation: Situation) -> Ints:
        """`[kind, field, learner]`: of each kind, the new training that suits each learner best,
        or 0, with its evidence and its source."""
        found = np.zeros((KINDS, 3, len(situation.learners)), np.int32)
        if self._as_of != (key := (situation.day, self._index.version)):
            self._as_of = key
            self._new = self._just_published(situation.day), self._catching_on(situation.day)
        for own, trainings, fits_of in zip(
            found, self._new, (self.by_content, self._by_circle), strict=True
        ):
            if len(trainings):
                fit, evidence, source = fits_of(situation, trainings)
                if not len(lines := np.flatnonzero(fit.any(axis=1))):
                    continue
                fit = fit[lines]
                fit[_completed(situation, lines, trainings)] = 0
                best = fit.argmax(axis=1)
                chosen = trainings[best] * fit.any(axis=1)
                own[:, lines] = chosen, evidence[lines, best], source[lines, best]
        return found

    def by_content(self, situation: Situation, trainings: Ints) -> Fits:
        """By their kinship with what each learner took lately, or with their project's groups."""
        recent, index = situation.recent[: len(_FADING)], self._index
        shape = recent.shape[1], len(trainings)
        fit, source = np.zeros(shape, np.float32), np.zeros(shape, np.int32)
        groups = situation.columns.group[trainings]
        wanted = index.project_groups.take(situation.context[:, PROJECT], axis=0)
        is_new_group = np.zeros(len(situation.columns.groups), np.bool_)
        is_new_group[groups] = groups != 0
        lines, places = np.nonzero(is_new_group.take(wanted))
        pairs, columns = np.nonzero(wanted[lines, places, None] == groups)
        fit[lines[pairs], columns] = _FIT_OF_A_PROJECT
        kinship, is_kin = index.kinship(tuple(trainings.tolist()))
        backs, lines = np.nonzero(is_kin.take(recent))
        taken = recent[backs, lines]
        pairs, columns = np.nonzero(kinship.take(taken, axis=0) > 0)
        cells = lines[pairs] * shape[1] + columns
        fits = kinship[taken[pairs], columns] * _FADING[backs[pairs]]
        # Of equal fits the project's wins, and then the latest training's, which is written last.
        is_better = fits > fit.take(cells)
        np.maximum.at(fit.ravel(), cells, fits)
        best = np.flatnonzero(is_better & (fits == fit.take(cells)))[::-1]
        source.put(cells[best], taken[pairs[best]])
        return Fits(fit, np.broadcast_to(Evidence.NEW, shape), source)

    def _by_circle(self, situation: Situation, trainings: Ints) -> Fits:
        """Where most of a training's takers are of one project or circle, beyond its size."""
        shape = len(situation.context), len(trainings)
        fits = Fits(np.zeros(shape, np.float32), *np.zeros((2, *shape), np.int32))
        counts, takers = self._state.counts, self._index.popularity[trainings]
        for columns, table, sizes, evidence in _CROWDS:
            held = situation.context[:, columns]
            keys = np.unique(held[held != 0])
            size = counts[sizes].get(keys)
            could_be, places = np.nonzero(2 * size > takers)
            taken = counts[table].get(trainings[places], keys[could_be])[:, 0]
            share = taken * (taken >= table.least) / takers[places]
            if (share > 0.5).any():
                expected = size[could_be, 0] / self._population()
                is_so = share > np.maximum(_LIFT_OF_A_CIRCLE * expected, 0.5)
                for key, place, fit in zip(
                    keys[could_be[is_so]], places[is_so], share[is_so], strict=True
                ):
                    lines = np.nonzero(held == key)[0]
                    better = lines[fits.fit[lines, place] < fit], place
                    fits.fit[better], fits.evidence[better] = fit, evidence
                    fits.source[better] = key
        return fits

    def _just_published(self, day: int) -> Ints:
        """What came with the bulk of the catalogue is not new, unless all the rest is taken."""
        index, available = self._index, self._state.columns.available
        listed = index.latest_published[: index.published_since((day - _YOUNG_DAYS) * DAY)]
        if not len(listed):
            return listed
        takers = index.popularity[listed]
        is_apart = np.abs(index.published_at[listed] - index.bulk_published_at) > SECOND
        is_left_over = (takers == 0) & (20 * (takers == 0).sum() <= len(index.latest_published))
        is_new = ((is_apart & (takers < FEW_TAKERS)) | is_left_over) & available[listed]
        return listed.compress(is_new)[:_MOST_NEW]

    def _catching_on(self, day: int) -> Ints:
        """First taken this month, in a log that is older than that."""
        takers, columns, trends = self._index.popularity, self._state.columns, self._index.trends
        today = self._state.counts[tables.DAILY].spread(len(takers), 1 + day)[tables.ALL]
        is_young = (trends[Trend.AGE] <= _YOUNG_DAYS) & (trends[Trend.EVER] + today >= takers)
        young = np.flatnonzero(is_young & (takers >= tables.MIN_CROWD) & columns.available)
        if 2 * takers[young].sum() > takers.sum():
            return young[:0]
        return young.take(np.lexsort((columns.id_rank[young], -takers[young]))[:_MOST_NEW])

    def _population(self) -> int:
        """No table counts every learner, so this is the best lower bound."""
        counts = self._state.counts
        in_circle = counts[tables.CIRCLE_SIZE].row()[:, 3].max(initial=0)
        in_teams = counts[tables.TEAM_SIZE].row()[:, 3].sum()
        return int(max(self._index.with_history, in_circle, in_teams))


def _completed(situation: Situation, lines: Ints, trainings: Ints) -> tuple[Ints, Ints]:
    """The places among `lines` and `trainings` of each learner and training that they completed."""
    learners, place_of = situation.learners, np.full(len(situation.columns.group), -1, np.int32)
    place_of[trainings] = np.arange(len(trainings))
    owners, steps = expand(learners.starts[lines], learners.lengths[lines])
    places = place_of.take(learners.training.take(steps))
    return owners[places >= 0], places[places >= 0]
