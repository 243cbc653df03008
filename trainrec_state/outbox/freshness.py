"""When a learner who does nothing is scored again, since a list depends on the time."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from trainrec_state.facts.fact import DAY, NEVER, SECOND
from trainrec_state.facts.histories import VISIT_GAP
from trainrec_state.facts.learner import Learner
from trainrec_state.numeric.arrays import Ints
from trainrec_state.outbox.sweep import WEEK
from trainrec_state.store.pending import Appointment, Purpose

# A list changes most early in an absence. After these, the sweep is enough.
_ABSENCES = VISIT_GAP, 2 * DAY
_MINUTE = 60 * SECOND
LONG_SILENCE, _LONG_SILENT_EVERY = 365 * DAY, 4 * WEEK


def revisits(last_step_at: Ints) -> Ints:
    """The times to score each learner after their last completion, rounded up to be shared."""
    last = last_step_at[:, None]
    times: Ints = -(-(last + _ABSENCES) // _MINUTE) * _MINUTE * (last != 0)
    return times


def next_revisits(last_step_at: Ints, keys: Sequence[bytes], now: int) -> list[Appointment]:
    times = revisits(last_step_at)
    firsts = np.where(times > now, times, NEVER).min(axis=1, initial=NEVER).tolist()
    together = defaultdict(list)
    for at, key in zip(firsts, keys, strict=True):
        together[at].append(key)
    return [Appointment(at, Purpose.LIST, own) for at, own in together.items() if at != NEVER]


def is_stale(learner: Learner, turn: int, lap: int, now: int) -> bool:
    is_long_silent = now - learner.seen_at > LONG_SILENCE
    return turn % max(1, round((_LONG_SILENT_EVERY if is_long_silent else WEEK) / lap)) == 0
