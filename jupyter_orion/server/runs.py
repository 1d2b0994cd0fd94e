"""The HTTP handlers for runs. Live events use long polling, which works through every proxy."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from jupyter_server.auth.decorator import authorized
from tornado import web

from jupyter_orion.definitions.definition import GENERAL
from jupyter_orion.definitions.mentions import mentions
from jupyter_orion.errors import Conflict, NotFound, WrongCall
from jupyter_orion.events import Answer, Request, Result, root_id
from jupyter_orion.server.base import RUNS, OrionHandler
from jupyter_orion.server.chats import announce_chat
from jupyter_orion.server.user_kernel import UserKernel
from jupyter_orion.workspace import Workspace

_LONGEST_WAIT = 3600


class RunRequest(Request):
    """A `Request` from the panel, with the paths and the kernel that the server has to resolve."""

    folder: str = ""
    kernel_id: str | None = None
    """The kernel in which an `@name` that is not a file is looked up as a variable."""
    files: list[str] = []
    """More attachments, as the file browser names them."""
    repeat: str | None = None
    """The id of a run whose message to send again: on the same files, and on fresh copies of the same variables."""
    tab: str | None = None
    """The browser tab that sends it, which is the first choice for edits to an open notebook."""


class AnswerRequest(Answer):
    question_id: str


class _MessageHandler(OrionHandler):
    """Resolves the paths and the variables of a message from the panel."""

    auth_resource = RUNS

    async def resolve_files(self, request: RunRequest, workspace: Workspace) -> None:
        request.attachments += map(self.paths.file, request.files)
        await asyncio.to_thread(self.paths.require_inside, request, workspace)

    async def resolve_notebook(self, request: RunRequest, workspace: Workspace) -> None:
        """Copy the mentioned variables, and find the active notebook's file, without which a message goes on."""
        await self._copy_variables(request, workspace)
        notebook, request.notebook = request.notebook, None
        if notebook and notebook.path.lower().endswith(".ipynb"):
            with suppress(NotFound):
                if Path(file := self.paths.file(notebook.path)).is_file():
                    request.notebook = notebook.model_copy(update={"path": file})
            if not request.notebook:
                request.notices.append(f"{notebook.path} is no longer on disk, so it was left out. Save it again.")

    async def _copy_variables(self, request: RunRequest, workspace: Workspace) -> None:
        """Copy the variables that the message mentions from the user's kernel into the request.

        A typo, or a kernel that is busy or dead, is an error only in a slash command. In prose, `@name` may be a
        decorator or a person.
        """
        names = [name for name in mentions(request.text) if name.isidentifier() and not workspace.find_file(name)]
        if not (names and (request.kernel_id or request.notebook)):
            return
        await self.require("execute", "kernels")
        is_command = request.text.startswith("/")
        try:
            kernel = UserKernel(self.kernel_manager, request.kernel_id or "")
            request.variables = await kernel.copy(names, workspace, refuse_typos=is_command)
        except (Conflict, NotFound) as unusable:
            if is_command:
                raise
            request.notices.append(f"Nothing was copied for {', '.join(f'@{name}' for name in names)}. {unusable}")


class RunsHandler(_MessageHandler):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        limit = int(self.number("limit", 50))
        self.reply({"runs": await self.orion.store.runs_in_workspace(self.workspace().root, limit)})

    @web.authenticated
    @authorized(action="execute")
    async def post(self) -> None:
        request = self.body(RunRequest)
        wanted: set[str] = set()
        if request.repeat:
            earlier = await self.orion.result(request.repeat)
            request, workspace = _repeated(earlier, request)
            wanted = {variable.name for variable in earlier.variables}
        else:
            workspace = await self._workspace_of(request)
            await self.resolve_files(request, workspace)
        await self.resolve_notebook(request, workspace)
        for name in wanted - {variable.name for variable in request.variables}:
            raise WrongCall(f"The notebook no longer has the variable {name}.")
        extension: Any = self.extensionapp
        notebooks = extension.open_notebooks(request.tab, may_use_kernels=await self.may("execute", "kernels"))
        self.reply(await self.orion.start(request, workspace, open_notebooks=notebooks))
        if request.chat_id:
            announce_chat(self.serverapp, request.chat_id, request.tab)

    async def _workspace_of(self, request: RunRequest) -> Workspace:
        """Return the chat's workspace, or the open folder's if there is no chat.

        File names are still looked up first in the open folder.
        """
        looking_at = self.paths.workspace(request.folder)
        if not request.chat_id:
            return looking_at
        return Workspace.from_root(Path((await self.orion.store.chat(request.chat_id)).workspace), looking_at.current)


def _repeated(run: Result, request: RunRequest) -> tuple[RunRequest, Workspace]:
    root = Path(run.workspace)
    copies = {Path(variable.table).parent.name for variable in run.variables if variable.table}
    attachments = [name for name in run.attachments if Path(name).parent.name not in copies]
    named = [value for value in run.parameters.values() if isinstance(value, str) and Path(value).name in run.message]
    follows = None if run.agent == GENERAL and request.chat_id else run.follows  # A chat continues by itself.
    again = RunRequest(
        text=run.message,
        context=run.context,
        attachments=[str(root / name) for name in attachments],
        follow_up=follows,
        agent=run.agent if run.route == "picker" and not follows else None,
        notebook=request.notebook,
        tab=request.tab,
        full_access=request.full_access,
        kernel_id=(run.variables[0].kernel_id or request.kernel_id) if run.variables else None,
        run_all=request.run_all,
        chat_id=request.chat_id,
    )
    return again, replace(Workspace.from_root(root, root / run.folder), picked=(*attachments, *named))


class LiveRunsHandler(OrionHandler):
    auth_resource = RUNS
    _track_activity = False

    @web.authenticated
    @authorized
    async def get(self) -> None:
        live = self.orion.runs.live_results()
        self.reply({"runs": [run for run in live if run.chat_id and run.run_id == root_id(run.run_id)]})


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
        self.reply(await self.orion.runs.events(run_id, after, wait))


class SteerHandler(_MessageHandler):
    @web.authenticated
    @authorized(action="execute")
    async def post(self, run_id: str) -> None:
        request, run = self.body(RunRequest), await self.orion.result(run_id)
        current = self.paths.workspace(request.folder).current if request.folder else None
        workspace = Workspace.from_root(Path(run.workspace), current)
        await self.resolve_files(request, workspace)
        await self.resolve_notebook(request, workspace)
        self.reply(await self.orion.steer(run_id, request, workspace))


class UndoHandler(OrionHandler):
    auth_resource = RUNS

    @web.authenticated
    @authorized(action="execute")
    async def post(self, run_id: str) -> None:
        self.reply({"restored": await self.orion.undo(run_id)})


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
    ("runs/live", LiveRunsHandler),
    ("runs/([^/]+)", RunHandler),
    ("runs/([^/]+)/events", EventsHandler),
    ("runs/([^/]+)/steer", SteerHandler),
    ("runs/([^/]+)/undo", UndoHandler),
    ("runs/([^/]+)/stop", StopHandler),
    ("runs/([^/]+)/answer", AnswerHandler),
    ("usage", UsageHandler),
]
