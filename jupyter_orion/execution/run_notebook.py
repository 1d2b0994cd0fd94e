"""The copy of a definition that a run works in."""

import copy
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from jupyter_orion.definitions.definition import Definition
from jupyter_orion.definitions.languages import assignments
from jupyter_orion.definitions.notebook_file import tags_of
from jupyter_orion.definitions.parsing import is_parameters_cell
from jupyter_orion.errors import WrongCall
from jupyter_orion.events import Variable
from jupyter_orion.execution.cell import RECORD, REPLAY_ONLY, SKIP, Cell, cells_from_json
from jupyter_orion.execution.replay import SETUP
from jupyter_orion.text import without_remote_loads

INJECTED = "injected-parameters"
SUMMARY = "run-summary"
NOTE = "run-note"
EDITED = "edited"
_LOAD = "__import__('pickle').loads(__import__('pathlib').Path({!r}).read_bytes())"


@dataclass
class RunNotebook:
    metadata: dict[str, Any]
    cells: list[Cell]
    header_ids: set[str]
    language: str

    @classmethod
    def copy_of(cls, agent: Definition) -> Self:
        cells = []
        heading = ""
        for number, saved in enumerate(agent.cells, 1):
            if INJECTED in tags_of(saved) or saved["id"] == SETUP:
                continue  # Left by papermill or an earlier run; it would override this run's values.
            cell = _copy_of(saved, number, "Set the defaults" if is_parameters_cell(saved) else heading)
            cell.required = agent.run == "all" and cell.runnable and SKIP not in cell.tags
            cells.append(cell)
            headings = re.findall(r"^#+ +(.+)", cell.source, re.MULTILINE)
            heading = headings[-1] if headings and cell.kind == "markdown" and number > agent.workflow_start else ""
        metadata = {key: value for key, value in agent.metadata.items() if key not in ("widgets", "orig_nbformat")}
        # Until a kernel gives the real ones, the author's may be incomplete.
        metadata["kernelspec"] = {"name": agent.kernel_name or "", "display_name": "", "language": agent.language}
        metadata["language_info"] = {"name": agent.language}
        return cls(metadata | {RECORD: {"agent": agent.name}}, cells, _header_ids(agent), agent.language)

    @classmethod
    def reopen(cls, path: Path, agent: Definition) -> Self:
        """For a follow-up. A workflow that had stopped at a cell goes on only once that cell has succeeded."""
        import nbformat

        try:
            saved = nbformat.read(path, as_version=4)
        except Exception as error:
            raise WrongCall(f"The run cannot be continued, as its notebook {path} cannot be read: {error}") from None
        cells = [cell for cell in cells_from_json(saved.cells) if REPLAY_ONLY not in cell.tags]
        return cls(saved.metadata, cells, _header_ids(agent), agent.language)

    def note_edit(self) -> None:
        """A follow-up saves the notebook again, after which nothing else would show that its user had."""
        self.metadata[RECORD] = {EDITED: True, **self.metadata.get(RECORD, {})}

    def require_nothing(self) -> None:
        for cell in self.cells:
            cell.required = False

    def inject(self, values: dict[str, Any], variables: Sequence[Variable]) -> Cell | None:
        """Right after the defaults; with none, ahead of all code that has yet to run."""
        loads = [
            f"{variable.name} = {_LOAD.format(variable.pickle)}" for variable in variables if self.language == "python"
        ]
        if source := "\n".join(filter(None, [assignments(values, self.language), *loads])):
            cell = Cell(source, "parameters", metadata={"tags": [INJECTED]}, heading="Set the parameters")
            cell.required = bool(self.outstanding())
            defaults = [other for other in self.parameter_cells()[:1] if other.state == "pending"]
            ahead = next((other for other in self.code if other.state == "pending"), None)
            index = (
                self.cells.index(defaults[0]) + 1 if defaults else self.cells.index(ahead) if ahead else len(self.cells)
            )
            self.cells.insert(index, cell)
            return cell
        return None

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
        current = (cell for cell in self.cells if cell.number and cell.state == "ok" and not cell.retired)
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

    def add(self, cell: Cell, after: Cell | None = None) -> Cell:
        """By default it goes where execution has got to, so that the notebook reads in the order it ran."""
        if after:
            index = self.cells.index(after) + 1
        elif outstanding := self.outstanding():
            index = self.cells.index(outstanding[0])
        else:
            index = len(self.cells)
        self.cells.insert(index, cell)
        return cell

    def replace(self, old: Cell, source: str) -> Cell:
        """The old cell stays, retired, and the new one takes over its duties."""
        new = self._version_of(old, source)
        new.required = old.required and old.state != "ok"
        old.required, old.retired, old.successor = False, True, new
        return self.add(new, after=old)

    def to_run(self, cell: Cell) -> Cell:
        """`cell`, or a copy if it has run before; placed so that the notebook runs again from top to bottom."""
        if cell.state == "ok" and not cell.retired and not self._is_outdated(cell):
            cell.successor = self.add(self._version_of(cell, cell.source))
            return cell.successor
        if cell.state != "pending" or cell.retired:
            cell = self.replace(cell, cell.source)
        if not cell.required and not any(old.successor is cell and old.state == "ok" for old in self.cells):
            place = self.cells.index(cell)
            last_run = max((index for index, other in enumerate(self.cells) if other.state == "ok"), default=0)
            self.cells.insert(max(place, last_run), self.cells.pop(place))
        return cell

    def _is_outdated(self, cell: Cell) -> bool:
        """Whether a cell above it has been rewritten since it ran."""
        above = self.cells[: self.cells.index(cell)]
        return any(other.state == "ok" and not other.retired and other.began > cell.began for other in above)

    def add_markdown(self, source: str, tag: str | None = None) -> Cell:
        metadata = {"tags": [tag]} if tag else {}
        cell = Cell(without_remote_loads(source), "model", kind="markdown", metadata=metadata)
        self.cells.append(cell)
        return cell

    @staticmethod
    def _version_of(old: Cell, source: str) -> Cell:
        author = old.author if source == old.source else "model"
        return Cell(source, author, metadata={"tags": old.tags}, number=old.number, heading=old.heading)


def _header_ids(agent: Definition) -> set[str]:
    return {saved["id"] for saved in agent.cells[: agent.workflow_start]}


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
