"""What to offer when a method has too little: the team's, the project's groups', the popular."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from trainrec_state.counts.definitions import POPULARITY, TEAM
from trainrec_state.facts.histories import expand
from trainrec_state.methods.protocol import Evidence
from trainrec_state.numeric.arrays import Flags, Ints
from trainrec_state.rules.eligibility import Eligibility
from trainrec_state.rules.entries import TRAINING, Candidates, make_entries
from trainrec_state.store.state import State

# Of what the team has completed and the learner has not, this many are considered.
_TEAM_TRAININGS = 30


class Fallback:
    """Lives for one batch, during which the counts stand still."""

    def __init__(self, state: State) -> None:
        self._state = state

    @property
    def sources(self) -> tuple[Callable[[Eligibility], Candidates], ...]:
        return self._team, self._project_groups, self._everything

    def fill(self, eligibility: Eligibility, entries: Ints) -> None:
        for source in self.sources:
            short = np.flatnonzero(entries[:, -1, TRAINING] == 0)
            if not len(short):
                return
            chosen, own = eligibility.select(short), entries[short]
            chosen.extend(own, source(chosen), is_path=False)
            entries[short] = own

    def _team(self, eligibility: Eligibility) -> Candidates:
        """What several of the project's people have completed, with its own groups first."""
        histories, columns = eligibility.histories, eligibility.columns
        project = histories.current_project
        trainings, takers = self._state.counts[TEAM].top(
            histories, columns, _TEAM_TRAININGS, project
        )
        trainings *= takers >= TEAM.least
        wanted = np.take_along_axis(
            wanted_groups(eligibility, project), columns.group[trainings], axis=1
        )
        ordered = np.take_along_axis(trainings, np.argsort(~wanted, kind="stable"), axis=1)
        return Candidates.of_lines(make_entries(ordered, Evidence.TEAM))

    def in_level_order(self, wanted: Flags) -> Candidates:
        """For each line, the trainings in the groups that it flags, the lower levels first."""
        stages = self._state.columns.stage[self._popular]
        return self._in_groups(self._popular[np.argsort(stages, kind="stable")], wanted)

    def _project_groups(self, eligibility: Eligibility) -> Candidates:
        wanted = wanted_groups(eligibility, eligibility.histories.current_project)
        return self._in_groups(self._popular, wanted)

    def _in_groups(self, trainings: Ints, wanted: Flags) -> Candidates:
        places: dict[bytes, int] = {}
        which = [places.setdefault(own.tobytes(), len(places)) for own in wanted]
        group = self._state.columns.group[trainings]
        lists = [trainings[np.frombuffer(own, np.bool_)[group]] for own in places]
        offered = make_entries(np.concatenate(lists), Evidence.PROJECT_GROUP)
        starts, ends, _ = Candidates.of_runs(np.array([len(own) for own in lists]), offered)
        return Candidates(starts[which], ends[which], offered)

    def _everything(self, eligibility: Eligibility) -> Candidates:
        starts = np.zeros(len(eligibility), np.int64)
        offered = make_entries(self._popular, Evidence.POPULAR)
        return Candidates(starts, starts + len(offered), offered)

    @cached_property
    def _popular(self) -> Ints:
        """Every training that is listed or that someone has completed, most completed first."""
        columns = self._state.columns
        completions = self._state.counts[POPULARITY].get(np.arange(len(columns.group)))[:, 0]
        trainings = np.flatnonzero(columns.available & (columns.listed | (completions > 0)))
        # What one person took comes no sooner than what nobody did, and if unlisted, last.
        weights = np.where(completions > 1, completions, columns.listed)[trainings]
        precedence = columns.id_rank[trainings] - weights * np.int64(len(completions))
        return trainings[np.argsort(precedence)]


def wanted_groups(eligibility: Eligibility, projects: Ints) -> Flags:
    """For each of the projects and each group, whether the project works with it."""
    offsets, groups = eligibility.rules.arrays.groups
    owners, lines = expand(offsets[projects], offsets[projects + 1] - offsets[projects])
    wanted = np.zeros((len(projects), len(eligibility.columns.groups)), np.bool_)
    wanted[owners, groups[lines]] = True
    return wanted
