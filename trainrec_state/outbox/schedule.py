"""Whose turn it is when nothing has happened: the sweep's, and those who were put off."""

import numpy as np
from msgspec.structs import replace

from trainrec_state.facts.fact import DAY, NEVER, SECOND
from trainrec_state.facts.learner import Learner
from trainrec_state.outbox.answering import Moment
from trainrec_state.outbox.freshness import is_stale, revisits
from trainrec_state.outbox.sweep import advanced, lap_for, next_learners
from trainrec_state.outbox.turns import Turns
from trainrec_state.store import pending
from trainrec_state.store.database import Batch
from trainrec_state.store.metadata import SWEEP, Sweep
from trainrec_state.store.pending import Appointment, Purpose
from trainrec_state.store.state import State

# A longer pause than this is an outage, for a service and for whatever else runs the engine.
_SERVICE_PAUSE, _RUN_PAUSE = 900 * SECOND, DAY
_LONGEST_TAKEOVER = 90 * SECOND
# A sweep starts with an import, whose lists are fresh.
_STILL_FRESH = DAY // 24


class Schedule:
    def __init__(self, state: State, nudge_period: int) -> None:
        self._state, self._lap = state, lap_for(nudge_period)
        self._laps_a_nudge = round(nudge_period / self._lap)
        self._sweep = self._saved = state.database.get(SWEEP)
        self._next_appointment, self._goes_back = 0, False

    def go_back(self) -> None:
        """A partition's last owner may have died a while before we took it over."""
        self._goes_back = True

    def restart(self) -> None:
        """What was sent until now came from elsewhere, so there is nothing to make up."""
        self._sweep = Sweep()
        self._state.database.set(SWEEP.to(self._sweep))

    def due(self, moment: Moment, limit: int) -> Turns | None:
        now, pause = moment.now, _SERVICE_PAUSE if moment.is_service else _RUN_PAUSE
        sweep = advanced(Sweep() if moment.is_import else self._sweep, now, self._lap, pause)
        if self._goes_back:
            back_to = now - min(_LONGEST_TAKEOVER, self._lap)
            sweep = replace(sweep, reached=min(sweep.reached, back_to))
        self._sweep, self._goes_back, turns = sweep, False, Turns(sweep)
        if self._next_appointment <= now:
            self._keep_appointments(turns, now, pause, limit)
        if turns.kept:
            return turns
        swept, turns.sweep = next_learners(self._state.learners, sweep, self._lap, limit)
        if now > sweep.started_at + _STILL_FRESH:
            turns.stale = [one for turn, one in swept if is_stale(one, turn, self._lap, now)]
        if laps := self._laps_a_nudge:
            turns.to_nudge = [one for turn, one in swept if turn % laps == 0]
        if swept or abs(sweep.now - self._saved.now) > _SERVICE_PAUSE:
            return turns
        self._sweep = turns.sweep
        return None

    def save(self, batch: Batch, turns: Turns | None, made: list[Appointment]) -> None:
        pending.save_appointments(batch, made)
        self._next_appointment = min([self._next_appointment, *(one.at for one in made)])
        if turns:
            for key in turns.kept:
                batch.delete(key)
            self._sweep = self._saved = turns.sweep
            batch.set(SWEEP.to(turns.sweep))

    def _keep_appointments(self, turns: Turns, now: int, pause: int, limit: int) -> None:
        due, first = list[tuple[int, Purpose, bytes]](), NEVER
        for key, own in pending.scan_appointments(self._state.database, self._next_appointment):
            first = min(first, own.at)
            if own.at > now or len(due) >= limit:
                break
            turns.kept.append(key)
            due += [(own.at, own.purpose, one) for one in own.keys]
        self._next_appointment = first
        stale, to_nudge = dict[str, Learner](), dict[str, Learner]()
        learners = self._state.learners.get_many(key for _, _, key in due)
        times = revisits(np.array([one.last_step_at if one else 0 for one in learners], np.int64))
        for (at, purpose, _), learner, own in zip(due, learners, times.tolist(), strict=True):
            # One who has completed more since then has a later appointment.
            if learner and purpose is Purpose.LIST and at in own:
                stale[learner.id] = learner
            # Those that an outage has piled up wait for their next turn.
            elif learner and purpose is Purpose.NUDGE and now - at < 2 * pause:
                to_nudge[learner.id] = learner
        turns.stale, turns.revisited = list(stale.values()), set(stale)
        turns.to_nudge = list(to_nudge.values()) if self._laps_a_nudge else []
