"""What reading one row, line or statement can give."""

from dataclasses import dataclass

from trainrec_state.events import Event
from trainrec_state.messages import DeadLetter


@dataclass(frozen=True, slots=True)
class Skipped:
    """Sound input that is none of our events. Reasons are few, so that they can be counted."""

    reason: str


Outcome = Event | DeadLetter | Skipped
