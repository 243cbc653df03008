"""Dense numbers for ids, so that counts and histories can be arrays."""

from collections.abc import Iterable

import numpy as np

from trainrec_state.numeric.arrays import Ints

# What is counted of a learner. A name here, and the field of `Learner` that holds its number, give
# it a vocabulary, a column in every history, and two count tables.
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
    def __init__(self) -> None:
        self.by_kind = {kind: Names() for kind in ("training", *ATTRIBUTES)}
        self.trainings = self.by_kind["training"]
        self.projects, self.roles = self.by_kind["project"], self.by_kind["role"]
