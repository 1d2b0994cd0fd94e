"""Calls a model through its provider's SDK, tries again where that helps, and adapts to what its server refuses."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import aclosing, contextmanager
from dataclasses import replace
from itertools import count
from typing import Any

import httpx2

from jupyter_orion import limits
from jupyter_orion.errors import ModelError, ModelUnavailable, ToolsRefused
from jupyter_orion.models.base import Message, Reply, ReplyOptions, StreamHandler, ToolSpec
from jupyter_orion.models.failures import OVERFLOW, explained, path_hint, said_in, wait_before_retry, why_unreachable
from jupyter_orion.models.openai.chat import ChatCompletions
from jupyter_orion.models.openai.responses import Responses
from jupyter_orion.models.portable import portable_tool, with_own_arguments, with_portable_arguments
from jupyter_orion.models.prices import price_of
from jupyter_orion.models.providers import Endpoint
from jupyter_orion.models.streaming import DONE, payloads
from jupyter_orion.models.wire import Api, ErrorInStream, Json, UnusableReply
from jupyter_orion.settings import OrionSettings
from jupyter_orion.utils.redaction import redacted
from jupyter_orion.utils.text import sanitize_json, shorten

_NO_TOOLS = re.compile(
    r"tool.call.parser|support\w* (tools|tool.use|tool.call|function.call)|tools?\b.* (not supported|requires --)",
    re.I,
)
_NO_IMAGES = re.compile(r"vision|modal|support.*image|image.*support", re.I)
_BAD_IMAGE = re.compile(r"unsupported image|format|size|large|decod|pars|corrupt", re.I)
_NO_EFFORT = re.compile(r"effort|adaptive|not support (thinking|reasoning)", re.I)
_MOST_TOKENS = re.compile(r"max_tokens: \d+ > (\d+)")
_OPTIONAL_FIELDS = ("stream_options", "include", "temperature")
_LISTING_SECONDS = 20
_MOST_PAGES = 50
_PROBE_SECONDS = 5
_HOSTED = ("azure", "google", "openrouter")


class ApiModel:
    """A `Model` behind a provider's HTTP API."""

    def __init__(self, endpoint: Endpoint, api: Api, settings: OrionSettings, secrets: Sequence[str]) -> None:
        self.name = endpoint.name
        self._endpoint = endpoint
        self._api = api
        self._secrets = secrets
        self._timeout = settings.model_timeout
        self._sends_images = settings.send_images
        self._effort = settings.reasoning_effort
        self._most_tokens = settings.max_reply_tokens
        self._refused: set[str] = set()
        self._refused_efforts: dict[str, str] = {}
        self._may_be_ollama = isinstance(api.format, ChatCompletions) and endpoint.provider.name not in _HOSTED
        self._why_no_tools = ""
        self._why_no_images = ""

    async def reply(
        self,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec],
        handler: StreamHandler,
        options: ReplyOptions = ReplyOptions(),
    ) -> Reply:
        has_images = self._sends_images and any(message.images for message in messages)
        why_no_images, has_echo, failures = self._why_no_images, True, count(1)
        options, notices = replace(options, reasoning_effort=options.reasoning_effort or self._effort), []
        while True:
            if tools and self._why_no_tools:
                raise ToolsRefused(self._why_no_tools)
            sendable = [self._sendable(one, has_images and not why_no_images, has_echo) for one in messages]
            if why := self._refused_efforts.get(options.reasoning_effort):
                notices.append(f"{self.name} was given no reasoning effort. Its server said: {why}")
                options = replace(options, reasoning_effort="")
            wire, body = self._api.format, self._body(sendable, tools, options)
            try:
                reply = await self._stream(body, handler)
                break
            except self._api.sdk.APIStatusError as error:
                status, said = error.status_code, said_in(error.body or error.message, self._secrets)
                failure, headers = explained(self._endpoint, status, said), error.response.headers
            except ErrorInStream as error:
                status, said, headers = None, said_in(error.args[0], self._secrets), {}
                failure = explained(self._endpoint, None, said)
            except UnusableReply as error:
                raise explained(self._endpoint, None, said_in(str(error), self._secrets)) from None
            except self._api.sdk.APIConnectionError as error:
                status, said, headers, failure = None, "", {}, self._unreachable(error)
            except (httpx2.RequestError, TimeoutError) as error:
                status, said, headers = None, "", {}
                failure = ModelError(f"The reply of {self.name} broke off each time: {error!r}")
            is_refusal = status in (400, 404, 415, 422, 500, 501) and not OVERFLOW.search(said)
            # Another call may have changed the format while this one was under way.
            if is_refusal and (wire is not self._api.format or self._adapt(said, body)):
                continue
            if is_refusal and options.reasoning_effort and _NO_EFFORT.search(said):
                self._refused_efforts[options.reasoning_effort] = said
            elif is_refusal and has_echo and re.search("signature|thinking|reasoning", said):
                has_echo = False  # Blanking a secret in it, for one, breaks its signature.
            elif is_refusal and has_images and not why_no_images and _may_be_about_images(status, said):
                why_no_images = said
            elif not options.retries or (seconds := wait_before_retry(next(failures), status, said, headers)) is None:
                raise failure
            else:
                handler.step(f"Retry in {seconds:g} s: {shorten(said, 80) or 'no reply'}")
                await asyncio.sleep(seconds)
                handler.step("Thinking")
        # Any other refusal may have been about this one image, so the next request has its images again.
        self._why_no_images = (
            why_no_images if _NO_IMAGES.search(why_no_images) and not _BAD_IMAGE.search(why_no_images) else ""
        )
        if has_images and why_no_images:
            notices.append(f"{self.name} was not shown the images. Its server said: {why_no_images}")
        return replace(reply, message=with_own_arguments(reply.message, tools), notices=notices)

    async def list_models(self) -> list[str]:
        provider, sdk = self._endpoint.provider, self._api.sdk
        if not self._api.models_path:
            raise ModelError(f"{provider.name} does not list its models. Type the id that its console shows.")
        try:
            return sorted([str(model["id"]).removeprefix("models/") async for model in self._listed_models()])
        except sdk.APIConnectionError as error:
            raise self._unreachable(error) from None
        except sdk.APIStatusError as error:
            said = f"HTTP {error.status_code}, {said_in(error.body or error.message, self._secrets)}"
            why = said + path_hint(provider, error.status_code)
        except ValueError, LookupError, TypeError:
            why = "it answered with a web page or other data. Give the API's address, which often ends in /v1."
        raise ModelError(f"{provider.public_url} gave no list of models: {why}")

    async def context_length(self) -> int | None:
        """Ollama is known by its answer, as it may be set up under any provider's name."""
        if not self._may_be_ollama:
            return None
        address = f"{self._endpoint.provider.base_url.rstrip('/').removesuffix('/v1')}/api/ps"
        names = {self._endpoint.model_id.lower() + tag for tag in ("", ":latest")}
        try:
            options = self._request_options(_PROBE_SECONDS)
            loaded = (await self._api.client.get(address, cast_to=httpx2.Response, options=options)).json()["models"]
            return next((int(one["context_length"]) or None for one in loaded if one["name"].lower() in names), None)
        except self._api.sdk.APIError as error:
            is_down = isinstance(error, self._api.sdk.APIConnectionError) and not isinstance(
                error, self._api.sdk.APITimeoutError
            )
            self._may_be_ollama = is_down or self._endpoint.provider.name == "ollama"
        except ValueError, LookupError, TypeError, AttributeError, ModelError:
            self._may_be_ollama = False
        return None

    def price(self, reply: Reply) -> float | None:
        return price_of(self._endpoint, reply)

    async def close(self) -> None:
        await self._api.client.close()

    async def _listed_models(self) -> AsyncIterator[Json]:
        options = self._request_options(_LISTING_SECONDS)
        for _ in range(_MOST_PAGES):
            page = (await self._api.client.get(self._api.models_path, cast_to=httpx2.Response, options=options)).json()
            for model in page["data"]:
                yield model
            if not page.get("has_more"):
                return
            options["params"] = {"after_id": page["last_id"]}

    def _body(self, messages: list[Message], tools: Sequence[ToolSpec], options: ReplyOptions) -> Json:
        specs = [ToolSpec(**redacted(vars(portable_tool(tool)), self._secrets)) for tool in tools]
        options = replace(options, max_tokens=min(filter(None, (options.max_tokens, self._most_tokens)), default=0))
        request = self._api.format.request(redacted(messages, self._secrets), specs, options)
        if options.temperature is not None:
            request["temperature"] = options.temperature
        if "max_tokens" in request.keys() & self._refused:
            request["max_completion_tokens"] = request["max_tokens"]
        allowed = {key: value for key, value in request.items() if key not in self._refused}
        return {"model": self._endpoint.model_id, "stream": True, **allowed}

    def _sendable(self, message: Message, has_images: bool, has_echo: bool) -> Message:
        if message.images and not has_images:
            message = message.model_copy(update={"images": []})
        if message.model and not (has_echo and message.model == self.name):
            calls = [call.model_copy(update={"echo": {}}) for call in message.calls]
            message = message.model_copy(update={"echo": {}, "calls": calls})
        return with_portable_arguments(message)

    def _request_options(self, seconds: float) -> Any:
        omitted = {name: self._api.sdk.Omit() for name in self._api.omitted_headers}
        return {
            "headers": {"Content-Type": "application/json", **omitted},
            "timeout": httpx2.Timeout(seconds, connect=10),
        }

    async def _post(self, body: Json) -> httpx2.Response:
        # Plain JSON both ways: the client's typed layer is slow, and strict where servers are not.
        api, options = self._api, self._request_options(self._timeout)
        payload = {"body": body} if api.edits_body else {"content": json.dumps(body).encode()}
        try:
            response: httpx2.Response = await api.client.post(
                api.format.path, cast_to=httpx2.Response, options=options, stream=True, **payload
            )
        except Exception as error:  # Each cloud's library has errors of its own.
            if isinstance(error, api.sdk.APIError | httpx2.RequestError) or not self._endpoint.provider.cloud:
                raise
            raise ModelUnavailable(f"{self.name} could not sign in: {said_in(str(error), self._secrets)}") from None
        return response

    async def _stream(self, body: Json, handler: StreamHandler) -> Reply:
        reader = self._api.format.reader()
        response = await self._post(body)
        handler.reset_stream()
        size = 0
        async with aclosing(response):
            async for data in payloads(response, self._timeout):
                if data == DONE:
                    reader.finished = True
                    continue
                with self._in_format(data):
                    chunk = json.loads(data)
                    if chunk.get("error") or chunk.get("object") == "error":
                        raise ErrorInStream(chunk)
                    text = reader.read(chunk)
                if (size := size + len(data)) > limits.REPLY_BYTES:
                    raise UnusableReply(f"Its reply does not end: it has passed {limits.REPLY_BYTES:,} bytes.")
                if text:
                    handler.text_added(sanitize_json(text, self._secrets))
        if not reader.finished:
            raise httpx2.ReadError("the stream ended early")
        with self._in_format("a field has the wrong type"):
            reply = reader.reply(self.name)
            return replace(reply, message=Message(**sanitize_json(reply.message.model_dump(), self._secrets)))

    def _adapt(self, said: str, body: Json) -> bool:
        """Change one thing that the server's error is about, for all later requests. Returns False if there is none."""
        is_chat = isinstance(self._api.format, ChatCompletions)
        if field := next((name for name in _OPTIONAL_FIELDS if name in body and name in said.lower()), None):
            self._refused.add(field)
        elif is_chat and re.search(r"/responses|Responses API", said):
            self._api.format = Responses()
        elif is_chat and "max_tokens" in body and "max_completion_tokens" in said:
            self._refused.add("max_tokens")
        elif (most := _MOST_TOKENS.search(said)) and 0 < int(most[1]) < body.get("max_tokens", 0):
            self._most_tokens = int(most[1])
        elif "tools" in body and _NO_TOOLS.search(said):
            self._why_no_tools = f"Its server said: {said}"
        else:
            return False
        return True

    def _unreachable(self, error: BaseException) -> ModelUnavailable:
        why = sanitize_json(why_unreachable(error), self._secrets)
        return ModelUnavailable(
            f"{self.name.rstrip('/')} cannot be reached at {self._endpoint.provider.public_url}: {why}"
        )

    @contextmanager
    def _in_format(self, detail: str) -> Iterator[None]:
        try:
            yield
        except ValueError, LookupError, AttributeError, TypeError, RecursionError:
            api = "Anthropic" if self._endpoint.provider.api == "messages" else "OpenAI"
            raise UnusableReply(f"Its answer is not in the {api} format: {said_in(detail, self._secrets)}") from None


def _may_be_about_images(status: int | None, said: str) -> bool:
    return status in (400, 415, 422) or bool(re.search("image|vision|modal", said, re.IGNORECASE))
