"""Makes a run's model calls: within budget, counted, and made to fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

from jupyter_orion.agent.compaction import CHARACTERS_PER_TOKEN, compact, size
from jupyter_orion.agent.limits import UsageLimiter
from jupyter_orion.errors import ContextOverflow, ModelError, ModelUnavailable, ToolsRefused
from jupyter_orion.events import Usage
from jupyter_orion.models.base import Message, Model, Reply, StreamHandler, ToolSpec
from jupyter_orion.models.choice import replaced
from jupyter_orion.models.providers import Endpoint
from jupyter_orion.models.registry import ModelRegistry
from jupyter_orion.settings import OrionSettings

_COMPACTIONS = 6
_SMALLEST_CONTEXT = 2048


class Audience(StreamHandler, Protocol):
    def step(self, text: str) -> None: ...

    def notice(self, text: str) -> None: ...


@dataclass
class ModelClient:
    models: ModelRegistry
    endpoint: Endpoint
    fallback: Endpoint | None
    budget: UsageLimiter
    host: Audience
    context_tokens: int
    must_delegate: bool = False

    @classmethod
    def for_router(cls, models: ModelRegistry, settings: OrionSettings, budget: UsageLimiter, host: Audience) -> Self:
        endpoint = models.providers.endpoint(settings.router_model or models.default)
        return cls(models, endpoint, None, budget, host, settings.context_tokens)

    async def __call__(self, messages: list[Message], tools: Sequence[ToolSpec], *, steady: bool = False) -> Message:
        await self.budget.take_model_call()
        self.host.step("Thinking")
        if size(messages) > self.context_tokens * CHARACTERS_PER_TOKEN:
            self._compact(messages, self.context_tokens * CHARACTERS_PER_TOKEN // 2)
        usage = Usage(model_calls=1)
        try:
            model, reply = await self._reply(messages, tools, steady)
            usage = usage_of(model, reply, sent=size(messages) + len(str(tools)))
        finally:
            self.budget.spend(usage, self.endpoint.name)
        if reply.cut_off and not reply.message.calls:
            self.host.notice("The model's reply was cut off by its provider.")
        if (sent := _least_tokens(messages)) > _SMALLEST_CONTEXT and 0 < reply.input_tokens < sent // 2:
            self.host.notice(
                f"{self.endpoint.name} read far fewer tokens than were sent, so its server may have cut the prompt. "
                "Raise the server's context length (OLLAMA_CONTEXT_LENGTH for Ollama), or lower context_tokens."
            )
        return reply.message

    async def _reply(self, messages: list[Message], tools: Sequence[ToolSpec], steady: bool) -> tuple[Model, Reply]:
        compactions = 0
        while True:
            model = await self.models.get(self.endpoint)
            try:
                return model, await model.reply(messages, tools, self.host, steady=steady)
            except ContextOverflow:
                compactions += 1
                if compactions > _COMPACTIONS or not self._compact(messages, size(messages) // 2):
                    raise
            except ModelUnavailable:
                if not self.fallback:
                    raise
                self.host.notice(replaced(self.endpoint.name, self.fallback))
                self.endpoint, self.fallback = self.fallback, None
            except ToolsRefused as why:
                cannot = f"{self.endpoint.name} cannot call tools, so it cannot add cells or delegate to collaborators."
                if self.must_delegate:
                    raise ModelError(f"{cannot} Choose a model that can. {why}") from None
                self.host.notice(f"{cannot} {why}")
                tools = ()

    def _compact(self, messages: list[Message], target: int) -> bool:
        before = size(messages)
        compact(messages, target)
        if size(messages) < before:
            self.host.notice("Earlier messages and outputs were shortened to fit the model's context.")
        return size(messages) < before


def _least_tokens(messages: list[Message]) -> int:
    """A table's padding takes next to no tokens, so it is not counted."""
    return sum(len(message.text) - 2 * message.text.count("  ") for message in messages) // CHARACTERS_PER_TOKEN


def usage_of(model: Model, reply: Reply, sent: int) -> Usage:
    read = reply.input_tokens or sent // CHARACTERS_PER_TOKEN
    written = reply.output_tokens or size([reply.message]) // CHARACTERS_PER_TOKEN
    cost = model.price(replace(reply, input_tokens=read, output_tokens=written))
    return Usage(model_calls=1, input_tokens=read, output_tokens=written, cost=cost, estimated=not reply.input_tokens)
