"""Keeps kernels started before a run needs them. Each is used once."""

import asyncio
import sys
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from jupyter_orion.errors import KernelError
from jupyter_orion.kernels.imports import importable_names
from jupyter_orion.kernels.launch import start_kernel
from jupyter_orion.kernels.prewarm.forkserver import ForkServer
from jupyter_orion.kernels.prewarm.preload import Preloads
from jupyter_orion.kernels.prewarm.staleness import loaded_files, profile_files, versions_of
from jupyter_orion.kernels.specs import KernelLaunchSpec
from jupyter_orion.settings import OrionSettings
from jupyter_orion.utils.log import get_logger
from jupyter_orion.utils.tasks import BackgroundTasks, start_task

if TYPE_CHECKING:
    from jupyter_orion.kernels.kernel import Kernel

_MOST_QUEUES = 8
_REFILL_SECONDS = 0.2


@dataclass
class _Queue:
    """The waiting kernels of one launch spec, and what they were started from."""

    spec: KernelLaunchSpec
    profile: list[str]
    fork_server: ForkServer | None
    imports: str
    """The import statements to preload. It is emptied once one of them has printed or failed."""
    kernels: deque[asyncio.Task[Kernel]] = field(default_factory=deque)
    created: int = field(default_factory=time.time_ns)
    expiry: asyncio.TimerHandle | None = None
    watched: list[str] = field(default_factory=list)
    versions: list[int] | None = None
    modules: set[str] = field(default_factory=set)


class WarmPool:
    """A queue of waiting kernels for each of the last few launch specs that were wanted.

    It only makes runs faster: a kernel from here must behave as one that `start_kernel` starts for the run.
    """

    def __init__(self, settings: OrionSettings, secrets: Sequence[str], tasks: BackgroundTasks) -> None:
        self._settings = settings
        self._secrets = secrets
        self._tasks = tasks
        self._queues: dict[KernelLaunchSpec, _Queue] = {}
        """Ordered from the least to the most recently used."""

    def fill(self, spec: KernelLaunchSpec, at_least: int = 0) -> None:
        """Start kernels until as many wait as the settings ask for, or `at_least`."""
        queue = self._queue(spec)
        while len(queue.kernels) < max(self._settings.waiting_kernels, at_least):
            queue.kernels.append(task := asyncio.create_task(self._start(queue)))
            task.add_done_callback(_log_failure)

    async def acquire(self, spec: KernelLaunchSpec) -> Kernel:
        """Return a waiting kernel if one is alive, or else start a new one."""
        queue = self._queue(spec)
        kernel = await self._next_waiting(queue) or await self._start(queue)
        has_preloaded = spec.preloads != Preloads() and spec.imports_from_workspace
        # The run would have imported a workspace file of that name in place of the preloaded module.
        if has_preloaded and not queue.modules.isdisjoint(importable_names(spec.workspace)):
            self._discard(kernel)
            return await self.acquire(replace(spec, preloads=Preloads()))
        return kernel

    async def refill(self, spec: KernelLaunchSpec, wait_until_idle: Callable[[], Awaitable[None]]) -> None:
        """Replace a kernel that was taken, but wait while runs are using the processor."""
        # If another kernel waits, a quick run gets to finish first.
        await asyncio.sleep(_REFILL_SECONDS if spec in self._queues and self._queues[spec].kernels else 0)
        await wait_until_idle()
        if self._queues:
            self.fill(spec)

    def close(self) -> None:
        for spec in list(self._queues):
            self._drop(spec)

    def _queue(self, spec: KernelLaunchSpec) -> _Queue:
        """Return the spec's queue, replacing it if it is out of date, and restart the timer that drops it if unused."""
        if spec in self._queues and _is_stale(self._queues[spec]):
            self._drop(spec)
        queue = self._queues[spec] = self._queues.pop(spec) if spec in self._queues else self._new_queue(spec)
        if queue.expiry:
            queue.expiry.cancel()
        queue.expiry = asyncio.get_running_loop().call_later(self._settings.waiting_seconds, self._drop, spec)
        if len(self._queues) > _MOST_QUEUES:
            self._drop(next(iter(self._queues)))
        return queue

    def _new_queue(self, spec: KernelLaunchSpec) -> _Queue:
        profile = profile_files()
        # A profile's start-up code has to run before any library is imported.
        shared = () if profile else spec.preloads.shared
        fork_server = ForkServer(shared) if self._settings.fork_kernels and sys.platform == "linux" else None
        return _Queue(spec, profile, fork_server, "\n".join((*spec.preloads.shared, *spec.preloads.own)))

    async def _next_waiting(self, queue: _Queue) -> Kernel | None:
        while queue.kernels:
            with suppress(KernelError):  # A start that failed a while ago may work now.
                kernel = await queue.kernels.popleft()
                if await kernel.process.is_alive():
                    return kernel
                self._discard(kernel)
        return None

    async def _start(self, queue: _Queue) -> Kernel:
        kernel = await start_kernel(queue.spec, self._settings, self._secrets, self._tasks, queue.fork_server)
        try:
            if not queue.imports or await kernel.process.preload(queue.imports):
                if queue.versions is None:
                    files, queue.modules = await loaded_files(kernel.process, queue.imports)
                    queue.watched = [*queue.profile, *files]
                    # A file that changed while this kernel was loading may have been read before or after.
                    queue.versions = [when if when < queue.created else -1 for when in versions_of(queue.watched)]
                return kernel
        except BaseException:
            self._discard(kernel)
            raise
        # What an import prints or raises has to show in the run's own cell, so start again without preloading.
        get_logger().info("jupyter_orion stops preloading, as one of these printed or failed:\n%s", queue.imports)
        self._discard(kernel)
        if queue.fork_server:
            queue.fork_server.retire()
        queue.imports, queue.fork_server = "", None
        return await self._start(queue)

    def _drop(self, spec: KernelLaunchSpec) -> None:
        queue = self._queues.pop(spec)
        if queue.expiry:
            queue.expiry.cancel()
        start_task(self._tasks, self._empty(queue))

    async def _empty(self, queue: _Queue) -> None:
        waiting, queue.kernels = queue.kernels, deque()
        for task in waiting:
            task.cancel()
        for kernel in await asyncio.gather(*waiting, return_exceptions=True):
            if not isinstance(kernel, BaseException):
                self._discard(kernel)
        if queue.fork_server:
            queue.fork_server.retire()

    def _discard(self, kernel: Kernel) -> None:
        start_task(self._tasks, kernel.process.shutdown(now=True))


def _is_stale(queue: _Queue) -> bool:
    if (queue.fork_server and queue.fork_server.has_ended) or profile_files() != queue.profile:
        return True
    return queue.versions is not None and queue.versions != versions_of(queue.watched)


def _log_failure(start: asyncio.Task[Kernel]) -> None:
    if not start.cancelled() and start.exception():
        get_logger().warning("jupyter_orion could not start a kernel ahead of need: %s", start.exception())
