"""Finding learners, trainings and projects by a part of their name."""

from datetime import datetime

import numpy as np

from trainrec_state.counts.definitions import POPULARITY
from trainrec_state.facts.fact import learner_key, to_datetime
from trainrec_state.messages import Message
from trainrec_state.reports.roster import folded
from trainrec_state.reports.slices import AT_ONCE, Sliced, reusable
from trainrec_state.reports.sources import Sources
from trainrec_state.reports.trainings import CountedTraining, by_completions
from trainrec_state.store.state import State

# Each id with the text that finds it.
_Names = list[tuple[str, str]]


class FoundLearner(Message):
    learner_id: str
    name: str | None
    project_id: str | None
    role: str | None
    completions: int
    latest_at: datetime


class FoundProject(Message):
    project_id: str
    groups: list[str]
    people: int


class Found(Message):
    learners: list[FoundLearner]
    trainings: list[CountedTraining]
    projects: list[FoundProject]


def search(sources: Sources, text: str = "", limit: int = 8, alias_of: str = "") -> Sliced[Found]:
    """`alias_of` is the learner, if any, for whom the text is another name."""
    state, roster, vocabulary = sources.state, sources.roster, sources.state.vocabulary
    training_names, project_names = yield from reusable(_names, state, AT_ONCE)
    yield from roster.update(state, AT_ONCE)
    # A whole id is looked up in the store, which is never behind.
    ids = dict.fromkeys(
        [alias_of or text, *(roster.find(text, limit) if text else roster.latest(limit))]
    )
    learners = [
        FoundLearner(
            learner_id=learner.id,
            name=learner.profile.name or None,
            project_id=vocabulary.projects.ids[learner.project] or None,
            role=vocabulary.roles.ids[learner.role] or None,
            completions=len(learner.trainings()),
            latest_at=to_datetime(learner.latest.at),
        )
        for learner in state.learners.get_many(map(learner_key, ids))
        if learner and learner.latest
    ]
    project_ids = _matching(project_names, text)
    people = roster.headcounts(state)[vocabulary.projects.find(project_ids)]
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
    training_ids = sorted(_matching(training_names, text), key=lambda one: one != text)
    trainings = by_completions(state, training_ids[:limit])
    return Found(learners=learners[:limit], trainings=trainings, projects=projects)


def _matching(names: _Names, text: str) -> list[str]:
    for word in set(folded(text).split()):
        names = [one for one in names if word in one[1]]
    return [own_id for own_id, _ in names]


def _names(state: State) -> Sliced[tuple[_Names, _Names]]:
    """Of trainings, the most completed first, and of projects."""
    ids, catalog, columns = state.vocabulary.trainings.ids, state.catalog, state.columns
    people = state.counts[POPULARITY].get(np.arange(len(columns.id_rank)))[:, 0]
    order = np.lexsort((columns.id_rank, -people))
    ordered = [ids[number] for number in order[((people > 0) | columns.listed)[order]].tolist()]
    trainings, projects = [], []
    for one in ordered:
        titles = (f"{name} {catalog.title(name)}" for name in catalog.members.get(one) or [one])
        trainings.append((one, folded(" ".join([*titles, catalog.training(one).group]))))
        yield None
    for one in sorted(state.vocabulary.projects.ids[1:]):
        projects.append((one, folded(one)))
        yield None
    return trainings, projects
