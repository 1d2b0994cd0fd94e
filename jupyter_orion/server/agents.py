"""The HTTP handlers that list, create, trust and check agents."""

import asyncio
from pathlib import Path
from typing import Any

from jupyter_server.auth.decorator import authorized
from tornado import web

from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.drafts import report_on
from jupyter_orion.definitions.listing import listing_json
from jupyter_orion.definitions.reader import read_saved
from jupyter_orion.definitions.scaffold import starter
from jupyter_orion.errors import Conflict
from jupyter_orion.events import BaseSchema, DiffPart, diff
from jupyter_orion.server.base import AGENTS, RUNS, OrionHandler


class NewAgent(BaseSchema):
    name: str
    description: str = ""
    as_copy: bool = False
    """Copy the agent of that name, such as a built-in, into the workspace."""


class Draft(BaseSchema):
    path: str
    content: Any


class Rewrite(BaseSchema):
    description: str
    diff: list[DiffPart]


class AgentsHandler(OrionHandler):
    auth_resource = AGENTS

    @web.authenticated
    @authorized
    async def get(self) -> None:
        self.finish(await asyncio.to_thread(listing_json, self.workspace()))

    @web.authenticated
    @authorized
    async def post(self) -> None:
        new, workspace = self.body(NewAgent), self.workspace()
        notebook = (
            read_saved(Path(scan(workspace).get(new.name).path)) if new.as_copy else starter(new.name, new.description)
        )
        await self.create(new.name, workspace, notebook, is_override=new.as_copy)


class AgentHandler(OrionHandler):
    auth_resource = AGENTS

    @web.authenticated
    @authorized
    async def get(self, name: str) -> None:
        definition = scan(self.workspace()).get(name)
        self.reply(
            {
                **definition.in_full(),
                "script": definition.as_script(),
                "fingerprint": definition.fingerprint,
                "trusted": await self.orion.store.permissions.is_trusted(definition),
            }
        )


class TrustHandler(OrionHandler):
    auth_resource = AGENTS

    @web.authenticated
    @authorized
    async def post(self, name: str) -> None:
        definition = scan(self.workspace()).get(name)
        await self.require_write_on(definition.name)
        if self.get_query_argument("fingerprint", definition.fingerprint) != definition.fingerprint:
            raise Conflict(f"/{definition.name} has changed since it was shown. Look at it again.")
        await self.orion.store.permissions.trust(definition)
        self.reply({"name": definition.name, "trusted": True})


class WarmHandler(OrionHandler):
    auth_resource = RUNS
    _track_activity = False

    @web.authenticated
    @authorized(action="execute")
    async def post(self, name: str) -> None:
        await self.orion.warm(name, self.workspace(), self.get_query_argument("notebook_kernel", None))
        self.reply({})


class OverviewHandler(OrionHandler):
    auth_resource = AGENTS

    @web.authenticated
    @authorized
    async def get(self) -> None:
        await self.require("read", RUNS)
        self.reply(await self.orion.authoring.overview(self.workspace()))


class DraftHandler(OrionHandler):
    auth_resource = AGENTS

    @web.authenticated
    @authorized(action="read")
    async def post(self) -> None:
        draft = self.body(Draft)
        file = self.paths.drive_file(draft.path)
        depth = self.orion.settings.max_depth
        self.reply(await asyncio.to_thread(report_on, scan(file.workspace), file.path, draft.content, depth))


class DescriptionHandler(OrionHandler):
    auth_resource = AGENTS

    @web.authenticated
    @authorized
    async def post(self) -> None:
        await self.require("execute", RUNS)
        draft = self.body(Draft)
        file = self.paths.drive_file(draft.path)
        before, after = await self.orion.authoring.describe(file.workspace, file.path, draft.content)
        self.reply(Rewrite(description=after, diff=diff(before.split(), after.split())))


ROUTES = [
    ("agents", AgentsHandler),
    ("agents/([^/]+)", AgentHandler),
    ("agents/([^/]+)/trust", TrustHandler),
    ("agents/([^/]+)/warm", WarmHandler),
    ("overview", OverviewHandler),
    ("drafts/check", DraftHandler),
    ("drafts/description", DescriptionHandler),
]
