"""The one engine that every runner drives."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, Self

import msgspec

from trainrec_state.counts.definitions import STORED
from trainrec_state.errors import UnknownLearner
from trainrec_state.events import EVENT, Event
from trainrec_state.facts.fact import DAY, Fact, Kind, learner_key, to_fact, to_micros
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.tagging import Tagger
from trainrec_state.facts.triggers import Backlog, Trigger, trigger_of
from trainrec_state.messages import LearningPath, NextTrainings
from trainrec_state.models.model import Model
from trainrec_state.outbox.outgoing import Outgoing
from trainrec_state.outbox.recommender import Recommender, Tally
from trainrec_state.outbox.review import review
from trainrec_state.reports import Reports
from trainrec_state.reports.skills import SkillHistory, Skills, skills_now, skills_over_time
from trainrec_state.settings import Settings
from trainrec_state.store import pending
from trainrec_state.store.database import Batch, Database
from trainrec_state.store.digest import digest
from trainrec_state.store.fold import Fold, Folded
from trainrec_state.store.pending import LOCAL_LANE
from trainrec_state.store.sent import record_sent
from trainrec_state.store.state import State

LEARNERS_AT_ONCE = 2000
# Takes messages, and the batch that will record them as sent once it returns.
Deliver = Callable[[list[Outgoing], Batch], None]


class Engine:
    """Events in, messages out, with the state in one folder. Use it from one thread at a time.

    A read-only engine works beside a writer, and by default takes that writer's settings.
    """

    def __init__(
        self,
        state: str | PathLike[str],
        settings: Settings | None = None,
        *,
        read_only: bool = False,
    ) -> None:
        self.database = Database(Path(state), read_only=read_only)
        try:
            self._open(settings)
        except BaseException:
            self.database.close()
            raise

    def _open(self, settings: Settings | None) -> None:
        database = self.database
        stored = database.note("settings", {}) if database.read_only else {}
        self.settings = settings or Settings(**stored)
        self.state = State(database)
        self.tally = Tally()
        model = database.note("model")
        self._serve(Model.from_bytes(model) if model else Model())
        if not database.read_only:
            tagger = Tagger.load(self.settings.keyphrases)
            with database.batch() as batch:
                own = self.settings.model_dump(mode="json", include=set(Settings.model_fields))
                batch.note("settings", own)
                if tagger.keyphrases != self.state.catalog.tagger.keyphrases:
                    Fold(self.state, batch).retag(tagger)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        # After an error the disk may be full, and an interrupted user is waiting.
        self.close(tidy=error_type is None)

    def close(self, *, tidy: bool = True) -> None:
        try:
            if tidy and not (self.database.read_only or self.database.closed):
                self._shorten_logs(1.2)
                self.purge_erased()
                self.database.flush()
        finally:
            self.database.close()

    def apply(
        self, events: Iterable[Event | Mapping[str, Any]], now: datetime | None = None
    ) -> list[Outgoing]:
        """Apply a batch whole and return its messages. `now` is by default the latest event's time.

        The model is fitted again whenever the facts have grown by half.
        """
        self.ingest([to_fact(EVENT.validate_python(event)) for event in events])
        if self.model_is_stale(growth=0.5):
            self.refresh()
        messages: list[Outgoing] = []
        time = self.now(now)
        history_until = self.history_until(min(self.database.note("answered_until") or time, time))
        self.drain(lambda outgoing, _: messages.extend(outgoing), time, history_until)
        return messages

    def recommend(
        self,
        learner_id: str,
        k: int | None = None,
        method: str | None = None,
        now: datetime | None = None,
    ) -> NextTrainings:
        if k is not None or method is not None:
            Settings(list_length=1 if k is None else k, method=method or self.settings.method)
        (found,) = self.recommender.lists([self.learner(learner_id)], self.now(now), k, method)
        return NextTrainings.model_validate(msgspec.to_builtins(found))

    def path(self, learner_id: str, now: datetime | None = None) -> LearningPath:
        found = self.recommender.path(self.learner(learner_id), self.now(now))
        return LearningPath.model_validate(msgspec.to_builtins(found))

    def skills(self, learner_id: str, now: datetime | None = None) -> Skills:
        """A learner's skills now, and the gap to their goal or to their project's needs."""
        return skills_now(self.recommender.planner, self.learner(learner_id), self.now(now))

    def skill_history(self, learner_id: str) -> list[SkillHistory]:
        return skills_over_time(self.recommender.planner, self.state, self.learner(learner_id))

    @property
    def reports(self) -> Reports:
        return Reports(self.state, self.recommender)

    def refresh(self) -> None:
        """Fit a model from the state and put it in service. That alone sends nothing."""
        from trainrec_state.refresh import fit_model  # Queries need not wait for SciPy to load.

        self.database.flush()  # The fit can then have the write buffers' memory.
        self.adopt(fit_model(self.state, self.model, self.settings), self.state.changes)

    def digest(self) -> str:
        return digest(self.state)

    # What follows is for runners.

    @property
    def model(self) -> Model:
        return self.recommender.model

    def now(self, given: datetime | None = None) -> int:
        return self.state.clock if given is None else to_micros(given)

    def history_until(self, time: int) -> int:
        """Seen from a time, the events up to this one are history and send `backfill`."""
        return time - int(self.settings.backfill_days * DAY)

    def learner(self, learner_id: str) -> Learner:
        learner = self.state.learner(learner_id)
        if learner is None:
            raise UnknownLearner(f"there are no events for learner {learner_id!r}")
        return learner

    @contextmanager
    def folding(
        self, facts: Sequence[Fact], *, sync: bool = False
    ) -> Iterator[tuple[Folded, Batch]]:
        """Fold facts, and commit them with whatever the caller adds to the batch."""
        try:
            with self.database.batch(sync=sync) as batch:
                folded = Fold(self.state, batch).apply(facts)
                if folded.erasures:
                    self.recommender.planner.forget_learners()
                yield folded, batch
        except BaseException:
            # Memory has taken in part of a batch that the disk has not.
            self.state = State(self.database)
            self._serve(self.model)
            raise
        self._shorten_logs(3.0)

    def ingest(self, facts: Sequence[Fact], *, sync: bool = False) -> Folded:
        """Fold facts, and leave their messages to the next `drain`."""
        position = self.database.note("next_pending", 0)
        with self.folding(facts, sync=sync) as (folded, batch):
            triggers = [
                trigger_of(fact, 0)
                for _, fact in folded.triggers
                if fact.kind != Kind.RETRACTED or fact.object_id in folded.newly_retracted
            ]
            pending.save_pending(batch, LOCAL_LANE, position, triggers)
            batch.note("next_pending", position + 1)
        return folded

    def drain(
        self,
        deliver: Deliver,
        now: int,
        history_until: int,
        on_progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> None:
        """Deliver all that `ingest` left waiting, and whatever a change of rules or time asks."""
        database = self.database
        waiting = list(pending.pending_positions(database, LOCAL_LANE))
        backlog = Backlog(t for saved in pending.scan_pending(database, LOCAL_LANE) for t in saved)
        triggers = list(backlog.learners.values())
        review_at = max(backlog.review_at or 0, database.note("review_at", 0))
        first = database.note("next_pending", 0)
        starts = range(0, len(triggers), LEARNERS_AT_ONCE)
        # Regrouped by learner, each piece can be struck off in the batch that records its messages.
        with database.batch() as batch:
            for position in waiting:
                pending.drop_pending(batch, LOCAL_LANE, position)
            for position, start in enumerate(starts, first):
                piece = triggers[start : start + LEARNERS_AT_ONCE]
                pending.save_pending(batch, LOCAL_LANE, position, piece)
            batch.note("next_pending", first + len(starts))
            batch.note("review_at", review_at)
        for position, start in enumerate(starts, first):
            piece = triggers[start : start + LEARNERS_AT_ONCE]
            with self._sending(
                deliver, self.recommender.respond(piece, now, history_until)
            ) as batch:
                pending.drop_pending(batch, LOCAL_LANE, position)
                if any(trigger.erased for trigger in piece):  # Such a trigger holds the id.
                    batch.note("holds_erased_bytes", True)
            on_progress(start + len(piece), len(triggers))
        reviewed = review_at or self.expiry_review_is_due(now)
        if reviewed:
            for found in self.review(now, review_at or now, backlog.learners.__contains__):
                if found:
                    with self._sending(deliver, self.recommender.respond(found, now, 0)):
                        pass
        with database.batch() as batch:
            batch.note("review_at", 0)
            batch.note("answered_until", self.state.clock)
            if reviewed:
                batch.note("reviewed_at", now)

    def review(
        self, now: int, at: int, skip: Callable[[str], bool], size: int = LEARNERS_AT_ONCE
    ) -> Iterator[list[Trigger]]:
        """Piece by piece, the learners whose last messages break the rules as they now stand."""
        start = b""
        while learners := list(islice(self.state.learners.scan(start), size)):
            start = learners[-1][0] + b"\0"
            wanted = [(key, learner) for key, learner in learners if not skip(learner.id)]
            yield review(self.state, self.recommender, wanted, now, at, self.settings.list_length)

    def expiry_review_is_due(self, now: int) -> bool:
        since: int = now - self.database.note("reviewed_at", 0)
        return bool(self.recommender.rules.validity) and abs(since) >= DAY // 24

    def confirm(self, batch: Batch, outgoing: Iterable[Outgoing]) -> None:
        """Record messages as sent."""
        for topic, learner_id, value in outgoing:
            record_sent(batch, topic, learner_key(learner_id), value)

    def model_is_stale(self, growth: float) -> bool:
        """Whether the settings have changed, or the facts by more than a share, since the fit."""
        changes, settings = self.database.note("fitted", (0, None))
        grown: bool = self.state.changes > changes * (1 + growth)
        return grown or (changes > 0 and settings != self._fit_settings())

    def adopt(self, model: Model, changes: int) -> None:
        """Put in service a model that was fitted after this many changes to the facts."""
        with self.database.batch() as batch:
            batch.note("model", model.to_bytes())
            batch.note("fitted", (changes, self._fit_settings()))
        self._serve(model)

    def purge_erased(self) -> None:
        """Take erased learners' bytes out of the files, where deleting only hides them."""
        if self.database.note("holds_erased_bytes"):
            self.database.purge()
            with self.database.batch() as batch:
                batch.note("holds_erased_bytes", False)

    @contextmanager
    def _sending(self, deliver: Deliver, outgoing: list[Outgoing]) -> Iterator[Batch]:
        with self.database.batch() as batch:
            deliver(outgoing, batch)
            self.confirm(batch, outgoing)
            yield batch

    def _serve(self, model: Model) -> None:
        self.recommender = Recommender(self.state, model, self.settings, self.tally)

    def _fit_settings(self) -> list[object]:
        return [self.settings.method, self.settings.discount]

    def _shorten_logs(self, slack: float) -> None:
        for definition in STORED:
            self.state.count_log.shorten(definition, self.state.counts, slack)
