"""The hit-rate protocol on a folder of logs. It needs only the standard library."""

import csv
import gzip
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path

DATA_SETS = ("mooccubex", "mars-fr", "mars-en")
COLUMNS = ("learner_id", "training_id", "completed_at")
LIST_LENGTH = 5

Row = tuple[str, str, str]


def split(folder: Path) -> tuple[list[Row], dict[str, str]]:
    """The completions to feed, each learner's in order, and each test learner's hidden training."""
    by_learner = defaultdict(list)
    with gzip.open(folder / "completions.csv.gz", "rt", encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            by_learner[row["learner_id"]].append(tuple(row[column] for column in COLUMNS))
    fed, hidden = [], {}
    for learner_id, rows in by_learner.items():
        rows.sort(key=lambda row: (datetime.fromisoformat(row[2]), row[1]))
        if zlib.crc32(learner_id.encode()) % 5 == 0 and len(rows) > 1:
            hidden[learner_id] = rows.pop()[1]
        fed += rows
    return fed, hidden


def hit_rate(lists: Mapping[str, Sequence[str]], hidden: Mapping[str, str]) -> float:
    """Every test learner counts, also one with no list."""
    hits = sum(hidden[learner] in lists.get(learner, ())[:LIST_LENGTH] for learner in hidden)
    return hits / len(hidden)
