"""Everything that is known, as it stands in one state folder."""

from collections.abc import Iterator
from hashlib import blake2b

import msgspec

from trainrec_state.counts.counts import Counts
from trainrec_state.counts.definitions import STORED
from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.columns import CatalogColumns
from trainrec_state.facts.fact import KEY_BYTES, Fact, Kind, learner_key
from trainrec_state.facts.histories import Histories
from trainrec_state.facts.learner import Learner, effective
from trainrec_state.facts.tagging import Tagger
from trainrec_state.facts.vocabulary import Vocabulary
from trainrec_state.store import metadata as m
from trainrec_state.store.count_log import CountLog
from trainrec_state.store.database import CATALOG, ERASED, RETRACTED, VOCABULARY, Batch, Database
from trainrec_state.store.learners import LearnerStore
from trainrec_state.store.pending import LOCAL


class State:
    """Learners stay on disk. The catalogue, and each count table once used, are also in memory."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.learners = LearnerStore(database)
        self.clock, self.changes = database.get(m.CLOCK), database.get(m.CHANGES)
        # The position after the last fact of each partition, as far as this process knows.
        self.folded = {LOCAL: database.get(m.NEXT_POSITION)}
        erased = {bytes.fromhex(one.object_id): one.at for one in erasure_markers(database)}
        self.erased_until = {key: at for key, at in erased.items() if len(key) == KEY_BYTES}
        self.erased_events = erased.keys() - self.erased_until.keys()
        self.retracted_ids = {one.object_id for one in retraction_markers(database)}

        self.vocabulary = Vocabulary()
        self._saved_names = {}
        for kind, names in self.vocabulary.by_kind.items():
            for _, value in database.scan(VOCABULARY + kind.encode()):
                for name in msgspec.msgpack.decode(value):
                    names.add(name)
            self._saved_names[kind] = len(names)

        self.catalog = Catalog(Tagger(database.get(m.KEYPHRASES)))
        decode_fact = msgspec.msgpack.Decoder(Fact).decode
        for _, value in database.scan(CATALOG):
            self.catalog.upsert(decode_fact(value))
        self.columns = CatalogColumns(self.catalog, self.vocabulary.trainings)
        self.columns.update()
        self.count_log = CountLog(database)
        self.counts = Counts(self.columns, self.count_log.load, self.histories)
        if not database.read_only:
            self.count_log.complete(self.counts)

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

    def stored_facts(self, only_erasures: bool = False) -> Iterator[Fact]:
        """Everything that a journal needs to give this state."""
        yield from erasure_markers(self.database)
        if not only_erasures:
            yield from self.catalog.winners.values()
            yield from retraction_markers(self.database)
            for facts in self.learners.scan_facts():
                yield from facts

    def histories(self) -> Histories:
        """Every learner's history, in an order that is fixed and as good as random."""
        return Histories.of(learner for _, learner in self.learners.scan())

    def shorten_logs(self, slack: float) -> None:
        for definition in STORED:
            self.count_log.shorten(definition, self.counts, slack)

    def save_record(self, batch: Batch, fact: Fact) -> None:
        key = (
            CATALOG
            + bytes([fact.kind.declared.number])
            + blake2b(fact.object_id.encode()).digest()[:16]
        )
        batch.put(key, msgspec.msgpack.encode(fact))

    def save_names(self, batch: Batch) -> None:
        for kind, names in self.vocabulary.by_kind.items():
            saved = self._saved_names[kind]
            if saved < len(names):
                key = VOCABULARY + kind.encode() + saved.to_bytes(4)
                batch.put(key, msgspec.msgpack.encode(names.ids[saved:]))
                self._saved_names[kind] = len(names)


def erasure_markers(database: Database) -> Iterator[Fact]:
    for key, at in database.scan(ERASED):
        yield Fact(int.from_bytes(at), Kind.ERASED, key[1:].hex())


def retraction_markers(database: Database) -> Iterator[Fact]:
    return (Fact(0, Kind.RETRACTED, key[1:].decode()) for key, _ in database.scan(RETRACTED))
