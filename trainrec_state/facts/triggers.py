"""Why a learner needs another look, gathered so that a backlog gives them one message."""

from collections.abc import Iterable

import msgspec

from trainrec_state.facts.fact import Fact, Kind
from trainrec_state.messages import Cause

# When several things have happened, a message names the first of these.
_PRECEDENCE = (
    Cause.PROJECT_CHANGE,
    Cause.GOAL,
    Cause.FAILED_ASSESSMENT,
    Cause.COMPLETION,
    Cause.DISMISSAL,
    Cause.RETRACTION,
    Cause.RETIREMENT,
    Cause.EXPIRY,
    Cause.CATALOG_CHANGE,
    Cause.ASSESSMENT,
    Cause.VIEW,
    Cause.QUERY,
)
BITS = {cause: 1 << place for place, cause in enumerate(_PRECEDENCE)}
_BITS_OF_KIND = {
    Kind.LEFT: BITS[Cause.PROJECT_CHANGE],
    Kind.DEACTIVATED: BITS[Cause.PROJECT_CHANGE],
    Kind.JOINED: BITS[Cause.PROJECT_CHANGE],
    Kind.GOAL: BITS[Cause.GOAL],
    Kind.VIEWED: BITS[Cause.VIEW],
    Kind.COMPLETED: BITS[Cause.COMPLETION],
    Kind.ANSWERED: BITS[Cause.ASSESSMENT],
    Kind.DISMISSED: BITS[Cause.DISMISSAL],
    Kind.UNCOMPLETED: BITS[Cause.RETRACTION],
    Kind.RETRACTED: BITS[Cause.RETRACTION],
    Kind.ERASED: BITS[Cause.RETRACTION],
}
_COMPLETED = Kind.COMPLETED
# More than any path holds, so whoever is past this many has left theirs.
_MAX_REMEMBERED = 64


class Trigger(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """With no learner it asks for a review of everyone, or only for `erased_facts` to go.

    `position` is where in its stream the fact stood. The field order and `BITS` are stored.
    """

    learner_id: str
    at: int
    causes: int
    position: int = 0
    completed: tuple[str, ...] = ()
    answered: tuple[str, ...] = ()
    erased: bool = False
    erased_facts: tuple[str, ...] = ()

    @property
    def cause(self) -> Cause:
        return _PRECEDENCE[(self.causes & -self.causes).bit_length() - 1]

    def has(self, cause: Cause) -> bool:
        return bool(self.causes & BITS[cause])


def trigger_of(fact: Fact, position: int) -> Trigger:
    kind = fact.kind
    causes = _BITS_OF_KIND.get(kind) or BITS[Cause.CATALOG_CHANGE]
    trigger = Trigger(fact.learner_id, fact.at, causes, position)
    if kind is _COMPLETED:
        trigger.completed = (fact.object_id,)
    elif kind == Kind.ANSWERED:
        trigger.answered = (fact.object_id,)
        if not fact.passed:
            trigger.causes |= BITS[Cause.FAILED_ASSESSMENT]
    elif kind == Kind.ERASED:
        trigger.erased, trigger.erased_facts = True, fact.names
    return trigger


class Backlog:
    """One trigger for each learner who is waiting, and the time of a review that is due."""

    def __init__(self, triggers: Iterable[Trigger] = ()) -> None:
        self.learners: dict[str, Trigger] = {}
        self.review_at: int | None = None
        self.add(triggers)

    def add(self, triggers: Iterable[Trigger]) -> None:
        for trigger in triggers:
            if not trigger.learner_id:
                if not trigger.erased:
                    self.review_at = max(self.review_at or 0, trigger.at)
                continue
            held = self.learners.setdefault(trigger.learner_id, trigger)
            if held is not trigger:
                held.at = max(held.at, trigger.at)
                held.causes |= trigger.causes
                held.completed = (held.completed + trigger.completed)[-_MAX_REMEMBERED:]
                held.answered = (held.answered + trigger.answered)[-_MAX_REMEMBERED:]
                held.erased |= trigger.erased
