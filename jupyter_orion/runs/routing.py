"""Turns a request into the spec of a run: which agent answers, and with which values and files."""

import asyncio
import re
from dataclasses import replace
from pathlib import Path

from jupyter_orion import limits
from jupyter_orion.agent.secrets import remember_nearby
from jupyter_orion.agent.spec import Initiator, RunSpec
from jupyter_orion.definitions.binding import Binding, bind, bind_delegated, find_attachments, named_files
from jupyter_orion.definitions.catalog import Catalog, scan
from jupyter_orion.definitions.definition import GENERAL, Definition
from jupyter_orion.definitions.mentions import mentioned_files
from jupyter_orion.definitions.names import agent_name
from jupyter_orion.definitions.skills import scan_skills
from jupyter_orion.errors import NeedsModel, NotFound, WrongCall
from jupyter_orion.events import ActiveNotebook, Request, Route, Snippet
from jupyter_orion.notebook.user_file import is_notebook
from jupyter_orion.runs.conversations import load_conversation
from jupyter_orion.runs.manager import RunManager
from jupyter_orion.runs.router import Choice, choose_agent
from jupyter_orion.runs.workspace_kernel import WorkspaceKernel
from jupyter_orion.utils.redaction import without_connection_passwords
from jupyter_orion.utils.text import nearest, sanitize_json
from jupyter_orion.workspace import Workspace

# A path such as /data/a.csv is not a command.
_SLASH = re.compile(r"\s*/([^\s/]+)(?:\s+|\Z)")


async def route(request: Request, workspace: Workspace, runs: RunManager) -> RunSpec:
    """Route a person's message: as a follow-up, by slash, to the agent picked, by keyword or router, or to the parent.

    Raises WrongCall if it cannot be run.
    """
    request = checked(request, workspace, runs)
    if request.kernel:
        request.kernel = await WorkspaceKernel(workspace, runs.settings, runs.kernels, runs.store).find(request.kernel)
    if request.follow_up:
        return await _follow_up(request, request.follow_up, workspace, runs)
    catalog = await asyncio.to_thread(scan, workspace)
    if slash := _SLASH.match(request.text):
        return await asyncio.to_thread(_command, slash[1], request.text[slash.end() :], request, catalog, workspace)
    if request.agent:
        choice = Choice(_user_invocable(catalog, request.agent), "picker")
    elif request.text.strip():
        choice = await choose_agent(request.text, catalog, runs, use_router=runs.settings.routing == "router")
    else:
        raise WrongCall("The message is empty.")
    definition = choice.definition or _user_invocable(catalog, GENERAL)
    spec = await asyncio.to_thread(spec_for, definition, choice.route, request.text, request, workspace)
    return replace(spec, routing_usage=choice.usage, notices=choice.notices)


def route_from_model(request: Request, workspace: Workspace, runs: RunManager) -> RunSpec:
    """Route a call from an outside model, such as an MCP client's. It is held to the rules of a delegation."""
    request = checked(request, workspace, runs)
    definition = scan(workspace).get(request.agent or "")
    definition.require_open_to_models()
    binding = bind_delegated(definition, workspace, request.text, request.parameters, [])
    return RunSpec(
        definition,
        "delegated",
        "model",
        request.text,
        binding,
        request,
        workspace,
        model_values=frozenset(binding.values),
    )


def checked(request: Request, workspace: Workspace, runs: RunManager) -> Request:
    """The request with what it mentions attached, and its secrets noted. Raises WrongCall if it is too large."""
    size = len(request.text) + sum(len(snippet.text) for snippet in request.context) + len(str(request.parameters))
    limits.MESSAGE_CHARACTERS.check(size, "The message")
    tables = [variable.table for variable in request.variables if variable.table]
    remember_nearby(request, workspace.root, runs.models.secrets)
    changes = {
        "text": sanitize_json(request.text),
        "context": [
            Snippet(**without_connection_passwords(sanitize_json(vars(snippet)))) for snippet in request.context
        ],
        "parameters": sanitize_json(request.parameters),
        "attachments": sanitize_json([*mentioned_files(request.text, workspace), *tables, *request.attachments]),
        "notebook": request.notebook and _located(request.notebook, workspace),
    }
    return request.model_copy(update=changes)


def spec_for(
    definition: Definition,
    reached_by: Route,
    task: str,
    request: Request,
    workspace: Workspace,
    started_by: Initiator = "person",
) -> RunSpec:
    """The spec of a run of an agent that has been chosen already, with the request's values and files bound."""
    if request.run_all:
        definition = definition.model_copy(update={"run": "all"})
    variables = [variable.name for variable in request.variables]
    binding = bind(definition, workspace, task, request.parameters, request.attachments, variables)
    if workspace.current != workspace.root:
        # A model would look for a bare name in the workspace, and the user meant the one in their folder.
        beside = [file for file in named_files(binding.prose, workspace) if workspace.is_visible_workspace_path(file)]
        binding = replace(binding, attachments=list(dict.fromkeys([*binding.attachments, *beside])))
    return RunSpec(definition, reached_by, started_by, task, binding, request, workspace)


def _located(notebook: ActiveNotebook, workspace: Workspace) -> ActiveNotebook:
    """The active notebook with its path from the workspace."""
    (path,) = find_attachments([notebook.path], workspace)
    if not is_notebook(path):
        raise WrongCall(f"{notebook.path} is not a notebook.")
    return notebook.model_copy(update={"path": path})


async def _follow_up(request: Request, run_id: str, workspace: Workspace, runs: RunManager) -> RunSpec:
    if not request.text.strip() or request.parameters:
        raise WrongCall("A follow-up takes a message, and no parameters.")
    conversation = await load_conversation(runs.store, run_id, runs.result)
    attachments = find_attachments(request.attachments, workspace)
    if conversation.latest.workspace != str(workspace.root):
        attachments = [str(workspace.root / path) for path in attachments]
        workspace = Workspace.from_root(Path(conversation.latest.workspace))
    definition = scan(workspace).get(conversation.latest.agent)
    if definition.options.archived:
        raise WrongCall(f"/{definition.name} is archived.")
    if not runs.models.choose(definition.model).endpoint:
        raise WrongCall(f"A follow-up needs a model, and none is connected. {NeedsModel.HOW}")
    binding = Binding({}, attachments, "")
    if not request.chat_id:  # In a chat, each message says for itself.
        latest = conversation.latest
        active = (
            ActiveNotebook(path=str(latest.active_notebook))
            if workspace.find_file(latest.active_notebook or "")
            else None
        )
        inherited = {"full_access": request.full_access or latest.full_access, "notebook": request.notebook or active}
        request = request.model_copy(update=inherited)
    return RunSpec(definition, "picker", "person", request.text, binding, request, workspace, conversation=conversation)


def _user_invocable(catalog: Catalog, name: str) -> Definition:
    definition = catalog.get(name)
    if definition.options.archived:
        raise WrongCall(
            f"/{definition.name} is archived. Restore it in the Agents view, or remove archived from {definition.path}."
        )
    if not definition.options.user_invocable:
        raise WrongCall(f"/{definition.name} is for other agents only: its `user-invocable` is false.")
    return definition


def _command(name: str, task: str, request: Request, catalog: Catalog, workspace: Workspace) -> RunSpec:
    """Route `/name` to the agent of that name, or else to the parent with the skill of that name."""
    try:
        return spec_for(_user_invocable(catalog, name), "slash", task, request, workspace)
    except NotFound:
        skills, problems = scan_skills(workspace)
        if (key := agent_name(name)) not in skills:
            for problem in (problem for problem in problems if problem.name == key):
                raise WrongCall(f"/{key} cannot load from {problem.path}. {problem.message}") from None
            if (match := nearest(key, [*catalog.agents, *skills])) in skills:
                raise NotFound(f"There is no agent or skill called /{name}. Did you mean /{match}?") from None
            raise
    spec = spec_for(_user_invocable(catalog, GENERAL), "parent", task or f"Use the skill {key}.", request, workspace)
    return replace(spec, skills=(key,))
