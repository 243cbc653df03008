"""What one learner's facts add up to."""

import struct
from collections.abc import Container, Iterable
from operator import attrgetter

import msgspec
import numpy as np

from trainrec_state.facts.attempts import latest_attempts, pack_attempt
from trainrec_state.facts.details import Move, Profile, ProfileUpsert, Shown
from trainrec_state.facts.fact import Fact, Kind
from trainrec_state.facts.profile import as_profile, circle_of, profile_traits, upserted
from trainrec_state.facts.showings import Showings, after_showing
from trainrec_state.facts.spelling import canonical_id, caseless
from trainrec_state.facts.vocabulary import ATTRIBUTES, Vocabulary
from trainrec_state.numeric.arrays import Ints

# A first completion, with the attributes that the learner had at the time.
STEP = np.dtype([("at", "<i8"), *((name, "<i4") for name in ("training", *ATTRIBUTES))])
_STEP = struct.Struct("<qi" + "i" * len(ATTRIBUTES))
_TRAININGS = slice(2, None, STEP.itemsize // 4)
_attributes_of = attrgetter(*ATTRIBUTES)
_place_of = attrgetter("packed_allocations", "role", "active", "packed_stated", "packed_mentioned")
# These say how the facts came to be stored, which the facts cannot tell.
BOOKKEEPING = ("tail", "pages", "chunks", "event_marks")
# Looking a member up on its enum costs as much as the rest of a simple step.
_COMPLETED, _ANSWERED, _SHOWN = Kind.COMPLETED, Kind.ANSWERED, Kind.SHOWN
_STARTED, _VIEWED, _PROFILE = Kind.STARTED, Kind.VIEWED, Kind.PROFILE
_JOINED, _LEFT = Kind.JOINED, Kind.LEFT
MOVES = frozenset((Kind.JOINED, Kind.LEFT, Kind.DEACTIVATED))
_ACTIVITY = frozenset(
    (Kind.COMPLETED, Kind.ANSWERED, Kind.VIEWED, Kind.STARTED, Kind.DISMISSED, Kind.GOAL)
)
# Joining one more closes the oldest. Only a log that never ends an allocation gets this far.
MAX_ALLOCATIONS = 100
_MAX_PAST_TRAITS = 40
_MAX_CIRCLES = 12


class Allocation(msgspec.Struct, frozen=True, array_like=True, gc=False):
    project: int
    role: int
    started_at: int
    is_primary: bool = False


class Latest(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """As much of a learner's last fact as says whether another follows it."""

    at: int
    kind: Kind
    undated: bool = False

    @classmethod
    def of(cls, fact: Fact) -> "Latest":
        return cls(fact.at, fact.kind, fact.undated)


_pack = msgspec.msgpack.Encoder().encode
_unpack_profile = msgspec.msgpack.Decoder(dict[str, str]).decode
_unpack_allocations = msgspec.msgpack.Decoder(list[Allocation]).decode
_unpack_traits = msgspec.msgpack.Decoder(dict[str, int]).decode
_unpack_past_traits = msgspec.msgpack.Decoder(list[tuple[str, int, int]]).decode


class Learner(msgspec.Struct, array_like=True, gc=False):
    """Courses, projects and roles are numbers of the state's vocabulary.

    Each object in a summary costs every event a cache miss or three, so what few events change is
    held packed, and read through a property.
    """

    id: str
    # Their latest facts, encoded. store/chunks.py needs these two fields to come first.
    tail: tuple[bytes, ...] = ()
    steps: bytes = b""
    renewed_at: dict[int, int] = {}
    dismissed: tuple[int, ...] = ()
    # For each course that is under way: when they last worked on it, and on which training.
    started: dict[int, tuple[int, str]] = {}
    # What they were shown lately, and have not worked on since.
    shown: Showings = {}
    last_shown: Fact | None = None
    showings: int = 0
    packed_allocations: bytes = b""
    # Those of all their allocations, and that of the last.
    projects: tuple[int, ...] = ()
    project: int = 0
    role: int = 0
    goal: Fact | None = None
    active: bool = True
    answers: int = 0
    # Their answers and views, each an `ATTEMPT`.
    attempts: bytes = b""
    packed_stated: bytes = b""
    packed_mentioned: bytes = b""
    language: str = ""
    packed_traits: bytes = b""
    packed_past_traits: bytes = b""
    # Those of their profile's traits, while they have not left.
    circles: tuple[int, ...] = ()
    # The times of their last hire or first fact, and of their last dated move. Both may lie ahead.
    first_at: int = 0
    moved_at: int = 0
    # When they last did something themselves. What HR or an export says of them is not that.
    active_at: int = 0
    # The facts are stored in `chunks` pieces and end with `latest`. A fact that does not extend
    # them makes one piece of them all.
    latest: Latest | None = None
    chunks: int = 0
    # How many pages hold the chunks before `tail`, and a little of the hash of each event id.
    pages: int = 0
    event_marks: bytes = b""

    @property
    def allocations(self) -> list[Allocation]:
        return _unpack_allocations(self.packed_allocations) if self.packed_allocations else []

    @property
    def traits(self) -> dict[str, int]:
        """Since when they have had each."""
        return _unpack_traits(self.packed_traits) if self.packed_traits else {}

    @property
    def past_traits(self) -> list[tuple[str, int, int]]:
        """Some that they have lost, each with its start and end."""
        return _unpack_past_traits(self.packed_past_traits) if self.packed_past_traits else []

    @property
    def stated(self) -> dict[str, str]:
        """The profile that upserts state, flat."""
        return _unpack_profile(self.packed_stated) if self.packed_stated else {}

    @property
    def mentioned(self) -> dict[str, str]:
        """What upserts give only as a fallback."""
        return _unpack_profile(self.packed_mentioned) if self.packed_mentioned else {}

    @property
    def seen_at(self) -> int:
        """Since when they have been silent. A new hire's silence starts with their first day."""
        return max(self.active_at, self.first_at)

    @property
    def last_step_at(self) -> int:
        return _STEP.unpack_from(self.steps, -_STEP.size)[0] if self.steps else 0

    @property
    def profile(self) -> Profile:
        return as_profile(self.mentioned | self.stated)

    @property
    def email(self) -> str:
        return self.stated.get("email") or self.mentioned.get("email", "")

    def trainings(self) -> list[int]:
        """The completed courses, in order of first completion."""
        return memoryview(self.steps).cast("i")[_TRAININGS].tolist()

    def has_had_since(self, allowed: Container[str]) -> int | None:
        """Since when they have had one of these traits without a break, if they have one now."""
        since = min((at for trait, at in self.traits.items() if trait in allowed), default=None)
        for trait, start, end in reversed(self.past_traits):
            if since is not None and start < since <= end and trait in allowed:
                since = start
        return since

    def advance(self, facts: Iterable[Fact], vocabulary: Vocabulary) -> None:
        """Take in effective facts that follow all earlier ones.

        No field changes in place, so a shallow copy keeps what the learner was.
        """
        completed: set[int] | None = None
        attempts = [self.attempts]
        steps, started, dismissed, renewed = [self.steps], self.started.copy(), [], {}
        for fact in facts:
            if (kind := fact.kind) is _SHOWN:  # That is none of their own doing.
                names = map(canonical_id, fact.read(Shown).training_ids)
                self.shown = after_showing(self.shown, map(vocabulary.add_course, names), fact.at)
                self.last_shown = fact
                self.showings += 1
                continue
            self.first_at = self.first_at or fact.at
            if kind in _ACTIVITY and not fact.undated:
                self.active_at = fact.at
            if kind is _COMPLETED:
                course = vocabulary.add_course(fact.object_id)
                completed = completed or set(self.trainings())
                if started:
                    started.pop(course, None)
                if course in self.shown and not fact.undated:
                    self._take(course)
                if course not in completed:
                    completed.add(course)
                    self.active_at = fact.at
                    steps.append(_STEP.pack(fact.at, course, *_attributes_of(self)))
                elif not fact.undated:
                    renewed[course] = fact.at
            elif kind is _ANSWERED:
                self.answers += 1
                attempts.append(pack_attempt(fact, vocabulary.subjects))
            elif kind is _STARTED or (kind is _VIEWED and fact.value):
                if kind is _VIEWED:
                    attempts.append(pack_attempt(fact, vocabulary.subjects))
                course = vocabulary.add_course(fact.object_id)
                if course in self.shown and not (fact.undated and course in started):
                    self._take(course)
                if fact.value == 1:
                    started.pop(course, None)
                elif not (fact.undated and course in started):
                    started[course] = fact.at, fact.object_id
            elif kind in MOVES or kind is _PROFILE:
                is_new = not (self.moved_at or self.projects or any(steps))
                was_active = self.active
                self._change_place(fact, vocabulary)
                # HR lists a hire well before their start, and a rehire starts anew.
                if self.active > was_active or (is_new and kind is _JOINED and not fact.undated):
                    self.first_at = fact.at
            elif kind is Kind.DISMISSED:
                dismissed.append(vocabulary.add_course(fact.object_id))
            elif kind is Kind.GOAL:
                self.goal = fact if fact.object_id or fact.skills else None
        self.steps = b"".join(steps)
        if started or self.started:
            self.started = started
        if len(attempts) > 1:
            self.attempts = latest_attempts(attempts)
        if renewed:
            self.renewed_at = self.renewed_at | renewed
        if dismissed:
            self.dismissed = tuple(dict.fromkeys((*self.dismissed, *dismissed)))

    def _take(self, course: int) -> None:
        self.shown = {other: held for other, held in self.shown.items() if other != course}

    def _change_place(self, fact: Fact, vocabulary: Vocabulary) -> None:
        before = _place_of(self)
        if fact.kind is _PROFILE:
            upsert = fact.read(ProfileUpsert)
            self.active |= upsert.active
            if upsert.fallback:
                self.packed_mentioned = _packed(upserted(self.mentioned, upsert))
            else:
                self.packed_stated = _packed(upserted(self.stated, upsert))
        elif fact.kind is _JOINED:
            self._join(fact, vocabulary)
        elif fact.kind is _LEFT:
            self._leave(vocabulary.projects.add(fact.object_id), fact.at)
        else:
            self.active = False
            self._allocate([])
        if fact.kind in MOVES and not fact.undated:
            self.moved_at = fact.at
        if _place_of(self) != before:  # Most of a nightly export says what is known.
            self._note_traits(fact.at, vocabulary)

    def _allocate(self, allocations: list[Allocation]) -> None:
        self.packed_allocations = _pack(allocations) if allocations else b""
        self.projects = tuple([held.project for held in allocations])
        self.project = self.projects[-1] if allocations else 0

    def _join(self, fact: Fact, vocabulary: Vocabulary) -> None:
        move, project = fact.read(Move), vocabulary.projects.add(fact.object_id)
        if move.ended_project_id:
            self._leave(vocabulary.projects.add(canonical_id(move.ended_project_id)), fact.at)
        role = vocabulary.roles.add(canonical_id(move.role))
        allocations = self.allocations
        own = next((held for held in allocations if held.project == project), None)
        if fact.undated and own and role in (0, own.role) and own.is_primary >= move.primary:
            return
        self.role, self.active = role or self.role, True
        others = [
            held
            for held in allocations[1 - MAX_ALLOCATIONS :]
            if held is not own and not (held.is_primary and move.primary)
        ]
        is_primary = move.primary or bool(own and own.is_primary)
        self._allocate([*others, Allocation(project, self.role, fact.at, is_primary)])

    def _leave(self, project: int, at: int) -> None:
        """Close the allocation to a project, or with 0 all. Ends come before starts at `at`."""
        kept = [
            held
            for held in self.allocations
            if held.started_at == at or project not in (0, held.project)
        ]
        self._allocate(kept)
        if kept:
            self.role = kept[-1].role

    def _note_traits(self, at: int, vocabulary: Vocabulary) -> None:
        projects, roles = vocabulary.projects.ids, vocabulary.roles.ids
        now = [f"project={caseless(projects[project])}" for project in self.projects]
        for role in {held.role: 0 for held in self.allocations} | {self.role * self.active: 0}:
            if role:
                now.append(f"role={caseless(roles[role])}")
        profile = self.mentioned | self.stated
        now += (own := sorted(profile_traits(profile)))
        self.language = profile.get("language", "")
        self.circles = tuple(dict.fromkeys(map(circle_of, own[: _MAX_CIRCLES * self.active])))
        before = self.traits
        self.packed_traits = _pack({trait: before.get(trait, at) for trait in now}) if now else b""
        if lost := [(one, before[one], at) for one in sorted(before.keys() - now)]:
            self.packed_past_traits = _pack([*self.past_traits, *lost][-_MAX_PAST_TRAITS:])


def _packed(profile: dict[str, str]) -> bytes:
    return msgspec.msgpack.encode(profile, order="sorted") if profile else b""


def last_event_times(learners: Iterable[Learner], now: int) -> Ints:
    """For each learner, when their last event was. A planned move lies ahead, so gives `now`."""
    return np.array([min(one.latest.at, now) if one.latest else now for one in learners], np.int64)
