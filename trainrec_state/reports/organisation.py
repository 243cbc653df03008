"""The organisation as a whole."""

from collections import Counter
from datetime import datetime

import numpy as np
from pydantic import Field

from trainrec_state.counts.definitions import BIGRAM, PAIRS, POPULARITY, WEEKLY
from trainrec_state.messages import Message
from trainrec_state.reports.rules import problems
from trainrec_state.reports.slices import WHOLE, Reusable, Sliced, each, reusable
from trainrec_state.reports.sources import Sources
from trainrec_state.reports.trainings import (
    CountedTraining,
    Week,
    all_weeks,
    as_weeks,
    most_counted,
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
    weeks = yield from reusable(_weeks, state)
    within, between = yield from reusable(_flows, state)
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
        weeks=weeks,
        flows=Flows(
            within_groups=within,
            between_groups=sum(one.moves for one in between),
            largest=between[:_FLOWS_SHOWN],
        ),
        catalog_problems=(yield Reusable(problems, problems(sources))),
    )


def flows(sources: Sources, page: slice = WHOLE) -> Sliced[FoundFlows]:
    _, between = yield from reusable(_flows, sources.state)
    return FoundFlows(total=len(between), flows=between[page])


def _weeks(state: State) -> Sliced[list[Week]]:
    weeks, completions = all_weeks(state), []
    for week in weeks:
        completions.append(int(state.counts[WEEKLY].row(week)[:, 3].sum()))
        yield None
    return as_weeks(weeks, completions)


def _flows(state: State) -> Sliced[tuple[int, list[Flow]]]:
    """The moves within a group, and the flows between groups."""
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
    found = yield from each(lambda one: Flow(source=one[1], target=one[2], moves=-one[0]), between)
    return sum(count for (a, b), count in moves.items() if a == b), found
