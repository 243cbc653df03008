"""How events move: files, Kafka, HTTP and the command line."""
