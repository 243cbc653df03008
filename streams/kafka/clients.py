"""aiokafka clients, set up one way for every use."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from itertools import repeat
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.errors import KafkaError
from aiokafka.helpers import create_ssl_context
from aiokafka.producer.transaction_manager import TransactionState
from more_itertools import interleave_longest

from streams.config import Config
from streams.kafka.batches import Columns, Headers, bare, fill_batches
from streams.kafka.network import REFUSED_LOGIN, Network
from streams.kafka.tokens import Tokens
from trainrec_state.errors import TrainrecError, describe

# What an exchange with Kafka can raise. `can_retry` says which of these may pass.
TRANSIENT = (KafkaError, TimeoutError, ConnectionError)
_INCURABLE = (
    *REFUSED_LOGIN,
    errors.MessageSizeTooLargeError,
    errors.RecordListTooLargeError,
    errors.RecordTooLargeError,
    errors.InvalidTimestampError,
    errors.InvalidSessionTimeoutError,
    errors.InvalidTransactionTimeout,
    errors.InvalidTopicError,
    errors.InvalidGroupIdError,
    errors.InconsistentGroupProtocolError,
    errors.InvalidConfigurationError,
    errors.InvalidRequiredAcksError,
    errors.PolicyViolationError,
    errors.IncompatibleBrokerVersion,
    errors.UnsupportedVersionError,
    errors.UnsupportedForMessageFormatError,
    errors.UnsupportedCodecError,
)
# aiokafka retries some requests for ever, so each exchange with the broker has this deadline.
PATIENCE_SECONDS = 30
# A coordinator waits its own `request.timeout.ms`, 30 seconds or more, for a silent broker to take
# a commit's marker. The next transaction waits behind that, and connecting again would not help.
TRANSACTION_SECONDS = 60
# For a broker that is silent though the cluster counts it as alive. See network.py for the rest.
_REQUEST_SECONDS = 20
_CLOSE_SECONDS = 3
# Once records have lain unread this long, aiokafka fetches the other partitions alone. If those are
# quiet, the busy ones then wait for the whole of that long poll.
_UNREAD_SECONDS = 5
# Below the broker's default limit of about 1 MB for a batch.
MAX_BATCH_BYTES = 900_000

# aiokafka logs each retry. A command reports the outcome in one line; a service sets up logging.
logging.getLogger("aiokafka").addHandler(logging.NullHandler())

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


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """An idle transactional id expires, and is then claimed again. That is no error.

    Healthy brokers also answer "not enough replicas" while a transaction is still ending. A real
    shortage is reported by watching.py.
    """
    named = *(record.args or ()), *(record.exc_info or ())
    return not (errors.InvalidProducerIdMapping in named or errors.NotEnoughReplicasError in named)


logging.getLogger("aiokafka.producer.sender").addFilter(_is_worth_logging)


def has_leader(consumer: Any, partition: Any) -> bool:
    return consumer._client.cluster.leader_for_partition(partition) not in (None, -1)


async def committed(consumer: Any, partitions: list[Any]) -> Any:
    """The public call asks about one partition a request, and hides the metadata."""
    return await consumer._coordinator.fetch_committed_offsets(partitions)


def is_member(consumer: Any) -> bool:
    """Kafka checks the generation of a member's commit. Anyone may commit to an empty group."""
    return bool(consumer._coordinator.generation >= 0)


@contextmanager
def naming_failures(producer: Any) -> Iterator[None]:
    """Raise the first cause. A producer that has failed trips over its own assertions.

    When a transaction is denied one topic, aiokafka still sends to the others, which the broker
    refuses as `InvalidTxnState`. Either answer may come first.
    """
    try:
        yield
    except (KafkaError, AssertionError, errors.IllegalOperation) as error:
        sender, transaction = producer._sender.sender_task, producer._txn_manager
        if transaction.state is TransactionState.ABORTABLE_ERROR:
            raise transaction.wait_for_transaction_end().exception() from None
        if sender.done() and not sender.cancelled() and (failure := sender.exception()):
            cause = failure.__cause__
            raise (cause if isinstance(cause, KafkaError) else failure) from None
        if isinstance(error, KafkaError):
            raise
        raise errors.IllegalStateError(f"the producer cannot go on: {error}") from None


def can_retry(error: BaseException) -> bool:
    """Whether connecting again may cure it. A denied ACL counts, since it may be restored."""
    if isinstance(error, BaseExceptionGroup):
        return all(map(can_retry, error.exceptions))
    # aiokafka wraps what its background tasks raise in a plain KafkaError.
    if isinstance(error, _INCURABLE) or isinstance(error.__cause__, _INCURABLE):
        return False
    return isinstance(error, TRANSIENT)


def explain(error: BaseException) -> str:
    is_deadline = isinstance(error, TimeoutError) and not error.args
    return "a wait for the brokers ran out" if is_deadline else describe(error)


def connection(config: Config) -> dict[str, Any]:
    if config.broker is None:
        raise TrainrecError("no broker is set; give --broker HOST:PORT")
    options: dict[str, Any] = {
        "bootstrap_servers": config.broker.split(","),
        "client_id": "trainrec",
        "security_protocol": config.security_protocol,
        "request_timeout_ms": 1000 * _REQUEST_SECONDS,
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
    if config.sasl_mechanism == "OAUTHBEARER":
        options["sasl_mechanism"] = config.sasl_mechanism
        options["sasl_oauth_token_provider"] = Tokens(config)
    elif config.sasl_password is not None:
        options["sasl_mechanism"] = config.sasl_mechanism
        options["sasl_plain_username"] = config.sasl_username
        options["sasl_plain_password"] = config.sasl_password.get_secret_value()
    return options


@asynccontextmanager
async def _running(
    client: Any, options: dict[str, Any], stop: Callable[[], Awaitable[None]]
) -> AsyncIterator[Any]:
    network = Network.install(client, options)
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
            await _abandon(network)


async def _abandon(network: Any) -> None:
    """Cut a client off, so that it cannot act once the broker is back."""

    async def refuse(*_: object, **__: object) -> None:
        raise asyncio.CancelledError

    network.send = network.ready = refuse
    with suppress(Exception):
        await network.close()


def admin(config: Config) -> Any:
    options = connection(config)
    client = AIOKafkaAdminClient(**options)
    return _running(client, options, client.close)


def producer(config: Config, transactional_id: str | None = None) -> Any:
    """Starting one with a transactional id fences its last holder and settles their transaction."""
    options = connection(config)
    client = AIOKafkaProducer(
        **options,
        enable_idempotence=True,
        transactional_id=transactional_id,
        transaction_timeout_ms=1000 * TRANSACTION_SECONDS,
        max_batch_size=MAX_BATCH_BYTES,
    )
    return _running(client, options, client.stop)


@asynccontextmanager
async def consumer(
    config: Config, group: str | None = None, *, is_workers: bool = False
) -> AsyncIterator[Any]:
    """A worker's gives bare records, and must be asked for all that it has fetched."""
    session = int(1000 * config.session_timeout_seconds)
    options = connection(config)
    if group:  # A request to join is answered only when the rebalance ends.
        options["request_timeout_ms"] += session
    client = AIOKafkaConsumer(
        **options,
        group_id=group,
        key_deserializer=bare if is_workers else None,
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        fetch_max_wait_ms=200,
        session_timeout_ms=session,
        rebalance_timeout_ms=session,
        heartbeat_interval_ms=min(1000, session // 4),
        metadata_max_age_ms=30_000,
    )
    try:
        async with _running(client, options, client.stop):
            if is_workers:
                client._fetcher._prefetch_backoff = _UNREAD_SECONDS
            yield client
    except* errors.InvalidSessionTimeoutError:
        raise TrainrecError(
            f"the broker refuses session_timeout_seconds={config.session_timeout_seconds:g}; it "
            "must lie between the broker's group.min.session.timeout.ms, by default 6 seconds, "
            "and its group.max.session.timeout.ms"
        ) from None


async def send(
    client: Any,
    topic: str,
    partition: int,
    records: Iterable[Record],
    timestamp: int | None = None,
) -> int | None:
    """Send in whole batches and wait for the broker. Returns the offset after the last record."""
    columns = Columns([], [], [])
    for key, value, *headers in records:
        columns.keys.append(key)
        columns.values.append(value)
        columns.headers.append(list(*headers))
    to = TopicPartition(topic, partition)
    return (await send_columns(client, {to: columns}, timestamp)).get(to)


async def send_columns(
    client: Any,
    records: Mapping[Any, Columns],
    timestamp: int | None = None,
    seconds: float = PATIENCE_SECONDS,
) -> dict[Any, int]:
    """Returns the offset that each partition written to has reached."""
    # A partition's next batch waits until its last is sent. Taking turns, they share requests.
    turns = (zip(repeat(to), fill_batches(client, own, timestamp)) for to, own in records.items())
    deliveries, lasts = [], {}
    async with asyncio.timeout(seconds):
        with naming_failures(client):
            for to, batch in interleave_longest(*turns):
                deliveries.append(await client.send_batch(batch, to.topic, partition=to.partition))
                lasts[to] = deliveries[-1], batch.record_count()
            # A commit does not notice a failed send, so every one is awaited here.
            await asyncio.gather(*deliveries)
    return {to: last.result().offset + count for to, (last, count) in lasts.items()}
