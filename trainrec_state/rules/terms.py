"""The department's rules: what each audience must take, and what is promoted to it."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import msgspec
import numpy as np

from trainrec_state.facts.details import Rule
from trainrec_state.facts.fact import DAY, NEVER, Kind
from trainrec_state.facts.learner import Learner
from trainrec_state.numeric.arrays import Ints
from trainrec_state.rules.audiences import Allowed, Audiences, allowed_by, bits_of, member_since
from trainrec_state.store.state import State

RENEW_DAYS = 30
_CACHED = 1 << 15


class Allowance(NamedTuple):
    """A rule's `due_days`, with each audience that it has had and when it took effect for them."""

    length: int
    audiences: list[tuple[int, Allowed]]


class Requirement(msgspec.Struct, frozen=True, gc=False):
    """What all the rules that apply ask about one course."""

    course: int
    due_at: int = NEVER
    allowances: tuple[Allowance, ...] = ()
    renew_before: int = 0
    is_projects: bool = False

    def with_rule(self, other: "Requirement") -> "Requirement":
        return Requirement(
            self.course,
            min(self.due_at, other.due_at),
            self.allowances + other.allowances,
            max(self.renew_before, other.renew_before),
            self.is_projects,
        )

    def first_due(self, learner: Learner) -> int:
        due_at = self.due_at
        for length, audiences in self.allowances:
            for start, allowed in audiences:
                if (
                    start + length < due_at
                    and (since := member_since(allowed, learner)) is not None
                ):
                    due_at = min(due_at, max(start, since) + length)
        return due_at


class Asked(NamedTuple):
    """What the rules ask of some learners. Each one's lines run from their first to the next's."""

    first_required: Ints
    # A course, its `due_at`, `renew_before` and `is_projects`, and where it has allowances its
    # place among the owner's `requirements`, or else -1.
    required: Ints
    first_promoted: Ints
    promoted: Ints
    requirements: Sequence[list[Requirement]]


class Terms:
    """Of one revision of the catalogue. A mask has a bit for each rule, in the order of ids."""

    def __init__(self, state: State, validity: dict[int, int], retired: set[int]) -> None:
        self._catalog, self._vocabulary = state.catalog, state.vocabulary
        self._validity, self._retired = validity, retired
        named = sorted((name, one) for name, one in state.catalog.rules.items() if one.training_ids)
        self.ids, self.rules = [name for name, _ in named], [rule for _, rule in named]
        self.courses = [self._courses(rule) for rule in self.rules]
        self.audiences = Audiences([allowed_by(rule.audience) for rule in self.rules])
        self._requiring = self._with("require")
        self._asking = self._requiring | self._with("promote")
        self._of_rule = {place: self._asked_by_rule(place) for place in bits_of(self._requiring)}
        # Many projects ask the same, so their learners share what is worked out.
        self._mandatory = lru_cache(_CACHED)(self._named_by)
        self._asked = lru_cache(_CACHED)(self._pack)

    def in_force(self, now: int) -> int:
        return sum(
            1 << place
            for place, rule in enumerate(self.rules)
            if rule.starts_at <= now < (rule.ends_at or NEVER)
        )

    def required(self, matched: int, projects: tuple[int, ...]) -> list[Requirement]:
        """The latest project's first, and then the rules'. Nobody can take a retired course."""
        return self._asked(matched & self._asking, self._mandatory(projects))[0]

    def asked(self, matched: Sequence[int], projects: Iterable[tuple[int, ...]]) -> Asked:
        """Of learners who are in these rules' audiences, and on these projects."""
        masks, named = map(self._asking.__and__, matched), map(self._mandatory, projects)
        found = list(map(self._asked, masks, named))
        requirements, required, promoted = zip(*found, strict=True) if found else ((), (), ())
        return Asked(*_unpacked(required, 5), *_unpacked(promoted, 1), requirements)

    def _named_by(self, projects: tuple[int, ...]) -> tuple[int, ...]:
        """The courses that they make mandatory, the latest project's first."""
        ids, numbers = self._vocabulary.projects.ids, self._vocabulary.trainings.numbers
        own = (self._catalog.project(ids[project]).mandatory for project in reversed(projects))
        courses = dict.fromkeys(numbers[key] for keys in own for key in keys)
        return tuple(course for course in courses if course not in self._retired)

    def _pack(
        self, mask: int, mandatory: tuple[int, ...]
    ) -> tuple[list[Requirement], bytes, bytes]:
        required = self._combine(mask & self._requiring, mandatory)
        lines = [
            (
                one.course,
                one.due_at,
                one.renew_before,
                one.is_projects,
                at if one.allowances else -1,
            )
            for at, one in enumerate(required)
        ]
        promoted = [one for at in bits_of(mask & ~self._requiring) for one in self.courses[at]]
        return required, np.array(lines, np.int64).tobytes(), np.array(promoted, np.int64).tobytes()

    def _combine(self, mask: int, mandatory: tuple[int, ...]) -> list[Requirement]:
        found = {
            course: Requirement(course, NEVER, (), self._renew_before(course, None), True)
            for course in mandatory
        }
        for asked in map(self._of_rule.__getitem__, bits_of(mask)):
            if found.keys().isdisjoint(asked):
                found |= asked
            else:
                for course, one in asked.items():
                    found[course] = found[course].with_rule(one) if course in found else one
        return list(found.values())

    def _asked_by_rule(self, place: int) -> dict[int, Requirement]:
        rule, found = self.rules[place], {}
        upserts = (
            self._catalog.facts_of(Kind.RULE, self.ids[place]) if rule.due_days is not None else ()
        )
        earlier = [
            (rule.starts_at or fact.at, allowed_by(own.audience), set(self._courses(own)))
            for fact in reversed(upserts)
            if (own := fact.read(Rule)).effect == "require"
        ]
        for course in self.courses[place]:
            audiences = [
                (start, allowed) for start, allowed, courses in earlier if course in courses
            ]
            allowances = (Allowance(int((rule.due_days or 0) * DAY), audiences),) if earlier else ()
            before = self._renew_before(course, rule.renew_days)
            if course not in self._retired:
                found[course] = Requirement(course, rule.due_at or NEVER, allowances, before)
        return found

    def _renew_before(self, course: int, days: float | None) -> int:
        """Never so early that a course would be due again as soon as it is finished."""
        wanted, validity = (
            int((RENEW_DAYS if days is None else days) * DAY),
            self._validity.get(course, 0),
        )
        return wanted if wanted < validity else validity // 2

    def _courses(self, rule: Rule) -> list[int]:
        return list(dict.fromkeys(map(self._vocabulary.course, rule.training_ids)))

    def _with(self, effect: str) -> int:
        return as_mask(place for place, rule in enumerate(self.rules) if rule.effect == effect)


def as_mask(places: Iterable[int]) -> int:
    return sum(1 << place for place in places)


def _unpacked(each: Sequence[bytes], width: int) -> tuple[Ints, Ints]:
    firsts = np.fromiter(accumulate(map(len, each), initial=0), np.int64, len(each) + 1)
    return firsts // (8 * width), np.frombuffer(b"".join(each), np.int64).reshape(-1, width)
