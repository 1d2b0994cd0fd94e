"""A run's time limit, which stands still while a person is being asked."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class PausableTimeout:
    def __init__(self, on_expiry: Callable[[], None]) -> None:
        self._on_expiry = on_expiry
        self._timer: asyncio.TimerHandle | None = None
        self._left: float | None = None
        self._pauses = 0

    def start(self, seconds: float | None) -> None:
        if seconds is not None:
            self._timer = asyncio.get_running_loop().call_later(seconds, self._on_expiry)

    def stop(self) -> float | None:
        """Returns the seconds that were left."""
        timer, self._timer = self._timer, None
        if timer is None:
            return None
        timer.cancel()
        return timer.when() - asyncio.get_running_loop().time()

    @contextmanager
    def paused(self) -> Iterator[None]:
        if not self._pauses:
            self._left = self.stop()
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses:
                self.start(self._left)
