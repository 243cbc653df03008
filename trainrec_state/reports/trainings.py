"""A training: its record, what people take around it, and what can replace it."""

from collections.abc import Iterable
from datetime import date

import numpy as np
from pydantic import Field

from trainrec_state.counts.definitions import BIGRAM, INVERSE, PAIRS, POPULARITY, WEEK, WEEKLY
from trainrec_state.facts.fact import to_datetime
from trainrec_state.facts.spelling import canonical_id
from trainrec_state.messages import Message
from trainrec_state.methods.replaceable import Replacements
from trainrec_state.numeric.arrays import Ints
from trainrec_state.reports.sources import Sources
from trainrec_state.store.state import State

_NEIGHBOURS = 8
_WEEKS = 156


class CountedTraining(Message):
    training_id: str
    title: str
    group: str | None
    people: int


class Week(Message):
    start: date
    completions: int = Field(description="First completions in the seven days from `start`.")


class TrainingReport(Message):
    training_id: str
    title: str
    url: str | None
    group: str | None
    level: str | None
    channel: str | None
    duration_minutes: float | None
    valid_for_days: float | None
    retired: bool
    language: str | None
    course_id: str | None
    versions: list[str] = Field(description="The trainings of its course, whose counts are pooled.")
    skills: list[str]
    people: int = Field(description="How many have completed it.")
    mandatory_on: list[str] = Field(description="The projects that require it.")
    prerequisites: list[CountedTraining]
    before: list[CountedTraining] = Field(description="What people took just before it.")
    after: list[CountedTraining] = Field(description="What people took just after it.")
    replacements: list[CountedTraining] = Field(description="The most alike first.")
    weeks: list[Week]


def training_report(sources: Sources, training_id: str) -> TrainingReport:
    state, number = sources.state, sources.training_number(training_id)
    catalog, key = state.catalog, state.vocabulary.trainings.ids[number]
    record, course = catalog.version(canonical_id(training_id)), catalog.training(key)
    pairs = state.counts[PAIRS].row(number)
    replacements = Replacements(sources.recommender.model).of(key)
    weeks = recent_weeks(state)
    weekly = state.counts[WEEKLY].get(np.full(len(weeks), number), weeks)[:, 0]
    return TrainingReport(
        training_id=training_id,
        title=catalog.title(training_id),
        url=record.url,
        group=record.group or None,
        level=record.level or None,
        channel=record.channel or None,
        duration_minutes=record.duration_minutes or None,
        valid_for_days=course.valid_for_days or None,
        retired=record.retired,
        language=record.language or None,
        course_id=record.course_id or None,
        versions=sorted(catalog.members.get(key, ())),
        skills=list(record.skills),
        people=by_completions(state, [key])[0].people,
        mandatory_on=sorted(
            name for name, project in catalog.projects.items() if key in project.mandatory
        ),
        prerequisites=by_completions(state, course.prerequisites),
        before=most_counted(state, pairs[:, 2], pairs[:, 3 + INVERSE], _NEIGHBOURS),
        after=most_counted(state, pairs[:, 2], pairs[:, 3 + BIGRAM], _NEIGHBOURS),
        replacements=by_completions(
            state, [one for one in replacements if not catalog.training(one).retired]
        ),
        weeks=as_weeks(weeks, weekly.tolist()),
    )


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


def most_counted(state: State, trainings: Ints, people: Ints, limit: int) -> list[CountedTraining]:
    ids = state.vocabulary.trainings.ids
    order = np.lexsort((state.columns.id_rank[trainings], -people))[:limit]
    return [_counted(state, ids[trainings[at]], int(people[at])) for at in order if people[at]]


def recent_weeks(state: State) -> Ints:
    """The three years up to the latest event, as the contexts of `WEEKLY`."""
    last = state.clock // WEEK
    return np.arange(max(last - _WEEKS + 1, 1), last + 1)


def as_weeks(weeks: Ints, completions: list[int]) -> list[Week]:
    """From the first week that has a completion."""
    first = next((place for place, count in enumerate(completions) if count), len(completions))
    return [
        Week(start=to_datetime(week * WEEK).date(), completions=count)
        for week, count in zip(weeks.tolist()[first:], completions[first:], strict=True)
    ]
