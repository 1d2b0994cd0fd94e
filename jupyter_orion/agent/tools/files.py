"""The tools that list and read the user's files."""

import asyncio
import os
from collections.abc import Mapping
from fnmatch import fnmatch
from pathlib import Path

from pydantic import Field

from jupyter_orion.agent.context import RunContext
from jupyter_orion.agent.file_listing import entries_of, files_below
from jupyter_orion.agent.images import image_url, is_image
from jupyter_orion.agent.sandbox_access import is_behind_allowed_link
from jupyter_orion.agent.tools.base import Arguments, Tool, ToolResult, page, readable_path, typed_tool
from jupyter_orion.agent.tools.user_notebook import UserNotebookToolset
from jupyter_orion.definitions.skills import Skill
from jupyter_orion.errors import ToolError
from jupyter_orion.notebook.user_file import is_notebook
from jupyter_orion.utils.redaction import without_connection_passwords
from jupyter_orion.utils.secret_files import PRIVATE_KEY
from jupyter_orion.utils.text import redact

_FURTHEST_OFFSET = 20_000_000
_MOST_ENTRIES = 200_000
_MOST_LISTED = 200


class ListFiles(Arguments):
    """List a folder of the workspace, or search below it."""

    tool_name = "list_files"
    path: str = "."
    glob: str = Field("", description="Such as *.csv")


class ReadFile(Arguments):
    """Read a text file, a notebook or an image in the workspace, from a character offset."""

    tool_name = "read_file"
    path: str
    offset: int = Field(0, ge=0)


class FileToolset:
    """A model may read attachments, a loaded skill's files, and what in the workspace is not hidden or secret."""

    def __init__(self, context: RunContext, skills: Mapping[str, Skill], notebooks: UserNotebookToolset) -> None:
        self._context = context
        self._skills = skills
        self._notebooks = notebooks

    def tools(self) -> list[Tool]:
        return [typed_tool(ListFiles, self._list), typed_tool(ReadFile, self._read)]

    async def _list(self, arguments: ListFiles) -> ToolResult:
        workspace = self._context.spec.workspace
        if not (
            workspace.is_visible_workspace_path(arguments.path)
            or await is_behind_allowed_link(self._context, arguments.path)
        ):
            raise ToolError(
                f"{arguments.path} is secret, hidden or outside the workspace. Code can ask to follow a link."
            )
        try:
            paths = await asyncio.to_thread(_find, workspace.root / arguments.path, arguments.glob)
        except OSError as error:
            raise ToolError(f"{arguments.path} cannot be listed: {error.strerror}.") from None
        lines = [workspace.relative(path) + _kind_or_size(path) for path in paths[:_MOST_LISTED]]
        more = [f"[{len(paths) - _MOST_LISTED:,} more: narrow it with glob.]"] if paths[_MOST_LISTED:] else []
        return ToolResult("\n".join([*lines, *more]) or "There is no such file there.")

    async def _read(self, arguments: ReadFile) -> ToolResult:
        context, path, workspace = self._context, arguments.path, self._context.readable
        is_in_skill = any(self._skills[name].holds(workspace.root / path) for name in context.result.skills)
        path = path if is_in_skill or await is_behind_allowed_link(context, path) else readable_path(workspace, path)
        if not os.path.isfile(file := workspace.root / path):  # noqa: PTH113 - it never raises
            raise ToolError(f"There is no file {file.name} there.")
        if is_notebook(path):
            return await self._notebooks.read(path, arguments.offset)
        if is_image(path):
            result = ToolResult("The image follows.", [await asyncio.to_thread(image_url, file)])
        else:
            result = ToolResult(await self._text(path, arguments.offset, is_attached=path in workspace.picked))
        context.file_read(path)
        return result

    async def _text(self, path: str, offset: int, *, is_attached: bool) -> str:
        context, page_size = self._context, self._context.settings.output_characters
        if offset > _FURTHEST_OFFSET:
            raise ToolError("That is too far into the file. Read it with code instead.")
        try:
            text = await asyncio.to_thread(_start_of, context.spec.workspace.root / path, offset + 2 * page_size)
        except OSError as error:
            raise ToolError(f"{path} cannot be read: {error.strerror}.") from None
        if "\0" in text:
            raise ToolError(f"{path} is not a UTF-8 text file. Read it with code instead.")
        if PRIVATE_KEY.search(text) and not is_attached:
            raise ToolError(f"{path} holds a private key, and was not attached.")
        return page(without_connection_passwords(redact(text, context.models.secrets)), offset, page_size)


def _find(folder: Path, pattern: str) -> list[Path]:
    if not pattern:
        entries = sorted(entries_of(folder, _MOST_ENTRIES), key=lambda entry: not entry.is_dir())
        return [Path(entry.path) for entry in entries]
    pattern = f"*/{pattern.lower().replace('**/', '')}"
    found = files_below(folder, most_folders=5000, most_entries=_MOST_ENTRIES)
    return [Path(path) for path in found if fnmatch(path.lower(), pattern)]


def _kind_or_size(path: Path) -> str:
    try:
        return "/" if path.is_dir() else f" ({path.stat().st_size:,} bytes)"
    except OSError:
        return " (a broken link)"


def _start_of(path: Path, characters: int) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(characters)
