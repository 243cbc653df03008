"""What to offer when a method has too little: the team's, the project's groups', the popular."""

from functools import cached_property

import numpy as np

from trainrec_state.arrays import Flags, Ints
from trainrec_state.counts.definitions import POPULARITY, TEAM
from trainrec_state.histories import expand
from trainrec_state.knowledge import Knowledge
from trainrec_state.methods.protocol import Evidence
from trainrec_state.rules.picks import TRAINING, Candidates, make_picks
from trainrec_state.rules.standings import Policy, Standings

# Of what the team has completed and the learner has not, this many are considered.
_TEAM_TRAININGS = 30


class Fallback:
    """Lives for one batch, during which the counts stand still."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge

    def fill(
        self, standings: Standings, picks: Ints, is_path: bool, policy: Policy | None = None
    ) -> None:
        for source in (self._team, self._project_groups, self._everything):
            short = np.flatnonzero(picks[:, -1, TRAINING] == 0)
            if not len(short):
                return
            chosen, own = standings.select(short), picks[short]
            narrowed = policy and policy._replace(
                states=policy.states[short], passed_over=policy.passed_over[short]
            )
            chosen.extend(own, source(chosen), is_path, narrowed)
            picks[short] = own
            if policy and narrowed:
                policy.states[short] = narrowed.states

    def _team(self, standings: Standings) -> Candidates:
        """What the project's people have completed, with its own groups first."""
        histories, traits = standings.histories, standings.traits
        project = histories.current_project
        trainings, _ = self._knowledge.counts[TEAM].top(histories, traits, _TEAM_TRAININGS, project)
        wanted = np.take_along_axis(_wanted(standings, project), traits.group[trainings], axis=1)
        ordered = np.take_along_axis(trainings, np.argsort(~wanted, kind="stable"), axis=1)
        return Candidates.of_lines(make_picks(ordered, Evidence.TEAM))

    def _project_groups(self, standings: Standings) -> Candidates:
        projects, which = np.unique(standings.histories.current_project, return_inverse=True)
        group = standings.traits.group[self._popular]
        lists = [self._popular[wanted[group]] for wanted in _wanted(standings, projects)]
        offered = make_picks(np.concatenate(lists), Evidence.PROJECT_GROUP)
        starts, ends, _ = Candidates.of_runs(np.array([len(own) for own in lists]), offered)
        return Candidates(starts[which], ends[which], offered)

    def _everything(self, standings: Standings) -> Candidates:
        starts = np.zeros(len(standings), np.int64)
        offered = make_picks(self._popular, Evidence.POPULAR)
        return Candidates(starts, starts + len(offered), offered)

    @cached_property
    def _popular(self) -> Ints:
        """Every training that is listed or that someone has completed, most completed first."""
        traits = self._knowledge.traits
        completions = self._knowledge.counts[POPULARITY].get(np.arange(len(traits.group)))[:, 0]
        trainings = np.flatnonzero(traits.available & (traits.listed | (completions > 0)))
        precedence = traits.id_rank[trainings] - completions[trainings] * np.int64(len(completions))
        return trainings[np.argsort(precedence)]


def _wanted(standings: Standings, projects: Ints) -> Flags:
    """For each of the projects and each group, whether the project works with it."""
    offsets, groups = standings.rules.arrays.groups
    owners, lines = expand(offsets[projects], offsets[projects + 1] - offsets[projects])
    wanted = np.zeros((len(projects), len(standings.traits.groups)), np.bool_)
    wanted[owners, groups[lines]] = True
    return wanted
