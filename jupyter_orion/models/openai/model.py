"""Calls a model through the `openai` client, and adapts to what its server refuses."""

import asyncio
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import aclosing, contextmanager
from dataclasses import replace
from typing import Any

import httpx2
import openai

from jupyter_orion import limits
from jupyter_orion.errors import ContextOverflow, ModelError, ModelUnavailable, ToolsRefused
from jupyter_orion.models.base import Message, Reply, StreamHandler, ToolSpec
from jupyter_orion.models.openai.chat import ChatCompletions
from jupyter_orion.models.openai.responses import Responses
from jupyter_orion.models.openai.wire import ErrorInStream, Format, Json
from jupyter_orion.models.prices import price_of
from jupyter_orion.models.providers import Endpoint, Provider
from jupyter_orion.models.streaming import DONE, payloads
from jupyter_orion.utils.redaction import redacted
from jupyter_orion.utils.text import sanitize_json, shorten

RETRIES = 2
_OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|maximum context|too many tokens|(prompt|input|request) is too (long|large)"
    r"|exceeds? the (available context|maximum number of tokens)|reduce the length",
    re.IGNORECASE,
)
_NO_TOOLS = re.compile(
    r"tool.call.parser|support\w* (tools|tool.use|tool.call|function.call)|tools?\b.* (not supported|requires --)",
    re.I,
)
_OPTIONAL_FIELDS = ("stream_options", "include", "temperature")


class OpenAIModel:
    """A `Model` behind an OpenAI-compatible API.

    It retries broken streams, and stops sending optional fields or images once the server has rejected them.
    """

    def __init__(self, endpoint: Endpoint, timeout: float, secrets: Sequence[str], *, send_images: bool) -> None:
        provider = endpoint.provider
        self.name = endpoint.name
        self._endpoint = endpoint
        self._secrets = secrets
        self._timeout = timeout
        self._format: Format = Responses() if provider.uses_responses else ChatCompletions()
        self._client = openai.AsyncOpenAI(
            base_url=provider.base_url,
            # Given no key, the client would send OpenAI's to this provider.
            api_key=provider.key or "none",
            timeout=httpx2.Timeout(timeout, connect=10),
            max_retries=RETRIES,
        )
        self._refused: set[str] = set() if send_images else {"images"}
        self._why_no_tools = ""

    async def reply(
        self,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec],
        handler: StreamHandler,
        *,
        temperature: float | None = None,
    ) -> Reply:
        breaks = 0
        while True:
            if tools and self._why_no_tools:
                raise ToolsRefused(self._why_no_tools)
            body = self._body(messages, tools, temperature=temperature)
            try:
                return await self._stream(body, handler)
            except openai.APIStatusError as error:
                said = self._said(error.body or error.message)
                if not self._adapt(error.status_code, said, body, messages):
                    raise self._explained(error.status_code, said) from None
            except ErrorInStream as error:
                raise self._explained(None, self._said(error.args[0])) from None
            except openai.APIConnectionError as error:
                address = self._endpoint.provider.public_url
                raise ModelUnavailable(f"{self.name} cannot be reached at {address}: {error.message}") from None
            except (httpx2.RequestError, TimeoutError) as error:
                breaks += 1
                if breaks > RETRIES:
                    raise ModelError(f"The reply of {self.name} broke off {breaks} times: {error!r}") from None
                await asyncio.sleep(0.25 * breaks)

    async def list_models(self) -> list[str]:
        options: Any = {"headers": _foreign_headers(self._endpoint.provider), "timeout": 20, "max_retries": 0}
        try:
            listed: Any = await self._client.get("/models", cast_to=object, options=options)
            return sorted(str(model["id"]).removeprefix("models/") for model in listed["data"])
        except (openai.APIError, LookupError, TypeError) as error:
            said = self._said(getattr(error, "body", None) or str(error))
            raise ModelError(f"{self._endpoint.provider.public_url} gave no list of models: {said}") from None

    def price(self, reply: Reply) -> float | None:
        return price_of(self._endpoint, reply)

    async def close(self) -> None:
        await self._client.close()

    def _body(self, messages: Sequence[Message], tools: Sequence[ToolSpec], *, temperature: float | None) -> Json:
        sendable = redacted([self._sendable(message) for message in messages], self._secrets)
        specs = [ToolSpec(**redacted(vars(tool), self._secrets)) for tool in tools]
        request = self._format.request(sendable, specs)
        if temperature is not None:
            request["temperature"] = temperature
        allowed = {key: value for key, value in request.items() if key not in self._refused}
        return {"model": self._endpoint.model_id, "stream": True, **allowed}

    def _sendable(self, message: Message) -> Message:
        if message.images and "images" in self._refused:
            message = message.model_copy(update={"images": []})
        if message.model and message.model != self.name:
            calls = [call.model_copy(update={"echo": {}}) for call in message.calls]
            message = message.model_copy(update={"echo": {}, "calls": calls})
        return message

    async def _stream(self, body: Json, handler: StreamHandler) -> Reply:
        # Plain JSON both ways: the client's typed layer is slow, and strict where servers are not.
        options: Any = {"headers": {"Content-Type": "application/json", **_foreign_headers(self._endpoint.provider)}}
        response = await self._client.post(
            self._format.path, cast_to=httpx2.Response, content=json.dumps(body).encode(), options=options, stream=True
        )
        reader = self._format.reader()
        handler.reset_stream()
        size = 0
        async with aclosing(response):
            async for data in payloads(response, self._timeout):
                if data == DONE:
                    reader.finished = True
                    continue
                with _in_openai_format(data):
                    chunk = json.loads(data)
                    if chunk.get("error") or chunk.get("object") == "error":
                        raise ErrorInStream(chunk)
                    text = reader.read(chunk)
                if (size := size + len(data)) > limits.REPLY_BYTES:
                    raise ErrorInStream(f"Its reply does not end: it has passed {limits.REPLY_BYTES:,} bytes.")
                if text:
                    handler.text_added(sanitize_json(text, self._secrets))
        if not reader.finished:
            raise httpx2.ReadError("the stream ended early")
        with _in_openai_format("a field has the wrong type"):
            reply = reader.reply(self.name)
            return replace(reply, message=Message(**sanitize_json(reply.message.model_dump(), self._secrets)))

    def _adapt(self, status: int, said: str, body: Json, messages: Sequence[Message]) -> bool:
        """Stop sending one feature that the server's error may be about. Returns False if there is none to drop."""
        if status not in (400, 404, 415, 422, 500, 501) or _OVERFLOW.search(said):
            return False
        if field := next((name for name in _OPTIONAL_FIELDS if name in body and name in said.lower()), None):
            self._refused.add(field)
        elif "tools" in body and _NO_TOOLS.search(said):
            self._why_no_tools = f"Its server said: {said}"
        elif (
            "images" not in self._refused
            and any(message.images for message in messages)
            and (status in (400, 415, 422) or re.search("image|vision|modal", said, re.IGNORECASE))
        ):
            self._refused.add("images")
        else:
            return False
        return True

    def _explained(self, status: int | None, said: str) -> ModelError:
        text = f"{self.name} answered with an error{f' (HTTP {status})' if status else ''}: {said}"
        if status == 413 or _OVERFLOW.search(said):
            return ContextOverflow(text)
        if status == 401 and (variable := self._endpoint.provider.key_variable):
            text += f" Check {variable}."
        is_about_model = status in (401, 403, 404) or (status in (400, 422) and "model" in said.lower())
        return ModelUnavailable(text) if is_about_model else ModelError(text)

    def _said(self, error: object) -> str:
        while isinstance(error, dict) and (inner := error.get("error") or error.get("message")):
            error = inner
        return shorten(sanitize_json(error if isinstance(error, str) else json.dumps(error), self._secrets), 600)


@contextmanager
def _in_openai_format(detail: str) -> Iterator[None]:
    try:
        yield
    except ValueError, LookupError, AttributeError, TypeError, RecursionError:
        raise ErrorInStream(f"Its answer is not in the OpenAI format: {detail}") from None


def _foreign_headers(provider: Provider) -> dict[str, openai.Omit]:
    """Return the headers to omit, so that values from the OPENAI_* variables are not sent to other providers."""
    if provider.name == "openai":
        return {}
    custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
    return {name: openai.Omit() for name in ("OpenAI-Organization", "OpenAI-Project", *custom) if name}
