"""The payloads of a model's response, whether it streams or not."""

import asyncio
from collections.abc import AsyncIterator

import httpx2

from jupyter_orion.models.wire import ErrorInStream

DONE = "[DONE]"
_DRAIN_SECONDS = 0.25


async def payloads(response: httpx2.Response, timeout: float) -> AsyncIterator[str]:
    """Yield the JSON payloads of a response.

    Raises TimeoutError if none comes for `timeout` seconds. Keep-alive messages do not count.
    """
    if not response.headers.get("content-type", "").lower().startswith("text/event-stream"):
        async with asyncio.timeout(timeout):
            await response.aread()
        yield response.text.strip() or "{}"
        yield DONE
        return
    events, is_done = _events(response), False
    while True:
        try:
            # Reading to the end lets the connection be used again, but some servers never close the stream.
            async with asyncio.timeout(_DRAIN_SECONDS if is_done else timeout):
                data = await anext(events, None)
        except TimeoutError:
            if is_done:
                return
            raise
        if data is None:
            return
        is_done = is_done or data == DONE
        yield data


async def _events(response: httpx2.Response) -> AsyncIterator[str]:
    """Parse server-sent events and yield their data.

    A standard parser would drop the `error` field that llama.cpp sends, so half a reply would look complete.
    """
    fields: dict[bytes, bytes] = {}
    async for line in _lines(response):
        if line:
            name, _, value = line.partition(b":")
            fields[name] = fields.get(name, b"") + value if name else b""
            continue
        data = (fields.get(b"error") or fields.get(b"data", b"")).decode(errors="replace").strip()
        if b"error" in fields or fields.get(b"event", b"").strip() == b"error":
            raise ErrorInStream(data)
        if data == DONE or data.startswith("{"):
            yield data
        fields = {}


async def _lines(response: httpx2.Response) -> AsyncIterator[bytes]:
    unfinished: list[bytes] = []
    async for received in response.aiter_bytes():
        *ends, rest = received.split(b"\n")
        for end in ends:
            yield b"".join([*unfinished, end]).rstrip(b"\r")
            unfinished = []
        unfinished.append(rest)
    yield b"".join(unfinished).rstrip(b"\r")
    yield b""
