"""What the service has been doing."""

import time
from datetime import UTC, datetime

from aiohttp import web
from prometheus_client.metrics import MetricWrapperBase
from pydantic import Field

from streams.web.api.attention import Incident, incidents
from streams.web.replies import Reply, reply
from streams.web.views import Views
from trainrec_state.facts.fact import to_datetime
from trainrec_state.store.metadata import FITTED_AT

_BUCKET_SECONDS = 10
_BUCKETS = 60
_LETTERS = 50


class RecentReject(Reply):
    at: datetime
    source: str
    error: str


class LiveActivity(Reply):
    """Counted by this process since it started, but for the hit rate."""

    started_at: datetime
    not_ready: str | None
    events: dict[str, int] = Field(description="By outcome: applied, repeated, rejected.")
    skipped: dict[str, int] = Field(description="Statements that held no event, by reason.")
    messages: dict[str, int] = Field(description="By topic.")
    bucket_seconds: int
    applied: list[int] = Field(description="Events applied in each bucket, the latest last.")
    completions_after_list: int = Field(description="Ever, and the same on every worker.")
    hits: int = Field(description="Those completions that the learner's last list held.")
    method: str
    model_version: str | None
    model_age_seconds: float | None
    model_predates_start: bool = Field(description="If so, the age counts only from the start.")
    dead_letters_held: int = Field(description="Like the next two, this outlasts a restart.")
    dead_letters: list[RecentReject] = Field(description="The last 50, the latest first.")
    incidents: list[Incident] = Field(description="Likewise.")


async def get_activity(views: Views, request: web.Request) -> web.Response:
    """Live activity, the hit rate, the model's age and recent dead letters."""
    activity, engine = views.service.activity, views.engine
    applied, latest = [0] * _BUCKETS, int(time.time()) // _BUCKET_SECONDS
    for second, count in activity.applied_by_second:
        if 0 <= (age := latest - second // _BUCKET_SECONDS) < _BUCKETS:
            applied[-1 - age] += count
    letter_ids = engine.letters.ids()
    live = LiveActivity(
        started_at=datetime.fromtimestamp(activity.started_at, UTC),
        not_ready=views.service.not_ready(),
        events=_totals(activity.events),
        skipped=_totals(activity.skips),
        messages=_totals(activity.messages),
        bucket_seconds=_BUCKET_SECONDS,
        applied=applied,
        completions_after_list=engine.hit_rate().completions,
        hits=engine.hit_rate().hits,
        method=engine.settings.method,
        model_version=engine.model.version if engine.model.parts else None,
        model_age_seconds=activity.model_age(),
        model_predates_start=engine.get(FITTED_AT) is None,
        dead_letters_held=len(letter_ids),
        dead_letters=[
            RecentReject(at=to_datetime(at), source=str(letter.source), error=letter.error)
            for _, at, letter in engine.letters.read(letter_ids[:_LETTERS])
        ],
        incidents=incidents(views),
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
