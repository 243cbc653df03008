"""The bounded sample of learners that a fit reads, as one input to the filter."""

from collections.abc import Iterable, Iterator
from itertools import pairwise, starmap
from typing import NamedTuple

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


class _Piece(NamedTuple):
    """Some whole learners. The filter's work on them stays in the processor's cache."""

    steps: slice
    links: slice
    rows: slice


class Sample:
    """Takes learners until it is full, so give them in an order unrelated to their content."""

    def __init__(self, learners: Iterable[Learner], items: Items, views: bool) -> None:
        chosen = _until_full(learners, items, views)
        given = FilterInput(chosen, items, views, MAX_LINKS_PER_LEARNER)
        values = ItemValues({}, items)
        self.steps, self.links = given.arrays(values, 0, len(given.steps))
        firsts = given.first_rows.tolist()
        roles = items.vocabulary.roles.ids
        skills = [items.skills.ids[skill] for skill in given.rows[:, SKILL].tolist()]
        # For each learner with a role: the role, their general row, and their other rows' skills.
        self.holders = [
            (roles[learner.role], first, skills[first + 1 : end])
            for learner, first, end in zip(chosen, firsts, firsts[1:], strict=False)
            if learner.role
        ]
        self._pieces = _pieces_of(given)
        for piece in self._pieces:
            self.links[piece.links, f.ROW] -= piece.rows.start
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

    def logits(self, dynamics: Floats, step_count: int) -> Floats:
        """The filter's, at the first so many steps."""
        logits = np.empty(len(self.steps))
        for piece, _, seen, _ in self._run(dynamics):
            logits[piece.steps] = seen[:, f.LOGIT]
            if piece.steps.stop >= step_count:
                break
        return logits[:step_count]

    def means(self, dynamics: Floats) -> Floats:
        """Each row's, after all steps."""
        return np.concatenate([[0], *(own[:, f.MEAN] for _, own, _, _ in self._run(dynamics))])

    def differentiate(self, dynamics: Floats, by_step: Floats, by_link: Floats) -> None:
        for (steps, links, _), state, seen, trace in self._run(dynamics):
            given, later = (self.steps[steps], self.links[links]), np.zeros((len(state), 4))
            f.backward(*given, seen, trace, later, by_step[steps], by_link[links])

    def describe(self, dynamics: Floats) -> Answers:
        """For the read-out."""
        empty, done = Answers.of(self.steps[:0], np.empty((0, f.SEEN_WIDTH))), 0
        count = np.count_nonzero(self.answers)
        answers = Answers._make(np.empty((count, *one.shape[1:]), one.dtype) for one in empty)
        for piece, _, seen, _ in self._run(dynamics, f.SEEN_WIDTH):
            own = Answers.of(self.steps[piece.steps], seen)
            for whole, part in zip(answers, own, strict=True):
                whole[done : done + len(part)] = part
            done += len(own.logits)
        return answers

    def _run(
        self, dynamics: Floats, width: int = f.SUMMARY
    ) -> Iterator[tuple[_Piece, Floats, Floats, Floats]]:
        """Each piece's final state, and what the filter saw at its steps and at its links."""
        for piece in self._pieces:
            steps, links = self.steps[piece.steps], self.links[piece.links]
            state = np.zeros((piece.rows.stop - piece.rows.start, f.STATE_WIDTH))
            seen, trace = np.empty((len(steps), width)), np.empty((len(links), f.TRACE_WIDTH))
            f.forward(steps, links, dynamics, state, seen, trace)
            yield piece, state, seen, trace


def _pieces_of(given: FilterInput) -> list[_Piece]:
    firsts = given.first_steps
    _, starts = np.unique(firsts[:-1] // _STEPS_AT_ONCE, return_index=True)
    cuts = np.append(starts, len(firsts) - 1)
    bounds = firsts[cuts], given.first_links[firsts[cuts]], given.first_rows[cuts]
    return list(map(_Piece, *(starmap(slice, pairwise(own.tolist())) for own in bounds)))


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
