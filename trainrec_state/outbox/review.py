"""Finding the learners whose last messages no longer obey the rules, and naming the cause."""

from collections.abc import Container, Sequence

import numpy as np

from trainrec_state.facts.fact import DAY, to_micros
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.triggers import BITS, Trigger
from trainrec_state.lists.outlines import ITEM, TERMS
from trainrec_state.messages import LISTS, NUDGES, PATHS, Cause
from trainrec_state.outbox.answering import Moment
from trainrec_state.outbox.recommender import Recommender
from trainrec_state.rules.eligibility import Eligibility
from trainrec_state.rules.entries import MANDATORY, TRAINING
from trainrec_state.rules.obligations import DETAIL, EXPIRIES, LAPSED
from trainrec_state.store.metadata import Review
from trainrec_state.store.sent import last_sent, misspelled
from trainrec_state.store.state import State


def concerned(
    state: State,
    recommender: Recommender,
    learners: list[tuple[bytes, Learner]],
    courses: frozenset[str],
) -> list[tuple[bytes, Learner]]:
    """Those who were offered one of these courses or nothing at all, or have started one."""
    names = courses.union(*(state.catalog.members.get(one, ()) for one in courses))
    numbers, keys = set(map(state.vocabulary.course, names)), [key for key, _ in learners]
    lists, paths = (recommender.last_sent.get(topic, keys) for topic in (LISTS, PATHS))
    items = np.hstack((lists.entries[..., ITEM], paths.entries[..., ITEM]))
    texts = recommender.texts.find(names)
    were_offered = np.isin(items, 2 * texts[texts != 0]).any(axis=1) | ~lists.has_entries
    return [
        (key, learner)
        for (key, learner), was_offered in zip(learners, were_offered.tolist(), strict=True)
        if was_offered or not numbers.isdisjoint(learner.started)
    ]


def find_outdated(
    state: State,
    recommender: Recommender,
    eligibility: Eligibility,
    keys: Sequence[bytes],
    review: Review,
    moment: Moment,
    timers: Container[tuple[int, bytes]] = (),
) -> list[Trigger]:
    """Covers retirements, prerequisites, duties, expiry, a project's groups and lost messages."""
    settings, now, display = recommender.settings, moment.now, recommender.display(eligibility)
    lists, paths = (recommender.last_sent.get(topic, keys) for topic in (LISTS, PATHS))
    paths = paths.blanked(np.full(len(keys), not settings.path_length))
    accepted = display.obey_rules(lists.entries, eligibility, settings.list_length, is_path=False)
    accepted &= display.obey_rules(paths.entries, eligibility, settings.path_length, is_path=True)
    regrouped = recommender.planner.groups.gained(eligibility, paths.blanked(~paths.has_entries))
    accepted[list(regrouped)] = False
    head, own = eligibility.required(settings.list_length, is_path=False), eligibility.obligations
    courses, has_list = display.courses(lists.entries), lists.has_entries
    has_new_arm = recommender.as_texts(recommender.arms(eligibility)) != lists.heads["arm"]
    is_lost = review.refills & ~(has_list & (paths.has_entries | (not settings.path_length)))
    launched, triggers = _launched(state, recommender, eligibility, review), []
    # Most have nothing to hear, and only the others are looked at one by one.
    may_hear = ~(has_list & accepted) | has_new_arm | is_lost | bool(timers)
    may_hear[list(launched)] = True
    for line in np.flatnonzero(may_hear).tolist():
        learner, listed = eligibility.learners[line], courses[line].tolist()
        if learner.first_at and has_new_arm[line]:
            # A change of arm is no news, unless a new duty comes with it.
            told = set(courses[line, lists.entries[line, :, TERMS] & 1 == 1].tolist())
            if told.issuperset(head[line, head[line, :, MANDATORY] != 0, TRAINING].tolist()):
                at = min(review.changed_at or (learner.latest.at if learner.latest else 0), now)
                triggers.append(Trigger(learner.id, at, BITS[Cause.BACKFILL]))
                continue
            accepted[line] = False
        has_moved = learner.moved_at <= now and (learner.moved_at, keys[line]) in timers
        holds = has_list[line] and accepted[line] and not (is_lost[line] or has_moved)
        if holds or not (lists.heads[line]["sequence"] or learner.first_at):
            if has_list[line] and line in launched and launched[line] not in listed:
                at = min(review.changed_at, now)
                triggers.append(Trigger(learner.id, at, BITS[Cause.BACKFILL]))
            continue
        items = (*lists.entries[line, :, ITEM].tolist(), *paths.entries[line, :, ITEM].tolist())
        held = (recommender.texts.ids[item >> 1] for item in items if item and not item & 1)
        versions = map(state.catalog.version, held)
        expiries = own.of_kind(EXPIRIES).own(line)[:, DETAIL].tolist()
        expiries = [at for at in expiries if (at, keys[line]) in timers]
        if not is_lost[line]:
            new = set(head[line, :, TRAINING].tolist()).difference(listed)
            lapsed = own.of_kind(LAPSED).own(line)[:, [TRAINING, DETAIL]].tolist()
            lapses = (at for course, at in lapsed if course in new)
            expiries += [at for at in lapses if review.changed_at or at > moment.history_until]
        cause, at = Cause.BACKFILL, min(learner.latest.at if learner.latest else 0, now)
        if has_moved:
            cause, at = Cause.PROJECT_CHANGE, learner.moved_at
        elif any(one.retired or 0 < one.available_until <= now for one in versions):
            cause, at = Cause.RETIREMENT, review.changed_at or at
        elif expiries:
            cause, at = Cause.EXPIRY, max(expiries)
        elif review.changed_at and not is_lost[line]:
            cause, at = Cause.CATALOG_CHANGE, review.changed_at
        triggers.append(Trigger(learner.id, at, BITS[cause]))
    return triggers


def _launched(
    state: State, recommender: Recommender, eligibility: Eligibility, review: Review
) -> dict[int, int]:
    """For some lines, a training that came with the change under review and suits the learner."""
    if not (review.changed_at and len(eligibility)):
        return {}
    suited, ids = (
        recommender.method().newly_published(eligibility.histories),
        state.vocabulary.trainings.ids,
    )
    return {
        line: course
        for line, course in enumerate(suited.tolist())
        if course and state.catalog.published_at(ids[course]) > review.changed_at - DAY
    }


def unanswered_erasures(state: State) -> list[Trigger]:
    """Erased learners whose messages were never withdrawn, and messages under an old spelling."""
    keys, times = list(state.erased_until), state.erased_until.values()
    lists, nudges = (last_sent(state.database, topic, keys) for topic in (LISTS, NUDGES))
    sent = [listed or nudge for listed, nudge in zip(lists, nudges, strict=True)]
    return [
        Trigger(last.learner_id, at, BITS[Cause.RETRACTION], erased=True)
        for at, learner, last in zip(times, state.learners.get_many(keys), sent, strict=True)
        if last is not None and (learner is None or to_micros(last.at) <= at)
    ] + [Trigger(one, 0, BITS[Cause.BACKFILL], erased=True) for one in misspelled(state.database)]
