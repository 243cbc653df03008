"""The organisation as a whole."""

from collections import Counter

import numpy as np
from pydantic import Field

from trainrec_state.counts.definitions import BIGRAM, PAIRS, POPULARITY, WEEKLY
from trainrec_state.messages import Message
from trainrec_state.reports.obligations import problems
from trainrec_state.reports.slices import Reusable, Sliced, reusable
from trainrec_state.reports.sources import Sources
from trainrec_state.reports.trainings import (
    CountedTraining,
    Week,
    as_weeks,
    most_counted,
    recent_weeks,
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
    largest: list[Flow]


class Overview(Message):
    learners: int = Field(description="Without leavers.")
    trainings: int = Field(description="Listed or completed, and not retired.")
    projects: int = Field(description="Those that have people.")
    completions: int = Field(description="First completions.")
    popular: list[CountedTraining]
    weeks: list[Week]
    flows: Flows
    catalog_problems: list[str]


def overview(sources: Sources) -> Sliced[Overview]:
    state, roster = sources.state, sources.roster
    weeks = yield from reusable(_weeks, state)
    flows = yield from reusable(_flows, state)
    yield from roster.update(state)
    headcounts, columns = roster.headcounts(state), state.columns
    trainings = np.arange(len(columns.group))
    people = state.counts[POPULARITY].get(trainings)[:, 0]
    return Overview(
        learners=int(headcounts[0]),
        trainings=int(np.count_nonzero(columns.available & (columns.listed | (people > 0)))),
        projects=int(np.count_nonzero(headcounts[1:])),
        completions=int(people.sum()),
        popular=most_counted(state, trainings, people, _POPULAR_SHOWN),
        weeks=weeks,
        flows=flows,
        catalog_problems=(yield Reusable(problems, problems(sources), 60)),
    )


def _weeks(state: State) -> Sliced[list[Week]]:
    weeks, completions = recent_weeks(state), []
    for week in weeks:
        completions.append(int(state.counts[WEEKLY].row(week)[:, 3].sum()))
        yield None
    return as_weeks(weeks, completions)


def _flows(state: State) -> Sliced[Flows]:
    columns = state.columns
    moves: Counter[tuple[int, int]] = Counter()
    for training in np.flatnonzero(columns.group).tolist():
        cells = state.counts[PAIRS].row(training)
        by_group = np.bincount(columns.group[cells[:, 2]], cells[:, 3 + BIGRAM]).tolist()
        source = int(columns.group[training])
        for target, count in enumerate(by_group):
            if count and target:
                moves[source, target] += int(count)
        yield None
    names = columns.groups.ids
    between = sorted((-count, names[a], names[b]) for (a, b), count in moves.items() if a != b)
    changes = -sum(count for count, _, _ in between)
    return Flows(
        within_groups=moves.total() - changes,
        between_groups=changes,
        largest=[Flow(source=a, target=b, moves=-count) for count, a, b in between[:_FLOWS_SHOWN]],
    )
