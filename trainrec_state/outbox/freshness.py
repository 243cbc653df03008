"""When a learner who does nothing is scored again, since a list depends on the time."""

from trainrec_state.facts.fact import DAY, SECOND
from trainrec_state.facts.histories import VISIT_GAP
from trainrec_state.facts.learner import Learner
from trainrec_state.outbox.sweep import WEEK

# A list changes most early in an absence. After these, the sweep is enough.
_ABSENCES = VISIT_GAP, 2 * DAY
_MINUTE = 60 * SECOND
LONG_SILENCE, _LONG_SILENT_EVERY = 365 * DAY, 4 * WEEK


def revisits(learner: Learner) -> list[int]:
    """The times to score a learner after their last completion, rounded up to be shared."""
    last = learner.last_step_at
    return [-(-(last + absence) // _MINUTE) * _MINUTE for absence in _ABSENCES] if last else []


def next_revisit(learner: Learner, now: int) -> int | None:
    return next((at for at in revisits(learner) if at > now), None)


def is_stale(learner: Learner, turn: int, lap: int, now: int) -> bool:
    is_long_silent = now - learner.seen_at > LONG_SILENCE
    return turn % max(1, round((_LONG_SILENT_EVERY if is_long_silent else WEEK) / lap)) == 0
