"""The tools that work on the run notebook. They keep the Orion IDE's names, as prompts mention them."""

from collections.abc import Iterator, Sequence
from shutil import which
from typing import Annotated, Literal

from pydantic import AliasChoices, BeforeValidator, Field

from jupyter_orion.agent import prompts
from jupyter_orion.agent.context import RunContext
from jupyter_orion.agent.session import NotebookSession
from jupyter_orion.agent.tools.base import Arguments, Tool, ToolResult, page, typed_tool
from jupyter_orion.definitions.tags import CHECK, SKIP
from jupyter_orion.errors import ToolError
from jupyter_orion.events import Question, diff
from jupyter_orion.kernels.specs import uses_gateway
from jupyter_orion.notebook import gates, outputs
from jupyter_orion.notebook.cell import OUTSIDE, Cell
from jupyter_orion.notebook.resume import remaining
from jupyter_orion.notebook.thresholds import require_same_thresholds
from jupyter_orion.utils.text import as_list

_DENIED = "The user denied this, so it did not run."

CellId = Annotated[str, Field(description="A cell id", validation_alias=AliasChoices("cell", "cell_id", "id"))]
Code = Annotated[str, Field(pattern=r"\S")]


class ExecuteCell(Arguments):
    """Run existing cells in order, stopping at an error."""

    tool_name = "execute_cell"
    cells: Annotated[list[str], BeforeValidator(as_list), Field(min_length=1, description="Cell ids")]


class InsertCell(Arguments):
    """Add a cell and run it. Variables from earlier cells are available."""

    tool_name = "insert_cell"
    source: Code
    cell_type: Literal["code", "markdown"] = "code"


class OverwriteCellSource(Arguments):
    """Replace a cell's code and run it."""

    tool_name = "overwrite_cell_source"
    cell: CellId
    source: Code


class DeleteCell(Arguments):
    """Retire a cell."""

    tool_name = "delete_cell"
    cell: CellId


class ReadCellOutput(Arguments):
    """Read a cell's output, from a character offset."""

    tool_name = "read_cell_output"
    cell: CellId
    offset: int = Field(0, ge=0)


class RestartNotebook(Arguments):
    """Restart the kernel. All variables are lost."""

    tool_name = "restart_notebook"
    reason: str = ""


class Bash(Arguments):
    """Run a shell command in the workspace."""

    tool_name = "bash"
    command: Code


class SandboxedBash(Bash):
    """Run a shell command in the workspace."""

    outside_sandbox: bool = Field(False, description="For a download or an install. It asks the user.")


class NotebookToolset:
    """The tools that add, change and run cells. Outside a sandbox, a model's code is approved before each execution."""

    def __init__(self, context: RunContext, session: NotebookSession) -> None:
        self._context = context
        self._session = session
        self._notebook = session.notebook
        self._page_size = context.settings.output_characters

    def tools(self) -> list[Tool]:
        bash = SandboxedBash if self._context.result.sandbox else Bash
        has_bash = which("bash") or uses_gateway(self._context.spec.definition, self._context.settings.config)
        shell = [typed_tool(bash, self._bash)] if has_bash and self._notebook.language == "python" else []
        return [
            typed_tool(ExecuteCell, self._execute),
            typed_tool(InsertCell, self._insert),
            typed_tool(OverwriteCellSource, self._overwrite),
            typed_tool(DeleteCell, self._delete),
            typed_tool(ReadCellOutput, self._read_output),
            typed_tool(RestartNotebook, self._restart),
            *shell,
        ]

    async def _execute(self, arguments: ExecuteCell) -> ToolResult:
        return self._report(await self._run([*map(self._cell, arguments.cells)]))

    async def _insert(self, arguments: InsertCell) -> ToolResult:
        if arguments.cell_type == "markdown":
            self._session.edited(self._notebook.add_markdown(arguments.source))
            return ToolResult("Added.")
        failed, source = self._as_repair(arguments.source)
        require_same_thresholds(source, failed, self._notebook, self._context.spec.definition)
        await self._approve(source, "Run this code?")
        cell = self._replace(failed, source) if failed and not failed.required else Cell(source, "model")
        return await self._run_approved(cell, is_shortened=failed is not None)

    def _as_repair(self, source: str) -> tuple[Cell | None, str]:
        """The failed cell that a new cell repeats in part, if any, and the code that has yet to run.

        Models often mend a failed cell by sending all of it again as a new one.
        """
        notebook = self._notebook
        for failed in (cell for cell in reversed(notebook.on_kernel) if notebook.is_resumable(cell)):
            if not failed.successor and CHECK not in failed.tags:
                rest = remaining(source, failed, notebook.on_kernel, is_new_cell=True)
                if rest != source:
                    return failed, rest
        return None, source

    async def _overwrite(self, arguments: OverwriteCellSource) -> ToolResult:
        old, source = self._cell(arguments.cell), arguments.source
        gates.require_changeable(old)
        gates.require_reachable(old, self._notebook)
        require_same_thresholds(source, old, self._notebook, self._context.spec.definition)
        if self._notebook.is_resumable(old):
            source = remaining(source, old, self._notebook.on_kernel) or "pass"
        await self._approve(source, f"Replace {old.name.lower()} with this code, and run it?", old.source)
        return await self._run_approved(self._replace(old, source), is_shortened=source != arguments.source)

    def _replace(self, old: Cell, source: str) -> Cell:
        new = self._notebook.replace(old, source)
        self._session.edited(old)
        return new

    async def _run_approved(self, cell: Cell, *, is_shortened: bool) -> ToolResult:
        note = prompts.shortened(cell.source) if is_shortened else ""
        result = self._report(await self._run([cell], approved=cell))
        return ToolResult(note + result.text, result.images)

    async def _delete(self, arguments: DeleteCell) -> ToolResult:
        cell = self._cell(arguments.cell)
        gates.require_changeable(cell)
        if cell in self._notebook.outstanding():
            raise ToolError("This workflow cell has to succeed, and deleting it is no repair.")
        cell.retired = True
        self._session.edited(cell)
        return ToolResult("Retired. What it did is not undone.")

    async def _read_output(self, arguments: ReadCellOutput) -> ToolResult:
        cell = self._cell(arguments.cell)
        text = outputs.as_text(cell.outputs)
        if not text:
            return self._report([cell])
        return ToolResult(page(text, arguments.offset, self._page_size), list(outputs.images(cell.outputs)))

    async def _restart(self, _: RestartNotebook) -> ToolResult:
        self._session.release_kernel()
        return ToolResult("Restarted. All variables are gone.")

    async def _bash(self, arguments: Bash) -> ToolResult:
        source = f"%%bash\n{arguments.command}"
        if not (getattr(arguments, "outside_sandbox", False) and await self._session.is_sandboxed()):
            return await self._insert(InsertCell(source=source))
        text = "Run this outside the sandbox? It gets the network, and can read and change all that you can."
        question = Question(kind="approval", scope="call", text=text, code=arguments.command, language="bash")
        await self._context.require_approval(question, _DENIED)
        await self._session.run_outside_sandbox(Cell(source, "model", metadata={"tags": [OUTSIDE]}))
        return self._report(self._session.ran[-1:])

    async def _run(self, cells: Sequence[Cell], *, approved: Cell | None = None) -> list[Cell]:
        """Run `cells` up to the first that fails, and return those that ran. The user has allowed `approved`."""
        start = len(self._session.ran)
        for cell in dict.fromkeys(self._with_parameters(cells)):
            gates.require_reachable(cell, self._notebook)
            if cell is not approved and (question := self._question_about(cell)):
                await self._approve(self._notebook.source_to_run(cell), question)
            if not await self._session.run(cell):
                break
        return self._session.ran[start:]

    def _question_about(self, cell: Cell) -> str | None:
        """What to ask before running an existing cell, if anything. An approval covers only one execution."""
        if SKIP in cell.tags:
            return f"Run {cell.name.lower()}, which its author marked to be skipped?"
        was_approved = cell.author == "model" or (self._session.has_approved_values and cell.state != "pending")
        return "Run this code again?" if was_approved else None

    def _with_parameters(self, cells: Sequence[Cell]) -> Iterator[Cell]:
        """`cells`, with the cells that set the parameters wherever they would otherwise be missed or undone."""
        setters, order = self._notebook.parameter_cells(), self._notebook.cells.index
        unset = [] if self._notebook.outstanding() else [setter for setter in setters if setter.state == "pending"]
        for cell in cells:
            if cell in setters:
                yield from setters[setters.index(cell) :]
            # The defaults may rest on cells above them, so those cells run without.
            elif unset and (cell not in self._notebook.cells or order(cell) > order(setters[0])):
                yield from (*unset, cell)
            else:
                yield cell

    async def _approve(self, source: str, text: str, replaces: str | None = None) -> None:
        if await self._session.is_sandboxed():
            return
        if reason := (await self._session.kernel.launch_spec()).why_no_sandbox:
            self._context.notice(f"Code needs your approval: there is no sandbox, as {reason}.")
        text += " It has no sandbox, so it can read and change all that you can."
        changes = diff(replaces.split("\n"), source.split("\n")) if replaces else []
        question = Question(kind="approval", text=text, code=source, language=self._notebook.language, diff=changes)
        await self._context.require_approval(question, _DENIED)

    def _report(self, cells: Sequence[Cell]) -> ToolResult:
        return ToolResult(prompts.cell_report(self._session, cells, self._page_size), prompts.plots(cells))

    def _cell(self, address: str) -> Cell:
        cell = self._notebook.find(address)
        if cell is None:
            known = ", ".join(cell.id for cell in self._notebook.code if not cell.retired)
            raise ToolError(f"There is no code cell {address}. The ids are: {known or 'none yet'}.")
        return cell
