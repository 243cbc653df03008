"""Messages as they are published, with their ids and sequence numbers."""

from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import NamedTuple

import msgspec

from trainrec_state.facts.fact import to_datetime
from trainrec_state.facts.triggers import BITS, Trigger
from trainrec_state.messages import Cause, LearningPath, NextTrainings
from trainrec_state.store.sent import LISTS, Header, LastList, LastPath

_encode = msgspec.json.Encoder().encode
# However old its event, a learner must hear that what they were told no longer holds.
_NEVER_HISTORY = BITS[Cause.RETIREMENT] | BITS[Cause.EXPIRY]
_BACKFILL = Cause.BACKFILL


class Outgoing(NamedTuple):
    """A message as it is published. An erasure's tombstone has no value."""

    topic: str
    learner_id: str
    value: bytes | None

    @property
    def message(self) -> NextTrainings | LearningPath | None:
        if self.value is None:
            return None
        model = NextTrainings if self.topic == LISTS else LearningPath
        return model.model_validate_json(self.value)


class Post(msgspec.Struct):
    """Adds one batch's messages to `outgoing`."""

    outgoing: list[Outgoing]
    erased_until: Mapping[bytes, int]
    model_version: str
    history_until: int

    def send(
        self,
        topic: str,
        key: bytes,
        trigger: Trigger,
        cause: Cause,
        last: LastList | LastPath | None,
        ids: Sequence[str],
        body: bytes,
    ) -> None:
        """`body` is the JSON of the topic's own fields.

        A message that outlived an erasure may quote the erased history, so it is replaced even by
        an equal or an empty one. Where none outlived it, a tombstone goes first.
        """
        learner_id, at = trigger.learner_id, trigger.at
        if trigger.erased and last is None:
            self.outgoing.append(Outgoing(topic, learner_id, None))
            if not ids:
                return
        if at <= self.history_until and not trigger.causes & _NEVER_HISTORY:
            cause = _BACKFILL
        sequence = last.sequence + 1 if last else 1
        # A sequence starts again after an erasure, so the erasure's time keeps the ids apart.
        erased_until = self.erased_until.get(key, 0)
        own_id = message_id(topic, learner_id, sequence, ids, erased_until)
        time = to_datetime(at if at > erased_until else erased_until + 1)
        header = _encode(Header(own_id, learner_id, sequence, time, cause, self.model_version))
        self.outgoing.append(Outgoing(topic, learner_id, b"%s,%s}" % (header[:-1], body)))


def message_id(topic: str, learner_id: str, sequence: int, ids: Sequence[str], epoch: int) -> str:
    return blake2b(_encode((topic, learner_id, sequence, ids, epoch)), digest_size=16).hexdigest()
