"""What readers need to know of the catalogue: its ids, and the ids that bear each title."""

import unicodedata
from collections.abc import Mapping
from dataclasses import replace
from typing import Protocol

from streams.readers.options import ReadOptions
from trainrec_state.events import TrainingUpserted


class _Titled(Protocol):
    @property
    def title(self) -> str: ...


class KnownTrainings:
    """Those of a state, or those that files have listed so far."""

    def __init__(self, held: Mapping[str, _Titled] | None = None) -> None:
        self._titles: dict[str, str] = {}
        self._courses: dict[str, str] = {}
        self._by_title: dict[str, set[str]] = {}
        for training_id, training in (held or {}).items():
            self._retitle(training_id, training.title)
            self._courses[training_id] = getattr(training, "course_id", None) or ""

    def added_to(self, options: ReadOptions) -> ReadOptions:
        """The options, knowing these trainings before any that they knew already."""
        return replace(
            options,
            is_training=lambda name: self.has(name) or options.is_training(name),
            trainings_titled=lambda title: self.titled(title) or options.trainings_titled(title),
        )

    def has(self, training_id: str) -> bool:
        return training_id in self._titles

    def add(self, event: TrainingUpserted) -> None:
        held = self._titles.get(event.training_id, "")
        changes_title = event.fields is None or "title" in event.fields
        is_kept = not changes_title or (event.fallback and held)
        self._retitle(event.training_id, held if is_kept else event.title or "")
        if event.fields is None or "course_id" in event.fields:
            self._courses[event.training_id] = event.course_id or ""

    def titled(self, title: str) -> list[str]:
        """One id for each course with this title, since any of its trainings satisfies it."""
        by_course: dict[str, str] = {}
        for training_id in sorted(self._by_title.get(_comparable(title), ())):
            by_course.setdefault(self._courses.get(training_id) or training_id, training_id)
        return list(by_course.values())

    def _retitle(self, training_id: str, title: str) -> None:
        self._by_title.get(self._titles.get(training_id, ""), set()).discard(training_id)
        self._titles[training_id] = title = _comparable(title)
        if title:
            self._by_title.setdefault(title, set()).add(training_id)


def _comparable(title: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", title).casefold().replace("’", "'").split())
