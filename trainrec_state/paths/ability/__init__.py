"""Paths that follow from ability: the planners, their targets, and when to plan again."""
