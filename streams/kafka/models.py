"""Models on a compacted topic, cut into pieces that fit a Kafka record."""

import logging
from collections.abc import Iterable
from typing import Any

import msgspec

from streams.kafka import clients
from streams.kafka.topics import MODELS, Topics
from streams.service.refreshing import Fit

log = logging.getLogger(__name__)
_PIECE_BYTES = 800_000
# A worker of 0.1.0 waits for a piece 0, so in a rolling upgrade it never meets model format 2.
_FIRST = 1


class _Piece(msgspec.Struct):
    fitted_at: float
    changes: int
    number: int
    count: int
    data: bytes
    first: int = 0


async def publish_model(producer: Any, topics: Topics, fit: Fit) -> None:
    starts = range(0, len(fit.model), _PIECE_BYTES)
    for number, start in enumerate(starts):
        data = fit.model[start : start + _PIECE_BYTES]
        piece = _Piece(fit.fitted_at, fit.changes, _FIRST + number, len(starts), data, _FIRST)
        await clients.send(
            producer, topics[MODELS], 0, [(b"%d" % number, msgspec.msgpack.encode(piece))]
        )


class ModelAssembler:
    def __init__(self) -> None:
        self._pieces: dict[int, _Piece] = {}

    def add(self, records: Iterable[Any]) -> tuple[Fit, int] | None:
        """The last model that these records complete, and the offset after it."""
        complete = None
        for record in records:
            try:
                last = msgspec.msgpack.decode(record.value or b"", type=_Piece)
            except msgspec.DecodeError:
                log.error("%s@%d is no part of a model; passed over", MODELS, record.offset)
                continue
            self._pieces[last.number - last.first] = last
            pieces = [self._pieces.get(number) for number in range(last.count)]
            own = [piece.data for piece in pieces if piece and piece.fitted_at == last.fitted_at]
            if len(own) == last.count:
                complete = Fit(b"".join(own), last.changes, last.fitted_at), record.offset + 1
                self._pieces = {}
        return complete
