"""Loads a run with the cells that it ran. Its notebook may also hold those of other runs, or be gone."""

import asyncio
import sys
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from jupyter_orion.definitions.header import read_header
from jupyter_orion.definitions.names import variable_name
from jupyter_orion.errors import DefinitionError
from jupyter_orion.events import CellView, Result, root_id
from jupyter_orion.notebook.cell import Cell, cells_from_json
from jupyter_orion.notebook.run_notebook import NOTE, SUMMARY
from jupyter_orion.notebook.writer import read_unedited
from jupyter_orion.store.store import Store


@dataclass(frozen=True)
class RunRecord:
    """A run, and what it and the runs below it ran."""

    run: Result
    cells: dict[str, list[Cell]]
    """By run: its cells in order, with the text cells between them. A definition's header is not among them."""
    languages: dict[str, str]


async def load_record(store: Store, run: Result) -> RunRecord:
    views: dict[str, list[CellView]] = defaultdict(list)
    for event in sorted(await store.cells(root_id(run.run_id), 0, sys.maxsize), key=lambda event: event.order):
        views[event.run_id].append(event.cell)
    cells = await asyncio.to_thread(lambda: {node.run_id: _cells_of(node, views[node.run_id]) for node in run.tree()})
    return RunRecord(run, cells, {run_id: ran[0].language for run_id, ran in views.items() if ran})


def _cells_of(run: Result, views: list[CellView]) -> list[Cell]:
    """The cells from the run's notebook. If that was edited or deleted, the store's shortened copies stand in."""
    in_notebook, labels = _workflow(run), {view.id: view.label for view in views}
    if not labels.keys() <= {cell.id for cell in in_notebook}:
        return [Cell(v.source, v.author, id=v.id, heading=v.label, state=v.state, outputs=v.outputs) for v in views]
    cells: list[Cell] = []
    text: list[Cell] = []
    is_after_own = False
    for cell in in_notebook:
        if SUMMARY in cell.tags:
            cells += text if is_after_own else []
            text, is_after_own = [], False
        elif cell.kind == "markdown":
            text += [] if NOTE in cell.tags else [cell]
        elif cell.id in labels:
            cell.heading, is_after_own = labels[cell.id], cell.state == "ok"
            cells += [*text, cell] if not cell.retired else []
            text = text if cell.retired else []
        elif (cell.runnable and not cell.retired) or (cell.is_delegate and cell.state != "ok"):
            text, is_after_own = [], False
    return cells


def _workflow(run: Result) -> list[Cell]:
    with suppress(OSError, ValueError, LookupError, DefinitionError):
        if run.notebook and (notebook := read_unedited(Path(run.workspace, run.notebook))):
            return cells_from_json(notebook["cells"][read_header(notebook["cells"]).cells[-1] + 1 :])
    return []


def alias_of(run: Result) -> str:
    """The name that a delegate line gave a step, as in `last = /ingest`, if it gave one."""
    return run.outputs_name or "" if run.outputs_name != variable_name(run.agent) else ""
