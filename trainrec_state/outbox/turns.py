"""The messages for those whose turn has come: a fresh list and path, and perhaps a nudge."""

from dataclasses import dataclass, field

from trainrec_state.facts.fact import exact_key
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.triggers import BITS, Trigger
from trainrec_state.messages import Cause
from trainrec_state.numeric.arrays import Ints, column
from trainrec_state.outbox.answering import Answers, Moment, answer
from trainrec_state.outbox.freshness import next_revisits
from trainrec_state.outbox.isolating import isolated
from trainrec_state.outbox.nudging import Nudger
from trainrec_state.outbox.recommender import Recommender
from trainrec_state.store.metadata import Sweep
from trainrec_state.store.state import State


@dataclass
class Turns:
    """Nothing here counts as done until the schedule saves it."""

    sweep: Sweep
    # The records of the appointments that this keeps.
    kept: list[bytes] = field(default_factory=list)
    stale: list[Learner] = field(default_factory=list)
    # Those among the stale who may need another appointment.
    revisited: set[str] = field(default_factory=set)
    to_nudge: list[Learner] = field(default_factory=list)


def take_turns(state: State, recommender: Recommender, turns: Turns, moment: Moment) -> Answers:
    now, listed = moment.now, dict[str, Ints]()
    triggers = [Trigger(one.id, now, BITS[Cause.BACKFILL]) for one in turns.stale]
    answers = answer(state, recommender, triggers, moment, listed)
    revisited = [one for one in turns.stale if one.id in turns.revisited]
    keys = [exact_key(one.id) for one in revisited]
    answers.appointments += next_revisits(column(revisited, "last_step_at"), keys, now)
    nudger = Nudger(state, recommender, now)
    for part in isolated(lambda some: nudger.nudge(some, listed), turns.to_nudge):
        answers.add(part)
    return answers
