"""aiokafka clients, set up one way for every use."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.errors import KafkaError
from aiokafka.helpers import create_ssl_context

from streams.config import Config
from trainrec_state.errors import TrainrecError

# What may pass if we connect again. Anything else is a fault in the settings, the disk or the code.
TRANSIENT = (KafkaError, TimeoutError, ConnectionError)
# aiokafka retries some requests for ever, so each exchange with the broker has this deadline.
PATIENCE_SECONDS = 30
_CLOSE_SECONDS = 3
# Below the broker's default limit of about 1 MB for a batch.
MAX_BATCH_BYTES = 900_000

# aiokafka logs each retry. A command reports the outcome in one line; a service sets up logging.
logging.getLogger("aiokafka").addHandler(logging.NullHandler())

Headers = Sequence[tuple[str, bytes]]
Record = tuple[bytes | None, bytes | None] | tuple[bytes | None, bytes | None, Headers]


def _survive_empty_control_batches() -> None:
    """Compaction can empty a transaction marker (KAFKA-7467), which aiokafka 0.14 cannot parse."""
    parse = PartitionRecords._contains_abort_marker

    def contains_abort_marker(records: Any, batch: Any) -> bool:
        try:
            return bool(parse(records, batch))
        except KafkaError:
            return False

    PartitionRecords._contains_abort_marker = contains_abort_marker


_survive_empty_control_batches()


def connection(config: Config) -> dict[str, Any]:
    if config.broker is None:
        raise TrainrecError("no broker is set; give --broker HOST:PORT")
    options: dict[str, Any] = {
        "bootstrap_servers": config.broker.split(","),
        "client_id": "trainrec",
        "security_protocol": config.security_protocol,
        "request_timeout_ms": int(1000 * (20 + config.session_timeout_seconds)),
    }
    if "SSL" in config.security_protocol:
        password = config.tls_key_password
        try:
            options["ssl_context"] = create_ssl_context(
                cafile=config.tls_ca_file,
                certfile=config.tls_cert_file,
                keyfile=config.tls_key_file,
                password=password.get_secret_value() if password else None,
            )
        except ssl.SSLError as error:
            raise TrainrecError(f"cannot load the files of the tls_ settings: {error}") from None
    if config.sasl_password is not None:
        options["sasl_mechanism"] = config.sasl_mechanism
        options["sasl_plain_username"] = config.sasl_username
        options["sasl_plain_password"] = config.sasl_password.get_secret_value()
    return options


@asynccontextmanager
async def _running(client: Any, stop: Callable[[], Awaitable[None]]) -> AsyncIterator[Any]:
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            await client.start()
        yield client
    finally:
        # A client whose broker is gone, or that was fenced, would wait or raise on closing.
        closing = asyncio.ensure_future(stop())
        closing.add_done_callback(lambda done: done.cancelled() or done.exception())
        await asyncio.wait([closing], timeout=_CLOSE_SECONDS)
        if not closing.done():
            await _abandon(client)


async def _abandon(client: Any) -> None:
    """Cut a client off, so that it cannot act once the broker is back."""
    network = getattr(client, "client", None) or client._client

    async def refuse(*_: object, **__: object) -> None:
        raise asyncio.CancelledError

    network.send = network.ready = refuse
    with suppress(Exception):
        await network.close()


def admin(config: Config) -> Any:
    client = AIOKafkaAdminClient(**connection(config))
    return _running(client, client.close)


def producer(config: Config, transactional_id: str | None = None) -> Any:
    """Starting one with a transactional id fences its last holder and settles their transaction."""
    client = AIOKafkaProducer(
        **connection(config),
        enable_idempotence=True,
        transactional_id=transactional_id,
        transaction_timeout_ms=2000 * PATIENCE_SECONDS,
        max_batch_size=MAX_BATCH_BYTES,
    )
    return _running(client, client.stop)


def consumer(config: Config, group: str | None = None) -> Any:
    session = int(1000 * config.session_timeout_seconds)
    client = AIOKafkaConsumer(
        **connection(config),
        group_id=group,
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        fetch_max_wait_ms=200,
        session_timeout_ms=session,
        rebalance_timeout_ms=session,
        heartbeat_interval_ms=min(1000, session // 4),
        metadata_max_age_ms=30_000,
    )
    return _running(client, client.stop)


async def send(
    client: Any, topic: str, partition: int, records: Iterable[Record], timestamp: int | None = None
) -> int | None:
    """Send in whole batches and wait for the broker. Returns the offset after the last record."""
    batches = [client.create_batch()]
    append = batches[0].append
    for record in records:
        key, value = record[0], record[1]
        headers = list(record[2]) if len(record) == 3 else []
        if append(timestamp=timestamp, key=key, value=value, headers=headers) is None:
            batches.append(client.create_batch())
            append = batches[-1].append
            append(timestamp=timestamp, key=key, value=value, headers=headers)
    if not batches[0].record_count():
        return None
    deliveries = []
    async with asyncio.timeout(PATIENCE_SECONDS):
        for batch in batches:
            batch.close()
            deliveries.append(await client.send_batch(batch, topic, partition=partition))
        # A commit does not notice a failed send, so every one is awaited here.
        last = (await asyncio.gather(*deliveries))[-1]
    return int(last.offset + batches[-1].record_count())
