"""What a run reads and changes in a user's own notebook, and what it asks of the browser tab that has it open."""

from typing import Any, Literal

from pydantic import Field

from jupyter_orion.events.schema import BaseSchema, new_id


class UserCell(BaseSchema):
    """A cell as its user sees it."""

    id: str
    cell_type: str
    source: str
    outputs: list[dict[str, Any]] = []


class CellEdit(BaseSchema):
    """One change to a user's notebook. An inserted cell has no source before, and a deleted one has none after."""

    path: str
    action: Literal["replace", "insert_after", "delete"]
    cell: str
    """The id of the cell that is changed, inserted or deleted."""
    cell_type: str
    previous: str | None
    """The id of the cell above it, or null at the top."""
    before: str
    after: str


class NotebookRequest(BaseSchema):
    """Asks for a notebook's cells, after making `edit` or running the cells in `run`."""

    id: str = Field(default_factory=new_id)
    edit: CellEdit | None = None
    run: dict[str, str] = {}
    """The source that the user approved for each cell, by its id and in order."""

    @property
    def only_reads(self) -> bool:
        return not (self.edit or self.run)


class NotebookReply(BaseSchema):
    cells: list[UserCell] = []
    """The whole notebook if it was read, and otherwise the cells that ran."""
    error: str | None = None
