"""Opens a file and hands it to the reader for its format."""

import csv
import gzip
import io
import json
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from streams.admission import Rejected, admit, dead_letter
from streams.readers.options import ReadOptions
from streams.readers.outcomes import Outcome
from streams.readers.payloads import read_payload
from trainrec_state.messages import Source

_DEFAULTS = ReadOptions()


def read_events(
    path: Path,
    options: ReadOptions = _DEFAULTS,
    on_progress: Callable[[int], None] | None = None,
) -> Iterator[Outcome]:
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
        if ".csv" in path.suffixes:
            rows = csv.DictReader(io.TextIOWrapper(stream, options.encoding, newline=""))
            now = options.imported_at or datetime.now(UTC)
            for line, row in enumerate(rows, 2):
                for fields in _row_events({k: v for k, v in row.items() if v}, now):
                    try:
                        yield options.aliases.apply(admit(fields))
                    except Rejected as error:
                        source = Source(file=str(path), line=line)
                        yield dead_letter(source, error, json.dumps(fields, default=str))
        else:
            for line, raw in enumerate(stream, 1):
                if raw.strip():
                    yield from read_payload(raw, Source(file=str(path), line=line), options)
    if on_progress:
        on_progress(path.stat().st_size)


def _row_events(row: dict[str, Any], now: datetime) -> Iterator[dict[str, Any]]:
    for name in row.keys() & {"skills", "prerequisites"}:
        row[name] = row[name].split("|")
    if "completed_at" in row:
        yield row | {"type": "training.completed", "at": row["completed_at"]}
    elif "started_at" in row:
        yield row | {"type": "project.changed", "at": row["started_at"]}
        if "ended_at" in row:
            end = {"project_id": None, "ended_project_id": row.get("project_id")}
            yield row | end | {"type": "project.changed", "at": row["ended_at"]}
    elif "question_id" in row:
        yield row | {"type": "assessment.result"}
    else:
        yield row | {"type": "training.upserted", "at": now}
