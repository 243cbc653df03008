"""The default method: a small learned ranker over the count tables. See docs/methods.md."""
