"""Shows a run's progress on stderr: live in a terminal, a line for each step otherwise."""

import asyncio
import sys
from contextlib import ExitStack
from typing import Any

from jupyter_orion.cli.base import say
from jupyter_orion.cli.questions import put_to_user
from jupyter_orion.events import Question, Result, RunChanged, TextAdded
from jupyter_orion.runtime import Orion
from jupyter_orion.text import without_terminal_codes

_DRAFT_CHARACTERS = 400


def _line(run: Result) -> str:
    count = f" [{run.cells_run}/{run.cells_planned}]" if run.cells_run < run.cells_planned else ""
    return f"/{run.agent}{count} {run.step}"


class _Lines:
    def __init__(self) -> None:
        self._steps: dict[str, str] = {}

    def show(self, root: Result, draft: str) -> None:
        for run in root.tree():
            if run.live and self._steps.get(run.run_id) != run.step:
                self._steps[run.run_id] = run.step
                say(_line(run), err=True)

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
            rows[-1].update(text=Text(without_terminal_codes(_line(run))))
        self._live.update(Group(*rows, Text(without_terminal_codes(draft[-_DRAFT_CHARACTERS:]), style="dim")))
        self._live.start()

    def clear(self) -> None:
        self._live.stop()


async def follow(orion: Orion, run_id: str) -> None:
    """Returns when the run has ended."""
    display = _Live() if sys.stderr.isatty() else _Lines()
    root, draft = await orion.result(run_id), ""
    asked: dict[str, asyncio.Task[None]] = {}

    async def ask(question: Question) -> None:
        await orion.answer(run_id, question.id, await put_to_user(question))

    with ExitStack() as cleanup:
        cleanup.callback(display.clear)
        async for event in orion.watch(run_id):
            if isinstance(event, RunChanged):
                root = event.run
            elif isinstance(event, TextAdded) and event.run_id == run_id:
                draft = draft + event.text if event.text else ""
            if not root.question:
                display.show(root, draft)
            elif root.question.id not in asked:
                display.clear()
                # Asked on the side, so that Ctrl-C at the prompt still ends the run.
                asked[root.question.id] = asyncio.create_task(ask(root.question))
                cleanup.callback(asked[root.question.id].cancel)
