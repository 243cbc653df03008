"""The parts of an xAPI statement that we read. Everything else is ignored."""

import re
from typing import Any

import msgspec

from streams.admission import Rejected

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_CMI5_CATEGORY = "https://w3id.org/xapi/cmi5/context/categories/cmi5"
_SCORM_CATEGORY = "https://w3id.org/xapi/scorm"
_CMI5_SESSION = "https://w3id.org/xapi/cmi5/context/extensions/sessionid"


def _last_word(iri: str) -> str:
    """Vocabularies give one word many addresses, such as ADL's and cmi5's `course`."""
    return iri.rstrip("/").rpartition("/")[2].lower()


class Account(msgspec.Struct, rename="camel"):
    home_page: str
    name: str | int


class Actor(msgspec.Struct):
    object_type: str = msgspec.field(name="objectType", default="Agent")
    mbox: str | None = None
    mbox_sha1sum: str | None = None
    openid: str | None = None
    account: Account | None = None

    @property
    def is_anonymous(self) -> bool:
        return self.account is not None and str(self.account.name).lower() == "anonymous"

    @property
    def learner_id(self) -> str:
        if self.account and self.account.name != "":
            return f"{self.account.name} @ {self.account.home_page}"
        if self.mbox:
            person, at, domain = self.mbox.rpartition("@")
            return f"{person}{at}{domain.lower()}"
        if identifier := (self.mbox_sha1sum or "").lower() or self.openid:
            return identifier
        raise Rejected("actor: give an mbox, mbox_sha1sum, openid or account")


class Verb(msgspec.Struct):
    id: str

    @property
    def word(self) -> str:
        return _last_word(self.id)


class Definition(msgspec.Struct, rename="camel"):
    type: str | None = None
    interaction_type: str | None = None


class Activity(msgspec.Struct, rename="camel"):
    """Also stands for the other things that can be a statement's object."""

    id: str = ""
    object_type: str = "Activity"
    definition: Definition | None = None

    @property
    def kind(self) -> str:
        """The last word of the activity's type; empty if it has none."""
        if self.definition is None:
            return ""
        if self.definition.type:
            return _last_word(self.definition.type)
        return "cmi.interaction" if self.definition.interaction_type else ""


class Score(msgspec.Struct):
    scaled: float | None = None
    raw: float | None = None
    min: float | None = None
    max: float | None = None

    @property
    def is_out_of_nothing(self) -> bool:
        return self.max is not None and self.max == (self.min or 0)

    @property
    def fraction(self) -> float | None:
        # Moodle's `scaled` runs from -1 to 1, so that half marks arrive as 0.
        if self.raw is not None and self.max is not None and not self.is_out_of_nothing:
            lowest = self.min or 0
            # Penalties can take a score below its minimum.
            return max(0.0, (self.raw - lowest) / (self.max - lowest))
        return 0.0 if self.scaled is not None and -1 <= self.scaled < 0 else self.scaled


class Result(msgspec.Struct):
    score: Score | None = None
    success: bool | None = None
    completion: bool | None = None
    extensions: dict[str, Any] | None = None


class ContextActivities(msgspec.Struct):
    parent: list[Activity] | Activity | None = None
    grouping: list[Activity] | Activity | None = None
    category: list[Activity] | Activity | None = None


class Context(msgspec.Struct, rename="camel"):
    context_activities: ContextActivities | None = None
    extensions: dict[str, Any] | None = None


class Statement(msgspec.Struct):
    actor: Actor
    verb: Verb
    object: Activity
    id: str | None = None
    result: Result | None = None
    context: Context | None = None
    timestamp: str | None = None
    stored: str | None = None

    def related(self, relation: str) -> list[Activity]:
        """The context's `parent`, `grouping` or `category` activities."""
        activities = getattr(self.context and self.context.context_activities, relation, None)
        return [activities] if isinstance(activities, Activity) else activities or []

    @property
    def is_cmi5_defined(self) -> bool:
        """Whether cmi5's own rules give this statement its meaning."""
        return any(category.id == _CMI5_CATEGORY for category in self.related("category"))

    @property
    def follows_scorm_profile(self) -> bool:
        return any(category.id == _SCORM_CATEGORY for category in self.related("category"))

    @property
    def is_from_open_edx(self) -> bool:
        extensions = (self.context and self.context.extensions) or ()
        return "course-v1:" in self.object.id or any("/openedx/" in key for key in extensions)

    @property
    def is_in_cmi5_session(self) -> bool:
        return self.context is not None and _CMI5_SESSION in (self.context.extensions or ())


def is_statement(value: object) -> bool:
    """Whether the sender meant a statement, sound or not, and not one of our events."""
    if not isinstance(value, dict) or ("type" in value and "at" in value):
        return False
    return "actor" in value or "verb" in value


def parse(value: object) -> Statement:
    try:
        return msgspec.convert(value, Statement, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise Rejected(f"not an xAPI statement: {error}") from None
