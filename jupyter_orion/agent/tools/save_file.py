"""The tool that copies a file from the run's own folder into the workspace."""

import asyncio
import os
import re
import shutil
import tempfile
from pathlib import Path

from pydantic import Field

from jupyter_orion.agent.context import RunContext
from jupyter_orion.agent.run_files import RunFiles
from jupyter_orion.agent.sandbox_access import why_saving_asks
from jupyter_orion.agent.tools.base import Arguments, Tool, ToolResult, typed_tool
from jupyter_orion.errors import ToolError
from jupyter_orion.events import Question
from jupyter_orion.notebook.run_folder import is_plain_file_in
from jupyter_orion.utils.files import pieces_of
from jupyter_orion.utils.tasks import uninterrupted
from jupyter_orion.utils.text import listed, omission
from jupyter_orion.workspace import Workspace

_LONGEST_SHOWN = 100_000


class SaveFile(Arguments):
    """Copy a file from $ORION_FILES into the workspace."""

    tool_name = "save_file"
    source: str = Field(description="Its name in $ORION_FILES")
    destination: str = Field(description="A path in the workspace", pattern=r"^[^\x00]*$")


def save_file_tools(context: RunContext, files: RunFiles) -> list[Tool]:
    root = context.spec.workspace.root

    async def save_file(arguments: SaveFile) -> ToolResult:
        source = _find(arguments.source, files.folder, context.readable)
        target = Path(os.path.normpath(root / arguments.destination))
        if arguments.destination.endswith("/") or os.path.isdir(target):  # noqa: PTH112 - it never raises
            target /= source.name
        if not (target.is_relative_to(root) and not arguments.destination.startswith("~")):
            raise ToolError(f"{arguments.destination} is outside the workspace.")
        try:
            # The kernel could change the file while a question waits, so what is shown and saved is a copy.
            with tempfile.TemporaryDirectory() as folder:
                if special := why_saving_asks(root, target):
                    source = Path(await asyncio.to_thread(shutil.copy, source, folder))
                    await context.require_approval(
                        _question(source, special), "The user denied this, so nothing was saved."
                    )
                await uninterrupted(asyncio.to_thread(files.write, target, pieces_of(source)))
        except OSError as error:
            raise ToolError(f"{arguments.destination} cannot be written: {error.strerror}.") from None
        files.publish()
        context.step(f"Saved {target.name}")
        return ToolResult(f"Saved as {context.spec.workspace.relative(target)}.")

    return [typed_tool(SaveFile, save_file)] if context.result.sandbox else []


def _question(source: Path, special: str) -> Question:
    size = source.stat().st_size
    with source.open("rb") as file:
        start = file.read(_LONGEST_SHOWN)
    shown = "" if b"\0" in start else start.decode(errors="replace") + omission(size - len(start)) * (size > len(start))
    return Question(
        kind="approval", scope="call", text=f"Save {source.name} ({size:,} bytes)? This {special}.", code=shown
    )


def _find(name: str, folder: Path, workspace: Workspace) -> Path:
    name = re.sub(r"\A\$?\{?ORION_FILES\}?/", "", name)
    for file in (Path(os.path.normpath(base / name)) for base in (folder, workspace.root)):
        if is_plain_file_in(folder, file):
            return file
    if (found := workspace.find_file(name)) in workspace.picked and ".files/" in str(found):
        return workspace.root / str(found)  # A collaborator made it.
    present = sorted(path.name for path in folder.glob("*"))
    raise ToolError(f"{name} is not a file in $ORION_FILES, which has: {listed(present, 20) or 'nothing yet'}.")
