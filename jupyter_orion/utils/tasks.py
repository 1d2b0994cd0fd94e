"""Starts background tasks, and waits for them at shutdown."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from jupyter_orion.utils.log import get_logger

BackgroundTasks = set[asyncio.Task[None]]
"""asyncio keeps only a weak reference to a task, so its owner has to hold it."""


def start_task(tasks: BackgroundTasks, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    """Run `work` in a task that stays in `tasks` until it is done. An error that it raises is logged."""

    def done(task: asyncio.Task[None]) -> None:
        tasks.discard(task)
        if not task.cancelled() and task.exception():
            get_logger().error("jupyter_orion failed in the background", exc_info=task.exception())

    tasks.add(task := asyncio.create_task(work))
    task.add_done_callback(done)
    return task


async def finish_tasks(tasks: BackgroundTasks) -> None:
    """Wait until all are done, including any that they start."""
    while tasks:
        await asyncio.wait(tasks)


async def uninterrupted(work: Coroutine[Any, Any, None]) -> None:
    """Await `work`, and let it finish even if this call is cancelled."""
    task = asyncio.create_task(work)
    try:
        await asyncio.shield(task)
    finally:
        await asyncio.wait([task])
