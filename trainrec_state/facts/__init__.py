"""What is known: facts, and what each learner's and the catalogue's add up to."""
