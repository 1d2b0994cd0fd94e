"""Runs a definition's workflow: its code cells on the kernel, and its delegate cells as runs of other agents."""

import asyncio
import re
from collections.abc import Sequence
from typing import Any

from jupyter_orion.agent import prompts
from jupyter_orion.agent.context import RunContext
from jupyter_orion.agent.session import NotebookSession
from jupyter_orion.definitions.steps import WorkflowStep, read_steps
from jupyter_orion.errors import CheckFailed, KernelError, StepFailed, WorkflowFailed
from jupyter_orion.events import Result
from jupyter_orion.notebook import gates, outputs
from jupyter_orion.notebook.cell import STEP_OUTPUTS, Cell
from jupyter_orion.parameters.translators import outputs_assignment
from jupyter_orion.utils.text import did_you_mean


class Workflow:
    """Takes one run through the cells that it has to run, in order."""

    def __init__(self, context: RunContext, session: NotebookSession) -> None:
        self._context = context
        self._session = session
        self._notebook = session.notebook
        self._step_outputs: dict[str, Any] = {}

    async def run(self) -> list[Cell]:
        """Run the remaining cells up to the first that fails, and return those that ran.

        Nothing runs while a failed cell still awaits its repair. A failed step or check has none, so it raises.
        """
        ran: list[Cell] = []
        if not self._step_outputs:
            await self._warm_next_steps()
        while (cell := next(iter(self._notebook.outstanding()), None)) and cell.state == "pending":
            start = len(self._session.ran)
            await (self._delegate(cell) if cell.is_delegate else self._session.run(cell))
            ran += [cell] if cell.is_delegate else self._session.ran[start:]
        if ran and not cell and self._context.spec.definition.run == "all" and not self._context.spec.conversation:
            await self.finish()
            self._session.outputs_are_final = True
        return ran

    async def finish(self) -> None:
        """Run the checks and outputs cells that a model left out. Raises WorkflowFailed unless all is then done."""
        for cell in self._notebook.outstanding()[:1]:
            raise WorkflowFailed(f"{cell.name} failed: {cell.error}")
        for cell in gates.still_due(self._notebook):
            if not await self._session.run(cell):
                raise WorkflowFailed(f"{cell.name} failed: {self._session.ran[-1].error}")
        if unset := [
            name for name in self._context.spec.definition.outputs if name not in self._context.result.outputs
        ]:
            raise WorkflowFailed(f"The outputs cell did not set {', '.join(unset)}. Give each output a value.")

    async def _delegate(self, cell: Cell) -> None:
        steps = read_steps(cell.source, cell.number or 0)
        cell.state = "running"
        await self._session.save(cell)
        try:
            results = await self._run_steps(steps)
        except BaseException as error:
            cell.state = "stopped" if isinstance(error, asyncio.CancelledError) else "failed"
            raise
        finally:
            self._session.edited(cell)
        found: dict[str, list[Any]] = {}
        for step, result in zip(steps, results, strict=True):
            found.setdefault(step.variable, []).append(result.outputs)
        values = {name: several if len(several) > 1 else several[0] for name, several in found.items()}
        self._step_outputs |= values
        lines = (outputs_assignment(name, value, self._notebook.language) for name, value in values.items())
        heading = f"# The outputs of {', '.join(dict.fromkeys(f'/{step.agent}' for step in steps))}"
        self._notebook.add_step_outputs(cell, "\n".join([heading, *lines]))
        # A raw cell is saved without outputs, so only the model sees these.
        cell.outputs = [outputs.stream("stdout", prompts.report(result)) for result in results]

    async def _run_steps(self, steps: Sequence[WorkflowStep]) -> list[Result]:
        """Run the steps at once. One that fails lets the others finish, so that none is left half done."""
        references = await self._references(steps)
        with self._session.kernel.waiting():
            calls = self._context.delegator.start_steps(steps, references)
            *ended, _ = await asyncio.gather(*calls, self._warm_next_steps(), return_exceptions=True)
        errors = [error for error in ended if isinstance(error, BaseException)]
        if errors:
            raise next((error for error in errors if isinstance(error, CheckFailed)), errors[0])
        results = [result for result in ended if isinstance(result, Result)]
        for result in (result for result in results if result.status != "done"):
            raise StepFailed(f"The step /{result.agent} ended as {result.status}. {result.error or ''}".strip())
        return results

    async def _references(self, steps: Sequence[WorkflowStep]) -> dict[str, Any]:
        """The value of each `{reference}`, from an earlier step's outputs or from the kernel."""
        wanted = [reference for step in steps for reference in step.references]
        names = {name for reference in wanted for name in (reference, reference.partition(".")[0])}
        names = {name for name in names if "." not in name or self._notebook.language == "r"}
        where = f"Cell {steps[0].cell} cannot run"
        unchanged = {name: value for name, value in self._step_outputs.items() if not self._may_have_changed(name)}
        try:
            known = await self._session.variables(sorted(names - unchanged.keys())) | unchanged
        except KernelError as error:
            raise StepFailed(f"{where}: {error}") from None
        try:
            return {reference: _looked_up(reference, known) for reference in wanted}
        except LookupError as error:
            raise StepFailed(f"{where}: {error}") from None

    def _may_have_changed(self, name: str) -> bool:
        # bash has only text, so its copy of the outputs is used only where a cell has assigned to it.
        after = r"(?:\[.*?\])?\+?=" if self._notebook.language == "bash" else r"\b"
        cells = (cell for cell in self._session.ran if STEP_OUTPUTS not in cell.tags)
        return any(re.search(rf"\b{name}{after}", cell.source) for cell in cells)

    async def _warm_next_steps(self) -> None:
        for cell in [cell for cell in self._notebook.outstanding() if cell.is_delegate and cell.state == "pending"][:1]:
            await self._context.delegator.warm_steps(read_steps(cell.source, cell.number or 0))


def _looked_up(reference: str, known: dict[str, Any]) -> Any:
    if reference in known:
        return known[reference]
    value: Any = known
    for key in reference.split("."):
        items = value if isinstance(value, list) else [value]  # An agent on several lines gives a list.
        for item in (item for item in items if not (isinstance(item, dict) and key in item)):
            raise LookupError(
                f"{{{reference}}} has no value.{did_you_mean(key, item) if isinstance(item, dict) else ''}"
            )
        value = [item[key] for item in items] if isinstance(value, list) else value[key]
    return value
