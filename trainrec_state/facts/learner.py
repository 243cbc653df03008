"""What one learner's facts add up to."""

import struct
from collections import OrderedDict
from collections.abc import Container, Iterable
from itertools import islice
from operator import attrgetter

import msgspec
import numpy as np

from trainrec_state.facts.details import Move
from trainrec_state.facts.fact import Fact, Kind
from trainrec_state.facts.vocabulary import ATTRIBUTES, Vocabulary

# A first completion, with the attributes that the learner had at the time.
STEP = np.dtype([("at", "<i8"), *((name, "<i4") for name in ("training", *ATTRIBUTES))])
_STEP = struct.Struct("<qi" + "i" * len(ATTRIBUTES))
attributes_of = attrgetter(*ATTRIBUTES)
# Looking a member up on its enum costs as much as the rest of a simple step.
_COMPLETED, _ANSWERED = Kind.COMPLETED, Kind.ANSWERED
MOVES = frozenset((Kind.JOINED, Kind.LEFT, Kind.DEACTIVATED))
UNDOING = frozenset((Kind.UNCOMPLETED, Kind.RETRACTED_OWN))


class Allocation(msgspec.Struct, frozen=True, array_like=True, gc=False):
    project: int
    role: int
    started_at: int


# Open allocations by project, the latest last.
_Held = OrderedDict[int, Allocation]


class Learner(msgspec.Struct, array_like=True, gc=False):
    """Trainings, projects and roles are numbers of the state's vocabulary."""

    id: str
    steps: bytes = b""
    renewed_at: dict[int, int] = {}
    dismissed: list[int] = []
    allocations: list[Allocation] = []
    role: int = 0
    goal: Fact | None = None
    active: bool = True
    answers: int = 0
    in_effect: int = 0
    # The facts are stored in `chunks` pieces and end with `latest`. A fact that does not extend
    # them makes one piece of them all, and raises `rewrites`.
    latest: Fact | None = None
    chunks: int = 0
    rewrites: int = 0

    @property
    def project(self) -> int:
        return self.allocations[-1].project if self.allocations else 0

    def trainings(self) -> list[int]:
        """The completed trainings, in order of first completion."""
        trainings: list[int] = np.frombuffer(self.steps, STEP)["training"].tolist()
        return trainings

    def advance(self, facts: Iterable[Fact], vocabulary: Vocabulary) -> None:
        """Take in effective facts that follow all earlier ones."""
        completed: set[int] | None = None
        dismissed: list[int] = []
        held: _Held | None = None
        steps = [self.steps]
        for fact in facts:
            kind = fact.kind
            self.in_effect += 1
            if kind is _COMPLETED:
                training = vocabulary.trainings.add(fact.object_id)
                completed = completed or set(self.trainings())
                if training in completed:
                    self.renewed_at[training] = fact.at
                else:
                    completed.add(training)
                    steps.append(_STEP.pack(fact.at, training, *attributes_of(self)))
            elif kind is _ANSWERED:
                self.answers += 1
            elif kind in (Kind.JOINED, Kind.LEFT):
                held = held or OrderedDict((one.project, one) for one in self.allocations)
                if kind == Kind.JOINED:
                    self._join(held, fact, vocabulary)
                else:
                    self._leave(held, vocabulary.projects.add(fact.object_id), fact.at)
                self.allocations = list(islice(reversed(held.values()), 1))  # Enough for a step.
            elif kind == Kind.DISMISSED:
                dismissed.append(vocabulary.trainings.add(fact.object_id))
            elif kind == Kind.GOAL:
                self.goal = fact if fact.object_id or fact.skills else None
            elif kind == Kind.DEACTIVATED:
                self.active = False
        self.steps = b"".join(steps)
        if held:
            self.allocations = list(held.values())
        if dismissed:
            self.dismissed = list(dict.fromkeys(self.dismissed + dismissed))

    def _join(self, held: _Held, fact: Fact, vocabulary: Vocabulary) -> None:
        move = fact.read(Move)
        if move.ended_project_id:
            self._leave(held, vocabulary.projects.add(move.ended_project_id), fact.at)
        project = vocabulary.projects.add(fact.object_id)
        self.role = vocabulary.roles.add(move.role) or self.role
        held[project] = Allocation(project, self.role, fact.at)
        held.move_to_end(project)
        self.active = True

    def _leave(self, held: _Held, project: int, at: int) -> None:
        """Close the allocation to a project, or with 0 all. Ends come before starts at `at`."""
        for one in [project] if project else list(held):
            if one in held and held[one].started_at != at:
                del held[one]
        if held:
            self.role = next(reversed(held.values())).role


def without_resends(facts: list[Fact]) -> list[Fact]:
    """Of one learner's ordered facts that share an event id and an object, only the earliest."""
    if len(facts) < 2:
        return facts
    kept = []
    seen = set()
    for fact in facts:
        if fact.event_id:
            identity = fact.event_id, fact.kind, fact.object_id
            if identity in seen:
                continue
            seen.add(identity)
        kept.append(fact)
    return kept


def effective(facts: list[Fact], retracted_ids: Container[str]) -> list[Fact]:
    """One learner's ordered facts, without resent and retracted ones or the retractions."""
    kept = [fact for fact in without_resends(facts) if fact.event_id not in retracted_ids]
    undoing = [fact for fact in kept if fact.kind in UNDOING]
    if not undoing:
        return kept
    own_ids = {fact.object_id for fact in undoing if fact.kind is Kind.RETRACTED_OWN}
    uncompleted_until = {
        fact.object_id: fact.at
        for fact in undoing
        if fact.kind is Kind.UNCOMPLETED and fact.event_id not in own_ids
    }
    return [
        fact
        for fact in kept
        if fact.kind not in UNDOING
        and fact.event_id not in own_ids
        and (fact.kind is not _COMPLETED or fact.at > uncompleted_until.get(fact.object_id, 0))
    ]
