"""Decides which agent a message goes to, as far as that takes no model."""

import re
from dataclasses import replace

from jupyter_orion.definitions.binding import bind, bind_delegated, named_files
from jupyter_orion.definitions.catalog import Catalog, scan
from jupyter_orion.definitions.definition import GENERAL, Definition, agent_name
from jupyter_orion.definitions.skills import scan_skills
from jupyter_orion.errors import NotFound, WrongCall
from jupyter_orion.events import Request, Route
from jupyter_orion.runs.job import Job
from jupyter_orion.utils.text import nearest
from jupyter_orion.workspace import Workspace

# A path such as /data/a.csv is not a command.
_SLASH = re.compile(r"\s*/([^\s/]+)(?:\s+|\Z)")


def route(request: Request, workspace: Workspace, *, use_router: bool) -> Job:
    """A `router` job has the general agent until the router has spoken."""
    catalog = scan(workspace)
    if slash := _SLASH.match(request.text):
        return _command(slash[1], request.text[slash.end() :], request, catalog, workspace)
    if request.agent:
        return job_for(callable_agent(catalog, request.agent), "picker", request.text, request, workspace)
    if not request.text.strip():
        raise WrongCall("The message is empty.")
    if agent := keyword_owner(catalog, request.text):
        return job_for(agent, "keyword", request.text, request, workspace)
    return job_for(
        callable_agent(catalog, GENERAL),
        "router" if use_router else "parent",
        request.text,
        request,
        workspace,
    )


def called_by_model(request: Request, workspace: Workspace) -> Job:
    """A model outside, such as an MCP client's, is held to the rules of a delegation."""
    agent = scan(workspace).get(request.agent or "")
    agent.require_open_to_models()
    return Job(agent, "delegated", request.text, bind_delegated(agent, workspace, request.text, request.parameters, []))


def routable(catalog: Catalog) -> list[Definition]:
    return [agent for agent in catalog.agents.values() if agent.can_be_chosen and agent.can_be_called]


def job_for(agent: Definition, reached_by: Route, task: str, request: Request, workspace: Workspace) -> Job:
    if request.run_all:
        agent = agent.model_copy(update={"run": "all"})
    variables = [variable.name for variable in request.variables]
    binding = bind(agent, workspace, task, request.parameters, request.attachments, variables)
    if workspace.current != workspace.root:
        # A model would look for a bare name in the workspace, and the user meant the one in their folder.
        beside = [file for file in named_files(binding.prose, workspace) if workspace.is_plainly_inside(file)]
        binding = replace(binding, attachments=list(dict.fromkeys([*binding.attachments, *beside])))
    return Job(agent, reached_by, task, binding)


def callable_agent(catalog: Catalog, name: str) -> Definition:
    agent = catalog.get(name)
    if agent.options.archived:
        raise WrongCall(
            f"/{agent.name} is archived. Restore it in the Agents view, or remove archived from {agent.path}."
        )
    if not agent.options.user_invocable:
        raise WrongCall(f"/{agent.name} is for other agents only: its `user-invocable` is false.")
    return agent


def _command(name: str, task: str, request: Request, catalog: Catalog, workspace: Workspace) -> Job:
    try:
        return job_for(callable_agent(catalog, name), "slash", task, request, workspace)
    except NotFound:
        skills, problems = scan_skills(workspace)
        if (key := agent_name(name)) not in skills:
            for problem in (problem for problem in problems if problem.name == key):
                raise WrongCall(f"/{key} cannot load from {problem.path}. {problem.message}") from None
            if (match := nearest(key, [*catalog.agents, *skills])) in skills:
                raise NotFound(f"There is no agent or skill called /{name}. Did you mean /{match}?") from None
            raise
    job = job_for(callable_agent(catalog, GENERAL), "parent", task or f"Use the skill {key}.", request, workspace)
    return replace(job, skills=[key])


def keyword_owner(catalog: Catalog, text: str) -> Definition | None:
    folded = " ".join(text.casefold().split())
    matches = [
        (len(phrase), agent)
        for agent in catalog.agents.values()
        if agent.can_be_called
        for phrase in (" ".join(keyword.casefold().split()) for keyword in agent.options.keywords)
        if phrase and phrase in folded and re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", folded)
    ]
    return max(matches, key=lambda match: match[0])[1] if matches else None
