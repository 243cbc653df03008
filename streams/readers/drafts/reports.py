"""The rows of a completion report."""

from collections.abc import Sequence
from datetime import datetime

from streams.readers.drafts.progress import ProgressTest
from streams.readers.drafts.table import (
    EARLIEST,
    BadDrafts,
    Drafter,
    Drafts,
    Fields,
    OpenTable,
    present,
)
from streams.readers.drafts.titles import TitleMatcher
from streams.readers.headers import columns_named, plain
from streams.readers.statuses import Progress

_COMPLETED = Progress.COMPLETED


def completions(table: OpenTable) -> Drafter:
    layout = table.layout
    test = ProgressTest(table)
    judge = test.judge if test.is_needed else None
    titles = TitleMatcher(table, "training_id") if layout.may_name_by_title else None
    spare_titles = TitleMatcher(table, "title") if "title" in layout.columns else None
    only_training = None if "training_id" in layout.columns else table.options.training_id
    # Totara names a course by either of two columns, and leaves the other empty.
    spares = []
    if not only_training and plain(layout.heading("training_id")) == "courseshortname":
        spares = columns_named(layout.header, "courseidnumber")

    def draft(values: Fields, cells: Sequence[str]) -> Drafts:
        progress, skipped = judge(cells) if judge else (_COMPLETED, None)
        values["progress"] = progress
        matcher = titles
        if "training_id" in values:
            if titles:
                values["training_id"] = titles.id_of(values["training_id"])
        elif spare := (cells[spares[0]].strip() if spares else only_training):
            values["training_id"] = spare
        elif spare_titles and "title" in values:  # Some LMSs let a course go without a code.
            matcher = spare_titles
            values["training_id"] = matcher.id_of(values.pop("title"))
        if skipped:
            return [skipped]
        event = {
            "type": "training.completed",
            "learner_id": values.get("learner_id", ""),
            "training_id": values.get("training_id", ""),
        }
        if "completed_at" in values:
            event["at"] = values["completed_at"]
        if "event_id" in values:
            event["id"] = values["event_id"]
        if progress is not _COMPLETED:
            event["at"] = _start_or_exemption_time(values, table)
            if event["at"] is table.imported_at:
                event["undated"] = True
            if progress is Progress.STARTED:
                event["type"] = "training.started"
        if matcher:
            matcher.check([event["training_id"]], event)
        if judge and "at" not in event:
            raise BadDrafts(
                f"{layout.heading('completed_at')}: a finished row has no date", [event]
            )
        return [event]

    def draft_bare(values: Fields, cells: Sequence[str]) -> Drafts:
        """The largest files have only our three columns, and need none of a report's checks."""
        if len(values) < 3:
            return draft(values, cells)
        event = values.copy()
        event["type"], event["at"] = "training.completed", event.pop("completed_at")
        values["progress"] = _COMPLETED
        return [event]

    is_bare = not judge and not titles and layout.columns.keys() == set(layout.kind.required)
    return draft_bare if is_bare and not layout.attributes else draft


def _start_or_exemption_time(values: Fields, table: OpenTable) -> datetime:
    """These rows often have no date, or a word in its place, or the day of a coming session."""
    is_start = values["progress"] is Progress.STARTED
    starts = ("started_at", "enrolled_at")
    order = (*starts, "completed_at") if is_start else ("completed_at", *starts)
    dates = (date for date in present(values, order).values() if not isinstance(date, str))
    return next(
        (date for date in dates if EARLIEST <= date <= table.imported_at), table.imported_at
    )
