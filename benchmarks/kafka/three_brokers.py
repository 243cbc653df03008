"""Three brokers and a separate controller on loopback, with Kafka's own timeouts."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from aiokafka.client import CoordinationType
from aiokafka.errors import KafkaError

from benchmarks.cluster import wait_until
from benchmarks.kafka.credentials import LIMITED_USER, SASL_PASSWORD, Credentials
from benchmarks.kafka.jars import install
from benchmarks.kafka.node import Node, free_port
from streams.config import Config
from streams.kafka import clients
from streams.kafka.layout import describe_layout

_REPLICATED = {
    "offsets.topic.replication.factor": 3,
    "offsets.topic.num.partitions": 3,
    "transaction.state.log.replication.factor": 3,
    "transaction.state.log.num.partitions": 3,
    "transaction.state.log.min.isr": 2,
}


def short_expiry(seconds: int = 10) -> dict[str, object]:
    """Broker settings under which idle ids expire. Offsets cannot in less than a minute."""
    return {
        "offsets.retention.minutes": max(1, seconds // 60),
        "offsets.retention.check.interval.ms": 1000,
        "producer.id.expiration.ms": 1000 * seconds,
        "producer.id.expiration.check.interval.ms": 1000,
        "transactional.id.expiration.ms": 1000 * seconds,
        "transaction.remove.expired.transaction.cleanup.interval.ms": 1000,
    }


class ThreeBrokers:
    """Each of `brokers` can be stopped, killed, frozen, thawed and started."""

    def __init__(self, folder: Path, settings: dict[str, object] | None = None) -> None:
        self.credentials = Credentials(folder)
        shared = (0, f"127.0.0.1:{free_port()}"), self.credentials, _REPLICATED | (settings or {})
        self.controller = Node(folder, 0, "controller", *shared)
        self.brokers = [Node(folder, number, "broker", *shared) for number in (1, 2, 3)]
        self.address = ",".join(broker.address for broker in self.brokers)
        self.sasl_address = ",".join(broker.sasl_address for broker in self.brokers)

    def __enter__(self) -> "ThreeBrokers":
        install()
        try:
            with ThreadPoolExecutor() as threads:
                list(threads.map(Node.start, [self.controller, *self.brokers]))
            self.wait_until_whole()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for node in (*self.brokers, self.controller):
            node.kill()

    @property
    def limited_login(self) -> dict[str, object]:
        """The settings, for `sasl_address`, of a client that may do only what ACLs allow."""
        login = {"sasl_username": LIMITED_USER, "sasl_password": SASL_PASSWORD}
        return login | {
            "security_protocol": "SASL_SSL",
            "tls_ca_file": self.credentials.certificate,
        }

    def leader(self, topic: str, partition: int = 0) -> Node | None:
        layout = self._ask(lambda admin: describe_layout(admin, [topic]))
        return self._numbered(layout.topics[topic][partition].leader)

    def group_coordinator(self, group: str) -> Node:
        return self._coordinator(group, CoordinationType.GROUP)

    def transaction_coordinator(self, transactional_id: str) -> Node:
        return self._coordinator(transactional_id, CoordinationType.TRANSACTION)

    def restart_in_turn(self) -> None:
        for broker in self.brokers:
            broker.stop()
            broker.start()
            self.wait_until_whole()

    def wait_until_dropped(self, broker: Node) -> None:
        wait_until(
            lambda: broker.number not in self._ask(describe_layout).live_brokers, "a broker to go"
        )

    def wait_until_whole(self) -> None:
        """Until all three are in the cluster and every replica is in sync."""

        async def is_whole(admin) -> bool:
            return len((await admin.describe_cluster())["brokers"]) == 3 and all(
                len(partition["isr"]) == len(partition["replicas"]) and partition["leader"] >= 0
                for topic in await admin.describe_topics()
                for partition in topic["partitions"]
            )

        wait_until(lambda: self._ask(is_whole), "three brokers in sync", 300)

    def _coordinator(self, key: str, kind: CoordinationType) -> Node:
        return self._numbered(self._ask(lambda admin: admin.find_coordinator(key, kind)))

    def _numbered(self, number: int) -> Node | None:
        return next((broker for broker in self.brokers if broker.number == number), None)

    def _ask(self, question):
        async def ask() -> list | None:
            try:
                async with clients.admin(Config(broker=self.address)) as admin:
                    return [await question(admin)]
            except KafkaError:  # Such as a coordinator whose topic is still being created.
                return None

        return wait_until(lambda: asyncio.run(ask()), "an answer from the cluster")[0]
