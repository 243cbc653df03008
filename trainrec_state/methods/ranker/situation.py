"""Where some learners stand on one day: the keys that lead to their rows of the count tables."""

from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from trainrec_state.counts.definitions import CIRCLE_SIZE, MIN_CROWD, PERIOD, WEEK
from trainrec_state.facts.fact import DAY, SECOND
from trainrec_state.facts.histories import VISIT_GAP, Histories, expand
from trainrec_state.methods.ranker.catalog_index import PROJECT_GROUPS, CatalogIndex, Trait
from trainrec_state.numeric.arrays import Flags, Floats, Ints
from trainrec_state.store.state import State

# So many steps tell a learner's tastes and how often they come, and the first of them are "recent".
LOOKBACK, _RECENT = 24, 12
ALIKE_LOOKBACK = 2
_WIDTHS = 1, 1, 1, 1, 1, 1, 3, 5, _RECENT, PROJECT_GROUPS
# The columns of the context. Periods and trainings run backwards, and circles from the smallest.
(
    (NO_KEY,),
    (PROJECT,),
    (ROLE,),
    (LAST_GROUP,),
    (THIS_WEEK,),
    (DAYS_AWAY,),
    PERIODS,
    CIRCLES,
    RECENT,
    WANTED_GROUPS,
) = (range(*ends) for ends in pairwise(accumulate(_WIDTHS, initial=0)))
_BACK = np.arange(1, LOOKBACK + 1)[:, None]
_HABIT_WEIGHTS = np.rint(1024 * 0.85 ** _BACK[:_RECENT]).astype(np.int32)
_MINUTE = 60 * SECOND
# The network has seen few longer absences, and must not guess at them.
_LONGEST_ABSENCE = 400 * DAY


class Situation:
    """Arrays about recent steps are `[back, learner]`. It holds until the index turns a day."""

    def __init__(self, state: State, index: CatalogIndex, learners: Histories) -> None:
        self.columns, self.index, self.learners = state.columns, index, learners
        self.now = now = learners.times(state.clock)
        self.day = day = int(now[0]) // DAY
        index.turn_to(day)
        steps = learners.ends - _BACK
        taken = steps >= learners.starts
        self.latest, self._latest_at = (
            _at_steps(values, steps, taken) for values in (learners.training, learners.at)
        )
        self.recent, self._at = self.latest[:_RECENT], self._latest_at[:_RECENT]
        self._taken = taken[:_RECENT]
        self.is_new = ~self._taken[0]
        absence = np.minimum(now - self._at[0], _LONGEST_ABSENCE) * self._taken[0]
        # A newcomer is as little tied to a last training as someone who has been away.
        self.is_away = (absence >= VISIT_GAP) | self.is_new
        self.days_away = absence * self.is_away / DAY
        project = learners.current_project
        projects = _at_steps(learners.project, steps[:_RECENT], self._taken)
        self.in_project = (projects == project) & (project != 0)
        self.just_joined = (project != 0) & ~self.in_project[0]
        # The line of the blend: in a visit, away, or new here.
        self.blend = np.where(self.just_joined | self.is_new, 2, self.is_away)
        keys = np.zeros((sum(_WIDTHS), len(learners)), np.int32)
        keys[PROJECT], keys[ROLE] = project, learners.current_role
        keys[LAST_GROUP] = self.columns.group.take(self.recent[0])
        keys[THIS_WEEK], keys[DAYS_AWAY] = day * DAY // WEEK, np.ceil(self.days_away)
        for columns, values in (
            (PERIODS, day * DAY // PERIOD + 1 - _BACK[: len(PERIODS)]),
            (RECENT, self.recent),
            (WANTED_GROUPS, index.project_groups.take(project, axis=0).T),
        ):
            keys[columns.start : columns.stop] = values
        self.context: Ints = keys.T.copy()
        self._find_circles(state)

    def trait(self, trait: Trait, trainings: Ints) -> Floats:
        values: Floats = self.index.traits[trainings, trait]
        return values

    @cached_property
    def days_ago(self) -> Floats:
        days: Floats = (self.now - self._at) * (1 / DAY)
        return days

    def visits(self) -> Ints:
        """How many of the latest steps came after a break of half a day."""
        gaps = self._latest_at[:-1] - self._latest_at[1:]
        count: Ints = ((gaps > DAY // 2) & (self.latest[1:] != 0)).sum(axis=0)
        return count

    def steps_within(self, span: int) -> Ints:
        count: Ints = ((self._latest_at > self.now - span) & (self.latest != 0)).sum(axis=0)
        return count

    def habit(self, holds: Flags | Ints) -> Floats:
        """Thrice the mean of something over the recent steps, or gaps, the latest most."""
        weights = self._taken[-len(holds) :] * _HABIT_WEIGHTS[: len(holds)]
        share: Floats = 3 * (holds * weights).sum(axis=0) / (weights.sum(axis=0) + 512)
        return share

    @cached_property
    def minutes_before_last(self) -> Floats:
        """How long before the last training each recent one was; 0 where there is none."""
        minutes: Floats = (self._at[0] - self._at) * self._taken * (1 / _MINUTE)
        return minutes

    @cached_property
    def recent_places(self) -> Ints:
        return self.index.place.take(self.recent)

    def _find_circles(self, state: State) -> None:
        counts, circles = self.learners.memberships("circle")
        if circles.any():
            sizes = state.counts[CIRCLE_SIZE].get(circles)[:, 0].astype(np.int64)
            owners, places = expand(0 * counts, counts)
            keys = np.full((len(counts), max(counts.max(), len(CIRCLES))), 1 << 62)
            keys[owners, places] = (sizes << 32) + circles.astype(np.uint32)
            keys[owners[sizes < MIN_CROWD], places[sizes < MIN_CROWD]] = 1 << 62
            keys.sort()
            self.context[:, CIRCLES.start : CIRCLES.stop] = keys[:, : len(CIRCLES)]


def _at_steps(values: Ints, steps: Ints, taken: Flags) -> Ints:
    if not len(values):
        return np.zeros(steps.shape, values.dtype)
    return values.take(steps, mode="clip") * taken
