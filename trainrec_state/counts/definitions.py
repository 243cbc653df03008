"""What each table counts.

A definition turns steps into cells. A step's cells depend only on the steps before it, so a change
to a history is counted from its first differing step, and a plain append from the new step alone.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from trainrec_state.facts.fact import DAY
from trainrec_state.facts.histories import VISIT_GAP, Histories, expand
from trainrec_state.numeric.arrays import Flags, Ints

# Co-occurrence is quadratic in the length of a history, so it looks back this many trainings.
WINDOW = 20
WEEK = 7 * DAY
# What happened lately is counted by periods of this length.
PERIOD = 4 * WEEK
# What fewer people than this have in common could point at a colleague.
MIN_CROWD = 3
# Midnight in any time zone is a multiple of this.
_ZONE_STEP = DAY // 96

# The counters of PAIRS and of TOGETHER, for a row a and an item b.
BIGRAM, SKIPPED, INVERSE, IN_GROUP, SAME_PROJECT = range(5)
AFTER, BEFORE = range(2)
# The counters of ENDS: histories that begin with a training, and that go on after it.
OPENED, FOLLOWED = range(2)
# The counters of DAILY: all completions, and those that began a visit.
ALL, BEGAN_VISIT = range(2)
# The counters of PAIRS_LATELY: BIGRAM, and two or three steps later.
SOON = 1


class Steps:
    """The steps to count: all of each history but its first `skip`."""

    def __init__(self, histories: Histories, skip: Ints, groups: Ints) -> None:
        self.histories = histories
        self.skip = skip
        self.groups = groups
        self.owner, self.index = histories.steps(skip)
        self.position = self.index - histories.starts[self.owner]
        self.training = histories.training[self.index]
        self.project = histories.project[self.index]
        self._earlier: dict[tuple[int, str], Ints] = {}
        self.memberships = cache(histories.memberships)

    def earlier(self, back: int, field: str = "training") -> Ints:
        """A field of the step `back` before each step; 0 if there is none."""
        if (back, field) not in self._earlier:
            index = np.maximum(self.index - back, 0)
            is_before = (self.position >= back) & ~self.is_unordered(index)
            self._earlier[back, field] = self.histories.by_step[field][index] * is_before
        return self._earlier[back, field]

    def is_unordered(self, earlier: Ints, steps: Ints | slice = slice(None)) -> Flags:
        """Whether steps and earlier ones share a date with no time, so neither came first."""
        at = self.at[steps]
        unordered: Flags = (self.histories.at[earlier] == at) & (at % _ZONE_STEP == 0)
        return unordered

    def previous_alike(self, labels: Callable[[Ints], Ints]) -> Ints:
        """The training of the last earlier step with the same label; 0 if none or unlabelled."""
        result = np.zeros(len(self.index), np.int32)
        label = labels(self.index)
        waiting = np.flatnonzero(label)
        back, span = 1, 4
        # Most matches are near, so look back in spans that grow.
        while len(waiting := waiting[self.position[waiting] >= back]):
            distance = np.minimum(np.arange(back, back + span), self.position[waiting, None])
            earlier = self.index[waiting, None] - distance
            alike = labels(earlier) == label[waiting, None]
            found = alike.any(axis=1)
            match = earlier[found, alike[found].argmax(1)]
            is_before = ~self.is_unordered(match, waiting[found])
            result[waiting[found]] = self.histories.training[match] * is_before
            waiting, back, span = waiting[~found], back + span, min(4 * span, 256)
        return result

    @cached_property
    def at(self) -> Ints:
        return self.histories.at[self.index]

    def group_at(self, index: Ints) -> Ints:
        return self.groups.take(self.histories.training.take(index))


@dataclass(frozen=True, eq=False)
class Definition:
    """`keys` says what first, second and item stand for: a vocabulary's kind, or a plain number.

    A table with `current` files a learner's whole history under that attribute as it is now.
    Where a row stands for people whom a learner knows, a count below `least` must sway no list.
    """

    name: str
    keys: tuple[str, str, str]
    width: int
    count: Callable[[Steps], Ints]
    uses_groups: bool = False
    current: str | None = None
    least: int = 1


def cells(
    item: Ints,
    first: Ints | int = 0,
    second: Ints | int = 0,
    column: int = 0,
    width: int = 1,
) -> Ints:
    """Cells that each add 1 to one counter. Those with a 0 in a given key are left out."""
    result = np.zeros((len(item), 3 + width), np.int32)
    result[:, 0], result[:, 1], result[:, 2], result[:, 3 + column] = first, second, item, 1
    known = item != 0
    for key in (first, second):
        if not isinstance(key, int):
            known &= key != 0
    return result if known.all() else result.compress(known, axis=0)


def _pairs(steps: Steps) -> Ints:
    training, previous = steps.training, steps.earlier(1)
    same_project = (steps.project != 0) & (steps.earlier(1, "project") == steps.project)
    pairs = {
        BIGRAM: (previous, training),
        SKIPPED: (steps.earlier(2), training),
        INVERSE: (training, previous),
        IN_GROUP: (steps.previous_alike(steps.group_at), training),
        SAME_PROJECT: (previous[same_project], training[same_project]),
    }
    return np.concatenate([cells(b, a, column=column, width=5) for column, (a, b) in pairs.items()])


def _together(steps: Steps) -> Ints:
    reach = np.minimum(steps.position, WINDOW)
    step, earlier = expand(steps.index - reach, reach)
    a, b = steps.histories.training[earlier], steps.training[step]
    # With no order to go by, half of all days count each way, so that the alphabet has no say.
    swaps = steps.is_unordered(earlier, step) & (steps.histories.at[earlier] // DAY % 2 == 1)
    a, b = np.where(swaps, b, a), np.where(swaps, a, b)
    return np.concatenate([cells(b, a, column=AFTER, width=2), cells(a, b, column=BEFORE, width=2)])


def _couples(steps: Steps) -> Ints:
    """What follows any two of the three trainings before it."""
    one, two, three = (steps.earlier(back) for back in (1, 2, 3))
    couples = (two, one), (three, one), (three, two)
    return np.concatenate([cells(steps.training, *couple) for couple in couples])


def _ends(steps: Steps) -> Ints:
    opened = cells(steps.training[steps.position == 0], column=OPENED, width=2)
    return np.concatenate(
        [
            opened,
            cells(
                steps.histories.training[steps.index[steps.position > 0] - 1],
                column=FOLLOWED,
                width=2,
            ),
        ]
    )


def _project_pairs(steps: Steps) -> Ints:
    return cells(steps.training, steps.project, steps.previous_alike(steps.histories.project.take))


def _weekly(steps: Steps) -> Ints:
    return cells(steps.training, steps.at // WEEK)


def _daily(steps: Steps) -> Ints:
    gap = steps.at - steps.histories.at[steps.index - 1]
    counted = cells(steps.training, 1 + steps.at // DAY, column=ALL, width=2)
    counted[:, 3 + BEGAN_VISIT] = (steps.position == 0) | (gap >= VISIT_GAP)
    return counted


def _pairs_lately(steps: Steps) -> Ints:
    backs = {1: BIGRAM, 2: SOON, 3: SOON}
    return np.concatenate(
        [
            cells(steps.training, steps.earlier(back), steps.at // PERIOD, column, width=2)
            for back, column in backs.items()
        ]
    )


def _completions_of(kind: str, name: str) -> Definition:
    """What the people who now have an attribute's value have completed."""

    def count(steps: Steps) -> Ints:
        counts, values = steps.memberships(kind)
        step, value = expand((np.cumsum(counts) - counts)[steps.owner], counts[steps.owner])
        return cells(steps.training[step], values[value])

    keys = _VOCABULARIES[kind], "", "training"
    return Definition(name, keys, 1, count, current=kind, least=MIN_CROWD)


def _members_of(kind: str, name: str) -> Definition:
    def count(steps: Steps) -> Ints:
        counts, values = steps.memberships(kind)
        return cells(values[np.repeat(steps.skip == 0, counts)])

    return Definition(name, ("", "", _VOCABULARIES[kind]), 1, count, current=kind)


_VOCABULARIES = {"project": "project", "role": "role", "circle": ""}
_PAIR = ("training", "", "training")
POPULARITY = Definition("popularity", ("", "", "training"), 1, lambda steps: cells(steps.training))
PAIRS = Definition("pairs", _PAIR, 5, _pairs, uses_groups=True)
TOGETHER = Definition("together", _PAIR, 2, _together)
TRIGRAMS = Definition(
    "trigrams",
    ("training", "training", "training"),
    1,
    lambda steps: cells(steps.training, steps.earlier(2), steps.earlier(1)),
)
COUPLES = Definition("couples", ("training", "training", "training"), 1, _couples)
ENDS = Definition("ends", ("", "", "training"), 2, _ends)
PROJECT_PAIRS = Definition("project_pairs", ("project", "training", "training"), 1, _project_pairs)
IN_PROJECT = Definition(
    "in_project",
    ("project", "", "training"),
    1,
    lambda steps: cells(steps.training, steps.project),
    least=MIN_CROWD,
)
WEEKLY = Definition("weekly", ("", "", "training"), 1, _weekly)
# Its first key is 1 + the day, since a key of 0 means none.
DAILY = Definition("daily", ("", "", "training"), 2, _daily)
PAIRS_LATELY = Definition("pairs_lately", _PAIR, 2, _pairs_lately)
TEAM, TEAM_SIZE = _completions_of("project", "team"), _members_of("project", "team_size")
ROLE, ROLE_SIZE = _completions_of("role", "role"), _members_of("role", "role_size")
CIRCLE, CIRCLE_SIZE = _completions_of("circle", "circle"), _members_of("circle", "circle_size")

# The default method and the reasons read these. Any other is counted when a method first needs it.
STORED = (
    *(POPULARITY, WEEKLY, DAILY, ENDS, PAIRS, PAIRS_LATELY, COUPLES),
    *(IN_PROJECT, TEAM, TEAM_SIZE, ROLE, ROLE_SIZE, CIRCLE, CIRCLE_SIZE),
)
