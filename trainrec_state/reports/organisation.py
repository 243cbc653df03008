"""The organisation as a whole."""

from datetime import datetime
from typing import NamedTuple

import numpy as np
from pydantic import Field

from trainrec_state.counts.definitions import BIGRAM, PAIRS, POPULARITY
from trainrec_state.messages import Message
from trainrec_state.numeric.arrays import Ints
from trainrec_state.reports.rules import problems
from trainrec_state.reports.slices import WHOLE, Sliced, each, reusable
from trainrec_state.reports.sources import Sources
from trainrec_state.reports.trainings import (
    CountedTraining,
    Week,
    most_counted,
    weeks_of,
)
from trainrec_state.store.state import State

_FLOWS_SHOWN = 60
_POPULAR_SHOWN = 8


class Flow(Message):
    source: str
    target: str
    moves: int = Field(description="Completions in `target` that came just after one in `source`.")


class Flows(Message):
    within_groups: int
    between_groups: int
    largest: list[Flow] = Field(description=f"The first {_FLOWS_SHOWN} of `/api/flows`.")


class FoundFlows(Message):
    total: int
    flows: list[Flow] = Field(description="The largest first.")


class Overview(Message):
    learners: int = Field(description="Without leavers.")
    trainings: int = Field(description="Listed or completed, and not retired.")
    projects: int = Field(description="Those that have people.")
    completions: int = Field(description="First completions.")
    popular: list[CountedTraining] = Field(description=f"The {_POPULAR_SHOWN} most completed.")
    weeks: list[Week]
    flows: Flows
    catalog_problems: list[str]


def overview(sources: Sources, now: datetime | None = None) -> Sliced[Overview]:
    state = sources.state
    moves = yield from reusable(_moves, state)
    headcounts = (yield from sources.updated_roster(now)).headcounts
    columns = state.columns
    trainings = np.arange(len(columns.group))
    people = state.counts[POPULARITY].get(trainings)[:, 0]
    return Overview(
        learners=headcounts[0],
        trainings=int(np.count_nonzero(columns.available & (columns.listed | (people > 0)))),
        projects=sum(bool(project and count) for project, count in headcounts.items()),
        completions=int(people.sum()),
        popular=most_counted(state, trainings, people, _POPULAR_SHOWN),
        weeks=weeks_of(state),
        flows=Flows(
            within_groups=moves.within_groups,
            between_groups=int(moves.between[:, 2].sum()),
            largest=(yield from moves.flows(slice(_FLOWS_SHOWN))),
        ),
        catalog_problems=(yield from problems(sources)),
    )


def flows(sources: Sources, page: slice = WHOLE) -> Sliced[FoundFlows]:
    moves = yield from reusable(_moves, sources.state)
    return FoundFlows(total=len(moves.between), flows=(yield from moves.flows(page)))


class _Moves(NamedTuple):
    within_groups: int
    # A line for each flow, the largest first: the numbers of its two groups, and its moves.
    between: Ints
    names: list[str]

    def flows(self, page: slice) -> Sliced[list[Flow]]:
        def as_flow(line: list[int]) -> Flow:
            return Flow(source=self.names[line[0]], target=self.names[line[1]], moves=line[2])

        return (yield from each(as_flow, self.between[page].tolist()))


def _moves(state: State) -> Sliced[_Moves]:
    columns, found = state.columns, [np.zeros((0, 3), np.int64)]
    for source in np.unique(columns.group[columns.group != 0]).tolist():
        rows = []
        for training in np.flatnonzero(columns.group == source).tolist():
            rows.append(state.counts[PAIRS].row(training)[:, [2, 3 + BIGRAM]])
            yield None
        cells = np.concatenate([np.zeros((0, 2), np.int64), *rows])
        by_group = np.bincount(columns.group[cells[:, 0]], cells[:, 1]).astype(np.int64)
        targets = np.flatnonzero(by_group[1:]) + 1
        found.append(np.column_stack([np.full(len(targets), source), targets, by_group[targets]]))
    lines, names = np.concatenate(found), columns.groups.ids
    is_within, rank = lines[:, 0] == lines[:, 1], np.argsort(np.argsort(names))
    between = lines[~is_within]
    order = np.lexsort((rank[between[:, 1]], rank[between[:, 0]], -between[:, 2]))
    return _Moves(int(lines[is_within, 2].sum()), between[order], names)
