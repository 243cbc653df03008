"""Kafka: input topics -> intake -> journal -> engine -> output topics."""
