"""What the filter has made of a batch of learners. An owner is a learner's place in the batch."""

from functools import cached_property

import numpy as np

from trainrec_state.models.ability.filter import MEAN
from trainrec_state.models.ability.filter_input import IS_OPEN, ITEM, SKILL, FilterInput
from trainrec_state.models.ability.items import QUESTION
from trainrec_state.numeric.arrays import Floats, Ints


class Abilities:
    """`state` has a line for each of the input's rows."""

    def __init__(self, given: FilterInput, state: Floats) -> None:
        self.input, self.state = given, state
        self.general_rows, self.skill_of_row = given.first_rows[:-1], given.rows[:, SKILL].copy()
        counts = given.first_rows[1:] - self.general_rows
        self.owner_of_row = np.concatenate(([-1], np.repeat(np.arange(len(counts)), counts)))
        self.general = state[self.general_rows, MEAN]
        self.theta_of_row = state[:, MEAN].copy()
        self.theta_of_row[1:] += np.repeat(self.general, counts)
        self.theta_of_row[self.general_rows] = self.general

    def rows(self, owners: Ints | int, skills: Ints) -> Ints:
        """The row of each owner's skill, or 0, whose state is all zeros, if it is untouched."""
        keys, order = self._row_index
        sought = (np.asarray(owners) << 32) + skills
        places = np.searchsorted(keys, sought, "right") - 1
        return np.where(keys[places] == sought, order[places], 0)

    def theta(self, owners: Ints | int, rows: Ints) -> Floats:
        return np.where(rows, self.theta_of_row[rows], self.general[owners])

    def open_steps(self, *, are_answers: bool) -> tuple[Ints, Ints]:
        """The failures that stand, or else the views of unfinished trainings; and their owners."""
        given, steps = self.input, self._open_steps
        is_answer = given.items.table[given.steps[steps, ITEM], QUESTION] != 0
        steps = steps[is_answer == are_answers]
        return steps, np.searchsorted(given.first_steps, steps, "right") - 1

    def studied_skills(self, owner: int) -> set[str]:
        """Those tested or taught. A row may also stand for one that a training only needs."""
        given = self.input
        met = given.steps[given.first_steps[owner] : given.first_steps[owner + 1], ITEM]
        return {skill for item in set(met.tolist()) for skill in given.items.all[item].studied}

    @cached_property
    def _open_steps(self) -> Ints:
        return np.flatnonzero(self.input.steps[:, IS_OPEN])

    @cached_property
    def _row_index(self) -> tuple[Ints, Ints]:
        keys = (self.owner_of_row << 32) + self.skill_of_row
        order = np.argsort(keys)
        return keys[order], order
