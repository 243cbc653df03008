"""The catalogue: the winning record of each training, project and question."""

from hashlib import blake2b

import msgspec

from trainrec_state.facts.fact import Fact, Kind
from trainrec_state.facts.tagging import Tagger


class Training(msgspec.Struct, frozen=True, gc=False):
    title: str = ""
    url: str | None = None
    group: str = ""
    level: str = ""
    channel: str = ""
    duration_minutes: float = 0.0
    skills: tuple[str, ...] = ()
    prerequisites: tuple[str, ...] = ()
    valid_for_days: float = 0.0
    retired: bool = False


class Project(msgspec.Struct, frozen=True, gc=False):
    groups: tuple[str, ...] = ()
    mandatory: tuple[str, ...] = ()


class Question(msgspec.Struct, frozen=True, gc=False):
    skills: tuple[str, ...] = ()


UNLISTED_TRAINING = Training()
UNLISTED_PROJECT = Project()


class Catalog:
    """`revision` rises whenever a record's content changes, so that caches can follow it."""

    def __init__(self, tagger: Tagger | None = None) -> None:
        self.tagger = tagger or Tagger.load()
        self.trainings: dict[str, Training] = {}
        self.projects: dict[str, Project] = {}
        self.questions: dict[str, Question] = {}
        self.winners: dict[tuple[Kind, str], Fact] = {}
        self.revision = 0

    def upsert(self, fact: Fact) -> bool:
        """Keep the record if it is the latest by time, then by hash. Returns whether it is."""
        held = self.winners.get((fact.kind, fact.object_id))
        if held is not None and _precedence(fact) <= _precedence(held):
            return False
        self.winners[fact.kind, fact.object_id] = fact
        if held is None or held.names != fact.names:
            self._read(fact)
        return True

    def retag(self, tagger: Tagger) -> None:
        self.tagger = tagger
        for fact in self.winners.values():
            self._read(fact)

    def _read(self, fact: Fact) -> None:
        self.revision += 1
        record = fact.names[0]
        if fact.kind == Kind.TRAINING:
            training = msgspec.json.decode(record, type=Training)
            self.trainings[fact.object_id] = msgspec.structs.replace(
                training,
                group=training.group or self.tagger.group(training.title),
                level=training.level or self.tagger.level(training.title),
            )
        elif fact.kind == Kind.PROJECT:
            self.projects[fact.object_id] = msgspec.json.decode(record, type=Project)
        else:
            self.questions[fact.object_id] = msgspec.json.decode(record, type=Question)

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
    return fact.at, blake2b(fact.names[0].encode()).digest()
