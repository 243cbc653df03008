"""A lap round all learners in about a week, which needs no timer for any of them.

A learner's key is a hash, so it gives them a moment in each lap, the same on every worker.
"""

import math

from msgspec.structs import replace

from trainrec_state.facts.fact import DAY
from trainrec_state.facts.learner import Learner
from trainrec_state.store.learners import LearnerStore
from trainrec_state.store.metadata import Sweep

WEEK = 7 * DAY
# Lost time is made up at this speed, so that five runs a week still reach everyone.
_CATCH_UP = 1.4
_KEY_BITS = 64


def lap_for(nudge_period: int) -> int:
    """At most a week, and so that a nudge's period is a whole number of laps."""
    return -(nudge_period // -math.ceil(nudge_period / WEEK)) if nudge_period else WEEK


def advanced(sweep: Sweep, now: int, lap: int, longest_pause: int) -> Sweep:
    """Let the sweep go as far as `now`, or after an outage a little faster than the clock."""
    elapsed = now - sweep.now
    if not sweep.now or elapsed < -DAY:
        return Sweep(now, now, now, started_at=now)
    if elapsed <= 0:
        return sweep
    # The same pause twice is a schedule, such as a weekly run, and no outage.
    is_regular = abs(elapsed - sweep.pause) < sweep.pause // 4 < WEEK // 2
    step = elapsed if is_regular else min(elapsed, longest_pause)
    goal = min(now, sweep.goal + int(_CATCH_UP * step))
    missed = (now - goal) // lap * lap
    reached = max(sweep.reached, goal - lap)
    return Sweep(reached + missed, goal + missed, now, elapsed, sweep.started_at)


def next_learners(
    store: LearnerStore, sweep: Sweep, lap: int, limit: int
) -> tuple[list[tuple[int, Learner]], Sweep]:
    """About `limit` learners whose moment has come, each with the number of their turn."""
    found, reached = list[tuple[int, Learner]](), sweep.reached
    while reached < sweep.goal:
        number, offset = divmod(reached, lap)
        first_key = -(-(offset << _KEY_BITS) // lap)
        for key, learner in store.scan(first_key.to_bytes(_KEY_BITS // 8)):
            at = number * lap + (int.from_bytes(key[: _KEY_BITS // 8]) * lap >> _KEY_BITS)
            if at >= sweep.goal:
                break
            if len(found) >= limit and at > reached:
                return found, replace(sweep, reached=at)
            # What comes only every few turns falls in another lap for each learner.
            found.append((number + int.from_bytes(key[-3:]), learner))
            reached = at
        reached = (number + 1) * lap
    return found, replace(sweep, reached=sweep.goal)
