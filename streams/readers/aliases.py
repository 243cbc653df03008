"""Maps a person's or a course's several ids to one."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from trainrec_state.events import Event


@dataclass(frozen=True)
class Aliases:
    ids: dict[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path | None) -> Self:
        if path is None:
            return cls()
        rows = (line.split(",") for line in path.read_text().splitlines()[1:])
        return cls({row[0]: row[1] for row in rows})

    def apply(self, event: Event) -> Event:
        if not self.ids:
            return event
        given = ((name, getattr(event, name, "")) for name in ("learner_id", "training_id"))
        return event.model_copy(update={n: self.ids[v] for n, v in given if v in self.ids})
