"""The authoring actions that the panel and the CLI share."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jupyter_orion.authoring.description import better_description
from jupyter_orion.authoring.promote import SavePreview, as_definition, keep_folder, preview_of
from jupyter_orion.authoring.repairs import RepairProposal, Repairs
from jupyter_orion.definitions.catalog import name_of_file, scan
from jupyter_orion.definitions.definition import Definition
from jupyter_orion.definitions.drafts import parse_draft
from jupyter_orion.definitions.listing import AgentStatus, Overview
from jupyter_orion.definitions.reader import NotebookFile, notebook_from, read_notebook, read_saved
from jupyter_orion.definitions.scaffold import create_definition, rewrite_definition
from jupyter_orion.definitions.validation import check
from jupyter_orion.errors import Conflict, DefinitionError, NeedsModel, WrongCall
from jupyter_orion.events import Result, Usage
from jupyter_orion.notebook.cell import RECORD, cells_from_json
from jupyter_orion.notebook.user_file import is_notebook
from jupyter_orion.runs.manager import RunManager
from jupyter_orion.utils.text import listed
from jupyter_orion.workspace import Workspace

_USAGE_DAYS = 30


class AuthoringManager:
    """Creates and inspects definitions, saves runs and notebooks as agents, and applies a run's repairs."""

    def __init__(self, runs: RunManager) -> None:
        self._runs = runs
        self._permissions = runs.store.permissions

    async def create(
        self, workspace: Workspace, name: str, notebook: dict[str, Any], *, is_override: bool = False
    ) -> Path:
        """Write a new definition. A person asked for it, so it is trusted."""
        definition = create_definition(workspace, name, notebook, is_override=is_override)
        await self._permissions.trust(definition)
        return Path(definition.path)

    async def overview(self, workspace: Workspace) -> Overview:
        """Every agent with its trust, usage and problems."""
        catalog = scan(workspace)
        used: dict[str, Usage] = defaultdict(Usage)
        for row in await self._runs.store.usage.rows(_USAGE_DAYS):
            used[row.agent] += row
        agents = [
            AgentStatus(
                agent=definition,
                overrides=definition.overrides.source if definition.overrides else None,
                trusted=await self._permissions.is_trusted(definition),
                usage=used[definition.name],
            )
            for definition in catalog.agents.values()
        ]
        problems = [*catalog.problems, *await asyncio.to_thread(check, catalog, self._runs.settings.max_depth)]
        return Overview(workspace=str(workspace.root), agents=agents, problems=problems)

    async def describe(self, workspace: Workspace, path: Path, notebook: Any) -> tuple[str, str]:
        """A draft's description, and a model's rewrite of it."""
        definition, _ = parse_draft(path, notebook)
        endpoint = self._runs.models.choose(None).endpoint
        if not endpoint:
            raise WrongCall(f"This needs a model, and none is connected. {NeedsModel.HOW}")
        others = [
            other
            for other in scan(workspace).agents.values()
            if other.model_invocable and other.name != definition.name
        ]
        rewritten = await better_description(
            definition,
            others,
            await self._runs.models.get(endpoint),
            lambda usage: self._runs.store.usage.add(definition.name, endpoint.name, usage),
        )
        return definition.description, rewritten

    async def preview(self, run_id: str) -> SavePreview:
        """The steps that saving the run as an agent would keep."""
        run, notebook = await self._finished(run_id)
        preview = preview_of(notebook)
        named = str([*run.parameters.values()])
        if saved := [
            file.path
            for file in run.files
            if file.change != "in_run_folder" and file.path not in named and not is_notebook(file.path)
        ]:
            preview.caveats.append(
                f"The model, and no cell, put {listed(saved)} in the workspace. The agent leaves its files in each "
                "run's own folder, unless you give it an output parameter to write to."
            )
        return preview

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
        """A definition made of any notebook. `content` is that as an editor has it, where it may differ from `path`."""
        try:
            notebook = read_notebook(path) if content is None else notebook_from(content)
            is_agent = name_of_file(path.name) is not None
            definition = as_definition(notebook, name, description, is_agent=is_agent)
        except DefinitionError as error:
            raise WrongCall(f"{path.name} cannot be made an agent. {error}") from None
        if not is_agent and RECORD not in notebook.metadata:
            keep_folder(definition, workspace.root, workspace.relative(path.parent), parse_draft(path, definition)[0])
        return definition

    async def propose_repairs(self, run_id: str) -> RepairProposal:
        """The changes that would make the run's definition do what the run did."""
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
        """Write the proposed repairs that have these `keys` into the definition, and return its path."""
        workspace, definition, repairs = await self._repairs(run_id)
        if not keys:
            raise WrongCall("No repair was chosen.")
        saved = read_saved(path := Path(definition.path))
        repairs.apply(saved, keys)
        if definition.source == "built-in":
            return await self.create(workspace, definition.name, saved, is_override=True)
        async with self._permissions.preserve_trust(path):
            rewrite_definition(path, saved)
        return path

    async def _repairs(self, run_id: str) -> tuple[Workspace, Definition, Repairs]:
        run, notebook = await self._finished(run_id)
        workspace = Workspace.from_root(Path(run.workspace))
        agent = scan(workspace).get(run.agent)
        return workspace, agent, Repairs(cells_from_json(notebook.cells), agent)

    async def _finished(self, run_id: str) -> tuple[Result, NotebookFile]:
        run = await self._runs.result(run_id)
        if run.live:
            raise Conflict(f"Run {run_id} is still at work.")
        if not run.notebook:
            raise WrongCall(f"Run {run_id} ran no cell, so it has no notebook.")
        try:
            return run, await asyncio.to_thread(read_notebook, Path(run.workspace, run.notebook))
        except DefinitionError as error:
            raise WrongCall(f"The run's notebook {run.notebook} cannot be used. {error}") from None
