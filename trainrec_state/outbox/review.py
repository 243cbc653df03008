"""Finding the learners whose last messages no longer obey the rules, and naming the cause."""

from collections.abc import Container

from trainrec_state.facts.fact import learner_key, to_micros
from trainrec_state.facts.triggers import BITS, Trigger
from trainrec_state.messages import LISTS, PATHS, Cause
from trainrec_state.outbox.recommender import Recommender
from trainrec_state.rules.eligibility import Eligibility
from trainrec_state.rules.entries import TRAINING
from trainrec_state.store.metadata import Review
from trainrec_state.store.sent import last_sent
from trainrec_state.store.state import State


def find_outdated(
    state: State,
    recommender: Recommender,
    eligibility: Eligibility,
    review: Review,
    timers: Container[tuple[int, bytes]] = (),
) -> list[Trigger]:
    """Covers retirements, prerequisites, mandatory trainings, expiry, and missing messages."""
    settings, numbers = recommender.settings, state.vocabulary.trainings.numbers
    keys = [learner_key(learner.id) for learner in eligibility.learners]
    lists, paths = (last_sent(state.database, topic, keys) for topic in (LISTS, PATHS))
    all_listed = [
        [(numbers.get(one.training_id, 0), one.mandatory) for one in last.trainings] if last else []
        for last in lists
    ]
    all_steps = [last.steps if last and settings.path_length else [] for last in paths]
    accepted = eligibility.accept(all_listed, settings.list_length)
    accepted &= recommender.planner.obey_rules(eligibility, all_steps)
    required = eligibility.required(settings.list_length, is_path=False)[..., TRAINING].tolist()
    triggers = []
    for line, learner in enumerate(eligibility.learners):
        last, listed = lists[line], {number for number, _ in all_listed[line]}
        is_lost = review.refills and not (listed and (all_steps[line] or not settings.path_length))
        if (listed and accepted[line] and not is_lost) or not (last or learner.in_effect):
            continue
        steps = {numbers.get(step.id) for step in all_steps[line] if step.kind == "training"}
        lapsed = eligibility.lapsed(line)
        lapses = [at for at in lapsed.values() if (at, keys[line]) in timers]
        if not is_lost:
            lapses += [lapsed[one] for one in lapsed.keys() & set(required[line]) - listed]
        cause, at = Cause.BACKFILL, learner.latest.at if learner.latest else 0
        if not eligibility.rules.retired.isdisjoint(listed | steps):
            cause, at = Cause.RETIREMENT, review.changed_at or at
        elif lapses:
            cause, at = Cause.EXPIRY, max(lapses)
        elif review.changed_at and not is_lost:
            cause, at = Cause.CATALOG_CHANGE, review.changed_at
        triggers.append(Trigger(learner.id, at, BITS[cause]))
    return triggers


def unanswered_erasures(state: State) -> list[Trigger]:
    """Erased learners whose messages were never withdrawn, as in a state that was replayed."""
    keys, times = list(state.erased_until), state.erased_until.values()
    sent = last_sent(state.database, LISTS, keys)
    return [
        Trigger(last.learner_id, at, BITS[Cause.RETRACTION], erased=True)
        for at, learner, last in zip(times, state.learners.get_many(keys), sent, strict=True)
        if last is not None and (learner is None or to_micros(last.at) <= at)
    ]
