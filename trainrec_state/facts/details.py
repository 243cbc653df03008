"""The fields of an event that are particular to its type. An absent one has its default."""

import msgspec


class Move(msgspec.Struct, frozen=True, gc=False):
    role: str = ""
    ended_project_id: str = ""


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
