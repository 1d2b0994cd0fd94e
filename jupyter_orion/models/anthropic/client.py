"""Connects to Claude: at Anthropic, on Amazon Bedrock, on Google's Vertex AI, or at a server that speaks its API."""

import os
from importlib.util import find_spec

import anthropic

from jupyter_orion.errors import ModelUnavailable
from jupyter_orion.models.anthropic.messages import Messages
from jupyter_orion.models.providers import Endpoint, Provider, vertex_region
from jupyter_orion.models.wire import Api, custom_headers


def connect(endpoint: Endpoint) -> Api:
    provider = endpoint.provider
    foreign = [] if provider.name == "anthropic" else custom_headers("ANTHROPIC_CUSTOM_HEADERS")
    if provider.cloud == "vertex":
        # Its client knows a request by this path, and moves the model from the body to the address.
        return Api(anthropic, _vertex(provider), Messages("/v1/messages"), foreign, None, edits_body=True)
    if provider.cloud == "bedrock":
        key = _key_unless_signed_in(provider, "botocore")
        bedrock = anthropic.AsyncAnthropicBedrockMantle(base_url=provider.base_url, api_key=key, max_retries=0)
        return Api(anthropic, bedrock, Messages("/messages"), foreign, None)
    client = anthropic.AsyncAnthropic(base_url=provider.base_url, api_key=provider.key or "none", max_retries=0)
    return Api(anthropic, client, Messages("/messages"), foreign)


def _vertex(provider: Provider) -> anthropic.AsyncAnthropicVertex:
    if not (project := os.environ.get("ANTHROPIC_VERTEX_PROJECT_ID") or os.environ.get("GOOGLE_CLOUD_PROJECT")):
        raise ModelUnavailable("Vertex needs the id of your project. Set ANTHROPIC_VERTEX_PROJECT_ID.")
    return anthropic.AsyncAnthropicVertex(
        base_url=provider.base_url,
        region=vertex_region(),
        project_id=project,
        access_token=_key_unless_signed_in(provider, "google.auth"),
        max_retries=0,
    )


def _key_unless_signed_in(provider: Provider, library: str) -> str | None:
    """None has the client use the cloud's own credentials. Like a key, they do not follow a change of address."""
    if provider.key or not provider.key_variable:
        return provider.key or "none"
    if not (find_spec(library.partition(".")[0]) and find_spec(library)):
        raise ModelUnavailable(
            f'To sign in to {provider.name}, run `pip install "anthropic[{provider.cloud}]"` where Jupyter runs. '
            f"Or set {provider.key_variable}."
        )
    return None
