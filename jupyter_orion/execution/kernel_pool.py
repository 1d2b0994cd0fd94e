"""Hands out fresh kernels, no more at once than the settings allow."""

import asyncio
import importlib
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from jupyter_client.kernelspec import KernelSpecManager

from jupyter_orion.definitions.definition import Definition
from jupyter_orion.execution.kernel_process import KernelProcess
from jupyter_orion.execution.kernel_specs import ChosenSpec, choose_spec
from jupyter_orion.settings import OrionSettings

if TYPE_CHECKING:
    from jupyter_orion.execution.kernel import Kernel


class KernelPool:
    def __init__(
        self,
        settings: OrionSettings,
        specs: KernelSpecManager | None,
        key_variables: Collection[str],
        secrets: list[str],
    ) -> None:
        self._settings = settings
        self._specs = specs or KernelSpecManager(config=settings.config)
        self._key_variables = key_variables
        self._secrets = secrets
        self._busy: set[KernelProcess] = set()
        self._kept: dict[str, tuple[Kernel, asyncio.TimerHandle]] = {}
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()
        self._endings: set[asyncio.Task[None]] = set()

    def choose(self, agent: Definition) -> ChosenSpec:
        return choose_spec(agent, self._specs)

    async def take(self, chosen: ChosenSpec, workspace: Path, on_step: Callable[[str], None]) -> "Kernel":
        if len(self._busy) >= self._settings.max_kernels:
            on_step("Waiting for a free kernel")
        async with self._queue:
            await self._make_room()
            process = KernelProcess(chosen)
            self._busy.add(process)
        try:
            on_step("Starting a kernel")
            await process.launch(self._environment(), workspace)
            # nbclient is slow to import, so that happens while the kernel boots.
            module = await asyncio.to_thread(importlib.import_module, "jupyter_orion.execution.kernel")
            language_info = await process.ready(self._settings.kernel_start_seconds)
            kernel: Kernel = module.Kernel(process, language_info, self._secrets)
            await kernel.enter(workspace)
        except BaseException:
            self._end(process, gently=False)
            raise
        return kernel

    def give_back(self, kernel: "Kernel") -> None:
        """No kernel goes to another run. It ends in the background, where nobody waits for it."""
        self._end(kernel.process, gently=kernel.alive)

    def keep(self, key: str, kernel: "Kernel") -> None:
        """Hold it for a follow-up, for a while or until another run needs the room."""
        timer = asyncio.get_running_loop().call_later(self._settings.keep_kernel_seconds, self._evict, key)
        self._kept[key] = kernel, timer
        self._free(kernel.process)

    async def reclaim(self, key: str) -> "Kernel | None":
        if key in self._kept and not await self._kept[key][0].process.manager.is_alive():
            self._evict(key)
        if key not in self._kept:
            return None
        kernel, timer = self._kept.pop(key)
        timer.cancel()
        self._busy.add(kernel.process)
        return kernel

    @contextmanager
    def set_aside(self, kernel: "Kernel") -> Iterator[None]:
        """A kernel whose run waits for other runs does not count, or they could wait for it forever."""
        self._free(kernel.process)
        try:
            yield
        finally:
            self._busy.add(kernel.process)

    async def close(self) -> None:
        for key in list(self._kept):
            self._evict(key)
        await asyncio.gather(*self._endings)

    async def _make_room(self) -> None:
        while len(self._busy) + len(self._kept) >= self._settings.max_kernels:
            if self._kept:
                self._evict(next(iter(self._kept)))
            else:
                self._freed.clear()
                await self._freed.wait()

    def _evict(self, key: str) -> None:
        kernel, timer = self._kept.pop(key)
        timer.cancel()
        self.give_back(kernel)

    def _free(self, process: KernelProcess) -> None:
        self._busy.discard(process)
        self._freed.set()

    def _end(self, process: KernelProcess, *, gently: bool) -> None:
        self._free(process)
        ending = asyncio.create_task(process.end(gently=gently))
        self._endings.add(ending)
        ending.add_done_callback(self._endings.discard)

    def _environment(self) -> dict[str, str]:
        def holds_key(name: str, value: str) -> bool:
            return name in self._key_variables or any(secret in value for secret in self._secrets)

        passed = self._settings.pass_keys
        return {name: value for name, value in os.environ.items() if name in passed or not holds_key(name, value)}
