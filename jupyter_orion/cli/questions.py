"""Asks the user at the terminal."""

import asyncio
import os
import sys
import threading
from concurrent.futures import Future

from jupyter_orion.events import Answer, Decision, Question

_CHOICES: dict[str, tuple[str, dict[str, Decision]]] = {
    "approval": (
        "[y]es, [a]ll code of this run, always in this [w]orkspace, or [N]o (any other text is the reason): ",
        {"y": "once", "yes": "once", "a": "chat", "w": "workspace"},
    ),
    "trust": ("[y]es or [N]o: ", {"y": "once", "yes": "once"}),
    "save": ("[y]es or [N]o (any other text is the reason): ", {"y": "once", "yes": "once"}),
    "words": ("> ", {}),
}


async def put_to_user(question: Question) -> Answer:
    from rich.console import Console
    from rich.syntax import Syntax

    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    console.print(f"\n/{question.agent}: {_visible(question.text)}", style="bold")
    if question.code:
        console.print(Syntax(_visible(question.code), question.language, theme="ansi_dark", word_wrap=True, padding=1))
    prompt, decisions = _CHOICES[question.kind]
    console.print(prompt, end="")
    typed = await _read_line()
    if question.kind == "words":
        return Answer(decision="once" if typed else "deny", text=typed)
    if typed.lower() in decisions:
        return Answer(decision=decisions[typed.lower()])
    return Answer(decision="deny", text="" if typed.lower() in ("n", "no") else typed)


def _visible(text: str) -> str:
    """What is approved must be what was seen, so nothing may hide behind a control character."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


async def _read_line() -> str:
    """On a daemon thread and without Python's buffer, so that an unanswered prompt cannot hold up the exit."""
    line: Future[bytes] = Future()
    line.set_running_or_notify_cancel()
    threading.Thread(target=lambda: line.set_result(os.read(sys.stdin.fileno(), 65_536)), daemon=True).start()
    return (await asyncio.wrap_future(line)).decode(sys.stdin.encoding, "replace").strip()
