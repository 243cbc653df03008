"""One Apache Kafka broker on loopback. It needs a JDK, 17 or later, and Maven.

To fetch its jars ahead of the first start: python -m benchmarks.broker
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.kafka.credentials import SASL_PASSWORD, SASL_USER, Credentials
from benchmarks.kafka.jars import HOME, install
from benchmarks.kafka.node import Node, free_port

__all__ = ["HOME", "SASL_PASSWORD", "SASL_USER", "Broker", "any_broker", "free_port"]

_ALONE = {
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "group.min.session.timeout.ms": 1000,
}


class Broker(Node):
    """It is its own controller."""

    def __init__(self, folder: Path, settings: dict[str, object] | None = None) -> None:
        self.credentials = Credentials(folder)
        self.certificate = self.credentials.certificate
        controller = 1, f"127.0.0.1:{free_port()}"
        settings = _ALONE | (settings or {})
        super().__init__(folder, 1, "broker,controller", controller, self.credentials, settings)

    def __enter__(self) -> "Broker":
        install()
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


@contextmanager
def any_broker(folder: Path) -> Iterator[str]:
    if address := os.environ.get("TRAINREC_TEST_BROKER"):
        yield address
    else:
        with Broker(folder / "kafka") as broker:
            yield broker.address


if __name__ == "__main__":
    install()
