"""What a run reports. These types feed the panel, the CLI and the store alike."""

import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from difflib import SequenceMatcher
from typing import Annotated, Any, Literal
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field

from jupyter_orion import rendering
from jupyter_orion.errors import NotFound

Status = Literal["running", "waiting", "done", "failed", "stopped", "limit", "interrupted"]
Route = Literal["slash", "picker", "keyword", "router", "parent", "delegated"]
CellState = Literal["pending", "running", "ok", "failed", "stopped"]
Author = Literal["author", "parameters", "model"]
Decision = Literal["once", "chat", "workspace", "deny"]


def new_id() -> str:
    return uuid4().hex[:12]


def now() -> datetime:
    return datetime.now(UTC)


def root_id(run_id: str) -> str:
    """A delegated run's id is its parent's plus a number."""
    return run_id.partition("-")[0]


class BaseSchema(BaseModel):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True, defer_build=True)


class Usage(BaseSchema):
    model_calls: int = 0
    tool_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """In US dollars, where the model's price is known."""
    estimated: bool = False
    """The provider did not report tokens, so they are reckoned from the text."""

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            model_calls=self.model_calls + other.model_calls,
            tool_calls=self.tool_calls + other.tool_calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cost=sum(costs) if costs else None,
            estimated=self.estimated or other.estimated,
        )


class UsageRow(Usage):
    day: str
    agent: str
    model: str


class DiffPart(BaseSchema):
    change: Literal["same", "removed", "added"]
    text: str


def diff(before: Sequence[str], after: Sequence[str]) -> list[DiffPart]:
    parts = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        parts += [DiffPart(change="same" if tag == "equal" else "removed", text=text) for text in before[start:end]]
        parts += [DiffPart(change="added", text=text) for text in after[new_start:new_end] if tag != "equal"]
    return parts


class Snippet(BaseSchema):
    """Text that goes with a message, such as a cell or a selection."""

    label: str
    text: str


class Variable(BaseSchema):
    """A copy of a variable in the user's kernel. A table is a Parquet file, and is pickled too only if it must be."""

    name: str = Field(pattern=r"^\w+$")
    pickle: str | None = None
    table: str | None = None
    library: Literal["pandas", "polars"] = "pandas"
    """What reads `table` back, where there is no pickle."""
    kernel_id: str | None = None


class Question(BaseSchema):
    """What a waiting run needs from the user: leave to run `code`, to trust or save a definition, or words."""

    id: str = Field(default_factory=new_id)
    kind: Literal["approval", "trust", "save", "words"]
    agent: str = ""
    text: str
    code: str = ""
    language: str = ""
    diff: list[DiffPart] = []
    """For an edit: from the cell as it is to `code`, by lines."""


class Answer(BaseSchema):
    """`text` is the reason for a denial, or the answer in words."""

    decision: Decision
    text: str = ""

    @classmethod
    def typed(cls, question: Question, words: str) -> "Answer":
        """Anything but a plain yes is a no, and its reason."""
        words = words.strip()
        if question.kind == "words":
            return cls(decision="once" if words else "deny", text=words)
        if words.lower().rstrip(".!") in ("y", "yes"):
            return cls(decision="once")
        return cls(decision="deny", text="" if words.lower() in ("n", "no") else words)


class Origin(BaseSchema):
    """The cell that printed a figure. With no cell, the agent was given it: in its task, a file or a tool's answer."""

    run_id: str | None = None
    cell: str | None = None


class Figure(BaseSchema):
    """A number that a model's summary states, `start` characters in."""

    text: str
    start: int
    origin: Origin | None
    """None if nothing that the run printed or was given bears it out."""


class Result(BaseSchema):
    """A run as it stands, finished or not."""

    run_id: str = Field(default_factory=new_id)
    agent: str
    route: Route
    status: Status = "running"
    summary: str = ""
    error: str | None = None
    notebook: str | None = None
    cells_run: int = 0
    cells_failed: int = 0
    notices: list[str] = []
    usage: Usage = Field(default_factory=Usage)
    children: "list[Result]" = []
    evidence: list[Figure] = []

    title: str
    icon: str
    message: str
    attachments: list[str] = []
    context: list[Snippet] = []
    variables: list[Variable] = []
    follows: str | None = None
    """The first run of the conversation that this one continues."""
    chat_id: str | None = None
    workspace: str
    definition: str | None = None
    parameters: dict[str, Any] = {}
    model: str | None = None
    started: datetime = Field(default_factory=now)
    ended: datetime | None = None
    step: str = ""
    cells_planned: int = 0
    question: Question | None = None
    figure_cells: list[str] = []
    offers_run_all: bool = False
    has_repairs: bool = False
    """The model changed a cell of the definition, or got one that had failed to succeed."""
    suggestions: list[str] = []
    skills: list[str] = []
    reads: list[str] = []
    """The files that its model read."""
    folder: str = "."
    """Where the user was looking when they sent the message, relative to the workspace."""

    @property
    def live(self) -> bool:
        return self.status in ("running", "waiting")

    @property
    def unsupported(self) -> list[str]:
        """The summary's figures that no cell printed."""
        return list(dict.fromkeys(figure.text for figure in self.evidence if not figure.origin))

    @property
    def progress(self) -> str:
        count = f" [{self.cells_run}/{self.cells_planned}]" if self.cells_run < self.cells_planned else ""
        return f"/{self.agent}{count} {self.step}"

    def _repr_html_(self) -> str:
        return rendering.as_html(self)

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(rendering.as_markdown(self))

    def snapshot(self) -> "Result":
        """A copy that the run's later changes do not reach. Only these lists are ever changed in place."""
        children = [child.snapshot() for child in self.children]
        return self.model_copy(update={"notices": [*self.notices], "skills": [*self.skills], "children": children})

    def move_to(self, workspace: str) -> None:
        """Rewrite its absolute paths for a workspace that has been renamed."""
        old = self.workspace

        def moved(path: Any) -> Any:
            is_inside = isinstance(path, str) and path.startswith(old + os.sep)
            return workspace + path.removeprefix(old) if is_inside else path

        for run in self.tree() if workspace != old else ():
            run.workspace, run.definition = workspace, moved(run.definition)
            for variable in run.variables:
                variable.pickle, variable.table = moved(variable.pickle), moved(variable.table)

    def find(self, run_id: str) -> "Result":
        for run in self.tree():
            if run.run_id == run_id:
                return run
        raise NotFound(f"There is no run {run_id}.")

    def tree(self) -> "Iterator[Result]":
        yield self
        for child in self.children:
            yield from child.tree()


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
    type: Literal["run"] = "run"
    seq: int = 0
    run: Result


class CellChanged(BaseSchema):
    type: Literal["cell"] = "cell"
    seq: int = 0
    run_id: str
    order: int
    """Where the cell comes in the order of execution."""
    cell: CellView


class TextAdded(BaseSchema):
    """A piece of a model's reply. A new `draft` number starts the text afresh."""

    type: Literal["text"] = "text"
    seq: int = 0
    run_id: str
    draft: int
    text: str


Event = Annotated[RunChanged | CellChanged | TextAdded, Field(discriminator="type")]


class EventPage(BaseSchema):
    events: list[Event]
    live: bool


class Chat(BaseSchema):
    id: str = Field(default_factory=new_id)
    title: str
    workspace: str
    updated: datetime = Field(default_factory=now)


class Request(BaseSchema):
    """A message to run. Without `agent`, its text decides who answers."""

    model_config = ConfigDict(extra="forbid")

    text: str = ""
    agent: str | None = None
    parameters: dict[str, Any] = {}
    attachments: list[str] = []
    context: list[Snippet] = []
    variables: list[Variable] = []
    run_all: bool = False
    follow_up: str | None = None
    """The id of a finished run to continue."""
    chat_id: str | None = None
