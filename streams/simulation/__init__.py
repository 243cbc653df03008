"""Seeded, simulated learners, for trying trainrec out and for measuring it."""
