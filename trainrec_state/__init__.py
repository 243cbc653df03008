"""What is known and what follows from it. No Kafka, no HTTP, no wall clock."""
