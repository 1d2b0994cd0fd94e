"""Work that goes on beside a run."""

import asyncio
from collections.abc import Awaitable, Callable


class Saver:
    """Calls `save` soon after each change, never twice at once. A burst of changes costs one call."""

    def __init__(self, save: Callable[[], Awaitable[None]]) -> None:
        self._save = save
        self._dirty = False
        self._task: asyncio.Task[None] | None = None
        self._error: Exception | None = None

    def changed(self) -> None:
        self._dirty = True
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._drain())

    async def flush(self) -> None:
        """Save now, and raise if that fails."""
        self.changed()
        assert self._task is not None
        await asyncio.shield(self._task)
        if self._error:
            raise self._error

    async def _drain(self) -> None:
        while self._dirty:
            self._dirty = False
            try:
                await self._save()
                self._error = None
            except Exception as error:
                self._error = error
