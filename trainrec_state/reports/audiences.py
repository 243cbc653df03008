"""Writing an audience: the values that people have, and how many people it would reach."""

import heapq
from datetime import datetime
from functools import partial
from itertools import islice

from pydantic import Field

from trainrec_state.audience import Audience
from trainrec_state.facts.spelling import caseless
from trainrec_state.messages import Message
from trainrec_state.reports.matching import folded, words_of
from trainrec_state.reports.people import Who, chosen, manager_names, person_known_as
from trainrec_state.reports.roster import Roster
from trainrec_state.reports.slices import WHOLE, Sliced, each, in_slices
from trainrec_state.reports.sources import Sources

_MANAGER = "manager_id"


class Reach(Message):
    audience: Audience = Field(description="As it was understood.")
    managers: dict[str, str] = Field(description="The name for each of its `manager_id` values.")
    people: int = Field(description="The active learners who are in it now.")
    everyone: int
    completed: int | None = Field(description="How many of `people` ever completed the course.")


class Trait(Message):
    key: str
    value: str
    name: str | None = Field(description="The manager's, where the value stands for one.")
    people: int


class FoundTraits(Message):
    total: int
    traits: list[Trait] = Field(description="The commonest first.")


def reach(
    sources: Sources,
    audience: Audience,
    training_id: str | None = None,
    now: datetime | None = None,
) -> Sliced[Reach]:
    people = yield from chosen(sources, Who(audience=audience), now, by_name=False)
    completed = 0
    if course := training_id and sources.training_number(training_id):
        for some in in_slices(people):
            completed += sum(course in one.courses for one in some)
            yield None
    return Reach(
        audience=audience,
        managers=manager_names(sources, audience),
        people=len(people),
        everyone=sources.roster.headcounts[0],
        completed=completed if course else None,
    )


def find_traits(
    sources: Sources, text: str = "", page: slice = WHOLE, now: datetime | None = None
) -> Sliced[FoundTraits]:
    """By parts of a key and a value, or by three letters or more of a manager's name."""
    roster = yield from sources.updated_roster(now)
    words, sizes = words_of(text), dict[str, int]()
    for some in in_slices(list(roster.holders.items())):
        sizes |= {one: len(keys) for one, keys in some if all(map(folded(one).__contains__, words))}
        yield None
    is_long_enough = bool(words) and (len(words[0]) > 2 or not words[0].isascii())
    for people in in_slices((yield from roster.select(text)) if is_long_enough else []):
        own = (f"{_MANAGER}={caseless(name)}" for x in people for name in (x.id, x.email) if name)
        sizes |= {one: len(roster.holders[one]) for one in own if one in roster.holders}
        yield None
    ranked = heapq.nsmallest(page.stop or len(sizes), sizes, key=lambda one: (-sizes[one], one))
    rows = yield from each(partial(_as_trait, sources, roster), ranked[page])
    return FoundTraits(total=len(sizes), traits=[one for one in rows if one.people])


def _as_trait(sources: Sources, roster: Roster, trait: str) -> Trait:
    """Audiences ignore letter case, so the spelling is that of someone who has the trait."""
    (key, _, value), holders = trait.partition("="), roster.holders.get(trait, set())
    vocabulary = sources.state.vocabulary
    for learner in filter(None, sources.state.learners.get_many(islice(holders, 1))):
        spellings = [
            *(learner.mentioned | learner.stated).values(),
            *(vocabulary.projects.ids[one] for one in learner.projects),
            vocabulary.roles.ids[learner.role],
        ]
        value = next((one for one in spellings if caseless(one) == value), value)
    manager = person_known_as(sources, value) if key == _MANAGER else None
    return Trait(key=key, value=value, name=manager and manager.name, people=len(holders))
