"""Lists that can be filtered and paged: people, trainings, projects, compliance and rules."""

from aiohttp import web
from pydantic import Field

from streams.web.inputs import AudienceText, Input, read_query
from streams.web.replies import long_reply, reply
from streams.web.views import Views
from trainrec_state.events import Id
from trainrec_state.facts.spelling import canonical_learner
from trainrec_state.reports.obligations import Order, Wanted
from trainrec_state.reports.people import Who

_MOST_FOUND = 100


class TextQuery(Input):
    q: str = Field("", max_length=1024, description="Parts of names, ids or titles, in any order.")


class SearchQuery(TextQuery):
    limit: int = Field(8, ge=1, le=_MOST_FOUND, description="How many of each kind.")


class PageQuery(Input):
    offset: int = Field(0, ge=0, le=10**9, description="How many rows to pass over.")
    limit: int | None = Field(None, ge=0, le=10**9, description="By default, all the rest.")

    @property
    def page(self) -> slice:
        return slice(self.offset, None if self.limit is None else self.offset + self.limit)


class FindQuery(TextQuery, PageQuery):
    pass


class WhoQuery(TextQuery):
    audience: AudienceText = Field(default_factory=dict)
    manager_id: Id | None = Field(None, description="Only those who report to this person.")

    @property
    def who(self) -> Who:
        return Who(self.q, self.audience or None, self.manager_id)


class TrainingQuery(Input):
    training_id: Id | None = Field(None, description="It stands for its course.")


class PeopleQuery(WhoQuery, PageQuery):
    pass


class TotalsQuery(WhoQuery, TrainingQuery):
    pass


class UnmetQuery(TotalsQuery, PageQuery):
    status: Wanted | None = None
    order: Order = "name"


class ReachQuery(TrainingQuery):
    audience: AudienceText = Field(default_factory=dict)


class ProspectsQuery(Input):
    k: int | None = Field(None, ge=1, le=10**9, description="By default, everyone eligible.")
    audience: AudienceText = Field(default_factory=dict)


async def list_prospects(views: Views, request: web.Request) -> web.Response:
    """Who should take a training: the eligible people, the likeliest first, with reasons."""
    query, named = read_query(request, ProspectsQuery), request.match_info["training_id"]
    training_id = views.reading.aliases.trainings.get(named, named)
    report = views.reports.prospects(training_id, query.k, query.audience or None, views.today())
    return await long_reply(await views.finish(report))


async def search(views: Views, request: web.Request) -> web.Response:
    """Find learners, trainings and projects, whatever the case and accents.

    With no text: the latest active learners, the most completed trainings, the largest projects.
    """
    query = read_query(request, SearchQuery)
    report = views.reports.search(query.q, query.limit, _alias_of(views, query), views.today())
    return reply(await views.finish(report))


async def list_learners(views: Views, request: web.Request) -> web.Response:
    """Active learners, by name. A search by `q` alone finds leavers too."""
    query = read_query(request, PeopleQuery)
    alias_of = _alias_of(views, query)
    report = views.reports.find_learners(query.who, query.page, views.today(), alias_of)
    return await long_reply(await views.finish(report))


async def list_trainings(views: Views, request: web.Request) -> web.Response:
    """Courses, the most completed first."""
    query = read_query(request, FindQuery)
    return await long_reply(await views.finish(views.reports.find_trainings(query.q, query.page)))


async def list_projects(views: Views, request: web.Request) -> web.Response:
    """Projects, the largest first."""
    query = read_query(request, FindQuery)
    report = views.reports.find_projects(query.q, query.page, views.today())
    return await long_reply(await views.finish(report))


async def get_compliance(views: Views, request: web.Request) -> web.Response:
    """Everyone who lacks, or is about to lose, a training that is required of them."""
    query = read_query(request, UnmetQuery)
    report = views.reports.unmet(
        query.who, query.training_id, query.status, query.order, query.page, views.today()
    )
    return await long_reply(await views.finish(report))


async def get_compliance_totals(views: Views, request: web.Request) -> web.Response:
    """How many people are up to date, and how many hold and lack each required course."""
    query = read_query(request, TotalsQuery)
    report = views.reports.compliance_totals(query.who, query.training_id, views.today())
    return await long_reply(await views.finish(report))


async def list_rules(views: Views, request: web.Request) -> web.Response:
    """The rules, and how many people each reaches. Post `rule.upserted` to change one."""
    report = views.reports.rules(read_query(request, TrainingQuery).training_id, views.today())
    return await long_reply(await views.finish(report))


async def get_reach(views: Views, request: web.Request) -> web.Response:
    """How many people a rule with this audience would reach. Changes nothing."""
    query = read_query(request, ReachQuery)
    report = views.reports.reach(query.audience, query.training_id, views.today())
    return reply(await views.finish(report))


async def list_traits(views: Views, request: web.Request) -> web.Response:
    """The keys and values that active learners have, to write an audience with."""
    query = read_query(request, FindQuery)
    report = views.reports.find_traits(query.q, query.page, views.today())
    return await long_reply(await views.finish(report))


async def list_flows(views: Views, request: web.Request) -> web.Response:
    """How often a first completion in one group came just after one in another."""
    report = views.reports.flows(read_query(request, PageQuery).page)
    return await long_reply(await views.finish(report))


def _alias_of(views: Views, query: TextQuery) -> str:
    return views.reading.aliases.learners.get(canonical_learner(query.q), "")
