"""Messages as they are published."""

from typing import NamedTuple

from trainrec_state.messages import LearningPath, NextTrainings, Nudge

_MODELS: dict[str, type[NextTrainings | LearningPath | Nudge]] = {
    model.topic: model for model in (NextTrainings, LearningPath, Nudge)
}


class Outgoing(NamedTuple):
    """A message as it is published. An erasure's tombstone has no value."""

    topic: str
    learner_id: str
    value: bytes | None

    @property
    def message(self) -> NextTrainings | LearningPath | Nudge | None:
        return None if self.value is None else _MODELS[self.topic].model_validate_json(self.value)
