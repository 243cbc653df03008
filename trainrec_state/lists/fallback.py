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
        """For every line, the trainings in the groups that any flags, the lower levels first."""
        columns = self._state.columns
        trainings = self._by_popularity(np.flatnonzero(np.take(wanted.any(axis=0), columns.group)))
        ordered = trainings[np.argsort(columns.stage[trainings], kind="stable")]
        return _for_all(len(wanted), make_entries(ordered, Evidence.PROJECT_GROUP))

    def _project_groups(self, eligibility: Eligibility) -> Candidates:
        wanted = wanted_groups(eligibility, eligibility.histories.current_project)
        trainings = self._popular
        places: dict[bytes, int] = {}
        which = [places.setdefault(own.tobytes(), len(places)) for own in wanted]
        group = self._state.columns.group[trainings]
        lists = [trainings[np.frombuffer(own, np.bool_)[group]] for own in places]
        offered = make_entries(np.concatenate(lists), Evidence.PROJECT_GROUP)
        starts, ends, _ = Candidates.of_runs(np.array([len(own) for own in lists]), offered)
        return Candidates(starts[which], ends[which], offered)

    def _everything(self, eligibility: Eligibility) -> Candidates:
        return _for_all(len(eligibility), make_entries(self._popular, Evidence.POPULAR))

    @cached_property
    def _popular(self) -> Ints:
        return self._by_popularity(np.arange(len(self._state.columns.group)))

    def _by_popularity(self, trainings: Ints) -> Ints:
        """Those that are listed or that someone has completed, most completed first."""
        columns = self._state.columns
        completions, is_listed = (
            self._state.counts[POPULARITY].get(trainings)[:, 0],
            columns.listed[trainings],
        )
        # What one person took comes no sooner than what nobody did, and if unlisted, last.
        weights = np.where(completions > 1, completions, is_listed)
        precedence = columns.id_rank[trainings] - weights * np.int64(len(columns.group))
        is_kept = columns.available[trainings] & (is_listed | (completions > 0))
        return trainings.compress(is_kept)[np.argsort(precedence[is_kept])]


def _for_all(lines: int, offered: Ints) -> Candidates:
    return Candidates(np.zeros(lines, np.int64), np.full(lines, len(offered)), offered)


def wanted_groups(eligibility: Eligibility, projects: Ints) -> Flags:
    """For each of the projects and each group, whether the project works with it."""
    offsets, groups = eligibility.rules.arrays.groups
    owners, lines = expand(offsets[projects], offsets[projects + 1] - offsets[projects])
    wanted = np.zeros((len(projects), len(eligibility.columns.groups)), np.bool_)
    wanted[owners, groups[lines]] = True
    return wanted
