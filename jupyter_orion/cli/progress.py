"""Shows a run's progress on stderr: live in a terminal, a line for each step otherwise."""

import asyncio
import sys
from contextlib import suppress
from typing import Any

from jupyter_orion.cli.base import say
from jupyter_orion.cli.questions import prompt_user, read_line
from jupyter_orion.errors import WrongCall
from jupyter_orion.events import Event, Result, RunChanged, TextAdded
from jupyter_orion.orion import Orion
from jupyter_orion.utils.text import without_terminal_codes

_DRAFT_CHARACTERS = 400


class _Lines:
    def __init__(self) -> None:
        self._steps: dict[str, str] = {}

    def show(self, root: Result, draft: str) -> None:
        for run in root.tree():
            if run.live and self._steps.get(run.run_id) != run.step:
                self._steps[run.run_id] = run.step
                say(run.progress, err=True)

    def clear(self) -> None:
        pass


class _Live:
    def __init__(self) -> None:
        from rich.console import Console
        from rich.live import Live

        self._live = Live(console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False)
        self._spinners: dict[str, Any] = {}

    def show(self, root: Result, draft: str) -> None:
        from rich.console import Group
        from rich.spinner import Spinner
        from rich.text import Text

        rows = []
        for run in (run for run in root.tree() if run.live):
            rows.append(self._spinners.setdefault(run.run_id, Spinner("dots")))
            rows[-1].update(text=Text(without_terminal_codes(run.progress)))
        self._live.update(Group(*rows, Text(without_terminal_codes(draft[-_DRAFT_CHARACTERS:]), style="dim")))
        self._live.start()

    def clear(self) -> None:
        self._live.stop()


async def follow(orion: Orion, started: Result, unread: list[str] | None = None) -> Result:
    """Show a run until it ends. With `unread`, typed lines steer it, and any that come too late are added there."""
    display = _Live() if sys.stderr.isatty() else _Lines()
    root, draft = started, ""
    listening: asyncio.Task[None] | None = None

    async def steer(late: list[str]) -> None:
        while (text := await read_line()) is not None:
            with suppress(WrongCall):
                late += filter(None, [text])
                await orion.steer(started.run_id, text)
                late.remove(text)

    def show(event: Event) -> None:
        nonlocal root, draft, listening
        if isinstance(event, RunChanged):
            root = event.run
        elif isinstance(event, TextAdded) and event.run_id == root.run_id:
            draft = draft + event.text if event.text else ""
        if root.question:
            display.clear()
        else:
            display.show(root, draft)
        if root.question and listening:
            listening.cancel()
            listening = None
        elif unread is not None and not (root.question or listening):
            listening = asyncio.create_task(steer(unread))

    try:
        return await orion.runs.wait(started, prompt_user, show)
    finally:
        display.clear()
        if listening:
            listening.cancel()
