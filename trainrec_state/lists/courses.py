"""Which course each entry of an outline belongs to."""

from trainrec_state.facts.vocabulary import Names
from trainrec_state.lists.outlines import ITEM
from trainrec_state.numeric.arrays import Ints
from trainrec_state.numeric.memo import Memo
from trainrec_state.store.state import State


class Courses:
    def __init__(self, state: State, texts: Names) -> None:
        self._state, self._texts = state, texts
        self._made_for, self._memo = (-1, 0), Memo(self._of_item)

    def of(self, entries: Ints) -> Ints:
        """0 for a question, and for a training that is unknown."""
        present = self._state.catalog.revision, len(self._state.vocabulary.trainings)
        if self._made_for != present:
            self._made_for, self._memo = present, Memo(self._of_item)
        courses: Ints = self._memo.of(entries[..., ITEM])
        return courses

    def _of_item(self, item: int) -> int:
        return 0 if item & 1 else self._state.vocabulary.course(self._texts.ids[item >> 1])
