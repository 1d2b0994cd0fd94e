"""The providers that serve models. They come only from presets, the environment and the user's settings."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from ipaddress import IPv4Address, IPv6Address
from typing import Literal
from urllib.parse import urlsplit

from jupyter_orion.errors import WrongCall
from jupyter_orion.models.connections import Connections
from jupyter_orion.settings import OrionSettings
from jupyter_orion.utils.text import SHORTEST_SECRET, did_you_mean

_OPENAI = "https://api.openai.com/v1"
_OTHER_KEY_VARIABLES = {"GOOGLE_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_CUSTOM_HEADERS", "ANTHROPIC_AUTH_TOKEN"}


@dataclass(frozen=True)
class Provider:
    """A service that serves models: its address, its API key and the API that it speaks."""

    name: str
    base_url: str = ""
    key_variable: str = ""
    local: bool = False
    api: Literal["chat", "responses", "messages"] | None = None
    token_provider: Callable[[], str] | None = None
    """Gives a current bearer token in place of a key, as for Entra ID."""
    cloud: Literal["bedrock", "vertex"] | None = None
    """The cloud whose own credentials sign in where there is no key."""
    saved_key: str = field(default="", repr=False)

    @property
    def key(self) -> str:
        return self.saved_key or os.environ.get(self.key_variable, "").strip()

    @property
    def public_url(self) -> str:
        """The base URL without credentials or a query string, so that it is safe to show."""
        return re.sub(r"(?<=//)[^/]*@|\?.*", "", self.base_url).rstrip("/")

    @property
    def uses_responses(self) -> bool:
        return self.api == "responses" if self.api else urlsplit(self.base_url).hostname == "api.openai.com"


@dataclass(frozen=True)
class Endpoint:
    """One model at one provider."""

    provider: Provider
    model_id: str

    @property
    def name(self) -> str:
        return f"{self.provider.name}/{self.model_id}"


def require_address(address: str, subject: str) -> None:
    try:
        parts = urlsplit(address)
        if parts.scheme not in ("http", "https"):
            raise ValueError("it must start with http:// or https://")
        if not parts.hostname or parts.port == 0 or not address.isprintable() or " " in address:
            raise ValueError("it must name a host, and hold no spaces")
        parts.hostname.encode("idna")
        if re.fullmatch(r"\d+(\.\d+){3}", parts.hostname) or "[" in parts.netloc.rpartition("@")[2]:
            (IPv6Address if "[" in parts.netloc else IPv4Address)(parts.hostname)
    except ValueError as error:
        raise WrongCall(f"{subject} cannot be used: {error}.") from None


def presets() -> list[Provider]:
    azure = os.environ.get("AZURE_OPENAI_ENDPOINT", "").rstrip("/").removesuffix("/openai/v1")
    aws_region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    bedrock = f"https://bedrock-mantle.{aws_region}.api.aws/anthropic/v1" if aws_region else ""
    return [
        Provider("openai", os.environ.get("OPENAI_BASE_URL") or _OPENAI, "OPENAI_API_KEY"),
        Provider("azure", azure and f"{azure}/openai/v1", "AZURE_OPENAI_API_KEY"),
        Provider("anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", api="messages"),
        Provider("bedrock", bedrock, "AWS_BEARER_TOKEN_BEDROCK", api="messages", cloud="bedrock"),
        Provider("vertex", _vertex_address(), "VERTEX_ACCESS_TOKEN", api="messages", cloud="vertex"),
        Provider("google", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
        Provider("openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
        Provider("ollama", "http://127.0.0.1:11434/v1", local=True),
        Provider("llama.cpp", "http://127.0.0.1:8080/v1", "LLAMA_API_KEY", local=True),
        Provider("vllm", "http://127.0.0.1:8000/v1", "VLLM_API_KEY", local=True),
        Provider("lmstudio", "http://127.0.0.1:1234/v1", "LM_API_TOKEN", local=True),
    ]


def vertex_region() -> str:
    return os.environ.get("CLOUD_ML_REGION") or "global"


def _vertex_address() -> str:
    region = vertex_region()
    hosts = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
    return f"https://{hosts.get(region, f'{region}-aiplatform')}.googleapis.com/v1"


def _key(name: str) -> str:
    """Normalise a provider's name, so that `llama.cpp`, `llama-cpp` and `LlamaCpp` are the same provider."""
    return "".join(filter(str.isalnum, name.lower()))


class ProviderRegistry:
    """The known providers: the presets, changed or extended by the settings and then by saved connections."""

    def __init__(self, settings: OrionSettings, saved: Connections) -> None:
        self._by_key = {_key(preset.name): preset for preset in presets()}
        self._other_secrets = settings.mcp_secrets()
        known = ("base_url", "key_variable", "api", "local", "token_provider")
        for name, changes in settings.providers.items():
            for unknown in changes.keys() - set(known):
                raise WrongCall(f"The provider {name} has no setting {unknown}. It takes {', '.join(known)}.")
            self._by_key[_key(name)] = replace(self._by_key.get(_key(name), Provider(name)), **changes)
        self._key_variables = {provider.key_variable for provider in (*presets(), *self._by_key.values())}
        for name, connection in saved.providers.items():
            provider = replace(self._by_key.get(_key(name), Provider(name)), saved_key=connection.key)
            # The environment's key is for the provider's own address, and no other.
            moved = replace(provider, base_url=connection.base_url, key_variable="", token_provider=None)
            self._by_key[_key(name)] = moved if connection.base_url else provider
        self.configured = {self._by_key[_key(name)] for name in (*settings.providers, *saved.providers)}

    def all(self) -> list[Provider]:
        return list(self._by_key.values())

    def named_in(self, model: str) -> Endpoint | None:
        prefix, slash, model_id = model.partition("/")
        provider = self._by_key.get(_key(prefix))
        return Endpoint(provider, model_id) if provider and slash else None

    def endpoint(self, model: str) -> Endpoint:
        """The endpoint for a model that the user set. Raises WrongCall if it cannot be called."""
        openai = self._by_key["openai"]
        endpoint = self.named_in(model) or Endpoint(openai, model)
        provider = endpoint.provider
        if provider.base_url == _OPENAI and "/" in endpoint.model_id:
            prefix, names = model.partition("/")[0], [known.name for known in self._by_key.values()]
            hint = did_you_mean(prefix, names) or f" Known providers: {', '.join(names)}."
            raise WrongCall(f"The model {model} names an unknown provider, {prefix}.{hint}")
        if not provider.base_url:
            variable = {"azure": "AZURE_OPENAI_ENDPOINT, or ", "bedrock": "AWS_REGION, or "}.get(provider.name, "")
            raise WrongCall(f"The model {model} has no address. Set {variable}the provider's base_url.")
        require_address(provider.base_url, f"The address of {provider.name}")
        is_own_server = (
            provider.local or provider in self.configured or (provider is openai and provider.base_url != _OPENAI)
        )
        if not (provider.key or provider.cloud or is_own_server):
            raise WrongCall(f"The model {model} needs a key. Set {provider.key_variable}.")
        return endpoint

    def key_variables(self) -> set[str]:
        return self._key_variables - {""} | _OTHER_KEY_VARIABLES

    def secrets(self) -> list[str]:
        values = {os.environ.get(name, "").strip() for name in self.key_variables()}
        values |= {*(provider.saved_key for provider in self.all()), *self._other_secrets}
        return [value for value in values if len(value) >= SHORTEST_SECRET]
