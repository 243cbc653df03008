"""Finding the learners whose last messages no longer obey the rules, and naming the cause."""

from collections.abc import Container

from trainrec_state.facts.fact import DAY, learner_key, to_micros
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.triggers import BITS, Trigger
from trainrec_state.messages import LISTS, NUDGES, PATHS, Cause
from trainrec_state.outbox.answering import Moment
from trainrec_state.outbox.recommender import Recommender
from trainrec_state.paths.regrouping import new_groups
from trainrec_state.rules.eligibility import Eligibility
from trainrec_state.rules.entries import MANDATORY, TRAINING
from trainrec_state.rules.obligations import DETAIL
from trainrec_state.store.metadata import Review
from trainrec_state.store.sent import last_sent, misspelled, sent_ids
from trainrec_state.store.state import State


def concerned(
    state: State, learners: list[tuple[bytes, Learner]], courses: frozenset[str]
) -> list[tuple[bytes, Learner]]:
    """Those who were offered one of these courses or nothing at all, or have started one."""
    names = courses.union(*(state.catalog.members.get(one, ()) for one in courses))
    numbers, keys = set(map(state.vocabulary.course, names)), [key for key, _ in learners]
    lists, paths = (sent_ids(state.database, topic, keys) for topic in (LISTS, PATHS))
    return [
        (key, learner)
        for (key, learner), listed, steps in zip(learners, lists, paths, strict=True)
        if not (listed and names.isdisjoint(listed + steps) and numbers.isdisjoint(learner.started))
    ]


def find_outdated(
    state: State,
    recommender: Recommender,
    eligibility: Eligibility,
    review: Review,
    moment: Moment,
    timers: Container[tuple[int, bytes]] = (),
) -> list[Trigger]:
    """Covers retirements, prerequisites, duties, expiry, a project's groups and lost messages."""
    settings, now = recommender.settings, moment.now
    keys = [learner_key(learner.id) for learner in eligibility.learners]
    lists, paths = (last_sent(state.database, topic, keys) for topic in (LISTS, PATHS))
    all_listed = [last.trainings if last else [] for last in lists]
    all_steps = [last.steps if last and settings.path_length else [] for last in paths]
    accepted = eligibility.accept(all_listed, settings.list_length, is_path=False)
    accepted &= recommender.planner.obey_rules(eligibility, all_steps)
    head = eligibility.required(settings.list_length, is_path=False)
    required = head[..., TRAINING].tolist()
    arms, triggers = recommender.arms(eligibility), []
    launched = _launched(state, recommender, eligibility, review)
    own = eligibility.obligations
    for line, learner in enumerate(eligibility.learners):
        listed, steps = all_listed[line], all_steps[line]
        last = lists[line]
        if learner.first_at and arms[line] != (last and last.arm):
            # A change of arm is no news, unless a new duty comes with it.
            told = {state.vocabulary.course(one.id) for one in listed if one.mandatory}
            if told.issuperset(head[line, head[line, :, MANDATORY] != 0, TRAINING].tolist()):
                at = min(review.changed_at or (learner.latest.at if learner.latest else 0), now)
                triggers.append(Trigger(learner.id, at, BITS[Cause.BACKFILL]))
                continue
            accepted[line] = False
        if steps and new_groups(state, learner, paths[line]) is not None:
            accepted[line] = False
        is_lost = review.refills and not (listed and (steps or not settings.path_length))
        has_moved = learner.moved_at <= now and (learner.moved_at, keys[line]) in timers
        if (listed and accepted[line] and not (is_lost or has_moved)) or not (
            lists[line] or learner.first_at
        ):
            if (
                listed
                and line in launched
                and launched[line] not in {state.vocabulary.course(one.id) for one in listed}
            ):
                triggers.append(
                    Trigger(learner.id, min(review.changed_at, now), BITS[Cause.BACKFILL])
                )
            continue
        held = [one.id for one in listed] + [one.id for one in steps if one.kind == "training"]
        versions = map(state.catalog.version, held)
        expiries = [
            at for at in own.expiries.own(line)[:, DETAIL].tolist() if (at, keys[line]) in timers
        ]
        if not is_lost:
            new = set(required[line]).difference(state.vocabulary.course(one.id) for one in listed)
            lapsed = own.lapsed.own(line)[:, [TRAINING, DETAIL]].tolist()
            lapses = (at for course, at in lapsed if course in new)
            expiries += [at for at in lapses if review.changed_at or at > moment.history_until]
        cause, at = Cause.BACKFILL, min(learner.latest.at if learner.latest else 0, now)
        if has_moved:
            cause, at = Cause.PROJECT_CHANGE, learner.moved_at
        elif any(one.retired or 0 < one.available_until <= now for one in versions):
            cause, at = Cause.RETIREMENT, review.changed_at or at
        elif expiries:
            cause, at = Cause.EXPIRY, max(expiries)
        elif review.changed_at and not is_lost:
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
