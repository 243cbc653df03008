"""Everything that is known, as it stands in one state folder."""

from collections.abc import Iterator
from hashlib import blake2b
from itertools import islice

import msgspec

from trainrec_state.counts.counts import Counts
from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.columns import CatalogColumns
from trainrec_state.facts.fact import Fact, learner_key
from trainrec_state.facts.histories import Histories
from trainrec_state.facts.learner import Learner, effective
from trainrec_state.facts.tagging import Keyphrases, Tagger
from trainrec_state.facts.vocabulary import Vocabulary
from trainrec_state.store.count_log import CountLog
from trainrec_state.store.database import CATALOG, ERASED, RETRACTED, VOCABULARY, Batch, Database
from trainrec_state.store.learners import LearnerStore


class State:
    """Learners stay on disk. The catalogue, and each count table once used, are also in memory."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.learners = LearnerStore(database)
        self.clock: int = database.note("clock", 0)
        self.changes: int = database.note("changes", 0)
        self.erased_until = {key[1:]: int.from_bytes(at) for key, at in database.scan(ERASED)}
        self.retracted_ids = {key[1:].decode() for key, _ in database.scan(RETRACTED)}

        self.vocabulary = Vocabulary()
        self._saved_names = {}
        for kind, names in self.vocabulary.by_kind().items():
            for _, value in database.scan(VOCABULARY + kind.encode()):
                for name in msgspec.msgpack.decode(value):
                    names.add(name)
            self._saved_names[kind] = len(names)

        keyphrases = msgspec.convert(database.note("keyphrases", {}), Keyphrases)
        self.catalog = Catalog(Tagger(keyphrases))
        decode_fact = msgspec.msgpack.Decoder(Fact).decode
        for _, value in database.scan(CATALOG):
            self.catalog.upsert(decode_fact(value))
        self.columns = CatalogColumns(self.catalog, self.vocabulary.trainings)
        self.columns.update()
        self.count_log = CountLog(database)
        self.counts = Counts(self.columns, self.count_log.load, self.histories)

    def learner(self, learner_id: str) -> Learner | None:
        return self.learners.get_many([learner_key(learner_id)])[0]

    def facts(self, learner: Learner, first_chunk: int = 0) -> list[Fact]:
        """A learner's effective facts in order; with `first_chunk`, only those appended since."""
        stored = self.learners.facts(learner_key(learner.id), learner, first_chunk)
        return effective(stored, self.retracted_ids)

    def all_facts(self) -> Iterator[list[Fact]]:
        """The effective facts of each learner who has any."""
        for stored in self.learners.scan_facts():
            if facts := effective(stored, self.retracted_ids):
                yield facts

    def learner_batches(self, size: int = 2000) -> Iterator[list[Learner]]:
        learners = (learner for _, learner in self.learners.scan())
        while batch := list(islice(learners, size)):
            yield batch

    def histories(self) -> Histories:
        """Every learner's history, in an order that is fixed and as good as random."""
        return Histories.join([Histories.of([]), *map(Histories.of, self.learner_batches())])

    def save_record(self, batch: Batch, fact: Fact) -> None:
        key = CATALOG + bytes([fact.kind]) + blake2b(fact.object_id.encode()).digest()[:16]
        batch.put(key, msgspec.msgpack.encode(fact))

    def save_names(self, batch: Batch) -> None:
        for kind, names in self.vocabulary.by_kind().items():
            saved = self._saved_names[kind]
            if saved < len(names):
                key = VOCABULARY + kind.encode() + saved.to_bytes(4)
                batch.put(key, msgspec.msgpack.encode(names.ids[saved:]))
                self._saved_names[kind] = len(names)
