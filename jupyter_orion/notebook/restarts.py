"""How a kernel restart stands in a run notebook, and which earlier cells it undid."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from jupyter_orion.notebook.cell import INJECTED, RESTART, Cell

_CLEAR = {
    "python": "%reset -f\n__import__('os').chdir(get_ipython().starting_dir)",
    "r": "rm(list = ls())",
}
_SHELL = re.compile(r"(?s:%%(?:bash|sh|script|writefile)\b.*)|(?:(?:!|%(?:pip|conda|mamba|uv)\b).*\s*)+")
# A file's time comes from a coarser clock than a cell's.
_CLOCK_SLACK_SECONDS = 0.02


def restart_cell(language: str) -> Cell:
    """Stands where a new kernel took over, and clears the variables when the notebook is run again."""
    source = f"# The kernel was restarted here.\n{_CLEAR.get(language, '')}".strip()
    return Cell(source, "parameters", metadata={"tags": [RESTART]}, state="ok", is_partial=language not in _CLEAR)


def mark_undone(cells: Sequence[Cell], workspace: Path) -> None:
    """Where a run started over after a restart, mark the first pass, so that the work stands only once.

    Whatever outlasts a kernel stays: shell commands, and cells that wrote a file, with all that they may rely on.
    """
    ran = [cell for cell in cells if cell.took_effect]
    start = 0
    for end in (index for index, cell in enumerate(ran) if RESTART in cell.tags):
        undone = _undone(ran[start:end], ran[end + 1 :], workspace)
        for cell in undone:
            cell.is_undone = True
        ran[end].is_undone = all(cell.is_undone or _is_shell(cell) for cell in ran[start:end])
        start = end + 1


def _undone(before: list[Cell], after: list[Cell], workspace: Path) -> list[Cell]:
    first_again = next((_identity(cell) for cell in after if not _is_shell(cell) and RESTART not in cell.tags), None)
    first = next((index for index, cell in enumerate(before) if _identity(cell) == first_again), len(before))
    repeated = set(map(_identity, after))
    once = [cell for cell in before[first:] if _identity(cell) not in repeated]
    if any(cell.number or INJECTED in cell.tags for cell in once):
        return []
    written = list(_write_times(workspace)) if once else []
    lasting = [cell for cell in once if _is_shell(cell) or _ran_at_any(cell, written)]
    return [] if any(map(_uses_variables, lasting)) else [cell for cell in before[first:] if cell not in lasting]


def _identity(cell: Cell) -> object:
    return cell.number or cell.whole_source


def _is_shell(cell: Cell) -> bool:
    return not cell.number and bool(_SHELL.fullmatch(cell.source.lstrip()))


def _uses_variables(cell: Cell) -> bool:
    from jupyter_orion.reviewing.flow import undefined_names  # It brings in IPython, which few runs need.

    expands_variables = re.search(r"^\s*[!%].*[{$]", cell.source, re.MULTILINE)
    return bool(expands_variables or undefined_names(cell.source))


def _ran_at_any(cell: Cell, moments: Sequence[float]) -> bool:
    times = cell.metadata.get("execution", {})
    try:
        began, ended = (datetime.fromisoformat(times[f"iopub.status.{key}"]).timestamp() for key in ("busy", "idle"))
    except KeyError, ValueError:
        return True
    return any(began - _CLOCK_SLACK_SECONDS <= moment <= ended for moment in moments)


def _write_times(workspace: Path) -> Iterator[float]:
    for folder, folders, files in os.walk(workspace):
        folders[:] = [name for name in folders if not name.startswith((".", "__pycache__"))]
        for name in (*folders, *files):
            with suppress(OSError):
                status = Path(folder, name).lstat()
                yield from {status.st_ctime, status.st_mtime}  # On Windows, st_ctime is when it was created.
