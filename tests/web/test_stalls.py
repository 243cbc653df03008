"""Uploads that stall are timed out, and hold nobody else up."""

import asyncio

import pytest

from streams.config import Config
from streams.embedded.service import EmbeddedService
from streams.web import inputs, server

POST = b"POST /xapi/statements HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000\r\n"
JSON = POST + b"Content-Type: application/json\r\n\r\n"
MULTIPART = POST + b"Content-Type: multipart/mixed; boundary=b\r\n\r\n"
TIMED_OUT = b"HTTP/1.1 408 Request Timeout\r\n"


@pytest.fixture
def first_lines(open_engine, monkeypatch):
    """What the server first says on each of several connections; nothing if it hangs up."""
    for module in (inputs, server):
        monkeypatch.setattr(module, "MAX_SILENT_SECONDS", 0.2)

    async def upload(port, start, trickle):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(start)
        line = asyncio.create_task(reader.readline())
        while not (await asyncio.wait([line], timeout=0.05))[0]:
            writer.write(trickle)
        writer.close()
        return b"" if line.exception() else line.result()

    async def uploads(count, start, trickle):
        runner = await server.start_web(EmbeddedService(open_engine(), Config(port=0), None))
        try:
            port = runner.addresses[0][1]
            everyone = asyncio.gather(*(upload(port, start, trickle) for _ in range(count)))
            return set(await asyncio.wait_for(everyone, 60))
        finally:
            await runner.cleanup()

    return lambda count, start, trickle=b"": asyncio.run(uploads(count, start, trickle))


@pytest.mark.parametrize("start", [b"", POST])
def test_a_connection_that_stalls_in_its_headers_is_closed(first_lines, start):
    assert first_lines(300, start) == {b""}


@pytest.mark.parametrize("start", [JSON + b"[", MULTIPART, MULTIPART + b"--b\r\n\r\n["])
def test_a_body_that_stalls_is_refused(first_lines, start):
    assert first_lines(300, start) == {TIMED_OUT}


def test_a_trickle_does_not_keep_a_request_open(first_lines):
    assert first_lines(1, POST + b"X-Slow: ", b"a") == {b""}
    assert first_lines(1, JSON, b" ") == {TIMED_OUT}
