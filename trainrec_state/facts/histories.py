"""Many learners' training sequences, side by side in arrays."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain
from operator import attrgetter
from typing import Any, Self

import numpy as np
from more_itertools import chunked
from numpy.typing import NDArray

from trainrec_state.facts.fact import DAY
from trainrec_state.facts.learner import STEP, Learner
from trainrec_state.facts.vocabulary import ATTRIBUTES
from trainrec_state.numeric.arrays import Flags, Ints

# A visit has ended after this long without a completion.
VISIT_GAP = DAY // 24
_LEARNERS_AT_ONCE = 2000
_FIELDS = ("steps", "projects", "circles", *ATTRIBUTES)
# All that is counted of a learner.
history_of = attrgetter(*_FIELDS)


@dataclass
class Histories:
    """History i is the steps `starts[i]:ends[i]` of each array in `by_step`.

    Those are the fields of `STEP`. `current` has each learner's attributes as they are now.
    """

    starts: Ints
    ends: Ints
    current: dict[str, Ints]
    by_step: dict[str, Ints]
    # For each learner a tuple of every open "project", and one of every "circle".
    several: dict[str, NDArray[np.object_]] = field(default_factory=dict)
    # The time that each learner is scored for. Without it, that of their last training.
    asked_at: Ints | None = None

    def __post_init__(self) -> None:
        self.training, self.at = self.by_step["training"], self.by_step["at"]
        self.project, self.current_project = self.by_step["project"], self.current["project"]
        self.current_role = self.current["role"]

    @classmethod
    def of(cls, learners: Iterable[Learner], asked_at: Ints | None = None) -> Self:
        return cls.from_fields(list(chain.from_iterable(map(history_of, learners))), asked_at)

    @classmethod
    def from_fields(cls, flat: list[Any], asked_at: Ints | None = None) -> Self:
        """From the `history_of` each learner, in a row."""
        width = len(_FIELDS)
        packed, projects, circles, *current = (flat[field::width] for field in range(width))
        steps = np.frombuffer(b"".join(packed), STEP)
        lengths = np.fromiter(map(len, packed), np.int64, len(packed)) // STEP.itemsize
        ends = np.cumsum(lengths)
        columns = np.array(current, np.int32)
        by_step = {name: steps[name].copy() for name in STEP.names or ()}
        return cls(
            ends - lengths,
            ends,
            dict(zip(ATTRIBUTES, columns, strict=True)),
            by_step,
            {
                name: np.fromiter(held, object, len(held))
                for name, held in (("project", projects), ("circle", circles))
            },
            asked_at,
        )

    @classmethod
    def of_many(cls, learners: Iterable[Learner]) -> Self:
        """As `of`, in a third of the memory: a few at a time, and with equal tuples shared."""
        parts, shared = [], dict[object, object]().setdefault
        for some in chain([[]], chunked(learners, _LEARNERS_AT_ONCE)):
            parts.append(part := cls.of(some))
            for held in part.several.values():
                held[:] = np.fromiter(map(shared, held, held), object, len(held))

        def joined(kind: str) -> dict[str, Any]:
            tables = [getattr(part, kind) for part in parts]
            return {name: np.concatenate([one[name] for one in tables]) for name in tables[0]}

        lengths = np.concatenate([part.lengths for part in parts])
        ends = np.cumsum(lengths)
        return cls(ends - lengths, ends, joined("current"), joined("by_step"), joined("several"))

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def lengths(self) -> Ints:
        return self.ends - self.starts

    def select(self, which: Ints | Flags | slice) -> Self:
        current = {name: values[which] for name, values in self.current.items()}
        several = {name: values[which] for name, values in self.several.items()}
        asked_at = None if self.asked_at is None else self.asked_at[which]
        bounds = self.starts[which], self.ends[which]
        return type(self)(*bounds, current, self.by_step, several, asked_at)

    def held(self, attribute: str) -> NDArray[np.object_] | Ints:
        """What each learner now has of an attribute, to compare with another's."""
        if attribute in self.several:
            return self.several[attribute]
        return self.current.get(attribute, np.zeros(len(self), np.int32))

    def memberships(self, attribute: str) -> tuple[Ints, Ints]:
        """How many values of an attribute each learner has now, and all those values in a row."""
        held = self.held(attribute)
        if held.dtype != object:
            return np.ones(len(self), np.int64), held  # type: ignore[return-value]
        counts = np.fromiter(map(len, held), np.int64, len(held))
        return counts, np.fromiter(chain.from_iterable(held), np.int32)

    def batches(self, size: int) -> Iterator[Self]:
        for start in range(0, len(self), size):
            yield self.select(slice(start, start + size))

    def before(self, owners: Ints, steps: Ints) -> Self:
        """Each owner as they stood just before the given step: a question with a known answer."""
        current = {name: self.by_step[name][steps] for name in ATTRIBUTES}
        chosen = self.select(owners)
        chosen.several.pop("project", None)
        return replace(chosen, ends=steps, current=current)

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

    def times(self, clock: int) -> Ints:
        """The time that each learner is scored for."""
        if self.asked_at is not None:
            return self.asked_at
        return np.where(self.lengths, self.last(of=self.at), clock)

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
    unequal = [own.take(was) != new.by_step[name].take(now) for name, own in old.by_step.items()]
    differs = np.flatnonzero(reduce(np.logical_or, unequal))
    np.minimum.at(shared, owners[differs], was[differs] - old.starts[owners[differs]])
    return shared
