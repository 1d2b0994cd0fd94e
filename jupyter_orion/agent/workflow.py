"""Runs cells on an agent's behalf: in order, with their deadlines, and approved where they must be."""

from collections.abc import Iterator, Sequence

from jupyter_orion.agent import prompts
from jupyter_orion.agent.context import Host
from jupyter_orion.agent.session import NotebookSession
from jupyter_orion.agent.tools.base import ToolResult
from jupyter_orion.definitions.definition import Definition
from jupyter_orion.errors import WrongCall
from jupyter_orion.events import Question, diff
from jupyter_orion.notebook.cell import SKIP, Cell
from jupyter_orion.settings import OrionSettings


class Workflow:
    def __init__(
        self,
        definition: Definition,
        session: NotebookSession,
        settings: OrionSettings,
        host: Host,
        *,
        started_by_name: bool,
    ) -> None:
        self.session = session
        self.notebook = session.notebook
        self.ran: list[Cell] = []
        self.has_approved_values = False
        self._definition = definition
        self._settings = settings
        self._host = host
        self._started_by_name = started_by_name

    async def advance(self) -> list[Cell]:
        """Run the outstanding workflow cells, unless an unrepaired one is in the way."""
        outstanding = self.notebook.outstanding()
        if not outstanding or outstanding[0].state != "pending":
            return []
        return await self.run(outstanding)

    async def run(self, cells: Sequence[Cell], *, approved: Cell | None = None) -> list[Cell]:
        """Run `cells` up to the first that fails, and return those that ran. The user has allowed `approved`."""
        start = len(self.ran)
        for cell in dict.fromkeys(self._with_parameters(cells)):
            if cell is not approved and (question := self._question_about(cell)):
                await self.approve(cell.source if self.notebook.is_resumable(cell) else cell.whole_source, question)
            if not await self._run_one(cell):
                break
        return self.ran[start:]

    def _question_about(self, cell: Cell) -> str | None:
        """An approval covers one execution, so a model's code asks each time, and so do cells on its risky values."""
        if SKIP in cell.tags:
            return f"Run {cell.name.lower()}, which its author marked to be skipped?"
        is_covered_once = cell.author == "model" or (self.has_approved_values and cell.state != "pending")
        return "Run this code again?" if is_covered_once else None

    async def approve(self, source: str, question: str, replaces: str | None = None) -> None:
        """Raises WrongCall, which the model reads, if the user says no."""
        changes = diff(replaces.split("\n"), source.split("\n")) if replaces else []
        answer = await self._host.ask(
            Question(kind="approval", text=question, code=source, language=self._definition.language, diff=changes)
        )
        if answer.decision == "deny":
            raise WrongCall(f"The user denied this, so it did not run. {answer.text}".strip())

    def report(self, cells: Sequence[Cell]) -> ToolResult:
        parts = [prompts.outcome(cell, self._settings.output_characters) for cell in cells]
        return ToolResult("\n\n".join([*parts, *self.advice()]), prompts.plots(cells))

    def advice(self) -> list[str]:
        gone = [prompts.KERNEL_GONE] if self.ran and not self.session.has_kernel else []
        return gone + [prompts.repair(cell) for cell in self.notebook.outstanding()[:1] if cell.state == "failed"]

    def _with_parameters(self, cells: Sequence[Cell]) -> Iterator[Cell]:
        """A model that picks its own cells must not end up without the run's values, or on the defaults."""
        setters, order = self.notebook.parameter_cells(), self.notebook.cells.index
        unset = [] if self.notebook.outstanding() else [setter for setter in setters if setter.state == "pending"]
        for cell in cells:
            if cell in setters:
                yield from setters[setters.index(cell) :]
            # The defaults may rest on cells above them, so those cells run without.
            elif unset and (cell not in self.notebook.cells or order(cell) > order(setters[0])):
                yield from (*unset, cell)
            else:
                yield cell

    async def _run_one(self, cell: Cell) -> bool:
        asked_for, cell = cell, self.notebook.to_run(cell)
        if asked_for is not cell:
            self.session.edited(asked_for)
        try:
            await self.session.run(cell, self._deadline(cell))
        finally:
            self.ran += [one for one in (cell, cell.successor) if one and one.state != "pending"]
        return cell.state == "ok" and not cell.is_head

    def _deadline(self, cell: Cell) -> float | None:
        if by_author := self._definition.options.limits.cell_seconds:
            return by_author
        return None if self._started_by_name and cell.author != "model" else self._settings.cell_seconds
