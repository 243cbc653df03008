"""The reasons that a learner saw, where the event does not say. Later their message is gone."""

from collections.abc import Iterable

import msgspec

from trainrec_state.facts.details import Shown
from trainrec_state.facts.fact import Fact, to_micros
from trainrec_state.messages import LEARNER_TOPICS
from trainrec_state.store.database import SHOWN_REASONS, Batch, Database
from trainrec_state.store.sent import last_sent

_decode = msgspec.msgpack.Decoder(dict[str, str]).decode


def note_reasons(database: Database, batch: Batch, key: bytes, fact: Fact) -> None:
    """Take them from the last message that the showing names, or that holds all of it."""
    shown = fact.read(Shown)
    for topic in () if shown.reasons else LEARNER_TOPICS:
        (last,) = last_sent(database, topic, [key])
        if last is None:
            continue
        kinds = {one.id: one.basis.kind for one in last.trainings or last.steps if one.basis}
        if last.id == shown.message_id or (
            to_micros(last.at) <= fact.at and kinds.keys() >= set(shown.training_ids)
        ):
            batch.put(_key(key, fact.at), msgspec.msgpack.encode(kinds))
            return


def noted_reasons(database: Database, key: bytes) -> dict[int, dict[str, str]]:
    """For the time of each showing, each training's kind of reason."""
    found = database.scan(SHOWN_REASONS + key)
    return {int.from_bytes(name[-8:]): _decode(value) for name, value in found}


def forget_reasons(batch: Batch, key: bytes, showings: Iterable[Fact]) -> None:
    for fact in showings:
        batch.delete(_key(key, fact.at))


def _key(key: bytes, at: int) -> bytes:
    return SHOWN_REASONS + key + at.to_bytes(8)
