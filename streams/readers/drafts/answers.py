"""The rows of a table of answers."""

import re
from collections.abc import Sequence

from streams.readers.drafts.table import Drafter, Drafts, Fields, OpenTable
from streams.readers.headers import plain
from streams.readers.scales import HIGHEST_SMALL_SCALE, bare_numbers, exceeds_one
from trainrec_state.errors import TrainrecError

_OUT_OF = re.compile(r"(?:out of|/|0 ?[-–] ?) ?([1-9]\d{0,3})\b", re.IGNORECASE)


def answers(table: OpenTable) -> Drafter:
    column = table.layout.columns["score"]
    usual_maximum = table.convention("score", lambda: _maximum(table))

    def draft(values: Fields, cells: Sequence[str]) -> Drafts:
        score, maximum = values.get("score"), values.pop("max_score", usual_maximum)
        is_scaled = maximum != 1 and isinstance(score, float) and "%" not in cells[column]
        if is_scaled and not isinstance(maximum, str) and maximum > 0:
            values["score"] = score / maximum
        event = {"type": "assessment.result", **values}
        if "event_id" in event:
            event["id"] = event.pop("event_id")
        return [event]

    return draft


def _maximum(table: OpenTable) -> float:
    layout = table.layout
    heading = layout.heading("score")
    if table.options.max_score:
        return table.options.max_score
    if stated := _OUT_OF.search(heading):
        return float(stated[1])
    numbers = bare_numbers(layout.cells("score"), lambda: table.whole_column("score"))
    if not exceeds_one(numbers):
        return 1
    is_stated = "percent" in plain(heading) or "max_score" in layout.columns
    if max(numbers) <= HIGHEST_SMALL_SCALE and not is_stated:
        raise TrainrecError(
            f"{table.name}: {heading!r} goes up to {max(numbers):g}, which does not show what it "
            "is out of. Give --max-score, or add a column max_score."
        )
    return 100
