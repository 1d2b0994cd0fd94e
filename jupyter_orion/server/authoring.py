"""The HTTP handlers that save a run or a notebook as an agent, and apply a run's repairs."""

from typing import Any

from jupyter_server.auth.decorator import authorized
from tornado import web

from jupyter_orion.events import BaseSchema
from jupyter_orion.server.base import AGENTS, RUNS, OrionHandler


class Naming(BaseSchema):
    name: str
    description: str = ""


class RunToSave(Naming):
    leave_out: list[str] = []
    """The ids of the steps that the user has unticked."""


class OpenNotebook(Naming):
    path: str
    """The notebook's path in JupyterLab."""
    content: Any


class Accepted(BaseSchema):
    keys: list[str]


class _AuthoringHandler(OrionHandler):
    auth_resource = AGENTS


class SaveRunHandler(_AuthoringHandler):
    @web.authenticated
    @authorized
    async def get(self, run_id: str) -> None:
        await self.require("read", RUNS)
        self.reply(await self.orion.authoring.preview(run_id))

    @web.authenticated
    @authorized
    async def post(self, run_id: str) -> None:
        await self.require("read", RUNS)
        given = self.body(RunToSave)
        await self.create(
            given.name, *await self.orion.authoring.from_run(run_id, given.name, given.description, given.leave_out)
        )


class SaveNotebookHandler(_AuthoringHandler):
    @web.authenticated
    @authorized
    async def post(self) -> None:
        given = self.body(OpenNotebook)
        workspace, path = self.paths.document(given.path)
        await self.create(
            given.name,
            workspace,
            self.orion.authoring.from_notebook(workspace, path, given.name, given.description, given.content),
        )


class RepairsHandler(_AuthoringHandler):
    @web.authenticated
    @authorized
    async def get(self, run_id: str) -> None:
        await self.require("read", RUNS)
        self.reply(await self.orion.authoring.propose_repairs(run_id))

    @web.authenticated
    @authorized
    async def post(self, run_id: str) -> None:
        await self.require("read", RUNS)
        run = await self.orion.result(run_id)
        await self.require_write_on(run.agent)
        path = await self.orion.authoring.apply(run_id, self.body(Accepted).keys)
        self.reply({"workspace": run.workspace, "path": str(path)})


ROUTES = [
    ("runs/([^/]+)/save", SaveRunHandler),
    ("runs/([^/]+)/repairs", RepairsHandler),
    ("drafts/save", SaveNotebookHandler),
]
