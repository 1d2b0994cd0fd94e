"""Definitions and settings over HTTP."""

from jupyter_server.auth.decorator import authorized
from tornado import web

from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.listing import listing
from jupyter_orion.server.base import AGENTS, SETTINGS, OrionHandler


class AgentsHandler(OrionHandler):
    auth_resource = AGENTS

    @web.authenticated
    @authorized
    async def get(self) -> None:
        self.reply(listing(self.workspace()))


class AgentHandler(OrionHandler):
    auth_resource = AGENTS

    @web.authenticated
    @authorized
    async def get(self, name: str) -> None:
        agent = scan(self.workspace()).get(name)
        self.reply({**agent.in_full(), "trusted": await self.orion.trust.holds_for(agent)})


class TrustHandler(OrionHandler):
    auth_resource = AGENTS

    @web.authenticated
    @authorized
    async def post(self, name: str) -> None:
        agent = scan(self.workspace()).get(name)
        await self.require_write_on(agent.name)
        await self.orion.trust.grant(agent)
        self.reply({"name": agent.name, "trusted": True})


class SettingsHandler(OrionHandler):
    auth_resource = SETTINGS

    @web.authenticated
    @authorized
    async def get(self) -> None:
        settings = self.orion.settings
        # A provider's address may hold credentials.
        self.reply({**settings.trait_values(config=True), "providers": sorted(settings.providers)})


class ApprovalsHandler(OrionHandler):
    auth_resource = SETTINGS

    @web.authenticated
    @authorized
    async def delete(self) -> None:
        self.reply({"revoked": await self.orion.store.permissions.revoke(str(self.workspace().root))})


ROUTES = [
    ("agents", AgentsHandler),
    ("agents/([^/]+)", AgentHandler),
    ("agents/([^/]+)/trust", TrustHandler),
    ("settings", SettingsHandler),
    ("settings/approvals", ApprovalsHandler),
]
