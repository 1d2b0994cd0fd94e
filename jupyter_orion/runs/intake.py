"""Checks a request, and makes a job of it."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from jupyter_orion import limits
from jupyter_orion.definitions.binding import Binding, find_attachments
from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.mentions import mentioned_files
from jupyter_orion.errors import NeedsModel, WrongCall
from jupyter_orion.events import Request, Snippet
from jupyter_orion.models.registry import ModelRegistry
from jupyter_orion.runs.conversations import Threads
from jupyter_orion.runs.routing import route
from jupyter_orion.runs.spec import RunSpec
from jupyter_orion.settings import OrionSettings
from jupyter_orion.utils.text import sanitize_json
from jupyter_orion.workspace import Workspace


@dataclass
class Intake:
    settings: OrionSettings
    models: ModelRegistry
    threads: Threads

    def completed(self, request: Request, workspace: Workspace) -> Request:
        """With what it mentions attached, and with no key in it."""
        size = len(request.text) + sum(len(snippet.text) for snippet in request.context) + len(str(request.parameters))
        limits.MESSAGE_CHARACTERS.check(size, "The message")
        tables = [variable.table for variable in request.variables if variable.table]
        attachments = [*mentioned_files(request.text, workspace), *tables, *request.attachments]
        secrets = self.models.secrets
        changes = {
            "text": sanitize_json(request.text, secrets),
            "context": [Snippet(**sanitize_json(vars(snippet), secrets)) for snippet in request.context],
            "parameters": sanitize_json(request.parameters, secrets),
            "attachments": sanitize_json(attachments),
        }
        return request.model_copy(update=changes)

    async def spec(self, request: Request, workspace: Workspace) -> tuple[RunSpec, Workspace]:
        if not request.follow_up:
            use_router = self.settings.routing == "router" and bool(self.models.default)
            return await asyncio.to_thread(route, request, workspace, use_router=use_router), workspace
        if not request.text.strip() or request.parameters:
            raise WrongCall("A follow-up takes a message, and no parameters.")
        thread = await self.threads.open(request.follow_up)
        attachments = find_attachments(request.attachments, workspace)
        if thread.latest.workspace != str(workspace.root):
            attachments = [str(workspace.root / path) for path in attachments]
            workspace = Workspace.from_root(Path(thread.latest.workspace))
        definition = scan(workspace).get(thread.latest.agent)
        if definition.options.archived:
            raise WrongCall(f"/{definition.name} is archived.")
        if not self.models.choose(definition.model).endpoint:
            raise WrongCall(f"A follow-up needs a model, and none is connected. {NeedsModel.HOW}")
        return RunSpec(definition, "picker", request.text, Binding({}, attachments, ""), thread=thread), workspace
