"""A time limit that can be paused, as while a person is being asked."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class PausableTimeout:
    """Calls `on_expiry` once it has run for `seconds` in all."""

    def __init__(self, seconds: float, on_expiry: Callable[[], None]) -> None:
        self._left = seconds
        self._on_expiry = on_expiry
        self._timer: asyncio.TimerHandle | None = None
        self._pauses = 0
        self._was_running = False

    def start(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(self._left, self._on_expiry)

    def stop(self) -> None:
        timer, self._timer = self._timer, None
        if timer:
            timer.cancel()
            self._left = timer.when() - asyncio.get_running_loop().time()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Pause the timeout inside a `with` block. Pauses may overlap, and it resumes when the last one ends."""
        if not self._pauses:
            self._was_running = self._timer is not None
            self.stop()
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            if self._was_running and not self._pauses:
                self.start()
