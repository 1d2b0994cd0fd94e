"""A run's notebook together with its kernel and its file on disk."""

import asyncio
import math
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from jupyter_orion.agent.context import RunContext
from jupyter_orion.agent.run_files import RunFiles
from jupyter_orion.agent.run_kernel import RunKernel
from jupyter_orion.definitions.tags import CHECK, OUTPUTS
from jupyter_orion.errors import CheckFailed, KernelError, StorageError, ToolError, WorkflowFailed
from jupyter_orion.events import Result
from jupyter_orion.kernels.specs import KernelLaunchSpec
from jupyter_orion.kernels.variables import read_variables
from jupyter_orion.notebook.cell import RESTART, Cell, gaps_in
from jupyter_orion.notebook.restarts import mark_undone
from jupyter_orion.notebook.run_folder import keep_files
from jupyter_orion.notebook.run_notebook import NOTE, SUMMARY, RunNotebook
from jupyter_orion.notebook.writer import NotebookWriter, is_edited
from jupyter_orion.utils.redaction import without_connection_passwords
from jupyter_orion.utils.text import as_object

if TYPE_CHECKING:
    from jupyter_orion.kernels.kernel import Kernel

_LIVE_OUTPUT_SECONDS = 0.2


class NotebookSession:
    """Runs cells on the run's kernel, and saves and reports each change. The first cell starts the kernel."""

    def __init__(self, context: RunContext, notebook: RunNotebook, path: Path) -> None:
        self.notebook = notebook
        self.ran: list[Cell] = []
        """The cells that this run has started, in order. A follow-up's notebook also holds earlier ones."""
        self.has_approved_values = False
        """The parameters hold values that the user allowed once."""
        self.outputs_are_final = False
        """The workflow has run to its end, so nothing that a model runs afterwards changes its outputs."""
        self.files = RunFiles(context, path.with_suffix(".files"))
        self.kernel = RunKernel(context, self.files, path)
        self._context = context
        self._writer = NotebookWriter(notebook, path, context.spec.workspace.root, context.models.secrets)
        self._is_on_disk = False
        self._started: set[Cell] = set()
        self._unreported: set[Cell] = set()
        self._seconds_of_last_cell = 0.0

    @classmethod
    async def open(cls, context: RunContext) -> Self:
        """A session on a new copy of the definition; for a follow-up, on the earlier run's notebook and kernel."""
        definition, workspace, conversation = context.spec.definition, context.spec.workspace, context.spec.conversation
        earlier = await cls._reopen(context, conversation.latest) if conversation else None
        if earlier:
            return earlier
        notebook = RunNotebook.copy_of(definition)
        if conversation:
            notebook.require_nothing()
        context.result.notebook = None
        return cls(context, notebook, workspace.run_notebook(definition.source, context.result))

    @classmethod
    async def _reopen(cls, context: RunContext, latest: Result) -> Self | None:
        """A session that goes on from an earlier run, or None if that left no notebook that can be continued."""
        if not latest.notebook:
            return None
        definition, path = context.spec.definition, context.spec.workspace.root / latest.notebook
        try:
            session = cls(context, await asyncio.to_thread(RunNotebook.reopen, path, definition), path)
        except StorageError:
            if not context.leads_chat:
                raise
            context.notice(f"The chat's notebook, {latest.notebook}, is missing or damaged, so it has a new one.")
            return None
        language = as_object(session.notebook.metadata.get("kernelspec")).get("language") or definition.language
        if context.leads_chat and language.lower() != definition.language:
            return None
        if await asyncio.to_thread(is_edited, path, latest.ended):
            session.notebook.note_edit()
        if latest.files:
            await asyncio.to_thread(keep_files, latest)
        if not await session.kernel.reacquire(latest):
            session.notebook.on_kernel = []
        session._saved()
        return session

    @property
    def has_kernel(self) -> bool:
        return self.kernel.current is not None

    async def is_sandboxed(self) -> bool:
        """Whether the next cell would be. Only a kernel that has passed the probe counts, so this may start one."""
        if not (self.has_kernel or (await self.kernel.launch_spec()).is_sandboxed):
            return False
        return (await self._ready_kernel()).process.sandbox is not None

    async def run(self, asked_for: Cell) -> bool:
        """Run a cell, or a copy if it has run before, and return whether it succeeded. A check has to."""
        succeeded, cell = await self._run(asked_for), self.ran[-1]
        if CHECK in cell.tags and not succeeded:
            raise CheckFailed(f"The check in {cell.name.lower()} of /{self._context.result.agent} failed: {cell.error}")
        if OUTPUTS in cell.tags and succeeded and not self.outputs_are_final:
            await self._read_outputs(cell)
        return succeeded

    async def variables(self, names: Sequence[str]) -> dict[str, Any]:
        """The values of those of `names` that the kernel has. Raises KernelError if one is no JSON value."""
        return await read_variables(self.kernel.current, names) if names and self.kernel.current else {}

    async def _read_outputs(self, cell: Cell) -> None:
        definition, result = self._context.spec.definition, self._context.result
        names = [name for name in definition.outputs if re.search(rf"(?<![\w.]){re.escape(name)}\b", cell.whole_source)]
        try:
            values = await self.variables(names)
        except KernelError as error:
            raise WorkflowFailed(
                f"{cell.name} is tagged outputs, but {error} A name that starts with _ is no output."
            ) from None
        result.outputs = result.outputs | self.kernel.with_local_paths(without_connection_passwords(values))

    async def _run(self, asked_for: Cell) -> bool:
        cell = self.notebook.to_run(asked_for)
        if cell is not asked_for:
            self.edited(asked_for)
        kernel = await self._ready_kernel()
        try:
            await self._execute(cell, kernel)
        finally:
            if not kernel.alive:
                self.release_kernel()
        return self.ran[-1].state == "ok" or await self._retry_with_package(self.ran[-1], kernel.process.spec)

    async def run_outside_sandbox(self, cell: Cell) -> None:
        """Run one cell, which the user has allowed, on a kernel of its own that has full access."""
        await self._ready_kernel()
        async with self.kernel.unconfined() as kernel:
            await self._execute(cell, kernel)

    def edited(self, cell: Cell) -> None:
        """Have a cell that was changed outside `run` saved."""
        if self._is_on_disk:
            self._writer.changed(cell)

    async def save(self, cell: Cell) -> None:
        """Save a cell that was changed outside `run`, even if none has run yet."""
        self._writer.changed(cell)
        await self._writer.flush()
        self._saved()

    async def add_note(self, markdown: str) -> None:
        """Record something that the run did outside its kernel."""
        await self.save(self.notebook.add_markdown(markdown, tag=NOTE))

    def release_kernel(self) -> None:
        """End the kernel. The next cell starts a new one."""
        self._note_kernel()
        self.kernel.release()
        self.notebook.on_kernel = []

    async def close(self, closing_words: str, *, retain_kernel: bool) -> None:
        """Release the kernel or retain it for a follow-up, and save the notebook for the last time."""
        self._note_kernel()
        await self.kernel.close(retain=retain_kernel and self._is_on_disk)
        await self.files.finish()
        if not self._is_on_disk:
            return
        if any(RESTART in cell.tags for cell in self.notebook.cells):
            await asyncio.to_thread(mark_undone, self.notebook.cells, self._context.spec.workspace.root)
        gaps = gaps_in(cell for cell in self.notebook.cells if cell.state != "stopped")
        gaps = [
            gap for gap in gaps if not any(gap in cell.source for cell in self.notebook.cells if SUMMARY in cell.tags)
        ]
        for gap in gaps:
            self._context.notice(gap)
        self.notebook.add_markdown("\n\n".join([closing_words, *gaps]), tag=SUMMARY)
        await self._writer.close()

    async def _ready_kernel(self) -> Kernel:
        if not self.has_kernel:
            await self.kernel.start(self._before_first_cell)
        return await self.kernel.ready()

    async def _before_first_cell(self) -> None:
        self._note_kernel()
        await self._writer.flush()  # No cell runs unless its record can be kept.
        self._saved()

    def _note_kernel(self) -> None:
        if kernel := self.kernel.current:
            self.notebook.metadata |= kernel.notebook_metadata()
            self.notebook.note_sandbox(is_sandboxed=kernel.process.sandbox is not None)

    async def _execute(self, cell: Cell, kernel: Kernel) -> None:
        self.notebook.start(cell)
        self._started.add(cell)
        self._context.step(cell.label)
        self._context.cell_changed(cell)
        self._writer.changed(cell)
        start = time.monotonic()
        try:
            # The definition has an author's cell too, but after a crash only this save would show a model's.
            await self._writer.checkpoint(math.inf if cell.author == "model" else self._seconds_of_last_cell)
            await kernel.run(cell, self._deadline(cell), self._output_arrived)
        finally:
            self._seconds_of_last_cell = time.monotonic() - start
            self.kernel.after_cell(cell, kernel)
            self.files.publish()
            self._record(cell)

    async def _retry_with_package(self, failed: Cell, spec: KernelLaunchSpec) -> bool:
        """If a cell failed for want of a package, offer to install it. Returns whether the cell then succeeded."""
        error = failed.error or ""
        if not error.startswith(("ModuleNotFoundError", "ImportError")):
            return False
        # A step that is half done must not be repeated without the model or the user looking at it.
        then = "" if failed.is_partial else ", and go on with the cell"
        if await self.kernel.installer.install_missing(error, spec, then=then) and then:
            with suppress(ToolError):
                return await self._run(failed)
        return False

    def _deadline(self, cell: Cell) -> float | None:
        """The seconds that a cell may take. An author's cell has none if a person ran its workflow by name."""
        if by_author := self._context.spec.definition.options.limits.cell_seconds:
            return by_author
        is_by_name = self._context.spec.is_by_name or self._context.spec.is_step_of_named
        return None if is_by_name and cell.author != "model" else self._context.settings.cell_seconds

    def _record(self, cell: Cell) -> None:
        """Save and report a cell that has ended. One that failed part-way is split into what ran and the rest."""
        if cell.state == "running":
            cell.state = "stopped"
        last = cell if cell.state == "ok" else self.notebook.split_failed(cell)
        for changed in dict.fromkeys([cell, last]):
            self.ran.append(changed)
            self._unreported.add(changed)
            self._report_outputs()
        if cell.caveat:
            self._context.notice(f"{cell.name} went on after a failure. {cell.caveat}.")

    def _saved(self) -> None:
        self._is_on_disk = True
        self._context.notebook_saved(self._writer.path)

    def _output_arrived(self, cell: Cell) -> None:
        """Report new output a moment later, so that a burst of it is reported once."""
        if cell not in self._started:
            return  # A retained kernel updated a display of the run before.
        if not self._unreported:
            asyncio.get_running_loop().call_later(_LIVE_OUTPUT_SECONDS, self._report_outputs)
        self._unreported.add(cell)

    def _report_outputs(self) -> None:
        while self._unreported:
            cell = self._unreported.pop()
            self._writer.changed(cell)
            self._context.cell_changed(cell)
