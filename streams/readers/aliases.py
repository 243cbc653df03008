"""Maps a person's or a course's several ids to one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter, ValidationError

from streams.admission import still_within_size
from streams.readers.delimited import BrokenRow, DelimitedText
from streams.readers.opening import naming_failures, rereadable, unzipped
from trainrec_state.errors import TrainrecError
from trainrec_state.events import Event, Id
from trainrec_state.facts.spelling import canonical_learner

_TARGETS = ("learner_id", "training_id")


@dataclass(frozen=True)
class Aliases:
    """Learners and trainings are kept apart, because an LMS can number both from 1."""

    learners: Mapping[str, str] = field(default_factory=dict)
    trainings: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path | None) -> Self:
        """Read a CSV file with the columns `alias`, and `learner_id`, `training_id` or both."""
        if path is None:
            return cls()
        ids: dict[str, dict[str, str]] = {target: {} for target in _TARGETS}
        for line, target, alias, own_id in _read_pairs(path):
            if target == "learner_id":
                alias, own_id = canonical_learner(alias), canonical_learner(own_id)
            if alias != own_id and (earlier := ids[target].setdefault(alias, own_id)) != own_id:
                raise TrainrecError(
                    f"{path}:{line}: {alias!r} is an alias of both {earlier!r} and {own_id!r}. "
                    "Remove one of the rows."
                )
        return cls(*(_follow_chains(ids[target], path) for target in _TARGETS))

    def __bool__(self) -> bool:
        return bool(self.learners or self.trainings)

    def learner(self, given: str) -> str:
        return self.learners.get(canonical_learner(given), given)

    def apply(self, event: Event) -> Event:
        if not self.learners and not self.trainings:
            return event
        changes = self.changes(vars(event))
        return still_within_size(event.model_copy(update=changes)) if changes else event

    def changes(self, fields: Mapping[str, Any]) -> dict[str, object]:
        """Those of an event's or a row's fields that hold an alias, with the ids in its place."""
        changes: dict[str, object] = {}
        for name in ("learner_id", "manager_id"):
            if learner_id := self.learners.get(canonical_learner(fields.get(name) or "")):
                changes[name] = learner_id
        if training_id := self.trainings.get(fields.get("training_id", "")):
            changes["training_id"] = training_id
        for name in ("prerequisites", "mandatory", "training_ids"):
            if listed := fields.get(name):
                changes[name] = list(dict.fromkeys(self.trainings.get(one, one) for one in listed))
        if fields.get("reasons") and "training_ids" in changes:  # They go by place.
            changes["training_ids"] = [self.trainings.get(one, one) for one in listed or ()]
        return changes


def _read_pairs(path: Path) -> Iterator[tuple[int, str, str, str]]:
    check_id = TypeAdapter(Id).validate_python
    with naming_failures(str(path)), rereadable(path) as source, source.open("rb") as file:
        text = DelimitedText(unzipped(file), str(path), None)
        for header_line, header, separator in text.possible_headers():
            names = ["_".join(cell.casefold().split()) for cell in header]
            if "alias" in names and set(_TARGETS) & set(names):
                rows = text.rows_below(header_line, separator)
                break
        else:
            raise TrainrecError(
                f"{path}:1: an alias file needs the columns alias, and learner_id or training_id."
            )
        for line, cells in rows:
            if isinstance(cells, BrokenRow):
                raise TrainrecError(f"{path}:{line}: {cells.problem}")
            if not "".join(cells).strip():
                continue
            row = dict(zip(names, map(str.strip, cells), strict=False))
            targets = [target for target in _TARGETS if row.get(target)]
            if not row.get("alias") or len(targets) != 1 or "".join(cells[len(names) :]).strip():
                raise TrainrecError(
                    f"{path}:{line}: give an alias, and either a learner_id or a training_id."
                )
            try:
                yield line, targets[0], row["alias"], check_id(row[targets[0]])
            except ValidationError as error:
                raise TrainrecError(f"{path}:{line}: {error.errors()[0]['msg']}") from None


def _follow_chains(ids: dict[str, str], path: Path) -> dict[str, str]:
    for alias in ids:
        passed, end = {alias}, ids[alias]
        while end in ids:
            if end in passed:
                raise TrainrecError(f"{path}: the aliases of {end!r} form a loop. Remove one.")
            passed.add(end)
            end = ids[end]
        ids.update(dict.fromkeys(passed, end))
    return ids
