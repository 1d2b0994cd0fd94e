"""A live run. It keeps its result up to date as the agent works, and its status comes from here alone."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from pydantic_core import to_jsonable_python

from jupyter_orion.errors import LimitReached, OrionError
from jupyter_orion.events import Answer, CellChanged, Question, Request, Result, Status, TextAdded, Usage
from jupyter_orion.notebook.cell import Cell
from jupyter_orion.runs.approvals import ApprovalManager
from jupyter_orion.runs.event_log import EventLog
from jupyter_orion.runs.spec import RunSpec
from jupyter_orion.store.usage import UsageStore
from jupyter_orion.utils.text import shorten
from jupyter_orion.utils.timeout import PausableTimeout
from jupyter_orion.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass
class RunGroup:
    """What the runs that stem from one message share."""

    request: Request
    workspace: Workspace
    event_log: EventLog
    questions: ApprovalManager
    usage: UsageStore
    runs: "dict[str, Run]" = field(default_factory=dict)


def new_result(spec: RunSpec, message: str, workspace: Workspace, chat_id: str | None) -> Result:
    return Result(
        **identity(spec),
        message=message,
        attachments=spec.binding.attachments,
        follows=spec.thread.id if spec.thread else None,
        workspace=str(workspace.root),
        folder=workspace.relative(workspace.current),
        chat_id=chat_id,
    )


def identity(spec: RunSpec) -> dict[str, Any]:
    definition = spec.agent
    return {
        "agent": definition.name,
        "title": definition.title,
        "icon": definition.icon,
        "definition": definition.path,
        "route": spec.route,
    }


class Run:
    def __init__(self, spec: RunSpec, result: Result, tree: RunGroup, parent: Self | None = None) -> None:
        self.spec = spec
        self.result = result
        self.tree = tree
        self.parent = parent
        self.lineage: list[Run] = [*(parent.lineage if parent else []), self]
        self.failure: BaseException | None = None
        self.ending: tuple[Status, str | None] | None = None
        """Set once something outside the work has decided how the run ends."""
        self._clock = PausableTimeout(self._out_of_time)
        self._cells: dict[Cell, int] = {}
        self._counted: set[Cell] = set()
        self._draft = 0
        self._work: asyncio.Future[None] | None = None
        tree.runs[result.run_id] = self

    def hand_to(self, spec: RunSpec) -> None:
        self.spec = spec
        for name, value in identity(spec).items():
            setattr(self.result, name, value)

    def start_clock(self) -> None:
        self._clock.start(self.spec.agent.options.limits.seconds)

    async def supervise(self, work: Callable[[], Awaitable[None]]) -> tuple[Status, str | None]:
        """Do `work`, and return the status that it earned, with the error if any."""
        self._work = asyncio.ensure_future(work())
        if self.ending:
            self._work.cancel()
        await asyncio.wait([self._work])
        self._clock.stop()
        if self._work.cancelled():
            return self.ending or ("interrupted", None)
        self.failure = self._work.exception()
        return self.outcome_of(self.failure) if self.failure else ("done", None)

    def outcome_of(self, failure: BaseException) -> tuple[Status, str]:
        if isinstance(failure, OrionError):
            return "limit" if isinstance(failure, LimitReached) else "failed", str(failure)
        if isinstance(failure, OSError):
            return "failed", f"The system refused something that the run needs: {failure}"
        log.error("Run %s failed", self.result.run_id, exc_info=failure)
        return "failed", f"jupyter_orion itself failed: {failure!r}"

    def stop(self, status: Status = "stopped", error: str | None = None) -> None:
        # A second cancellation would cut short the interrupt that the first one is waiting for.
        if self.ending is None:
            self.ending = status, error
            if self._work and self._work.cancel():
                self.step("Stopping")

    def _out_of_time(self) -> None:
        self.stop("limit", f"The limit on seconds was reached: {self.spec.agent.options.limits.seconds:g}.")

    def step(self, text: str) -> None:
        self.result.step = text
        self.tree.event_log.run_changed()

    def notice(self, text: str) -> None:
        if text not in self.result.notices:
            self.result.notices.append(text)
            self.tree.event_log.run_changed()

    def notebook_saved(self, path: Path) -> None:
        self.result.notebook = self.tree.workspace.relative(path)

    def file_read(self, path: str) -> None:
        self.result.reads = list(dict.fromkeys([*self.result.reads, path]))
        self.tree.event_log.run_changed()

    def planned(self, values: dict[str, Any], cells: int) -> None:
        self.result.parameters, self.result.cells_planned = to_jsonable_python(values), cells

    def cell_changed(self, cell: Cell) -> None:
        order = self._cells.setdefault(cell, len(self._cells))
        view = cell.view(self.spec.agent.language)
        self.tree.event_log.cell_changed(CellChanged(run_id=self.result.run_id, order=order, cell=view))
        if cell.state != "running" and not cell.is_head and cell not in self._counted:
            self._counted.add(cell)
            self.result.cells_run += 1
            self.result.cells_failed += cell.state == "failed"
            self.tree.event_log.run_changed()

    def reset_stream(self) -> None:
        self._draft += 1
        self.text_added("")

    def text_added(self, text: str) -> None:
        self.tree.event_log.text_added(TextAdded(run_id=self.result.run_id, draft=self._draft, text=text))

    def spent(self, usage: Usage, model: str | None = None) -> None:
        self.result.usage += usage
        self.result.model = model or self.result.model
        self.tree.usage.add(self.result.agent, self.result.model or "", usage)

    async def tokens_today(self) -> int:
        return await self.tree.usage.tokens_today()

    async def ask(self, question: Question) -> Answer:
        questions = self.tree.questions
        question.agent = self.result.agent
        with ExitStack() as pauses:
            for run in self.lineage:
                pauses.enter_context(run._clock.paused())
            async with questions.turn:
                answer = await questions.settled(question) or await questions.put(question, self._show)
        if answer.decision == "deny" and question.kind == "words":
            self.notice(f"The agent's question went unanswered: {shorten(question.text, 200)}")
        elif answer.decision == "deny" and question.kind == "approval":
            why = (
                answer.text if questions.interactive else "nobody was there to approve it; in a shell, --yes allows it"
            )
            self.notice(f"Code was denied and did not run: {shorten(question.code, 60)}" + (f" ({why})" if why else ""))
        return answer

    def _show(self, question: Question | None) -> None:
        """Every run above this one waits too, so that a client need only watch the top."""
        for run in self.lineage:
            run.result.question = question
            run.result.status = "waiting" if question else "running"
        self.step("Waiting for you" if question else "Working")
