"""One learner: who they are, what they did, and what a move would bring them."""

from copy import deepcopy
from datetime import datetime

from pydantic import Field

from trainrec_state.errors import NotFound
from trainrec_state.events import Event, ProjectChanged
from trainrec_state.facts.fact import learner_key, to_datetime, to_event, to_fact
from trainrec_state.facts.learner import Latest
from trainrec_state.messages import Cause, Goal, LearningPath, Message, NextTrainings
from trainrec_state.reports.duties import owed_by
from trainrec_state.reports.obligations import Obligation, as_obligation
from trainrec_state.reports.people import Named, manager_of
from trainrec_state.reports.roster import as_person
from trainrec_state.reports.slices import Sliced
from trainrec_state.reports.sources import Sources
from trainrec_state.rules.entries import TRAINING
from trainrec_state.settings import Settings


class Started(Message):
    training_id: str
    title: str
    at: datetime = Field(description="When they last worked on it.")
    is_stale: bool = Field(description="So long ago that it is no longer offered to carry on with.")


class LearnerReport(Message):
    learner_id: str
    name: str | None
    email: str | None
    language: str | None
    manager_id: str | None
    manager: Named | None = Field(description="None if no events are held for the manager.")
    attributes: dict[str, str]
    project_ids: list[str] = Field(description="Every open allocation, the current one last.")
    active: bool = Field(description="False for a leaver, who is sent no messages.")
    project_id: str | None
    role: str | None
    goal: Goal | None
    completions: int = Field(description="Distinct trainings.")
    answers: int
    latest_at: datetime | None
    due: list[Obligation] = Field(description="What they lack or will soon lose, by due date.")
    started: list[Started] = Field(description="Begun and not finished, the latest first.")


class History(Message):
    total: int
    events: list[Event] = Field(description="The latest first.")
    titles: dict[str, str] = Field(description="Of the trainings that these events name.")


class WhatIf(Message):
    next_trainings: NextTrainings
    path: LearningPath


def profile(sources: Sources, learner_id: str, now: datetime | None = None) -> LearnerReport:
    time, catalog = sources.time(now), sources.state.catalog
    learner = sources.state.named(learner_id, time)
    own, eligibility = learner.profile, sources.recommender.eligibility([learner], time)
    (owed,) = owed_by(eligibility, catalog)
    under_way = eligibility.obligations.under_way.own(0)[:, TRAINING].tolist()
    person = as_person(learner_key(learner.id), learner)
    goal = sources.recommender.planner.goal(learner)
    return LearnerReport(
        learner_id=learner.id,
        name=own.name or None,
        email=own.email or None,
        language=own.language or None,
        manager_id=own.manager_id or None,
        manager=manager_of(sources, person),
        attributes=own.attributes,
        project_ids=[sources.state.vocabulary.projects.ids[one] for one in learner.projects],
        active=learner.active,
        project_id=goal.project_id,
        role=sources.state.vocabulary.roles.ids[learner.role] or None,
        goal=Goal.model_validate(goal, from_attributes=True) if learner.goal else None,
        completions=len(learner.trainings()),
        answers=learner.answers,
        latest_at=to_datetime(learner.latest.at) if learner.latest else None,
        due=[as_obligation(sources, person, one) for one in owed if learner.active],
        started=[
            Started(
                training_id=name,
                title=catalog.title(name),
                at=to_datetime(at),
                is_stale=course not in under_way,
            )
            for at, name, course in sorted(
                ((*one, course) for course, one in learner.started.items()), reverse=True
            )
        ],
    )


def history(
    sources: Sources, learner_id: str, limit: int = 200, offset: int = 0
) -> Sliced[History]:
    facts, events = sources.state.facts(sources.state.named(learner_id)), []
    for fact in facts[::-1][offset : offset + limit]:
        events.append(to_event(fact))
        yield None
    named = [getattr(event, "training_id", None) for event in events]
    named += [one for event in events for one in getattr(event, "training_ids", ())]
    titles = {one: sources.state.catalog.title(one) for one in named if one}
    return History(total=len(facts), events=events, titles=titles)


def what_if(
    sources: Sources,
    learner_id: str,
    project_id: str,
    role: str | None = None,
    k: int | None = None,
    now: datetime | None = None,
) -> WhatIf:
    length = None if k is None else Settings(list_length=k).list_length
    moved, vocabulary = (
        deepcopy(sources.state.named(learner_id, sources.time(now))),
        sources.state.vocabulary,
    )
    # Advancing would add an unknown name to the vocabulary.
    project = sources.project_number(project_id)
    if role and role not in vocabulary.roles.numbers:
        raise NotFound(f"nobody has had the role {role!r}")
    move = ProjectChanged.model_construct(  # An event's limits on time do not bind a question.
        at=to_datetime(sources.time(now)),
        learner_id=moved.id,
        project_id=vocabulary.projects.ids[project],
        role=role or vocabulary.roles.ids[moved.role] or None,
        ended_project_id=vocabulary.projects.ids[moved.project] or None,
    )
    fact = to_fact(move)
    moved.latest = Latest.of(fact)
    moved.advance([fact], vocabulary)
    (listed,) = sources.recommender.lists([moved], fact.at, length, None)
    (path,) = sources.recommender.paths([moved], fact.at, Cause.PROJECT_CHANGE)
    return WhatIf.model_validate_json(b'{"next_trainings":%b,"path":%b}' % (listed, path))
