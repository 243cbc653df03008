"""The one outbox. A runner asks it what is `due`, sends that, and says that it is `delivered`."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

from more_itertools import consume
from msgspec.structs import replace

from trainrec_state.facts.fact import DAY, NEVER, SECOND, exact_key, partition_of
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.triggers import Trigger, merge_into
from trainrec_state.messages import NUDGES
from trainrec_state.outbox.answering import Answers, Moment, answer
from trainrec_state.outbox.isolating import isolated
from trainrec_state.outbox.outgoing import Outgoing
from trainrec_state.outbox.recommender import Recommender
from trainrec_state.outbox.review import concerned, find_outdated, unanswered_erasures
from trainrec_state.outbox.schedule import Schedule
from trainrec_state.outbox.turns import Turns, take_turns
from trainrec_state.store import pending
from trainrec_state.store.database import Batch
from trainrec_state.store.metadata import ANSWERED_UNTIL, LAST_NOW, REVIEW, Review, Update
from trainrec_state.store.pending import LOCAL
from trainrec_state.store.sent import (
    emptied,
    read_message,
    record_own,
    record_sent,
    scan_sent,
    sent_values,
)
from trainrec_state.store.state import State
from trainrec_state.store.verdicts import forget_verdicts

LEARNERS_AT_ONCE = 2000
# Checks and turns must not hold up the answers to events. While those keep coming, a service takes
# on only a few milliseconds' worth at a time, or a small share of a large batch.
_CHECKED_AT_ONCE, _AMID_NEWS, _NEWS_A_CHECK, _LULL = 400, 40, 5, 2 * SECOND
_TIMERS_REMEMBERED = 250_000


@dataclass
class _Partition:
    """Everything before `answered` has had its messages. The fold has reached `folded`."""

    answered: int
    folded: int
    waiting: dict[str, Trigger] = field(default_factory=dict)


@dataclass
class Delivery:
    """Messages to send. Nothing counts as sent, or as done, until it is `delivered`."""

    now: int
    review: Review
    answers: Answers = field(default_factory=Answers)
    # For each partition, the learners taken from its queue and the position that this covers.
    taken: dict[int, list[str]] = field(default_factory=dict)
    covered: dict[int, int] = field(default_factory=dict)
    # The partitions in which nobody is left waiting.
    finished: set[int] = field(default_factory=set)
    fired: list[tuple[int, bytes]] = field(default_factory=list)
    turns: Turns | None = None


class Outbox:
    """Answers for the partitions that it has claimed. Without Kafka there is one, `LOCAL`."""

    def __init__(self, state: State, recommender: Recommender) -> None:
        self._state, self._recommender, self._database = state, recommender, state.database
        self._partitions: dict[int, _Partition] = {}
        self._review = self._database.get(REVIEW)
        self._last_now = self._database.get(LAST_NOW)
        # Those who were answered since the rules last changed need no review.
        self._up_to_date: set[str] = set()
        self._fitted_arms = recommender.model.arm_methods
        self._news_at = 0
        self._next_timer, self._last_sent = 0, recommender.last_sent
        # The last timer that was stored for some learners. Most events leave it as it is.
        self._timers: dict[bytes, int] = {}
        self._pending = pending.Pending(self._database)
        self._schedule = Schedule(state, recommender.settings.nudge_period)
        self.partition_count = 0
        # A worker may lack the topic.
        self.can_nudge = True

    @property
    def waiting(self) -> int:
        return sum(len(partition.waiting) for partition in self._partitions.values())

    @property
    def is_reviewing(self) -> bool:
        return self._review.cursor is not None

    def partition_of(self, learner_id: str) -> int:
        count = self.partition_count
        return partition_of(exact_key(learner_id), count) if count else LOCAL

    def claim(self, number: int, answered: int, folded: int) -> None:
        """Take up whoever has waited in a partition since a position."""
        self._partitions[number] = own = _Partition(answered, folded)
        records = list(self._pending.scan(number, answered))
        done = {key: position for position, _, keys in records for key in keys}
        for _, triggers, _ in records:
            merge_into(
                own.waiting,
                (
                    one
                    for one in triggers
                    if one.position >= answered and one.position > done.get(one.key, -1)
                ),
            )
        erased = unanswered_erasures(self._state)
        merge_into(
            own.waiting, (one for one in erased if self.partition_of(one.learner_id) == number)
        )
        if number != LOCAL:  # Its last owner may have died before answering a change of rules.
            self._review = Review(self._review.changed_at, b"", refills=True)
            self._up_to_date.clear()
            self._schedule.go_back()

    def release(self, number: int) -> None:
        self._partitions.pop(number, None)

    def leave_local(self) -> None:
        """Drop what waits outside Kafka. A takeover's review reaches those learners."""
        self.release(LOCAL)
        self.forget(LOCAL, self._state.folded[LOCAL])
        self._schedule.restart()
        # The journal has those that every worker counts.
        forget_verdicts(self._database, self._state.learners)

    def take(
        self,
        batch: Batch,
        triggers: Mapping[int, list[Trigger]],
        ends: Mapping[int, int],
        rules_changed_at: int | None,
    ) -> None:
        """Queue the triggers of a batch of facts, which took each partition to its end."""
        for number, end in ends.items():
            if found := triggers.get(number):
                self._pending.save(batch, number, end - 1, found)
            if own := self._partitions.get(number):
                own.folded = end
                merge_into(
                    own.waiting, (one for one in found or () if one.position >= own.answered)
                )
        if rules_changed_at is not None:
            self._start_review(rules_changed_at)
            batch.set(REVIEW.to(self._review))

    def due(
        self, moment: Moment, limit: int | None = None, checks: int | None = None
    ) -> Delivery | None:
        """The next messages, for at most `limit` waiting learners and one round of `checks`.

        What time alone brings waits until there is no news, so that it never hides any.
        """
        rules = self._recommender.rules
        if 0 < self._last_now < (turned_at := rules.last_turn(moment.now)):
            self._start_review(turned_at, rules.turned_courses(self._last_now, moment.now))
        elif moment.now < self._last_now - DAY // 24 and (
            rules.validity or rules.last_turn(self._last_now)
        ):
            self._start_review(0)  # Timers only run forwards.
        if self._fitted_arms != (fitted := self._recommender.model.arm_methods):
            self._fitted_arms = fitted
            self._start_review(0)  # Some arms may have waited for this model.
        self._last_now = moment.now
        limit = limit or LEARNERS_AT_ONCE
        delivery, triggers = Delivery(moment.now, self._review), list[Trigger]()
        for number, own in self._partitions.items():
            if own.waiting or own.answered < own.folded:
                taken = delivery.taken[number] = list(islice(own.waiting, limit - len(triggers)))
                triggers += islice(own.waiting.values(), len(taken))
                delivery.covered[number] = own.folded
                if len(taken) == len(own.waiting):
                    delivery.finished.add(number)
        self._news_at, share = moment.now if triggers else self._news_at, _CHECKED_AT_ONCE
        if moment.is_service and moment.now < self._news_at + _LULL:
            share = min(share, max(_AMID_NEWS, len(triggers) // _NEWS_A_CHECK))
        checked = self._to_check(delivery, min(limit, checks or share))
        if checked is None and not delivery.taken:
            turns = min(limit, share) if moment.is_service else limit
            return self._take_turns(delivery, moment, turns)
        for found in isolated(partial(self._check, delivery, moment), checked or ()):
            if isinstance(found, Exception):
                delivery.answers.failures.append(found)
            else:
                triggers += found
        delivery.answers.add(answer(self._state, self._recommender, triggers, moment))
        return delivery

    def delivered(self, delivery: Delivery, *also: Update, sync: bool = False) -> None:
        """No facts may be folded between `due` and this."""
        with self._database.batch(sync=sync) as batch:
            for topic, learner_ids, keys, values, records, _ in delivery.answers.parts:
                if values is None:
                    record_sent(batch, topic, learner_ids[0], None)
                else:
                    record_own(batch, topic, keys, records)
            self._recommender.abbreviations.save(batch)
            for timer in delivery.fired:
                batch.delete(pending.timer_key(*timer))
                self._timers.pop(timer[1], None)
            timers = [one for one in delivery.answers.timers if self._timers.get(one[1]) != one[0]]
            for timer in timers:
                batch.put(pending.timer_key(*timer), b"")
            self._schedule.save(batch, delivery.turns, delivery.answers.appointments)
            for number, taken in delivery.taken.items():
                if number == LOCAL and number in delivery.finished:
                    self._pending.drop(batch, number, delivery.covered[number])
                    batch.set(ANSWERED_UNTIL.to(self._state.clock))
                elif taken and number not in delivery.finished:
                    keys = [self._partitions[number].waiting[name].key for name in taken]
                    self._pending.save_answered(batch, number, delivery.covered[number], keys)
            batch.set(REVIEW.to(delivery.review), LAST_NOW.to(delivery.now), *also)
        self._recommender.abbreviations.saved()
        for topic, _, keys, _, _, outlines in delivery.answers.parts:
            if outlines:
                self._last_sent.remember(topic, keys, outlines)
            elif topic != NUDGES:
                self._last_sent.forget(keys)
        if len(self._timers) > _TIMERS_REMEMBERED:
            self._timers.clear()
        self._timers.update({key: time for time, key in timers})
        for number, taken in delivery.taken.items():
            own = self._partitions[number]
            if number in delivery.finished:
                own.answered, own.waiting = delivery.covered[number], {}
            else:
                consume(map(own.waiting.pop, taken))
            self._up_to_date.update(taken if self.is_reviewing else ())
        self._next_timer = min([self._next_timer, *(time for time, _ in timers)])
        self._review = delivery.review
        if not self.is_reviewing:
            self._up_to_date.clear()

    def observe(
        self, number: int, messages: Iterable[tuple[Outgoing, int | None]], *also: Update
    ) -> None:
        """Record what a partition's owner sent, with the position that each message covered."""
        answered, keys = dict[int, list[bytes]](), []
        with self._database.batch() as batch:
            for (topic, learner_id, value), covered in messages:
                record_sent(batch, topic, learner_id, value)
                keys.append(key := exact_key(learner_id))
                if covered:
                    answered.setdefault(covered, []).append(key)
            self._last_sent.forget(keys)
            for covered, own in answered.items():
                self._pending.save_answered(batch, number, covered, own)
            batch.set(*also)

    def sent(self, topic: str, learner_ids: Iterable[str] | None = None) -> Iterator[bytes | None]:
        """The last message of each of these learners, or of everyone who has one."""
        if learner_ids is None:
            return (message for _, message in scan_sent(self._database, topic))
        return iter(sent_values(self._database, topic, map(exact_key, learner_ids)))

    def disown(self, topic: str, numbers: Container[int] | None = None) -> None:
        """Forget what a topic does not hold. For partitions that it lost, sequences go on."""
        self._last_sent.forget()
        with self._database.batch() as batch:
            for key, message in scan_sent(self._database, topic):
                if numbers is None:
                    record_sent(batch, topic, read_message(message).learner_id, None)
                elif partition_of(key, self.partition_count) in numbers:
                    record_sent(batch, topic, read_message(message).learner_id, emptied(message))

    def erasures(self, number: int, before: int) -> list[Trigger]:
        """What was erased before a position, and has yet to leave the journal."""
        triggers = self._pending.with_erasures(number, before) if self._state.erased_until else ()
        return [one for one in triggers if one.erased_facts or one.erased_events]

    def forget(self, number: int, before: int) -> None:
        """Drop the triggers before a position, which have been answered."""
        if self._pending.has_any(number, before):
            with self._database.batch() as batch:
                self._pending.drop(batch, number, before)

    def _start_review(self, changed_at: int, courses: frozenset[str] = frozenset()) -> None:
        under_way = self._review if self.is_reviewing else Review(cursor=b"", courses=courses)
        courses = courses and under_way.courses and courses | under_way.courses
        changed_at = max(changed_at, under_way.changed_at)
        self._review = replace(
            under_way, changed_at=changed_at, again=bool(under_way.cursor), courses=courses
        )
        self._up_to_date.clear()

    def _take_turns(self, delivery: Delivery, moment: Moment, limit: int) -> Delivery | None:
        if (turns := self._schedule.due(moment, limit)) is None:
            return None
        turns.stale = [one for one in self._served(turns.stale, moment.now) if one.first_at]
        turns.to_nudge = self._served(turns.to_nudge if self.can_nudge else (), moment.now)
        delivery.turns = turns
        delivery.answers = take_turns(self._state, self._recommender, turns, moment)
        return delivery

    def _check(
        self, delivery: Delivery, moment: Moment, learners: Sequence[Learner]
    ) -> list[Trigger]:
        eligibility = self._recommender.eligibility(learners, delivery.now)
        review, fired = self._review if self.is_reviewing else Review(), set(delivery.fired)
        keys = [exact_key(learner.id) for learner in learners]
        outdated = find_outdated(
            self._state, self._recommender, eligibility, keys, review, moment, fired
        )
        delivery.answers.timers += eligibility.timers(keys)
        return outdated

    def _to_check(self, delivery: Delivery, limit: int) -> list[Learner] | None:
        """Those whose timers have run out, or else the review's next. None if there is neither."""
        learners, review = self._state.learners, self._review
        if self._next_timer <= delivery.now:
            timers = list(islice(pending.scan_timers(self._database, self._next_timer), limit))
            self._next_timer = timers[0][0] if timers else NEVER
            delivery.fired = [timer for timer in timers if timer[0] <= delivery.now]
        if delivery.fired:
            found = learners.get_many(dict.fromkeys(key for _, key in delivery.fired))
        elif review.cursor is not None:
            scanned = list(islice(learners.scan(review.cursor), limit))
            chosen = scanned
            if review.courses:
                chosen = concerned(self._state, self._recommender, scanned, review.courses)
            found = [one for _, one in chosen if one.id not in self._up_to_date]
            if len(scanned) == limit:
                delivery.review = replace(review, cursor=scanned[-1][0] + b"\0")
            else:
                delivery.review = Review(
                    review.changed_at, b"" if review.again else None, courses=review.courses
                )
        else:
            return None
        return self._served(found, delivery.now)

    def _served(self, found: Iterable[Learner | None], now: int) -> list[Learner]:
        """Those who have not left, are ours to answer for, and are not waiting anyway."""
        return [
            one
            for stored in found
            if stored
            and (one := self._state.as_of(stored, now)).active
            and (own := self._partitions.get(self.partition_of(one.id)))
            and one.id not in own.waiting
        ]
