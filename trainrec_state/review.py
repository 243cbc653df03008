"""Finding the learners whose last messages no longer obey the rules."""

from collections.abc import Sequence

from trainrec_state.advisor import Advisor
from trainrec_state.facts import to_micros
from trainrec_state.knowledge import Knowledge
from trainrec_state.learner import Learner
from trainrec_state.messages import Cause
from trainrec_state.store.sent import last_lists, last_paths, sent_lists
from trainrec_state.triggers import BITS, Trigger


def review(
    knowledge: Knowledge,
    advisor: Advisor,
    learners: Sequence[tuple[bytes, Learner]],
    now: int,
    at: int,
    list_length: int,
) -> list[Trigger]:
    """Covers retirements, new prerequisites and mandatory trainings, expiry, and empty lists."""
    keys = [key for key, learner in learners if learner.active]
    standings = advisor.standings([learner for _, learner in learners if learner.active], now)
    lists, paths = last_lists(knowledge.database, keys), last_paths(knowledge.database, keys)
    numbers = knowledge.vocabulary.trainings.numbers
    all_listed = [
        [(numbers.get(entry.training_id, 0), entry.mandatory) for entry in last.trainings]
        if last
        else []
        for last in lists
    ]
    all_steps = [last.steps if last else [] for last in paths]
    accepted = standings.accept(all_listed, list_length) & advisor.planner.obey_rules(
        standings, all_steps
    )
    triggers = []
    for line, (sent_list, listed, steps) in enumerate(
        zip(lists, all_listed, all_steps, strict=True)
    ):
        if listed and accepted[line]:
            continue
        standing = standings[line]
        held = {number for number, _ in listed}
        held.update(numbers.get(step.id, 0) for step in steps if step.kind == "training")
        sent_at = to_micros(sent_list.at) if sent_list else now
        if held & standings.rules.retired:
            cause, when = Cause.RETIREMENT, at
        elif any(lapsed_at > sent_at for lapsed_at in standing.lapsed().values()):
            cause, when = Cause.EXPIRY, now
        else:
            cause, when = Cause.CATALOG_CHANGE, at
        triggers.append(Trigger(standing.learner.id, when, BITS[cause]))
    return triggers


def unanswered_erasures(knowledge: Knowledge) -> list[Trigger]:
    """Erased learners whose messages were never withdrawn, as in a state that was replayed."""
    keys = list(knowledge.erased_until)
    return [
        Trigger(sent.learner_id, at, BITS[Cause.RETRACTION], erased=True)
        for at, learner, sent in zip(
            knowledge.erased_until.values(),
            knowledge.learners.get_many(keys),
            sent_lists(knowledge.database, keys),
            strict=True,
        )
        if sent is not None and (learner is None or to_micros(sent.at) <= at)
    ]
