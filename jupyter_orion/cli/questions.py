"""Asks the user at the terminal."""

import asyncio
import os
import sys
import threading
from concurrent.futures import Future

from jupyter_orion.events import Answer, Decision, Question
from jupyter_orion.utils.text import escape_control_characters

_PROMPTS = {
    "approval": "[y]es, [a]ll code of this call, always in this [w]orkspace, or [N]o (any other text is the reason): ",
    "trust": "[y]es or [N]o: ",
    "save": "[y]es or [N]o (any other text is the reason): ",
    "words": "> ",
}
_ALWAYS_ALLOW: dict[str, Decision] = {"a": "chat", "w": "workspace"}


async def prompt_user(question: Question) -> Answer:
    from rich.console import Console
    from rich.syntax import Syntax

    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    if sys.platform != "win32" and sys.stdin.isatty():
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # Earlier typing must not answer this question.
    console.print(f"\n/{question.agent}: {escape_control_characters(question.text)}", style="bold")
    if question.code:
        console.print(
            Syntax(
                escape_control_characters(question.code),
                question.language,
                theme="ansi_dark",
                word_wrap=True,
                padding=1,
            )
        )
    console.print(_PROMPTS[question.kind], end="")
    typed = await _read_line()
    if question.kind == "approval" and typed.lower() in _ALWAYS_ALLOW:
        return Answer(decision=_ALWAYS_ALLOW[typed.lower()])
    return Answer.typed(question, typed)


async def _read_line() -> str:
    """Read a line from standard input.

    It reads on a daemon thread and bypasses Python's buffer, so that an unanswered prompt cannot delay the exit.
    """
    line: Future[bytes] = Future()
    line.set_running_or_notify_cancel()
    threading.Thread(target=lambda: line.set_result(os.read(sys.stdin.fileno(), 65_536)), daemon=True).start()
    return (await asyncio.wrap_future(line)).decode(sys.stdin.encoding, "replace").strip()
