"""What a learner reads: today's titles and links, and reasons in words."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache, partial
from itertools import islice
from typing import Literal, TypeVar

import msgspec
import numpy as np
from more_itertools import map_reduce

from trainrec_state.facts.fact import DAY, to_datetime
from trainrec_state.facts.profile import name_of_circle
from trainrec_state.lists.reasons import PHRASES, explain
from trainrec_state.numeric.arrays import Ints
from trainrec_state.rules.eligibility import Eligibility
from trainrec_state.rules.entries import DUE, MANDATORY, SCORE, SCORE_UNITS, TRAINING
from trainrec_state.store.sent import Basis, Step
from trainrec_state.store.state import State

_KINDS = list(PHRASES)
_SAYS = {
    part: np.array([f"{{{part}" in phrase for phrase in PHRASES.values()])
    for part in ("figure", "training", "day", "group", "trait")
}
_TELLING = "group", "level", "channel", "language"
_CACHED = 1 << 16


# These two mirror the models in messages.py, which are several times slower to build and encode.
class ShownEntry(msgspec.Struct, gc=False):
    id: str = msgspec.field(name="training_id")
    title: str
    url: str | None
    score: float
    reason: str
    mandatory: bool
    due_at: datetime | None
    basis: Basis


class ShownStep(msgspec.Struct, gc=False):
    kind: Literal["training", "question"]
    id: str
    title: str
    url: str | None
    reason: str
    mandatory: bool
    due_at: datetime | None
    skills: Sequence[str] | None
    basis: Basis | None


_Shown = TypeVar("_Shown", ShownEntry, ShownStep)


class Display:
    """Lives as long as one revision of the catalogue."""

    def __init__(self, state: State) -> None:
        self.revision = state.catalog.revision
        self._state, self._catalog = state, state.catalog
        self._ids = state.vocabulary.trainings.ids
        self._basis = lru_cache(_CACHED)(self._make_basis)
        self._words = lru_cache(_CACHED)(self._put_into_words)
        self._spelled = lru_cache(_CACHED)(self._spell)
        self._labels = lru_cache(_CACHED)(self._label)

    def entries(self, entries: Ints, eligibility: Eligibility) -> list[list[ShownEntry]]:
        lengths, flat, ids, bases, mandatory, due = self._flatten(entries, eligibility)
        titles, urls = zip(*map(self._labels, ids), strict=True) if ids else ((), ())
        scores, reasons = (flat[:, SCORE] / SCORE_UNITS).tolist(), map(self._words, bases)
        shown = map(ShownEntry, ids, titles, urls, scores, reasons, mandatory, due, bases)
        return [self._told_apart(list(islice(shown, length))) for length in lengths]

    def give_reasons_of(self, steps: Sequence[Step], shown: Sequence[ShownEntry]) -> None:
        """An entry that is listed for a goal has the reason of its step."""
        course = self._catalog.course_of
        bases = {course(step.id): step.basis for step in steps}
        for entry in shown:
            if entry.basis.kind == "goal" and (basis := bases[course(entry.id)]):
                entry.basis, entry.reason = basis, self._words(basis)

    def steps(self, entries: Ints, eligibility: Eligibility) -> list[list[Step]]:
        lengths, _, ids, bases, mandatory, due = self._flatten(entries, eligibility)
        steps = map(partial(Step, "training"), ids, bases, mandatory, due)
        return [list(islice(steps, length)) for length in lengths]

    def path(self, steps: list[Step]) -> list[ShownStep]:
        shown = []
        for step in steps:
            title, url, skills = step.id, None, None
            if step.kind == "training":
                title, url = self._labels(step.id)
            else:
                skills = self._tested_by(step)
            reason = (step.basis and self._words(step.basis)) or step.reason
            terms = step.mandatory, step.due_at
            shown.append(
                ShownStep(step.kind, step.id, title, url, reason, *terms, skills, step.basis)
            )
        return self._told_apart(shown)

    def _flatten(
        self, entries: Ints, eligibility: Eligibility
    ) -> tuple[list[int], Ints, list[str], list[Basis], list[bool], list[datetime | None]]:
        owners, places = np.nonzero(entries[..., TRAINING])
        flat, learners = entries[owners, places], eligibility.histories
        ids, self._offers = eligibility.choose_versions(owners, flat), eligibility.offers
        kinds, figures, sources = explain(self._state, flat, learners, owners)
        # What a phrase leaves unsaid must not travel in the basis either.
        cited = sources * (_SAYS["training"] | _SAYS["day"])[kinds]
        cited += flat[:, TRAINING] * (_SAYS["group"] & ~_SAYS["training"])[kinds]
        languages = eligibility.first_languages[owners] * _SAYS["training"][kinds]
        numbers = kinds, figures * _SAYS["figure"][kinds], cited, languages
        bases = list(map(self._basis, *(column.tolist() for column in numbers)))
        for place in np.flatnonzero(_SAYS["trait"][kinds]).tolist():
            trait = name_of_circle(eligibility.learners[owners[place]].traits, sources[place])
            bases[place] = Basis(bases[place].kind, bases[place].figure, trait)
        due = [to_datetime(at) if at else None for at in flat[:, DUE].tolist()]
        lengths = np.bincount(owners, minlength=len(entries)).tolist()
        return lengths, flat, ids, bases, (flat[:, MANDATORY] != 0).tolist(), due

    def _told_apart(self, shown: list[_Shown]) -> list[_Shown]:
        """Entries with one title also get the first thing in which they all differ."""
        if len({one.title.casefold() for one in shown}) < len(shown):
            for alike in map_reduce(shown, lambda one: one.title.casefold()).values():
                records = [self._catalog.version(one.id) for one in alike]
                marks = [[getattr(one, name) for one in records] for name in _TELLING]
                marks.append([one.id for one in alike])
                telling = next((own for own in marks if len(set(own)) == len(alike)), ())
                for one, mark in zip(alike, telling if len(alike) > 1 else (), strict=False):
                    one.title += f" ({mark})" if mark else ""
        return shown

    def _make_basis(self, kind: int, figure: int, cited: int, language: int) -> Basis:
        if _SAYS["day"][kind]:
            return Basis(_KINDS[kind], figure, f"{to_datetime(cited * DAY):%Y-%m-%d}")
        translation = self._offers.cited(cited, language) if language > 0 else ""
        return Basis(
            _KINDS[kind], figure, translation or self._catalog.some_training(self._ids[cited])
        )

    def _tested_by(self, step: Step) -> Sequence[str]:
        named = (step.basis.about,) if step.basis else ()
        return self._spelled(self._catalog.question_skills(step.id) or named)

    def _spell(self, skills: tuple[str, ...]) -> Sequence[str]:
        return tuple(dict.fromkeys(map(self._catalog.skill, skills)))

    def _put_into_words(self, basis: Basis) -> str:
        about, cited = basis.about, self._catalog.version(basis.about)
        return PHRASES.get(basis.kind, "").format(
            figure=basis.figure,
            training=cited.title or about,
            group=self._catalog.training(about).group,
            day=about,
            skill=about,
            trait=about,
        )

    def _label(self, training_id: str) -> tuple[str, str | None]:
        training = self._catalog.version(training_id)
        return training.title or training_id, training.url
