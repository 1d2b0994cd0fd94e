"""The state of a run, as every interface and the store see it."""

import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from jupyter_orion.errors import NotFound
from jupyter_orion.events.notebooks import CellEdit
from jupyter_orion.events.request import Question, Snippet, Variable
from jupyter_orion.events.schema import BaseSchema, new_id, now
from jupyter_orion.utils.rendering import as_inert_html, images_in_notebook
from jupyter_orion.utils.text import as_text, block_quote, plural, shorten

Status = Literal["running", "waiting", "done", "failed", "stopped", "limit", "interrupted"]
Route = Literal["slash", "picker", "keyword", "router", "parent", "delegated"]


def root_id(run_id: str) -> str:
    """Return the id of the root run. A delegated run's id is its parent's id, a hyphen and a number."""
    return run_id.partition("-")[0]


class Usage(BaseSchema):
    """Counts of model calls, tool calls and tokens, with their cost."""

    model_calls: int = 0
    tool_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    """Those of `input_tokens` that the provider read from its cache."""
    cost: float | None = None
    """In US dollars, where the model's price is known."""
    cache_saving: float = 0
    """How much more it would have cost with no cache. It is negative until reads have paid for the writes."""
    estimated: bool = False
    """True if the provider did not report tokens, so that they were estimated from the text."""

    def __add__(self, other: Usage) -> Usage:
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            model_calls=self.model_calls + other.model_calls,
            tool_calls=self.tool_calls + other.tool_calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            cost=sum(costs) if costs else None,
            cache_saving=self.cache_saving + other.cache_saving,
            estimated=self.estimated or other.estimated,
        )


class UsageRow(Usage):
    """The usage of one agent with one model on one day."""

    day: str
    agent: str
    model: str


class Excerpt(BaseSchema):
    """The line of an output that holds a number, under its headings."""

    before: str
    number: str
    after: str
    is_markdown: bool = False


class Origin(BaseSchema):
    """Where a number in a summary came from.

    It names the cell that printed it. If `run_id` is None, it was in the agent's task, a file or a tool's result, or
    the summary does not say which of several printed numbers it means.
    """

    run_id: str | None = None
    cell: str | None = None
    excerpt: Excerpt | None = None


class Figure(BaseSchema):
    """A number in a model's summary. `start` is its character offset there."""

    text: str
    start: int
    origin: Origin | None
    """None if the number matches nothing that the run printed or was given."""


class FileChange(BaseSchema):
    """A file that a run made or changed. Its paths are relative to the workspace."""

    path: str
    change: Literal["in_run_folder", "created", "replaced"]
    backup: str | None = None
    """A copy of a replaced file as it was before."""
    sha256: str | None = None
    """Of the file as the run left it, unless that is in the run's own folder or was deleted."""
    began: datetime = Field(default_factory=now)


class Result(BaseSchema):
    """The state of a run, finished or not. The runs that it delegated to are its `children`."""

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
    children: list[Result] = []
    evidence: list[Figure] = []
    outputs: dict[str, Any] = {}
    """The values of the names that its cells tagged `outputs` assign."""

    title: str
    outputs_name: str | None = None
    """If it is a step of a team, the name under which the team gets its outputs."""
    icon: str
    message: str
    attachments: list[str] = []
    context: list[Snippet] = []
    variables: list[Variable] = []
    unfinished_reply: str = ""
    """What its model had last written, if the run ended before there was an answer. Its figures are not checked."""
    steering: list[str] = []
    """The messages that the user sent to it while it was at work."""
    follows: str | None = None
    """The first run of the conversation that this one continues."""
    chat_id: str | None = None
    workspace: str
    definition: str | None = None
    parameters: dict[str, Any] = {}
    model: str | None = None
    kernel: str | None = None
    """The name of its kernelspec, or the path of its Python."""
    active_notebook: str | None = None
    sandbox: bool = False
    """True if its kernel is sandboxed, or would be if it ran a cell."""
    full_access: bool = False
    """True if the user switched the sandbox off for it."""
    started: datetime = Field(default_factory=now)
    ended: datetime | None = None
    step: str = ""
    cells_planned: int = 0
    question: Question | None = None
    figure_cells: list[str] = []
    offers_run_all: bool = False
    has_repairs: bool = False
    """True if the model changed a cell of the definition, or made a failed cell succeed."""
    suggestions: list[str] = []
    skills: list[str] = []
    reads: list[str] = []
    """The files that its model read."""
    edits: list[CellEdit] = []
    """Its changes to notebooks that were open in a browser."""
    files: list[FileChange] = []
    folder: str = "."
    """Where the user was looking when they sent the message, relative to the workspace."""

    @property
    def live(self) -> bool:
        return self.status in ("running", "waiting")

    @property
    def unsupported(self) -> list[str]:
        """The numbers in the summary that match nothing that the run printed or was given."""
        return list(dict.fromkeys(figure.text for figure in self.evidence if not figure.origin))

    @property
    def progress(self) -> str:
        count = f" [{self.cells_run}/{self.cells_planned}]" if self.cells_run < self.cells_planned else ""
        return f"/{self.agent}{count} {self.step}"

    @property
    def attached(self) -> list[str]:
        """The names of the files and the snippets that went with the message."""
        return [*(Path(file).name for file in self.attachments), *(snippet.label for snippet in self.context)]

    def remarks(self) -> list[str]:
        """Return the error, the notices and the unsupported numbers. The run reports these, and not the model."""
        figures = self.unsupported and f"No cell printed these figures in the summary: {'; '.join(self.unsupported)}"
        return [remark for remark in (self.error, *self.notices, figures) if remark]

    def as_markdown(self) -> str:
        """The result as text, for an interface that has no run card."""
        cells = f", {plural(self.cells_run, 'cell')}" if self.cells_run else ""
        said = [*self.remarks(), *(f"Delegated to /{child.agent}: {child.status}" for child in self.children)]
        said += [f"Output {name}: {shorten(as_text(value), 200)}" for name, value in self.outputs.items()]
        said += [f"Read by the model: {', '.join(run.reads)}" for run in self.tree() if run.reads]
        said += [f"Wrote: {path}" for path in {edit.path for edit in self.edits} | {file.path for file in self.files}]
        said += [f"Notebook: {run.notebook}" for run in self.tree() if run.notebook]
        heading = f"**/{self.agent}**: {self.status}{cells}"
        return "\n\n".join(filter(None, [heading, *map(block_quote, said), self.summary]))

    def plots(self) -> Iterator[tuple[str, str]]:
        """Yield the MIME type and base64 data of each plot that goes with the summary, from the run notebooks."""
        for run in (run for run in self.tree() if run.notebook and run.figure_cells):
            yield from images_in_notebook(Path(run.workspace, str(run.notebook)), run.figure_cells)

    def _repr_html_(self) -> str:
        return as_inert_html(self.as_markdown(), self.plots())

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(self.as_markdown())

    def snapshot(self) -> Result:
        """Return a copy that later changes to the run do not affect.

        Only the lists that are changed in place need to be copied.
        """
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

    def find(self, run_id: str) -> Result:
        for run in self.tree():
            if run.run_id == run_id:
                return run
        raise NotFound(f"There is no run {run_id}.")

    def tree(self) -> Iterator[Result]:
        yield self
        for child in self.children:
            yield from child.tree()
