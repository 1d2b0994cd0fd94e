"""Tells who a plain message would go to, without running anything."""

from dataclasses import dataclass

from jupyter_orion.agent.limits import Budget
from jupyter_orion.agent.model_client import Caller
from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.options import Limits
from jupyter_orion.definitions.search import rank
from jupyter_orion.events import Usage
from jupyter_orion.models.base import Unheard
from jupyter_orion.models.registry import Models
from jupyter_orion.runs import router
from jupyter_orion.runs.routing import keyword_owner, routable
from jupyter_orion.settings import OrionSettings
from jupyter_orion.store.usage import UsageBook
from jupyter_orion.workspace import Workspace


@dataclass
class _Unwatched(Unheard):
    usage: UsageBook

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
    models: Models
    usage: UsageBook

    async def choose(self, text: str, workspace: Workspace) -> tuple[str | None, str]:
        """An agent's name, and what chose it: a keyword; else the router's model; else the ranking."""
        catalog = scan(workspace)
        if agent := keyword_owner(catalog, text):
            return agent.name, "a keyword"
        if not self.models.default:
            return next((agent.name for agent in rank(routable(catalog), text)), None), "the ranking"
        host = _Unwatched(self.usage)
        call_model = Caller.for_router(self.models, self.settings, Budget(self.settings, Limits(), host), host)
        agent = await router.pick(routable(catalog), text, call_model)
        return (agent.name if agent else None), call_model.endpoint.name
