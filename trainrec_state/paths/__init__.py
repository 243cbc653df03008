"""Learning paths: when to keep one, and how to plan the next."""
