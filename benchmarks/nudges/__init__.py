"""Nudges: their rules, checked apart from the engine, their hit rate and their cost."""
