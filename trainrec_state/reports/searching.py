"""Finding learners, trainings and projects by a part of their name."""

import heapq
from datetime import datetime
from functools import partial

import numpy as np
from more_itertools import chunked
from pydantic import Field

from trainrec_state.counts.definitions import POPULARITY
from trainrec_state.messages import Message
from trainrec_state.reports.matching import folded, words_of
from trainrec_state.reports.people import FoundLearner, Who, as_found, find_learners
from trainrec_state.reports.roster import Person
from trainrec_state.reports.slices import WHOLE, Sliced, each, in_slices, reusable
from trainrec_state.reports.sources import Sources
from trainrec_state.reports.trainings import CountedTraining, by_completions
from trainrec_state.store.state import State

# Each id with the text that finds it.
_Names = list[tuple[str, str]]


class FoundTrainings(Message):
    total: int
    trainings: list[CountedTraining] = Field(description="Courses, the most completed first.")


class FoundProject(Message):
    project_id: str
    groups: list[str]
    mandatory: int = Field(description="How many trainings its own record requires.")
    people: int


class FoundProjects(Message):
    total: int
    projects: list[FoundProject] = Field(description="The largest first.")


class Found(Message):
    learners: list[FoundLearner]
    trainings: list[CountedTraining]
    projects: list[FoundProject]
    totals: dict[str, int] = Field(description="How many of each kind match in all.")


def search(
    sources: Sources,
    text: str = "",
    limit: int = 8,
    alias_of: str = "",
    now: datetime | None = None,
) -> Sliced[Found]:
    """`alias_of` is the learner, if any, for whom the text is another name."""
    page = slice(limit)
    people = yield from find_learners(sources, Who(text), page if text else slice(0), now, alias_of)
    trainings = yield from find_trainings(sources, text, page)
    projects = yield from find_projects(sources, text, page, now)
    return Found(
        learners=people.learners if text else (yield from _latest_active(sources, limit)),
        trainings=trainings.trainings,
        projects=projects.projects,
        totals={"learners": people.total, "trainings": trainings.total, "projects": projects.total},
    )


def find_trainings(sources: Sources, text: str = "", page: slice = WHOLE) -> Sliced[FoundTrainings]:
    ids = _matching((yield from reusable(_training_names, sources.state)), text)
    exact, rows = sources.state.catalog.course_of(text), []
    for some in chunked(sorted(ids, key=lambda one: one != exact)[page], 200):
        rows += by_completions(sources.state, some)
        yield None
    return FoundTrainings(total=len(ids), trainings=rows)


def find_projects(
    sources: Sources, text: str = "", page: slice = WHOLE, now: datetime | None = None
) -> Sliced[FoundProjects]:
    state, headcounts = sources.state, (yield from sources.updated_roster(now)).headcounts
    ids = _matching((yield from reusable(_project_names, state)), text)
    people = {one: headcounts[state.vocabulary.projects.numbers[one]] for one in ids}

    def as_project(project_id: str) -> FoundProject:
        record = state.catalog.project(project_id)
        return FoundProject(
            project_id=project_id,
            groups=list(record.groups),
            mandatory=len(record.mandatory),
            people=people[project_id],
        )

    ids.sort(key=lambda one: (one != text, -people[one]))
    return FoundProjects(total=len(ids), projects=(yield from each(as_project, ids[page])))


def _latest_active(sources: Sources, limit: int) -> Sliced[list[FoundLearner]]:
    latest: list[Person] = []
    for some in in_slices((yield from sources.roster.select())):
        latest = heapq.nlargest(limit, latest + some, key=lambda one: one.latest_at)
        yield None
    return (yield from each(partial(as_found, sources), latest))


def _matching(names: _Names, text: str) -> list[str]:
    for word in words_of(text):
        names = [one for one in names if word in one[1]]
    return [own_id for own_id, _ in names]


def _training_names(state: State) -> Sliced[_Names]:
    """The most completed first."""
    ids, catalog, columns = state.vocabulary.trainings.ids, state.catalog, state.columns
    people = state.counts[POPULARITY].get(np.arange(len(columns.id_rank)))[:, 0]
    order = np.lexsort((columns.id_rank, -people))

    def named(key: str) -> tuple[str, str]:
        titles = (f"{name} {catalog.title(name)}" for name in catalog.members.get(key) or [key])
        return key, folded(" ".join([key, *titles, catalog.training(key).group]))

    known = order[((people > 0) | columns.listed)[order]].tolist()
    return (yield from each(named, [ids[number] for number in known]))


def _project_names(state: State) -> Sliced[_Names]:
    ids = sorted(state.vocabulary.projects.ids[1:])
    return (yield from each(lambda one: (one, folded(one)), ids))
