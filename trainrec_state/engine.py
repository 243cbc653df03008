"""The one engine that every runner drives."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from functools import cached_property
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec
import numpy as np
from more_itertools import chunked

from trainrec_state.audience import Audience
from trainrec_state.counts.definitions import STORED, cells
from trainrec_state.counts.table import Table
from trainrec_state.errors import TrainrecError, describe
from trainrec_state.events import EVENT, MAX_DAYS_PLANNED, MAX_SECONDS_AHEAD, Event, LearnerErased
from trainrec_state.facts.fact import (
    DAY,
    NEVER,
    SECOND,
    Fact,
    Kind,
    learner_key,
    to_datetime,
    to_fact,
    to_micros,
)
from trainrec_state.facts.histories import Histories
from trainrec_state.facts.learner import MOVES, Learner, last_event_times
from trainrec_state.facts.tagging import Tagger
from trainrec_state.messages import LearningPath, NextTrainings
from trainrec_state.models.model import MODEL_FORMAT, Model
from trainrec_state.numeric.compiled import MANY_FACTS, always_compile, always_load
from trainrec_state.outbox.answering import Moment
from trainrec_state.outbox.judging import Judge
from trainrec_state.outbox.outbox import LEARNERS_AT_ONCE, Outbox
from trainrec_state.outbox.outgoing import Outgoing
from trainrec_state.outbox.recommender import Recommender
from trainrec_state.settings import Settings
from trainrec_state.store import metadata as m
from trainrec_state.store.applied_rows import OWNER_BYTES as OWNER_BYTES
from trainrec_state.store.applied_rows import AppliedRows as AppliedRows
from trainrec_state.store.arrivals import Origin as Origin
from trainrec_state.store.database import holds_state as holds_state
from trainrec_state.store.digest import digest
from trainrec_state.store.erasures import erasure_mark
from trainrec_state.store.export import export_learner
from trainrec_state.store.fold import fold
from trainrec_state.store.letters import Letters
from trainrec_state.store.migrations import open_current
from trainrec_state.store.pending import LOCAL
from trainrec_state.store.recataloguing import follow_catalog
from trainrec_state.store.state import State
from trainrec_state.store.verify import Difference, verify

if TYPE_CHECKING:
    from trainrec_state.reports import Reports
    from trainrec_state.reports.impact import Impact
    from trainrec_state.reports.prospects import Prospects
    from trainrec_state.reports.skills import SkillHistory, Skills

log = logging.getLogger(__name__)


class Engine:
    """Events in, messages out, with the state in one folder. Use it from one thread at a time.

    A read-only engine works beside a writer, and by default takes that writer's settings.
    `database`, `state` and `recommender` are its insides, for tests and evaluations only.
    """

    def __init__(
        self,
        state: str | PathLike[str],
        settings: Settings | None = None,
        *,
        read_only: bool = False,
    ) -> None:
        self.folder = Path(state)
        self.database = database = open_current(self.folder, read_only=read_only)
        # How many of the erasures that this engine has applied named nobody whom it held.
        self.missed_erasures = 0
        self.get, self.set, self.begin_flush = database.get, database.set, database.begin_flush
        try:
            self.settings = settings or Settings(**self.get(m.SETTINGS) if read_only else {})
            self._load()
            if not read_only:
                tagger = Tagger.load(self.settings.keyphrases)
                with database.batch() as batch:
                    own = self.settings.model_dump(mode="json", include=set(Settings.model_fields))
                    batch.set(m.SETTINGS.to(own))
                    if tagger.keyphrases != self.state.catalog.tagger.keyphrases:
                        batch.set(m.KEYPHRASES.to(tagger.keyphrases))
                        follow_catalog(self.state, batch, self.state.catalog.retag(tagger))
        except BaseException:
            database.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        # After an error the disk may be full, and an interrupted user is waiting.
        self.close(tidy=error_type is None)

    def close(self, *, tidy: bool = True) -> None:
        try:
            if tidy and not (self.database.read_only or self.database.closed):
                self.state.shorten_logs(1.2)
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
        return self.apply_facts([to_fact(EVENT.validate_python(event)) for event in events], now)

    def apply_facts(self, facts: Sequence[Fact], now: datetime | None = None) -> list[Outgoing]:
        """As `apply`, for events that have been checked and reduced already."""
        for place, fact in enumerate(facts if now else (), 1):
            ahead = MAX_DAYS_PLANNED * DAY if fact.kind in MOVES else MAX_SECONDS_AHEAD * SECOND
            if fact.at > self.now(now) + ahead:
                raise TrainrecError(
                    f"event {place} is dated {to_datetime(fact.at).isoformat()}, too long after "
                    "`now`; nothing was applied"
                )
        live_after = self.moment(now).history_until
        self.ingest(facts, now=None if now is None else to_micros(now), live_after=live_after)
        if self.model_is_stale(growth=0.5) and (error := self.try_refresh()):
            log.error("the refresh failed, so the model in service stays: %s", error)
        messages, moment = [], self.moment(now)
        while delivery := self.outbox.due(moment):
            self.outbox.delivered(delivery)
            messages += delivery.answers.messages
            for failure in delivery.answers.failures:
                log.error("a learner's messages could not be made: %s", describe(failure))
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
        (found,) = self.lists([learner_id], self.now(now), k, method)
        return NextTrainings.model_validate_json(found)

    def path(self, learner_id: str, now: datetime | None = None) -> LearningPath:
        (found,) = self.recommender.paths([self.learner(learner_id, self.now(now))], self.now(now))
        return LearningPath.model_validate_json(found)

    def skills(self, learner_id: str, now: datetime | None = None) -> "Skills":
        """A learner's skills now, and the gap to their goal or to their project's needs."""
        from trainrec_state.reports.skills import skills_now

        return skills_now(
            self.recommender.planner, self.learner(learner_id, self.now(now)), self.now(now)
        )

    def skill_history(self, learner_id: str) -> "list[SkillHistory]":
        from trainrec_state.reports.skills import skills_over_time

        return skills_over_time(self.recommender.planner, self.learner(learner_id))

    def audience(
        self,
        training_id: str,
        k: int | None = None,
        audience: Audience | None = None,
        now: datetime | None = None,
    ) -> "Prospects":
        """Who should take a training: the best `k` of the eligible people, or all of them."""
        from trainrec_state.reports.slices import finish

        if k is not None and k < 1:
            raise TrainrecError(f"k should be 1 or more, not {k}")
        return finish(self.reports.prospects(training_id, k, audience, now))

    def impact(self, now: datetime | None = None) -> "Impact":
        """Each experiment's result, and what people did with what they were shown."""
        from trainrec_state.reports.slices import finish

        return finish(self.reports.impact(now))

    def hit_rate(self) -> m.HitRate:
        """Of the live completions, how many were on the list that their learner last got."""
        return self.get(m.HIT_RATE)

    def refresh(self) -> None:
        """Fit a model from the state and put it in service. That alone sends nothing."""
        self.database.flush()  # The fit can then have the write buffers' memory.
        self.adopt(self.fit(), self.changes)

    def digest(self) -> str:
        return digest(self.state)

    def verify(
        self, on_progress: Callable[[int, int], None] = lambda done, total: None
    ) -> list[Difference]:
        return list(verify(self.state, on_progress))

    def export(self, learner_id: str) -> dict[str, object]:
        return export_learner(self.state, learner_id)

    # What follows is for runners, with `outbox`, and `get` and `set` for store/metadata.py.

    @property
    def model(self) -> Model:
        return self.recommender.model

    @cached_property
    def reports(self) -> "Reports":
        from trainrec_state.reports import Reports  # A list or a path need not wait for them.
        from trainrec_state.reports.roster import Roster

        return Reports(self.state, self.recommender, Roster(is_live=not self.database.read_only))

    @property
    def letters(self) -> Letters:
        return self.state.letters

    @property
    def changes(self) -> int:
        return self.state.changes

    def now(self, given: datetime | None = None) -> int:
        return self.state.clock if given is None else to_micros(given)

    def moment(self, now: datetime | None, *, is_import: bool = False) -> Moment:
        """With no `now`, a log keeps its own time: history is measured from the last answers."""
        time = seen_from = self.now(now)
        if now is None:
            seen_from = min(self.get(m.ANSWERED_UNTIL) or time, time)
        history_until = seen_from - int(self.settings.backfill_days * DAY)
        return Moment(time, NEVER if is_import else history_until)

    def learner(self, learner_id: str, now: int = 0) -> Learner:
        return self.state.named(learner_id, now)

    def lists(
        self,
        learner_ids: Iterable[str] | None,
        now: int,
        k: int | None,
        method: str | None = None,
        *,
        at_own_last_event: bool = False,
    ) -> Iterator[bytes]:
        """As `recommend`, but many and as JSON. With no ids, for everyone who has not left."""
        named = (self.learner(one, now) for one in learner_ids or ())
        chosen = self.state.active_learners(now) if learner_ids is None else named
        # Each day's trends are worked out once for a batch, so many days need large batches.
        for learners in chunked(chosen, LEARNERS_AT_ONCE * (25 if at_own_last_event else 1)):
            times = last_event_times(learners, now) if at_own_last_event else now
            yield from self.recommender.lists(learners, times, k, method)

    def ingest(
        self,
        facts: Sequence[Fact],
        origin: Origin | None = None,
        *also: m.Update,
        now: int | None = None,
        live_after: int = NEVER,
        is_import: bool = False,
        sync: bool = False,
    ) -> int:
        """Fold facts, leave their messages to the outbox, and return how many were new.

        Without `now`, even a move dated far ahead counts as the present. Without `origin`, the
        completions after `live_after` count in the hit rate.
        """
        if self.changes + len(facts) > MANY_FACTS:
            always_compile()
        if origin is None:
            self.check_local()
            position = self.state.folded[LOCAL]
            places, verdicts = (
                [(LOCAL, position)] * len(facts),
                self.judge.verdicts(facts, live_after),
            )
            imported = places[:1] if is_import else ()
            origin = Origin(places, {LOCAL: position + 1}, imported=imported, verdicts=verdicts)
            also += (m.NEXT_POSITION.to(position + 1),)
        try:
            with self.database.batch(sync=sync) as batch:
                folded = fold(self.state, batch, facts, origin, now)
                if folded.erasures:
                    self.judge.forget_erased()
                if folded.erasures or batch.deletes_personal_data:
                    self.recommender.forget_erased()
                self.outbox.take(batch, folded.triggers, origin.ends, folded.rules_changed_at)
                batch.set(*also)
        except BaseException:
            self._load()  # Memory has taken in part of a batch that the disk has not.
            raise
        self.state.shorten_logs(3.0)
        self.missed_erasures += folded.missed_erasures
        return folded.applied

    def erasure(self, named: str, now: int) -> tuple[LearnerErased, bool]:
        """The event that erases whoever has this id or address, and whether anyone is held."""
        learner = self.state.find(named)
        # It must follow all that is held, and a start can be planned.
        at = max(now, learner.latest.at + 1 if learner and learner.latest else 0)
        event = LearnerErased(learner_id=learner.id if learner else named, at=to_datetime(at))
        return event, learner is not None

    def merges(self, aliases: Mapping[str, str]) -> list[Fact]:
        """The facts that make one person of a learner who is stored under an alias too."""
        found = []
        for alias, own_id in aliases.items():
            if learner_key(alias) != learner_key(own_id) and (learner := self.state.learner(alias)):
                stored = self.state.learners.facts(learner_key(alias), learner)
                found += [msgspec.structs.replace(fact, learner_id=own_id) for fact in stored]
                found.append(
                    Fact(stored[-1].at, Kind.ERASED, learner_key(alias).hex(), undated=True)
                )
        return found

    def applied_rows(self) -> AppliedRows:
        return AppliedRows(self.state)

    def note_zone(self, zone: str) -> None:
        """Events keep only instants, and the console must show an import's dates as they were."""
        if zone != "UTC":
            self.set(m.IMPORT_ZONE.to(zone))

    def check_local(self) -> None:
        """What is applied to a worker's state without Kafka would never reach its topics."""
        if self.get(m.JOURNAL_ID):
            raise TrainrecError(
                f"{self.folder} is a Kafka worker's state; send events with `trainrec publish`, "
                f"or leave Kafka for good with `trainrec state detach --state {self.folder}`"
            )

    def facts(self, *, only_erasures: bool = False) -> Iterator[Fact]:
        return self.state.stored_facts(only_erasures)

    def model_is_stale(self, growth: float) -> bool:
        """Whether the settings or arms have changed since the fit, or the facts by over a share."""
        changes, settings = self.get(m.FITTED)
        grown = self.changes > changes * (1 + growth) or (not growth and self.model_holds_erased())
        arms = self.recommender.rules.experiments.methods(self.state.clock) - {self.settings.method}
        is_unsuited = settings != self._fit_settings() or not arms <= self.model.arm_methods
        return grown or (changes > 0 and is_unsuited)

    def model_holds_erased(self) -> bool:
        """Whether someone has been erased since the fit."""
        return self.model.erasure_mark != erasure_mark(self.state)

    def fit(self) -> Model:
        from trainrec_state.refresh import fit_model  # Queries need not wait for SciPy to load.

        return fit_model(self.state, self.model, self.settings)

    def try_refresh(self) -> str | None:
        """Returns why the fit failed, if it did. The model in service then stays."""
        try:
            self.refresh()
        except TrainrecError:
            raise
        except Exception as error:
            return describe(error)
        return None

    def adopt(self, model: Model | bytes, changes: int, *also: m.Update) -> None:
        """Put in service a model that was fitted after this many changes to the facts."""
        stored = model if isinstance(model, bytes) else model.to_bytes()
        model = Model.from_bytes(model) if isinstance(model, bytes) else model
        fitted = m.FITTED.to((changes, self._fit_settings()))
        self.recommender.serve(model)  # First, since one that cannot serve must not be stored.
        self.set(m.MODEL.to(stored), fitted, *also)

    def purge_erased(self) -> bool:
        """Take erased learners' bytes out of the files. This alone may run on another thread."""
        deletions = self.get(m.DELETIONS)
        if is_due := deletions != self.get(m.PURGED_DELETIONS):
            self.database.purge()
            self.set(m.PURGED_DELETIONS.to(deletions))
        return is_due

    def warm_up(self, now: int) -> None:
        """Load and compile, so that no event or request waits for that."""
        always_compile()
        self.state.learners.load()
        for definition in STORED:
            self.state.counts[definition].arrays()
        Table(1).add(cells(np.arange(1, 100), np.arange(1, 100)))
        for learner in [one for _, one in islice(self.state.learners.scan(), 20)] or [Learner("")]:
            self.recommender.paths([learner], now)

    def compiling_ahead(self) -> AbstractContextManager[None]:
        """On first use, a second core compiles for the fit and the answers during an import."""
        from trainrec_state.numeric.rehearsing import compiling_ahead

        nobody, recommender = [Learner("")], self.recommender
        return compiling_ahead(
            lambda: recommender.method().rank(Histories.of(nobody), 1),
            lambda: recommender.paths(nobody, self.now()),
        )

    def _load(self) -> None:
        try:
            self.state = State(self.database)
        except msgspec.DecodeError as error:
            raise TrainrecError(
                f"{self.folder} is damaged: a record cannot be read: {error}"
            ) from None
        if self.changes > MANY_FACTS:
            always_load()
        model = self.get(m.MODEL)
        self.recommender = Recommender(
            self.state, Model.from_bytes(model) if model else Model(), self.settings
        )
        self.outbox = Outbox(self.state, self.recommender)
        self.judge = Judge(self.state, self.recommender)
        vars(self).pop("reports", None)
        if not (self.database.read_only or self.get(m.JOURNAL_ID)):
            self.outbox.claim(LOCAL, 0, self.state.folded[LOCAL])

    def _fit_settings(self) -> list[object]:
        # With the format, so that an earlier release's model is fitted again at once.
        return [self.settings.method, self.settings.discount, MODEL_FORMAT]
