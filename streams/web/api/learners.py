"""Questions about one learner."""

import msgspec
from aiohttp import web
from pydantic import Field

from streams.web.api.events import act
from streams.web.guards import require
from streams.web.inputs import Input, read_query
from streams.web.replies import Reply, reply
from streams.web.views import Views
from trainrec_state.events import Id
from trainrec_state.messages import LearningPath
from trainrec_state.reports.skills import SkillHistory
from trainrec_state.settings import MAX_LIST_LENGTH
from trainrec_state.store.sent import LastMessage, read_message


class ListQuery(Input):
    k: int | None = Field(None, ge=1, le=MAX_LIST_LENGTH, description="How many trainings.")


class ShowingQuery(Input):
    shown: bool = Field(False, description="Record the answer as a `recommendation.shown` event.")


class ShownListQuery(ListQuery, ShowingQuery):
    pass


class HistoryQuery(Input):
    limit: int = Field(200, ge=1, le=2000)
    offset: int = Field(0, ge=0, description="How many of the latest events to pass over.")


class MoveQuery(ListQuery):
    project_id: Id
    role: Id | None = Field(None, description="By default, the learner keeps their role.")


class SkillsOverTime(Reply):
    skills: list[SkillHistory]


async def get_learner(views: Views, request: web.Request) -> web.Response:
    """A learner's profile, projects, role and goal."""
    return reply(views.reports.learner(views.learner_id(request), views.today()))


async def get_next_trainings(views: Views, request: web.Request) -> web.Response:
    """A learner's next trainings, with reasons.

    A list that equals the last message has that message's id, sequence and cause.
    """
    query = read_query(request, ShownListQuery)
    (value,) = views.engine.lists([views.learner_id(request)], views.now(), query.k)
    found = read_message(value)
    if query.shown:
        kinds = [(one.id, one.basis.kind) for one in found.trainings if one.basis]
        await _record(views, request, found, kinds)
    elif request.headers.get("Sec-Fetch-Site") != "same-origin":  # The console is no learner.
        views.engine.judge.note_read(found, views.now())
    return reply(msgspec.Raw(value))


async def get_path(views: Views, request: web.Request) -> web.Response:
    """A learner's path. `cause` says why it last changed."""
    query = read_query(request, ShowingQuery)
    found = views.engine.path(views.learner_id(request), views.today())
    if query.shown:
        steps = [one for one in found.steps if one.kind == "training"]
        kinds = [(one.id, one.basis.kind if one.basis else "unexplained") for one in steps]
        await _record(views, request, found, kinds)
    return reply(found)


async def get_history(views: Views, request: web.Request) -> web.Response:
    """A learner's events, without repeated and retracted ones."""
    query, learner_id = read_query(request, HistoryQuery), views.learner_id(request)
    return reply(await views.finish(views.reports.history(learner_id, query.limit, query.offset)))


async def get_what_if(views: Views, request: web.Request) -> web.Response:
    """The list and path that a learner would have after moving to a project. Changes nothing."""
    query, now = read_query(request, MoveQuery), views.today()
    return reply(views.reports.what_if(views.learner_id(request), **query.model_dump(), now=now))


async def get_skills(views: Views, request: web.Request) -> web.Response:
    """A learner's skills now, with their uncertainty and the gap to the goal."""
    return reply(views.engine.skills(views.learner_id(request), views.today()))


async def get_skill_history(views: Views, request: web.Request) -> web.Response:
    """A learner's skills over time."""
    return reply(SkillsOverTime(skills=views.engine.skill_history(views.learner_id(request))))


async def _record(
    views: Views,
    request: web.Request,
    message: LastMessage | LearningPath,
    entries: list[tuple[str, str]],
) -> None:
    """Each entry is a training and its kind of reason."""
    require(request, "send")
    if entries:
        training_ids, reasons = zip(*entries, strict=True)
        fields = {"training_ids": training_ids, "reasons": reasons, "message_id": message.id}
        await act(views, "recommendation.shown", message.learner_id, **fields)
