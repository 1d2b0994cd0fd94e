"""Translates between the browser's paths and the server's.

A path on the drive is `WORKSPACE/@SOURCE/FILE`, such as `project/@agents/tmp/a/run.ipynb`.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from jupyter_orion.definitions.binding import find_attachments
from jupyter_orion.definitions.mentions import mentioned_files
from jupyter_orion.errors import NotFound, WrongCall
from jupyter_orion.events import Request
from jupyter_orion.workspace import DefinitionScope, Workspace

DRIVE_NAME = "orion"
_DRIVE_PATH = re.compile(r"(?P<workspace>.*/)?@(?P<source>[a-z-]+)/(?P<file>[^@\0]+\.ipynb)", re.IGNORECASE)


@dataclass(frozen=True)
class DriveFile:
    """A notebook in an agent folder, as named by a drive path."""

    workspace: Workspace
    source: DefinitionScope
    prefix: str
    """The drive path up to `name`."""
    name: str
    """The file's path relative to the agent folder."""

    @property
    def folder(self) -> Path:
        return self.workspace.agent_folders()[self.source]

    @property
    def path(self) -> Path:
        return self.folder / self.name


@dataclass(frozen=True)
class PathResolver:
    """Converts the browser's paths to files and workspaces under the server's `root`, and back."""

    root: Path

    def workspace(self, folder: str) -> Workspace:
        return Workspace.discover(self._inside(folder), ceiling=self.root)

    def file(self, path: str) -> str:
        """The absolute path of a file that the file browser names."""
        folder, _, name = path.rpartition("/")
        return str(self._inside(folder) / name)

    def drive_file(self, drive_path: str) -> DriveFile:
        match = _DRIVE_PATH.fullmatch(drive_path.strip("/"))
        if match and not any(part in ("", ".", "..") for part in re.split(r"[/\\]", match["file"])):
            workspace = Workspace.from_root(self._inside(match["workspace"] or ""))
            for source, folder in workspace.agent_folders().items():
                if source == match["source"] and (folder / match["file"]).resolve().is_relative_to(folder.resolve()):
                    return DriveFile(workspace, source, match.string[: match.start("file")], match["file"])
        raise NotFound(f"{drive_path} is not a notebook in an agent folder.")

    def drive_path(self, workspace_root: Path, file: str) -> str:
        workspace = Workspace.from_root(workspace_root)
        path = workspace.root / file
        for source, folder in reversed(workspace.agent_folders().items()):
            if path.is_relative_to(folder) and (above := self.folder_of(workspace.root)) is not None:
                return f"{above}/@{source}/{path.relative_to(folder).as_posix()}".lstrip("/")
        raise NotFound(f"{file} is not in an agent folder that this server can reach.")

    def document(self, path: str) -> tuple[Workspace, Path]:
        """Return the workspace and the file of a document that is open on the default drive or on the Orion drive."""
        if path.startswith(f"{DRIVE_NAME}:"):
            file = self.drive_file(path.partition(":")[2])
            return file.workspace, file.path
        folder, _, name = path.rpartition("/")
        return self.workspace(folder), self._inside(folder) / name

    def require_inside(self, request: Request, workspace: Workspace) -> None:
        for name in find_attachments([*request.attachments, *mentioned_files(request.text, workspace)], workspace):
            if not any(map((workspace.root / name).resolve().is_relative_to, (self.root, workspace.root.resolve()))):
                raise WrongCall(f"The attachment {name} lies outside the folder that this server serves.")

    def folder_of(self, workspace_root: Path) -> str | None:
        """Return the workspace's path in the file browser, or None if it is outside the server's root."""
        inside = (path for path in (workspace_root, workspace_root.resolve()) if path.is_relative_to(self.root))
        return next(("/".join(path.relative_to(self.root).parts) for path in inside), None)

    def _inside(self, folder: str) -> Path:
        path = Path(os.path.normpath(self.root / folder.strip("/")))
        if not (path.is_relative_to(self.root) and os.path.isdir(path)):  # noqa: PTH112 - it never raises
            raise NotFound(f"There is no folder {folder} on this server.")
        return path
