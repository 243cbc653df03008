"""Dense numbers for ids, so that counts and histories can be arrays."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType

import numpy as np

from trainrec_state.facts.spelling import canonical_id
from trainrec_state.numeric.arrays import Ints

# What is counted of a learner. A name here, and the field of `Learner` that holds its number, give
# it a vocabulary and a column in every history.
ATTRIBUTES = ("project", "role")


class Names:
    """Numbers ids in order of arrival. Number 0 is the empty id, which means none."""

    def __init__(self, ids: Iterable[str] = ()) -> None:
        self.ids = ["", *ids]
        self.numbers = {name: number for number, name in enumerate(self.ids)}

    def __len__(self) -> int:
        return len(self.ids)

    def add(self, name: str) -> int:
        number = self.numbers.get(name)
        if number is None:
            number = self.numbers[name] = len(self.ids)
            self.ids.append(name)
        return number

    def find(self, names: Iterable[str]) -> Ints:
        """The number of each name, or 0 where it is unknown."""
        return np.array([self.numbers.get(name, 0) for name in names], np.int32)


class Vocabulary:
    """`courses` is the catalogue's own map from trainings to their courses."""

    def __init__(self, courses: Mapping[str, str] = MappingProxyType({})) -> None:
        self.by_kind = {kind: Names() for kind in ("training", *ATTRIBUTES, "skill", "subject")}
        self.trainings, self.skills = self.by_kind["training"], self.by_kind["skill"]
        self.projects, self.roles = self.by_kind["project"], self.by_kind["role"]
        # What answers and views were of, as facts/attempts.py names it.
        self.subjects = self.by_kind["subject"]
        self._courses = courses

    def add_course(self, training_id: str) -> int:
        return self.trainings.add(self._courses.get(training_id, training_id))

    def course(self, training_id: str) -> int:
        """The number of a training's course, or 0 if it is unknown."""
        training_id = canonical_id(training_id)
        return self.trainings.numbers.get(self._courses.get(training_id, training_id), 0)
