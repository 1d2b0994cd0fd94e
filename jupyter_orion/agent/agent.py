"""One agent doing one task: its values, its workflow, and then its model's turn."""

from dataclasses import dataclass
from typing import Any

from jupyter_orion.agent import prompts
from jupyter_orion.agent.context import Host
from jupyter_orion.agent.inputs import Inputs
from jupyter_orion.agent.loop import converse
from jupyter_orion.agent.model_client import ModelClient
from jupyter_orion.agent.summary import digest
from jupyter_orion.agent.tools.base import ToolManager
from jupyter_orion.agent.workflow import Workflow
from jupyter_orion.definitions.definition import Definition
from jupyter_orion.errors import NeedsModel, WorkflowFailed
from jupyter_orion.models.base import Message
from jupyter_orion.notebook.cell import SKIP
from jupyter_orion.parameters.translators import assignments
from jupyter_orion.settings import OrionSettings


@dataclass
class Agent:
    agent: Definition
    inputs: Inputs
    workflow: Workflow
    call_model: ModelClient | None
    toolbox: ToolManager
    settings: OrionSettings
    host: Host
    messages: list[Message]
    """The prompt, any history and the task. The conversation grows here."""
    answer: str = ""
    _is_owed_a_cell: bool = False

    async def begin(self) -> None:
        """Returns only if the run is done; otherwise the error says why not."""
        notebook = self.workflow.notebook
        work = [cell for cell in notebook.code if "parameters" not in cell.tags and SKIP not in cell.tags]
        only_delegates = bool(self.agent.options.collaborators) and not work
        if not self.call_model and (only_delegates or not notebook.outstanding()):
            can_run_all = self.agent.run == "model" and bool(notebook.code) and not only_delegates
            raise NeedsModel(self.agent.name, can_run_all=can_run_all, collaborators=self.agent.options.collaborators)
        await self._set_parameters()
        await self.workflow.advance()
        self._is_owed_a_cell = self.agent.has_code
        if self.call_model:
            if self.agent.cells[self.agent.workflow_start :]:
                # The task comes last, where a small model does not lose sight of it.
                self.messages.insert(-1, prompts.notebook(notebook.workflow, self.settings.output_characters))
            self.messages += [Message(role="user", text=advice) for advice in self.workflow.advice()]
            await self._converse()
        for cell in notebook.outstanding()[:1]:
            raise WorkflowFailed(f"{cell.name} failed: {cell.error}")
        if self.agent.has_code and not self.workflow.ran:
            self.host.notice("No cell ran: this answer comes from the model alone.")

    async def resume(self, values: dict[str, Any]) -> None:
        self.workflow.session.files = self.inputs.files(values)
        if loader := self.workflow.notebook.inject("", self.inputs.variables):
            await self.workflow.run([loader])
        await self._converse()
        for cell in self.workflow.notebook.outstanding()[:1]:
            self.host.notice(f"The workflow is still unfinished, from {cell.name.lower()} on.")

    async def _converse(self) -> None:
        if not self.call_model:
            raise NeedsModel(self.agent.name, can_run_all=False)
        self.answer = await converse(
            self.call_model, self.messages, self.toolbox, self._resume_workflow, self._objection
        )

    def summary(self, *, done: bool) -> str:
        return self.answer or digest(self.workflow.ran, complete=done)

    async def _set_parameters(self) -> None:
        notebook = self.workflow.notebook
        values, self.workflow.has_approved_values = await self.inputs.values(self.call_model, self.host)
        loaded = self.inputs.variables_to_load(values)
        notebook.inject(assignments(values, self.agent.language, self.agent.parameters), loaded)
        defaults = {parameter.name: parameter.default for parameter in self.agent.parameters}
        self.workflow.session.files = self.inputs.files(defaults | values)
        copies = {variable.name: f"@{variable.name}" for variable in loaded}
        self.host.planned(defaults | values | copies, len(notebook.outstanding()))

    async def _resume_workflow(self, last_result: Message) -> None:
        if cells := await self.workflow.advance():
            rest = self.workflow.report(cells)
            last_result.text += f"\n\nThe rest of the workflow then ran.\n\n{rest.text}"
            last_result.images += rest.images

    def _objection(self) -> str | None:
        was_owed, self._is_owed_a_cell = self._is_owed_a_cell, False
        return prompts.NOTHING_RAN if was_owed and not self.workflow.ran else None
