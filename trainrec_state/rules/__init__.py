"""The business rules. They come last, after every method, fallback and planner."""
