"""The Python API, on which the server and the CLI stand."""

import asyncio
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self

from jupyter_client.kernelspec import KernelSpecManager

from jupyter_orion.authoring.manager import AuthoringManager
from jupyter_orion.authoring.promote import Keeper
from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.definition import Definition, slash_command
from jupyter_orion.errors import Conflict
from jupyter_orion.events import Answer, Chat, Event, EventPage, Request, Result, UsageRow, now, root_id
from jupyter_orion.kernels.pool import KernelPool
from jupyter_orion.models.registry import ModelRegistry
from jupyter_orion.models.setup import ModelSetup
from jupyter_orion.runs.approvals import ApprovalManager
from jupyter_orion.runs.attending import attend
from jupyter_orion.runs.batch import Batch
from jupyter_orion.runs.chooser import Chooser
from jupyter_orion.runs.conversations import Threads
from jupyter_orion.runs.event_log import EventLog
from jupyter_orion.runs.intake import Intake
from jupyter_orion.runs.run import Run, RunGroup, new_result
from jupyter_orion.runs.runner import Runner
from jupyter_orion.runs.services import Services
from jupyter_orion.runs.spec import RunSpec
from jupyter_orion.runs.suggestions import matching
from jupyter_orion.runs.trust import Trust
from jupyter_orion.settings import OrionSettings, load_settings
from jupyter_orion.store.store import Store
from jupyter_orion.workspace import Workspace

Files = Sequence[str | PathLike[str]]

_POLL_SECONDS = 0.25


class Orion:
    """Runs agents. `root` is the workspace; by default it is found from the current folder."""

    def __init__(
        self,
        root: str | PathLike[str] | Workspace | None = None,
        *,
        settings: OrionSettings | None = None,
        kernel_specs: KernelSpecManager | None = None,
    ) -> None:
        if isinstance(root, Workspace):
            self.workspace = root
        else:
            self.workspace = Workspace.discover(Path.cwd()) if root is None else Workspace.from_root(Path(root))
        self.settings = settings = settings or load_settings()
        self._models = ModelRegistry(settings)
        self.secrets = self._models.secrets
        self.store = Store(Path(settings.data_dir), self.secrets)
        self.store.folders.see(self.workspace.root)
        self.trust = Trust(self.store.permissions)
        self._trees: dict[str, RunGroup] = {}
        self._journals: dict[str, EventLog] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._kernels = KernelPool(settings, kernel_specs, self._models.providers.key_variables(), self._models.secrets)
        self._threads = Threads(self.store, self._journals, self.secrets)
        self._intake = Intake(settings, self._models, self._threads)
        self.model_setup = ModelSetup(self._models)
        self.authoring = AuthoringManager(settings, self._models, self.trust, self.store.usage)
        self.keeper = Keeper(self._threads, self.trust, self.authoring)
        self.chooser = Chooser(settings, self._models, self.store.usage)
        self._services = Services(
            settings, self._kernels, self._models, self.store, self._threads, self.trust, self.authoring
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        for run_id, tree in self._trees.items():
            tree.runs[run_id].stop("interrupted", "Its process shut down while it was running.")
        await asyncio.gather(*self._tasks)
        await self._kernels.close()
        await self._models.close()
        await self.store.aclose()

    async def run(
        self,
        name: str,
        text: str = "",
        *,
        parameters: Mapping[str, Any] | None = None,
        attachments: Files = (),
        run_all: bool = False,
        yes: bool = False,
    ) -> Result:
        """Run an agent by name. Nobody is asked anything: without `yes`, what needs approval is denied."""
        request = Request(text=slash_command(name, text), parameters=dict(parameters or {}), run_all=run_all)
        return await self._complete(request, attachments, yes)

    async def run_each(
        self, name: str, files: Files, text: str = "", *, parameters: Mapping[str, Any] | None = None, yes: bool = False
    ) -> list[Result]:
        """Run an agent once for each file, several at a time. One failure does not stop the rest."""
        request = Request(text=slash_command(name, text), parameters=dict(parameters or {}))
        return await Batch(self, request, _paths(files)).run(yes=yes)

    async def ask(
        self,
        text: str,
        *,
        agent: str | None = None,
        chat_id: str | None = None,
        attachments: Files = (),
        yes: bool = False,
    ) -> Result:
        """Send a message, as the panel does."""
        return await self._complete(Request(text=text, agent=agent, chat_id=chat_id), attachments, yes)

    async def follow_up(self, run_id: str, text: str, *, attachments: Files = (), yes: bool = False) -> Result:
        return await self._complete(Request(text=text, follow_up=run_id), attachments, yes)

    def rank(self, text: str) -> list[str]:
        """The names of the agents that match `text`, best first. No model is called."""
        return [definition.name for definition in matching(scan(self.workspace), text)]

    def has_model(self, definition: Definition) -> bool:
        return self._models.choose(definition.model).endpoint is not None

    async def warm(self, name: str, workspace: Workspace | None = None) -> None:
        """Get a kernel ready for an agent that is likely to be run. Nothing is done for one that is not trusted."""
        workspace = workspace or self.workspace
        definition = scan(workspace).get(name)
        if definition.has_code and await self.trust.holds_for(definition):
            await self._kernels.warm(definition, workspace.root)

    async def new_chat(self, title: str, workspace: Workspace | None = None) -> Chat:
        """Messages sent with its id share a history, and keep its workspace."""
        chat = Chat(title=title, workspace=str((workspace or self.workspace).root))
        await self.store.save_chat(chat)
        return chat

    async def delete_chat(self, chat_id: str) -> None:
        """Its runs are stopped and forgotten. Their notebooks stay."""
        for run in self.live_results():
            if run.chat_id == chat_id:
                await self.stop(root_id(run.run_id))
        await self.store.delete_chat(chat_id)

    async def usage(self, days: int = 30) -> list[UsageRow]:
        return await self.store.usage.rows(days)

    async def start(
        self,
        request: Request,
        workspace: Workspace | None = None,
        *,
        interactive: bool = True,
        yes: bool = False,
        assign: Callable[[Request, Workspace], RunSpec] | None = None,
    ) -> Result:
        """Start a run and return its result so far. An attended run waits for `answer` when it has a question.

        `assign` takes the place of routing.
        """
        chat = await self.store.chat(request.chat_id) if request.chat_id else None
        workspace = workspace or self.workspace
        if chat and chat.workspace != str(workspace.root):
            workspace = replace(Workspace.from_root(Path(chat.workspace), workspace.current), picked=workspace.picked)
        request = self._intake.completed(request, workspace)
        spec, workspace = (
            (assign(request, workspace), workspace) if assign else await self._intake.spec(request, workspace)
        )
        self._models.choose(spec.agent.model)  # A model that is set up wrongly is refused before anything runs.
        result = new_result(spec, request.text, workspace, request.chat_id)
        result.context, result.variables = request.context, request.variables
        event_log = EventLog(self.store, result, self.secrets)
        questions = ApprovalManager(self.store, result, interactive=interactive, yes=yes)
        run = Run(spec, result, RunGroup(request, workspace, event_log, questions, self.store.usage))
        run.step("Starting")
        if chat:
            await self.store.save_chat(chat.model_copy(update={"updated": now()}))
        try:
            await event_log.flush()
        except asyncio.CancelledError:
            run.stop()  # It is being stored all the same, so it has to be brought to an end.
            self._launch(run)
            raise
        self._launch(run)
        return event_log.result

    def _launch(self, run: Run) -> None:
        self._trees[run.result.run_id], self._journals[run.result.run_id] = run.tree, run.tree.event_log
        task = asyncio.create_task(self._execute(run))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def result(self, run_id: str, wait: float = 0) -> Result:
        """With `wait`, as soon as the run is no longer `running` or that many seconds have passed."""
        loop = asyncio.get_running_loop()
        deadline = loop.time() + wait
        while (result := await self._threads.result(run_id)).status == "running" and loop.time() < deadline:
            await self._news(run_id, deadline - loop.time())
        return result

    async def events(self, run_id: str, after: int = 0, wait: float = 0) -> EventPage:
        """The events of the run's tree past the number `after`, waiting up to `wait` seconds for one."""
        if event_log := self._journals.get(root_id(run_id)):
            return await event_log.read(after, wait)
        state = await self.store.run(run_id)
        if state.run.live and state.seq <= after:
            await self._news(run_id, wait)
        if state.run.live:
            cells = await self.store.cells(root_id(run_id), after, state.seq)
            return EventPage(events=[*cells, state] if state.seq > after else [*cells], live=True)
        # A process that was killed may have stored a cell after its run, and never its end.
        cells = await self.store.cells(root_id(run_id), after, sys.maxsize)
        for event in cells:
            state.seq = max(state.seq, event.seq + 1)
            if event.cell.state == "running":
                event.cell.state = "stopped"
        return EventPage(events=[*cells, state], live=False)

    async def watch(self, run_id: str) -> AsyncIterator[Event]:
        """Every event, until the run has ended."""
        after, live = 0, True
        while live:
            page = await self.events(run_id, after, wait=60)
            live = page.live
            for event in page.events:
                after = event.seq
                yield event

    async def stop(self, run_id: str) -> Result:
        """Stop a run and all below it, and return once they have ended."""
        if (await self._threads.result(run_id)).live:
            self._live_run(run_id).stop()
        while (result := await self._threads.result(run_id)).live:
            await self._news(run_id, _POLL_SECONDS)
        return result

    def stop_soon(self, run_id: str) -> None:
        """For a caller that is itself being cancelled, and so cannot wait."""
        if tree := self._trees.get(root_id(run_id)):
            tree.runs[run_id].stop()

    async def answer(self, run_id: str, question_id: str, answer: Answer) -> Result:
        """Answer the question that a run is waiting on, and return its result once it has moved on."""
        if not (await self._threads.result(run_id)).live:
            raise Conflict(f"Run {run_id} has ended.")
        self._live_run(run_id).tree.questions.answer(question_id, answer)
        while (result := await self._threads.result(run_id)).question and result.question.id == question_id:
            await self._news(run_id, _POLL_SECONDS)
        return result

    def live_results(self) -> list[Result]:
        return [run for event_log in self._journals.values() for run in event_log.result.tree() if run.live]

    async def _complete(self, request: Request, attachments: Files, yes: bool) -> Result:
        request.attachments = _paths(attachments)
        return await attend(self, await self.start(request, interactive=False, yes=yes))

    async def _execute(self, run: Run) -> None:
        await Runner(self._services, run).carry_out()
        await self.store.usage.flush()
        is_stored = await run.tree.event_log.close()
        del self._trees[run.result.run_id]
        if is_stored:
            del self._journals[run.result.run_id]

    def _live_run(self, run_id: str) -> Run:
        if root_id(run_id) not in self._trees:
            raise Conflict(f"Run {run_id} belongs to another process. Use the terminal or server that started it.")
        return self._trees[root_id(run_id)].runs[run_id]

    async def _news(self, run_id: str, seconds: float) -> None:
        """A run of another process gives no signal, so it is polled."""
        if event_log := self._journals.get(root_id(run_id)):
            await event_log.news(min(seconds, 3600))
        else:
            await asyncio.sleep(min(seconds, _POLL_SECONDS))


def _paths(files: Files) -> list[str]:
    """A lone path is one file, and not a sequence of letters."""
    return [fspath(file) for file in ([files] if isinstance(files, str | PathLike) else files)]
