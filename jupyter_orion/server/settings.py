"""Settings and the model connection over HTTP. A key can be written here, and never read."""

from jupyter_server.auth.decorator import authorized
from tornado import web

from jupyter_orion.models.forms import ModelForm
from jupyter_orion.server.base import SETTINGS, OrionHandler


class _Settings(OrionHandler):
    auth_resource = SETTINGS


class SettingsHandler(_Settings):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        settings = self.orion.settings
        # These hold credentials, or addresses that may.
        names = {"providers": sorted(settings.providers), "mcp_servers": sorted(settings.mcp_servers)}
        self.reply(settings.trait_values(config=True) | names)


class ApprovalsHandler(_Settings):
    @web.authenticated
    @authorized
    async def delete(self) -> None:
        self.reply({"revoked": await self.orion.store.permissions.revoke(str(self.workspace().root))})


class ModelHandler(_Settings):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        self.reply(self.orion.model_setup.state())

    @web.authenticated
    @authorized
    async def put(self) -> None:
        self.orion.model_setup.save(self.body(ModelForm))
        self.reply(self.orion.model_setup.state())

    @web.authenticated
    @authorized
    async def delete(self) -> None:
        self.orion.model_setup.disconnect()
        self.reply(self.orion.model_setup.state())


class ModelListHandler(_Settings):
    @web.authenticated
    @authorized
    async def post(self) -> None:
        self.reply({"models": await self.orion.model_setup.model_ids(self.body(ModelForm))})


class ModelTestHandler(_Settings):
    @web.authenticated
    @authorized
    async def post(self) -> None:
        self.reply(await self.orion.model_setup.test(self.body(ModelForm)))


ROUTES = [
    ("settings", SettingsHandler),
    ("settings/approvals", ApprovalsHandler),
    ("settings/model", ModelHandler),
    ("settings/model/list", ModelListHandler),
    ("settings/model/test", ModelTestHandler),
]
