"""Keeps what worked: a run or a notebook as a new agent, and a run's repairs in its definition."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jupyter_orion.authoring.manager import AuthoringManager
from jupyter_orion.authoring.repairs import Repair, Repairs, as_definition
from jupyter_orion.authoring.steps import steps_of
from jupyter_orion.definitions.catalog import name_of_file, scan
from jupyter_orion.definitions.definition import Definition
from jupyter_orion.definitions.drafts import parse_draft
from jupyter_orion.definitions.parser import is_parameters_cell
from jupyter_orion.definitions.reader import NotebookFile, notebook_from, read_notebook, read_saved
from jupyter_orion.definitions.scaffold import code_cell, rewrite_definition
from jupyter_orion.errors import Conflict, DefinitionError, WrongCall
from jupyter_orion.events import BaseSchema, Result
from jupyter_orion.notebook.cell import RECORD, cells_from_json
from jupyter_orion.runs.conversations import Threads
from jupyter_orion.runs.trust import Trust
from jupyter_orion.workspace import Workspace

_ORIGINAL_FOLDER = """# Work where the notebook was
import os

_workspace = os.getcwd()
os.chdir({folder!r})


def _located(path, folder):
    is_local = isinstance(path, (str, os.PathLike)) and path and "://" not in str(path)
    return type(path)(os.path.join(folder, os.path.expanduser(path))) if is_local else path"""


class Step(BaseSchema):
    id: str
    label: str
    source: str


class SavePreview(BaseSchema):
    """The code that an agent saved from a run would have."""

    language: str
    steps: list[Step]
    caveats: list[str]


class RepairProposal(BaseSchema):
    agent: str
    definition: str
    is_built_in: bool
    """The repairs then go into a copy in the workspace."""
    repairs: list[Repair]
    caveats: list[str]


@dataclass
class Keeper:
    threads: Threads
    trust: Trust
    authoring: AuthoringManager

    async def preview(self, run_id: str) -> SavePreview:
        return preview_of((await self._finished(run_id))[1])

    async def from_run(
        self, run_id: str, name: str, description: str = "", leave_out: Sequence[str] = ()
    ) -> tuple[Workspace, dict[str, Any]]:
        """The run's workspace, and a definition to create there."""
        run, notebook = await self._finished(run_id)
        definition = as_definition(notebook, name, description, is_agent=True, leave_out=leave_out)
        return Workspace.from_root(Path(run.workspace)), definition

    def from_notebook(
        self, workspace: Workspace, path: Path, name: str, description: str = "", content: Any = None
    ) -> dict[str, Any]:
        """`content` is the notebook as an editor has it, where that may differ from `path`."""
        try:
            notebook = read_notebook(path) if content is None else notebook_from(content)
            is_agent = name_of_file(path.name) is not None
            definition = as_definition(notebook, name, description, is_agent=is_agent)
        except DefinitionError as error:
            raise WrongCall(f"{path.name} cannot be made an agent. {error}") from None
        if not is_agent and RECORD not in notebook.metadata:
            _keep_folder(definition, workspace.relative(path.parent), parse_draft(path, definition)[0])
        return definition

    async def offer(self, run_id: str) -> RepairProposal:
        _, definition, repairs = await self._repairs(run_id)
        is_built_in = definition.source == "built-in"
        return RepairProposal(
            agent=definition.name,
            definition=definition.path,
            is_built_in=is_built_in,
            repairs=repairs.offered(),
            caveats=repairs.caveats,
        )

    async def apply(self, run_id: str, keys: Sequence[str]) -> Path:
        """`keys` are those of the offered repairs that the user has accepted."""
        workspace, definition, repairs = await self._repairs(run_id)
        if not keys:
            raise WrongCall("No repair was chosen.")
        saved = read_saved(path := Path(definition.path))
        repairs.apply(saved, keys)
        if definition.source == "built-in":
            return await self.authoring.create(workspace, definition.name, saved, is_override=True)
        async with self.trust.kept_through_edit(path):
            rewrite_definition(path, saved)
        return path

    async def _repairs(self, run_id: str) -> tuple[Workspace, Definition, Repairs]:
        run, notebook = await self._finished(run_id)
        workspace = Workspace.from_root(Path(run.workspace))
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
        except DefinitionError as error:
            raise WrongCall(f"The run's notebook {run.notebook} cannot be used. {error}") from None


def preview_of(notebook: NotebookFile) -> SavePreview:
    steps, caveats = steps_of(cells_from_json(notebook.cells), notebook.language)
    code = [Step(id=step.id, label=step.label, source=step.source) for step in steps if step.runnable]
    return SavePreview(language=notebook.language, steps=code, caveats=caveats)


def _keep_folder(definition: dict[str, Any], folder: str, agent: Definition) -> None:
    """A notebook's own paths start from its folder, and those that a run is given start from the workspace."""
    if folder == "." or agent.language != "python":
        return
    cells = definition["cells"]
    if names := [parameter.name for parameter in agent.parameters if parameter.is_input_path]:
        place = next(index for index, cell in enumerate(cells) if is_parameters_cell(cell))
        # The defaults are made absolute before a run's values replace them. `update` keeps that from being a default.
        defaults = ", ".join(f"{name}=_located({name}, os.getcwd())" for name in names)
        cells[place]["source"] += f"\nglobals().update({defaults})  # The defaults lie beside the notebook"
        given = "\n".join(f"{name} = _located({name}, _workspace)" for name in names)
        cells.insert(place + 1, code_cell("given-paths", f"# Find the files that were given\n{given}", []))
    cells.insert(agent.workflow_start, code_cell("original-folder", _ORIGINAL_FOLDER.format(folder=folder), []))
