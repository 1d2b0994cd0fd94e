"""The registry that chooses models and keeps their clients open."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

from jupyter_orion.errors import ModelUnavailable
from jupyter_orion.models.base import Model
from jupyter_orion.models.choice import ModelChoice, choose_model
from jupyter_orion.models.connections import Connections
from jupyter_orion.models.providers import Endpoint, ProviderRegistry
from jupyter_orion.settings import OrionSettings
from jupyter_orion.utils.secret_values import remember


class ModelRegistry:
    """Chooses the model for a run, and keeps one open client for each endpoint."""

    def __init__(self, settings: OrionSettings, saved: Connections | None = None) -> None:
        self._settings = settings
        self._open: dict[Endpoint, Model] = {}
        self._opening = asyncio.Lock()
        self.keys: list[str] = []
        """Every key of a provider or an MCP server seen so far. Kernels do not get them."""
        self.secrets: list[str] = []
        """All that is blanked: the keys, and the secrets that runs have met. Both lists are shared, and only grow."""
        self._use(saved or Connections.load(Path(settings.data_dir)))

    @property
    def is_fixed(self) -> bool:
        return bool(self._settings.model)

    @property
    def default(self) -> str:
        return self._settings.model or self.saved.model

    def choose(self, pin: str | None) -> ModelChoice:
        return choose_model(self.providers, self.default, pin)

    def reconnect(self, saved: Connections) -> None:
        saved.save(Path(self._settings.data_dir))
        self._use(saved)

    def trial(self, unsaved: Connections) -> ModelRegistry:
        return ModelRegistry(self._settings, unsaved)

    def _use(self, saved: Connections) -> None:
        self.saved = saved
        self.providers = ProviderRegistry(self._settings, saved)
        self.keys += set(self.providers.secrets()) - set(self.keys)
        remember(self.secrets, self.keys)

    async def get(self, endpoint: Endpoint) -> Model:
        async with self._opening:
            if endpoint not in self._open:
                self._open[endpoint] = await asyncio.to_thread(self._connect, endpoint)
        return self._open[endpoint]

    async def close(self) -> None:
        for model in self._open.values():
            await model.close()

    def _connect(self, endpoint: Endpoint) -> Model:
        """Create the client. Call this in a thread, since importing an SDK takes most of a second."""
        from jupyter_orion.models.api_model import ApiModel

        package = "anthropic" if endpoint.provider.api == "messages" else "openai"
        connect = import_module(f"jupyter_orion.models.{package}.client").connect
        if token_provider := endpoint.provider.token_provider:
            provider = replace(endpoint.provider, token_provider=partial(self._secret_token, token_provider))
            endpoint = replace(endpoint, provider=provider)
        try:
            return ApiModel(endpoint, connect(endpoint), self._settings, self.secrets)
        except ImportError as error:
            raise ModelUnavailable(
                f"{endpoint.name} cannot be reached through the proxy that is set: {error}"
            ) from None

    def _secret_token(self, token_provider: Callable[[], str]) -> str:
        remember(self.secrets, [token := token_provider()])
        return token
