"""Keeps a run's notices about denied code true, as the run goes on to execute cells."""

from collections.abc import Sequence

from jupyter_orion.events import Question, Result
from jupyter_orion.notebook.cell import Cell
from jupyter_orion.utils.text import shorten


class DenialNotices:
    """Adds a notice to `result` for code that is denied, and withdraws it if that code runs after all."""

    def __init__(self, result: Result) -> None:
        self._result = result
        self._denied: list[tuple[str, str]] = []
        """Each denied piece of code, with its notice."""

    def add(self, question: Question, why: str, ran: Sequence[Cell]) -> None:
        # An edit often starts like the cell that did run, so it is named by the lines that it adds.
        shown = "\n".join(part.text for part in question.diff if part.change == "added") or question.code
        again = " again" * any(_is_code_of(cell, question.code) for cell in ran)
        notice = f"Code was denied and did not run{again}: {shorten(shown, 60)}" + (f" ({why})" if why else "")
        self._denied.append((question.code, notice))
        if notice not in self._result.notices:
            self._result.notices.append(notice)

    def withdraw(self, started: Cell) -> None:
        withdrawn = {notice for code, notice in self._denied if _is_code_of(started, code)}
        self._denied = [(code, notice) for code, notice in self._denied if not _is_code_of(started, code)]
        withdrawn -= {notice for _, notice in self._denied}
        self._result.notices = [notice for notice in self._result.notices if notice not in withdrawn]


def _is_code_of(cell: Cell, code: str) -> bool:
    return cell.source.removeprefix("%%bash\n").strip() == code.removeprefix("%%bash\n").strip()
