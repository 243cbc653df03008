"""What a command's or a request's input came to."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from streams.readers import Skipped
from trainrec_state.errors import TrainrecError
from trainrec_state.messages import DeadLetter

BATCH_EVENTS = 10_000
_REJECTS_SHOWN = 5
Refused = DeadLetter | Skipped | TrainrecError
Item = TypeVar("Item")


@dataclass
class Summary:
    applied: int = 0
    repeated: int = 0
    rejected: int = 0
    missed_erasures: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    messages: Counter[str] = field(default_factory=Counter)
    first_rejects: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    catalog_problems: list[str] = field(default_factory=list)

    def sort(self, inputs: Iterable[Item | Refused]) -> tuple[list[Item], list[DeadLetter]]:
        """Pick out the sound items and the dead letters, and count all that is not sound."""
        sound: list[Item] = []
        letters = []
        for item in inputs:
            if type(item) is DeadLetter:
                letters.append(item)
                self.rejected += 1
                if self.rejected <= _REJECTS_SHOWN:
                    self.first_rejects.append(f"{item.source}: {item.error}")
            elif type(item) is Skipped:
                self.skipped[item.reason] += 1
            elif isinstance(item, TrainrecError):
                self.unreadable.append(str(item))
            else:
                sound.append(item)  # type: ignore[arg-type]
        return sound, letters
