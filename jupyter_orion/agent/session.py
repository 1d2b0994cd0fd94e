"""A run's notebook and kernel together. Neither exists outside memory until a cell runs."""

import asyncio
import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from jupyter_orion.definitions.definition import Definition
from jupyter_orion.errors import OrionError
from jupyter_orion.kernels.file_transfer import FileTransfer
from jupyter_orion.kernels.pool import KernelPool
from jupyter_orion.notebook.cell import RESTART, Cell, gaps_in
from jupyter_orion.notebook.restarts import mark_undone
from jupyter_orion.notebook.run_notebook import NOTE, SUMMARY, RunNotebook
from jupyter_orion.notebook.writer import NotebookWriter
from jupyter_orion.utils.text import listed

if TYPE_CHECKING:
    from jupyter_orion.kernels.kernel import Kernel

_LIVE_OUTPUT_SECONDS = 0.2
_FETCH_SECONDS = 300


class Observer(Protocol):
    def step(self, text: str) -> None: ...
    def notice(self, text: str) -> None: ...
    def notebook_saved(self, path: Path) -> None: ...
    def cell_changed(self, cell: Cell) -> None: ...


class NotebookSession:
    def __init__(
        self,
        definition: Definition,
        notebook: RunNotebook,
        path: Path,
        workspace: Path,
        pool: KernelPool,
        observer: Observer,
    ) -> None:
        self.notebook = notebook
        self._definition = definition
        self._workspace = workspace
        self._pool = pool
        self._observer = observer
        self._writer = NotebookWriter(notebook, path, workspace, pool.secrets)
        self.files: list[str] = []
        """What the cells must be able to read, relative to the workspace."""
        self.may_import = False
        """The user has let an agent from outside the workspace import its modules."""
        self._on_disk = False
        self._ran: set[Cell] = set()
        self._seconds_of_last_cell = 0.0
        self._waits = 0
        self._set_aside = ExitStack()
        self._kernel: Kernel | None = None
        self._unreported: set[Cell] = set()

    @property
    def has_kernel(self) -> bool:
        return self._kernel is not None

    async def reopen(self, latest_run_id: str) -> None:
        """Carry on in a notebook that is on disk, with the kernel of the last run in it if this process has that."""
        self._kernel = await self._pool.reclaim(latest_run_id)
        if not self._kernel:
            self.notebook.on_kernel = []
        self._saved()

    @contextmanager
    def waiting_for_others(self) -> Iterator[None]:
        if self._kernel and not self._waits:
            self._set_aside.enter_context(self._pool.set_aside(self._kernel))
        self._waits += 1
        try:
            yield
        finally:
            self._waits -= 1
            if not self._waits:
                self._set_aside.close()

    async def run(self, cell: Cell, seconds: float | None) -> None:
        """Run `cell`. If it fails part-way, it keeps the statements that finished, and its successor has the rest."""
        kernel = self._kernel or await self._start()
        if kernel.footing.copies and self.files:
            await kernel.footing.copies.send(self.files)
        self.notebook.start(cell)
        self._ran.add(cell)
        self._observer.step(cell.label)
        self._observer.cell_changed(cell)
        self._writer.changed(cell)
        start = time.monotonic()
        try:
            # The definition has an author's cell too, but after a crash only this save would show a model's.
            await self._writer.checkpoint(math.inf if cell.author == "model" else self._seconds_of_last_cell)
            await kernel.run(cell, seconds, self._output_arrived)
        finally:
            self._seconds_of_last_cell = time.monotonic() - start
            self._record(cell)
            if not kernel.alive:
                self.release_kernel()

    def _record(self, cell: Cell) -> None:
        if cell.state == "running":
            cell.state = "stopped"
        last = cell if cell.state == "ok" else self.notebook.split_failed(cell)
        for changed in dict.fromkeys([cell, last]):
            self._unreported.add(changed)
            self._report_outputs()
        if cell.caveat:
            self._observer.notice(f"{cell.name} went on after a failure. {cell.caveat}.")

    def edited(self, cell: Cell) -> None:
        if self._on_disk:
            self._writer.changed(cell)

    async def note(self, markdown: str) -> None:
        """Record something that the run did outside its kernel."""
        self._writer.changed(self.notebook.add_markdown(markdown, tag=NOTE))
        await self._writer.flush()
        self._saved()

    def release_kernel(self) -> None:
        kernel, self._kernel, self.notebook.on_kernel = self._kernel, None, []
        if kernel:
            self._pool.give_back(kernel)
            self.notebook.metadata |= kernel.notebook_metadata()

    async def finish(self, closing_words: str, *, keep_kernel_as: str | None) -> None:
        """Let go of the kernel, or keep it for a follow-up under the run's id, and save for the last time."""
        try:
            if self._kernel and self._kernel.alive and self._kernel.footing.copies:
                await self._fetch(self._kernel.footing.copies)
            if self._kernel and keep_kernel_as and self._on_disk:
                self.notebook.metadata |= self._kernel.notebook_metadata()
                self._pool.keep(keep_kernel_as, self._kernel)
                self._kernel = None
        finally:
            self.release_kernel()
        if not self._on_disk:
            return
        if any(RESTART in cell.tags for cell in self.notebook.cells):
            await asyncio.to_thread(mark_undone, self.notebook.cells, self._workspace)
        gaps = gaps_in(cell for cell in self.notebook.cells if cell.state != "stopped")
        for gap in gaps:
            self._observer.notice(gap)
        self.notebook.add_markdown("\n\n".join([closing_words, *gaps]), tag=SUMMARY)
        await self._writer.close()

    async def _fetch(self, copies: FileTransfer) -> None:
        folder = self._writer.path.with_suffix(".files")
        try:
            if names := await asyncio.wait_for(copies.fetch(folder), _FETCH_SECONDS):
                self._observer.notice(f"The run wrote {listed(names)}. See {folder.relative_to(self._workspace)}.")
        except (OrionError, OSError) as error:
            self._observer.notice(f"Files that the run wrote on its kernel's disk are lost. {error}")

    async def _start(self) -> "Kernel":
        chosen = await self._pool.specs.choose(self._definition)
        if self.may_import:
            chosen = replace(chosen, imports_from_workspace=True)
        if chosen.notice:
            self._observer.notice(chosen.notice)
        self._kernel = await self._pool.take(self._definition, chosen, self._workspace, self._observer.step)
        self.notebook.metadata |= self._kernel.notebook_metadata()
        # No cell runs unless its record can be kept.
        await self._writer.flush()
        self._saved()
        if notice := await self._kernel.footing.enter(self._workspace, self._writer.path):
            self._observer.notice(notice)
        return self._kernel

    def _saved(self) -> None:
        self._on_disk = True
        self._observer.notebook_saved(self._writer.path)

    def _output_arrived(self, cell: Cell) -> None:
        if cell not in self._ran:
            return  # A kept kernel updated a display of the run before.
        if not self._unreported:
            asyncio.get_running_loop().call_later(_LIVE_OUTPUT_SECONDS, self._report_outputs)
        self._unreported.add(cell)

    def _report_outputs(self) -> None:
        while self._unreported:
            cell = self._unreported.pop()
            self._writer.changed(cell)
            self._observer.cell_changed(cell)
