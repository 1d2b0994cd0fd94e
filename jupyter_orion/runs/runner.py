"""Carries one run from its job to its final result."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace

from jupyter_orion.agent.agent import Agent
from jupyter_orion.agent.inputs import Inputs
from jupyter_orion.agent.limits import UsageLimiter
from jupyter_orion.agent.model_client import ModelClient
from jupyter_orion.agent.session import NotebookSession
from jupyter_orion.agent.summary import figure_cells
from jupyter_orion.agent.tools.base import ToolManager
from jupyter_orion.agent.workflow import Workflow
from jupyter_orion.definitions.binding import link_external_files
from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.definition import GENERAL
from jupyter_orion.definitions.links import named_collaborators
from jupyter_orion.definitions.options import Limits
from jupyter_orion.definitions.skills import scan_skills
from jupyter_orion.errors import ModelError, NeedsModel
from jupyter_orion.events import Result, Status, now
from jupyter_orion.evidence.sources import evidence_of
from jupyter_orion.notebook.cell import INJECTED
from jupyter_orion.notebook.run_notebook import RunNotebook
from jupyter_orion.notebook.writer import is_edited
from jupyter_orion.runs import briefing, router
from jupyter_orion.runs.delegation import Delegation
from jupyter_orion.runs.equipment import Equipment
from jupyter_orion.runs.routing import routable, spec_for
from jupyter_orion.runs.run import Run
from jupyter_orion.runs.services import Services
from jupyter_orion.runs.suggestions import suggest
from jupyter_orion.utils.text import fenced

_LONGEST_HISTORY = 200


class Runner:
    def __init__(self, services: Services, run: Run, above: UsageLimiter | None = None) -> None:
        self._services = services
        self._settings = services.settings
        self._run = run
        self._above = above or UsageLimiter(services.settings, Limits(), run)
        self._bench: NotebookSession | None = None
        self._work: Agent | None = None
        self._earlier: list[Result] = []
        self._equipment = Equipment(services, run)

    async def carry_out(self) -> None:
        run, result = self._run, self._run.result
        status, error = await run.supervise(self._do)
        # Whatever fails from here on, the notebook is saved if it can be, and the run gets its final status.
        try:
            await self._equipment.close()
            await self._summarise(status)
        except Exception as failure:
            status, error = run.outcome_of(failure)
        try:
            await self._save(status, error)
        except Exception as failure:
            status, error = run.outcome_of(failure)
        result.offers_run_all = isinstance(run.failure, NeedsModel) and run.failure.can_run_all
        result.status, result.error, result.ended, result.step = status, error, now(), ""

    async def _summarise(self, status: Status) -> None:
        result, work = self._run.result, self._work
        if work:
            result.summary = work.summary(done=status == "done")
            result.figure_cells = figure_cells(work.workflow.ran)
            result.has_repairs = work.workflow.notebook.has_repairs
            result.evidence = await evidence_of(result, work, self._earlier)
            for notice in _left_undone(result, work):
                self._run.notice(notice)
        for child in (child for child in result.children if child.summary and status != "done"):
            opening = f"{result.summary}\n\n**/{child.agent}**\n\n".lstrip()
            result.summary = opening + child.summary
            moved = [figure.model_copy(update={"start": len(opening) + figure.start}) for figure in child.evidence]
            result.evidence = [*result.evidence, *moved]

    async def _do(self) -> None:
        run = self._run
        if run.spec.route == "router":
            await self._consult_router()
        spec = run.spec
        if spec.thread:
            await self._claim_thread()
        if (
            spec.agent.name == GENERAL
            and not self._services.models.default
            and not spec.agent.has_code
            and not spec.skills
        ):
            run.result.summary, run.result.suggestions = suggest(scan(run.tree.workspace), spec.task)
            return
        await self._services.trust.require(spec, run)
        if self._services.kernels.specs.uses_gateway(spec.agent):
            run.spec = replace(spec, binding=link_external_files(spec.binding, spec.agent, run.tree.workspace))
        run.start_clock()
        self._work = await self._prepare()
        self._work.workflow.session.may_import = await self._services.trust.allows_imports(spec, run)
        await (self._work.resume(run.result.parameters) if spec.thread else self._work.begin())

    async def _consult_router(self) -> None:
        run = self._run
        agents = routable(scan(run.tree.workspace))
        call_model = ModelClient.for_router(self._services.models, self._settings, self._above, run)
        run.result.agent = "router"  # Its tokens are its own in the usage book.
        try:
            agent = await router.pick(agents, run.spec.task, call_model) if agents else None
        except ModelError as error:
            run.notice(f"The router failed, so /{GENERAL} answered. {error}")
            agent = None
        finally:
            run.hand_to(run.spec)
            run.reset_stream()
        if agent:
            run.hand_to(spec_for(agent, "router", run.spec.task, run.tree.request, run.tree.workspace))

    async def _claim_thread(self) -> None:
        run, thread = self._run, self._run.spec.thread
        assert thread is not None
        # Later follow-ups go by the latest run, so it must be stored, with the notebook, before it is the latest.
        run.result.notebook, run.result.parameters = thread.latest.notebook, thread.latest.parameters
        run.step("Continuing")
        await run.tree.event_log.flush()
        await self._services.threads.claim(thread, run.result.run_id)

    async def _prepare(self) -> Agent:
        run, spec, settings, services = self._run, self._run.spec, self._settings, self._services
        session = self._bench = await self._open_bench()
        chat = self._earlier = await self._chat()
        skills = scan_skills(run.tree.workspace)[0] if self._leads_chat else {}
        run.result.skills = [
            name
            for name in dict.fromkeys([*(name for turn in chat for name in turn.skills), *spec.skills])
            if name in skills
        ]
        budget = UsageLimiter(settings, spec.agent.options.limits, run, self._above)
        workflow = Workflow(spec.agent, session, settings, run, started_by_name=spec.by_name)
        delegation = Delegation(
            run,
            session,
            budget,
            chat,
            services.threads,
            settings.max_depth,
            lambda child: Runner(services, child, budget).carry_out(),
        )
        loaded = [skills[name] for name in run.result.skills]
        if spec.thread:
            messages = briefing.continuation(run, spec.thread, chat, loaded, session, settings.output_characters)
        else:
            messages = briefing.opening(run, chat, loaded)
        call_model = self._caller(budget)
        tools = await self._equipment.tools(workflow, skills) if call_model else []
        users_words = "" if run.lineage[0].spec.route == "delegated" else run.tree.request.text
        return Agent(
            agent=spec.agent,
            inputs=Inputs(
                spec.agent, run.tree.workspace, spec.task, spec.binding, run.tree.request.variables, users_words
            ),
            workflow=workflow,
            call_model=call_model,
            toolbox=ToolManager(
                tools,
                delegation.team() if spec.agent.options.collaborators else None,
                budget,
            ),
            settings=settings,
            host=run,
            messages=messages,
        )

    @property
    def _leads_chat(self) -> bool:
        return self._run.spec.agent.name == GENERAL and not self._run.parent

    async def _chat(self) -> list[Result]:
        """The earlier turns, which only the general agent sees."""
        me = self._run.result
        if not (self._leads_chat and me.chat_id):
            return []
        turns = await self._services.store.runs_in_chat(me.chat_id, _LONGEST_HISTORY)
        return [turn for turn in turns if turn.started < me.started and not turn.suggestions]

    async def _open_bench(self) -> NotebookSession:
        run, definition, workspace = self._run, self._run.spec.agent, self._run.tree.workspace
        if earlier := run.result.notebook:
            path = workspace.root / earlier
            notebook = await asyncio.to_thread(RunNotebook.reopen, path, definition)
            ended = run.spec.thread.latest.ended if run.spec.thread else None
            if await asyncio.to_thread(is_edited, path, ended):
                notebook.note_edit()
        else:
            path = workspace.run_notebook(definition.source, run.result)
            notebook = RunNotebook.copy_of(definition)
            if run.spec.thread:
                notebook.require_nothing()
        session = NotebookSession(definition, notebook, path, workspace.root, self._services.kernels, run)
        if earlier and run.spec.thread:
            await session.reopen(run.spec.thread.latest.run_id)
        return session

    def _caller(self, budget: UsageLimiter) -> ModelClient | None:
        definition, models = self._run.spec.agent, self._services.models
        choice = models.choose(definition.model)
        if choice.notice:
            self._run.notice(choice.notice)
        if not choice.endpoint:
            return None
        must_delegate = bool(named_collaborators(definition.options))
        return ModelClient(
            models,
            choice.endpoint,
            choice.fallback,
            budget,
            self._run,
            self._settings.context_tokens,
            must_delegate,
        )

    async def _save(self, status: Status, error: str | None) -> None:
        result, work = self._run.result, self._work
        has_spoken = bool(work and work.call_model and any(message.role == "assistant" for message in work.messages))
        if self._bench:
            asked = f"## Follow-up\n\n{fenced(self._run.spec.task)}" if self._run.spec.thread else "## Summary"
            verdict = f"**The run ended as `{status}`.**" if status != "done" else ""
            closing = "\n\n".join(filter(None, [asked, result.summary, verdict, error and fenced(error)]))
            keep = bool(work and work.call_model) and not self._run.ending
            await self._bench.finish(closing, keep_kernel_as=result.run_id if keep else None)
        if work and has_spoken:
            await self._services.threads.save(result, work.messages)


def _left_undone(result: Result, work: Agent) -> Iterator[str]:
    """Name the collaborators and files that a run was meant to use and did not."""
    if result.follows or not (work.workflow.ran or work.answer):
        return
    if not result.children and (names := named_collaborators(work.agent.options)):
        why = "" if work.call_model else "With no model connected, "
        yield f"{why}/{result.agent} did not call its collaborators: {', '.join(f'/{name}' for name in names)}."
    # The cell that loads a variable only has it ready.
    sources = [cell.source for cell in work.workflow.ran if INJECTED not in cell.tags]
    if unread := work.inputs.unread_files(result, sources, has_model=bool(work.call_model)):
        yield f"These files were unused: {', '.join(unread)}"
