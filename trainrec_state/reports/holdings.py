"""What a state holds, as the facts that a sync compares its files with."""

from collections.abc import Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from trainrec_state.facts.effect import unretracted
from trainrec_state.facts.fact import Fact, Kind
from trainrec_state.reports.sources import Sources
from trainrec_state.store.chunks import joined, scan_chunks

EncodedFacts = list[bytes]


class HeldFacts(NamedTuple):
    stored: list[Fact]
    standing: list[Fact]
    """In order and in one spelling, without those that were resent or retracted by id."""
    erased_until: int


class Holdings:
    """Every `key` is a `learner_key`."""

    def __init__(self, sources: Sources) -> None:
        self._state = sources.state
        self.erased_until: Mapping[bytes, int] = self._state.erased_until
        self.retracted_ids: Set[str] = self._state.retracted_ids

    def all_encoded(self) -> Iterator[tuple[bytes, EncodedFacts]]:
        """Each learner's facts as they are stored: far quicker than decoded."""
        return scan_chunks(self._state.database)

    def encoded(self, key: bytes) -> EncodedFacts:
        (learner,) = self._state.learners.get_many([key])
        return self._state.learners.encoded(key, learner) if learner else []

    def decoded(self, key: bytes, encoded: EncodedFacts) -> HeldFacts:
        stored = joined(encoded).facts
        standing = unretracted(stored, self.retracted_ids)
        return HeldFacts(stored, standing, self.erased_until.get(key, 0))

    def name(self, learner_id: str) -> str:
        learner = self._state.learner(learner_id)
        return learner.profile.name if learner else ""

    def upserts(self, kind: Kind) -> dict[str, Sequence[Fact]]:
        """For each training, project, rule or question, those that still count, latest first."""
        catalog = self._state.catalog
        records: dict[Kind, Mapping[str, object]] = {
            Kind.TRAINING: catalog.versions,
            Kind.PROJECT: catalog.projects,
            Kind.RULE: catalog.rules,
            Kind.QUESTION: catalog.questions,
        }
        return {record_id: catalog.facts_of(kind, record_id) for record_id in records[kind]}
