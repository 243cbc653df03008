"""One sync: the events that would make a state agree with some files, and the report of them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

from streams.readers.batch import gives_no_event
from streams.readers.catalogue import KnownTrainings
from streams.readers.options import ReadOptions
from streams.readers.sync import additions
from streams.readers.sync.comparison import LearnerComparison
from streams.readers.sync.exports import Exports
from streams.readers.sync.records import RECORD_KINDS, RecordComparison, new_titles
from streams.readers.sync.report import (
    EXAMPLES_OF_EACH,
    MAX_REJECTS_LISTED,
    RejectedRow,
    RowChange,
    SyncReport,
    SyncRequest,
    TableChanges,
    Tally,
)
from trainrec_state.engine import Engine
from trainrec_state.events import Event
from trainrec_state.facts.details import ProfileUpsert
from trainrec_state.facts.fact import Fact, Kind, to_event, to_fact, to_micros
from trainrec_state.reports.holdings import Holdings

# A sync stops if it would remove more than both.
_ROWS_REMOVED, _SHARE_REMOVED = 20, 0.1


class SyncPlan:
    """Making it changes nothing. If it `goes_ahead`, apply its events and then `remember`."""

    def __init__(
        self,
        engine: Engine,
        files: Sequence[Path],
        options: ReadOptions,
        request: SyncRequest,
        most_examples: float = EXAMPLES_OF_EACH,
    ) -> None:
        holdings, now = Holdings(engine.reports), options.imported_at or datetime.now(UTC)
        self._exports = exports = Exports(
            options, KnownTrainings(engine.reports.catalog.versions), now
        )
        tally, source, at = Tally(most_examples), request.source, to_micros(now)
        with ExitStack() as resources:
            exports.open(files, resources)
            self._learners = LearnerComparison(exports, engine.folder, source, at)
            self._learner_facts = self._learners.differences(holdings, tally)
        self.general_events = list(additions.new_general_events(exports.general_events, holdings))
        tally.add(RowChange(additions.TABLE, "added", "", "") for _ in self.general_events)
        for table, listed in exports.records.items():
            held = holdings.upserts(RECORD_KINDS[table].kind)
            self.general_events += RecordComparison(table, held, source, at).differences(
                listed, tally
            )
        self.general_events += new_titles(exports.titles, holdings.upserts(Kind.TRAINING))
        self.letters = sorted(exports.letters, key=lambda one: (one.source.file, one.source.line))
        self.report = self._report(request, tally)
        self._name_examples(holdings, engine.reports.catalog.title)
        self.goes_ahead = not (request.dry_run or self.report.stopped)
        is_new = not any(tally.held[table] for table in exports.scopes)
        self.is_first_import = is_new and bool(exports.scopes) and not tally.total("adopted")

    def facts(self) -> Iterator[Fact]:
        own = chain.from_iterable(one.facts() for one in self._learner_facts)
        return chain(map(to_fact, self.general_events), own)

    def learners_events(self) -> Iterator[list[Event]]:
        return (list(map(to_event, one.facts())) for one in self._learner_facts)

    def remember(self, engine: Engine) -> None:
        """Make the next sync quick."""
        self._learner_facts.clear()
        self._learners.remember(Holdings(engine.reports))

    def _report(self, request: SyncRequest, tally: Tally) -> SyncReport:
        exports = self._exports
        changes = [tally.of(table) for table in dict.fromkeys(one.kind for one in exports.columns)]
        errors = [*exports.errors, *map(self._why_nothing, filter(_is_void, changes))]
        if (added := tally.of(additions.TABLE)).added:
            changes.append(added)
        return SyncReport(
            source=request.source,
            dry_run=request.dry_run,
            stopped=None if request.force else _too_many_removed(changes),
            added=tally.total("added"),
            corrected=tally.total("corrected"),
            removed=tally.total("removed"),
            events=len(self.general_events) + sum(one.size for one in self._learner_facts),
            changes=changes,
            tables=exports.columns,
            unread=exports.unread,
            erased=self._learners.erased,
            rejected=len(self.letters),
            rejected_rows=[
                RejectedRow(file=one.source.file or "", line=one.source.line or 0, error=one.error)
                for one in self.letters[:MAX_REJECTS_LISTED]
            ],
            skipped=exports.skipped,
            notices=list(dict.fromkeys([*exports.notices, *self._notices()])),
            errors=list(filter(None, errors)),
        )

    def _name_examples(self, holdings: Holdings, title_of: Callable[[str], str]) -> None:
        """As the files have them, or else the state."""
        examples = [one for changes in self.report.changes for one in changes.examples]
        names = {one.learner_id: "" for one in examples if one.learner_id}
        for events in self._learner_facts:
            for fact in events.facts() if events.learner_id in names else ():
                if fact.kind is Kind.PROFILE and (name := fact.read(ProfileUpsert).name):
                    names[fact.learner_id] = name
        names |= {one: holdings.name(one) for one, name in names.items() if not name}
        upserts = (one for one in self.general_events if one.type == "training.upserted")
        titles = {one.training_id: one.title for one in upserts}
        for changes in self.report.changes:
            for one in changes.examples:
                one.name = names.get(one.learner_id or "") or None
                if one.subject_id and changes.table in ("completions", "trainings"):
                    one.title = titles.get(one.subject_id) or title_of(one.subject_id)

    def _why_nothing(self, changes: TableChanges) -> str | None:
        """A kind of table that has never given anything was probably not understood."""
        exports = self._exports
        places = [one.place for one in exports.columns if one.kind == changes.table]
        letter = next((one for one in self.letters if one.source.file in places), None)
        is_unread = any(error.startswith(place) for error in exports.errors for place in places)
        if is_unread or changes.table in exports.eventful:
            return None
        return str(gives_no_event(places[0], exports.reasons[changes.table], letter))

    def _notices(self) -> Iterator[str]:
        if count := self._learners.unclaimed:
            yield (
                f"Left alone: {count:,} events with no source, which are later than the files or "
                "about something that they do not name."
            )


def _is_void(changes: TableChanges) -> bool:
    return not (changes.held or changes.added or changes.adopted or changes.corrected)


def _too_many_removed(changes: Sequence[TableChanges]) -> str | None:
    """By table too, or a cut HR export would hide behind a long report."""
    counts = [(one.removed, one.held, one.table) for one in changes]
    counts.append((sum(one.removed for one in changes), sum(one.held for one in changes), "rows"))
    for removed, held, name in counts:
        if removed > _ROWS_REMOVED and removed > _SHARE_REMOVED * held:
            return f"it would remove {removed:,} of the {held:,} {name} that this source holds"
    return None
