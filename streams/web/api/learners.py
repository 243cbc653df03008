"""Questions about one learner."""

from copy import deepcopy
from datetime import datetime

import msgspec
from aiohttp import web
from pydantic import Field

from streams.web.inputs import Input, read_query
from streams.web.pacing import paced
from streams.web.replies import Refusal, Reply, reply
from streams.web.views import Views
from trainrec_state.events import Event, Id
from trainrec_state.facts.fact import Fact, Kind, to_datetime, to_event
from trainrec_state.messages import Cause, Goal, LearningPath, NextTrainings
from trainrec_state.settings import MAX_LIST_LENGTH

_ABOUT_A_TRAINING = (Kind.COMPLETED, Kind.VIEWED, Kind.DISMISSED)


class Profile(Reply):
    learner_id: str
    active: bool = Field(description="False for a leaver, who is sent no messages.")
    project_id: str | None
    role: str | None
    goal: Goal | None
    completions: int = Field(description="Distinct trainings.")
    answers: int
    latest_at: datetime | None


class ListQuery(Input):
    k: int | None = Field(None, ge=1, le=MAX_LIST_LENGTH, description="How many trainings.")


class HistoryQuery(Input):
    limit: int = Field(200, ge=1, le=2000)
    offset: int = Field(0, ge=0, description="How many of the latest events to pass over.")


class History(Reply):
    total: int
    events: list[Event] = Field(description="The latest first.")
    titles: dict[str, str] = Field(description="Of the trainings that these events name.")


class MoveQuery(ListQuery):
    project_id: Id
    role: Id | None = Field(None, description="By default, the learner keeps their role.")


class WhatIf(Reply):
    next_trainings: NextTrainings
    path: LearningPath


async def get_learner(views: Views, request: web.Request) -> web.Response:
    """A learner's project, role and goal."""
    learner, vocabulary = views.learner(request), views.state.vocabulary
    project_id = vocabulary.projects.ids[learner.project] or None
    goal = None
    if aim := learner.goal:
        goal = Goal(role=aim.object_id or None, skills=list(aim.names), project_id=project_id)
    profile = Profile(
        learner_id=learner.id,
        active=learner.active,
        project_id=project_id,
        role=vocabulary.roles.ids[learner.role] or None,
        goal=goal,
        completions=len(learner.trainings()),
        answers=learner.answers,
        latest_at=to_datetime(learner.latest.at) if learner.latest else None,
    )
    return reply(profile)


async def get_next_trainings(views: Views, request: web.Request) -> web.Response:
    """A learner's next trainings, with reasons.

    A list that equals the last message has that message's id, sequence and cause.
    """
    length = read_query(request, ListQuery).k
    (found,) = views.engine.recommender.lists([views.learner(request)], views.now(), length, None)
    return reply(found)


async def get_path(views: Views, request: web.Request) -> web.Response:
    """A learner's path. `cause` says why it last changed."""
    return reply(views.engine.recommender.path(views.learner(request), views.now()))


async def get_history(views: Views, request: web.Request) -> web.Response:
    """A learner's events, without repeated and retracted ones."""
    query, catalog = read_query(request, HistoryQuery), views.state.catalog
    facts = views.state.facts(views.learner(request))
    page = facts[::-1][query.offset : query.offset + query.limit]
    titles = {
        fact.object_id: catalog.title(fact.object_id)
        for fact in page
        if fact.kind in _ABOUT_A_TRAINING
    }
    events = [to_event(fact) async for fact in paced(page)]
    return reply(History(total=len(facts), events=events, titles=titles))


async def get_what_if(views: Views, request: web.Request) -> web.Response:
    """The list and path that a learner would have after moving to a project. Changes nothing."""
    query, vocabulary = read_query(request, MoveQuery), views.state.vocabulary
    moved = deepcopy(views.learner(request))
    # Advancing would add an unknown name to the vocabulary.
    if query.project_id not in vocabulary.projects.numbers:
        raise Refusal(404, f"there is no project {query.project_id!r}")
    if query.role and query.role not in vocabulary.roles.numbers:
        raise Refusal(404, f"nobody has had the role {query.role!r}")
    now, recommender = views.now(), views.engine.recommender
    names = query.role or vocabulary.roles.ids[moved.role], vocabulary.projects.ids[moved.project]
    moved.latest = Fact(now, Kind.JOINED, query.project_id, moved.id, names=names)
    moved.advance([moved.latest], vocabulary)
    (listed,) = recommender.lists([moved], now, query.k, None)
    path = recommender.path(moved, now, Cause.PROJECT_CHANGE)
    return reply(
        WhatIf.model_validate(msgspec.to_builtins({"next_trainings": listed, "path": path}))
    )
