"""Answers to a learning team's questions. Nothing here changes the state."""
