"""Tonight's files: the catalogue's tables read whole, and learners' rows read on request."""

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import msgspec

from streams.readers.batch import read_file
from streams.readers.catalogue import KnownTrainings
from streams.readers.delimited import BrokenRow, Row
from streams.readers.drafts.table import OpenTable
from streams.readers.files import unread_tables
from streams.readers.opening import naming_failures
from streams.readers.options import ReadOptions
from streams.readers.outcomes import ColumnsError, Skipped, TableColumns, is_event
from streams.readers.rows import TableRow, read_rows
from streams.readers.statuses import Progress
from streams.readers.sync import additions
from streams.readers.sync.claims import PackedClaims, RowClaim, Scope, pack_rows, row_claim
from streams.readers.sync.learner_tables import LearnerTable, texts_within
from streams.readers.sync.records import RECORD_KINDS, ListedRecords
from streams.readers.tables import UnreadTable
from trainrec_state.errors import TrainrecError
from trainrec_state.events import MAX_DAYS_PLANNED, Event, TrainingUpserted
from trainrec_state.facts.effect import respelled
from trainrec_state.facts.fact import Fact, Kind, learner_key, to_fact, to_micros
from trainrec_state.facts.spelling import canonical_id
from trainrec_state.messages import DeadLetter

_PLANNED = timedelta(days=MAX_DAYS_PLANNED)
_UNCLEAR = (Progress.UNKNOWN, Progress.MODULE)


class Exports:
    """The files stay open in `resources`, since reading a row may need a look at its column."""

    def __init__(self, options: ReadOptions, known: KnownTrainings, now: datetime) -> None:
        self.notices: list[str] = []
        self.errors: list[str] = []
        self.columns: list[TableColumns] = []
        self.unread: list[TableColumns] = []
        self.letters: list[DeadLetter] = []
        self.skipped: Counter[str] = Counter()
        # The kinds of table that gave an event, and why the rows of each kind did not.
        self.eventful: set[str] = set()
        self.reasons: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.records: dict[str, ListedRecords] = {}
        self.titles: list[TrainingUpserted] = []
        self.general_events: list[Event] = []
        self.scopes: dict[str, Scope] = {}
        self.learner_ids: dict[bytes, str] = {}
        self.claims: defaultdict[bytes, PackedClaims] = defaultdict(list)
        # When each learner's rows may come to mean something else. With 0, read them every night.
        self.good_until: dict[bytes, int] = {}
        # The titles that rows were matched by.
        self.looked_up: set[str] = set()
        self.known, self._now = known, now
        self._tables: list[LearnerTable] = []
        self._events: defaultdict[bytes, list[Fact]] = defaultdict(list)
        self._options = replace(
            known.added_to(options),
            imported_at=now,
            on_notice=self.notices.append,
            is_training=self._is_training,
        )

    def open(self, files: Sequence[Path], resources: ExitStack) -> None:
        tables: list[UnreadTable] = []
        json_files = []
        for path in dict.fromkeys(files):
            options = replace(self._options, **self._options.by_file.get(path.name, {}))
            try:
                found = resources.enter_context(unread_tables(path, options))
                if not found:
                    raise TrainrecError(f"{path}: the file is empty. Check the export.")
            except TrainrecError as error:
                self.errors.append(str(error))
                self.unread += [error.columns] if isinstance(error, ColumnsError) else []
                continue
            if isinstance(found, Path):
                json_files.append(found)
            else:
                tables += found
        self.columns = [table.layout.describe(table.name) for table, _ in tables]
        # Any other table may name a training by its title.
        tables.sort(key=lambda one: one[0].layout.kind.name != "trainings")
        for table, rows in tables:
            try:
                with naming_failures(table.name):
                    self._take_table(table, rows)
            except TrainrecError as error:
                self.errors.append(str(error))
        if self.errors:
            self._doubt_all()
        for path in json_files:
            self._take_json(path)
        self.looked_up.clear()

    def text(self, key: bytes) -> list[object]:
        return [[table.text(key) for table in self._tables], self._events.get(key)]

    def reading(self) -> bytes:
        """All that decides what a row's text means, but for the clock and the catalogue."""
        ways = self._options.way(), [one.table.way() for one in self._tables]
        return msgspec.msgpack.encode(ways, order="deterministic")

    def read_strays(self, held: Container[bytes]) -> None:
        """A row that cannot be read keeps whatever it may be about from counting as gone."""
        for table in self._tables:
            cells_at = dict(table.strays)
            for row in read_rows(table.table, table.strays):
                cells, claim = cells_at[row.line], self._claim(table.kind, row)
                if not claim.is_doubtful and len(cells) > 1:
                    continue
                if row.values and _is_in_place(cells, table.table):
                    self.scopes[table.kind].doubts.add((claim.subject_id, claim.at))
                    table.table.notice(
                        "a row has no readable id, so nothing it could be about counts as gone."
                    )
                    continue
                for key in map(learner_key, table.ids_within(cells)):
                    if key in held or key in self.learner_ids:
                        doubt = RowClaim((), is_doubtful=True)
                        self.claims[key].append(pack_rows(table.kind, [doubt]))
                        self.good_until[key] = 0

    def read(self, keys: Collection[bytes]) -> None:
        for table in self._tables:
            for key, rows in groupby(table.read(keys), itemgetter(0)):
                claims = (self._learners_claim(table.kind, key, row) for _, row in rows)
                if listed := list(filter(None, claims)):
                    self.claims[key].append(pack_rows(table.kind, listed))
        for key in keys:
            if facts := self._events.get(key):
                self.claims[key].append(pack_rows(additions.TABLE, [RowClaim(facts)]))

    def _learners_claim(self, kind: str, key: bytes, row: TableRow) -> RowClaim | None:
        now, scope, claim = self._now, self.scopes[kind], self._claim(kind, row)
        if 0 < claim.at < scope.start and not claim.is_doubtful:
            scope.start = claim.at
        if claim.is_doubtful or row.values.get("progress") is Progress.MODULE:
            self.good_until[key] = 0
        for value in row.values.values():
            if type(value) is datetime and value > now:
                turn = to_micros(value - _PLANNED if value - _PLANNED > now else value)
                self.good_until[key] = min(turn, self.good_until.get(key, turn))
        return claim if row.values else None

    def _is_training(self, name: str) -> bool:
        self.looked_up.add(name)
        return self.known.has(name)

    def _take_table(self, table: OpenTable, rows: Iterator[Row]) -> None:
        if (kind := table.layout.kind.name) in RECORD_KINDS:
            self._take_records(table, list(rows), self.records.setdefault(kind, ListedRecords()))
            return
        self._tables.append(own := LearnerTable(table, rows))
        self.learner_ids |= own.learner_ids
        if not own.learner_ids:
            table.notice("it lists nobody. Check the export's filters.")
        scope = self.scopes.setdefault(kind, Scope())
        scope.has_projects |= bool(table.layout.columns.keys() & {"project_id", "department"})

    def _take_records(self, table: OpenTable, rows: list[Row], listed: ListedRecords) -> None:
        id_field, cells_at = table.layout.kind.required[0], dict(rows)
        for row in read_rows(table, rows):
            record_id = canonical_id(row.values.get(id_field, "").strip())
            cells = cells_at[row.line]
            for outcome in row.outcomes:
                if isinstance(outcome, DeadLetter):
                    self.letters.append(outcome)
                    if _is_in_place(cells, table):
                        listed.doubted.add(record_id)
                    else:
                        listed.doubted.update(map(canonical_id, filter(None, texts_within(cells))))
                elif is_event(outcome):
                    self.eventful.add(table.layout.kind.name)
                    listed.rows.setdefault(record_id, []).append(outcome)
                    if type(outcome) is TrainingUpserted:
                        self.known.add(outcome)

    def _take_json(self, path: Path) -> None:
        for outcome in read_file(path, self._options, self.known):
            if isinstance(outcome, TrainrecError):
                self.errors.append(str(outcome))
            elif isinstance(outcome, DeadLetter):
                self.letters.append(outcome)
            elif isinstance(outcome, Skipped):
                self.skipped[outcome.reason] += 1
            elif (fact := respelled(to_fact(outcome))).learner_id:
                self.learner_ids[key := learner_key(fact.learner_id)] = fact.learner_id
                self._events[key].append(fact)
            else:
                self.general_events.append(outcome)

    def _doubt_all(self) -> None:
        self.notices.append("A file could not be read, so no row counts as gone.")
        for scope in self.scopes.values():
            scope.doubts.add(("", 0))
        for listed in self.records.values():
            listed.doubted.add("")

    def _claim(self, kind: str, row: TableRow) -> RowClaim:
        progress = row.values.get("progress")
        facts, is_doubtful = [], progress is Progress.UNKNOWN
        for outcome in row.outcomes:
            if type(outcome) is Skipped:
                self.reasons[kind][outcome.reason] += 1
                if progress in _UNCLEAR:
                    self.skipped[outcome.reason] += 1
            elif type(outcome) is DeadLetter:
                self.letters.append(outcome)
                is_doubtful = True
            elif type(outcome) is TrainingUpserted:
                self.titles.append(outcome)
            else:
                facts.append(respelled(to_fact(outcome)))  # type: ignore[arg-type]
        if facts and (kind == "people" or facts[0].kind is not Kind.PROFILE):
            self.eventful.add(kind)
        return row_claim(kind, row.values, tuple(facts), is_doubtful)


def _is_in_place(cells: list[str] | BrokenRow, table: OpenTable) -> bool:
    return isinstance(cells, list) and len(cells) == len(table.layout.header)
