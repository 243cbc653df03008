"""Compares planners on simulated learners, by the measures of the SARLR slides."""
