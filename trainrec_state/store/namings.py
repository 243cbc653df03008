"""How many answers name each set of skills for a question: a log of changes, summed as it grows."""

from collections import Counter
from collections.abc import Iterable, Mapping

import msgspec

from trainrec_state.facts.named_skills import NamedSkills, Naming
from trainrec_state.store.database import NAMINGS, Batch, Database

_SMALL_LOG = 20_000
# Reading a record costs about as much as reading this many changes.
_CHANGES_PER_RECORD = 5
_decode = msgspec.msgpack.Decoder(dict[Naming, int]).decode


class NamingLog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.named = NamedSkills(self._load)
        self._records = self._logged = self._first_size = 0

    def add(self, batch: Batch, changes: Mapping[Naming, int]) -> None:
        if not (changes := {naming: change for naming, change in changes.items() if change}):
            return
        self.named.add(changes)
        # What only an erased learner named must not stay in the log.
        is_dropped = any(by < 0 and not self.named.count(one) for one, by in changes.items())
        if is_dropped or self._logged > max(_SMALL_LOG, 5 * self._first_size):
            for number in range(self._records):
                batch.delete(NAMINGS + number.to_bytes(4))
            changes, self._records, self._logged = dict(self.named.counts()), 0, 0
        if changes:
            batch.put(NAMINGS + self._records.to_bytes(4), msgspec.msgpack.encode(changes))
            self._note(changes)

    def _load(self) -> Iterable[tuple[Naming, int]]:
        counts = Counter[Naming]()
        for _, value in self._database.scan(NAMINGS):
            counts.update(changes := _decode(value))
            self._note(changes)
        return counts.items()

    def _note(self, record: Mapping[Naming, int]) -> None:
        self._first_size = self._first_size if self._records else len(record)
        self._records += 1
        self._logged += len(record) + _CHANGES_PER_RECORD
