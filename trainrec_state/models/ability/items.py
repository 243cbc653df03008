"""Questions and trainings by number, with the skills of each. No model has a say in this."""

from functools import cache, cached_property
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from more_itertools import unique_everseen

from trainrec_state.facts.attempts import read_subject
from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.histories import expand
from trainrec_state.facts.vocabulary import Names, Vocabulary
from trainrec_state.numeric.arrays import Ints
from trainrec_state.numeric.growing import Growing

GENERAL = ""
# Every answer or view costs work for each skill of its item, so only the first so many count.
MAX_SKILLS = 100
_MAX_PREREQUISITE_SKILLS = 8
# Columns of `Items.table`. An item has a slot for general ability, and then one for each skill.
# QUESTION is a number in `question_ids`, and COURSE one in the vocabulary; the other is 0.
FIRST_SLOT, SLOTS, TAUGHT, STAGE, QUESTION, COURSE, _WIDTH = range(7)


class Item(msgspec.Struct, frozen=True, gc=False):
    """A question, or a training, which teaches the first `taught` skills and needs the rest."""

    id: str
    is_question: bool
    skills: tuple[str, ...]
    taught: int = 0

    @property
    def studied(self) -> tuple[str, ...]:
        """The skills that it tests or teaches."""
        return self.skills if self.is_question else self.skills[: self.taught]


def taught_skills(catalog: Catalog, training_id: str) -> tuple[str, ...]:
    """Where the catalogue lists no skills, the training's group stands in as one."""
    training = catalog.training(training_id)
    if training.skills:
        return tuple(dict.fromkeys(map(catalog.skill, training.skills[:MAX_SKILLS])))
    return (catalog.skill(training.group),) if training.group else ()


def link_number(item: Any, skill: Any) -> Any:
    """Of numbers or of arrays."""
    return item << 32 | skill


class Items:
    """Valid for one revision of the catalogue. Items and skills are numbered as they are met."""

    def __init__(self, catalog: Catalog, vocabulary: Vocabulary) -> None:
        self.catalog, self.vocabulary, self.revision = catalog, vocabulary, catalog.revision
        self.skills, self.question_ids = Names(), Names()
        self.all: list[Item] = []
        self._questions: dict[tuple[str, tuple[str, ...]], int] = {}
        self._trainings: dict[str, int] = {}
        self._spellings: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._table, self._skill_of_slot = Growing(np.int64, _WIDTH), Growing(np.int64)
        self._of_course, self._of_subject = Growing(np.int64), Growing(np.int64)
        self._named_revision = catalog.named_skills.revision
        # The numbers for a fitted model's keys, most of which the next model has too.
        self.fitted_question = cache(lambda key: self._question(key[0], key[1:]))
        self.fitted_training = cache(self._still_a_course)
        self.fitted_link = cache(
            lambda key: link_number(self.fitted_training(key[0]), self.skill(key[1]))
        )
        self.training("")  # So that 0 is no real item's number.

    @property
    def table(self) -> Ints:
        self._tabulate()
        return self._table.rows

    @property
    def skill_of_slot(self) -> Ints:
        self._tabulate()
        return self._skill_of_slot.rows

    @property
    def of_course(self) -> Ints:
        """The item of each course in the vocabulary."""
        if new := self.vocabulary.trainings.ids[len(self._of_course) :]:
            numbers = list(map(self.training, new))
            self._of_course.extend(len(new))[:] = numbers
        return self._of_course.rows

    @cached_property
    def listed_questions(self) -> dict[str, int]:
        """The items of those whose skills the catalogue gives, which no answer can change."""
        listed = self.catalog.questions
        return {name: self.question(name) for name in sorted(listed) if listed[name].skills}

    def of_subjects(self, subjects: Ints) -> Ints:
        """The item that each attempt was of."""
        names, revision = self.vocabulary.subjects.ids, self.catalog.named_skills.revision
        known: Ints = self._of_subject.at_least(len(names))
        if self._named_revision != revision:
            self._named_revision, known[:] = revision, 0
        found = known.take(subjects)
        if found.all():
            return found
        for subject in np.unique(subjects[found == 0]).tolist():
            is_question, name, named = read_subject(names[subject])
            known[subject] = self.question(name, named) if is_question else self.training(name)
        return known.take(subjects)

    def slots(self, items: Ints) -> tuple[Ints, Ints, Ints]:
        """The slots of these items in a row: whose each is, its place there, and its number."""
        table = self.table[items]
        owners, slots = expand(table[:, FIRST_SLOT], table[:, SLOTS])
        return owners, slots - table[:, FIRST_SLOT][owners], slots

    def skill(self, name: str) -> int:
        return self.skills.add(self.catalog.skill(name))

    def question(self, question_id: str, named: tuple[str, ...] = ()) -> int:
        return self._question(question_id, self.catalog.question_skills(question_id, named))

    def training(self, training_id: str) -> int:
        catalog = self.catalog
        if (course := catalog.course_of(training_id)) not in self._trainings:
            skills = taught = taught_skills(catalog, course)
            if prerequisites := catalog.training(course).prerequisites:
                earlier = (taught_skills(catalog, one) for one in unique_everseen(prerequisites))
                for skill in chain.from_iterable(earlier):
                    skills += () if skill in skills else (skill,)
                    if len(skills) == len(taught) + _MAX_PREREQUISITE_SKILLS:
                        break
            self._trainings[course] = len(self.all)
            self.all.append(Item(course, False, skills, len(taught)))
        return self._trainings[course]

    def _question(self, question_id: str, skills: tuple[str, ...]) -> int:
        if skills not in self._spellings:
            ordered = sorted(set(map(self.catalog.skill, skills)))
            self._spellings[skills] = tuple(ordered[:MAX_SKILLS])
        if (key := (question_id, self._spellings[skills])) not in self._questions:
            self._questions[key] = len(self.all)
            self.all.append(Item(question_id, True, key[1]))
        return self._questions[key]

    def _still_a_course(self, key: str) -> int:
        """Its item, or -1 if it has since become a part of another course."""
        return self.training(key) if self.catalog.course_of(key) == key else -1

    def _tabulate(self) -> None:
        if len(self._table) == len(self.all):
            return
        rows, names, first = [], list[str](), len(self._skill_of_slot)
        courses = self.vocabulary.trainings.numbers
        for item in self.all[len(self._table) :]:
            if item.is_question:
                kind = 0, self.question_ids.add(item.id), 0
            else:
                kind = self.catalog.stage(item.id), 0, courses.get(item.id, 0)
            rows.append((first + len(names), 1 + len(item.skills), item.taught, *kind))
            names += GENERAL, *item.skills
        skills = list(map(self.skills.add, names))
        self._table.extend(len(rows))[:] = rows
        self._skill_of_slot.extend(len(skills))[:] = skills
