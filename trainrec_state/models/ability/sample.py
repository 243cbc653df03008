"""The bounded sample of learners that a fit reads, as one input to the filter."""

from collections.abc import Iterable

import numpy as np
from more_itertools import chunked

from trainrec_state.facts.learner import Learner
from trainrec_state.models.ability import filter as f
from trainrec_state.models.ability.filter_input import ITEM, SKILL, FilterInput
from trainrec_state.models.ability.item_values import ItemValues
from trainrec_state.models.ability.items import Items
from trainrec_state.models.ability.readout import Answers
from trainrec_state.numeric.arrays import Floats, Ints

# A link is one skill of one fact, or its general ability: most facts have two or three.
MAX_LINKS = 560_000
MAX_LINKS_PER_LEARNER = 10_000
_LEARNERS_AT_ONCE, _STEPS_AT_ONCE = 16, 4096


class Sample:
    """Takes learners until it is full, so give them in an order unrelated to their content."""

    def __init__(self, learners: Iterable[Learner], items: Items, views: bool) -> None:
        chosen = _until_full(learners, items, views)
        given = FilterInput(chosen, items, views, MAX_LINKS_PER_LEARNER)
        values = ItemValues({}, items)
        self.steps, self.links = given.arrays(values, 0, len(given.steps))
        self.row_count, firsts = len(given.rows), given.first_rows.tolist()
        roles = items.vocabulary.roles.ids
        skills = [items.skills.ids[skill] for skill in given.rows[:, SKILL].tolist()]
        # For each learner with a role: the role, their general row, and their other rows' skills.
        self.holders = [
            (roles[learner.role], first, skills[first + 1 : end])
            for learner, first, end in zip(chosen, firsts, firsts[1:], strict=False)
            if learner.role
        ]
        # Kept between runs: getting fresh memory costs as much as the filter does.
        self._state = np.empty((self.row_count, f.STATE_WIDTH))
        self._seen = np.empty((len(self.steps), f.SUMMARY))
        self._trace = np.empty((len(self.links), f.TRACE_WIDTH))
        self.answers = self.steps[:, f.IS_ANSWER] > 0
        self.learner_of_step = np.repeat(np.arange(len(chosen)), np.diff(given.first_steps))
        # Numbered as they first come, the items do not depend on how a state numbers its ids.
        met = given.steps[:, ITEM]
        numbers = met[np.sort(np.unique(met, return_index=True)[1])]
        places = np.zeros(len(items.all), np.int64)
        places[numbers] = np.arange(len(numbers))
        self.items, self.item_of_step = [items.all[one] for one in numbers.tolist()], places[met]
        # A slot is one link of one item. The slots of an item are consecutive.
        self.item_of_slot, _, slots = items.slots(numbers)
        self.starting_steps, self.starting_links = values.steps[numbers], values.links[slots]
        widths = np.bincount(self.item_of_slot)
        step_widths = widths[self.item_of_step]
        offsets = _starts(widths)[self.item_of_step] - _starts(step_widths)
        self.slot_of_link = np.repeat(offsets, step_widths) + np.arange(len(self.links))
        pairs = self.learner_of_step * len(widths) + self.item_of_step
        self._meetings, first_steps = np.unique(pairs, return_index=True)
        self.is_first_meeting = np.bincount(first_steps, minlength=len(pairs)) > 0

    def learners_per_item(self, folds: int) -> Ints:
        """For each fold of learners, how many of them met each item."""
        count = len(self.items)
        return np.bincount(self._meetings % (folds * count), None, folds * count).reshape(folds, -1)

    def run(self, dynamics: Floats, step_count: int | None = None) -> tuple[Floats, Floats, Floats]:
        """The final state, and what the filter saw at each step and link, until the next run."""
        steps, seen = self.steps[:step_count], self._seen[:step_count]
        self._state.fill(0)
        f.forward(steps, self.links, dynamics, self._state, seen, self._trace)
        return self._state, seen, self._trace

    def describe(self, dynamics: Floats) -> Answers:
        """For the read-out. The filter's summaries are large, so it goes a piece at a time."""
        self._state.fill(0)
        empty, link, done = Answers.of(self.steps[:0], np.empty((0, f.SEEN_WIDTH))), 0, 0
        count = np.count_nonzero(self.answers)
        answers = Answers._make(np.empty((count, *one.shape[1:]), one.dtype) for one in empty)
        for start in range(0, len(self.steps), _STEPS_AT_ONCE):
            steps = self.steps[start : start + _STEPS_AT_ONCE]
            seen = np.empty((len(steps), f.SEEN_WIDTH))
            f.forward(steps, self.links[link:], dynamics, self._state, seen, self._trace)
            piece = Answers.of(steps, seen)
            for whole, part in zip(answers, piece, strict=True):
                whole[done : done + len(part)] = part
            link, done = link + int(steps[:, f.LINKS].sum()), done + len(piece.logits)
        return answers


def _until_full(learners: Iterable[Learner], items: Items, views: bool) -> list[Learner]:
    chosen, room = list[Learner](), MAX_LINKS
    # The rest of a summary would take several times the memory.
    bare = (
        Learner("", steps=one.steps, attempts=one.attempts, role=one.role)
        for one in learners
        if one.role or one.answers
    )
    for some in chunked(bare, _LEARNERS_AT_ONCE):
        given = FilterInput(some, items, views, MAX_LINKS_PER_LEARNER)
        chosen += some[: np.searchsorted(given.first_links[given.first_steps], room)]
        if (room := room - len(given.links)) <= 0:
            break
    return chosen


def _starts(widths: Ints) -> Ints:
    return np.cumsum(widths) - widths
