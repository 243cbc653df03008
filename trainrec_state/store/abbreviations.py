"""Short forms for the parts of messages that many learners share, such as a title and its link.

A short form is a zero byte, which JSON never holds, and a hash of the text. So any message is its
own record, and a record gives back the very bytes that were sent. A text stays for good, and must
not be about one learner.
"""

import re
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from xxhash import xxh3_64_digest

from trainrec_state.store.database import SENT, Batch, Database, StoreError

_PREFIX = SENT + b"a"
_split = re.compile(rb"\0(.{8})", re.DOTALL).split
_LENGTH, _MOST_KNOWN = 9, 1 << 15
_known = WeakKeyDictionary[Database, dict[bytes, bytes]]()


class Abbreviations:
    """Those that were made must be saved no later than the records that hold them."""

    def __init__(self) -> None:
        self._unsaved: dict[bytes, bytes] = {}

    def of(self, text: bytes) -> bytes:
        if len(text) <= _LENGTH:
            return text
        self._unsaved[digest := xxh3_64_digest(text)] = text
        return b"\0" + digest

    def save(self, batch: Batch) -> None:
        for digest, text in self._unsaved.items():
            batch.put(_PREFIX + digest, text)

    def saved(self) -> None:
        self._unsaved.clear()


def written_out(database: Database, records: Sequence[bytes | None]) -> list[bytes | None]:
    known = _known.setdefault(database, {})
    if len(known) > _MOST_KNOWN:
        known = _known[database] = {}
    messages = list(records)
    for place, record in enumerate(records):
        if record and 0 in record:
            parts = _split(record)
            digests = parts[1::2]
            for digest in set(digests).difference(known):
                (text,) = database.get_many([_PREFIX + digest])
                if text is None:
                    raise StoreError(f"{database.folder} is damaged: part of a message is missing")
                known[digest] = text
            parts[1::2] = map(known.__getitem__, digests)
            messages[place] = b"".join(parts)
    return messages
