"""A run's notebook together with its kernel and its file on disk."""

import asyncio
import math
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from jupyter_orion.agent.context import RunContext
from jupyter_orion.agent.inputs import files_to_send
from jupyter_orion.agent.packages import PackageInstaller
from jupyter_orion.errors import KernelError, OrionError, StorageError, ToolError
from jupyter_orion.events import Result, Variable
from jupyter_orion.kernels.copy_formats import readable_by
from jupyter_orion.kernels.file_transfer import FileTransfer
from jupyter_orion.kernels.install import missing_package
from jupyter_orion.kernels.specs import KernelLaunchSpec
from jupyter_orion.notebook.cell import RESTART, Cell, gaps_in
from jupyter_orion.notebook.restarts import mark_undone
from jupyter_orion.notebook.run_notebook import NOTE, SUMMARY, RunNotebook
from jupyter_orion.notebook.writer import NotebookWriter, is_edited
from jupyter_orion.utils.text import as_object, listed

if TYPE_CHECKING:
    from jupyter_orion.kernels.kernel import Kernel

_LIVE_OUTPUT_SECONDS = 0.2
_FETCH_SECONDS = 300


class NotebookSession:
    """Runs cells on the run's kernel, and saves and reports each change. The first cell starts the kernel."""

    def __init__(self, context: RunContext, notebook: RunNotebook, path: Path) -> None:
        self.notebook = notebook
        self.ran: list[Cell] = []
        """The cells that this run has started, in order. A follow-up's notebook also holds earlier ones."""
        self.may_import = False
        """The user has let an agent from outside the workspace import its modules."""
        self.has_approved_values = False
        """The parameters hold values that the user allowed once."""
        self._context = context
        self._writer = NotebookWriter(notebook, path, context.spec.workspace.root, context.models.secrets)
        self._kernel: Kernel | None = None
        self._installer = PackageInstaller(context)
        self._is_on_disk = False
        self._has_sent_files = False
        self._started: set[Cell] = set()
        self._unreported: set[Cell] = set()
        self._seconds_of_last_cell = 0.0
        self._delegations = 0
        self._excluded_kernel = ExitStack()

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
        # A kernel is retained under its last run's id, so one that another process has overtaken is not found.
        session._kernel = await context.kernels.reacquire(latest.run_id)
        # A follow-up to another agent keeps its variables, unless it asks for a kernel itself.
        if (context.leads_chat or context.spec.request.kernel) and context.spec.kernel not in (None, latest.kernel):
            session.release_kernel()
        if session._kernel:
            context.result.kernel = latest.kernel
        else:
            session.notebook.on_kernel = []
        session._saved()
        return session

    @property
    def has_kernel(self) -> bool:
        return self._kernel is not None

    async def launch_spec(self) -> KernelLaunchSpec:
        """How the session's kernel is started. Raises KernelError if there is no such kernel."""
        spec, kernels = self._context.spec, self._context.kernels
        return await kernels.launch_spec(spec.definition, spec.workspace.root, spec.kernel, may_import=self.may_import)

    async def readable(self, variables: Sequence[Variable]) -> list[Variable]:
        """The copies of the user's variables, each in a format that the session's kernel can load."""
        python = (await self.launch_spec()).python if variables else None
        return [await readable_by(python, variable) for variable in variables]

    async def run_workflow(self) -> list[Cell]:
        """Run the workflow's remaining cells up to the first that fails, and return those that ran.

        Nothing runs while a failed cell still awaits its repair.
        """
        start, remaining = len(self.ran), self.notebook.outstanding()
        for cell in remaining if remaining and remaining[0].state == "pending" else ():
            if not await self.run(cell):
                break
        return self.ran[start:]

    async def run(self, asked_for: Cell) -> bool:
        """Run a cell, or a copy if it has run before, and return whether it succeeded."""
        cell = self.notebook.to_run(asked_for)
        if cell is not asked_for:
            self.edited(asked_for)
        kernel = await self._ready_kernel()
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
            self._record(cell)
            if not kernel.alive:
                self.release_kernel()
        return self.ran[-1].state == "ok" or await self._retry_with_package(self.ran[-1], kernel.process.spec)

    def edited(self, cell: Cell) -> None:
        """Have a cell that was changed outside `run` saved."""
        if self._is_on_disk:
            self._writer.changed(cell)

    async def add_note(self, markdown: str) -> None:
        """Record something that the run did outside its kernel."""
        self._writer.changed(self.notebook.add_markdown(markdown, tag=NOTE))
        await self._writer.flush()
        self._saved()

    @contextmanager
    def delegating(self) -> Iterator[None]:
        """Leave the kernel's place to other runs for as long as any delegation is under way."""
        if self._kernel and not self._delegations:
            self._excluded_kernel.enter_context(self._context.kernels.exclude_from_limit(self._kernel))
        self._delegations += 1
        try:
            yield
        finally:
            self._delegations -= 1
            if not self._delegations:
                self._excluded_kernel.close()

    def release_kernel(self) -> None:
        """End the kernel. The next cell starts a new one."""
        kernel, self._kernel, self.notebook.on_kernel = self._kernel, None, []
        if kernel:
            self._context.kernels.release(kernel)
            self.notebook.metadata |= kernel.notebook_metadata()

    async def close(self, closing_words: str, *, retain_kernel: bool) -> None:
        """Release the kernel or retain it for a follow-up, and save the notebook for the last time."""
        try:
            if self._kernel and self._kernel.alive and self._kernel.transfer:
                await self._fetch_files(self._kernel.transfer)
            if self._kernel and retain_kernel and self._is_on_disk:
                self.notebook.metadata |= self._kernel.notebook_metadata()
                settings, is_chats = self._context.settings, self._context.leads_chat and self._context.result.chat_id
                seconds = settings.keep_chat_kernel_seconds if is_chats else settings.keep_kernel_seconds
                self._context.kernels.retain(self._context.result.run_id, self._kernel, seconds)
                self._kernel = None
        finally:
            self.release_kernel()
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

    async def _ready_kernel(self) -> "Kernel":
        """The session's kernel, started if need be, in the workspace and with the run's files."""
        context = self._context
        if not self._kernel:
            spec = await self.launch_spec()
            is_ours = context.spec.definition.is_built_in_workflow
            context.result.kernel = context.spec.kernel or (sys.executable if is_ours else spec.name)
            if spec.notice:
                context.notice(spec.notice)
            self._kernel, self._has_sent_files = await self._start_kernel(spec), False
            self.notebook.metadata |= self._kernel.notebook_metadata()
            await self._writer.flush()  # No cell runs unless its record can be kept.
            self._saved()
            if notice := await self._kernel.enter_workspace(self._writer.path):
                context.notice(notice)
        if self._kernel.transfer and not self._has_sent_files:
            await self._kernel.transfer.send(files_to_send(context.spec, context.result.parameters))
            self._has_sent_files = True
        return self._kernel

    async def _start_kernel(self, spec: KernelLaunchSpec) -> "Kernel":
        try:
            return await self._context.kernels.acquire(spec, self._context.step)
        except KernelError as error:
            if missing_package(str(error)) != "ipykernel" or not spec.python:
                raise
            if not await self._installer.install_missing(str(error), spec):
                raise KernelError(
                    f"The kernel cannot start, as {spec.python} has no ipykernel. Install it, or choose another "
                    "kernel below the panel's message box or with `jupyter orion kernel NAME`."
                ) from None
        return await self._context.kernels.acquire(spec, self._context.step)

    async def _retry_with_package(self, failed: Cell, spec: KernelLaunchSpec) -> bool:
        """If a cell failed for want of a package, offer to install it. Returns whether the cell then succeeded."""
        error = failed.error or ""
        if not error.startswith(("ModuleNotFoundError", "ImportError")):
            return False
        # A step that is half done must not be repeated without the model or the user looking at it.
        then = "" if failed.is_partial else ", and go on with the cell"
        if await self._installer.install_missing(error, spec, then=then) and then:
            with suppress(ToolError):
                return await self.run(failed)
        return False

    def _deadline(self, cell: Cell) -> float | None:
        """The seconds that a cell may take. An author's cell has no limit if a person ran the agent by name."""
        if by_author := self._context.spec.definition.options.limits.cell_seconds:
            return by_author
        return None if self._context.spec.is_by_name and cell.author != "model" else self._context.settings.cell_seconds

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

    async def _fetch_files(self, transfer: FileTransfer) -> None:
        folder = self._writer.path.with_suffix(".files")
        try:
            if names := await asyncio.wait_for(transfer.fetch(folder), _FETCH_SECONDS):
                self._context.notice(
                    f"The run wrote {listed(names)}. See {self._context.spec.workspace.relative(folder)}."
                )
        except (OrionError, OSError) as error:
            self._context.notice(f"Files that the run wrote on its kernel's disk are lost. {error}")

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
