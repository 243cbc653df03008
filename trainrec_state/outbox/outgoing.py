"""Messages as they are published, with their ids and sequence numbers."""

from datetime import datetime
from hashlib import blake2b
from typing import NamedTuple

import msgspec

from trainrec_state.lists.display import ShownEntry, ShownStep
from trainrec_state.messages import LearningPath, NextTrainings, Nudge
from trainrec_state.rules.eligibility import PASSING
from trainrec_state.store.sent import Aim, Assignment, EarlierNudge, LastMessage

# Below the 1 MB that Kafka takes by default.
MAX_MESSAGE_BYTES = 850_000
_SHORTENED_CHARACTERS = 120
_MODELS: dict[str, type[NextTrainings | LearningPath | Nudge]] = {
    model.topic: model for model in (NextTrainings, LearningPath, Nudge)
}
_encode = msgspec.json.Encoder().encode


class Outgoing(NamedTuple):
    """A message as it is published. An erasure's tombstone has no value."""

    topic: str
    learner_id: str
    value: bytes | None

    @property
    def message(self) -> NextTrainings | LearningPath | Nudge | None:
        return None if self.value is None else _MODELS[self.topic].model_validate_json(self.value)


class Message(msgspec.Struct, omit_defaults=True, gc=False):
    """A list has `trainings`, a nudge `earlier` too, and a path `goal`, `steps` and `groups`."""

    id: str
    learner_id: str
    sequence: int
    at: datetime
    cause: str
    model_version: str
    trainings: list[ShownEntry] | None = None
    goal: Aim | None = None
    steps: list[ShownStep] | None = None
    arm: Assignment | None = None
    followed: bool = False
    earlier: list[EarlierNudge] | None = None
    groups: tuple[str, ...] | None = None


def content_of(message: Message | LastMessage) -> list[object]:
    """What a learner would act on. Titles, links, scores and reasons are no part of it."""
    entries = message.trainings or message.steps or ()
    content: list[object] = [message.goal, *[(e.id, e.mandatory, e.due_at) for e in entries]]
    return [*content, message.arm] if message.arm else content


def has_lapsed_reason(last: LastMessage, message: Message) -> bool:
    """Whether a list of the same content gave a reason, such as a promotion, that has ended."""
    return any(
        was.basis and was.basis.kind in PASSING and was.basis.kind != now.basis.kind
        for was, now in zip(last.trainings, message.trainings or (), strict=True)
    )


def message_id(topic: str, message: Message, content: list[object], epoch: int) -> str:
    named = topic, message.learner_id, message.sequence, content, epoch
    return blake2b(_encode(named), digest_size=16).hexdigest()


def encode_message(message: Message) -> bytes:
    """One that would not fit a Kafka record has its texts cut short, and then loses its links."""
    value = _encode(message)
    for drops_links in (False, True):
        if len(value) <= MAX_MESSAGE_BYTES:
            break
        for shown in message.trainings or message.steps or ():
            shown.title = shown.title[:_SHORTENED_CHARACTERS]
            shown.reason = shown.reason[: 2 * _SHORTENED_CHARACTERS]
            shown.url = None if drops_links else shown.url
        value = _encode(message)
    if len(value) > MAX_MESSAGE_BYTES:
        raise ValueError("the ids alone are too long for one message")
    return value
