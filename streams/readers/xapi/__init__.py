"""Reads xAPI statements (1.0.3, 2.0, cmi5 and the Video Profile) as our events."""

from streams.readers.xapi.reading import read_statement
from streams.readers.xapi.statements import is_statement

__all__ = ["is_statement", "read_statement"]
