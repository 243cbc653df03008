"""A learner's answers and views, packed. With their steps, that is all that ability rests on.

Nothing here depends on a model or on the catalogue, so it outlasts a refresh.
"""

import struct

import msgspec
import numpy as np

from trainrec_state.facts.fact import Fact, Kind
from trainrec_state.facts.vocabulary import Names

# `subject` is a number in the vocabulary's `subjects`, and `value` a score or a fraction.
ATTEMPT = np.dtype([("at", "<i8"), ("subject", "<i4"), ("value", "<f4"), ("passed", "?")])
_ATTEMPT = struct.Struct("<qif?")
# Earlier ones are forgotten, which bounds what an event of one learner can cost.
MAX_ATTEMPTS = 20_000
_ANSWERED = Kind.ANSWERED
_encode = msgspec.json.Encoder().encode
# Whether it is a question, its id, and the skills that the answer named.
read_subject = msgspec.json.Decoder(tuple[bool, str, tuple[str, ...]]).decode


def pack_attempt(fact: Fact, subjects: Names) -> bytes:
    subject = _encode((fact.kind is _ANSWERED, fact.object_id, fact.skills)).decode()
    return _ATTEMPT.pack(fact.at, subjects.add(subject), fact.value, fact.passed)


def latest_attempts(pieces: list[bytes]) -> bytes:
    return b"".join(pieces)[-MAX_ATTEMPTS * _ATTEMPT.size :]
