"""Asks the user at the terminal."""

import asyncio
import os
import sys
import threading
from concurrent.futures import Future

from jupyter_orion.events import Answer, Decision, Question
from jupyter_orion.utils.text import escape_control_characters

_WITH_STANDING = "[y]es, [a]ll code of this call, always in this [w]orkspace, or [N]o (any other text is the reason): "
_PROMPTS = {
    "approval": "[y]es or [N]o (any other text is the reason): ",
    "trust": "[y]es or [N]o: ",
    "save": "[y]es or [N]o (any other text is the reason): ",
    "words": "> ",
}
_reading: list[Future[bytes]] = []
_ALWAYS_ALLOW: dict[str, Decision] = {"a": "chat", "w": "workspace"}


async def prompt_user(question: Question) -> Answer:
    from rich.console import Console
    from rich.syntax import Syntax

    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    if sys.platform != "win32" and sys.stdin.isatty():
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # Earlier typing must not answer this question.
    console.print(f"\n/{question.agent}: {escape_control_characters(question.text)}", style="bold")
    if question.diff:
        signs = {"same": " ", "removed": "-", "added": "+"}
        changes = "\n".join(f"{signs[part.change]} {part.text}" for part in question.diff)
        console.print(Syntax(escape_control_characters(changes), "diff", theme="ansi_dark", word_wrap=True, padding=1))
    elif question.code:
        console.print(
            Syntax(
                escape_control_characters(question.code),
                question.language,
                theme="ansi_dark",
                word_wrap=True,
                padding=1,
            )
        )
    console.print(_WITH_STANDING if question.can_stand else _PROMPTS[question.kind], end="")
    typed = await read_line() or ""
    if question.can_stand and typed.lower() in _ALWAYS_ALLOW:
        return Answer(decision=_ALWAYS_ALLOW[typed.lower()])
    return Answer.typed(question, typed)


async def read_line() -> str | None:
    """Read a line from standard input, or None at its end. If this is cancelled, the line goes to the next call.

    It reads on a daemon thread and bypasses Python's buffer, so that an unanswered prompt cannot delay the exit.
    """
    if not _reading:
        _reading.append(line := Future[bytes]())
        line.set_running_or_notify_cancel()
        threading.Thread(target=lambda: line.set_result(os.read(sys.stdin.fileno(), 65_536)), daemon=True).start()
    typed = await asyncio.wrap_future(_reading[0])
    _reading.clear()
    return typed.decode(sys.stdin.encoding, "replace").strip() if typed else None
