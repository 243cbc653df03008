"""The fields of an event that are particular to its type. Times are in microseconds."""

import msgspec


class Move(msgspec.Struct, frozen=True, gc=False):
    role: str = ""
    ended_project_id: str = ""
    primary: bool = False


class Profile(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    name: str = ""
    email: str = ""
    language: str = ""
    manager_id: str = ""
    attributes: dict[str, str] = {}


class ProfileUpsert(Profile, frozen=True):
    active: bool = False
    fields: tuple[str, ...] | None = None
    fallback: bool = False


class Shown(msgspec.Struct, frozen=True, gc=False):
    training_ids: tuple[str, ...] = ()
    message_id: str = ""
    reasons: tuple[str, ...] = ()


class Upsert(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """How a catalogue record was sent. A record as it stands has these defaults."""

    fields: tuple[str, ...] | None = None
    fallback: bool = False
    source: str = ""


class Training(Upsert, frozen=True):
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
    description: str = ""
    language: str = ""
    course_id: str = ""
    available_from: int = 0
    available_until: int = 0


class Project(Upsert, frozen=True):
    groups: tuple[str, ...] = ()
    mandatory: tuple[str, ...] = ()


class Question(Upsert, frozen=True):
    skills: tuple[str, ...] = ()


class Rule(Upsert, frozen=True):
    effect: str = ""
    training_ids: tuple[str, ...] = ()
    audience: dict[str, tuple[str, ...]] = {}
    starts_at: int = 0
    ends_at: int = 0
    due_at: int = 0
    due_days: float | None = None
    renew_days: float | None = None


class Arm(msgspec.Struct, frozen=True, gc=False):
    method: str
    share: float


class Experiment(Upsert, frozen=True):
    arms: tuple[Arm, ...] = ()
    starts_at: int = 0
    ends_at: int = 0
