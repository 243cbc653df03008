# One Kafka broker and two workers, reachable from this machine only. See docs/operations.md.
name: trainrec

x-worker: &worker
  build: .
  restart: unless-stopped
  stop_grace_period: 1m
  depends_on:
    kafka:
      condition: service_healthy
  environment:
    TRAINREC_BROKER: kafka:19092
    TRAINREC_HOST: 0.0.0.0
    TRAINREC_PORT: "8080"
    # There is no default token. Without one, a worker refuses to start and says so.
    TRAINREC_TOKEN: ${TRAINREC_TOKEN:-}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/healthz')"]
    interval: 15s
    start_period: 1m

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: HOST://:9092,WORKERS://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,WORKERS://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,WORKERS:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: WORKERS
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 10s
      timeout: 20s
      retries: 12

  worker-1:
    <<: *worker
    ports: ["127.0.0.1:8081:8080"]
    volumes: ["worker-1:/state"]

  worker-2:
    <<: *worker
    ports: ["127.0.0.1:8082:8080"]
    volumes: ["worker-2:/state"]

volumes:
  kafka:
  worker-1:
  worker-2:
