"""A cell of a run notebook. It runs at most once, so that the notebook is the whole record."""

from dataclasses import dataclass, field
from typing import Any, Self
from uuid import uuid4

from jupyter_orion.definitions.notebook_file import as_object
from jupyter_orion.events import Author, CellState, CellView
from jupyter_orion.execution.outputs import Output, preview
from jupyter_orion.text import shorten

SKIP = "skip-execution"
RECORD = "jupyter_orion"
REPLAY_ONLY = "orion-setup"
"""The tag of a cell that the run did not need, and that running its notebook again does."""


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
    successor: Self | None = None

    state: CellState = "pending"
    error: str | None = None
    caveat: str | None = None
    """What went wrong in a cell that its kernel reported as ok."""
    outputs: list[Output] = field(default_factory=list)
    execution_count: int | None = None

    @property
    def tags(self) -> list[str]:
        return list(self.metadata.get("tags", []))

    @property
    def runnable(self) -> bool:
        return self.kind == "code" and bool(self.source.strip())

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
    def began(self) -> str:
        """When it began to run, as text that sorts; empty if it has not."""
        return str(self.metadata.get("execution", {}).get("iopub.status.busy", ""))

    def is_skipped(self, *, run_has_ended: bool) -> bool:
        """Whether running the notebook again should leave it out, as the run did."""
        unused = run_has_ended and self.state == "pending" and self.runnable and REPLAY_ONLY not in self.tags
        return SKIP in self.tags or self.retired or self.state in ("failed", "stopped") or unused

    def to_json(self, *, run_has_ended: bool = False) -> dict[str, Any]:
        metadata = dict(self.metadata)
        skipped = self.is_skipped(run_has_ended=run_has_ended) and SKIP not in self.tags
        if skipped:
            metadata["tags"] = [*self.tags, SKIP]
        if self.kind == "code":
            metadata[RECORD] = {
                "author": self.author,
                "number": self.number,
                "state": self.state,
                "required": self.required,
                "retired": self.retired,
                "successor": self.successor and self.successor.id,
                "skipped_by_run": skipped,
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
    for saved in saved_cells:
        metadata = dict(saved["metadata"])
        record = as_object(metadata.pop(RECORD, None))
        if record.get("skipped_by_run"):
            metadata["tags"] = [tag for tag in metadata.get("tags", []) if tag != SKIP]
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
            state="stopped" if record.get("state") == "running" else record.get("state", "pending"),
            outputs=saved.get("outputs", []),
            execution_count=saved.get("execution_count"),
        )
        successors[cell] = record.get("successor")
    for cell, successor in successors.items():
        cell.successor = cells.get(successor)
    return list(cells.values())
