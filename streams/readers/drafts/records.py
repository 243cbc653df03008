"""The rows of the catalogue's tables: trainings, projects and rules."""

from collections.abc import Sequence
from datetime import datetime

from streams.readers.drafts.table import BadDrafts, Drafter, Drafts, Fields, OpenTable
from streams.readers.drafts.titles import TitleMatcher


def trainings(table: OpenTable) -> Drafter:
    return _upserts(table, "training.upserted")


def projects(table: OpenTable) -> Drafter:
    return _upserts(table, "project.upserted")


def rules(table: OpenTable) -> Drafter:
    titles = TitleMatcher(table, "training_ids")
    earlier: dict[str, Fields] = {}

    def draft(values: Fields, _cells: Sequence[str]) -> Drafts:
        ids = values["training_ids"] = list(map(titles.id_of, values.get("training_ids", ())))
        event = {"type": "rule.upserted", "at": table.stamp(), **values}
        titles.check(ids, event)
        _check_period(event, "starts_at", "ends_at")
        # A rule may take a row for each of its trainings.
        first = earlier.setdefault(values["rule_id"], values) if "rule_id" in values else values
        if first | {"training_ids": ids} != values:
            raise BadDrafts("an earlier row gives this rule_id other terms", [event])
        first["training_ids"] = list(dict.fromkeys([*first["training_ids"], *ids]))
        return [event | {"training_ids": first["training_ids"]}]

    return draft


def _upserts(table: OpenTable, event_type: str) -> Drafter:
    fields = [field for field in table.layout.columns if field not in table.layout.kind.required]

    def draft(values: Fields, _cells: Sequence[str]) -> Drafts:
        event = {"type": event_type, "at": table.stamp(), **values, "fields": fields}
        _check_period(event, "available_from", "available_until")
        return [event]

    return draft


def _check_period(event: Fields, start_field: str, end_field: str) -> None:
    start, end = event.get(start_field), event.get(end_field)
    if isinstance(start, datetime) and isinstance(end, datetime) and end < start:
        raise BadDrafts(f"{end_field} is before {start_field}", [event])
