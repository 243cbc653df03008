"""The bounded sample of histories that a fit reads, as one input to the filter."""

from collections.abc import Iterable, Sequence

import numpy as np

from trainrec_state.facts.details import Move
from trainrec_state.facts.fact import Fact, Kind
from trainrec_state.models.ability import filter as f
from trainrec_state.models.ability.filter_input import Ability, FilterInput
from trainrec_state.models.ability.items import Item, Items
from trainrec_state.numeric.arrays import Floats, Ints

# A link is one skill of one fact, or its general ability: most facts have two or three.
MAX_LINKS = 560_000
MAX_LINKS_PER_LEARNER = 10_000


class Sample:
    """Takes histories until it is full, so give them in an order unrelated to their content."""

    def __init__(self, histories: Iterable[Sequence[Fact]], items: Items, views: bool) -> None:
        filter_input = FilterInput(items, views)
        # For each learner with a role: the role, their general row, and their skills' rows.
        self.holders: list[tuple[str, int, dict[str, int]]] = []
        self.row_count = 0
        lengths = []
        for history in histories:
            kinds = [fact.kind for fact in history]
            role = _role(history) if Kind.JOINED in kinds else ""
            if not role and Kind.ANSWERED not in kinds:
                continue
            ability, steps_before = Ability(), len(filter_input.items)
            limit = filter_input.link_count + MAX_LINKS_PER_LEARNER
            for start in range(0, len(history), 100):
                if filter_input.link_count < limit:
                    filter_input.record(ability, history[start : start + 100], self.row_count)
            filter_input.facts.clear()  # Only a timeline needs them.
            if role:
                self.holders.append((role, self.row_count, ability.rows))
            self.row_count += len(ability.rows) + 1
            lengths.append(len(filter_input.items) - steps_before)
            if filter_input.link_count >= MAX_LINKS:
                break

        self.steps, self.links = filter_input.arrays()
        # Kept between runs: getting fresh memory costs as much as the filter does.
        self._state = np.empty((self.row_count, f.STATE_WIDTH))
        self._seen = np.empty((len(self.steps), f.SUMMARY))
        self._trace = np.empty((len(self.links), f.TRACE_WIDTH))
        self.answers = self.steps[:, f.IS_ANSWER] > 0
        self.learner_of_step = np.repeat(np.arange(len(lengths)), lengths)
        numbers: dict[tuple[str, bool, tuple[str, ...]], int] = {}
        keys = ((item.id, item.is_question, item.skills) for item in filter_input.items)
        self.item_of_step = np.array([numbers.setdefault(k, len(numbers)) for k in keys], np.int64)
        firsts = np.unique(self.item_of_step, return_index=True)[1]
        self.items: list[Item] = [filter_input.items[first] for first in firsts.tolist()]
        del filter_input
        # A slot is one link of one item. The slots of an item are consecutive.
        widths = np.array([len(item.gains) for item in self.items], np.int64)
        self.item_of_slot = np.repeat(np.arange(len(widths)), widths)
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

    def run(
        self, dynamics: Floats, step_count: int | None = None, summarise: bool = False
    ) -> tuple[Floats, Floats, Floats]:
        """The final state, and what the filter saw at each step and link, until the next run."""
        steps = self.steps[:step_count]
        seen = np.empty((len(steps), f.SEEN_WIDTH)) if summarise else self._seen[:step_count]
        self._state.fill(0)
        f.forward(steps, self.links, dynamics, self._state, seen, self._trace)
        return self._state, seen, self._trace


def _role(history: Sequence[Fact]) -> str:
    roles = (fact.read(Move).role for fact in reversed(history) if fact.kind is Kind.JOINED)
    return next(filter(None, roles), "")


def _starts(widths: Ints) -> Ints:
    return np.cumsum(widths) - widths
