"""Reads events from files: JSON Lines, xAPI statements, CSV and spreadsheets."""

from streams.readers.files import read_events
from streams.readers.options import ReadOptions
from streams.readers.outcomes import Outcome, Skipped

__all__ = ["Outcome", "ReadOptions", "Skipped", "read_events"]
