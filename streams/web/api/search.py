"""Finding learners, trainings and projects by a part of their name."""

from datetime import datetime
from typing import NamedTuple

import numpy as np
from aiohttp import web
from pydantic import Field

from streams.web.api.trainings import CountedTraining, by_completions
from streams.web.inputs import Input, read_query
from streams.web.pacing import AT_ONCE, paced
from streams.web.replies import Reply, reply
from streams.web.roster import MOST_FOUND, folded
from streams.web.views import Views
from trainrec_state.counts.definitions import POPULARITY
from trainrec_state.facts.fact import learner_key, to_datetime
from trainrec_state.store.state import State


class SearchQuery(Input):
    q: str = Field("", max_length=1024, description="Part of an id, or words of a title.")
    limit: int = Field(8, ge=1, le=MOST_FOUND, description="How many of each kind.")


class FoundLearner(Reply):
    learner_id: str
    project_id: str | None
    role: str | None
    completions: int
    latest_at: datetime


class FoundProject(Reply):
    project_id: str
    groups: list[str]
    people: int


class Found(Reply):
    learners: list[FoundLearner]
    trainings: list[CountedTraining]
    projects: list[FoundProject]


class _Names(NamedTuple):
    """Each id with the text that finds it."""

    trainings: list[tuple[str, str]]
    projects: list[tuple[str, str]]


async def search(views: Views, request: web.Request) -> web.Response:
    """Find learners, trainings and projects, whatever the case and accents.

    With no text: the latest active learners, the most completed trainings, the largest projects.
    """
    query, state, roster = read_query(request, SearchQuery), views.state, views.roster
    names = await views.kept(searchable_names, AT_ONCE)
    await roster.update(AT_ONCE)
    text, limit, vocabulary = query.q, query.limit, state.vocabulary
    # A whole id is looked up in the store, which is never behind.
    whole = views.reading.aliases.learners.get(text, text)
    ids = dict.fromkeys([whole, *(roster.find(text, limit) if text else roster.latest(limit))])
    learners = [
        FoundLearner(
            learner_id=learner.id,
            project_id=vocabulary.projects.ids[learner.project] or None,
            role=vocabulary.roles.ids[learner.role] or None,
            completions=len(learner.trainings()),
            latest_at=to_datetime(learner.latest.at),
        )
        for learner in state.learners.get_many(map(learner_key, ids))
        if learner and learner.latest
    ]
    project_ids = _matching(names.projects, text)
    people = roster.headcounts()[vocabulary.projects.find(project_ids)]
    people_first = np.argsort(-people, kind="stable")
    exact_first = sorted(people_first.tolist(), key=lambda place: project_ids[place] != text)
    projects = [
        FoundProject(
            project_id=project_ids[place],
            groups=list(state.catalog.project(project_ids[place]).groups),
            people=int(people[place]),
        )
        for place in exact_first[:limit]
    ]
    training_ids = sorted(_matching(names.trainings, text), key=lambda one: one != text)
    trainings = by_completions(state, training_ids[:limit])
    return reply(Found(learners=learners[:limit], trainings=trainings, projects=projects))


def _matching(names: list[tuple[str, str]], text: str) -> list[str]:
    for word in set(folded(text).split()):
        names = [one for one in names if word in one[1]]
    return [own_id for own_id, _ in names]


async def searchable_names(state: State) -> _Names:
    """Trainings come most completed first."""
    ids, catalog, columns = state.vocabulary.trainings.ids, state.catalog, state.columns
    people = state.counts[POPULARITY].get(np.arange(len(columns.id_rank)))[:, 0]
    order = np.lexsort((columns.id_rank, -people))
    ordered = [ids[number] for number in order[((people > 0) | columns.listed)[order]].tolist()]
    trainings = [
        (one, folded(f"{one} {catalog.training(one).title} {catalog.training(one).group}"))
        async for one in paced(ordered)
    ]
    project_ids = sorted(state.vocabulary.projects.ids[1:])
    return _Names(trainings, [(one, folded(one)) async for one in paced(project_ids)])
