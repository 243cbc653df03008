"""Who lacks, or is about to lose, a training that is required of them."""

from collections import Counter
from datetime import datetime
from functools import partial
from operator import attrgetter
from typing import Literal

import numpy as np
from more_itertools import chunked
from pydantic import Field

from trainrec_state.audience import Audience
from trainrec_state.facts.fact import to_datetime
from trainrec_state.messages import Message
from trainrec_state.reports.duties import Owed, Status, owed_by
from trainrec_state.reports.people import EVERYONE, Who, chosen
from trainrec_state.reports.roster import Person, as_person
from trainrec_state.reports.slices import WHOLE, Sliced, each, in_slices
from trainrec_state.reports.sources import Sources
from trainrec_state.rules.audiences import Audiences, allowed_by
from trainrec_state.rules.problems import is_unknown

_LEARNERS_AT_ONCE = 1000
Order = Literal["name", "due_at"]
Wanted = Literal[Status, "overdue"]


class Obligation(Message):
    learner_id: str
    training_id: str = Field(description="Of a course, the training that the learner is offered.")
    status: Status
    due_at: datetime | None
    name: str | None
    email: str | None
    manager_id: str | None
    title: str


class Unmet(Message):
    total: int
    unmet: list[Obligation]


class CourseCompliance(Message):
    """`held`, `due_soon`, `missing` and `expired` add up to `required`."""

    training_id: str
    title: str
    unknown: bool = Field(description="Not in the catalogue and taken by nobody: likely mistyped.")
    required: int
    held: int
    due_soon: int
    missing: int
    expired: int
    overdue: int = Field(description="Expired, or missing past the due date.")


class ComplianceTotals(Message):
    """Each of `people` is in one of the next four, by the worst of their courses."""

    people: int
    nothing_required: int
    up_to_date: int = Field(description="They hold all that is required, even if not for long.")
    lacking: int = Field(description="They lack something, which is not overdue.")
    overdue: int
    trainings: list[CourseCompliance] = Field(description="The most lacked first.")


def compliance(
    sources: Sources, now: datetime | None = None, audience: Audience | None = None
) -> Sliced[list[Obligation]]:
    """All of them, in one pass over the store: for a single report a roster would not pay."""
    state, time, found = sources.state, sources.time(now), list[Obligation]()
    wanted = Audiences([allowed_by(audience or {})])
    present = (one for one in state.active_learners(time) if one.first_at)
    for some in chunked(filter(wanted.of, present) if audience else present, _LEARNERS_AT_ONCE):
        duties = owed_by(sources.recommender.eligibility(some, time), state.catalog)
        for learner, owed in zip(some, duties, strict=True):
            if owed:
                person = as_person(b"", learner)
                found += [as_obligation(sources, person, one) for one in owed]
        yield None
    return sorted(found, key=attrgetter("learner_id", "training_id"))


def unmet(
    sources: Sources,
    who: Who = EVERYONE,
    training_id: str | None = None,
    status: Wanted | None = None,
    order: Order = "name",
    page: slice = WHOLE,
    now: datetime | None = None,
) -> Sliced[Unmet]:
    time, course = sources.time(now), training_id and sources.training_number(training_id)
    people, owed, due_at = list[Person](), list[Owed](), list[int]()
    for some in in_slices((yield from chosen(sources, who, to_datetime(time)))):
        for person in some:
            for one in person.owed:
                if (not course or one.course == course) and (
                    one.due_at <= time if status == "overdue" else status in (None, one.status)
                ):
                    people.append(person)
                    owed.append(one)
                    due_at.append(one.due_at)
        yield None
    places = np.argsort(due_at, kind="stable") if order == "due_at" else np.arange(len(owed))
    rows = yield from each(
        lambda at: as_obligation(sources, people[at], owed[at]), places[page].tolist()
    )
    return Unmet(total=len(owed), unmet=rows)


def totals(
    sources: Sources,
    who: Who = EVERYONE,
    training_id: str | None = None,
    now: datetime | None = None,
) -> Sliced[ComplianceTotals]:
    """With a training, as if nothing else were required."""
    time, course = sources.time(now), training_id and sources.training_number(training_id)
    people = yield from chosen(sources, who, to_datetime(time), by_name=False)
    demands: Counter[tuple[int, ...]] = Counter()
    counts: Counter[tuple[int, str]] = Counter()
    worst = [0, 0, 0]
    for some in in_slices(people):
        demands.update([one.required for one in some])
        for person in some:
            level = 0
            for one in person.owed:
                if not course or one.course == course:
                    counts[one.course, one.status] += 1
                    if one.due_at <= time:
                        counts[one.course, "overdue"] += 1
                        level = 2
                    elif not level and one.status != "due_soon":
                        level = 1
            worst[level] += 1
        yield None
    required: Counter[int] = Counter()
    exempt = 0
    for courses, count in demands.items():
        asked = [one for one in courses if not course or one == course]
        required.update(dict.fromkeys(asked, count))
        exempt += 0 if asked else count
        yield None
    rows = yield from each(partial(_of_course, sources, required, counts), list(required))
    return ComplianceTotals(
        people=len(people),
        nothing_required=exempt,
        up_to_date=worst[0] - exempt,
        lacking=worst[1],
        overdue=worst[2],
        trainings=sorted(rows, key=lambda one: (-one.missing - one.expired, one.training_id)),
    )


def as_obligation(sources: Sources, person: Person, owed: Owed) -> Obligation:
    return Obligation(
        learner_id=person.id,
        training_id=owed.training_id,
        status=owed.status,
        due_at=owed.due,
        name=person.name,
        email=person.email,
        manager_id=person.manager_id,
        title=sources.state.catalog.title(owed.training_id),
    )


def _of_course(
    sources: Sources, required: Counter[int], counts: Counter[tuple[int, str]], course: int
) -> CourseCompliance:
    state, key = sources.state, sources.state.vocabulary.trainings.ids[course]
    unmet = {status: counts[course, status] for status in ("due_soon", "missing", "expired")}
    return CourseCompliance(
        training_id=state.catalog.some_training(key),
        title=state.catalog.title(key),
        unknown=is_unknown(state, key),
        required=required[course],
        held=required[course] - sum(unmet.values()),
        overdue=counts[course, "overdue"],
        **unmet,
    )
