"""The tools that read, edit and run the user's own notebook: in the browser if it is open there, else on disk."""

import asyncio
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from jupyter_orion.agent.context import RunContext
from jupyter_orion.agent.run_files import RunFiles
from jupyter_orion.agent.tools.base import Arguments, Tool, ToolResult, page, readable_path, typed_tool
from jupyter_orion.agent.tools.notebook import CellId
from jupyter_orion.definitions.definition import SUFFIX
from jupyter_orion.errors import TabClosed, ToolError, WrongCall
from jupyter_orion.events import CellEdit, NotebookReply, NotebookRequest, Question, UserCell, diff, new_id
from jupyter_orion.models.base import Message
from jupyter_orion.notebook import outputs
from jupyter_orion.notebook.user_file import edited, is_notebook, read_cells
from jupyter_orion.utils.redaction import without_connection_passwords
from jupyter_orion.utils.tasks import uninterrupted
from jupyter_orion.utils.text import REDACTED, as_list, fenced, head_and_tail, listed, plural, redact, sanitize_json

_OUTPUT_IN_A_LISTING = 1500
_PAGES_IN_A_LISTING = 4
_LATEST_IMAGES = 4

NotebookPath = Annotated[str, Field(description="By default, the active notebook")]


class ReadNotebook(Arguments):
    """Read the user's own notebook: its cells, their ids and their outputs."""

    tool_name = "read_notebook"
    path: NotebookPath = ""
    offset: int = Field(0, ge=0)


class EditNotebook(Arguments):
    """Change a cell of the user's own notebook. They see a diff. It does not run the cell."""

    tool_name = "edit_notebook"
    path: NotebookPath = ""
    cell: CellId
    source: str = Field("", description="The cell's whole new source")
    action: Literal["replace", "insert_after", "delete"] = "replace"
    cell_type: Literal["code", "markdown"] = Field("code", description="Of an inserted cell")


class RunInNotebook(Arguments):
    """Run cells of the user's own notebook on their kernel, which has their variables."""

    tool_name = "run_in_notebook"
    path: NotebookPath = ""
    cells: Annotated[list[str], BeforeValidator(as_list), Field(min_length=1, description="Cell ids")]


class UserNotebookToolset:
    """Offered to the parent once a notebook is active, attached or named. An edit never replaces text unseen."""

    def __init__(self, context: RunContext, files: RunFiles, messages: Sequence[Message]) -> None:
        self._context = context
        self._files = files
        self._messages = messages

    def tools(self) -> list[Tool]:
        tools = [
            typed_tool(ReadNotebook, self._read),
            typed_tool(EditNotebook, self._edit),
            typed_tool(RunInNotebook, self._run),
        ]
        return [replace(tool, is_offered=self._is_offered) for tool in tools] if self._context.leads_chat else []

    async def read(self, path: str, offset: int) -> ToolResult:
        """The notebook as text, with its latest plots. `path` has been checked."""
        cells, remark = await self._cells(path)
        self._context.file_read(path)
        result = self._listing(cells, _OUTPUT_IN_A_LISTING)
        length = _PAGES_IN_A_LISTING * self._context.settings.output_characters
        return ToolResult(remark + page(result.text, offset, length), [] if offset else result.images)

    def _is_offered(self) -> bool:
        context = self._context
        turns = (*context.chat, context.result)
        said = (text for run in turns for text in (run.message, *run.steering))
        read = (path for run in turns for path in run.reads)
        is_named = any(".ipynb" in text.lower() for text in said)
        return is_named or any(map(is_notebook, [*context.readable.picked, *read]))

    async def _read(self, arguments: ReadNotebook) -> ToolResult:
        return await self.read(self._path(arguments.path), arguments.offset)

    async def _edit(self, arguments: EditNotebook) -> ToolResult:
        path = self._path(arguments.path, to_change=True)
        cells, remark = await self._cells(path)
        if remark:
            raise TabClosed(f"{remark}Nothing was changed. Call this again to change the file, which needs approval.")
        edit = self._edit_for(path, cells, arguments)
        is_in_browser = await self._edit_in_browser(edit)
        if not is_in_browser:
            await self._approve_file_edit(edit)
            # The user may have opened the notebook while the question waited.
            is_in_browser = await self._edit_in_browser(edit)
        if not is_in_browser:
            await self._edit_file(edit)
        self._context.step(f"Edited {path}")
        done = {"replace": "Changed", "insert_after": "Inserted", "delete": "Deleted"}[edit.action]
        how = "The user sees the diff, and can reject it." if is_in_browser else "The file is saved."
        return ToolResult(f"{done} cell {edit.cell}. {how}")

    def _edit_for(self, path: str, cells: list[UserCell], arguments: EditNotebook) -> CellEdit:
        action, source = arguments.action, "" if arguments.action == "delete" else arguments.source
        if action != "delete" and not source.strip():
            raise ToolError("Give the cell's whole new source. To remove a cell, use the action delete.")
        if action == "insert_after":
            above = _find(cells, arguments.cell).id if cells else None
            new = UserCell(id=new_id(), cell_type=arguments.cell_type, source="")
        else:
            new = _find(cells, arguments.cell)
            above = cells[cells.index(new) - 1].id if new is not cells[0] else None
            self._require_seen(path, new)
        source = self._with_secret_lines(source, new.source)
        if action == "replace" and source == new.source:
            raise ToolError("The cell has that source already.")
        return CellEdit(
            path=path,
            action=action,
            cell=new.id,
            cell_type=new.cell_type,
            previous=above,
            before=new.source,
            after=source,
        )

    def _with_secret_lines(self, source: str, before: str) -> str:
        """`source`, with the user's own line wherever the model has kept one that it saw blanked."""
        originals: dict[str, list[str]] = {}
        for line in before.split("\n"):
            originals.setdefault(self._blanked(line).strip(), []).append(line.strip())
        lines = source.split("\n")
        for index, line in ((index, line) for index, line in enumerate(lines) if REDACTED in line):
            if not originals.get(line.strip()):
                raise ToolError(
                    f"{REDACTED} stands for a key that you cannot see. Keep that line as it is, or ask the user."
                )
            lines[index] = line.replace(line.strip(), originals[line.strip()].pop(0))
        return "\n".join(lines)

    def _blanked(self, text: str) -> str:
        return without_connection_passwords(redact(text, self._context.models.secrets))

    def _require_seen(self, path: str, cell: UserCell) -> None:
        """Raise ToolError, with the cell as it is now, if the model knows it only as it was before the user typed."""
        spec, source = self._context.spec, self._blanked(cell.source)
        # The results of its latest calls have yet to reach it.
        latest = max(index for index, message in enumerate(self._messages) if message.role == "assistant")
        texts = [message.text for message in self._messages[:latest] if not message.is_background]
        written = [(call.arguments or {}).get("source") for message in self._messages for call in message.calls]
        # A cell that the user attached is followed by its output.
        shown = (fenced(source), f"```\n{source}\n\n# Its ")
        if source in written or any(form in self._blanked(text) for text in texts for form in shown):
            return
        at_start = spec.request.notebook.sources if spec.request.notebook and path == spec.active_notebook else {}
        was_mentioned = any(
            re.search(rf"(?:\[id|(?:Changed|Inserted|seen) cell) {re.escape(cell.id)}\b", text) for text in texts
        )
        if was_mentioned or at_start.get(cell.id, cell.source) != cell.source:
            raise ToolError(
                f"You have not seen cell {cell.id} as the user now has it, so nothing was changed. "
                f"Keep what they wrote, and send your edit again. It reads:\n{fenced(source)}"
            )

    async def _edit_in_browser(self, edit: CellEdit) -> bool:
        if is_done := await self._request(edit.path, NotebookRequest(edit=edit)) is not None:
            self._context.result.edits = [*self._context.result.edits, without_connection_passwords(edit)]
        return is_done

    async def _approve_file_edit(self, edit: CellEdit) -> None:
        verb = {"replace": "Change", "insert_after": "Insert", "delete": "Delete"}[edit.action]
        question = Question(
            kind="approval",
            scope="notebook",
            text=f"{verb} this cell in your notebook {edit.path}? It is not open in a browser, so its file is changed.",
            code=edit.after or edit.before,
            diff=diff(edit.before.splitlines(), edit.after.splitlines()),
        )
        await self._context.require_approval(question, "The user denied this, so the notebook is unchanged.")

    async def _edit_file(self, edit: CellEdit) -> None:
        workspace = self._context.spec.workspace
        contents = await asyncio.to_thread(edited, workspace.root / edit.path, edit)
        try:
            if not os.access(workspace.root / edit.path, os.W_OK):
                raise ToolError(f"{edit.path} is read-only.")
            await uninterrupted(asyncio.to_thread(self._files.write, workspace.root / edit.path, [contents]))
            self._files.publish()
        except OSError as error:
            raise ToolError(f"{edit.path} cannot be saved: {error.strerror}.") from None

    async def _run(self, arguments: RunInNotebook) -> ToolResult:
        context, path = self._context, self._path(arguments.path, to_change=True)
        if not context.open_notebooks:
            raise ToolError(
                "There is no Jupyter server here, so no kernel of the user's. Run the code with insert_cell."
            )
        known, remark = await self._cells(path)
        if remark:
            raise TabClosed(f"{remark}Nothing ran.")
        cells = [
            cell for cell in (_find(known, one) for one in dict.fromkeys(arguments.cells)) if cell.cell_type == "code"
        ]
        if not cells:
            raise ToolError("None of those is a code cell.")
        text = f"Run {plural(len(cells), 'cell')} of {path} in your own kernel? That has no sandbox."
        code = "\n\n".join(cell.source for cell in cells)
        question = Question(
            kind="approval", scope="notebook", text=text, code=code, language=context.spec.definition.language
        )
        await context.require_approval(question, "The user denied this, so it did not run.")
        context.step(f"Running in {path}")
        try:
            reply = await self._request(path, NotebookRequest(run={cell.id: cell.source for cell in cells}))
            ran = (
                reply.cells
                if reply
                else await context.open_notebooks.run_without_tab(context.spec.workspace.root / path, cells)
            )
        except (WrongCall, ToolError) as error:
            context.notice(str(error))
            raise ToolError(str(error)) from None
        result = self._listing(ran, context.settings.output_characters)
        unrun = f"\n\nThat failed, so {plural(len(cells) - len(ran), 'cell')} did not run." * (len(ran) < len(cells))
        return ToolResult(result.text + unrun, result.images)

    async def _cells(self, path: str) -> tuple[list[UserCell], str]:
        """The cells as the user sees them, and a remark for the model if their tab has just closed."""
        remark = ""
        try:
            if reply := await self._request(path, NotebookRequest()):
                return reply.cells, ""
        except TabClosed as closed:
            remark = f"{closed} Only the saved file is left, without any unsaved edits.\n\n"
        return await asyncio.to_thread(read_cells, self._context.spec.workspace.root / path), remark

    async def _request(self, path: str, request: NotebookRequest) -> NotebookReply | None:
        context = self._context
        try:
            browser = context.open_notebooks
            reply = await browser.request(context.spec.workspace.root / path, request) if browser else None
        except TabClosed as closed:
            context.notice(str(closed))
            raise
        if reply and reply.error:
            raise ToolError(reply.error)
        return reply

    def _path(self, given: str, *, to_change: bool = False) -> str:
        workspace, active = self._context.readable, self._context.spec.active_notebook
        path = readable_path(workspace, given or active or ".")
        if not (is_notebook(path) and workspace.find_file(path)):
            if active and path == active:
                raise ToolError(f"{active} has been renamed or deleted. Find it with list_files, or ask the user.")
            raise ToolError(
                f"There is no notebook {given or 'active'}." + f" The active one is {active}." * bool(active)
            )
        # An edit there would be trusted with the definition, change a run's record, or change only an upload.
        if to_change and (path.lower().endswith(SUFFIX) or "/subagents/tmp/" in f"/{path}"):
            instead = f" The user's own is {active}." * bool(active)
            raise ToolError(f"{path} is an agent, a run's record or an uploaded copy, so it can only be read.{instead}")
        return path

    def _listing(self, cells: Sequence[UserCell], output_budget: int) -> ToolResult:
        parts, images = [], list[str]()
        for cell in cells:
            saved = outputs.from_saved(sanitize_json(cell.outputs))
            printed = head_and_tail(without_connection_passwords(outputs.as_text(saved)), output_budget)
            parts.append(
                f"[id {cell.id}, {cell.cell_type}]\n{fenced(cell.source)}" + f"\nOutput:\n{printed}" * bool(printed)
            )
            images += outputs.images(saved)
        text = self._blanked("\n\n".join(parts))
        return ToolResult(text or "The notebook has no cells.", images[-_LATEST_IMAGES:])


def _find(cells: list[UserCell], cell_id: str) -> UserCell:
    for cell in (cell for cell in cells if cell.id == cell_id):
        return cell
    raise ToolError(f"There is no cell {cell_id}. The ids are: {listed([cell.id for cell in cells], 30) or 'none'}.")
