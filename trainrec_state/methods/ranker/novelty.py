"""New trainings, which the counts cannot speak for yet, and whom each of them suits."""

from typing import NamedTuple

import numpy as np

from trainrec_state.counts import definitions as tables
from trainrec_state.facts.fact import DAY, SECOND
from trainrec_state.facts.histories import Histories
from trainrec_state.methods.protocol import Evidence
from trainrec_state.methods.ranker.catalog_index import CatalogIndex
from trainrec_state.methods.ranker.situation import CIRCLES, PROJECT, WANTED_GROUPS, Situation
from trainrec_state.methods.ranker.trends import YOUNG_DAYS, DayTrends, Trend
from trainrec_state.numeric.arrays import Floats, Ints
from trainrec_state.store.state import State

# With this many takers, the counts know more of a training than its text does.
FEW_TAKERS = 10
KINDS = 2
_MOST_NEW = 32
_FADING = 0.9 ** np.arange(8)
_FIT_OF_A_PROJECT = 0.4
# A circle must hold this many times the share of a training's takers that it has of all people.
_LIFT_OF_A_CIRCLE = 1.8


class Fits(NamedTuple):
    """`[learner, training]`: how well it suits, or 0, and the evidence and its source."""

    fit: Floats
    evidence: Ints
    source: Ints


class Novelty:
    def __init__(self, state: State, index: CatalogIndex) -> None:
        self._state, self._index = state, index

    def best(self, situation: Situation) -> Ints:
        """`[kind, field, learner]`: of each kind, the new training that suits each learner best,
        or 0, with its evidence and its source."""
        found = np.zeros((KINDS, 3, len(situation.learners)), np.int32)
        for number, day in enumerate(situation.days):
            lines = np.flatnonzero(situation.day_of == number)
            kinds = (
                (self._just_published(day), self.by_content),
                (self._catching_on(day), self._by_circle),
            )
            for own, (trainings, fits_of) in zip(found, kinds, strict=True):
                if len(trainings):
                    fit, evidence, source = fits_of(situation, lines, trainings)
                    fit[_completed(situation.learners.select(lines), trainings)] = 0
                    best = np.arange(len(lines)), fit.argmax(axis=1)
                    chosen = trainings[best[1]] * (fit[best] > 0)
                    own[:, lines] = chosen, evidence[best], source[best]
        return found

    def by_content(self, situation: Situation, lines: Ints, trainings: Ints) -> Fits:
        """By their kinship with what each learner took lately, or with their project's groups."""
        recent = situation.recent[lines, : len(_FADING)]
        fit, source = np.zeros((2, len(lines), len(trainings)))
        for column, training in enumerate(trainings.tolist()):
            kinship = self._index.kinship(training)[recent] * _FADING
            nearest = np.arange(len(lines)), kinship.argmax(axis=1)
            fit[:, column], source[:, column] = kinship[nearest], recent[nearest]
        groups = situation.columns.group[trainings]
        wanted = situation.context[lines][:, WANTED_GROUPS, None] == np.where(groups, groups, -1)
        for_project = wanted.any(axis=1) * _FIT_OF_A_PROJECT
        source = source.astype(np.int32) * (fit > for_project)
        return Fits(np.maximum(fit, for_project), np.full(fit.shape, Evidence.NEW), source)

    def _by_circle(self, situation: Situation, lines: Ints, trainings: Ints) -> Fits:
        """Where most of a training's takers are of one project or circle, beyond its size."""
        shape = len(lines), len(trainings)
        fits = Fits(np.zeros(shape), *np.zeros((2, *shape), np.int32))
        counts, takers = self._state.counts, self._index.popularity[trainings]
        kinds = [(PROJECT, tables.TEAM, tables.TEAM_SIZE, Evidence.TEAM)]
        kinds += [(one, tables.CIRCLE, tables.CIRCLE_SIZE, Evidence.CIRCLE) for one in CIRCLES]
        for column, table, sizes, evidence in kinds:
            keys, key_of = np.unique(situation.context[lines, column], return_inverse=True)
            taken = counts[table].get(np.tile(trainings, (len(keys), 1)), keys)[..., 0]
            share = taken * (taken >= table.least) / takers
            if (share > 0.5).any():
                expected = counts[sizes].get(keys) / self._population()
                fit = (share * (share > np.maximum(_LIFT_OF_A_CIRCLE * expected, 0.5)))[key_of]
                better = fit > fits.fit
                fits.fit[better], fits.evidence[better] = fit[better], evidence
                fits.source[better] = keys[key_of][np.nonzero(better)[0]]
        return fits

    def _just_published(self, day: DayTrends) -> Ints:
        """What came with the bulk of the catalogue is not new, unless all the rest is taken."""
        index, available = self._index, self._state.columns.available
        listed = index.latest_published[: index.published_since((day.day - YOUNG_DAYS) * DAY)]
        if not len(listed):
            return listed
        takers = index.popularity[listed]
        is_apart = np.abs(index.published_at[listed] - index.bulk_published_at) > SECOND
        is_left_over = (takers == 0) & (20 * (takers == 0).sum() <= len(index.latest_published))
        is_new = ((is_apart & (takers < FEW_TAKERS)) | is_left_over) & available[listed]
        return listed.compress(is_new)[:_MOST_NEW]

    def _catching_on(self, day: DayTrends) -> Ints:
        """First taken this month, in a log that is older than that."""
        takers, columns = self._index.popularity, self._state.columns
        lately = day.sums[:, Trend.LAST_MONTH].copy()
        _, _, taken_today, count, _ = self._state.counts[tables.DAILY].row(1 + day.day).T
        lately[taken_today] += count
        young = np.flatnonzero(
            (takers >= tables.MIN_CROWD) & (lately >= takers) & columns.available
        )
        if 2 * takers[young].sum() > takers.sum():
            return young[:0]
        return young[np.lexsort((columns.id_rank[young], -takers[young]))][:_MOST_NEW]

    def _population(self) -> int:
        """No table counts every learner, so this is the best lower bound."""
        counts = self._state.counts
        with_history = counts[tables.ENDS].row()[:, 3 + tables.OPENED].sum()
        in_circle = counts[tables.CIRCLE_SIZE].row()[:, 3].max(initial=0)
        return int(max(with_history, in_circle, counts[tables.TEAM_SIZE].row()[:, 3].sum()))


def _completed(learners: Histories, trainings: Ints) -> tuple[Ints, Ints]:
    """The line of each learner who has completed one of the trainings, and that one's column."""
    owners, steps = learners.steps()
    done = np.flatnonzero(np.isin(learners.training[steps], trainings))
    which, columns = np.nonzero(learners.training[steps[done], None] == trainings)
    return owners[done[which]], columns
