"""Whether recommendations work."""

from aiohttp import web

from streams.web.replies import reply
from streams.web.views import Views
from trainrec_state.facts.fact import to_datetime


async def get_impact(views: Views, request: web.Request) -> web.Response:
    """Each experiment's result, and what people did with what they were shown."""
    return reply(await views.finish(views.reports.impact(to_datetime(views.now()))))


async def get_experiments(views: Views, request: web.Request) -> web.Response:
    """Each experiment's arms, with their lift over the control now and over time."""
    return reply(await views.finish(views.reports.experiments(to_datetime(views.now()))))


async def get_responses(views: Views, request: web.Request) -> web.Response:
    """Shown, started and completed counts for each kind of reason and each promotion."""
    return reply(await views.finish(views.reports.responses()))
