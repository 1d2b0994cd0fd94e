"""One live run: it executes an agent, keeps its result up to date, and decides its status."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic_core import to_jsonable_python

from jupyter_orion import limits
from jupyter_orion.agent.agent import Agent
from jupyter_orion.agent.limits import UsageLimiter
from jupyter_orion.agent.messages import user_message
from jupyter_orion.agent.open_notebooks import OpenNotebooks
from jupyter_orion.agent.session import NotebookSession
from jupyter_orion.agent.spec import Conversation, RunSpec
from jupyter_orion.definitions.binding import link_external_files
from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.definition import GENERAL
from jupyter_orion.definitions.options import Limits
from jupyter_orion.errors import (
    Conflict,
    Denied,
)
from jupyter_orion.events import Answer, CellChanged, Figure, Question, Request, Result, Status, TextAdded, Usage
from jupyter_orion.evidence.sources import evidence_of
from jupyter_orion.kernels.pool import KernelPool
from jupyter_orion.kernels.specs import uses_gateway
from jupyter_orion.models.base import Message
from jupyter_orion.models.registry import ModelRegistry
from jupyter_orion.notebook.cell import Cell
from jupyter_orion.notebook.run_folder import listed_file
from jupyter_orion.runs.approvals import ApprovalManager
from jupyter_orion.runs.children import ChildRuns
from jupyter_orion.runs.conversations import chat_conversation, claim_conversation, save_conversation
from jupyter_orion.runs.denials import DenialNotices
from jupyter_orion.runs.event_log import EventLog
from jupyter_orion.runs.results import Outcome, closing_words, outcome_of, summarise
from jupyter_orion.runs.suggestions import suggest
from jupyter_orion.runs.trust import may_import_from_workspace, require_trust
from jupyter_orion.runs.workspace_kernel import workspace_kernel_for
from jupyter_orion.settings import OrionSettings
from jupyter_orion.store.store import Store
from jupyter_orion.utils.text import shorten
from jupyter_orion.utils.timeout import PausableTimeout
from jupyter_orion.workspace import Workspace


@dataclass
class RunGroup:
    """What the runs that stem from one message share. `RunManager` makes one for each message."""

    settings: OrionSettings
    models: ModelRegistry
    kernels: KernelPool
    store: Store
    event_log: EventLog
    approvals: ApprovalManager
    launch: Callable[[Run], asyncio.Task[None]]
    result_of: Callable[[str], Awaitable[Result]]
    open_notebooks: OpenNotebooks | None
    delegations: int = 0


class Run:
    """One agent's run, from its spec to its outcome. To the agent and its tools it is the `RunContext`."""

    def __init__(self, spec: RunSpec, result: Result, group: RunGroup, parent: Self | None = None) -> None:
        self.spec, self.result, self.group, self.parent = spec, result, group, parent
        self.settings, self.models, self.kernels, self.store = group.settings, group.models, group.kernels, group.store
        self.lineage: list[Run] = [*(parent.lineage if parent else []), self]
        self.leads_chat = spec.definition.name == GENERAL and not parent
        self.chat: Sequence[Result] = []
        self.users_words = "" if self.lineage[0].spec.started_by == "model" else spec.request.text
        self.inbox: deque[Request] = deque()
        self.open_notebooks, self.has_yes = group.open_notebooks, group.approvals.yes
        self.failure: BaseException | None = None
        self.delegator = ChildRuns(self)
        self.stopped_as: Outcome | None = None
        seconds = spec.definition.options.limits.seconds
        reached = f"The limit on seconds was reached: {seconds or 0:g}."
        self._timeout = PausableTimeout(seconds, lambda: self.stop("limit", reached)) if seconds else None
        self._task: asyncio.Task[None] | None = None
        self._session: NotebookSession | None = None
        self._agent: Agent | None = None
        self._resources = AsyncExitStack()
        self._cell_order: dict[Cell, int] = {}
        self._counted: set[Cell] = set()
        self._denials = DenialNotices(result)
        self._draft = 0
        self._streamed: list[str] = []

    async def execute(self) -> Outcome:
        """Run the agent, then summarise and save whatever it got done, however it ended."""
        self._task = asyncio.create_task(self._run_agent())
        if self.stopped_as:
            self._task.cancel()
        await asyncio.wait([self._task])
        if self._timeout:
            self._timeout.stop()
        self.failure = None if self._task.cancelled() else self._task.exception()
        outcome = (self.stopped_as or ("interrupted", None)) if self._task.cancelled() else outcome_of(self.failure)
        if outcome[0] != "done" and self._agent and not self._agent.answer:
            self.result.unfinished_reply = self.streamed.text_without_thinking.strip()
        for unread in self.inbox:
            self.notice(f"The run ended before it read your message: {shorten(unread.text, 200)}")
        try:
            await self._resources.aclose()
            summarise(self.result, self._agent, is_done=outcome[0] == "done")
        except Exception as error:
            outcome = outcome_of(error)  # The notebook is saved all the same.
        await self._save(outcome)
        return outcome

    def stop(self, status: Status = "stopped", error: str | None = None) -> None:
        """Cancel the agent, and have the run end with `status`."""
        # A second cancellation would cut short the interrupt that the first one is waiting for.
        if self.stopped_as is None:
            self.stopped_as = status, error
            if self._task and self._task.cancel():
                self.step("Stopping")

    def steer(self, request: Request) -> bool:
        """Give the agent a message for its next model call. Returns False if it will make no more."""
        if self.stopped_as or (self._task and self._task.done()):
            return False
        self.inbox.append(request)
        result, spec = self.result, self.spec
        result.steering = [*result.steering, request.text]
        result.attachments = list(dict.fromkeys([*result.attachments, *request.attachments]))
        # Its collaborators get the user's message and its files too, and must not get only the first one.
        changes = {
            "text": f"{spec.request.text}\n\n{request.text}",
            "notebook": request.notebook or spec.request.notebook,
            "variables": [*spec.request.variables, *request.variables],
        }
        whole = spec.request.model_copy(update=changes)
        self.spec = replace(spec, request=whole, binding=replace(spec.binding, attachments=result.attachments))
        result.active_notebook = self.spec.active_notebook
        result.notices += request.notices
        self.group.event_log.run_changed()
        return True

    @property
    def cells_by_run(self) -> dict[str, Sequence[Cell]]:
        """Its code cells, and those of the runs below it."""
        return {self.result.run_id: self._session.notebook.code if self._session else [], **self.delegator.cells_by_run}

    async def _run_agent(self) -> None:
        spec, definition = self.spec, self.spec.definition
        if definition.name == GENERAL and not (self.models.default or definition.has_code or spec.skills):
            self.result.summary, self.result.suggestions = suggest(scan(spec.workspace), spec.task)
            return
        approvals = self.group.approvals
        await require_trust(self, is_for_one_call=approvals.yes)
        if definition.steps and not spec.conversation:
            await self.delegator.prepare_team()
        if await may_import_from_workspace(self):
            self.spec = replace(self.spec, may_import=True)
        if self.leads_chat and self.result.chat_id:
            turns = await self.store.runs_in_chat(self.result.chat_id, limits.CHAT_TURNS)
            self.chat = [turn for turn in turns if turn.started < self.result.started and not turn.suggestions]
        if kernel := await workspace_kernel_for(self, yes=approvals.yes, interactive=approvals.interactive):
            self.result.kernel, language = kernel
            definition = definition.model_copy(update={"language": language})
            self.spec = replace(self.spec, kernel=self.result.kernel, definition=definition)
        if uses_gateway(definition, self.settings.config):
            self.spec = replace(self.spec, binding=link_external_files(self.spec.binding, definition, spec.workspace))
        if spec.conversation:
            await self._claim(spec.conversation)
        elif self.chat and not definition.parameters and self.models.default:
            await self._continue_chat()
        if self._timeout:
            self._timeout.start()
        self._session = await NotebookSession.open(self)
        self._agent = Agent(self, self._session, self._resources)
        await self._agent.run()
        self.delegator.require_no_failed_step()

    async def _continue_chat(self) -> None:
        """Go on with the parent's conversation, notebook and kernel. While another run has them, start new ones."""
        try:
            if conversation := await chat_conversation(self.store, self.chat, self.group.result_of):
                await self._claim(conversation)
                self.spec, self.result.follows = replace(self.spec, conversation=conversation), conversation.id
        except Conflict:
            self.result.notebook = None
            self.notice("The chat's kernel is at work on another message, so this run has its own.")

    async def _claim(self, conversation: Conversation) -> None:
        # Later follow-ups go by the latest run, so this one is stored, with the notebook, before it becomes that.
        self.result.notebook, self.result.parameters = conversation.latest.notebook, conversation.latest.parameters
        self.step("Continuing")
        await self.group.event_log.flush()
        await claim_conversation(self.store, conversation, self.result.run_id)

    async def _save(self, outcome: Outcome) -> None:
        messages = self._agent.messages if self._agent and self._agent.model else []
        messages = (
            [*messages, *(user_message(unread.text, unread.attachments, unread) for unread in self.inbox)]
            if messages
            else []
        )
        if self._session:
            words = closing_words(self.spec, self.result.summary, outcome)
            # A chat goes on after Stop, and its variables with it.
            may_go_on = self.leads_chat or (self.spec.needs_summary and not self.stopped_as)
            await self._session.close(words, retain_kernel=bool(messages) and may_go_on)
        if any(message.role == "assistant" and not message.is_background for message in messages):
            await save_conversation(self.store, self.result, messages, self.models.secrets)

    # The rest is the RunContext, whose docstrings say what each method does.

    @cached_property
    def limiter(self) -> UsageLimiter:
        above = self.parent.limiter if self.parent else UsageLimiter(self.settings, Limits())
        if self.spec.routing_usage:  # The router's call counts against the user's ceilings, and not the author's.
            above.take_model_call()
            above.add_tokens(self.spec.routing_usage)
        return UsageLimiter(self.settings, self.spec.definition.options.limits, above)

    @property
    def readable(self) -> Workspace:
        runs = self._runs_in_view()
        given = (name for run in runs for name in (*run.attachments, run.active_notebook) if name)
        return self.spec.workspace.seen_by_model([*self.spec.binding.attachments, *given, *self.made_files()])

    def _runs_in_view(self) -> list[Result]:
        return [*self.chat, *([self.spec.conversation.latest] if self.spec.conversation else []), self.result]

    async def evidence_for(self, answer: str, messages: Sequence[Message]) -> list[Figure]:
        return await evidence_of(answer, self.result, self.cells_by_run, messages, self.chat)

    def made_files(self) -> list[str]:
        """The files in the own folders of this run, the earlier ones of its chat, and all that they delegated to."""
        made = ((run, file) for top in self._runs_in_view() for run in top.tree() for file in run.files)
        return [file.path for run, file in made if file.change == "in_run_folder" and listed_file(run, file.path)]

    def step(self, text: str) -> None:
        self.result.step = text
        self.group.event_log.run_changed()

    def notice(self, text: str) -> None:
        if text not in self.result.notices:
            self.result.notices.append(text)
            self.group.event_log.run_changed()

    def parameters_set(self, values: dict[str, Any], cells_planned: int) -> None:
        self.result.parameters, self.result.cells_planned = to_jsonable_python(values), cells_planned

    def notebook_saved(self, path: Path) -> None:
        self.result.notebook = self.spec.workspace.relative(path)

    def cell_changed(self, cell: Cell) -> None:
        if cell not in self._cell_order:
            self._denials.withdraw(cell)
        order = self._cell_order.setdefault(cell, len(self._cell_order))
        view = cell.view(self.spec.definition.language)
        self.group.event_log.cell_changed(CellChanged(run_id=self.result.run_id, order=order, cell=view))
        if cell.state != "running" and not cell.is_head and cell not in self._counted:
            self._counted.add(cell)
            self.result.cells_run += 1
            self.result.cells_failed += cell.state == "failed"
            self.group.event_log.run_changed()

    def file_read(self, path: str) -> None:
        self.result.reads = list(dict.fromkeys([*self.result.reads, path]))
        self.group.event_log.run_changed()

    @property
    def streamed(self) -> Message:
        return Message(role="assistant", text="".join(self._streamed))

    def reset_stream(self) -> None:
        self._draft += 1
        self._streamed.clear()
        self.text_added("")

    def text_added(self, text: str) -> None:
        self._streamed.append(text)
        self.group.event_log.text_added(TextAdded(run_id=self.result.run_id, draft=self._draft, text=text))

    def add_usage(self, usage: Usage, model: str | None = None) -> None:
        self.result.usage += usage
        self.result.model = model or self.result.model
        self.store.usage.add(self.result.agent, self.result.model or "", usage)

    async def ask(self, question: Question) -> Answer:
        question.agent = self.result.agent
        with ExitStack() as pauses:
            for timeout in filter(None, (run._timeout for run in self.lineage)):
                pauses.enter_context(timeout.paused())
            answer = await self.group.approvals.ask(question, self._show)
        if answer.decision == "deny" and question.kind == "words":
            self.notice(f"The agent's question went unanswered: {shorten(question.text, 200)}")
        return answer

    async def require_approval(self, question: Question, denial: str) -> None:
        answer = await self.ask(question)
        if answer.decision != "deny":
            return
        if question.kind == "approval" and question.code:
            nobody = "nobody was there to approve it; in a shell, --yes allows it"
            why = answer.text if self.group.approvals.interactive else nobody
            self._denials.add(question, why, self._session.ran if self._session else [])
            self.group.event_log.run_changed()
        raise Denied(f"{denial} {answer.text}".strip())

    def _show(self, question: Question | None) -> None:
        """Show or withdraw a question. Every run above this one waits too, so that a client need only watch the top."""
        for run in self.lineage:
            run.result.question = question
            run.result.status = "waiting" if question else "running"
        self.step("Waiting for you" if question else "Working")
