"""Questions about projects, trainings and the organisation as a whole."""

from aiohttp import web
from pydantic import Field

from streams.web.inputs import Input, read_query
from streams.web.replies import Refusal, Reply, reply
from streams.web.views import Views
from trainrec_state.audience import parse_audience
from trainrec_state.errors import TrainrecError
from trainrec_state.facts.fact import to_datetime
from trainrec_state.facts.spelling import canonical_learner
from trainrec_state.reports.obligations import Obligation
from trainrec_state.reports.roster import MOST_FOUND


class SearchQuery(Input):
    q: str = Field("", max_length=1024, description="Part of an id, a name, an address or a title.")
    limit: int = Field(8, ge=1, le=MOST_FOUND, description="How many of each kind.")


class ComplianceQuery(Input):
    audience: str = Field("", max_length=4096, description="As in `country=FR|BE; role=Driver`.")


class Compliance(Reply):
    unmet: list[Obligation]


async def get_compliance(views: Views, request: web.Request) -> web.Response:
    """Everyone who lacks, or is about to lose, a training that is required of them."""
    try:
        audience = parse_audience(read_query(request, ComplianceQuery).audience)
    except TrainrecError as error:
        raise Refusal(400, f"audience: {error}") from None
    unmet = await views.finish(views.reports.compliance(to_datetime(views.now()), audience))
    return reply(Compliance(unmet=unmet))


async def get_project(views: Views, request: web.Request) -> web.Response:
    """What a project's team has taken, and who lacks mandatory training."""
    report = views.reports.project(request.match_info["project_id"], to_datetime(views.now()))
    return reply(await views.finish(report))


async def get_team_skills(views: Views, request: web.Request) -> web.Response:
    """A project's skills, among those of its people who have been tested on each."""
    report = views.reports.team_skills(request.match_info["project_id"], to_datetime(views.now()))
    return reply(await views.finish(report))


async def get_training(views: Views, request: web.Request) -> web.Response:
    """A training, what people take before and after it, and what can replace it."""
    given = request.match_info["training_id"]
    return reply(views.reports.training(views.reading.aliases.trainings.get(given, given)))


async def search(views: Views, request: web.Request) -> web.Response:
    """Find learners, trainings and projects, whatever the case and accents.

    With no text: the latest active learners, the most completed trainings, the largest projects.
    """
    query = read_query(request, SearchQuery)
    alias_of = views.reading.aliases.learners.get(canonical_learner(query.q), "")
    return reply(await views.finish(views.reports.search(query.q, query.limit, alias_of)))


async def get_overview(views: Views, request: web.Request) -> web.Response:
    """Totals, completions by week, and flows between technology groups."""
    return reply(await views.finish(views.reports.overview()))
