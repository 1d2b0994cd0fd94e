"""Applies what a run did to the definition that it was copied from."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from jupyter_orion.authoring.steps import steps_of
from jupyter_orion.definitions.definition import Definition
from jupyter_orion.definitions.reader import tags_of
from jupyter_orion.definitions.scaffold import code_cell
from jupyter_orion.definitions.tags import SKIP
from jupyter_orion.errors import Conflict
from jupyter_orion.events import BaseSchema, DiffPart, diff, new_id
from jupyter_orion.notebook.cell import RESTART, Cell
from jupyter_orion.notebook.statements import split


class Repair(BaseSchema):
    key: str
    """Stands for exactly this change."""
    label: str
    is_new: bool
    diff: list[DiffPart]


Edit = tuple[Repair, int, Cell]
"""A repair, the index in the definition where it goes, and the step that it writes there."""


class RepairProposal(BaseSchema):
    agent: str
    definition: str
    is_built_in: bool
    """The repairs then go into a copy in the workspace."""
    repairs: list[Repair]
    caveats: list[str]


class Repairs:
    """The changes that would make a definition do what one of its runs did."""

    def __init__(self, run_cells: Sequence[Cell], definition: Definition) -> None:
        steps, self.caveats = steps_of(run_cells, definition.language)
        self._steps = [step for step in steps if step.took_effect or step.required]
        # The failed part of a cell keeps its id, and knows the part that ran.
        self._originals = {cell.number: cell for cell in reversed(run_cells) if cell.number and not cell.is_head}
        self._definition = definition

    def offered(self) -> list[Repair]:
        return list({repair.key: repair for repair, _, _ in self._changes()}.values())

    def apply(self, saved: dict[str, Any], keys: Sequence[str]) -> None:
        """Make the changes that have these `keys` in `saved`, which is the definition as it lies on disk."""
        changes = [change for change in self._changes() if change[0].key in keys]
        if {repair.key for repair, _, _ in changes} != set(keys):
            raise Conflict(
                f"/{self._definition.name} or the run has changed since these were shown. Look at them again."
            )
        for repair, index, cell in sorted(changes, key=lambda change: change[1])[::-1]:
            lines = cell.source.splitlines(keepends=True)
            if repair.is_new:
                new = code_cell(new_id(), lines, [tag for tag in cell.tags if tag not in (RESTART, "parameters")])
                has_ids = saved.get("nbformat_minor", 0) >= 5
                saved["cells"].insert(index, new if has_ids else {k: v for k, v in new.items() if k != "id"})
            else:
                saved["cells"][index] |= {"source": lines, "outputs": [], "execution_count": None}

    def _changes(self) -> Iterator[Edit]:
        """Each edit, with its place in the definition. Edits that only make sense together share a key."""
        present = [cell["source"] for cell in self._definition.cells]
        that_run = ["" if SKIP in tags_of(cell) else cell["source"] for cell in self._definition.cells]
        added: list[Cell] = []
        seen: set[int] = set()
        start = self._definition.workflow_start
        for step in self._steps:
            # A cell that ran twice stands for its place in the definition once, and is an addition the other time.
            if step.number is None or step.number in seen or (step.is_head and "parameters" not in step.tags):
                added.append(step)
            elif (index := self._place_of(step)) is not None:
                seen.add(step.number)
                label = f"Add a cell above cell {index + 1}"
                additions = list(_additions(added, that_run[start:index], index, label))
                added, start = [], index + 1
                original = self._originals[step.number].whole_source
                if step.state == "ok" and not _is_same(step.source, original) and _is_same(present[index], original):
                    yield from _change(additions, present[index], index, step)
                else:
                    yield from additions
        yield from _additions(added, that_run[start:], len(present), "Add a cell at the end")

    def _place_of(self, step: Cell) -> int | None:
        """Where the definition has the step's cell now, if it still does."""
        original, cells = self._originals.get(step.number or 0), self._definition.cells
        if original is None:
            return None
        sources = (original.whole_source, step.source)
        exact = [index for index, cell in enumerate(cells) if cell["source"] in sources]
        alike = exact or [index for index, cell in enumerate(cells) if _is_same(cell["source"], sources[0])]
        found = alike or [index for index, cell in enumerate(cells) if cell["id"] == original.id]
        return min(found, key=lambda index: abs(index + 1 - (step.number or 0)), default=None)


def _is_same(one: str, other: str) -> bool:
    """Whether two sources have the same statements. Splitting a failed cell changes its layout."""
    return one == other or [s.key for s in split(one)] == [s.key for s in split(other)] != []


def _additions(steps: list[Cell], there: list[str], index: int, label: str) -> Iterator[Edit]:
    """An addition for each step that is not in `there`, the sources that the definition has in that place."""
    for step in steps:
        if step.source in there:
            there.remove(step.source)
        else:
            yield _repair(label, None, step), index, step


def _change(additions: list[Edit], before: str, index: int, step: Cell) -> Iterator[Edit]:
    """The change of a cell, after the additions above it. The half that ran before a failure belongs to the change."""
    heads = [cell for _, _, cell in additions if cell.is_head and cell.number == step.number]
    whole = replace(step, source="\n".join(cell.source for cell in (*heads, step)))
    change = _repair(f"{'Split' if _is_same(whole.source, before) else 'Change'} cell {index + 1}", before, whole)
    is_within = False
    for repair, _, cell in additions:
        is_within |= cell in heads
        label = f"Add a cell between the halves of cell {index + 1}" if is_within else repair.label
        yield repair.model_copy(update={"key": change.key} if cell in heads else {"label": label}), index, cell
    yield change, index, step


def _repair(label: str, before: str | None, cell: Cell) -> Repair:
    key = hashlib.sha256(repr((cell.id, label, before, cell.source)).encode()).hexdigest()[:16]
    lines = diff([] if before is None else before.split("\n"), cell.source.split("\n"))
    return Repair(key=key, label=label, is_new=before is None, diff=lines)
