"""Which next-training method is best on one company's data."""
