"""Keeps a few stocks of waiting kernels: for the agents last wanted, while they are fresh."""

import asyncio
import json
import os
from collections.abc import Callable, Collection, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jupyter_orion.kernels.prewarm.preload import Preloads
from jupyter_orion.kernels.prewarm.stock import Recipe, Stock
from jupyter_orion.kernels.process import KernelProcess
from jupyter_orion.kernels.specs import KernelLaunchSpec
from jupyter_orion.settings import OrionSettings

if TYPE_CHECKING:
    from jupyter_orion.kernels.kernel import Kernel

_MOST_STOCKS = 4
_REFILL_SECONDS = 0.2
_MOST_POSTPONEMENTS = 10


class WarmPool:
    def __init__(
        self,
        settings: OrionSettings,
        key_variables: Collection[str],
        secrets: list[str],
        is_crowded: Callable[[], bool],
    ) -> None:
        self._settings = settings
        self._key_variables = key_variables
        self._secrets = secrets
        self._is_crowded = is_crowded
        self._stocks: dict[Recipe, tuple[Stock, asyncio.TimerHandle]] = {}
        self._chores: set[asyncio.Task[None]] = set()

    def warm(self, chosen: KernelLaunchSpec, preloads: Preloads, workspace: Path) -> None:
        # Other kernels cannot be moved to a workspace after they start.
        if chosen.is_plain_ipykernel:
            self._stock(chosen, preloads).fill(self._settings.waiting_kernels, workspace)

    def refill(self, chosen: KernelLaunchSpec, preloads: Preloads, workspace: Path) -> None:
        """A replacement gives way to runs at work: to a quick one while another kernel waits, and to a crowd."""

        async def soon() -> None:
            await asyncio.sleep(0 if self._stocks and self._latest.is_empty else _REFILL_SECONDS)
            await self._lull()
            if self._stocks:
                self.warm(chosen, preloads, workspace)

        if self._settings.waiting_kernels:
            self._do(soon())

    async def take(self, chosen: KernelLaunchSpec, preloads: Preloads, workspace: Path) -> "Kernel":
        stock = self._stock(chosen, preloads)
        kernel = await stock.take(workspace)
        if preloads != Preloads() and chosen.imports_from_workspace and stock.hides_a_module_of(workspace):
            self.end(kernel.process)
            return await self.take(chosen, Preloads(), workspace)
        return kernel

    def end(self, process: KernelProcess, *, gently: bool = False) -> None:
        """In the background, where nobody waits for it."""

        async def in_a_lull() -> None:
            if gently:
                await self._lull()
            await process.end(gently=gently)

        self._do(in_a_lull())

    async def close(self) -> None:
        for recipe in list(self._stocks):
            self._drop(recipe)
        while self._chores:
            await asyncio.gather(*self._chores)

    async def _lull(self) -> None:
        for _ in range(_MOST_POSTPONEMENTS):
            if self._stocks and self._is_crowded():
                await asyncio.sleep(_REFILL_SECONDS)

    @property
    def _latest(self) -> Stock:
        return next(reversed(self._stocks.values()))[0]

    def _stock(self, chosen: KernelLaunchSpec, preloads: Preloads) -> Stock:
        spec = json.dumps([chosen.name, chosen.spec.to_dict(), chosen.imports_from_workspace], sort_keys=True)
        recipe = Recipe(spec, self._environment(), preloads)
        if recipe in self._stocks and self._stocks[recipe][0].is_stale():
            self._drop(recipe)
        settings = self._settings
        if recipe in self._stocks:
            stock, timer = self._stocks.pop(recipe)
            timer.cancel()
        else:
            stock = Stock(chosen, recipe, settings, self._secrets, self.end)
        self._stocks[recipe] = (
            stock,
            asyncio.get_running_loop().call_later(settings.waiting_seconds, self._drop, recipe),
        )
        if len(self._stocks) > _MOST_STOCKS:
            self._drop(next(iter(self._stocks)))
        return stock

    def _drop(self, recipe: Recipe) -> None:
        stock, timer = self._stocks.pop(recipe)
        timer.cancel()
        self._do(stock.close())

    def _do(self, chore: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(chore)
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)

    def _environment(self) -> tuple[tuple[str, str], ...]:
        def holds_key(name: str, value: str) -> bool:
            return name in self._key_variables or any(secret in value for secret in self._secrets)

        passed = self._settings.pass_keys
        return tuple(
            (name, value) for name, value in os.environ.items() if name in passed or not holds_key(name, value)
        )
