"""What a learner reads: today's titles and links, and reasons in words."""

from functools import lru_cache, partial
from itertools import islice
from typing import Literal

import msgspec
import numpy as np

from trainrec_state.facts.fact import DAY, to_datetime
from trainrec_state.facts.histories import Histories
from trainrec_state.lists.reasons import PHRASES, explain
from trainrec_state.numeric.arrays import Ints
from trainrec_state.rules.entries import MANDATORY, SCORE, SCORE_UNITS, SOURCE, TRAINING
from trainrec_state.store.sent import Basis, Step
from trainrec_state.store.state import State

_KINDS = list(PHRASES)
_SAYS = {
    part: np.array([f"{{{part}" in phrase for phrase in PHRASES.values()])
    for part in ("figure", "training", "day", "group")
}
_CACHED = 1 << 16


# These two mirror the models in messages.py, which are several times slower to build and encode.
class ShownEntry(msgspec.Struct, gc=False):
    training_id: str
    title: str
    url: str | None
    score: float
    reason: str
    mandatory: bool


class ShownStep(msgspec.Struct, gc=False):
    kind: Literal["training", "question"]
    id: str
    title: str
    url: str | None
    reason: str
    mandatory: bool
    basis: Basis | None


class Display:
    """Lives as long as one revision of the catalogue."""

    def __init__(self, state: State) -> None:
        self.revision = state.catalog.revision
        self._catalog, self._counts = state.catalog, state.counts
        self._ids = state.vocabulary.trainings.ids
        self._basis = lru_cache(_CACHED)(self._make_basis)
        self._words = lru_cache(_CACHED)(self._put_into_words)
        self._labels = lru_cache(_CACHED)(self._label)

    def entries(self, entries: Ints, learners: Histories) -> list[list[ShownEntry]]:
        lengths, flat, ids, bases = self._flatten(entries, learners)
        titles, urls = zip(*map(self._labels, ids), strict=True) if ids else ((), ())
        scores, mandatory = (flat[:, SCORE] / SCORE_UNITS).tolist(), flat[:, MANDATORY] != 0
        reasons = map(self._words, bases)
        shown = map(ShownEntry, ids, titles, urls, scores, reasons, mandatory.tolist())
        return [list(islice(shown, length)) for length in lengths]

    def steps(self, entries: Ints, learners: Histories) -> list[list[Step]]:
        lengths, flat, ids, bases = self._flatten(entries, learners)
        steps = map(partial(Step, "training"), ids, bases, (flat[:, MANDATORY] != 0).tolist())
        return [list(islice(steps, length)) for length in lengths]

    def path(self, steps: list[Step]) -> list[ShownStep]:
        shown = []
        for step in steps:
            title, url = self._labels(step.id) if step.kind == "training" else (step.id, None)
            reason = (step.basis and self._words(step.basis)) or step.reason
            shown.append(
                ShownStep(step.kind, step.id, title, url, reason, step.mandatory, step.basis)
            )
        return shown

    def _flatten(
        self, entries: Ints, learners: Histories
    ) -> tuple[list[int], Ints, list[str], list[Basis]]:
        owners, places = np.nonzero(entries[..., TRAINING])
        flat = entries[owners, places]
        project, role = learners.current_project[owners], learners.current_role[owners]
        kinds, figures = explain(self._counts, flat, project, role)
        # What a phrase leaves unsaid must not travel in the basis either.
        cited = flat[:, SOURCE] * (_SAYS["training"] | _SAYS["day"])[kinds]
        cited += flat[:, TRAINING] * (_SAYS["group"] & ~_SAYS["training"])[kinds]
        numbers = kinds.tolist(), (figures * _SAYS["figure"][kinds]).tolist(), cited.tolist()
        ids = list(map(self._ids.__getitem__, flat[:, TRAINING].tolist()))
        lengths = np.bincount(owners, minlength=len(entries)).tolist()
        return lengths, flat, ids, list(map(self._basis, *numbers))

    def _make_basis(self, kind: int, figure: int, cited: int) -> Basis:
        about = f"{to_datetime(cited * DAY):%Y-%m-%d}" if _SAYS["day"][kind] else self._ids[cited]
        return Basis(_KINDS[kind], figure, about)

    def _put_into_words(self, basis: Basis) -> str:
        about, cited = basis.about, self._catalog.training(basis.about)
        return PHRASES.get(basis.kind, "").format(
            figure=basis.figure,
            training=cited.title or about,
            group=cited.group,
            day=about,
            skill=about,
        )

    def _label(self, training_id: str) -> tuple[str, str | None]:
        training = self._catalog.training(training_id)
        return training.title or training_id, training.url
