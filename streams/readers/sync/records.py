"""Trainings, projects and rules: a row that differs is sent whole, and one that is gone ends."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from streams.admission import admit
from streams.readers.sync.report import Action, RowChange, Tally
from streams.readers.sync.takeover import rows_of_same_files
from trainrec_state.events import Event, TrainingUpserted
from trainrec_state.facts.details import Upsert
from trainrec_state.facts.fact import Fact, Kind, to_datetime, to_fact
from trainrec_state.facts.spelling import canonical_id
from trainrec_state.facts.upserts import merge_upserts

Content = Mapping[str, Any]


class RecordKind(NamedTuple):
    kind: Kind
    is_in_use: Callable[[Content], bool]
    ending: Callable[[Content], Content]


RECORD_KINDS = {
    "trainings": RecordKind(
        Kind.TRAINING,
        lambda said: not said.get("retired"),
        lambda _: {"retired": True, "fields": ["retired"]},
    ),
    "projects": RecordKind(
        Kind.PROJECT, lambda said: bool(said.get("groups") or said.get("mandatory")), lambda _: {}
    ),
    "rules": RecordKind(
        Kind.RULE,
        lambda said: bool(said.get("training_ids")),
        lambda said: {"effect": said["effect"], "training_ids": []},
    ),
}


@dataclass
class ListedRecords:
    """One kind's rows, by id. Among the `doubted` ids, an empty one could be any."""

    rows: dict[str, list[Event]] = field(default_factory=dict)
    doubted: set[str] = field(default_factory=set)


class RecordComparison:
    def __init__(self, table: str, held: Mapping[str, Sequence[Fact]], source: str, now: int):
        self._table, self._kind = table, RECORD_KINDS[table]
        self._source, self._now = source, now
        self._stated = {record_id: _stated(facts) for record_id, facts in held.items()}

    def differences(self, listed: ListedRecords, tally: Tally) -> Iterator[Event]:
        imported = self._imported(listed)
        for record_id in dict.fromkeys([*listed.rows, *self._stated]):
            stated = self._stated.get(record_id, {})
            own = [fact for fact, source in stated.items() if source == self._source]
            is_shared = any(source not in ("", self._source) for source in stated.values())
            said = _content(own or stated)
            is_held = bool(own or record_id in imported) and self._kind.is_in_use(said)
            tally.held[self._table] += is_held
            if record_id in listed.doubted:
                continue
            if rows := listed.rows.get(record_id):
                events = self._stamped(self._revived(rows, own), stated)
                facts = list(map(to_fact, events))
                if own and [fact.details for fact in facts] == [own[0].details]:
                    continue  # Nearly every row, and far quicker than merging.
                after = _content([*(own or stated), *facts])
                if after == said and (own or is_shared):
                    continue
                action = self._action(said, after) if stated else "added"
            elif is_held and not is_shared and "" not in listed.doubted:
                events, action = self._stamped([self._ending(record_id, said)], stated), "removed"
            else:
                continue
            tally.add([RowChange(self._table, action, "", record_id)])
            yield from events

    def _imported(self, listed: ListedRecords) -> set[str]:
        """Records with no source that came in one table with those that are listed tonight."""
        found = [
            (record_id, max(stated).at, record_id in listed.rows)
            for record_id, stated in self._stated.items()
            if stated and not any(stated.values())
        ]
        if 2 * sum(is_listed for _, _, is_listed in found) < len(listed.rows):
            return set()
        return {found[place][0] for place in rows_of_same_files([one[1:] for one in found])}

    def _revived(self, rows: list[Event], own: list[Fact]) -> list[Event]:
        """A table with no column for it cannot say that a training which was gone is back."""
        if self._kind.kind is not Kind.TRAINING:
            return rows[-1:] if self._kind.kind is Kind.RULE else rows
        if not own or own[0].read(dict).get("fields") != ["retired"]:
            return rows
        first = vars(rows[0])
        fields = list(dict.fromkeys([*first["fields"], "retired"]))
        return [rows[0].model_copy(update={"fields": fields}), *rows[1:]]

    def _ending(self, record_id: str, said: Content) -> Event:
        declared = self._kind.kind.declared
        fields = {"type": declared.event.model_fields["type"].default, "at": to_datetime(self._now)}
        return admit({**fields, declared.object_field: record_id, **self._kind.ending(said)})

    def _stamped(self, rows: list[Event], stated: Iterable[Fact]) -> list[Event]:
        first = max([self._now, *(fact.at + 1 for fact in stated)])
        return [
            row.model_copy(update={"at": to_datetime(at), "source": self._source})
            for at, row in enumerate(rows, first)
        ]

    def _action(self, before: Content, after: Content) -> Action:
        if before == after:
            return "adopted"
        if self._kind.is_in_use(before) == self._kind.is_in_use(after):
            return "corrected"
        return "added" if self._kind.is_in_use(after) else "removed"


def new_titles(
    mentions: Iterable[TrainingUpserted], held: Mapping[str, Sequence[Fact]]
) -> Iterator[Event]:
    """Those of a report's titles that would show."""
    for training_id, event in {canonical_id(one.training_id): one for one in mentions}.items():
        facts = held.get(training_id, ())
        if (
            not _content(_stated(facts)).get("title")
            and _content(facts).get("title") != event.title
        ):
            yield event


def _stated(facts: Iterable[Fact]) -> dict[Fact, str]:
    """Those that are no mere fallback, and the source of each."""
    return {fact: sent.source for fact in facts if not (sent := fact.read(Upsert)).fallback}


def _content(facts: Iterable[Fact]) -> Content:
    return {name: value for name, value in merge_upserts(facts)[1].items() if name != "source"}
