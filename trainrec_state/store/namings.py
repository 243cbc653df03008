"""How many answers name each set of skills for a question, on disk."""

from collections.abc import Iterator, Mapping
from hashlib import blake2b

import msgspec

from trainrec_state.facts.named_skills import NamedSkills, Naming
from trainrec_state.store.database import NAMINGS, Batch, Database

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(tuple[Naming, int]).decode


def load_namings(database: Database) -> Iterator[tuple[Naming, int]]:
    return (_decode(value) for _, value in database.scan(NAMINGS))


def count_namings(batch: Batch, named: NamedSkills, changes: Mapping[Naming, int]) -> None:
    changes = {naming: change for naming, change in changes.items() if change}
    named.add(changes)
    for naming in changes:
        key = NAMINGS + blake2b(_encode(naming), digest_size=16).digest()
        if count := named.count(naming):
            batch.put(key, _encode((naming, count)))
        else:
            batch.delete(key)
