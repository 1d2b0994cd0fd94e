"""The HTTP handler that serves the files in a run's own folder, and saves one to the workspace."""

import asyncio
import mimetypes
import os
import shutil
from pathlib import Path

from jupyter_server.auth.decorator import authorized
from tornado import web

from jupyter_orion.errors import Conflict, NotFound, StorageError, WrongCall
from jupyter_orion.events import BaseSchema, Result
from jupyter_orion.notebook.run_folder import listed_file
from jupyter_orion.server.base import RUNS, OrionHandler
from jupyter_orion.utils.files import pieces_of

_SHOWN_AS_THEY_ARE = ("image/png", "image/jpeg", "image/gif", "image/webp")


class Destination(BaseSchema):
    destination: str
    """Relative to the workspace. It must not exist."""


class RunFileHandler(OrionHandler):
    auth_resource = RUNS

    @property
    def content_security_policy(self) -> str:
        return "sandbox; default-src 'none'"

    @web.authenticated
    @authorized
    async def get(self, run_id: str) -> None:
        _, file = await self._file(run_id)
        kind = mimetypes.guess_file_type(self._name)[0]
        self.set_header("Content-Type", kind if kind in _SHOWN_AS_THEY_ARE else "application/octet-stream")
        self.set_attachment_header(self._name)
        left = int(self.number("bytes", 2**53))
        for piece in pieces_of(file):
            self.write(piece[:left])
            await self.flush()
            if (left := left - len(piece)) <= 0:
                break
        self.finish()

    @web.authenticated
    @authorized(action="execute")
    async def post(self, run_id: str) -> None:
        (run, file), name = await self._file(run_id), self.body(Destination).destination
        name += self._name * name.endswith("/")
        target = Path(os.path.normpath(Path(run.workspace, name)))
        if Path(run.workspace) not in target.parents or "\0" in name:
            raise WrongCall(f"{name} is not a file's path in the workspace.")
        if os.path.lexists(target):
            raise Conflict(f"{name} exists already. Choose another name.")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            await asyncio.to_thread(shutil.copyfile, file, target)
        except OSError as error:
            raise StorageError(f"{name} cannot be written: {error.strerror}.") from error
        self.reply({"path": str(target)})

    @property
    def _name(self) -> str:
        return Path(self.get_query_argument("path", "")).name

    async def _file(self, run_id: str) -> tuple[Result, Path]:
        run, path = await self.orion.result(run_id), self.get_query_argument("path", "")
        if not (file := listed_file(run, path)):
            raise NotFound(f"{path} is not a file in the folder of run {run_id}, or has been replaced or deleted.")
        return run, file


ROUTES = [("runs/([^/]+)/files", RunFileHandler)]
