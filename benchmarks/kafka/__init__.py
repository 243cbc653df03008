"""Apache Kafka on loopback without Docker, for the tests and benchmarks."""
