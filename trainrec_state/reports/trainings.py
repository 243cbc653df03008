"""A training: its record, what people take around it, and what can replace it."""

from collections.abc import Iterable
from datetime import date, datetime
from typing import Literal

import numpy as np
from pydantic import Field

from trainrec_state.counts.definitions import BIGRAM, INVERSE, PAIRS, POPULARITY, WEEK, WEEKLY
from trainrec_state.facts.fact import to_datetime
from trainrec_state.facts.spelling import canonical_id, languages_of
from trainrec_state.messages import Message
from trainrec_state.methods.replaceable import MIN_COMPLETIONS, Replacements
from trainrec_state.numeric.arrays import Ints
from trainrec_state.reports.sources import Sources
from trainrec_state.rules.problems import is_unknown
from trainrec_state.store.state import State

NoReplacement = Literal["few_completions", "no_model", "all_retired", "none_alike"]


class CountedTraining(Message):
    training_id: str
    title: str
    group: str | None
    people: int


class Week(Message):
    start: date
    completions: int = Field(description="First completions in the seven days from `start`.")


class Version(Message):
    """A version, a translation or a dated session."""

    training_id: str
    title: str
    languages: list[str]
    retired: bool
    available_from: datetime | None
    available_until: datetime | None


class TrainingReport(Message):
    training_id: str
    title: str
    description: str | None
    url: str | None
    group: str | None
    level: str | None
    channel: str | None
    duration_minutes: float | None
    valid_for_days: float | None
    retired: bool
    unknown: bool = Field(description="Not in the catalogue and taken by nobody: likely mistyped.")
    language: str | None
    course_id: str | None
    versions: list[Version] = Field(description="Its course's trainings, whose counts are pooled.")
    skills: list[str]
    people: int = Field(description="How many have completed it.")
    mandatory_on: list[str] = Field(description="The projects that require it.")
    prerequisites: list[CountedTraining]
    before: list[CountedTraining] = Field(description="What people took just before it.")
    after: list[CountedTraining] = Field(description="What people took just after it.")
    replacements: list[CountedTraining] = Field(description="The most alike first.")
    no_replacement: NoReplacement | None = Field(description="Why there is none, if there is none.")
    least_completions: int = Field(description="How many a training needs to be compared.")
    weeks: list[Week] = Field(description="From the first completion to the last.")


def training_report(sources: Sources, training_id: str) -> TrainingReport:
    state, number = sources.state, sources.training_number(training_id)
    catalog, key = state.catalog, state.vocabulary.trainings.ids[number]
    record, course = catalog.version(canonical_id(training_id)), catalog.training(key)
    pairs = state.counts[PAIRS].row(number)
    replacements = Replacements(sources.recommender.model).of(key)
    current = [one for one in replacements if not catalog.training(one).retired]
    people = by_completions(state, [key])[0].people
    return TrainingReport(
        training_id=training_id,
        title=catalog.title(training_id),
        description=record.description or None,
        url=record.url,
        group=record.group or None,
        level=record.level or None,
        channel=record.channel or None,
        duration_minutes=record.duration_minutes or None,
        valid_for_days=course.valid_for_days or None,
        retired=record.retired,
        unknown=is_unknown(state, key),
        language=record.language or None,
        course_id=record.course_id or None,
        versions=[_version(state, one) for one in sorted(catalog.members.get(key, ()))],
        skills=list(record.skills),
        people=people,
        mandatory_on=sorted(
            name for name, project in catalog.projects.items() if key in project.mandatory
        ),
        prerequisites=by_completions(state, course.prerequisites),
        before=most_counted(state, pairs[:, 2], pairs[:, 3 + INVERSE]),
        after=most_counted(state, pairs[:, 2], pairs[:, 3 + BIGRAM]),
        replacements=by_completions(state, current),
        no_replacement=None if current else _why_none(sources, people, bool(replacements)),
        least_completions=MIN_COMPLETIONS,
        weeks=weeks_of(state, number),
    )


def _version(state: State, training_id: str) -> Version:
    record = state.catalog.versions[training_id]
    return Version(
        training_id=training_id,
        title=state.catalog.title(training_id),
        languages=list(languages_of(record.language)),
        retired=record.retired,
        available_from=given_time(record.available_from),
        available_until=given_time(record.available_until),
    )


def _why_none(sources: Sources, people: int, has_retired_ones: bool) -> NoReplacement:
    if has_retired_ones:
        return "all_retired"
    if people < MIN_COMPLETIONS:
        return "few_completions"
    return "none_alike" if "replaceable" in sources.recommender.model.parts else "no_model"


def given_time(micros: int) -> datetime | None:
    """In a catalogue's record, 0 is no time."""
    return to_datetime(micros) if micros else None


def _counted(state: State, training_id: str, people: int) -> CountedTraining:
    title, group = state.catalog.title(training_id), state.catalog.training(training_id).group
    return CountedTraining(
        training_id=state.catalog.some_training(training_id),
        title=title,
        group=group or None,
        people=people,
    )


def by_completions(state: State, training_ids: Iterable[str]) -> list[CountedTraining]:
    """The trainings in the order given, each with how many have completed it."""
    ids = list(training_ids)
    people = state.counts[POPULARITY].get(state.vocabulary.trainings.find(ids))[:, 0]
    return [_counted(state, *one) for one in zip(ids, people.tolist(), strict=True)]


def most_counted(
    state: State, trainings: Ints, people: Ints, limit: int | None = None
) -> list[CountedTraining]:
    ids = state.vocabulary.trainings.ids
    order = np.lexsort((state.columns.id_rank[trainings], -people))[:limit]
    return [_counted(state, ids[trainings[at]], int(people[at])) for at in order if people[at]]


def weeks_of(state: State, course: int | None = None) -> list[Week]:
    """From the first week that has a completion to the last; by default, of any course."""
    cells = state.counts[WEEKLY].cells()
    cells = cells if course is None else cells[cells[:, 2] == course]
    first = int(cells[:, 0].min()) if len(cells) else 0
    totals = np.bincount(cells[:, 0] - first, cells[:, 3]).tolist()
    return [
        Week(start=to_datetime(week * WEEK).date(), completions=int(total))
        for week, total in enumerate(totals, first)
    ]
