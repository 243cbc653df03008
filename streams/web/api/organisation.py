"""Questions about a project, a training and the organisation as a whole."""

from aiohttp import web

from streams.web.replies import long_reply, reply
from streams.web.views import Views


async def get_project(views: Views, request: web.Request) -> web.Response:
    """What a project's team has taken, and who lacks mandatory training."""
    report = views.reports.project(request.match_info["project_id"], views.today())
    return await long_reply(await views.finish(report))


async def get_team_skills(views: Views, request: web.Request) -> web.Response:
    """A project's skills, among those of its people who have been tested on each."""
    report = views.reports.team_skills(request.match_info["project_id"], views.today())
    return reply(await views.finish(report))


async def get_training(views: Views, request: web.Request) -> web.Response:
    """A training, its versions, what people take around it, and what can replace it."""
    given = request.match_info["training_id"]
    return reply(views.reports.training(views.reading.aliases.trainings.get(given, given)))


async def get_overview(views: Views, request: web.Request) -> web.Response:
    """Totals, completions by week, and flows between technology groups."""
    return reply(await views.finish(views.reports.overview(views.today())))
