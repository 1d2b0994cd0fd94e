"""The copy of a definition that a run works in. Cells that have run stand in the order in which they ran."""

import copy
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from jupyter_orion.definitions.definition import Definition
from jupyter_orion.definitions.parser import is_parameters_cell
from jupyter_orion.definitions.reader import tags_of
from jupyter_orion.definitions.tags import SKIP
from jupyter_orion.errors import StorageError
from jupyter_orion.events import Variable, new_id
from jupyter_orion.notebook.cell import INJECTED, OUTSIDE, RECORD, RESTART, SETUP, STEP_OUTPUTS, Cell, cells_from_json
from jupyter_orion.notebook.effects import can_fail_half_way
from jupyter_orion.notebook.restarts import restart_cell
from jupyter_orion.notebook.resume import remaining
from jupyter_orion.notebook.statements import join, split
from jupyter_orion.utils.text import without_remote_loads

SUMMARY = "run-summary"
NOTE = "run-note"
EDITED = "edited"


@dataclass
class RunNotebook:
    """The cells of one run, in memory. It keeps their order and their states, and executes nothing."""

    metadata: dict[str, Any]
    cells: list[Cell]
    header_ids: set[str]
    language: str
    on_kernel: list[Cell] = field(default_factory=list)
    """The cells that the present kernel has run."""

    @classmethod
    def copy_of(cls, definition: Definition) -> Self:
        cells = []
        heading = ""
        for number, saved in enumerate(definition.cells, 1):
            if not {INJECTED, STEP_OUTPUTS}.isdisjoint(tags_of(saved)) or saved["id"] == SETUP:
                continue  # Left by papermill or an earlier run; it would override this run's values.
            cell = _copy_of(saved, number, "Set the defaults" if is_parameters_cell(saved) else heading)
            is_step = any(step.cell == number for step in definition.steps)
            cell.required = is_step or (definition.run == "all" and cell.runnable and SKIP not in cell.tags)
            cells.append(cell)
            headings = re.findall(r"^#+ +(.+)", cell.source, re.MULTILINE)
            heading = (
                headings[-1] if headings and cell.kind == "markdown" and number > definition.workflow_start else ""
            )
        metadata = {key: value for key, value in definition.metadata.items() if key not in ("widgets", "orig_nbformat")}
        # Until a kernel gives the real ones, the author's may be incomplete.
        metadata["kernelspec"] = {
            "name": definition.kernel_name or "",
            "display_name": "",
            "language": definition.language,
        }
        metadata["language_info"] = {"name": definition.language}
        return cls(metadata | {RECORD: {"agent": definition.name}}, cells, _header_ids(definition), definition.language)

    @classmethod
    def reopen(cls, path: Path, definition: Definition) -> Self:
        """Read an earlier run's notebook, for a follow-up. A workflow that had stopped at a cell is still stopped."""
        import nbformat

        try:
            saved = nbformat.read(path, as_version=4)
        except Exception as error:
            raise StorageError(f"The run cannot be continued, as its notebook {path} cannot be read: {error}") from None
        cells = cells_from_json(saved.cells)
        restart = max((index for index, cell in enumerate(cells) if RESTART in cell.tags), default=-1)
        on_kernel = [cell for cell in cells[restart + 1 :] if cell.runnable and cell.state != "pending"]
        return cls(saved.metadata, cells, _header_ids(definition), definition.language, on_kernel)

    def note_edit(self) -> None:
        """Record that the user edited the notebook. Once a follow-up has saved it, nothing else would show that."""
        self.metadata[RECORD] = {EDITED: True, **self.metadata.get(RECORD, {})}

    def note_sandbox(self, *, is_sandboxed: bool) -> None:
        """Record whether its kernel is sandboxed, which an agent that is saved from it inherits."""
        self.metadata[RECORD] = {**self.metadata.get(RECORD, {}), "sandbox": is_sandboxed}

    def require_nothing(self) -> None:
        for cell in self.cells:
            cell.required = False

    def inject(self, values: str, variables: Sequence[Variable]) -> Cell | None:
        """Add a cell with the code `values`, that also loads `variables`.

        It goes right after the defaults; with none, ahead of all code that has yet to run.
        """
        loads = [f"{variable.name} = {_loader(variable)}" for variable in variables if self.language == "python"]
        if source := "\n".join(filter(None, [values, *loads])):
            cell = Cell(source, "parameters", metadata={"tags": [INJECTED]}, heading="Set the parameters")
            cell.required = bool(self.outstanding())
            defaults = [other for other in self.parameter_cells()[:1] if other.state == "pending"]
            unrun = (other for other in self.cells if (other.runnable or other.required) and other.state == "pending")
            ahead = next(map(self.cells.index, unrun), len(self.cells))
            self.cells.insert(self.cells.index(defaults[0]) + 1 if defaults else ahead, cell)
            return cell
        return None

    def add_step_outputs(self, delegate: Cell, assignments: str) -> None:
        """Mark a delegate cell as done. A cell that sets its agents' outputs follows it, and takes over its duty."""
        cell = Cell(assignments, "parameters", metadata={"tags": [STEP_OUTPUTS]}, required=True)
        delegate.state, delegate.required = "ok", False
        self.cells.insert(self.cells.index(delegate) + 1, cell)

    @property
    def workflow(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.id not in self.header_ids and cell.source.strip()]

    @property
    def code(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.runnable]

    def outstanding(self) -> list[Cell]:
        """The workflow cells that have yet to succeed, in order."""
        return [cell for cell in self.cells if cell.required and cell.state != "ok"]

    @property
    def has_repairs(self) -> bool:
        failed = {cell.number for cell in self.cells if cell.state == "failed"}
        current = (cell for cell in self.cells if cell.number and cell.state == "ok" and not cell.is_head)
        return any(cell.author == "model" or cell.number in failed for cell in current)

    def parameter_cells(self) -> list[Cell]:
        """The defaults, then the injected values."""
        current = [cell for cell in self.code if not cell.successor]
        return [cell for tag in ("parameters", INJECTED) for cell in current if tag in cell.tags]

    def find(self, address: str) -> Cell | None:
        """The latest version of the code cell with this id, or with this number in the definition."""
        by_id = (cell for cell in self.code if cell.id == address)
        by_number = (cell for cell in self.code if str(cell.number) == address)
        cell = next(by_id, None) or next(by_number, None)
        while cell and cell.successor:
            cell = cell.successor
        return cell

    def replace(self, old: Cell, source: str, *, is_rerun: bool = False) -> Cell:
        """Add a new version of `old`, which takes over its duties. The old one stays where it is."""
        is_resumed = self.is_resumable(old)
        is_unchanged = is_rerun or source == (old.source if is_resumed else old.whole_source)
        new = Cell(
            source,
            old.author if is_unchanged else "model",
            metadata={"tags": [tag for tag in old.tags if tag not in (SKIP, OUTSIDE)]},
            number=old.number,
            heading=old.heading,
            required=old.required and old.state != "ok",
            already_ran=old.already_ran if is_resumed else "",
        )
        old.required, old.successor = False, new
        old.retired = old.retired or old.state != "ok" or not is_unchanged
        self.cells.insert(self.cells.index(old) + 1, new)
        return new

    def is_resumable(self, cell: Cell) -> bool:
        """Whether it failed part-way, and the kernel still has the effects of the part that ran."""
        return bool(cell.already_ran) and cell.state != "ok" and cell in self.on_kernel

    def to_run(self, cell: Cell) -> Cell:
        """`cell` if it can run as it is; else a copy, since each cell of the record runs at most once."""
        if SKIP in cell.tags or cell.is_users:
            return Cell(cell.source, cell.author, metadata={"tags": [tag for tag in cell.tags if tag != SKIP]})
        if cell.state == "pending" and not cell.retired:
            return cell
        return self.replace(cell, self.source_to_run(cell), is_rerun=True)

    def source_to_run(self, cell: Cell) -> str:
        """The code that executing `cell` now would run. Raises ToolError if it would apply a change twice."""
        if not self.is_resumable(cell):
            return cell.whole_source
        return remaining(cell.whole_source, cell, self.on_kernel)

    def start(self, cell: Cell) -> None:
        """Mark `cell` as running, and put it after everything that has run and before the rest of the workflow."""
        last = self.on_kernel[-1] if self.on_kernel else _last_to_run(self.cells)
        position = self.cells.index(last) + 1 if last else self._first_code()
        place = self.cells.index(cell) if cell in self.cells else None
        if place is None or place < position or any(other.required for other in self.cells[position:place]):
            is_ahead_of_workflow = any(other.required and other is not cell for other in self.cells[position:])
            self.cells.insert(position if is_ahead_of_workflow else len(self.cells), cell)
            if place is not None:
                del self.cells[place + (is_ahead_of_workflow and place >= position)]
        if last and not self.on_kernel:
            self.cells.insert(self.cells.index(cell), restart_cell(self.language))
        cell.state = "running"
        self.on_kernel.append(cell)

    def split_failed(self, cell: Cell) -> Cell:
        """Leave in `cell` the statements that finished, and return a cell with the rest, which takes over its id.

        Returns `cell` itself if none finished, or if that cannot be told.
        """
        progress, statements = cell.progress, split(cell.source)
        if not (progress and statements):
            cell.is_partial = not progress or progress["has_begun"] or progress["finished"] > 0
            return cell
        finished = min(progress["finished"], len(statements) - 1)
        failed = statements[finished]
        is_interrupted = cell.state == "stopped" or str(cell.error).startswith("TimeoutError")
        is_partial = progress["has_begun"] and (
            is_interrupted or progress["in_own_code"] or failed.is_magic or can_fail_half_way(failed.node)
        )
        if not finished:
            cell.is_partial = is_partial
            return cell
        head = join([*statements[: finished - 1], statements[finished - 1].silenced()])
        rest = copy.copy(cell)
        rest.source, rest.is_partial, rest.metadata = join(statements[finished:]), is_partial, dict(cell.metadata)
        rest.already_ran = "\n".join(filter(None, [cell.already_ran, head]))
        # There is no telling which of the two printed what, once the failed statement has done something.
        rest.outputs = [output for output in cell.outputs if is_partial or "ename" in output]
        cell.outputs[:] = [output for output in cell.outputs if not (is_partial or "ename" in output)]
        cell.id, cell.source, cell.state, cell.error = f"{cell.id[:50]}-{new_id()[:4]}", head, "ok", None
        cell.is_head, cell.required, cell.successor = True, False, rest
        self.cells.insert(self.cells.index(cell) + 1, rest)
        self.on_kernel.append(rest)
        return rest

    def _first_code(self) -> int:
        return next((index for index, cell in enumerate(self.cells) if cell.runnable or cell.required), len(self.cells))

    def add_markdown(self, source: str, tag: str | None = None) -> Cell:
        metadata = {"tags": [tag]} if tag else {}
        cell = Cell(without_remote_loads(source), "model", kind="markdown", metadata=metadata)
        self.cells.append(cell)
        return cell


def _loader(variable: Variable) -> str:
    if variable.pickle:
        return f"__import__('pickle').loads(__import__('pathlib').Path({variable.pickle!r}).read_bytes())"
    return f"__import__({variable.library!r}).read_parquet(open({variable.table!r}, 'rb'))"


def _last_to_run(cells: list[Cell]) -> Cell | None:
    return next((cell for cell in reversed(cells) if cell.runnable and cell.state != "pending"), None)


def _header_ids(definition: Definition) -> set[str]:
    return {saved["id"] for saved in definition.cells[: definition.workflow_start]}


def _copy_of(saved: dict[str, Any], number: int, heading: str) -> Cell:
    return Cell(
        saved["source"],
        "author",
        id=saved["id"],
        kind=saved["cell_type"],
        metadata=copy.deepcopy(saved["metadata"]),
        attachments=saved.get("attachments"),
        number=number,
        heading=heading,
    )
