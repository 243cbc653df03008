"""A finished list: fallbacks, reasons and what a learner reads."""
