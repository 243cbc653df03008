import asyncio
from types import SimpleNamespace

import msgspec

from streams.kafka import models
from streams.kafka.topics import MODELS
from streams.service.refreshing import Fit


def test_models_of_both_releases_assemble_and_the_earlier_release_finds_no_first_piece(monkeypatch):
    fit, sent = Fit(b"m" * 2_000_000, 7, 1.0), []

    async def send(producer, topic, partition, records):
        sent.extend(records)

    def assembled(values):
        records = [SimpleNamespace(value=value, offset=at) for at, value in enumerate(values)]
        return models.ModelAssembler().add(records)

    monkeypatch.setattr(models.clients, "send", send)
    asyncio.run(models.publish_model(None, {MODELS: "models"}, fit))
    assert [key for key, _ in sent] == [b"0", b"1", b"2"]
    assert [msgspec.msgpack.decode(value)["number"] for _, value in sent] == [1, 2, 3]
    assert assembled(value for _, value in sent) == (fit, 3)
    earlier = {"fitted_at": 1.0, "changes": 7, "number": 0, "count": 1, "data": b"m"}
    assert assembled([msgspec.msgpack.encode(earlier)]) == (Fit(b"m", 7, 1.0), 1)
