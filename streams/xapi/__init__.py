"""Reads xAPI statements (1.0.3, 2.0, cmi5 and the Video Profile) as our events."""

from streams.xapi.reading import read_statement
from streams.xapi.statements import is_statement

__all__ = ["is_statement", "read_statement"]
