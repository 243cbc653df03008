"""Reads events from files: JSON Lines, xAPI statements, CSV and spreadsheets."""

from streams.readers.files import read_events, read_tables
from streams.readers.options import ReadOptions
from streams.readers.outcomes import Outcome, Skipped, TableColumns
from streams.readers.rows import TableRow
from streams.readers.statuses import Progress
from streams.readers.tables import Table

__all__ = [
    "Outcome",
    "Progress",
    "ReadOptions",
    "Skipped",
    "Table",
    "TableColumns",
    "TableRow",
    "read_events",
    "read_tables",
]
