"""The organisation as a whole, and what the service has been doing."""

import time
from collections import Counter
from datetime import UTC, datetime

import numpy as np
from aiohttp import web
from prometheus_client.metrics import MetricWrapperBase
from pydantic import Field

from streams.web.api.trainings import CountedTraining, Week, as_weeks, most_counted, recent_weeks
from streams.web.pacing import paced
from streams.web.replies import Reply, reply
from streams.web.views import Views
from trainrec_state.counts.definitions import BIGRAM, PAIRS, POPULARITY, WEEKLY
from trainrec_state.store.state import State

_FLOWS_SHOWN = 60
_POPULAR_SHOWN = 8
_BUCKET_SECONDS = 10
_BUCKETS = 60


class Flow(Reply):
    source: str
    target: str
    moves: int = Field(description="Completions in `target` that came just after one in `source`.")


class Flows(Reply):
    within_groups: int
    between_groups: int
    largest: list[Flow]


class Overview(Reply):
    learners: int = Field(description="Without leavers.")
    trainings: int = Field(description="Listed or completed, and not retired.")
    projects: int = Field(description="Those that have people.")
    completions: int = Field(description="First completions.")
    popular: list[CountedTraining]
    weeks: list[Week]
    flows: Flows
    catalog_problems: list[str]


class RecentReject(Reply):
    at: datetime
    source: str
    error: str


class LiveActivity(Reply):
    """Counted by this process since it started."""

    started_at: datetime
    not_ready: str | None
    events: dict[str, int] = Field(description="By outcome: applied, repeated, rejected.")
    skipped: dict[str, int] = Field(description="Statements that held no event, by reason.")
    messages: dict[str, int] = Field(description="By topic.")
    bucket_seconds: int
    applied: list[int] = Field(description="Events applied in each bucket, the latest last.")
    completions_after_list: int
    hits: int = Field(description="Those completions that the learner's last list held.")
    method: str
    model_version: str | None
    model_age_seconds: float | None
    model_predates_start: bool = Field(description="If so, the age counts only from the start.")
    dead_letters: list[RecentReject] = Field(description="The last 50, the latest first.")


async def get_overview(views: Views, request: web.Request) -> web.Response:
    """Totals, completions by week, and flows between technology groups."""
    state, columns = views.state, views.state.columns
    weeks, flows = await views.kept(_weeks), await views.kept(_flows)
    await views.roster.update()
    headcounts = views.roster.headcounts()
    trainings = np.arange(len(columns.group))
    people = state.counts[POPULARITY].get(trainings)[:, 0]
    overview = Overview(
        learners=int(headcounts.sum()),
        trainings=int(np.count_nonzero(columns.available & (columns.listed | (people > 0)))),
        projects=int(np.count_nonzero(headcounts[1:])),
        completions=int(people.sum()),
        popular=most_counted(state, trainings, people, _POPULAR_SHOWN),
        weeks=weeks,
        flows=flows,
        catalog_problems=views.engine.recommender.rules.problems(),
    )
    return reply(overview)


async def get_activity(views: Views, request: web.Request) -> web.Response:
    """Live activity, the hit rate, the model's age and recent dead letters."""
    activity, engine = views.service.activity, views.engine
    applied, latest = [0] * _BUCKETS, int(time.time()) // _BUCKET_SECONDS
    for second, count in activity.applied_by_second:
        if 0 <= (age := latest - second // _BUCKET_SECONDS) < _BUCKETS:
            applied[-1 - age] += count
    live = LiveActivity(
        started_at=datetime.fromtimestamp(activity.started_at, UTC),
        not_ready=views.service.not_ready(),
        events=_totals(activity.events),
        skipped=_totals(activity.skips),
        messages=_totals(activity.messages),
        bucket_seconds=_BUCKET_SECONDS,
        applied=applied,
        completions_after_list=engine.tally.completions_after_list,
        hits=engine.tally.hits,
        method=engine.settings.method,
        model_version=engine.model.version if engine.model.parts else None,
        model_age_seconds=activity.model_age(),
        model_predates_start=engine.database.note("fitted_at") is None,
        dead_letters=[
            RecentReject(at=datetime.fromtimestamp(at, UTC), source=source, error=error)
            for at, source, error in reversed(activity.recent_rejects)
        ],
    )
    return reply(live)


def _totals(counter: MetricWrapperBase) -> dict[str, int]:
    return {
        label: int(sample.value)
        for metric in counter.collect()
        for sample in metric.samples
        if sample.name.endswith("_total")
        for label in sample.labels.values()
    }


async def _weeks(state: State) -> list[Week]:
    weeks, table = recent_weeks(state), state.counts[WEEKLY]
    return as_weeks(weeks, [int(table.row(week)[:, 3].sum()) async for week in paced(weeks)])


async def _flows(state: State) -> Flows:
    columns = state.columns
    moves: Counter[tuple[int, int]] = Counter()
    async for training in paced(np.flatnonzero(columns.group).tolist()):
        cells = state.counts[PAIRS].row(training)
        by_group = np.bincount(columns.group[cells[:, 2]], cells[:, 3 + BIGRAM]).tolist()
        source = int(columns.group[training])
        for target, count in enumerate(by_group):
            if count and target:
                moves[source, target] += int(count)
    names = columns.groups.ids
    between = sorted((-count, names[a], names[b]) for (a, b), count in moves.items() if a != b)
    changes = -sum(count for count, _, _ in between)
    return Flows(
        within_groups=moves.total() - changes,
        between_groups=changes,
        largest=[Flow(source=a, target=b, moves=-count) for count, a, b in between[:_FLOWS_SHOWN]],
    )
