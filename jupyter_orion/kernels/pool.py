"""Hands out fresh kernels, no more at once than the settings allow."""

import asyncio
import os
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from jupyter_client.kernelspec import KernelSpec, KernelSpecManager

from jupyter_orion.definitions.definition import Definition
from jupyter_orion.errors import KernelError, SandboxError
from jupyter_orion.kernels.in_kernel import INLINE_BACKEND
from jupyter_orion.kernels.launch import start_kernel
from jupyter_orion.kernels.prewarm.pool import WarmPool
from jupyter_orion.kernels.sandbox import FAILED
from jupyter_orion.kernels.specs import (
    KernelLaunchSpec,
    configured_manager,
    list_kernelspecs,
    resolve_launch_spec,
    sandboxed,
    uses_gateway,
)
from jupyter_orion.sandbox.support import why_unsupported
from jupyter_orion.settings import OrionSettings
from jupyter_orion.utils.log import get_logger
from jupyter_orion.utils.tasks import BackgroundTasks, finish_tasks, start_task
from jupyter_orion.utils.text import shorten

if TYPE_CHECKING:
    from jupyter_orion.kernels.kernel import Kernel

_START_UP_SECONDS = 3
_PAUSE_SECONDS = 0.2
_MOST_PAUSES = 10
_RETRY_SANDBOX_SECONDS = 600


class KernelPool:
    """Owns every kernel, whether busy or retained for a follow-up, and keeps their number within `max_kernels`.

    A kernel is never reused for an unrelated run.
    """

    def __init__(
        self,
        settings: OrionSettings,
        kernel_specs: KernelSpecManager | None,
        key_variables: Collection[str],
        keys: Sequence[str],
        secrets: Sequence[str],
    ) -> None:
        self._settings = settings
        self._kernel_specs = kernel_specs or configured_manager(settings.config)
        self._key_variables = key_variables
        self._keys = keys
        self._secrets = secrets
        self._sandbox_failures: dict[str, tuple[str, float]] = {}
        """By kernelspec: why it did not start in a sandbox, and until when it is not tried again."""
        self._background_tasks: BackgroundTasks = set()
        is_wanted = settings.waiting_kernels or settings.fork_kernels
        self._warm_pool = WarmPool(settings, secrets, self._background_tasks) if is_wanted else None
        self._busy: set[object] = set()
        self._retained: dict[str, tuple[Kernel, asyncio.TimerHandle]] = {}
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()
        self._last_acquired = 0.0

    def environment(self) -> dict[str, str]:
        """The variables for a process that a run starts: ours, less the API keys that `pass_keys` does not name."""
        return {
            name: value
            for name, value in os.environ.items()
            if name in self._settings.pass_keys
            or not (name in self._key_variables or any(key in value for key in self._keys))
            # Where this process is itself a kernel, it has a back end that only IPython can load.
            if (name, value) != ("MPLBACKEND", INLINE_BACKEND)
        }

    async def kernelspecs(self) -> dict[str, KernelSpec]:
        return await list_kernelspecs(self._kernel_specs, self._settings.config)

    async def launch_spec(
        self,
        definition: Definition,
        workspace: Path,
        workspace_kernel: str | None,
        *,
        may_import: bool = False,
        full_access: bool = False,
    ) -> KernelLaunchSpec:
        """Decide how to launch the definition's kernel, or `workspace_kernel` in its place."""
        spec = await resolve_launch_spec(
            definition,
            workspace,
            self.environment(),
            self._kernel_specs,
            self._settings.config,
            may_import=may_import,
            workspace_kernel=workspace_kernel,
        )
        if full_access or not (self._settings.sandbox and definition.wants_sandbox):
            return spec
        confined = sandboxed(spec)
        failure, until = self._sandbox_failures.get(confined.kernel_json, ("", 0))
        remote = "the kernel comes from a gateway or a provisioner" if spec.may_be_remote else None
        reason = remote or (failure if time.monotonic() < until else why_unsupported())
        return replace(spec, why_no_sandbox=reason) if reason else confined

    def note_sandbox_failure(self, spec: KernelLaunchSpec, error: KernelError) -> None:
        """Have this kernelspec go without a sandbox for a while, so that its runs ask for approvals."""
        said = str(error).partition(FAILED)[2] or (str(error) if isinstance(error, SandboxError) else "")
        reason = said.strip() or f"the kernel does not start in one ({shorten(str(error)[-300:], 300)})"
        get_logger().warning("jupyter_orion has no sandbox for the kernel %s, as %s", spec.name, reason)
        self._sandbox_failures[spec.kernel_json] = reason, time.monotonic() + _RETRY_SANDBOX_SECONDS

    async def warm(
        self,
        definition: Definition,
        workspace: Path,
        workspace_kernel: str | None,
        at_least: int = 0,
        *,
        full_access: bool = False,
    ) -> None:
        """Have kernels ready for a trusted agent, with its imports loaded: as the settings ask, or `at_least`."""
        if not self._warm_pool or uses_gateway(definition, self._settings.config):
            return
        try:
            spec = await self.launch_spec(definition, workspace, workspace_kernel, full_access=full_access)
        except KernelError as error:
            get_logger().warning("jupyter_orion could not start a kernel ahead of need: %s", error)
            return
        if spec.is_plain_ipykernel:
            self._warm_pool.fill(spec, at_least)

    async def acquire(self, spec: KernelLaunchSpec, on_step: Callable[[str], None]) -> Kernel:
        """Wait for room under `max_kernels`, and return a fresh kernel. Give it to `release` or `retain` afterwards."""
        if len(self._busy) >= self._settings.max_kernels:
            on_step("Waiting for a free kernel")
        async with self._queue:
            await self._make_room()
            self._busy.add(place := object())
        # Only ipykernel can be moved to a workspace after it has started.
        warm_pool = self._warm_pool if spec.is_plain_ipykernel else None
        try:
            on_step("Starting a kernel")
            if warm_pool:
                kernel = await warm_pool.acquire(spec)
            else:
                kernel = await start_kernel(spec, self._settings, self._secrets, self._background_tasks)
            self._busy.add(kernel)
            self._last_acquired = time.monotonic()
        finally:
            self._free(place)
        if warm_pool and self._settings.waiting_kernels:
            start_task(self._background_tasks, warm_pool.refill(spec, self._wait_until_idle))
        return kernel

    def release(self, kernel: Kernel) -> None:
        """End a kernel in the background."""

        async def shut_down() -> None:
            if kernel.alive:
                await self._wait_until_idle()
            await kernel.process.shutdown(now=not kernel.alive)

        self._free(kernel)
        start_task(self._background_tasks, shut_down())

    def retain(self, key: str, kernel: Kernel, seconds: float) -> None:
        """Hold a kernel for a follow-up, for `seconds` or until another run needs the room."""
        timer = asyncio.get_running_loop().call_later(seconds, self._evict, key)
        self._retained[key] = kernel, timer
        self._free(kernel)

    async def reacquire(self, key: str) -> Kernel | None:
        """The kernel that was retained under `key`, if it is still there and alive."""
        if key in self._retained and not await self._retained[key][0].process.is_alive():
            self._evict(key)
        if key not in self._retained:
            return None
        kernel, timer = self._retained.pop(key)
        timer.cancel()
        self._busy.add(kernel)
        return kernel

    @contextmanager
    def exclude_from_limit(self, kernel: Kernel) -> Iterator[None]:
        """Leave a kernel out of `max_kernels` while its run waits for other runs, which could otherwise deadlock."""
        self._free(kernel)
        try:
            yield
        finally:
            self._busy.add(kernel)

    async def close(self) -> None:
        for key in list(self._retained):
            self._evict(key)
        if self._warm_pool:
            self._warm_pool.close()
        await finish_tasks(self._background_tasks)

    async def _wait_until_idle(self) -> None:
        """Wait, for two seconds at most, while kernels that have just started are using every core."""
        for _ in range(_MOST_PAUSES):
            has_just_started = time.monotonic() - self._last_acquired < _START_UP_SECONDS
            if has_just_started and len(self._busy) >= max(2, os.cpu_count() or 1):
                await asyncio.sleep(_PAUSE_SECONDS)

    async def _make_room(self) -> None:
        while len(self._busy) + len(self._retained) >= self._settings.max_kernels:
            if self._retained:
                self._evict(min(self._retained, key=lambda key: self._retained[key][1].when()))
            else:
                self._freed.clear()
                await self._freed.wait()

    def _evict(self, key: str) -> None:
        kernel, timer = self._retained.pop(key)
        timer.cancel()
        self.release(kernel)

    def _free(self, holder: object) -> None:
        self._busy.discard(holder)
        self._freed.set()
