"""Everything that is known, as it stands in one state folder."""

from collections.abc import Iterator
from hashlib import blake2b

import msgspec

from trainrec_state.counts.counts import Changes, Counts
from trainrec_state.counts.definitions import STORED
from trainrec_state.errors import NotFound, UnknownLearner
from trainrec_state.facts.catalog import Catalog, CatalogChanges
from trainrec_state.facts.columns import CatalogColumns
from trainrec_state.facts.effect import effective
from trainrec_state.facts.fact import KEY_BYTES, Fact, Kind, learner_key
from trainrec_state.facts.histories import Histories
from trainrec_state.facts.learner import BOOKKEEPING, MOVES, Learner
from trainrec_state.facts.spelling import canonical_learner
from trainrec_state.facts.tagging import Tagger
from trainrec_state.facts.vocabulary import Vocabulary
from trainrec_state.store import metadata as m
from trainrec_state.store.count_log import CountLog
from trainrec_state.store.database import CATALOG, ERASED, RETRACTED, VOCABULARY, Batch, Database
from trainrec_state.store.learners import LearnerStore
from trainrec_state.store.letters import Letters
from trainrec_state.store.namings import NamingLog
from trainrec_state.store.pending import LOCAL


class State:
    """The catalogue, each count table once used, and a writer's learners are also in memory."""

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
        self.letters = Letters(database, self.retracted_ids, self.erased_until)

        self.catalog = Catalog(Tagger(database.get(m.KEYPHRASES)))
        self.namings = NamingLog(database)
        self.catalog.named_skills = self.namings.named
        decode_facts = msgspec.msgpack.Decoder(list[Fact]).decode
        self.catalog.restore(decode_facts(own) for _, own in database.scan(CATALOG))
        self.vocabulary = Vocabulary(self.catalog.courses)
        self._saved_names = {}
        for kind, names in self.vocabulary.by_kind.items():
            for _, value in database.scan(VOCABULARY + kind.encode()):
                for name in msgspec.msgpack.decode(value):
                    names.add(name)
            self._saved_names[kind] = len(names)
        self.catalog.know_skills(self.vocabulary.skills.ids[1:], is_from_answers=True)
        self.columns = CatalogColumns(self.catalog, self.vocabulary.trainings)
        self.columns.update()
        self.count_log = CountLog(database)
        self.counts = Counts(self.columns, self.count_log.load, self.histories)
        if not database.read_only:
            self.count_log.complete(self.counts)

    def learner(self, learner_id: str) -> Learner | None:
        return self.learners.get_many([learner_key(learner_id)])[0]

    def find(self, name: str) -> Learner | None:
        """The learner with this id, or else with this e-mail address."""
        if (learner := self.learner(name)) or "@" not in name:
            return learner
        address = canonical_learner(name).removeprefix("mailto:")
        keys = [learner_key(address), learner_key(f"mailto:{address}")]
        keys += self.learners.with_address(learner_key(address))
        found = list(filter(None, self.learners.get_many(dict.fromkeys(keys))))
        if len(found) > 1:
            ids = ", ".join(sorted(repr(one.id) for one in found)[:5])
            raise NotFound(f"{len(found)} learners share that address; give an id: {ids}")
        return found[0] if found else None

    def named(self, name: str, now: int = 0) -> Learner:
        """By id or e-mail address, without the moves that lie ahead of `now`."""
        if learner := self.find(name):
            return self.as_of(learner, now)
        raise UnknownLearner(f"there are no events for learner {name!r}")

    def as_of(self, learner: Learner, now: int) -> Learner:
        """A learner without the moves that still lie ahead, which `moved_at` then names.

        A start that displaces nothing counts at once, so that a new hire's list is ready.
        """
        if learner.moved_at <= max(now, self.clock):
            return learner
        present, ahead = Learner(learner.id), list[int]()
        for fact in self.facts(learner):
            is_plan = fact.kind in MOVES and not fact.undated and fact.at > max(now, self.clock)
            if is_plan and (fact.kind is not Kind.JOINED or present.projects or ahead):
                ahead.append(fact.at)
            else:
                present.advance([fact], self.vocabulary)
        for name in ("latest", *BOOKKEEPING):
            setattr(present, name, getattr(learner, name))
        present.moved_at = ahead[0] if ahead else present.moved_at
        return present

    def active_learners(self, now: int) -> Iterator[Learner]:
        present = (self.as_of(learner, now) for _, learner in self.learners.scan())
        return (learner for learner in present if learner.active)

    def facts(self, learner: Learner) -> list[Fact]:
        """A learner's effective facts in order."""
        stored = self.learners.facts(learner_key(learner.id), learner)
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
            yield from self.catalog.facts()
            yield from retraction_markers(self.database)
            for facts in self.learners.scan_facts():
                yield from facts

    def histories(self) -> Histories:
        """Every learner's history, in an order that is fixed and as good as random."""
        return Histories.of_many(learner for _, learner in self.learners.scan())

    def count(self, batch: Batch, changes: Changes) -> None:
        for definition, cells in changes:
            self.counts.add(definition, cells)
            if definition in STORED:
                self.count_log.append(batch, definition, cells)

    def shorten_logs(self, slack: float) -> None:
        for definition in STORED:
            self.count_log.shorten(definition, self.counts, slack)

    def save_record(self, batch: Batch, kind: Kind, record_id: str) -> None:
        key = CATALOG + bytes([kind.declared.number]) + blake2b(record_id.encode()).digest()[:16]
        batch.put(key, msgspec.msgpack.encode(self.catalog.stored_facts(kind, record_id)))

    def number_catalog(self, changes: CatalogChanges) -> None:
        """Give a number to each course and project that changed records name."""
        catalog, vocabulary = self.catalog, self.vocabulary
        named = [key for key in sorted(changes.courses) if key in catalog.trainings]
        named += [one for key in named for one in catalog.trainings[key].prerequisites]
        for kind, record_id in changes.touched:
            if kind is Kind.PROJECT:
                vocabulary.projects.add(record_id)
                named += catalog.projects[record_id].mandatory
            elif kind is Kind.RULE:
                named += map(catalog.course_of, catalog.rules[record_id].training_ids)
        for key in named:
            vocabulary.trainings.add(key)

    def know_skills(self, answered: list[str]) -> None:
        new = [name for name in answered if name not in self.vocabulary.skills.numbers]
        self.catalog.know_skills(new, is_from_answers=True)
        for name in new:
            self.vocabulary.skills.add(name)

    def save_names(self, batch: Batch) -> None:
        for kind, names in self.vocabulary.by_kind.items():
            saved = self._saved_names[kind]
            if saved < len(names):
                key = VOCABULARY + kind.encode() + saved.to_bytes(4)
                batch.put(key, msgspec.msgpack.encode(names.ids[saved:]))
                self._saved_names[kind] = len(names)


def erasure_markers(database: Database) -> Iterator[Fact]:
    """Being undated, they hold for exactly their key, and not for whoever has it as an address."""
    for key, at in database.scan(ERASED):
        yield Fact(int.from_bytes(at), Kind.ERASED, key[1:].hex(), undated=True)


def retraction_markers(database: Database) -> Iterator[Fact]:
    return (Fact(0, Kind.RETRACTED, key[1:].decode()) for key, _ in database.scan(RETRACTED))
