"""Serves the agent folders through Jupyter's contents API, since the main contents manager hides dot folders."""

import asyncio
import os
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

from jupyter_server.auth.decorator import authorized
from jupyter_server.extension.handler import ExtensionHandlerMixin
from jupyter_server.nbconvert.handlers import NbconvertFileHandler
from jupyter_server.services.contents.filemanager import AsyncFileContentsManager
from jupyter_server.services.contents.handlers import CheckpointsHandler, ContentsHandler, ModifyCheckpointsHandler
from tornado import web

from jupyter_orion.definitions.catalog import name_of_file, scan
from jupyter_orion.definitions.definition import SUFFIX
from jupyter_orion.definitions.edits import changed_links, links_in
from jupyter_orion.errors import Conflict, NotFound, WrongCall
from jupyter_orion.server.base import AGENTS, RUNS, OrionHandler
from jupyter_orion.server.paths import DRIVE_NAME, DriveFile, PathResolver


def _manager(folder: Path, server_contents: Any) -> AsyncFileContentsManager:
    """Return a contents manager whose root is inside the hidden folder, so that `allow_hidden` can stay off."""
    # The server's own manager is no cache key, as Jupytext's cannot be hashed.
    return _cached_manager(
        folder, server_contents.notary, server_contents.pre_save_hook, server_contents.post_save_hook
    )


@lru_cache(maxsize=64)
def _cached_manager(folder: Path, notary: Any, pre_save_hook: Any, post_save_hook: Any) -> AsyncFileContentsManager:
    hooks = {"pre_save_hook": pre_save_hook, "post_save_hook": post_save_hook}
    given = {name: hook for name, hook in hooks.items() if hook}
    return AsyncFileContentsManager(root_dir=str(folder), notary=notary, preferred_dir="", **given)


def _resource_of(drive_path: str) -> str:
    return RUNS if drive_path.rpartition("@")[2].partition("/")[2].startswith("tmp/") else AGENTS


class _DriveHandler(OrionHandler):
    file: DriveFile

    @property
    def auth_resource(self) -> str:
        return _resource_of(self.path_args[0])

    @property
    def contents_manager(self) -> AsyncFileContentsManager:
        return _manager(self.file.folder, self.settings["contents_manager"])

    def open_file(self, drive_path: str) -> str:
        self.file = self.paths.drive_file(drive_path)
        if not self.file.folder.is_dir():
            raise NotFound(f"There is no folder {self.file.folder}.")
        return self.file.name

    async def open_to_write(self, drive_path: str) -> str:
        name = self.open_file(drive_path)
        if agent := name_of_file(name):
            await self.require_write_on(agent)
        if reason := self.why_read_only():
            raise Conflict(reason)
        return name

    def why_read_only(self) -> str | None:
        if self.file.source == "built-in":
            return "A built-in agent cannot be changed. Save a copy in the workspace's .agents/subagents."
        in_use = (Path(run.workspace, run.notebook) for run in self.orion.runs.live_results() if run.notebook)
        return "A run is still writing this notebook." if self.file.path in in_use else None


class DriveContentsHandler(_DriveHandler, ContentsHandler):
    """Reads, saves, duplicates, renames and deletes the notebooks in an agent folder."""

    SUPPORTED_METHODS = ("GET", "PUT", "POST", "PATCH", "DELETE", "OPTIONS")

    @web.authenticated
    @authorized
    async def get(self, path: str = "") -> None:
        await super().get(self.open_file(path))

    @web.authenticated
    @authorized
    async def put(self, path: str = "") -> None:
        name = await self.open_to_write(path)
        model = self.get_json_body() or {}
        if model.get("type") != "notebook":
            raise WrongCall("Only notebooks can be saved in an agent folder.")
        if agent := name_of_file(name):
            await self.require_write_on(
                *changed_links(scan(self.file.workspace), agent, self.file.path, model.get("content"))
            )
        existed = self.file.path.exists()
        async with self.orion.store.permissions.preserve_trust(self.file.path):
            saved = await self.contents_manager.save(model, name)
        self.set_status(200 if existed else 201)
        self._finish_model(saved)

    @web.authenticated
    @authorized
    async def post(self, path: str = "") -> None:
        """Duplicate a notebook. An agent's copy gets a name of its own, and a built-in's goes to the workspace."""
        source = str((self.get_json_body() or {}).get("copy_from", "")).strip("/")
        if source.rpartition("/")[0] != path.strip("/"):
            raise WrongCall("A notebook can be duplicated here, but none can be made or copied to another folder.")
        name = self.open_file(source)
        if not (agent := name_of_file(name)):
            copy = await self.contents_manager.copy(name)
        else:
            original, catalog = await self.contents_manager.get(name), scan(self.file.workspace)
            taken = {*catalog.agents, *(problem.name for problem in catalog.problems)}
            unused = next(one for n in count(1) if (one := f"{agent}-copy{f'-{n}' * (n > 1)}") not in taken)
            await self.require_write_on(unused, *links_in(original["content"]))
            self.file = self.paths.drive_file(f"{self.file.prefix.replace('@built-in/', '@agents/')}{unused}{SUFFIX}")
            self.file.folder.mkdir(parents=True, exist_ok=True)
            copy = await self.contents_manager.save(original, self.file.name)
        self.set_status(201)
        self._finish_model(copy)

    @web.authenticated
    @authorized
    async def patch(self, path: str = "") -> None:
        from jupyter_orion.authoring.rename import linking_to, new_name, rename_agent

        folder, _, typed = str((self.get_json_body() or {}).get("path", "")).strip("/").rpartition("/")
        name = await self.open_to_write(path)
        if folder != path.strip("/").rpartition("/")[0]:
            raise WrongCall("A notebook can be renamed here, but not moved to another folder.")
        if name_of_file(name) is None:
            moved = {"path": await self.open_to_write(f"{folder}/{typed}")}
            self._finish_model(await self.contents_manager.update(moved, name))
            return
        linking = linking_to(self.file.path, self.file.workspace)
        await self.require_write_on(new_name(typed), *(definition.name for definition in linking))
        target = await rename_agent(self.file.path, typed, self.file.workspace, self.orion.store)
        self._finish_model(await self.contents_manager.get(target.name, content=False))

    @web.authenticated
    @authorized
    async def delete(self, path: str = "") -> None:
        await super().delete(await self.open_to_write(path))

    def _finish_model(self, model: dict[str, Any], location: bool = False) -> None:
        writable = model["writable"] and not self.why_read_only()
        super()._finish_model({**model, "path": self.file.prefix + model["path"], "writable": writable}, location=False)


class DriveCheckpointsHandler(_DriveHandler, CheckpointsHandler):
    @web.authenticated
    @authorized
    async def get(self, path: str = "") -> None:
        await super().get(self.open_file(path))

    @web.authenticated
    @authorized
    async def post(self, path: str = "") -> None:
        await super().post(await self.open_to_write(path))


class DriveCheckpointHandler(_DriveHandler, ModifyCheckpointsHandler):
    @web.authenticated
    @authorized
    async def post(self, path: str, checkpoint_id: str) -> None:
        await super().post(await self.open_to_write(path), checkpoint_id)

    @web.authenticated
    @authorized
    async def delete(self, path: str, checkpoint_id: str) -> None:
        await super().delete(await self.open_to_write(path), checkpoint_id)


class DriveDownloadHandler(_DriveHandler):
    @web.authenticated
    @authorized
    async def get(self, path: str) -> None:
        self.open_file(path)
        if not self.file.path.is_file():
            raise NotFound(f"There is no file {self.file.path}.")
        self.set_attachment_header(self.file.path.name)
        self.finish(await asyncio.to_thread(self.file.path.read_bytes), set_content_type="application/x-ipynb+json")


class DriveExportHandler(ExtensionHandlerMixin, NbconvertFileHandler):
    """Serves JupyterLab's Save and Export, which asks Jupyter's own nbconvert address for a path on this drive."""

    @property
    def auth_resource(self) -> str:
        return _resource_of(self.path_args[1])

    @property
    def contents_manager(self) -> AsyncFileContentsManager:
        return _manager(self._file().folder, self.settings["contents_manager"])

    @web.authenticated
    @authorized
    async def get(self, format: str, path: str) -> None:
        await super().get(format, self._file().name)

    def _file(self) -> DriveFile:
        extension: Any = self.extensionapp
        paths: PathResolver = extension.paths
        try:
            return paths.drive_file(self.path_args[1])
        except NotFound as error:
            raise web.HTTPError(404, "%s", error) from None


class LocateHandler(OrionHandler):
    """Returns the drive path of a definition or a run notebook."""

    @property
    def auth_resource(self) -> str:
        return AGENTS if name_of_file(Path(self.get_query_argument("path", "")).name) else RUNS

    @web.authenticated
    @authorized
    async def get(self) -> None:
        workspace, path = Path(self.get_query_argument("workspace")), self.get_query_argument("path")
        now = await self.orion.store.workspace_now(workspace)
        file = path.removeprefix(f"{workspace}{os.sep}")
        on_drive = self.paths.drive_path(now, file)
        if not await asyncio.to_thread(os.path.isfile, now / file):
            raise NotFound(f"{Path(file).name} has been deleted or moved, so it cannot be opened.")
        self.reply({"path": on_drive})


ROUTES = [
    ("locate", LocateHandler),
    ("download/(.+)", DriveDownloadHandler),
    ("contents/(.+)/checkpoints", DriveCheckpointsHandler),
    (r"contents/(.+)/checkpoints/([\w-]+)", DriveCheckpointHandler),
    ("contents/(.+)", DriveContentsHandler),
]
EXPORT_ROUTE = (rf"/nbconvert/(\w+)/{DRIVE_NAME}(?::|%3A)(.+)", DriveExportHandler)
