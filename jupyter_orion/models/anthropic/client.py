"""Connects to Anthropic's API, or to a server that speaks it."""

import anthropic

from jupyter_orion.models.anthropic.messages import Messages
from jupyter_orion.models.providers import Endpoint
from jupyter_orion.models.wire import Api, custom_headers


def connect(endpoint: Endpoint) -> Api:
    provider = endpoint.provider
    client = anthropic.AsyncAnthropic(base_url=provider.base_url, api_key=provider.key or "none", max_retries=0)
    foreign = [] if provider.name == "anthropic" else custom_headers("ANTHROPIC_CUSTOM_HEADERS")
    return Api(anthropic, client, Messages(), foreign, models_path="/models?limit=1000")
