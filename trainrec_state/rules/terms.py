"""The department's rules: what each audience must take, and what is promoted to it."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from trainrec_state.facts.details import Rule
from trainrec_state.facts.fact import DAY, Kind
from trainrec_state.facts.learner import Learner
from trainrec_state.rules.audiences import Allowed, Audiences, allowed_by, bits_of, member_since
from trainrec_state.store.state import State

RENEW_DAYS = 30
NEVER = 1 << 62


class Allowance(NamedTuple):
    """A rule's `due_days`, with each audience that it has had and when it took effect for them."""

    length: int
    audiences: list[tuple[int, Allowed]]


class Requirement(NamedTuple):
    """What all the rules that apply ask about one course."""

    course: int
    due_at: int = NEVER
    allowances: tuple[Allowance, ...] = ()
    renew_before: int = 0
    is_projects: bool = False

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


class Terms:
    """Of one revision of the catalogue. A mask has a bit for each rule, in the order of ids."""

    def __init__(self, state: State, validity: dict[int, int], retired: set[int]) -> None:
        self._catalog, self._vocabulary = state.catalog, state.vocabulary
        self._validity, self._retired = validity, retired
        named = sorted((name, one) for name, one in state.catalog.rules.items() if one.training_ids)
        self.ids, self.rules = [name for name, _ in named], [rule for _, rule in named]
        self.courses = [self._courses(rule) for rule in self.rules]
        self.audiences = Audiences([allowed_by(rule.audience) for rule in self.rules])
        self._requiring, self._promoting = self._with("require"), self._with("promote")
        self._of_rule = lru_cache(None)(self._requirements_of_rule)
        self._required = lru_cache(1 << 13)(self._combine)

    def in_force(self, now: int) -> int:
        return sum(
            1 << place
            for place, rule in enumerate(self.rules)
            if rule.starts_at <= now < (rule.ends_at or NEVER)
        )

    def required(self, matched: int, projects: tuple[int, ...]) -> list[Requirement]:
        """The latest project's first, and then the rules'. Nobody can take a retired course."""
        return self._required(matched & self._requiring, projects)

    def promoted(self, matched: int) -> list[int]:
        return [one for place in bits_of(matched & self._promoting) for one in self.courses[place]]

    def _combine(self, mask: int, projects: tuple[int, ...]) -> list[Requirement]:
        names, found = self._vocabulary.projects.ids, dict[int, Requirement]()
        for project in reversed(projects):
            for key in self._catalog.project(names[project]).mandatory:
                course = self._vocabulary.trainings.numbers[key]
                before = self._renew_before(course, None)
                found.setdefault(course, Requirement(course, NEVER, (), before, True))
        for place in bits_of(mask):
            for one in self._of_rule(place):
                if (held := found.setdefault(one.course, one)) is not one:
                    found[one.course] = held._replace(
                        due_at=min(held.due_at, one.due_at),
                        allowances=held.allowances + one.allowances,
                        renew_before=max(held.renew_before, one.renew_before),
                    )
        return [one for one in found.values() if one.course not in self._retired]

    def _requirements_of_rule(self, place: int) -> list[Requirement]:
        rule, found = self.rules[place], []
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
            found.append(Requirement(course, rule.due_at or NEVER, allowances, before))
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
