"""Count tables: sums over learners of a function of each history."""
