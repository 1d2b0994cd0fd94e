"""Making and judging definitions, for the panel, the CLI and the parent agent alike."""

import asyncio
from collections import defaultdict
from pathlib import Path
from typing import Any

from jupyter_orion.authoring.description import better_description
from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.drafts import parse_draft
from jupyter_orion.definitions.listing import AgentStatus, Overview
from jupyter_orion.definitions.scaffold import require_unused, write_definition
from jupyter_orion.definitions.validation import check
from jupyter_orion.errors import NeedsModel, WrongCall
from jupyter_orion.events import Usage
from jupyter_orion.models.registry import ModelRegistry
from jupyter_orion.runs.trust import Trust
from jupyter_orion.settings import OrionSettings
from jupyter_orion.store.usage import UsageStore
from jupyter_orion.workspace import Workspace

_USAGE_DAYS = 30


class AuthoringManager:
    def __init__(self, settings: OrionSettings, models: ModelRegistry, trust: Trust, usage: UsageStore) -> None:
        self._settings = settings
        self._models = models
        self._trust = trust
        self._usage = usage

    async def create(
        self, workspace: Workspace, name: str, notebook: dict[str, Any], *, is_override: bool = False
    ) -> Path:
        """Write a new definition. A person asked for it, so it is trusted."""
        if not is_override:
            require_unused(workspace, name)
        path = write_definition(workspace, name, notebook)
        await self._trust.grant(parse_draft(path, notebook)[0])
        return path

    async def overview(self, workspace: Workspace) -> Overview:
        catalog = scan(workspace)
        used: dict[str, Usage] = defaultdict(Usage)
        for row in await self._usage.rows(_USAGE_DAYS):
            used[row.agent] += row
        agents = [
            AgentStatus(
                agent=definition,
                overrides=definition.overrides.source if definition.overrides else None,
                trusted=await self._trust.holds_for(definition),
                usage=used[definition.name],
            )
            for definition in catalog.agents.values()
        ]
        problems = [*catalog.problems, *await asyncio.to_thread(check, catalog, self._settings.max_depth)]
        return Overview(workspace=str(workspace.root), agents=agents, problems=problems)

    async def describe(self, workspace: Workspace, path: Path, notebook: Any) -> tuple[str, str]:
        """A draft's description, and a model's rewrite of it."""
        definition, _ = parse_draft(path, notebook)
        endpoint = self._models.choose(None).endpoint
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
            await self._models.get(endpoint),
            lambda usage: self._usage.add(definition.name, endpoint.name, usage),
        )
        return definition.description, rewritten
