"""People by name, audience or manager."""

from datetime import datetime
from functools import partial
from typing import NamedTuple

from pydantic import Field

from trainrec_state.audience import Audience
from trainrec_state.errors import NotFound
from trainrec_state.facts.fact import learner_key, to_datetime
from trainrec_state.messages import Message
from trainrec_state.reports.matching import folded
from trainrec_state.reports.roster import Person, as_person
from trainrec_state.reports.slices import WHOLE, Sliced, each, in_slices
from trainrec_state.reports.sources import Sources


class Who(NamedTuple):
    """All that is given must hold. `text` is parts of a name, an address or an id."""

    text: str = ""
    audience: Audience | None = None
    manager_id: str | None = None


EVERYONE = Who()


class Named(Message):
    learner_id: str
    name: str | None
    email: str | None


class FoundLearner(Named):
    active: bool
    manager_id: str | None
    manager: Named | None = Field(description="None if no events are held for the manager.")
    project_id: str | None
    role: str | None
    completions: int
    lacking: int = Field(description="Required courses that are missing or have expired.")
    next_due_at: datetime | None = Field(description="The earliest of all their due dates.")
    latest_at: datetime


class FoundLearners(Message):
    total: int
    learners: list[FoundLearner]


def find_learners(
    sources: Sources,
    who: Who = EVERYONE,
    page: slice = WHOLE,
    now: datetime | None = None,
    alias_of: str = "",
) -> Sliced[FoundLearners]:
    """By name. A search also finds leavers, and puts what starts with its text first.

    `alias_of` is the learner, if any, for whom the text is another name.
    """
    found = yield from chosen(sources, who, now, leavers=bool(who.text))
    if who.text:
        start, first, rest = f"\n{folded(who.text)}", list[Person](), list[Person]()
        exact = person_known_as(sources, alias_of or who.text) if who == Who(who.text) else None
        for some in in_slices(found):
            for one in some:
                if not (exact and one.key == exact.key):
                    (first if start in f"\n{one.text}" else rest).append(one)
            yield None
        found = [*filter(None, [exact]), *first, *rest]
    rows = yield from each(partial(as_found, sources), found[page])
    return FoundLearners(total=len(found), learners=rows)


def chosen(
    sources: Sources, who: Who, now: datetime | None, *, leavers: bool = False, by_name: bool = True
) -> Sliced[list[Person]]:
    roster = yield from sources.updated_roster(now)
    if who.manager_id is None:
        return (yield from roster.select(who.text, who.audience, leavers=leavers, by_name=by_name))
    # HR exports name a manager by id or by address.
    manager = person_known_as(sources, who.manager_id)
    names = [who.manager_id, *filter(None, (manager.id, manager.email) if manager else ())]
    team = yield from roster.select(who.text, {"manager_id": names})
    keys = roster.in_audience(who.audience) if who.audience else None
    return [one for one in team if keys is None or one.key in keys]


def person_known_as(sources: Sources, name: str) -> Person | None:
    """By id or address. The store is asked too, since it is never behind."""
    if person := sources.roster.people.get(learner_key(name)):
        return person
    try:
        learner = sources.state.find(name)
    except NotFound:
        return None
    if learner is None or not learner.first_at:
        return None
    key = learner_key(learner.id)
    return sources.roster.people.get(key) or as_person(key, learner)


def manager_of(sources: Sources, person: Person) -> Named | None:
    if person.manager_id and (manager := person_known_as(sources, person.manager_id)):
        return Named(learner_id=manager.id, name=manager.name, email=manager.email)
    return None


def manager_names(sources: Sources, audience: Audience) -> dict[str, str]:
    """Of the managers that an audience names by id or address."""
    managers = {one: person_known_as(sources, one) for one in audience.get("manager_id", ())}
    return {named: one.name for named, one in managers.items() if one and one.name}


def as_found(sources: Sources, person: Person) -> FoundLearner:
    vocabulary = sources.state.vocabulary
    return FoundLearner(
        learner_id=person.id,
        name=person.name,
        email=person.email,
        active=person.active,
        manager_id=person.manager_id,
        manager=manager_of(sources, person),
        project_id=vocabulary.projects.ids[person.projects[-1]] if person.projects else None,
        role=vocabulary.roles.ids[person.role] or None,
        completions=len(person.courses),
        lacking=sum(one.status != "due_soon" for one in person.owed),
        next_due_at=person.owed[0].due if person.owed else None,
        latest_at=to_datetime(person.latest_at),
    )
