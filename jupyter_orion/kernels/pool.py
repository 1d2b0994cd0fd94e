"""Hands out fresh kernels, no more at once than the settings allow."""

import asyncio
import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from jupyter_client.kernelspec import KernelSpecManager

from jupyter_orion.definitions.definition import Definition
from jupyter_orion.errors import KernelError
from jupyter_orion.kernels.prewarm.pool import WarmPool
from jupyter_orion.kernels.prewarm.preload import preloads_for
from jupyter_orion.kernels.specs import KernelLaunchSpec, KernelSpecs
from jupyter_orion.settings import OrionSettings

if TYPE_CHECKING:
    from jupyter_orion.kernels.kernel import Kernel

_CROWD_SECONDS = 3


class KernelPool:
    def __init__(
        self,
        settings: OrionSettings,
        specs: KernelSpecManager | None,
        key_variables: Collection[str],
        secrets: list[str],
    ) -> None:
        self._settings = settings
        self.secrets = secrets
        self.specs = KernelSpecs(settings.config, specs)
        self._reserve = WarmPool(settings, key_variables, secrets, self._is_crowded)
        self._busy: set[object] = set()
        self._kept: dict[str, tuple[Kernel, asyncio.TimerHandle]] = {}
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()
        self._last_taken = 0.0

    async def warm(self, definition: Definition, workspace: Path) -> None:
        """Have a kernel ready with the agent's imports loaded. The agent must be trusted."""
        if not self.specs.uses_gateway(definition):
            with suppress(KernelError):  # Its run will say so.
                self._reserve.warm(await self.specs.choose(definition), preloads_for(definition, workspace), workspace)

    async def take(
        self, definition: Definition, chosen: KernelLaunchSpec, workspace: Path, on_step: Callable[[str], None]
    ) -> "Kernel":
        if len(self._busy) >= self._settings.max_kernels:
            on_step("Waiting for a free kernel")
        async with self._queue:
            await self._make_room()
            self._busy.add(place := object())
        try:
            on_step("Starting a kernel")
            preloads = preloads_for(definition, workspace)
            kernel = await self._reserve.take(chosen, preloads, workspace)
            self._busy.add(kernel.process)
            self._last_taken = time.monotonic()
        finally:
            self._free(place)
        self._reserve.refill(chosen, preloads, workspace)
        return kernel

    def give_back(self, kernel: "Kernel") -> None:
        """No kernel goes to another run. It ends in the background, where nobody waits for it."""
        self._free(kernel.process)
        self._reserve.end(kernel.process, gently=kernel.alive)

    def keep(self, key: str, kernel: "Kernel") -> None:
        """Hold it for a follow-up, for a while or until another run needs the room."""
        timer = asyncio.get_running_loop().call_later(self._settings.keep_kernel_seconds, self._evict, key)
        self._kept[key] = kernel, timer
        self._free(kernel.process)

    async def reclaim(self, key: str) -> "Kernel | None":
        if key in self._kept and not await self._kept[key][0].process.is_alive():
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
        await self._reserve.close()

    def _is_crowded(self) -> bool:
        """Whether kernels that have just started are using every core."""
        return len(self._busy) >= max(2, os.cpu_count() or 1) and time.monotonic() - self._last_taken < _CROWD_SECONDS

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

    def _free(self, holder: object) -> None:
        self._busy.discard(holder)
        self._freed.set()
