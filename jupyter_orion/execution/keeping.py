"""What is worth keeping of a notebook: as a new definition, or as repairs to the one that it was copied from."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

from jupyter_orion.definitions.definition import GENERAL, Definition
from jupyter_orion.definitions.header import read_header
from jupyter_orion.definitions.notebook_file import NotebookFile, as_object
from jupyter_orion.definitions.scaffold import code_cell, header_cells
from jupyter_orion.errors import Conflict
from jupyter_orion.events import DiffPart, Record, diff
from jupyter_orion.execution.cell import RECORD, REPLAY_ONLY, SKIP, Cell, cells_from_json
from jupyter_orion.execution.replay import SETUP
from jupyter_orion.execution.run_notebook import INJECTED, NOTE, SUMMARY

_LEFT_BY_A_RUN = {INJECTED, NOTE, SUMMARY}
_INSTALL = re.compile(r"^[%!]\s*(?:pip|conda|mamba|uv)\b", re.MULTILINE)
# These would compete with the agent that they came from.
_NOT_INHERITED = ("keywords", "examples", "archived")


class Repair(Record):
    key: str
    """Stands for exactly this change."""
    label: str
    is_new: bool
    diff: list[DiffPart]


def as_definition(notebook: NotebookFile, name: str, description: str, *, is_agent: bool) -> dict[str, Any]:
    """`is_agent` is for a definition. A run's copy of one says so itself."""
    ran_as = as_object(notebook.metadata.get(RECORD)).get("agent")
    cells = cells_from_json(notebook.cells)
    options = as_object(as_object(notebook.metadata.get("orion")).get("subagent"))
    of_a_run = {cell["id"] for cell in notebook.cells if RECORD in cell["metadata"]}
    prompt = None
    if is_agent or ran_as:
        header = read_header(notebook.cells)
        cells = cells[header.cells[-1] + 1 :]
        if ran_as == GENERAL:
            options = {}
        else:
            description, prompt = description or header.description, header.system_prompt
    kept = [_saved(cell) for cell in cells if _is_kept(cell, is_of_a_run=cell.id in of_a_run)]
    inherited = {key: value for key, value in options.items() if key not in _NOT_INHERITED}
    metadata = {key: notebook.metadata[key] for key in ("kernelspec", "language_info") if key in notebook.metadata}
    for cell in (cell for cell in kept if cell["id"] in ("title", "description", "system-prompt")):
        cell["id"] += "-2"
    return {
        "cells": [*header_cells(name, description, prompt), *kept],
        "metadata": metadata | {"orion": {"subagent": inherited | {"run": "all"}}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }


def _is_kept(cell: Cell, *, is_of_a_run: bool) -> bool:
    """Of a run: what worked, and what its workflow has yet to get through."""
    if _LEFT_BY_A_RUN.intersection(cell.tags) or cell.retired or cell.id == SETUP:
        return False
    is_needed = cell.required or not {"parameters", SKIP, REPLAY_ONLY}.isdisjoint(cell.tags)
    return not is_of_a_run or cell.state == "ok" or is_needed


def _saved(cell: Cell) -> dict[str, Any]:
    if cell.kind == "code":
        return code_cell(cell.id, cell.source, [tag for tag in cell.tags if tag != REPLAY_ONLY])
    return cell.to_json() | {"metadata": {}}


class Repairs:
    def __init__(self, run_cells: Sequence[Cell], agent: Definition) -> None:
        self._cells = [
            cell for cell in run_cells if cell.kind == "code" and INJECTED not in cell.tags and cell.id != SETUP
        ]
        self._agent = agent

    def offered(self) -> list[Repair]:
        return [repair for repair, _, _ in self._changes()]

    def apply(self, saved: dict[str, Any], keys: Sequence[str]) -> None:
        """`saved` is the definition as it lies on disk."""
        changes = [change for change in self._changes() if change[0].key in keys]
        if len(changes) < len(set(keys)):
            raise Conflict(f"/{self._agent.name} or the run has changed since these were shown. Look at them again.")
        for repair, index, cell in sorted(changes, key=lambda change: change[1])[::-1]:
            lines = cell.source.splitlines(keepends=True)
            if repair.is_new:
                new = code_cell(cell.id, lines, [])
                has_ids = saved.get("nbformat_minor", 0) >= 5
                saved["cells"].insert(index, new if has_ids else {k: v for k, v in new.items() if k != "id"})
            else:
                saved["cells"][index] |= {"source": lines, "outputs": [], "execution_count": None}

    def _changes(self) -> Iterator[tuple[Repair, int, Cell]]:
        """Each with its place in the definition."""
        originals = {cell.number: cell for cell in reversed(self._cells) if cell.number and cell.author == "author"}
        present = [cell["source"] for cell in self._agent.cells]
        added: list[Cell] = []
        for cell in (
            cell for cell in self._cells if (cell.state == "ok" and not cell.retired) or REPLAY_ONLY in cell.tags
        ):
            if cell.number is None:
                added.append(cell)
            elif cell.number in originals and (index := self._place_of(originals[cell.number])) is not None:
                for new in self._helpers_of(cell, added):
                    added.remove(new)
                    if new.source not in present:
                        yield _repair(f"Add a cell above cell {index + 1}", None, new), index, new
                if not cell.successor and cell.source != present[index]:
                    yield _repair(f"Change cell {index + 1}", present[index], cell), index, cell

    def _helpers_of(self, cell: Cell, added: list[Cell]) -> list[Cell]:
        """The added cells that it could not have done without, as opposed to those that only had a look around."""
        tried = [other for other in self._cells if other.number == cell.number and other.state == "failed"]
        # If the same code has failed before, one of the cells in between removed the cause.
        since = min((other.began for other in tried if other.source == cell.source), default=None)
        if not added or self._agent.language != "python":
            return [other for other in added if since and other.began > since]
        from jupyter_orion.reviewing.flow import flow_of, only_looks  # It brings in IPython.

        helpers: list[Cell] = []
        wanted = flow_of(cell.source).takes
        for other in reversed(added):
            flow = flow_of(other.source)
            if (
                flow.gives & wanted
                or _INSTALL.search(other.source)
                or (since and other.began > since and not only_looks(other.source))
            ):
                helpers.insert(0, other)
                wanted = (wanted - flow.gives) | flow.takes
        return helpers

    def _place_of(self, original: Cell) -> int | None:
        """None if the definition no longer has the cell as the run found it."""
        same = [index for index, cell in enumerate(self._agent.cells) if cell["source"] == original.source]
        return min(same, key=lambda index: abs(index + 1 - (original.number or 0)), default=None)


def _repair(label: str, before: str | None, cell: Cell) -> Repair:
    key = hashlib.sha256(repr((cell.id, label, before, cell.source)).encode()).hexdigest()[:16]
    lines = diff([] if before is None else before.split("\n"), cell.source.split("\n"))
    return Repair(key=key, label=label, is_new=before is None, diff=lines)
