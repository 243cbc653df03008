"""Everyone's name, traits and duties in memory, since the store can only look up whole ids."""

from array import array
from collections import Counter, OrderedDict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from operator import attrgetter
from sys import intern

import msgspec
from sortedcontainers import SortedList

from trainrec_state.audience import Audience
from trainrec_state.facts.fact import NEVER
from trainrec_state.facts.learner import Learner
from trainrec_state.outbox.recommender import Recommender
from trainrec_state.reports.demands import Demands
from trainrec_state.reports.duties import Owed, owed_by
from trainrec_state.reports.matching import folded, words_of
from trainrec_state.reports.slices import Sliced, in_slices
from trainrec_state.rules.audiences import allowed_by
from trainrec_state.rules.catalog_rules import Rules
from trainrec_state.store.state import State

# A batch has a fixed cost, so far behind, larger ones are worth their longer pauses.
_LEARNERS_AT_ONCE, _AT_ONCE_WHEN_BEHIND, _AT_ONCE_UNHURRIED = 64, 192, 1000
# Reading more than these again takes longer than a page may.
_MOST_IN_A_HURRY = 3000
_BY_NAME = attrgetter("text", "key")


class Person(msgspec.Struct, order=True, gc=False):
    """`text` is what search looks in. It starts with the name, so people sort by that."""

    text: str
    key: bytes
    id: str
    name: str | None
    email: str | None
    manager_id: str | None
    active: bool
    traits: tuple[str, ...]
    projects: tuple[int, ...]
    role: int
    # The numbers of the completed courses, as 32-bit integers.
    completed: bytes
    is_tested: bool
    latest_at: int
    required: tuple[int, ...] = ()
    owed: tuple[Owed, ...] = ()
    next_change: int = NEVER

    @property
    def courses(self) -> memoryview:
        return memoryview(self.completed).cast("i")


class Roster:
    """Call `update` before reading. It reads again only those whom events or time have changed."""

    def __init__(self, *, is_live: bool = True) -> None:
        """One that is not live serves a report or two, and nothing waits for it to pause."""
        self.people: dict[bytes, Person] = {}
        # The keys of the active people who have each trait.
        self.holders: dict[str, set[bytes]] = {}
        # The active people on each project, by its number; at 0, all of them.
        self.headcounts: Counter[int] = Counter()
        self._by_name: SortedList[Person] | None = SortedList() if is_live else None
        self._when_behind = _AT_ONCE_WHEN_BEHIND if is_live else _AT_ONCE_UNHURRIED
        self._written: set[bytes] | None = None
        self._unlisted = list(range(256))
        # In order of waiting, so that changes of rules in a row starve nobody.
        self._outdated: OrderedDict[bytes, None] = OrderedDict()
        self.now, self._next_change, self._rules_mark = 0, NEVER, (-1, 0)
        self._demands: Demands | None = None
        self._requirements: dict[tuple[int, ...], tuple[int, ...]] = {}

    @property
    def is_started(self) -> bool:
        return self._written is not None

    @property
    def behind(self) -> int:
        """How many people must be read again, if that is too many for a hurry."""
        return len(self._outdated) if len(self._outdated) > _MOST_IN_A_HURRY else 0

    def update(
        self, state: State, recommender: Recommender, now: int | None, *, is_hurried: bool = False
    ) -> Sliced[None]:
        """Updates that run side by side share the work. One in a hurry leaves much work undone."""
        if self._written is None:
            self._written = state.learners.watch()
        self._follow_time(max(self.now, state.clock) if now is None else now)
        self._follow_rules(state, recommender.rules)
        self._outdated |= dict.fromkeys(self._written)
        self._written.clear()
        while self._unlisted:
            self._outdated |= dict.fromkeys(state.learners.keys(bytes([self._unlisted.pop()])))
            yield None
        while self._outdated and not (is_hurried and self.behind):
            self._follow_rules(state, recommender.rules)
            count = self._when_behind if self.behind else _LEARNERS_AT_ONCE
            keys = list(islice(self._outdated, count))
            self._read(state, recommender, keys)
            for key in keys:
                del self._outdated[key]
            yield None

    def forget(self, key: bytes) -> None:
        """At once, however far behind the rest is."""
        self._replace(key, None)
        if self._written is not None:
            self._written.add(key)

    def in_audience(self, audience: Mapping[str, Sequence[str]]) -> set[bytes]:
        """Of an audience that has a key."""
        return set.intersection(
            *(
                set().union(*(self.holders.get(trait, ()) for trait in allowed))
                for allowed in allowed_by(audience)
            )
        )

    def reach(self, audience: Mapping[str, Sequence[str]]) -> int:
        return len(self.in_audience(audience)) if audience else self.headcounts[0]

    def select(
        self,
        text: str = "",
        audience: Audience | None = None,
        *,
        leavers: bool = False,
        by_name: bool = True,
    ) -> Sliced[list[Person]]:
        """A leaver is in no audience. Not by name, people come as they lie in memory: faster."""
        keys, words, found = self.in_audience(audience) if audience else None, words_of(text), []
        is_few = keys is not None and len(keys) < len(self.people) // 20
        if is_few:
            among = sorted(self.people[key] for key in keys or ())
        elif by_name:
            among = list(self._by_name or sorted(self.people.values(), key=_BY_NAME))
        else:
            among = list(self.people.values())
        for some in in_slices(among):
            if keys is not None:
                some = [one for one in some if one.key in keys]
            for word in words:
                some = [one for one in some if word in one.text]
            found += some if leavers else [one for one in some if one.active]
            yield None
        return found

    def _follow_time(self, now: int) -> None:
        if now < self.now:
            self._outdated |= dict.fromkeys(self.people)
        elif now >= self._next_change:
            timed = [one for one in self.people.values() if one.next_change != NEVER]
            self._outdated |= {one.key: None for one in timed if one.next_change <= now}
            ahead = (one.next_change for one in timed if one.next_change > now)
            self._next_change = min(ahead, default=NEVER)
        self.now = now

    def _follow_rules(self, state: State, rules: Rules) -> None:
        if (mark := (rules.revision, rules.last_turn(self.now))) == self._rules_mark:
            return
        old, self._demands = self._demands, Demands(state.catalog, rules.terms, self.now)
        self._rules_mark = mark
        self._requirements.clear()
        concerned = self._demands.concerned_since(old) if old else []
        for keys in map(self.in_audience, concerned) if all(concerned) else [self.people]:
            self._outdated |= dict.fromkeys(keys)

    def _read(self, state: State, recommender: Recommender, keys: list[bytes]) -> None:
        present = {}
        for key, stored in zip(keys, state.learners.get_many(keys), strict=True):
            # An id with nothing but retractions is nobody: it has no first event.
            if stored and stored.first_at:
                present[key] = state.as_of(stored, self.now)
            else:
                self._replace(key, None)
        eligibility = recommender.eligibility(list(present.values()), self.now)
        terms, in_force = eligibility.rules.terms, eligibility.offers.in_force
        for (key, learner), next_change, owed in zip(
            present.items(),
            eligibility.obligations.next_change.tolist(),
            owed_by(eligibility, state.catalog),
            strict=True,
        ):
            person = as_person(key, learner)
            person.next_change = next_change
            self._next_change = min(self._next_change, person.next_change)
            if learner.active:
                asked = terms.required(in_force & terms.audiences.of(person), person.projects)
                required = tuple([one.course for one in asked])
                person.required = self._requirements.setdefault(required, required)
                person.owed = owed
            self._replace(key, person)

    def _replace(self, key: bytes, new: Person | None) -> None:
        old = self.people.get(key)
        if old and new and _place(old) == _place(new):
            for name in Person.__struct_fields__:
                setattr(old, name, getattr(new, name))
            return
        if old:
            del self.people[key]
            if self._by_name is not None:
                self._by_name.remove(old)
            for trait in old.traits:
                self.holders[trait].remove(key)
                if not self.holders[trait]:
                    del self.holders[trait]
            self.headcounts.subtract(_counted_under(old))
        if new:
            self.people[key] = new
            if self._by_name is not None:
                self._by_name.add(new)
            for trait in new.traits:
                self.holders.setdefault(trait, set()).add(key)
            for project in _counted_under(new):
                self.headcounts[project] += 1


def as_person(key: bytes, learner: Learner) -> Person:
    profile = learner.mentioned | learner.stated
    name, email, manager_id = profile.get("name"), profile.get("email"), profile.get("manager_id")
    return Person(
        "\n".join(map(folded, filter(None, (name, learner.id, email)))),
        key,
        learner.id,
        name,
        email,
        manager_id,
        learner.active,
        tuple(map(intern, learner.traits)) if learner.active else (),
        learner.projects,
        learner.role,
        array("i", learner.trainings()).tobytes(),
        learner.answers > 0,
        learner.latest.at if learner.latest else 0,
    )


def _place(person: Person) -> tuple[object, ...]:
    """All that the roster's order and indexes depend on."""
    return person.text, person.active, person.traits, person.projects


def _counted_under(person: Person) -> Iterable[int]:
    return (0, *person.projects) if person.active else ()
