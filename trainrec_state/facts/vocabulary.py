"""Dense numbers for ids, so that counts and histories can be arrays."""

from collections.abc import Iterable

import numpy as np

from trainrec_state.numeric.arrays import Ints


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
        self.trainings = Names()
        self.projects = Names()
        self.roles = Names()

    def by_kind(self) -> dict[str, Names]:
        return {"training": self.trainings, "project": self.projects, "role": self.roles}
