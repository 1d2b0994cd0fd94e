"""The events that a live run sends."""

from typing import Annotated, Any, Literal

from pydantic import Field

from jupyter_orion.events.result import Result
from jupyter_orion.events.schema import BaseSchema

CellState = Literal["pending", "running", "ok", "failed", "stopped"]
Author = Literal["author", "parameters", "model"]


class CellView(BaseSchema):
    """A cell of the run notebook, with outputs cut to the size of a preview."""

    id: str
    label: str
    author: Author
    state: CellState
    source: str
    language: str
    outputs: list[dict[str, Any]]


class RunChanged(BaseSchema):
    """An event that carries the new state of a root run, including its delegated runs."""

    type: Literal["run"] = "run"
    seq: int = 0
    run: Result


class CellChanged(BaseSchema):
    """An event that carries the new state of one cell."""

    type: Literal["cell"] = "cell"
    seq: int = 0
    run_id: str
    order: int
    """Where the cell comes in the order of execution."""
    cell: CellView


class TextAdded(BaseSchema):
    """An event that carries a piece of a model's reply. A new `draft` number means that the text starts again."""

    type: Literal["text"] = "text"
    seq: int = 0
    run_id: str
    draft: int
    text: str


Event = Annotated[RunChanged | CellChanged | TextAdded, Field(discriminator="type")]


class EventPage(BaseSchema):
    """The events after a given sequence number, and whether the run is still going."""

    events: list[Event]
    live: bool
