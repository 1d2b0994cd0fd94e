"""Keeps what worked: a run or a notebook as a new agent, and a run's repairs in its definition."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jupyter_orion.definitions.catalog import name_of_file, scan
from jupyter_orion.definitions.definition import Definition, agent_name
from jupyter_orion.definitions.drafts import parse_draft
from jupyter_orion.definitions.notebook_file import NotebookFile, notebook_from, read_notebook, read_saved
from jupyter_orion.definitions.parsing import is_parameters_cell
from jupyter_orion.definitions.scaffold import code_cell, rewrite_definition
from jupyter_orion.definitions.workspace import Workspace
from jupyter_orion.errors import Conflict, WrongCall
from jupyter_orion.events import Record, Result
from jupyter_orion.execution.cell import RECORD, cells_from_json
from jupyter_orion.execution.keeping import Repair, Repairs, as_definition
from jupyter_orion.runtime.authoring import Authoring
from jupyter_orion.runtime.threads import Threads
from jupyter_orion.runtime.trust import Trust

_FROM_THE_WORKSPACE = """if {name} != {default!r} and os.path.exists(os.path.join(_workspace, {name})):
    {name} = os.path.join(_workspace, {name})"""


class Offer(Record):
    agent: str
    definition: str
    is_built_in: bool
    """The repairs then go into a copy in the workspace."""
    repairs: list[Repair]


@dataclass
class Keeper:
    threads: Threads
    trust: Trust
    authoring: Authoring

    async def from_run(self, run_id: str, name: str, description: str = "") -> tuple[Workspace, dict[str, Any]]:
        """The run's workspace, and a definition to create there."""
        run, notebook = await self._finished(run_id)
        _require_unused(workspace := Workspace.at(Path(run.workspace)), name)
        return workspace, as_definition(notebook, name, description, is_agent=True)

    def from_notebook(
        self, workspace: Workspace, path: Path, name: str, description: str = "", content: Any = None
    ) -> dict[str, Any]:
        """`content` is the notebook as an editor has it, where that may differ from `path`."""
        _require_unused(workspace, name)
        try:
            notebook = read_notebook(path) if content is None else notebook_from(content)
            is_agent = name_of_file(path.name) is not None
            definition = as_definition(notebook, name, description, is_agent=is_agent)
        except WrongCall as error:
            raise WrongCall(f"{path.name} cannot be made an agent. {error}") from None
        if not is_agent and RECORD not in notebook.metadata:
            _keep_folder(definition, workspace.relative(path.parent), parse_draft(path, definition)[0])
        return definition

    async def offer(self, run_id: str) -> Offer:
        _, agent, repairs = await self._repairs(run_id)
        is_built_in = agent.source == "built-in"
        return Offer(agent=agent.name, definition=agent.path, is_built_in=is_built_in, repairs=repairs.offered())

    async def apply(self, run_id: str, keys: Sequence[str]) -> Path:
        """`keys` are those of the offered repairs that the user has accepted."""
        workspace, agent, repairs = await self._repairs(run_id)
        if not keys:
            raise WrongCall("No repair was chosen.")
        saved = read_saved(path := Path(agent.path))
        repairs.apply(saved, keys)
        if agent.source == "built-in":
            return await self.authoring.create(workspace, agent.name, saved)
        async with self.trust.kept_through_edit(path):
            rewrite_definition(path, saved)
        return path

    async def _repairs(self, run_id: str) -> tuple[Workspace, Definition, Repairs]:
        run, notebook = await self._finished(run_id)
        workspace = Workspace.at(Path(run.workspace))
        agent = scan(workspace).get(run.agent)
        return workspace, agent, Repairs(cells_from_json(notebook.cells), agent)

    async def _finished(self, run_id: str) -> tuple[Result, NotebookFile]:
        run = await self.threads.result(run_id)
        if run.live:
            raise Conflict(f"Run {run_id} is still at work.")
        if not run.notebook:
            raise WrongCall(f"Run {run_id} ran no cell, so it has no notebook.")
        try:
            return run, await asyncio.to_thread(read_notebook, Path(run.workspace, run.notebook))
        except WrongCall as error:
            raise WrongCall(f"The run's notebook {run.notebook} cannot be used. {error}") from None


def _keep_folder(definition: dict[str, Any], folder: str, agent: Definition) -> None:
    """A notebook's paths start from its own folder, and those that a run is given from the workspace."""
    if folder == "." or agent.language != "python":
        return
    cells = definition["cells"]
    inputs = [parameter for parameter in agent.parameters if parameter.is_input_path and not parameter.computed]
    if lines := [_FROM_THE_WORKSPACE.format(name=parameter.name, default=parameter.default) for parameter in inputs]:
        place = next(index for index, cell in enumerate(cells) if is_parameters_cell(cell))
        cells.insert(place + 1, code_cell("given-paths", "\n".join(["# Find the files that were given", *lines]), []))
    source = f"# Work where the notebook was\nimport os\n\n_workspace = os.getcwd()\nos.chdir({folder!r})"
    cells.insert(agent.workflow_start, code_cell("original-folder", source, []))


def _require_unused(workspace: Workspace, name: str) -> None:
    if agent := scan(workspace).agents.get(agent_name(name)):
        raise Conflict(f"/{agent.name} already exists: {agent.path}")
