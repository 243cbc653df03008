"""aiokafka's connections, changed so that one silent broker holds up only its own requests.

aiokafka 0.14 asks brokers one after another, opens connections under one lock, and waits for the
request timeout even when the cluster has given up on a broker. A shorter timeout is no cure, since
a rebalance takes as long. Here a slow answer prompts a look at the metadata, and a broker that the
cluster has dropped is dropped too.
"""

import asyncio
import random
import ssl
from collections.abc import Callable, Coroutine, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any, TypeVar

from aiokafka import errors
from aiokafka.client import AIOKafkaClient, ConnectionGroup
from aiokafka.conn import AIOKafkaConnection, CloseReason, OAuthAuthenticator
from aiokafka.protocol.commit import OffsetFetchRequest
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.protocol.offset import OffsetRequest
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.protocol.transaction import AddPartitionsToTxnRequest

Answer = TypeVar("Answer")
_ASK_ANOTHER_SECONDS = 0.5
_SLOW_SECONDS = 1.0
# The last transaction's markers take a millisecond or two. aiokafka would wait 20 or 100.
_TRANSACTION_ENDING_SECONDS = 0.001, 0.002, 0.004, 0.008
_UNREACHED = (OSError, errors.KafkaError)
# A broker checks a write with the transaction's coordinator, and waits 30 seconds for a silent one.
_CHECKED_ELSEWHERE = ProduceRequest.API_KEY
# A connection answers in order, so on the usual one a question would wait out a long poll.
_BESIDE_FETCHES = 2
REFUSED_LOGIN = (
    errors.AuthenticationFailedError,
    errors.SaslAuthenticationFailed,
    errors.UnsupportedSaslMechanismError,
    errors.IllegalSaslStateError,
)


class Network(AIOKafkaClient):  # type: ignore[misc]
    # Each broker has its own task in `_connecting` instead.
    _get_conn_lock = nullcontext()
    _connecting: dict[tuple[int, int], "asyncio.Task[Any]"]
    _login: dict[str, Any]
    _answered_last: int | None = None
    _sync_task: "asyncio.Task[None] | None"

    @classmethod
    def install(cls, client: Any, options: dict[str, Any]) -> "Network":
        """aiokafka's clients build their own network, so its class is changed in place."""
        network: Network = getattr(client, "client", None) or client._client
        network.__class__ = cls
        network._connecting = {}
        network._login = {key: options[key] for key in options.keys() - {"bootstrap_servers"}}
        return network

    async def bootstrap(self) -> None:
        try:
            metadata = await _first_answer(
                partial(self._greet, host, port) for host, port, _ in self.hosts
            )
        except ExceptionGroup as failures:
            raise _why_unreached(failures.exceptions) from None
        self.cluster.update_metadata(metadata)
        self._sync_task = asyncio.create_task(self._md_synchronizer())
        if len(metadata.brokers) > 1:
            await self._metadata_update(self.cluster, [], every_topic=False)

    def get_random_node(self) -> Any:
        if self.cluster.broker_metadata(self._answered_last):
            return self._answered_last
        return super().get_random_node()

    async def send(self, node_id: int, request: Any, *, group: int = 0) -> Any:
        if isinstance(request, OffsetRequest):
            group = _BESIDE_FETCHES
        try:
            with self._refreshing_if_slow():
                response = await super().send(node_id, request, group=group)
                for seconds in _TRANSACTION_ENDING_SECONDS:
                    if not _meets_ending_transaction(request, response):
                        break
                    await asyncio.sleep(seconds)
                    response = await super().send(node_id, request, group=group)
        except errors.KafkaConnectionError as error:
            # A producer looks for a new coordinator after this error, but gives up after that one.
            raise errors.NodeNotReadyError(*error.args) from error
        if isinstance(request, OffsetFetchRequest) and getattr(response, "error_code", None):
            # aiokafka would read a coordinator that is moving as "nothing has been committed".
            raise errors.for_code(response.error_code)()
        return response

    async def close(self) -> None:
        for connecting in self._connecting.values():
            connecting.cancel()
        # TLS would wait 30 seconds for a silent broker to say goodbye.
        await asyncio.wait([asyncio.create_task(super().close())], timeout=_SLOW_SECONDS)

    async def _greet(self, host: str, port: int) -> Any:
        connection = _FirstConnection(host, port, **self._login)
        try:
            await connection.connect()
            metadata = await connection.send(MetadataRequest([]))
        except TimeoutError:
            raise TimeoutError(f"{host}:{port} did not answer") from None
        finally:
            connection.close()
        if not metadata.brokers:
            raise errors.BrokerNotAvailableError(f"{host}:{port} is still starting")
        return metadata

    async def _get_conn(self, node_id: int, *, group: int = ConnectionGroup.DEFAULT) -> Any:
        place = node_id, group
        if (connection := self._conns.get(place)) and connection.connected():
            return connection
        connecting = self._connecting.get(place)
        if connecting is None or connecting.done():
            connecting = asyncio.create_task(super()._get_conn(node_id, group=group))
            self._connecting[place] = connecting
        with self._refreshing_if_slow():
            await asyncio.wait([connecting])
        return None if connecting.cancelled() else connecting.result()

    async def _metadata_update(
        self, cluster: Any, topics: Iterable[str] | None, *, every_topic: bool = True
    ) -> bool:
        # A deleted topic must not come back with the broker's own settings because we asked.
        names = list(topics or ()) or (None if every_topic else [])
        request = MetadataRequest(names, allow_auto_topic_creation=False)

        async def ask(node_id: int) -> tuple[int, Any]:
            metadata = await self.send(node_id, request)
            if not metadata.brokers:
                raise errors.BrokerNotAvailableError
            return node_id, metadata

        nodes = [broker.nodeId for broker in self.cluster.brokers()]
        random.shuffle(nodes)
        try:
            self._answered_last, metadata = await _first_answer(partial(ask, n) for n in nodes)
        except ExceptionGroup:
            cluster.failed_update(None)
            await asyncio.sleep(self._retry_backoff)
            return False
        cluster.update_metadata(metadata)
        live = {node_id for node_id, *_ in metadata.brokers}
        self._keep_only(live)
        if not live.issuperset(nodes):
            self._send_writes_again()
        return True

    def _keep_only(self, live: set[int]) -> None:
        """Requests to any other broker fail now, and aiokafka sends them to its successor."""
        for (node_id, _), connecting in self._connecting.items():
            if node_id not in live:
                connecting.cancel()
        for (node_id, _), connection in self._conns.items():
            if node_id not in live:
                connection.close(reason=CloseReason.SHUTDOWN)

    def _send_writes_again(self) -> None:
        """A live broker may be holding them for the one that has gone. A repeat does no harm."""
        for connection in self._conns.values():
            asked = (request for _, request, _ in connection._requests if request)
            if any(request.API_KEY == _CHECKED_ELSEWHERE for request in asked):
                connection.close(reason=CloseReason.SHUTDOWN)

    @contextmanager
    def _refreshing_if_slow(self) -> Iterator[None]:
        timer: asyncio.TimerHandle

        def refresh() -> None:
            nonlocal timer
            self.force_metadata_update()
            timer = self._loop.call_later(_SLOW_SECONDS, refresh)

        timer = self._loop.call_later(_SLOW_SECONDS, refresh)
        try:
            yield
        finally:
            timer.cancel()


class _TokenLogin(OAuthAuthenticator):  # type: ignore[misc]
    async def step(self, payload: bytes | None) -> Any:
        if payload:  # A refusal (RFC 7628, 3.2.2), which aiokafka takes for a welcome.
            reason = payload.decode(errors="replace")
            raise errors.SaslAuthenticationFailed(f"the broker refused the token: {reason}")
        return await super().step(payload)


class _FirstConnection(AIOKafkaConnection):  # type: ignore[misc]
    def authenticator_oauth(self) -> Any:
        return _TokenLogin(sasl_oauth_token_provider=self._sasl_oauth_token_provider)


def _meets_ending_transaction(request: Any, response: Any) -> bool:
    return isinstance(request, AddPartitionsToTxnRequest) and any(
        code == errors.ConcurrentTransactions.errno
        for _, partitions in response.errors
        for _, code in partitions
    )


async def _first_answer(questions: Iterable[Callable[[], Coroutine[Any, Any, Answer]]]) -> Answer:
    """Ask the next as soon as one fails or is slow. Raises the group of failures if all do."""
    waiting = list(questions)
    asked: set[asyncio.Task[Answer]] = set()
    failures: list[Exception] = []
    try:
        while waiting or asked:
            if waiting:
                asked.add(asyncio.create_task(waiting.pop(0)()))
            patience = _ASK_ANOTHER_SECONDS if waiting else None
            done, _ = await asyncio.wait(asked, timeout=patience, return_when="FIRST_COMPLETED")
            for task in done:
                asked.remove(task)
                try:
                    return task.result()
                except _UNREACHED as error:
                    failures.append(error)
    finally:
        for task in asked:
            task.cancel()
            task.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
    raise ExceptionGroup("no broker answered", failures)


def _why_unreached(failures: Iterable[Exception]) -> Any:
    reasons = []
    for error in failures:
        if isinstance(error, REFUSED_LOGIN):
            return error
        if isinstance(error, ssl.SSLCertVerificationError):
            return errors.AuthenticationFailedError(
                f"the broker's certificate is not trusted ({error.verify_message}); see tls_ca_file"
            )
        reasons.append(str(error).removeprefix("KafkaConnectionError: ") or type(error).__name__)
    return errors.KafkaConnectionError(f"no broker answered: {'; '.join(dict.fromkeys(reasons))}")
