"""Where some learners stand: the keys that lead to their rows of the count tables."""

from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from trainrec_state.counts.definitions import CIRCLE_SIZE, MIN_CROWD, PERIOD, WEEK
from trainrec_state.facts.fact import DAY, SECOND
from trainrec_state.facts.histories import VISIT_GAP, Histories, expand
from trainrec_state.methods.ranker import kernels
from trainrec_state.methods.ranker.catalog_index import MANDATORY, PROJECT_GROUPS, CatalogIndex
from trainrec_state.methods.ranker.trends import Trend, Trends
from trainrec_state.numeric.arrays import Flags, Floats, Ints
from trainrec_state.store.state import State

_LOOKBACK = 12
_WIDTHS = 1, 1, 1, 1, 1, 4, 5, _LOOKBACK, _LOOKBACK, PROJECT_GROUPS, MANDATORY
# The columns of the context. Periods and trainings run backwards, and circles from the smallest.
(
    (NO_KEY,),
    (PROJECT,),
    (ROLE,),
    (LAST_CHANNEL,),
    (THIS_WEEK,),
    PERIODS,
    CIRCLES,
    RECENT,
    RECENT_GROUPS,
    WANTED_GROUPS,
    WANTED_TRAININGS,
) = (range(*ends) for ends in pairwise(accumulate(_WIDTHS, initial=0)))
_BACK = np.arange(1, _LOOKBACK + 1)
_MINUTE = 60 * SECOND
# The network has seen few longer absences, and must not guess at them.
_LONGEST_ABSENCE = 400 * DAY
# The last training alone, and the last six.
_TEXT_MIXES = np.array([0.0 ** np.arange(6), 0.3 * 0.75 ** np.arange(6)], np.float32)


class Situation:
    """Every array has a line per learner. `candidates` stays empty until they are shortlisted."""

    def __init__(self, state: State, index: CatalogIndex, trends: Trends, learners: Histories):
        self.columns, self.index, self.learners = state.columns, index, learners
        self.candidates: Ints = np.zeros((len(learners), 0), np.int32)
        self._steps = learners.ends[:, None] - _BACK
        self._taken = self._steps >= learners.starts[:, None]
        self.recent = self._of_recent(learners.training)
        self._at = self._of_recent(learners.at)
        self.now = now = learners.times(state.clock)
        absence = np.minimum(now - self._at[:, 0], _LONGEST_ABSENCE) * self._taken[:, 0]
        # A newcomer is as little tied to a last training as someone who has been away.
        self.is_away = (absence >= VISIT_GAP) | ~self._taken[:, 0]
        self.days_away = absence * self.is_away / DAY
        days, self.day_of = np.unique(now // DAY, return_inverse=True)
        self.days = [trends.on(day) for day in days.tolist()]
        project = learners.current_project
        self.in_project = (self._of_recent(learners.project) == project[:, None]) & self._taken
        self.in_project &= (project != 0)[:, None]
        self.just_joined = (project != 0) & ~self.in_project[:, 0]
        # The line of the blend: in a visit, away, or new here.
        self.blend = np.where(self.just_joined | ~self._taken[:, 0], 2, self.is_away)
        self.context: Ints = np.zeros((len(learners), sum(_WIDTHS)), np.int32)
        self.context[:, PROJECT], self.context[:, ROLE] = project, learners.current_role
        self.context[:, THIS_WEEK] = now // WEEK
        self._fill(PERIODS, (now // PERIOD)[:, None] + 1 - _BACK[: len(PERIODS)])
        self._fill(RECENT, self.recent)
        self._fill(RECENT_GROUPS, self.columns.group[self.recent])
        self.context[:, LAST_CHANNEL] = self.columns.channel[self.recent[:, 0]]
        self._fill(WANTED_GROUPS, index.project_groups[project])
        self._fill(WANTED_TRAININGS, index.mandatory[project])
        self._find_circles(state)

    @cached_property
    def trends(self) -> Floats:
        """`[learner, trend, candidate]`."""
        return self._trends_of(self.candidates)

    @cached_property
    def trend_totals(self) -> Floats:
        return np.array([day.totals for day in self.days])[self.day_of]

    @cached_property
    def recent_trends(self) -> Floats:
        return self._trends_of(self.recent)

    @cached_property
    def days_ago(self) -> Floats:
        days: Floats = (self.now[:, None] - self._at) / DAY
        return days

    def habit(self, holds: Flags) -> Floats:
        """From 0 to 3, by the share of recent steps for which something holds."""
        weights = self._taken * 0.85**_BACK
        share: Floats = 3 * (holds * weights).sum(axis=1) / (weights.sum(axis=1) + 0.5)
        return share

    def _trends_of(self, trainings: Ints) -> Floats:
        found = np.empty((*trainings.shape, len(Trend)), np.float32)
        for number, day in enumerate(self.days):
            lines = self.day_of == number if len(self.days) > 1 else slice(None)
            found[lines] = day.sums.take(trainings[lines], axis=0)
        return found.mT

    @cached_property
    def likeness(self) -> Floats:
        """`[learner, 2, candidate]`: how like the last training, and the last six, each reads."""
        return self.index.texts.likeness(self.recent, _TEXT_MIXES, self.candidates)

    @cached_property
    def completed_beside(self) -> Floats:
        learners, place = self.learners, self.index.place
        found = np.empty((len(learners), 3, self.candidates.shape[1]), np.float32)
        done = np.zeros(len(place) + 2 * kernels.REACH + 1, np.int8)
        completed = learners.starts, learners.ends, learners.training
        kernels.count_completed(completed, place, self.candidates, done, found)
        return found

    @cached_property
    def minutes_before_last(self) -> Floats:
        """How long before the last training each recent one was; 0 where there is none."""
        minutes: Floats = (self._at[:, :1] - self._at) / _MINUTE * self._taken
        return minutes

    @cached_property
    def recent_places(self) -> Ints:
        return self.index.place.take(self.recent)

    @cached_property
    def places_ahead(self) -> Floats:
        """How far each candidate's id comes after the last training's; 0 with no history."""
        ahead = self.index.place.take(self.candidates) - self.recent_places[:, :1]
        result: Floats = np.multiply(ahead, self._taken[:, :1], dtype=np.float32)
        return result

    def _of_recent(self, values: Ints) -> Ints:
        if not len(values):
            return np.zeros(self._steps.shape, values.dtype)
        return values.take(self._steps, mode="clip") * self._taken

    def _find_circles(self, state: State) -> None:
        counts, circles = self.learners.memberships("circle")
        if circles.any():
            sizes = state.counts[CIRCLE_SIZE].get(circles)[:, 0]
            owners, places = expand(0 * counts, counts)
            order = np.lexsort((circles, sizes, sizes < MIN_CROWD, owners))
            kept = places < len(CIRCLES)
            self.context[owners[kept], CIRCLES.start + places[kept]] = circles[order][kept]

    def _fill(self, columns: range, keys: Ints) -> None:
        self.context[:, columns.start : columns.stop] = keys
