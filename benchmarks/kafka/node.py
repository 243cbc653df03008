"""One Kafka process in KRaft mode: a broker, a controller, or both."""

import signal
import socket
import subprocess
import time
from pathlib import Path

from benchmarks.kafka.credentials import Credentials
from benchmarks.kafka.jars import java

_CLUSTER_ID = "dHJhaW5yZWMtdGVzdGluZw"
_START_SECONDS = 300
_SMALL_AND_QUICK = {
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "log.cleaner.backoff.ms": 500,
    "log.cleaner.dedupe.buffer.size": 1 << 24,
    "num.network.threads": 2,
    "num.io.threads": 4,
}
_handed_out: set[int] = set()


def free_port() -> int:
    """Never the same one twice, since a port stays free until its server has started."""
    while True:
        with socket.socket() as listener:
            listener.bind(("127.0.0.1", 0))
            port = listener.getsockname()[1]
        if port not in _handed_out:
            _handed_out.add(port)
            return port


class Node:
    """A broker listens in plain text at `address`, and with TLS and SASL at the other two."""

    def __init__(
        self,
        folder: Path,
        number: int,
        roles: str,
        controller: tuple[int, str],
        credentials: Credentials,
        settings: dict[str, object],
    ) -> None:
        self.number = number
        self.address, self.tls_address, self.sasl_address = (
            f"127.0.0.1:{free_port()}" for _ in range(3)
        )
        self.log = folder / f"kafka-{number}.log"
        self._properties = folder / f"kafka-{number}.properties"
        self._data = folder / f"data-{number}"
        self._credentials = credentials
        self._heap = "512m" if "broker" in roles else "192m"
        self._process: subprocess.Popen | None = None
        settings = (
            self._identity(roles, *controller)
            | _SMALL_AND_QUICK
            | credentials.broker_settings()
            | settings
        )
        self._properties.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        if not self._data.exists():
            self._format()
        options = self._credentials.java_options()
        command = java(*options, "kafka.Kafka", self._properties, heap=self._heap)
        with self.log.open("w") as output:
            self._process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT)
        deadline = time.monotonic() + _START_SECONDS
        while "Kafka Server started" not in self.log.read_text():
            if not self.is_running or time.monotonic() > deadline:
                raise RuntimeError(f"Kafka did not start:\n{self.log.read_text()[-3000:]}")
            time.sleep(0.1)

    def stop(self) -> None:
        """A clean shutdown, which first hands its partitions to other brokers."""
        self._process.terminate()
        self.thaw()
        self._process.wait()

    def kill(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()

    def freeze(self) -> None:
        """It still accepts connections, but answers nothing."""
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self._process.send_signal(signal.SIGCONT)

    def _format(self) -> None:
        options = ["-t", _CLUSTER_ID, "-c", self._properties, *self._credentials.format_options()]
        command = java("kafka.tools.StorageTool", "format", *options)
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"Kafka's storage was not formatted:\n{done.stderr[-3000:]}")

    def _identity(self, roles: str, controller: int, controller_address: str) -> dict[str, object]:
        listeners = {"CONTROLLER": controller_address} if "controller" in roles else {}
        if "broker" in roles:
            listeners |= {"PLAINTEXT": self.address, "SSL": self.tls_address}
            listeners |= {"SASL_SSL": self.sasl_address}
        return {
            "node.id": self.number,
            "process.roles": roles,
            "log.dirs": self._data,
            "listeners": ",".join(f"{name}://{address}" for name, address in listeners.items()),
            "listener.security.protocol.map": (
                "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL"
            ),
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"{controller}@{controller_address}",
            "create.topic.policy.class.name": "ManagedPolicy",
        }
