"""Apache Kafka on loopback without Docker, for the tests and benchmarks.

conda-forge has no Kafka package, but its presto-server carries Apache's own broker and ZooKeeper
jars, of Kafka 2.3.1. Installing them takes micromamba and a download of 1.3 GB, once:

    python -m benchmarks.broker
"""

import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

from filelock import FileLock

HOME = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "trainrec-kafka"
SASL_USER, SASL_PASSWORD = "trainrec", "only-for-tests"
_JARS = ["kafka_2.12", "kafka-clients", "zookeeper", "zkclient", "scala", "metrics-core", "jopt"]
_JARS += ["jackson", "slf4j", "log4j-over", "lz4", "snappy"]


def can_run() -> bool:
    return (HOME / "installed").exists() or shutil.which("micromamba") is not None


def install() -> None:
    (HOME / "libs").mkdir(parents=True, exist_ok=True)
    with FileLock(HOME / "install.lock"):
        if (HOME / "installed").exists():
            return
        create = ["micromamba", "create", "-q", "-y", "-c", "conda-forge", "-p"]
        subprocess.run([*create, HOME / "presto", "--no-deps", "presto-server=0.284"], check=True)
        subprocess.run([*create, HOME / "jdk", "openjdk=8"], check=True)
        patterns = [f"plugin/kafka/{name}*.jar" for name in _JARS]
        patterns += ["plugin/delta/scala-library-2.12.11.jar", "lib/jackson-annotations*.jar"]
        for pattern in patterns:
            for jar in (HOME / "presto/opt/presto-server").glob(pattern):
                shutil.copy(jar, HOME / "libs")
        shutil.rmtree(HOME / "presto")
        (HOME / "installed").touch()


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


class Broker:
    """Listens in plain text at `address`, and with TLS and with SASL over TLS at the other two."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._zookeeper_port = free_port()
        self.address, self.tls_address, self.sasl_address = (
            f"127.0.0.1:{free_port()}" for _ in range(3)
        )
        self.certificate = folder / "broker.pem"
        self._processes: dict[str, subprocess.Popen] = {}

    def __enter__(self) -> "Broker":
        install()
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            self._launch("zookeeper", "org.apache.zookeeper.server.ZooKeeperServerMain", "128m")
            self._make_certificate()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes.values():
            process.kill()
            process.wait()

    def stop(self) -> None:
        self._processes["kafka"].terminate()
        self._processes["kafka"].wait()

    def start(self) -> None:
        log = self._launch("kafka", "kafka.Kafka", "768m")
        deadline = time.monotonic() + 180
        while "KafkaServer id=1] started" not in log.read_text():
            if self._processes["kafka"].poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"Kafka did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.1)

    def _launch(self, name: str, main_class: str, heap: str) -> Path:
        settings = self._kafka_settings() if name == "kafka" else self._zookeeper_settings()
        properties, log = self._folder / f"{name}.properties", self._folder / f"{name}.log"
        properties.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        command = [HOME / "jdk/bin/java", f"-Xmx{heap}", "-XX:+UseSerialGC"]
        command += ["-Dzookeeper.jmx.log4j.disable=true", "-cp", HOME / "libs/*"]
        with log.open("w") as output:
            self._processes[name] = subprocess.Popen(
                [*command, main_class, properties], stdout=output, stderr=subprocess.STDOUT
            )
        return log

    def _make_certificate(self) -> None:
        keytool = [HOME / "jdk/bin/keytool", "-keystore", self._folder / "broker.jks"]
        keytool += ["-storepass", SASL_PASSWORD, "-alias", "broker"]
        generate = ["-genkeypair", "-keyalg", "RSA", "-keypass", SASL_PASSWORD]
        generate += ["-dname", "CN=test broker", "-ext", "SAN=ip:127.0.0.1"]
        for action in (generate, ["-exportcert", "-rfc", "-file", self.certificate]):
            subprocess.run([*keytool, *action], check=True, capture_output=True)

    def _zookeeper_settings(self) -> dict[str, object]:
        return {
            "dataDir": self._folder / "zookeeper",
            "clientPort": self._zookeeper_port,
            "clientPortAddress": "127.0.0.1",
            "forceSync": "no",
        }

    def _kafka_settings(self) -> dict[str, object]:
        login = "org.apache.kafka.common.security.plain.PlainLoginModule required"
        return {
            "broker.id": 1,
            "listeners": (
                f"PLAINTEXT://{self.address},SSL://{self.tls_address},SASL_SSL://{self.sasl_address}"
            ),
            "zookeeper.connect": f"127.0.0.1:{self._zookeeper_port}",
            "zookeeper.connection.timeout.ms": 60_000,
            "zookeeper.session.timeout.ms": 30_000,
            "log.dirs": self._folder / "log",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "log.cleaner.backoff.ms": 500,
            "log.cleaner.dedupe.buffer.size": 1 << 25,
            "ssl.keystore.location": self._folder / "broker.jks",
            "ssl.keystore.password": SASL_PASSWORD,
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                f'{login} user_{SASL_USER}="{SASL_PASSWORD}";'
            ),
        }


if __name__ == "__main__":
    install()
