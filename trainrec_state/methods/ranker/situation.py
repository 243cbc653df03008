"""Where some learners stand: the keys that lead to their rows of the count tables."""

from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from trainrec_state.counts.definitions import WEEK
from trainrec_state.facts.fact import SECOND
from trainrec_state.facts.histories import Histories
from trainrec_state.methods.ranker.catalog_index import MANDATORY, PROJECT_GROUPS, CatalogIndex
from trainrec_state.numeric.arrays import Floats, Ints
from trainrec_state.store.state import State

_LOOKBACK = 12
_WIDTHS = 1, 1, 1, 1, 4, _LOOKBACK, _LOOKBACK, PROJECT_GROUPS, MANDATORY
# The columns of the context. Weeks and trainings run back from the last training.
(
    (NO_KEY,),
    (PROJECT,),
    (ROLE,),
    (LAST_CHANNEL,),
    WEEKS,
    RECENT,
    RECENT_GROUPS,
    WANTED_GROUPS,
    WANTED_TRAININGS,
) = (range(*ends) for ends in pairwise(accumulate(_WIDTHS, initial=0)))
_BACK = np.arange(1, _LOOKBACK + 1)
_MINUTE = 60 * SECOND


class Situation:
    """Every array has a line per learner. `candidates` stays empty until they are shortlisted."""

    def __init__(self, state: State, index: CatalogIndex, learners: Histories) -> None:
        self.columns, self.index, self.learners = state.columns, index, learners
        self.candidates: Ints = np.zeros((len(learners), 0), np.int32)
        self._steps = learners.ends[:, None] - _BACK
        self._taken = self._steps >= learners.starts[:, None]
        self.recent = self._of_recent(learners.training)
        self._at = self._of_recent(learners.at)
        project = learners.current_project
        self.in_project = (self._of_recent(learners.project) == project[:, None]) & self._taken
        self.in_project &= (project != 0)[:, None]
        self.just_joined = (project != 0) & ~self.in_project[:, 0]
        week = np.where(self._taken[:, 0], self._at[:, 0], state.clock) // WEEK
        self.context: Ints = np.zeros((len(learners), sum(_WIDTHS)), np.int32)
        self.context[:, PROJECT], self.context[:, ROLE] = project, learners.current_role
        self._fill(WEEKS, week[:, None] + 1 - _BACK[: len(WEEKS)])
        self._fill(RECENT, self.recent)
        self._fill(RECENT_GROUPS, self.columns.group[self.recent])
        self.context[:, LAST_CHANNEL] = self.columns.channel[self.recent[:, 0]]
        self._fill(WANTED_GROUPS, index.project_groups[project])
        self._fill(WANTED_TRAININGS, index.mandatory[project])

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

    def _fill(self, columns: range, keys: Ints) -> None:
        self.context[:, columns.start : columns.stop] = keys
