"""Why a learner needs another look, gathered so that a backlog gives them one message."""

from collections.abc import Iterable
from sys import intern

import msgspec

from trainrec_state.facts.fact import KEY_BYTES, Fact, Kind, exact_key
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
    Cause.START,
    Cause.PROFILE,
    Cause.BACKFILL,
)
BITS = {cause: 1 << place for place, cause in enumerate(_PRECEDENCE)}
# No cause: the fact came in a first import, whatever its date.
IMPORTED = 1 << len(_PRECEDENCE)
# No cause either: an erasure took a nudge out of the state, so its topic is owed a tombstone.
WAS_NUDGED = IMPORTED << 1
_BITS_OF_KIND = {kind: BITS[kind.declared.cause] for kind in Kind}
_COMPLETED, _ANSWERED, _PROFILE, _SHOWN = Kind.COMPLETED, Kind.ANSWERED, Kind.PROFILE, Kind.SHOWN
_BACKFILL, _FAILED = BITS[Cause.BACKFILL], BITS[Cause.FAILED_ASSESSMENT]
# More than any path holds, so whoever is past this many has left theirs.
_LATEST = slice(-64, None)


class Trigger(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """With no learner it only asks for `erased_facts` to leave the journal.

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
    erased_events: tuple[str, ...] = ()
    # The latest time that is an event's own, and not that of reading an export.
    dated_at: int = 0
    # The `exact_key` of `learner_id`.
    key: bytes = b""

    def __post_init__(self) -> None:
        if not self.key:
            self.key = exact_key(self.learner_id)

    def markers(self) -> list[Fact]:
        """What must be in the journal before `erased_facts` leave it."""
        times = (self.at if len(key) == 2 * KEY_BYTES else 0 for key in self.erased_events)
        return [
            Fact(at, Kind.ERASED, key, undated=True)
            for at, key in zip(times, self.erased_events, strict=True)
        ]


def trigger_of(fact: Fact, key: bytes = b"") -> Trigger:
    kind = fact.kind
    trigger = Trigger(fact.learner_id, fact.at, _BITS_OF_KIND[kind], key=key)
    if not (fact.undated or kind is _PROFILE or kind is _SHOWN):
        trigger.dated_at = fact.at
    if kind is _COMPLETED:
        trigger.completed = (fact.object_id,)
    elif kind is _ANSWERED:
        trigger.answered = (fact.object_id,)
        if not fact.passed:
            trigger.causes |= _FAILED
    elif kind is _PROFILE and fact.undated:  # A report merely mentions them.
        trigger.causes = _BACKFILL
    return trigger


def merge_into(waiting: dict[str, Trigger], triggers: Iterable[Trigger]) -> None:
    """Keep one trigger for each learner."""
    for trigger in triggers:
        held = waiting.setdefault(trigger.learner_id, trigger) if trigger.learner_id else trigger
        if held is not trigger:
            held.at, held.dated_at = max(held.at, trigger.at), max(held.dated_at, trigger.dated_at)
            held.causes |= trigger.causes
            # A backlog names the same few ids a million times.
            if trigger.completed:
                held.completed = (*held.completed, *map(intern, trigger.completed))[_LATEST]
            if trigger.answered:
                held.answered = (*held.answered, *map(intern, trigger.answered))[_LATEST]
            held.erased |= trigger.erased
