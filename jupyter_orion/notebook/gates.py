"""Keeps a model from changing a cell tagged `check`, or getting past one that has not succeeded."""

from collections.abc import Iterator

from jupyter_orion.definitions.tags import CHECK, OUTPUTS, SKIP
from jupyter_orion.errors import ToolError
from jupyter_orion.notebook.cell import STEP_OUTPUTS, Cell
from jupyter_orion.notebook.run_notebook import RunNotebook


def require_changeable(cell: Cell) -> None:
    if CHECK in cell.tags or STEP_OUTPUTS in cell.tags or (OUTPUTS in cell.tags and cell.state == "ok"):
        what = "is a check" if CHECK in cell.tags else "has set outputs"
        raise ToolError(f"Cell {cell.id} {what}, which you may not change or delete.")


def require_reachable(cell: Cell, notebook: RunNotebook) -> None:
    """Raise ToolError unless every check and every delegate cell above `cell` has succeeded."""
    outstanding = notebook.outstanding()
    if CHECK in cell.tags and (cell.state == "failed" or cell in outstanding[1:]):
        why = "It failed, and stays so" if cell.state == "failed" else "It runs once the cells above have succeeded"
        raise ToolError(f"Cell {cell.id} is a check. {why}.")
    for gate in (*_current(notebook, CHECK), *(other for other in outstanding if other.is_delegate)):
        if gate.state != "ok" and _number(gate) < _number(cell):
            raise ToolError(f"Cell {cell.id} may run only after cell {gate.id} has succeeded.")


def still_due(notebook: RunNotebook) -> Iterator[Cell]:
    """The checks and outputs cells that a model left out, or after which it ran a cell from above them."""
    for cell in sorted(dict.fromkeys([*_current(notebook, CHECK), *_current(notebook, OUTPUTS)]), key=_number):
        later = notebook.on_kernel[notebook.on_kernel.index(cell) + 1 :] if cell in notebook.on_kernel else []
        if cell.state != "ok" or any(0 < _number(other) < _number(cell) for other in later):
            yield cell


def _current(notebook: RunNotebook, tag: str) -> list[Cell]:
    return [cell for cell in notebook.code if tag in cell.tags and SKIP not in cell.tags and not cell.successor]


def _number(cell: Cell) -> int:
    return cell.number or 0
