"""The kernel of one run: started when it is first needed, sandboxed where it can be, and kept for a follow-up."""

import asyncio
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jupyter_orion.agent.context import RunContext
from jupyter_orion.agent.inputs import files_to_send
from jupyter_orion.agent.packages import PackageInstaller
from jupyter_orion.agent.run_files import RunFiles
from jupyter_orion.agent.sandbox_access import SandboxAccess
from jupyter_orion.errors import KernelError, OrionError
from jupyter_orion.events import Result, Variable
from jupyter_orion.kernels.copy_formats import readable_by
from jupyter_orion.kernels.file_transfer import FileTransfer
from jupyter_orion.kernels.install import missing_package
from jupyter_orion.kernels.specs import KernelLaunchSpec
from jupyter_orion.notebook import outputs
from jupyter_orion.notebook.cell import Cell
from jupyter_orion.utils.redaction import with_strings
from jupyter_orion.utils.text import listed
from jupyter_orion.workspace import FILES_VARIABLE

if TYPE_CHECKING:
    from jupyter_orion.kernels.kernel import Kernel

_FETCH_SECONDS = 300


class RunKernel:
    """Holds at most one kernel at a time. After a restart, that is a new one."""

    def __init__(self, context: RunContext, files: RunFiles, notebook: Path) -> None:
        self.current: Kernel | None = None
        self.installer = PackageInstaller(context)
        self.access = SandboxAccess(context, files)
        self._context = context
        self._files = files
        self._notebook = notebook
        self._variables = {**context.spec.secrets, FILES_VARIABLE: str(files.folder)}
        self._was_sandboxed = False
        self._has_sent_files = False
        self._waits = 0
        self._excluded = ExitStack()

    async def launch_spec(self, *, full_access: bool = False) -> KernelLaunchSpec:
        """How the kernel is started. Raises KernelError if there is no such kernel."""
        spec = self._context.spec
        return await self._context.kernels.launch_spec(
            spec.definition,
            spec.workspace.root,
            spec.kernel,
            may_import=spec.may_import,
            full_access=full_access or spec.request.full_access,
        )

    async def readable(self, variables: Sequence[Variable]) -> list[Variable]:
        """The copies of the user's variables, each in a format that this kernel can load."""
        python = (await self.launch_spec()).python if variables else None
        return [await readable_by(python, variable) for variable in variables]

    async def reacquire(self, latest: Result) -> bool:
        """Go on with the kernel of the run before, if it is still there and is the one that this run should have."""
        context, spec = self._context, self._context.spec
        # A kernel is retained under its last run's id, so one that another process has overtaken is not found.
        self.current = kernel = await context.kernels.reacquire(latest.run_id)
        if not kernel:
            return False
        # A follow-up to another agent keeps its variables, unless it asks for a kernel itself.
        is_other = (context.leads_chat or spec.request.kernel) and spec.kernel not in (None, latest.kernel)
        has_moved = kernel.process.sandbox and kernel.process.spec.workspace != spec.workspace.root
        is_switched = spec.definition.wants_sandbox and spec.request.full_access != latest.full_access
        if is_other or has_moved or is_switched or not self._give_folder(kernel):
            self.release()
            return False
        self._adopt(kernel, latest.kernel)
        return True

    async def start(self, save_notebook: Callable[[], Awaitable[None]]) -> None:
        """Get a kernel and move it to the workspace. `save_notebook` is called in between."""
        context = self._context
        # A waiting kernel's folder may be on another file system. One that is started from now on has a better one.
        for _ in range(context.settings.waiting_kernels + 2):
            self.release()
            self.current = kernel = await self._acquire()
            await save_notebook()
            if self._give_folder(kernel):
                break
        else:
            self.release()
            raise KernelError(f"The run's folder cannot be made at {self._files.folder}.")
        spec, is_ours = kernel.process.spec, context.spec.definition.is_built_in_workflow
        self._adopt(kernel, context.spec.kernel or (sys.executable if is_ours else spec.name))
        for notice in filter(None, [spec.notice, await kernel.enter_workspace(self._notebook, self._variables)]):
            context.notice(notice)

    async def ready(self) -> Kernel:
        """The kernel, once it has the run's files or may read them."""
        kernel = self.current
        assert kernel is not None
        if kernel.transfer and not self._has_sent_files:
            await kernel.transfer.send(files_to_send(self._context.spec, self._context.result.parameters))
            self._has_sent_files = True
        if kernel.process.sandbox:
            self.access.grant(kernel.process.sandbox)
        return kernel

    def after_cell(self, cell: Cell, kernel: Kernel) -> None:
        """Name any limit of the sandbox that the cell has met, for the user and in the cell's output."""
        self.access.withdraw_questions()
        if (sandbox := kernel.process.sandbox) and (limit := sandbox.limit_met(outputs.as_text(cell.outputs[-3:]))):
            self._context.notice(said := f"The code reached {limit}.")
            cell.outputs.append(outputs.stream("stderr", f"[{said}]\n"))

    def with_local_paths(self, values: dict[str, Any]) -> dict[str, Any]:
        """The values, with each path on a kernel's own disk changed to where that file is when the run has ended."""
        if not (self.current and self.current.transfer):
            return values
        remote, local = f"{self.current.transfer.folder}/", f"{self._files.folder}/"
        return dict(with_strings(values, lambda text: text.replace(remote, local)))

    @asynccontextmanager
    async def unconfined(self) -> AsyncIterator[Kernel]:
        """A second kernel with no sandbox, which imports nothing from the workspace."""
        spec = replace(await self.launch_spec(full_access=True), imports_from_workspace=False)
        with self.waiting():
            kernel = await self._context.kernels.acquire(spec, self._context.step)
            try:
                await kernel.enter_workspace(self._notebook, self._variables)
                yield kernel
            finally:
                self._context.kernels.release(kernel)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Leave the kernel's place to others for as long as the run waits for them, as in a delegation."""
        if self.current and not self._waits:
            self._excluded.enter_context(self._context.kernels.exclude_from_limit(self.current))
        self._waits += 1
        try:
            yield
        finally:
            self._waits -= 1
            if not self._waits:
                self._excluded.close()

    def release(self) -> None:
        kernel, self.current = self.current, None
        if kernel:
            self._context.kernels.release(kernel)

    async def close(self, *, retain: bool) -> None:
        context, kernel = self._context, self.current
        try:
            if kernel and kernel.alive and kernel.transfer:
                await self._fetch_files(kernel.transfer)
            if kernel and retain:
                if sandbox := kernel.process.sandbox:
                    self.access.end(sandbox)
                    sandbox.withdraw_files()
                settings, is_chats = context.settings, context.leads_chat and context.result.chat_id
                seconds = settings.keep_chat_kernel_seconds if is_chats else settings.keep_kernel_seconds
                context.kernels.retain(context.result.run_id, kernel, seconds)
                self.current = None
        finally:
            self.release()

    async def _acquire(self) -> Kernel:
        """A kernel, without a sandbox if it does not start in one."""
        spec = await self.launch_spec()
        try:
            return await self._acquire_as(spec)
        except KernelError as error:
            if missing_package(str(error)) == "ipykernel" and spec.python:
                return await self._acquire_with_ipykernel(spec, error)
            if not spec.is_sandboxed:
                raise
            self._context.kernels.note_sandbox_failure(spec, error)
        return await self._acquire_as(await self.launch_spec())

    async def _acquire_with_ipykernel(self, spec: KernelLaunchSpec, error: KernelError) -> Kernel:
        if not await self.installer.install_missing(str(error), spec):
            raise KernelError(
                f"The kernel cannot start, as {spec.python} has no ipykernel. Install it, or choose another "
                "kernel above the panel's message box or with `jupyter orion kernel NAME`."
            ) from None
        return await self._acquire_as(spec)

    async def _acquire_as(self, spec: KernelLaunchSpec) -> Kernel:
        if self._was_sandboxed and not spec.is_sandboxed:  # Code and values have been let in unasked.
            raise KernelError(f"The run cannot go on without its sandbox, and has none, as {spec.why_no_sandbox}.")
        if not spec.is_python:  # Only Python can be given them later.
            spec = replace(spec, environment=(*spec.environment, *self._variables.items()))
        return await self._context.kernels.acquire(spec, self._context.step)

    def _give_folder(self, kernel: Kernel) -> bool:
        try:
            if kernel.process.sandbox:
                kernel.process.sandbox.move_files(self._files.folder)
            else:
                self._files.folder.mkdir(exist_ok=True)
        except OSError:
            return False
        return True

    def _adopt(self, kernel: Kernel, name: str | None) -> None:
        result = self._context.result
        result.kernel, result.sandbox = name, kernel.process.sandbox is not None
        self._was_sandboxed, self._has_sent_files = result.sandbox, False

    async def _fetch_files(self, transfer: FileTransfer) -> None:
        folder = self._files.folder
        try:
            if names := await asyncio.wait_for(transfer.fetch(folder), _FETCH_SECONDS):
                self._context.notice(
                    f"The run wrote {listed(names)}. See {self._context.spec.workspace.relative(folder)}."
                )
        except (OrionError, OSError) as error:
            self._context.notice(f"Files that the run wrote on its kernel's disk are lost. {error}")
