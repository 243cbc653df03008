"""Shortlists: the few trainings for each learner that are worth scoring."""

from dataclasses import dataclass

import numpy as np

from trainrec_state.arrays import Floats, Ints
from trainrec_state.counts import definitions as tables
from trainrec_state.counts.definitions import WEEK, Definition
from trainrec_state.histories import Histories
from trainrec_state.knowledge import Knowledge
from trainrec_state.methods.ranker import kernels
from trainrec_state.methods.ranker.shelves import Shelves

CANDIDATES = 48
RECENT = 12
_CACHED_ROWS = 8192
# For each table, how many leaders of a row get votes, and the mix of counters that ranks them.
# The mixes are binary fractions, so that a row's total is the same in any order.
_LEADERS: dict[Definition, tuple[int, tuple[float, ...]]] = {
    tables.PAIRS: (48, (1, 0.5, 0.25, 0.125, 0)),
    tables.TOGETHER: (32, (1, 0.5)),
    tables.TRIGRAMS: (16, (1,)),
    tables.POPULARITY: (64, (1,)),
    tables.WEEKLY: (24, (1,)),
    tables.TEAM: (32, (1,)),
    tables.IN_PROJECT: (24, (1,)),
    tables.ROLE: (24, (1,)),
}
_NEIGHBOURS = np.array([1, 2, 3, -1, -2])
_NEIGHBOUR_VOTES = np.array([0.01, 0.005, 0.003, 0.003, 0.002])
_PAIR_VOTES = 1, 0.5, 0.35, 0.25, 0.2, 0.15, 0.1, 0.1
_TOGETHER_VOTES = 0.6, 0.4

Probe = tuple[Definition, Ints | int, Ints | int, Floats | float]


@dataclass(frozen=True)
class Shortlists:
    """A line per learner. `recent` runs back from the last training; all are padded with 0."""

    learners: Histories
    recent: Ints
    recent_steps: Ints
    week: Ints
    trainings: Ints
    open_totals: dict[str, Floats]


class Nominator:
    """Lets the leaders of the rows that bear on a learner vote, and keeps the most voted for."""

    def __init__(self, knowledge: Knowledge, shelves: Shelves) -> None:
        self._knowledge = knowledge
        self._shelves = shelves
        self._numbers = {definition: number for number, definition in enumerate(_LEADERS)}
        self._depths = np.array([depth for depth, _ in _LEADERS.values()])
        self._mixes = np.zeros((len(_LEADERS), max(table.width for table in _LEADERS)))
        for line, (_, mix) in zip(self._mixes, _LEADERS.values(), strict=True):
            line[: len(mix)] = mix
        slots = len(_LEADERS), _CACHED_ROWS
        self._cache = (
            np.zeros((*slots, 3), np.int32),
            np.zeros((*slots, self._depths.max()), np.int32),
            np.zeros((*slots, self._depths.max())),
            np.zeros(slots),
        )

    def shortlist(self, learners: Histories) -> Shortlists:
        knowledge, size = self._knowledge, len(learners)
        steps = learners.ends[:, None] - np.arange(1, RECENT + 1)
        steps[steps < learners.starts[:, None]] = -1
        recent = at_steps(learners.training, steps)
        last_at = np.where(recent[:, 0], at_steps(learners.at, steps[:, 0]), knowledge.clock)
        week = last_at // WEEK

        probes = self._probes(learners, recent, week)
        keys = np.empty((2, len(probes), size), np.int32)
        weights = np.empty((len(probes), size))
        for number, (_, first, second, weight) in enumerate(probes.values()):
            keys[0, number], keys[1, number], weights[number] = first, second, weight
        counted = [knowledge.counts[definition] for definition in _LEADERS]
        trainings, votes = np.zeros((size, CANDIDATES), np.int32), np.zeros((size, CANDIDATES))
        open_totals = np.zeros(weights.shape)
        kernels.nominate(
            tuple(table.rows for table in counted),
            tuple(table.arena for table in counted),
            self._mixes,
            self._depths,
            self._cache,
            np.array([self._numbers[definition] for definition, *_ in probes.values()]),
            keys,
            weights,
            self._listed(learners, recent),
            (learners.starts, learners.ends, learners.training),
            knowledge.traits.available,
            knowledge.traits.id_rank,
            (trainings, votes, open_totals),
        )
        totals = dict(zip(probes, open_totals.astype(np.float32), strict=True))
        return Shortlists(learners, recent, steps, week, trainings, totals)

    def _probes(self, learners: Histories, recent: Ints, week: Ints) -> dict[str, Probe]:
        project = learners.current_project
        boost = np.where(learners.changed_project(), 4.0, 1.0)
        probes: dict[str, Probe] = {
            "trigram": (tables.TRIGRAMS, recent[:, 1], recent[:, 0], 0.25),
            "popular": (tables.POPULARITY, 0, 0, 0.05),
            "week": (tables.WEEKLY, week, 0, 0.2),
            "team": (tables.TEAM, project, 0, 0.3 * boost),
            "in project": (tables.IN_PROJECT, project, 0, 0.3 * boost),
            "role": (tables.ROLE, learners.current_role, 0, 0.1),
        }
        for back, weight in enumerate(_PAIR_VOTES):
            probes[f"pairs {back}"] = tables.PAIRS, recent[:, back], 0, weight
        for back, weight in enumerate(_TOGETHER_VOTES):
            probes[f"together {back}"] = tables.TOGETHER, recent[:, back], 0, weight
        return probes

    def _listed(self, learners: Histories, recent: Ints) -> tuple[Ints, Floats]:
        """The trainings that the catalogue puts forward, and their votes."""
        shelves, size = self._shelves, len(learners)
        project = learners.current_project
        last_group = self._knowledge.traits.group[recent[:, :1]]
        groups = np.concatenate([last_group, shelves.project_groups[project]], axis=1)
        mandatory = shelves.mandatory[project]
        trainings = [
            shelves.beside(recent[:, 0], _NEIGHBOURS),
            shelves.group_leaders[groups].reshape(size, -1),
            mandatory,
        ]
        votes = [
            np.broadcast_to(_NEIGHBOUR_VOTES, trainings[0].shape),
            0.05 * shelves.group_shares[groups].reshape(size, -1),
            np.full(mandatory.shape, 0.2),
        ]
        return np.concatenate(trainings, axis=1), np.concatenate(votes, axis=1)


def at_steps(values: Ints, steps: Ints) -> Ints:
    """The values at these steps, and 0 where a step is -1."""
    return values[steps] * (steps >= 0) if len(values) else np.zeros(steps.shape, values.dtype)
