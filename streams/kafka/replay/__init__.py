"""Rebuilding a state from a log, to recover or to try another method, without notifying anyone."""
