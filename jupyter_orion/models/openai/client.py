"""Connects to an OpenAI-compatible API."""

import asyncio
from collections.abc import Callable
from functools import partial

import openai

from jupyter_orion.errors import ModelUnavailable
from jupyter_orion.models.openai.chat import ChatCompletions
from jupyter_orion.models.openai.responses import Responses
from jupyter_orion.models.providers import Endpoint
from jupyter_orion.models.wire import Api, Format, custom_headers


def connect(endpoint: Endpoint) -> Api:
    provider = endpoint.provider
    # OpenRouter's other models cache a prompt unasked.
    marks_cache = provider.name == "openrouter" and "anthropic/" in endpoint.model_id
    wire: Format = Responses() if provider.uses_responses else ChatCompletions(marks_cache=marks_cache)
    token = partial(_token, endpoint, provider.token_provider) if provider.token_provider else None
    # Given no key, the client would send OpenAI's to this provider.
    client = openai.AsyncOpenAI(base_url=provider.base_url, api_key=token or provider.key or "none", max_retries=0)
    foreign = ["OpenAI-Organization", "OpenAI-Project", *custom_headers("OPENAI_CUSTOM_HEADERS")]
    return Api(openai, client, wire, [] if provider.name == "openai" else foreign)


async def _token(endpoint: Endpoint, token_provider: Callable[[], str]) -> str:
    try:
        return await asyncio.to_thread(token_provider)
    except Exception as error:  # It is the user's own function.
        raise ModelUnavailable(f"The token_provider of {endpoint.provider.name} failed: {error}") from None
