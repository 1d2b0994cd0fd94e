"""Runs over HTTP. Live events are long-polled, which every proxy lets through."""

import asyncio

from jupyter_server.auth.decorator import authorized
from tornado import web

from jupyter_orion.definitions.mentions import mentions
from jupyter_orion.definitions.workspace import Workspace
from jupyter_orion.errors import Conflict
from jupyter_orion.events import Answer, Request, Snippet
from jupyter_orion.server.base import RUNS, OrionHandler
from jupyter_orion.server.variables import UserKernel

_LONGEST_WAIT = 3600


class RunRequest(Request):
    folder: str = ""
    kernel_id: str | None = None
    """Where a mention that names no file is looked for as a variable."""


class AnswerRequest(Answer):
    question_id: str


class RunsHandler(OrionHandler):
    auth_resource = RUNS

    @web.authenticated
    @authorized
    async def get(self) -> None:
        limit = int(self.number("limit", 50))
        self.reply({"runs": await self.orion.store.runs_in_workspace(self.workspace().root, limit)})

    @web.authenticated
    @authorized(action="execute")
    async def post(self) -> None:
        request = self.body(RunRequest)
        workspace = self.places.workspace(request.folder)
        await asyncio.to_thread(self.places.require_inside, request, workspace)
        if request.kernel_id:
            await self._copy_variables(request, request.kernel_id, workspace)
        self.reply(await self.orion.start(request, workspace))

    async def _copy_variables(self, request: Request, kernel_id: str, workspace: Workspace) -> None:
        """In a command a mention is surely meant as data. In prose it may be a decorator or a person."""
        names = [name for name in mentions(request.text) if name.isidentifier() and not workspace.find_file(name)]
        if not names:
            return
        await self.require("execute", "kernels")
        is_command = request.text.startswith("/")
        kernel = UserKernel(self.kernel_manager, kernel_id)
        try:
            request.variables = await kernel.copy(names, workspace.new_attachments_folder(), refuse_typos=is_command)
        except Conflict as busy:
            if is_command:
                raise
            request.context.append(Snippet(label="no variables were copied", text=str(busy)))


class RunHandler(OrionHandler):
    auth_resource = RUNS

    @web.authenticated
    @authorized
    async def get(self, run_id: str) -> None:
        self.reply(await self.orion.result(run_id, self.number("wait", 0, _LONGEST_WAIT)))


class EventsHandler(OrionHandler):
    auth_resource = RUNS
    _track_activity = False

    @web.authenticated
    @authorized
    async def get(self, run_id: str) -> None:
        after, wait = int(self.number("after", 0)), self.number("wait", 0, _LONGEST_WAIT)
        self.reply(await self.orion.events(run_id, after, wait))


class StopHandler(OrionHandler):
    auth_resource = RUNS

    @web.authenticated
    @authorized(action="execute")
    async def post(self, run_id: str) -> None:
        self.reply(await self.orion.stop(run_id))


class AnswerHandler(OrionHandler):
    auth_resource = RUNS

    @web.authenticated
    @authorized(action="execute")
    async def post(self, run_id: str) -> None:
        answer = self.body(AnswerRequest)
        self.reply(await self.orion.answer(run_id, answer.question_id, answer))


class UsageHandler(OrionHandler):
    auth_resource = RUNS

    @web.authenticated
    @authorized
    async def get(self) -> None:
        self.reply({"usage": await self.orion.usage(int(self.number("days", 30)))})


ROUTES = [
    ("runs", RunsHandler),
    ("runs/([^/]+)", RunHandler),
    ("runs/([^/]+)/events", EventsHandler),
    ("runs/([^/]+)/stop", StopHandler),
    ("runs/([^/]+)/answer", AnswerHandler),
    ("usage", UsageHandler),
]
