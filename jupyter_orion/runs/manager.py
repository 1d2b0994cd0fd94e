"""Owns the live runs of one process."""

import asyncio
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from jupyter_orion.agent.open_notebooks import OpenNotebooks
from jupyter_orion.agent.secrets import kernel_secrets
from jupyter_orion.agent.spec import RunSpec
from jupyter_orion.errors import Conflict, NeedsModel
from jupyter_orion.events import Answer, Event, EventPage, Question, Request, Result, RunChanged, now, root_id
from jupyter_orion.kernels.pool import KernelPool
from jupyter_orion.models.registry import ModelRegistry
from jupyter_orion.runs.approvals import ApprovalManager
from jupyter_orion.runs.event_log import EventLog
from jupyter_orion.runs.results import Outcome, new_result, outcome_of
from jupyter_orion.runs.run import Run, RunGroup
from jupyter_orion.settings import OrionSettings
from jupyter_orion.store.store import Store
from jupyter_orion.utils.log import get_logger
from jupyter_orion.utils.tasks import BackgroundTasks, finish_tasks, start_task
from jupyter_orion.utils.text import redact, shorten

Ask = Callable[[Question], Awaitable[Answer]]

_POLL_SECONDS = 0.25


class RunManager:
    """Starts runs, root and delegated alike, and always brings them to a final status.

    It also answers for runs that have ended or belong to another process, by reading the store.
    """

    def __init__(self, settings: OrionSettings, models: ModelRegistry, kernels: KernelPool, store: Store) -> None:
        self.settings, self.models, self.kernels, self.store = settings, models, kernels, store
        self._runs: dict[str, Run] = {}
        self._event_logs: dict[str, EventLog] = {}
        """By the id of the root run, until its end has been stored."""
        self._tasks: BackgroundTasks = set()

    async def start(
        self, spec: RunSpec, *, interactive: bool, yes: bool, open_notebooks: OpenNotebooks | None = None
    ) -> Result:
        """Store a new run, start it, and return its result so far. Only an interactive run waits for answers."""
        self.models.choose(spec.definition.model)  # A model that is set up wrongly is refused before anything runs.
        spec = replace(spec, secrets=kernel_secrets(spec, self.models, self.settings))
        result = new_result(spec, spec.request.text)
        result.context, result.variables = spec.request.context, spec.request.variables
        event_log = EventLog(self.store, result, self.models.secrets)
        approvals = ApprovalManager(self.store, result, interactive=interactive, yes=yes)
        services = self.settings, self.models, self.kernels, self.store
        run = Run(spec, result, RunGroup(*services, event_log, approvals, self._launch, self.result, open_notebooks))
        run.step("Starting")
        try:
            await event_log.flush()
        except asyncio.CancelledError:
            run.stop()  # It is being stored all the same, so it has to be brought to an end.
            self._launch(run)
            raise
        self._launch(run)
        return event_log.result

    async def result(self, run_id: str, wait: float = 0) -> Result:
        """Any run's result. With `wait`, as soon as it is no longer `running` or that many seconds have passed."""
        loop = asyncio.get_running_loop()
        deadline = loop.time() + wait
        while True:
            event_log = self._event_logs.get(root_id(run_id))
            result = (event_log.result if event_log else (await self.store.run(run_id)).run).find(run_id)
            if result.status != "running" or loop.time() >= deadline:
                return result
            await self._wait_for_change(run_id, deadline - loop.time())

    def live_results(self) -> list[Result]:
        return [run for event_log in self._event_logs.values() for run in event_log.result.tree() if run.live]

    async def events(self, run_id: str, after: int = 0, wait: float = 0) -> EventPage:
        """The events of the run's tree past the number `after`, waiting up to `wait` seconds for one."""
        if event_log := self._event_logs.get(root_id(run_id)):
            return await event_log.read(after, wait)
        state = await self.store.run(run_id)
        if state.run.live:
            if state.seq <= after:
                await self._wait_for_change(run_id, wait)
            cells = await self.store.cells(root_id(run_id), after, state.seq)
            return EventPage(events=[*cells, state] if state.seq > after else [*cells], live=True)
        # A process that was killed may have stored a cell after its run, and never the cell's end.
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

    async def wait(
        self, started: Result, ask: Ask | None = None, on_event: Callable[[Event], None] | None = None
    ) -> Result:
        """Return a run's final result, passing its questions to `ask` meanwhile. Cancelling this stops the run."""
        latest, asking = started, None
        question_id = None
        try:
            async for event in self.watch(started.run_id):
                if on_event:
                    on_event(event)
                if isinstance(event, RunChanged):
                    latest, question = event.run, event.run.question
                    if (question and question.id) != question_id:
                        if asking:
                            asking.cancel()  # The run has moved on without the answer.
                        question_id = question and question.id
                        asking = asyncio.create_task(self._relay(latest, question, ask)) if question and ask else None
        except asyncio.CancelledError:
            await asyncio.shield(self.stop(started.run_id))
            raise
        finally:
            if asking:
                asking.cancel()
        return latest

    async def answer(self, run_id: str, question_id: str, answer: Answer) -> Result:
        """Answer the question that a run is waiting on, and return its result once it has moved on."""
        if not (await self.result(run_id)).live:
            raise Conflict(f"Run {run_id} has ended.")
        self._own_run(run_id).group.approvals.answer(question_id, answer)
        while (result := await self.result(run_id)).question and result.question.id == question_id:
            await self._wait_for_change(run_id, _POLL_SECONDS)
        return result

    async def steer(self, run_id: str, request: Request) -> Result:
        """Send a message to a live run: as the answer to its question if it has one, or else to its model.

        Raises Conflict if the run has no model, or ends first. By then it has ended, so a new message continues it.
        """
        result = await self.result(run_id)
        if result.live and (question := result.question):
            run = self._own_run(run_id)
            is_refusal = question.kind != "words" and Answer.typed(question, request.text).text
            if is_refusal or request.attachments or request.context or request.variables:
                run.steer(request)  # A reason alone would reach only the agent that asked, and for some questions none.
            return await self.answer(run_id, question.id, Answer.typed(question, request.text))
        if result.live and not self.models.choose(self._own_run(run_id).spec.definition.model).endpoint:
            raise Conflict(f"Run {run_id} has no model to read a message. Send it as a new one.")
        if result.live and self._own_run(run_id).steer(request):
            return await self.result(run_id)
        await self._until_ended(run_id)
        raise Conflict(f"Run {run_id} has ended. Send this as a new message.")

    async def stop(self, run_id: str) -> Result:
        """Stop a run and all below it, and return once they have ended."""
        if (await self.result(run_id)).live:
            self._own_run(run_id).stop()
        return await self._until_ended(run_id)

    def stop_soon(self, run_id: str) -> None:
        """Stop a run without waiting, for a caller that is itself being cancelled."""
        if run_id in self._runs:
            self._runs[run_id].stop()

    async def close(self) -> None:
        """End every live run as `interrupted`, and wait until each is stored."""
        for run in (run for run in self._runs.values() if not run.parent):
            run.stop("interrupted", "Its process shut down while it was running.")
        await finish_tasks(self._tasks)

    def _launch(self, run: Run) -> asyncio.Task[None]:
        self._runs[run.result.run_id] = run
        self._event_logs[root_id(run.result.run_id)] = run.group.event_log
        return start_task(self._tasks, self._execute(run))

    async def _execute(self, run: Run) -> None:
        outcome: Outcome = "interrupted", None
        try:
            outcome = await run.execute()
        except Exception as error:
            outcome = outcome_of(error)
        finally:
            await self._finalise(run, outcome)

    async def _finalise(self, run: Run, outcome: Outcome) -> None:
        """Set the final status, log a failure, and store the end of a root run."""
        result = run.result
        result.offers_run_all = isinstance(run.failure, NeedsModel) and run.failure.can_run_all
        (result.status, result.error), result.ended, result.step = outcome, now(), ""
        if result.error:
            cause = shorten(redact(result.error, self.models.secrets), 500)
            get_logger().info(
                "jupyter_orion run %s of /%s ended as %s: %s", result.run_id, result.agent, result.status, cause
            )
        try:
            if run.parent:
                run.group.event_log.run_changed()
                return
            if failure := await self.store.usage.flush():
                run.notice(failure)
            # A run that could not be stored stays here, so that its result can still be read.
            if await run.group.event_log.close():
                del self._event_logs[result.run_id]
        finally:
            del self._runs[result.run_id]

    async def _relay(self, run: Result, question: Question, ask: Ask) -> None:
        try:
            given = await ask(question)
        except Exception as error:
            given = Answer(decision="deny", text=f"The user could not be asked: {error}")
        with suppress(Conflict):
            await self.answer(run.run_id, question.id, given)

    def _own_run(self, run_id: str) -> Run:
        if run_id not in self._runs:
            raise Conflict(f"Run {run_id} belongs to another process. Use the terminal or server that started it.")
        return self._runs[run_id]

    async def _until_ended(self, run_id: str) -> Result:
        while (result := await self.result(run_id)).live:
            await self._wait_for_change(run_id, _POLL_SECONDS)
        return result

    async def _wait_for_change(self, run_id: str, seconds: float) -> None:
        if event_log := self._event_logs.get(root_id(run_id)):
            await event_log.wait_for_change(min(seconds, 3600))
        else:
            await asyncio.sleep(min(seconds, _POLL_SECONDS))  # A run of another process gives no signal.
