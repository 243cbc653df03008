"""Makes a state agree with tonight's exports, by events for the differences alone."""
