"""The models in use, each with its connections kept open."""

import asyncio
from typing import TYPE_CHECKING

from jupyter_orion.models.choice import ModelChoice, choose_model
from jupyter_orion.models.protocol import Model
from jupyter_orion.models.providers import Endpoint, Providers
from jupyter_orion.settings import OrionSettings

if TYPE_CHECKING:
    from jupyter_orion.models.openai_model import OpenAIModel


class Models:
    def __init__(self, settings: OrionSettings) -> None:
        self.providers = Providers(settings)
        self._settings = settings
        self._open: dict[Endpoint, OpenAIModel] = {}
        self._opening = asyncio.Lock()

    def choose(self, pin: str | None) -> ModelChoice:
        return choose_model(self.providers, self._settings.model, pin)

    async def get(self, endpoint: Endpoint) -> Model:
        async with self._opening:
            if endpoint not in self._open:
                self._open[endpoint] = await asyncio.to_thread(self._connect, endpoint)
        return self._open[endpoint]

    async def close(self) -> None:
        for model in self._open.values():
            await model.close()

    def _connect(self, endpoint: Endpoint) -> "OpenAIModel":
        """Runs in a thread: importing the client takes most of a second."""
        from jupyter_orion.models.openai_model import OpenAIModel

        settings = self._settings
        return OpenAIModel(endpoint, settings.model_timeout, self.providers.secrets(), send_images=settings.send_images)
