"""Decides which agent a message goes to, as far as that takes no model."""

import re
from dataclasses import replace

from jupyter_orion.definitions.binding import bind, bind_delegated, named_files
from jupyter_orion.definitions.catalog import Catalog, scan
from jupyter_orion.definitions.definition import GENERAL, Definition, agent_name
from jupyter_orion.definitions.skills import scan_skills
from jupyter_orion.errors import NotFound, WrongCall
from jupyter_orion.events import Request, Route
from jupyter_orion.runs.spec import RunSpec
from jupyter_orion.utils.text import nearest
from jupyter_orion.workspace import Workspace

# A path such as /data/a.csv is not a command.
_SLASH = re.compile(r"\s*/([^\s/]+)(?:\s+|\Z)")


def route(request: Request, workspace: Workspace, *, use_router: bool) -> RunSpec:
    """A `router` job has the general agent until the router has spoken."""
    catalog = scan(workspace)
    if slash := _SLASH.match(request.text):
        return _command(slash[1], request.text[slash.end() :], request, catalog, workspace)
    if request.agent:
        return spec_for(callable_agent(catalog, request.agent), "picker", request.text, request, workspace)
    if not request.text.strip():
        raise WrongCall("The message is empty.")
    if agent := keyword_owner(catalog, request.text):
        return spec_for(agent, "keyword", request.text, request, workspace)
    return spec_for(
        callable_agent(catalog, GENERAL),
        "router" if use_router else "parent",
        request.text,
        request,
        workspace,
    )


def called_by_model(request: Request, workspace: Workspace) -> RunSpec:
    """A model outside, such as an MCP client's, is held to the rules of a delegation."""
    definition = scan(workspace).get(request.agent or "")
    definition.require_open_to_models()
    return RunSpec(
        definition,
        "delegated",
        request.text,
        bind_delegated(definition, workspace, request.text, request.parameters, []),
    )


def routable(catalog: Catalog) -> list[Definition]:
    return [
        definition for definition in catalog.agents.values() if definition.model_invocable and definition.user_invocable
    ]


def spec_for(definition: Definition, reached_by: Route, task: str, request: Request, workspace: Workspace) -> RunSpec:
    if request.run_all:
        definition = definition.model_copy(update={"run": "all"})
    variables = [variable.name for variable in request.variables]
    binding = bind(definition, workspace, task, request.parameters, request.attachments, variables)
    if workspace.current != workspace.root:
        # A model would look for a bare name in the workspace, and the user meant the one in their folder.
        beside = [file for file in named_files(binding.prose, workspace) if workspace.is_visible_workspace_path(file)]
        binding = replace(binding, attachments=list(dict.fromkeys([*binding.attachments, *beside])))
    return RunSpec(definition, reached_by, task, binding)


def callable_agent(catalog: Catalog, name: str) -> Definition:
    definition = catalog.get(name)
    if definition.options.archived:
        raise WrongCall(
            f"/{definition.name} is archived. Restore it in the Agents view, or remove archived from {definition.path}."
        )
    if not definition.options.user_invocable:
        raise WrongCall(f"/{definition.name} is for other agents only: its `user-invocable` is false.")
    return definition


def _command(name: str, task: str, request: Request, catalog: Catalog, workspace: Workspace) -> RunSpec:
    try:
        return spec_for(callable_agent(catalog, name), "slash", task, request, workspace)
    except NotFound:
        skills, problems = scan_skills(workspace)
        if (key := agent_name(name)) not in skills:
            for problem in (problem for problem in problems if problem.name == key):
                raise WrongCall(f"/{key} cannot load from {problem.path}. {problem.message}") from None
            if (match := nearest(key, [*catalog.agents, *skills])) in skills:
                raise NotFound(f"There is no agent or skill called /{name}. Did you mean /{match}?") from None
            raise
    spec = spec_for(callable_agent(catalog, GENERAL), "parent", task or f"Use the skill {key}.", request, workspace)
    return replace(spec, skills=[key])


def keyword_owner(catalog: Catalog, text: str) -> Definition | None:
    folded = " ".join(text.casefold().split())
    matches = [
        (len(phrase), definition)
        for definition in catalog.agents.values()
        if definition.user_invocable
        for phrase in (" ".join(keyword.casefold().split()) for keyword in definition.options.keywords)
        if phrase and phrase in folded and re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", folded)
    ]
    return max(matches, key=lambda match: match[0])[1] if matches else None
