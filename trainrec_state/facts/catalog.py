"""The catalogue: trainings, projects, questions, rules and experiments, as upserts leave them.

The engine counts and recommends courses. `versions` has each training's own record, and
everywhere else a "training" is a whole course, under its key: the `course_id`, or its only id.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from msgspec.structs import replace

from trainrec_state.facts.details import Experiment, Project, Question, Rule, Training
from trainrec_state.facts.fact import Fact, Kind, as_details
from trainrec_state.facts.named_skills import NamedSkills
from trainrec_state.facts.spelling import canonical_id, caseless
from trainrec_state.facts.tagging import Tagger
from trainrec_state.facts.upserts import merge_upserts, precedence, record_of

UNLISTED_TRAINING = Training()
UNLISTED_PROJECT = Project()
_TRAINING, _PROJECT = Kind.TRAINING, Kind.PROJECT
# Fields whose change cannot make a list break a rule.
_DESCRIPTIVE = {"title", "url", "description", "group", "level", "channel", "skills"}
_DESCRIPTIVE |= {"duration_minutes", "source"}


@dataclass
class CatalogChanges:
    # The records whose upserts must be saved, and how many of them now say something else.
    touched: list[tuple[Kind, str]] = field(default_factory=list)
    count: int = 0
    courses: set[str] = field(default_factory=set)
    # The courses that a training has left.
    split: set[str] = field(default_factory=set)
    rules_changed_at: int | None = None


class Catalog:
    """`revision` rises whenever a record's content changes, so that caches can follow it."""

    def __init__(self, tagger: Tagger | None = None) -> None:
        self.tagger = tagger or Tagger.load()
        self._upserts: dict[tuple[Kind, str], list[Fact]] = {}
        # Each training's first upsert, which dates it even when it no longer counts.
        self._listings: dict[tuple[Kind, str], Fact] = {}
        self._records: dict[Kind, dict[str, Any]] = defaultdict(dict)
        self.versions: dict[str, Training] = self._records[Kind.TRAINING]
        self.projects: dict[str, Project] = self._records[Kind.PROJECT]
        self.questions: dict[str, Question] = self._records[Kind.QUESTION]
        self.rules: dict[str, Rule] = self._records[Kind.RULE]
        self.experiments: dict[str, Experiment] = self._records[Kind.EXPERIMENT]
        # The course of each training that has a `course_id`, and each course's trainings.
        self.courses: dict[str, str] = {}
        self.members: dict[str, set[str]] = {}
        self.trainings: dict[str, Training] = {}
        self._skill_names: dict[str, tuple[bool, str]] = {}
        self.named_skills = NamedSkills()
        self.revision = 0

    def upsert(self, facts: Iterable[Fact]) -> CatalogChanges:
        changes, arrivals = CatalogChanges(), defaultdict(list)
        for fact in facts:
            arrivals[fact.kind, canonical_id(fact.object_id)].append(fact)
        for key, own in arrivals.items():
            held = self._upserts.get(key, [])
            kept, content = merge_upserts([*held, *own])
            listing = self._listings.get(key)
            if key[0] is Kind.TRAINING:
                self._listings[key] = _earliest([listing, *own] if listing else own)
            if kept == held and listing == self._listings.get(key):
                continue
            self.revision += listing != self._listings.get(key)
            self._upserts[key], before = kept, merge_upserts(held)[1] if held else None
            changes.touched.append(key)
            differing = {
                n for n in {*content, *(before or ())} if content.get(n) != (before or {}).get(n)
            }
            is_new = before is None or key[0] is Kind.EXPERIMENT
            if is_new or (key[0] is Kind.RULE and _firsts(kept) != _firsts(held)):
                differing.add("terms")
            if differing:
                self._read(*key, changes)
                changes.count += differing != {"source"}
            if differing - _DESCRIPTIVE and key[0] is not Kind.QUESTION:
                changes.rules_changed_at = max(kept[0].at, changes.rules_changed_at or 0)
        self._pool(changes)
        return changes

    def restore(self, records: Iterable[list[Fact]]) -> None:
        """Fill an empty catalogue from each record's `stored_facts`."""
        changes, projects = CatalogChanges(), []
        for own in records:
            kind, record_id = key = own[0].kind, canonical_id(own[0].object_id)
            self._upserts[key] = own if len(own) == 1 else merge_upserts(own)[0]
            if kind is _TRAINING:
                self._listings[key] = _earliest(own)
            if kind is _PROJECT:
                projects.append(record_id)
            else:
                self._read(kind, record_id, changes)
        self._pool(changes)
        for record_id in projects:  # Last, since they name courses.
            self._read(_PROJECT, record_id, changes)

    def retag(self, tagger: Tagger) -> CatalogChanges:
        self.tagger, changes = tagger, CatalogChanges()
        for training_id in self.versions:
            self._read(Kind.TRAINING, training_id, changes)
        self._pool(changes)
        return changes

    def facts_of(self, kind: Kind, record_id: str) -> list[Fact]:
        """The upserts that still count, the latest first."""
        return self._upserts.get((kind, record_id), [])

    def facts(self) -> Iterator[Fact]:
        return chain.from_iterable(self.stored_facts(*key) for key in sorted(self._upserts))

    def stored_facts(self, kind: Kind, record_id: str) -> list[Fact]:
        kept, listing = self.facts_of(kind, record_id), self._listings.get((kind, record_id))
        return kept if listing is None or listing in kept else [*kept, listing]

    def contents(self) -> Iterator[tuple[tuple[Kind, str], str]]:
        for key in sorted(self._upserts):
            yield key, as_details(merge_upserts(self._upserts[key])[1] | {"source": None})

    def course_of(self, training_id: str) -> str:
        training_id = canonical_id(training_id)
        return self.courses.get(training_id, training_id)

    def training(self, key: str) -> Training:
        """A course, by its key or by the id of one of its trainings."""
        return self.trainings.get(key) or self.trainings.get(self.course_of(key), UNLISTED_TRAINING)

    def version(self, training_id: str) -> Training:
        return self.versions.get(training_id) or self.training(training_id)

    def some_training(self, name: str) -> str:
        """The name itself if it is a training's id, or else one that stands for that course."""
        if name in self.versions or not (members := self.members.get(name)):
            return name
        return min(members, key=lambda one: (self.versions[one].retired, one))

    def project(self, project_id: str) -> Project:
        return self.projects.get(project_id, UNLISTED_PROJECT)

    def title(self, training_id: str) -> str:
        return self.version(training_id).title or training_id

    def published_at(self, key: str) -> int:
        """When a course was first listed or on offer. A new version does not make it new."""
        return min(
            self.versions[one].available_from or self._listings[_TRAINING, one].at
            for one in self.members[key]
        )

    def stage(self, training_id: str) -> int:
        """1 for a basic training, 2 for an intermediate one, 3 for an advanced one, else 0."""
        return self.tagger.stage(self.training(training_id).level)

    def skill(self, name: str) -> str:
        """The one spelling of a skill: the catalogue's, or else that of the answers."""
        return self._skill_names.get(caseless(name), (True, name))[1]

    def question_skills(self, question_id: str, named: tuple[str, ...] = ()) -> tuple[str, ...]:
        """The catalogue's, or else those that this answer names, or else those of other answers."""
        listed = self.questions.get(question_id)
        return (listed and listed.skills) or named or self.named_skills.of(question_id)

    def know_skills(self, names: Iterable[str], *, is_from_answers: bool = False) -> None:
        for name in names:
            held = self._skill_names.get(key := caseless(name))
            if held is None or (is_from_answers, name) < held:
                self._skill_names[key] = is_from_answers, name
                self.revision += held is not None and held[1] != name

    def _read(self, kind: Kind, record_id: str, changes: CatalogChanges) -> None:
        self.revision += 1
        record = record_of(self._upserts[kind, record_id])
        self.know_skills(getattr(record, "skills", ()))
        if kind is _PROJECT:
            groups = tuple(map(canonical_id, record.groups))
            record = replace(record, groups=groups, mandatory=self._as_courses(record.mandatory))
        elif kind is _TRAINING:
            group = canonical_id(record.group) or self.tagger.group(canonical_id(record.title))
            level = record.level or self.tagger.level(canonical_id(record.title))
            if group != record.group or level != record.level:
                record = replace(record, group=group, level=level)
            if group and not record.skills:
                self.know_skills([group])
            was, course = self.course_of(record_id), canonical_id(record.course_id) or record_id
            self.members.setdefault(course, set()).add(record_id)
            changes.courses.add(course)
            if was != course:
                self.members.get(was, set()).discard(record_id)
                changes.courses.add(was)
                self.courses[record_id] = course
                changes.split.add(was)
        self._records[kind][record_id] = record

    def _pool(self, changes: CatalogChanges) -> None:
        if changes.split:  # Any list of ids may name a training that has moved.
            changes.courses |= {key for key, one in self.trainings.items() if one.prerequisites}
            for project_id in self.projects:
                self._read(Kind.PROJECT, project_id, changes)
        for key in changes.courses:
            if self.members.get(key):
                self.trainings[key] = self._course(key)
            else:
                self.trainings.pop(key, None)

    def _course(self, key: str) -> Training:
        """Retired trainings speak for a course only if it has no others."""
        members = self.members[key]
        if len(members) == 1:
            only = self.versions[min(members)]
            needed = () if only.retired else self._as_courses(only.prerequisites)
            return only if needed == only.prerequisites else replace(only, prerequisites=needed)
        every = [self.versions[one] for one in sorted(members, key=lambda one: (one != key, one))]
        current = [one for one in every if not one.retired] or every
        # A retired course needs nothing: a cycle through it would cancel live prerequisites.
        stated = (one.prerequisites for one in current if not one.retired)
        needed = self._as_courses(chain.from_iterable(stated))
        lasting = [one.valid_for_days for one in current if one.valid_for_days]
        lasting = lasting or [one.valid_for_days for one in every if one.valid_for_days]
        described: dict[str, Any] = {
            name: next((value for one in current + every if (value := getattr(one, name))), "")
            for name in ("title", "group", "level", "channel")
        }
        return replace(
            current[0],
            **described,
            skills=tuple(dict.fromkeys(chain.from_iterable(one.skills for one in current))),
            # A new version may well name the old one.
            prerequisites=tuple(one for one in needed if one != key),
            valid_for_days=min(lasting, default=0.0),
        )

    def _as_courses(self, training_ids: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(self.course_of, training_ids)))


def _earliest(upserts: list[Fact]) -> Fact:
    return upserts[0] if len(upserts) == 1 else min(upserts, key=precedence)


def _firsts(upserts: list[Fact]) -> dict[str, int]:
    return {fact.details: fact.at for fact in upserts}
