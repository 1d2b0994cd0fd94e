"""Combines frequent changes into fewer saves."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

_LONGEST_WAIT = 1


class DebouncedWriter:
    """Calls `save` soon after each change, never twice at once. A burst of changes costs one call.

    It waits `delay` seconds, or longer where saving would otherwise take over a tenth of the time.
    """

    def __init__(self, save: Callable[[], Awaitable[None]], delay: float) -> None:
        self._save = save
        self._delay = delay
        self.took = 0.0
        self._dirty = False
        self._urgent = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self._error: Exception | None = None
        self._flushes: list[asyncio.Future[None]] = []

    def changed(self) -> None:
        self._dirty = True
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._drain())

    async def flush(self) -> None:
        """Save now, and raise if that fails."""
        self._urgent.set()
        self.changed()
        self._flushes.append(saved := asyncio.get_running_loop().create_future())
        await asyncio.shield(saved)
        if self._error:
            raise self._error

    async def _drain(self) -> None:
        while self._dirty:
            with suppress(TimeoutError):
                async with asyncio.timeout(max(self._delay, min(10 * self.took, _LONGEST_WAIT))):
                    await self._urgent.wait()
            self._dirty = False
            self._urgent.clear()
            flushes, self._flushes = self._flushes, []
            start = time.monotonic()
            try:
                await self._save()
                self._error = None
            except Exception as error:
                self._error = error
            self.took = time.monotonic() - start
            for saved in flushes:
                saved.set_result(None)
