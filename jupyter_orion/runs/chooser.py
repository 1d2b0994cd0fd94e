"""Tells who a plain message would go to, without running anything."""

from dataclasses import dataclass

from jupyter_orion.agent.limits import UsageLimiter
from jupyter_orion.agent.model_client import ModelClient
from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.options import Limits
from jupyter_orion.definitions.search import rank
from jupyter_orion.events import Usage
from jupyter_orion.models.base import NullStreamHandler
from jupyter_orion.models.registry import ModelRegistry
from jupyter_orion.runs import router
from jupyter_orion.runs.routing import keyword_owner, routable
from jupyter_orion.settings import OrionSettings
from jupyter_orion.store.usage import UsageStore
from jupyter_orion.workspace import Workspace


@dataclass
class _Unwatched(NullStreamHandler):
    usage: UsageStore

    def step(self, text: str) -> None:
        pass

    def notice(self, text: str) -> None:
        pass

    def spent(self, usage: Usage, model: str | None = None) -> None:
        self.usage.add("router", model or "", usage)

    async def tokens_today(self) -> int:
        return await self.usage.tokens_today()


@dataclass
class Chooser:
    settings: OrionSettings
    models: ModelRegistry
    usage: UsageStore

    async def choose(self, text: str, workspace: Workspace) -> tuple[str | None, str]:
        """An agent's name, and what chose it: a keyword; else the router's model; else the ranking."""
        catalog = scan(workspace)
        if definition := keyword_owner(catalog, text):
            return definition.name, "a keyword"
        if not self.models.default:
            return next((definition.name for definition in rank(routable(catalog), text)), None), "the ranking"
        host = _Unwatched(self.usage)
        call_model = ModelClient.for_router(
            self.models, self.settings, UsageLimiter(self.settings, Limits(), host), host
        )
        definition = await router.pick(routable(catalog), text, call_model)
        return (definition.name if definition else None), call_model.endpoint.name
