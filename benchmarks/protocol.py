"""The protocols on a folder of logs. They need only the standard library."""

import csv
import gzip
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path

from streams.evaluation.next.returns import Completion

DATA_SETS = ("mooccubex", "mars-fr", "mars-en")
# The times of the other are made up.
TIMED_SETS = DATA_SETS[1:]
SASREC_FIGURES = Path(__file__).with_name("sasrec_returning.json")
COLUMNS = ("learner_id", "training_id", "completed_at")
LIST_LENGTH = 5

Row = tuple[str, str, str]


def read_rows(folder: Path) -> list[Row]:
    """The completions in time order."""
    with gzip.open(folder / "completions.csv.gz", "rt", encoding="utf-8", newline="") as file:
        rows = [tuple(row[column] for column in COLUMNS) for row in csv.DictReader(file)]
    return sorted(rows, key=lambda row: (datetime.fromisoformat(row[2]), row[1]))


def completions(folder: Path) -> list[Completion]:
    return [
        Completion(datetime.fromisoformat(at).timestamp() / 86_400, learner_id, training_id)
        for learner_id, training_id, at in read_rows(folder)
    ]


def split(folder: Path) -> tuple[list[Row], dict[str, str]]:
    """The completions to feed, each learner's in order, and each test learner's hidden training."""
    by_learner = defaultdict(list)
    for row in read_rows(folder):
        by_learner[row[0]].append(row)
    fed, hidden = [], {}
    for learner_id, rows in by_learner.items():
        if zlib.crc32(learner_id.encode()) % 5 == 0 and len(rows) > 1:
            hidden[learner_id] = rows.pop()[1]
        fed += rows
    return fed, hidden


def hit_rate(lists: Mapping[str, Sequence[str]], hidden: Mapping[str, str]) -> float:
    """Every test learner counts, also one with no list."""
    hits = sum(hidden[learner] in lists.get(learner, ())[:LIST_LENGTH] for learner in hidden)
    return hits / len(hidden)
