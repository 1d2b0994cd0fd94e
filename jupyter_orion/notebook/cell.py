"""A cell of a run notebook. It runs at most once, so that the notebook is the whole record."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self
from uuid import uuid4

from jupyter_orion.definitions.tags import DELEGATE, SKIP
from jupyter_orion.events import Author, CellState, CellView
from jupyter_orion.notebook.outputs import Output, preview
from jupyter_orion.utils.text import as_object, shorten

RECORD = "jupyter_orion"
INJECTED = "injected-parameters"
STEP_OUTPUTS = "step-outputs"
"""The tag of the cell that holds the outputs of a delegate cell's agents, as literals."""
RESTART = "kernel-restart"
OUTSIDE = "outside-sandbox"
SETUP = "orion-setup"
"""The tag and the id of the cell that prepares a kernel for running the notebook again."""


@dataclass(eq=False)
class Cell:
    source: str
    author: Author
    id: str = field(default_factory=lambda: uuid4().hex[:8])
    kind: str = "code"
    metadata: dict[str, Any] = field(default_factory=dict)
    attachments: dict[str, Any] | None = None
    number: int | None = None
    """Its place in the definition, or that of the cell that it replaces."""
    heading: str = ""
    required: bool = False
    """The run is not done until this cell, or its successor, has succeeded."""
    retired: bool = False
    """The model has replaced or deleted it, so its outputs are left out of the summary."""
    successor: Self | None = None
    already_ran: str = ""
    """The statements that came before `source` in a cell that failed part-way, and that have run."""
    is_head: bool = False
    """It holds the statements that a cell had finished when it failed. Its successor holds the rest."""
    is_partial: bool = False
    """It may have had effects that the notebook does not repeat."""
    is_undone: bool = False
    """It ran on a kernel that was then restarted, and the run started over."""
    is_users: bool = False
    """The user added it to the run notebook, so it is written back as it was found."""

    state: CellState = "pending"
    error: str | None = None
    caveat: str | None = None
    """What went wrong in a cell that its kernel reported as ok."""
    progress: dict[str, Any] | None = None
    """How far a failed cell got, where its kernel tells: see `in_kernel._report_progress`."""
    outputs: list[Output] = field(default_factory=list)
    execution_count: int | None = None

    @property
    def tags(self) -> list[str]:
        return list(self.metadata.get("tags", []))

    @property
    def runnable(self) -> bool:
        return self.kind == "code" and bool(self.source.strip())

    @property
    def is_delegate(self) -> bool:
        return self.kind == "raw" and DELEGATE in self.tags

    @property
    def name(self) -> str:
        return f"Cell {self.number or self.id}"

    @property
    def label(self) -> str:
        """What the cell does, in a line: its opening comment, the heading above it, or its code."""
        first = next((line for line in self.source.splitlines() if line.strip(" #") and not line.startswith("%%")), "")
        return shorten(first.lstrip("# ") if first.startswith("#") else self.heading or first, 80)

    def view(self, language: str) -> CellView:
        return CellView(
            id=self.id,
            label=self.label,
            author=self.author,
            state=self.state,
            source=self.source,
            language=language,
            outputs=preview(self.outputs),
        )

    @property
    def whole_source(self) -> str:
        return "\n".join(filter(None, [self.already_ran, self.source]))

    @property
    def took_effect(self) -> bool:
        """Whether it ran, and running the notebook again has to repeat it."""
        return self.state == "ok" and not self.is_undone

    def is_skipped(self, *, run_has_ended: bool) -> bool:
        """Whether running the notebook again should leave it out, as the run did."""
        unused = self.state == "pending" and self.runnable and (self.retired or run_has_ended)
        by_run = self.is_undone or self.state in ("failed", "stopped") or unused
        return SKIP in self.tags or (by_run and not self.is_users and self.id != SETUP)

    def to_json(self, *, run_has_ended: bool = False) -> dict[str, Any]:
        metadata = dict(self.metadata)
        skipped = self.is_skipped(run_has_ended=run_has_ended) and SKIP not in self.tags
        if skipped:
            metadata["tags"] = [*self.tags, SKIP]
        if (self.kind == "code" or self.is_delegate) and not self.is_users:
            metadata[RECORD] = {
                "author": self.author,
                "number": self.number,
                "state": self.state,
                "required": self.required,
                "retired": self.retired,
                "successor": self.successor and self.successor.id,
                "skipped_by_run": skipped,
                **{key: value for key in ("already_ran", "is_head", "is_partial") if (value := getattr(self, key))},
            }
        saved: dict[str, Any] = {
            "cell_type": self.kind,
            "id": self.id,
            "metadata": metadata,
            "source": self.source,
        }
        if self.kind == "code":
            saved |= {"execution_count": self.execution_count, "outputs": self.outputs}
        elif self.attachments:
            saved["attachments"] = self.attachments
        return saved


def cells_from_json(saved_cells: list[dict[str, Any]]) -> list[Cell]:
    """The cells of a run notebook, which its user may have edited since."""
    cells = {}
    successors = {}
    for saved in (saved for saved in saved_cells if saved["id"] != SETUP):
        metadata = dict(saved["metadata"])
        record = as_object(metadata.pop(RECORD, None))
        tags = metadata.get("tags", [])
        if SETUP in tags:  # Format 1 gave this tag to the part of a failed cell that had run.
            record, metadata["tags"] = {"author": "model", "state": "ok"}, []
        elif record.get("skipped_by_run") and SKIP in tags:
            metadata["tags"] = [tag for tag in tags if tag != SKIP]
        elif record.get("skipped_by_run") and not record.get("required"):
            record = {}  # Its user has taken the tag off, and so made the cell their own.
        cell = cells[saved["id"]] = Cell(
            saved["source"],
            record.get("author", "author"),
            id=saved["id"],
            kind=saved["cell_type"],
            metadata=metadata,
            attachments=saved.get("attachments"),
            number=record.get("number"),
            required=record.get("required", False),
            retired=record.get("retired", False),
            already_ran=record.get("already_ran", ""),
            is_head=record.get("is_head", False),
            is_partial=record.get("is_partial") or record.get("state") == "running",
            is_undone=record.get("state") == "ok" and record.get("skipped_by_run", False),
            is_users=saved["cell_type"] == "code" and not record,
            state="stopped" if record.get("state") == "running" else record.get("state", "pending"),
            outputs=saved.get("outputs", []),
            execution_count=saved.get("execution_count"),
        )
        successors[cell] = record.get("successor")
    for cell, successor in successors.items():
        cell.successor = cells.get(successor)
    return list(cells.values())


def gaps_in(cells: Iterable[Cell]) -> list[str]:
    """A sentence for each place where running the cells again may not do what the run did."""
    return [
        "The kernel was restarted, which running the notebook again does not repeat."
        if RESTART in cell.tags
        else f"{cell.name} ended half-way through a step, such as a loop. What that step had done by then is not "
        "repeated by running the notebook again, or by an agent that is saved from it. If the step was then "
        "run again, part of it was done twice, so check the results."
        for cell in cells
        if cell.is_partial and not cell.is_undone
    ]
