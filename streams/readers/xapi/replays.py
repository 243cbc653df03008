"""Some senders give a statement a new id each time that they try to deliver it."""

from streams.readers.outcomes import Skipped
from trainrec_state.events import Event

_REPLAYED = Skipped("an answer that is sent again under a new id")


class Replays:
    """The answers in one file. Other events need no such care: their twins change nothing."""

    def __init__(self) -> None:
        self._first_ids: dict[int, str] = {}
        self._voided: set[str | None] = set()
        # How many answers it has judged by the file's others.
        self.sifted = 0

    def sift(self, event: Event) -> Event | Skipped:
        if event.type == "event.retracted":
            self._voided.add(event.event_id)
        if event.type != "assessment.result" or event.id is None:
            return event
        self.sifted += 1
        content = hash((event.learner_id, event.question_id, event.at, event.score, event.passed))
        first_id = self._first_ids.setdefault(content, event.id)
        if first_id in self._voided:
            first_id = self._first_ids[content] = event.id
        return event if first_id == event.id else _REPLAYED
