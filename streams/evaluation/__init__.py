"""Measures the methods on real or simulated data."""
