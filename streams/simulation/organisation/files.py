"""Writes a simulated history as the files that an LMS would export.

People and rules are dated events. As tables they would be dated at import, and so would give
another state each day.
"""

import heapq
from collections.abc import Iterator
from itertools import chain
from operator import itemgetter
from pathlib import Path

import msgspec

from streams.simulation.organisation.history import Action
from streams.simulation.organisation.organisation import Organisation
from streams.simulation.organisation.people import People, email, learner_id, manager_id
from streams.simulation.organisation.rules import RULES_BEGIN
from streams.simulation.organisation.tables import (
    CATALOG,
    check_replaceable,
    write_catalog,
    write_csv,
)
from streams.simulation.organisation.timeline import FIRST_DAY

_NAMES = (CATALOG, "allocations.csv", "completions.csv", "answers.csv", "events.jsonl")
_Events = Iterator[dict[str, object]]


def prepare(out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    check_replaceable(out, _NAMES)


def write(organisation: Organisation, out: Path) -> list[Path]:
    paths = _, allocations, completions, answers, events = [out / name for name in _NAMES]
    history = organisation.history
    learner_ids = [learner_id(number) for number in range(len(history.roles))]
    projects, questions = history.company.projects, history.bank.questions
    write_catalog(out, organisation.editions)
    write_csv(
        allocations,
        "learner_id,project_id,started_at,role,ended_at",
        (
            (learner_ids[learner], projects[project].id, start, history.roles[learner], end)
            for start, end, learner, project in history.allocations
        ),
    )
    write_csv(
        completions,
        "learner_id,training_id,completed_at",
        (
            (learner_ids[learner], organisation.edition_taken(learner, course, at), at)
            for at, learner, course in history.completions
        ),
    )
    write_csv(
        answers,
        "learner_id,question_id,score,skills,at",
        (
            (learner_ids[learner], questions[q].id, score / 100, questions[q].skill, at)
            for at, learner, q, score in history.answers
        ),
    )
    people = organisation.people
    dated = _profiles(people), _actions(organisation), _leavings(people), _rules(organisation)
    in_order = chain(_catalog_events(organisation), heapq.merge(*dated, key=itemgetter("at")))
    with events.open("wb") as file:
        file.writelines(msgspec.json.encode(event) + b"\n" for event in in_order)
    return paths


def _catalog_events(organisation: Organisation) -> _Events:
    at = f"{FIRST_DAY}T00:00:00Z"
    for project in organisation.history.company.projects:
        yield {
            "type": "project.upserted",
            "at": at,
            "project_id": project.id,
            "groups": [group.name for group in project.groups],
            "mandatory": [training.id for training in project.mandatory],
        }
    for question in organisation.history.bank.questions:
        yield {
            "type": "question.upserted",
            "at": at,
            "question_id": question.id,
            "skills": [question.skill],
        }


def _rules(organisation: Organisation) -> _Events:
    for rule in organisation.rules:
        yield {"type": "rule.upserted", "at": RULES_BEGIN, **msgspec.to_builtins(rule)}


def _profiles(people: People) -> _Events:
    for at, learner in people.hires:
        yield {
            "type": "learner.upserted",
            "at": at,
            "learner_id": learner_id(learner),
            "name": people.names[learner],
            "email": email(learner),
            "language": people.offices[learner].language,
            "manager_id": manager_id(learner),
            "attributes": {"country": people.offices[learner].country},
        }


def _leavings(people: People) -> _Events:
    for at, learner in people.leavings:
        yield {"type": "learner.deactivated", "at": at, "learner_id": learner_id(learner)}


def _actions(organisation: Organisation) -> _Events:
    for at, learner, action, course, seen in organisation.history.actions:
        common = {"at": at, "learner_id": learner_id(learner)}
        target = {"training_id": organisation.edition_taken(learner, course, at)}
        if action == Action.VIEW:
            yield {"type": "resource.viewed", **common, **target, "fraction": seen / 100}
        elif action == Action.DISMISSAL:
            yield {"type": "training.dismissed", **common, **target}
        else:
            goal = organisation.history.goals[learner]
            aim = {"role": goal.role} if goal.role else {"skills": goal.skills}
            yield {"type": "goal.set", **common, **aim}
