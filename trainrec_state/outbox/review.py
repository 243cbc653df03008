"""Finding the learners whose last messages no longer obey the rules."""

from collections.abc import Sequence

from trainrec_state.facts.fact import to_micros
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.triggers import BITS, Trigger
from trainrec_state.messages import Cause
from trainrec_state.outbox.recommender import Recommender
from trainrec_state.store.sent import last_lists, last_paths, sent_lists
from trainrec_state.store.state import State


def review(
    state: State,
    recommender: Recommender,
    learners: Sequence[tuple[bytes, Learner]],
    now: int,
    at: int,
    list_length: int,
) -> list[Trigger]:
    """Covers retirements, new prerequisites and mandatory trainings, expiry, and empty lists."""
    keys = [key for key, learner in learners if learner.active]
    eligibility = recommender.eligibility(
        [learner for _, learner in learners if learner.active], now
    )
    lists, paths = last_lists(state.database, keys), last_paths(state.database, keys)
    numbers = state.vocabulary.trainings.numbers
    all_listed = [
        [(numbers.get(entry.training_id, 0), entry.mandatory) for entry in last.trainings]
        if last
        else []
        for last in lists
    ]
    all_steps = [last.steps if last else [] for last in paths]
    accepted = eligibility.accept(all_listed, list_length) & recommender.planner.obey_rules(
        eligibility, all_steps
    )
    triggers = []
    for line, (sent_list, listed, steps) in enumerate(
        zip(lists, all_listed, all_steps, strict=True)
    ):
        if listed and accepted[line]:
            continue
        eligible = eligibility[line]
        held = {number for number, _ in listed}
        held.update(numbers.get(step.id, 0) for step in steps if step.kind == "training")
        sent_at = to_micros(sent_list.at) if sent_list else now
        if held & eligibility.rules.retired:
            cause, when = Cause.RETIREMENT, at
        elif any(lapsed_at > sent_at for lapsed_at in eligible.lapsed().values()):
            cause, when = Cause.EXPIRY, now
        else:
            cause, when = Cause.CATALOG_CHANGE, at
        triggers.append(Trigger(eligible.learner.id, when, BITS[cause]))
    return triggers


def unanswered_erasures(state: State) -> list[Trigger]:
    """Erased learners whose messages were never withdrawn, as in a state that was replayed."""
    keys = list(state.erased_until)
    return [
        Trigger(sent.learner_id, at, BITS[Cause.RETRACTION], erased=True)
        for at, learner, sent in zip(
            state.erased_until.values(),
            state.learners.get_many(keys),
            sent_lists(state.database, keys),
            strict=True,
        )
        if sent is not None and (learner is None or to_micros(sent.at) <= at)
    ]
