"""The catalogue: the winning record of each training, project and question."""

from collections import defaultdict
from hashlib import blake2b
from typing import Any

import msgspec

from trainrec_state.facts.details import Project, Question, Training
from trainrec_state.facts.fact import Fact, Kind
from trainrec_state.facts.tagging import Tagger

UNLISTED_TRAINING = Training()
UNLISTED_PROJECT = Project()


class Catalog:
    """`revision` rises whenever a record's content changes, so that caches can follow it."""

    def __init__(self, tagger: Tagger | None = None) -> None:
        self.tagger = tagger or Tagger.load()
        self._records: dict[Kind, dict[str, Any]] = defaultdict(dict)
        self.trainings: dict[str, Training] = self._records[Kind.TRAINING]
        self.projects: dict[str, Project] = self._records[Kind.PROJECT]
        self.questions: dict[str, Question] = self._records[Kind.QUESTION]
        self.winners: dict[tuple[Kind, str], Fact] = {}
        self.revision = 0

    def upsert(self, fact: Fact) -> bool:
        """Keep the record if it is the latest by time, then by hash. Returns whether it is."""
        held = self.winners.get((fact.kind, fact.object_id))
        if held is not None and _precedence(fact) <= _precedence(held):
            return False
        self.winners[fact.kind, fact.object_id] = fact
        if held is None or held.details != fact.details:
            self._read(fact)
        return True

    def retag(self, tagger: Tagger) -> None:
        self.tagger = tagger
        for fact in self.winners.values():
            self._read(fact)

    def _read(self, fact: Fact) -> None:
        self.revision += 1
        record: Any = fact.read(fact.kind.declared.details or dict)
        if fact.kind is Kind.TRAINING:
            record = msgspec.structs.replace(
                record,
                group=record.group or self.tagger.group(record.title),
                level=record.level or self.tagger.level(record.title),
            )
        self._records[fact.kind][fact.object_id] = record

    def training(self, training_id: str) -> Training:
        return self.trainings.get(training_id, UNLISTED_TRAINING)

    def project(self, project_id: str) -> Project:
        return self.projects.get(project_id, UNLISTED_PROJECT)

    def title(self, training_id: str) -> str:
        return self.training(training_id).title or training_id

    def stage(self, training_id: str) -> int:
        """1 for a basic training, 2 for an intermediate one, 3 for an advanced one, else 0."""
        return self.tagger.stage(self.training(training_id).level)


def _precedence(fact: Fact) -> tuple[int, bytes]:
    return fact.at, blake2b(fact.details.encode()).digest()
