"""Many learners' training sequences, side by side in arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from trainrec_state.facts.learner import STEP, Learner
from trainrec_state.numeric.arrays import Flags, Ints


@dataclass(frozen=True)
class Histories:
    """History i is the steps `starts[i]:ends[i]` of `training`, `project`, `role` and `at`."""

    starts: Ints
    ends: Ints
    current_project: Ints
    current_role: Ints
    training: Ints
    project: Ints
    role: Ints
    at: Ints

    @classmethod
    def of(cls, learners: Sequence[Learner]) -> Self:
        packed = [learner.steps for learner in learners]
        steps = np.frombuffer(b"".join(packed), STEP)
        lengths = np.fromiter(map(len, packed), np.int64, len(packed)) // STEP.itemsize
        ends = np.cumsum(lengths)
        return cls(
            ends - lengths,
            ends,
            np.array([learner.project for learner in learners], np.int32),
            np.array([learner.role for learner in learners], np.int32),
            *(steps[field].copy() for field in ("training", "project", "role", "at")),
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        shifts = np.cumsum([0] + [len(part.training) for part in parts])
        shifted = [
            replace(part, starts=part.starts + shift, ends=part.ends + shift)
            for part, shift in zip(parts, shifts, strict=False)
        ]
        fields = cls.__dataclass_fields__
        return cls(*(np.concatenate([getattr(part, name) for part in shifted]) for name in fields))

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def lengths(self) -> Ints:
        return self.ends - self.starts

    def select(self, which: Ints | Flags | slice) -> Self:
        return replace(
            self,
            starts=self.starts[which],
            ends=self.ends[which],
            current_project=self.current_project[which],
            current_role=self.current_role[which],
        )

    def batches(self, size: int) -> Iterator[Self]:
        for start in range(0, len(self), size):
            yield self.select(slice(start, start + size))

    def before(self, owners: Ints, steps: Ints) -> Self:
        """Each owner as they stood just before the given step: a question with a known answer."""
        return replace(
            self,
            starts=self.starts[owners],
            ends=steps,
            current_project=self.project[steps],
            current_role=self.role[steps],
        )

    def steps(self, skip: Ints | int = 0) -> tuple[Ints, Ints]:
        """The owner and index of every step but the first `skip` of each history."""
        first = np.minimum(self.starts + skip, self.ends)
        return expand(first, self.ends - first)

    def last(self, back: int = 1, of: Ints | None = None) -> Ints:
        """The training `back` places from the end of each history, or 0 where it is shorter.

        With `of`, that step's value in another array, such as `project`.
        """
        values = self.training if of is None else of
        result = np.zeros(len(self), values.dtype)
        long_enough = self.lengths >= back
        result[long_enough] = values[self.ends[long_enough] - back]
        return result

    def changed_project(self) -> Flags:
        """Who has joined a project since their last training."""
        moved = self.current_project != self.last(of=self.project)
        joined: Flags = moved & (self.current_project != 0)
        return joined


def expand(firsts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """For runs of consecutive numbers: the run that each number is in, and the numbers."""
    runs = np.repeat(np.arange(len(lengths)), lengths)
    return runs, np.arange(len(runs)) + (firsts - (np.cumsum(lengths) - lengths))[runs]


def shared_steps(old: Histories, new: Histories) -> Ints:
    """How many steps each pair of histories has in common before the first difference."""
    shared = np.minimum(old.lengths, new.lengths)
    owners, was = expand(old.starts, shared)
    now = was + (new.starts - old.starts)[owners]
    differs = np.flatnonzero(
        (old.training[was] != new.training[now])
        | (old.at[was] != new.at[now])
        | (old.project[was] != new.project[now])
        | (old.role[was] != new.role[now])
    )
    np.minimum.at(shared, owners[differs], was[differs] - old.starts[owners[differs]])
    return shared
