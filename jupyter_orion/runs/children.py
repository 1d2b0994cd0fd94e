"""Starts the runs that one run delegates to, for its model or for its delegate cells, and sees each to its end."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from jupyter_orion.agent.secrets import kernel_secrets
from jupyter_orion.agent.spec import Conversation, RunSpec
from jupyter_orion.definitions.binding import Binding
from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.definition import Definition
from jupyter_orion.definitions.steps import WorkflowStep
from jupyter_orion.errors import (
    CheckFailed,
    DelegationError,
    LimitReached,
    NeedsModel,
    StepFailed,
    ToolError,
    WrongCall,
)
from jupyter_orion.events import Result
from jupyter_orion.notebook.cell import Cell
from jupyter_orion.runs.conversations import load_conversation
from jupyter_orion.runs.delegation import delegated_spec, offered_collaborators, require_sound_team, step_spec
from jupyter_orion.runs.results import new_result
from jupyter_orion.runs.trust import require_team_trust
from jupyter_orion.runs.workspace_kernel import WorkspaceKernel

if TYPE_CHECKING:
    from jupyter_orion.runs.run import Run


class ChildRuns:
    """A run's `Delegator`, whose docstrings say what the public methods do."""

    def __init__(self, run: Run) -> None:
        self.cells_by_run: dict[str, Sequence[Cell]] = {}
        """The code cells of the runs below this one."""
        self._run = run
        self._max_depth = run.settings.max_depth
        self._failed_steps: dict[str, StepFailed] = {}
        """By agent: why a step failed in the latest run of that agent that the model asked for."""

    async def prepare_team(self) -> None:
        """Find now whatever would keep a later step from starting."""
        run = self._run
        team = require_sound_team(run.spec)
        for definition in team:
            self._with_secrets(replace(run.spec, definition=definition, binding=Binding({}, [], "")))
            if not (definition.runs_without_model or run.models.choose(definition.model).endpoint):
                raise StepFailed(f"Nothing ran, as the step /{definition.name} needs a model. {NeedsModel.HOW}")
        await require_team_trust(run, team, is_for_one_call=run.has_yes)

    def require_no_failed_step(self) -> None:
        """A model's answer does not make a run done while a workflow that it delegated stands failed."""
        for failure in self._failed_steps.values():
            raise failure

    def collaborators(self) -> list[Definition]:
        return offered_collaborators(self._callers(), self._max_depth)

    async def delegate(self, name: str, task: str, values: dict[str, Any]) -> Result:
        return await self._delegate(name, task, values, None)

    async def follow_up(self, run_id: str, task: str) -> Result:
        run = self._run
        known = [*(one for turn in run.chat for one in (turn, *turn.children)), *run.result.children]
        if all(one.run_id != run_id for one in known):
            raise ToolError(f"{run_id} is not a run of yours.")
        try:
            conversation = await load_conversation(run.store, run_id, run.group.result_of)
        except WrongCall as error:
            raise ToolError(str(error)) from None
        return await self._delegate(conversation.latest.agent, task, {}, conversation)

    def start_steps(self, steps: Sequence[WorkflowStep], references: dict[str, Any]) -> list[Awaitable[Result]]:
        top, callers, files, specs = self._run.lineage[0], self._callers(), self._files(), []
        after_model = top.spec.started_by == "model" or any(run.usage.model_calls for run in top.result.tree())
        for step in steps:
            try:
                spec = step_spec(callers, step, references, self._max_depth, files, after_model=after_model)
                specs.append(self._with_secrets(spec))
            except WrongCall as error:
                raise StepFailed(f"In cell {step.cell}, /{step.agent} cannot run. {error}") from None
        return [self._run_child(spec, spec.task) for spec in specs]

    async def warm_steps(self, steps: Sequence[WorkflowStep]) -> None:
        run, workspace, request = self._run, self._run.spec.workspace, self._run.spec.request
        kernels, agents = WorkspaceKernel(workspace, run.settings, run.kernels, run.store), scan(workspace).agents
        for name, count in Counter(step.agent for step in steps if step.agent in agents).items():
            if agents[name].has_workflow and (run.has_yes or await run.store.permissions.is_trusted(agents[name])):
                kernel = await kernels.accepted_for(agents[name], request.kernel, yes=run.has_yes)
                at_once = min(count, run.settings.max_kernels)
                await run.kernels.warm(agents[name], workspace.root, kernel, at_once, full_access=request.full_access)

    async def _delegate(
        self, name: str, task: str, values: dict[str, Any], conversation: Conversation | None
    ) -> Result:
        try:
            spec = delegated_spec(self._callers(), name, task, values, self._max_depth, conversation, self._files())
            spec = self._with_secrets(spec)
        except WrongCall as error:
            raise ToolError(str(error)) from None
        result = await self._run_child(spec, task)
        if result.status != "done":
            self._run.notice(f"/{result.agent} ended as {result.status}. {result.error or ''}".strip())
        return result

    async def _run_child(self, spec: RunSpec, message: str) -> Result:
        run, result = self._run, new_result(spec, message)
        run.group.delegations += 1
        result.run_id = f"{run.lineage[0].result.run_id}-{run.group.delegations}"
        run.result.children.append(result)
        run.step("Delegating")
        child = type(run)(spec, result, run.group, run)
        finished = run.group.launch(child)
        try:
            await asyncio.shield(finished)
        except asyncio.CancelledError:
            child.stop(*run.stopped_as or ())  # A child ends as its parent does, and is saved before it.
            await finished
            raise
        failure = child.failure
        is_shared_limit = isinstance(failure, LimitReached) and run.limiter.shares(failure)
        if failure and (isinstance(failure, DelegationError | CheckFailed) or is_shared_limit):
            raise failure
        self.cells_by_run |= child.cells_by_run
        if spec.started_by == "workflow":
            return result
        if isinstance(failure, StepFailed):
            self._failed_steps[result.agent] = failure
        elif result.status != "done" and spec.definition.has_gates and not spec.conversation:
            unfinished = f"/{result.agent} ended as {result.status}, so its steps and checks did not all pass."
            self._failed_steps[result.agent] = StepFailed(f"{unfinished} {result.error or ''}".strip())
        elif result.status == "done" and not spec.conversation:
            self._failed_steps.pop(result.agent, None)
        return result

    def _callers(self) -> list[RunSpec]:
        return [run.spec for run in self._run.lineage]

    def _files(self) -> list[str]:
        """The files that it may hand on by name: those that it was handed, and those in runs' own folders."""
        return [*(self._run.spec.binding.attachments if self._run.parent else []), *self._run.made_files()]

    def _with_secrets(self, spec: RunSpec) -> RunSpec:
        return replace(spec, secrets=kernel_secrets(spec, self._run.models, self._run.settings))
