"""The Python API for code that does not await."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from os import PathLike
from typing import Any, Concatenate, Self

from jupyter_orion.orion import Orion
from jupyter_orion.settings import OrionSettings


def _blocking[**P, T](
    method: Callable[Concatenate[Orion, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[BlockingOrion, P], T]:
    def call(self: BlockingOrion, /, *arguments: P.args, **options: P.kwargs) -> T:
        if self._loop.is_closed():
            raise RuntimeError("This BlockingOrion is closed.")
        future = asyncio.run_coroutine_threadsafe(method(self._orion, *arguments, **options), self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # Ctrl-C, or interrupting the kernel, stops the run.

    call.__name__, call.__doc__ = method.__name__, method.__doc__
    return call


class BlockingOrion:
    """A synchronous version of `Orion`.

    It runs its own event loop on a thread, so it also works where a loop is already running, as in a notebook.
    """

    def __init__(self, root: str | PathLike[str] | None = None, *, settings: OrionSettings | None = None) -> None:
        self._orion = Orion(root, settings=settings)
        self.rank = self._orion.rank
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="orion", daemon=True)
        self._thread.start()
        # Closing needs thread pools, and those have already shut down when ordinary `atexit` handlers run.
        threading._register_atexit(self.close)  # type: ignore[attr-defined]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if not self._loop.is_closed():
            self._close()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    run = _blocking(Orion.run)
    run_each = _blocking(Orion.run_each)
    ask = _blocking(Orion.ask)
    follow_up = _blocking(Orion.follow_up)
    kernel = _blocking(Orion.kernel)
    choose_kernel = _blocking(Orion.choose_kernel)
    undo = _blocking(Orion.undo)
    export = _blocking(Orion.export)
    diff = _blocking(Orion.diff)
    new_chat = _blocking(Orion.new_chat)
    usage = _blocking(Orion.usage)
    _close = _blocking(Orion.close)
