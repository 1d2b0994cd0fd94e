"""The graph of collaborators: which agents may delegate to which."""

from collections.abc import Mapping

from jupyter_orion.definitions.definition import Definition
from jupyter_orion.definitions.names import agent_name
from jupyter_orion.definitions.options import Options

EVERYONE = "*"


def named_collaborators(options: Options) -> list[str]:
    return list(dict.fromkeys(agent_name(name) for name in options.collaborators if name != EVERYONE))


def linked_agents(definition: Definition) -> list[str]:
    """The agents that it names: those of its delegate cells, and its collaborators."""
    return list(dict.fromkeys([*(step.agent for step in definition.steps), *named_collaborators(definition.options)]))


def team_of(definition: Definition, agents: Mapping[str, Definition]) -> list[Definition]:
    """`definition`, and every agent that its delegate cells lead to."""
    team = {definition.name: definition}
    for member in (members := [definition]):
        for step in (step for step in member.steps if step.agent in agents and step.agent not in team):
            members.append(team.setdefault(step.agent, agents[step.agent]))
    return members


def collaborators(definition: Definition, agents: Mapping[str, Definition]) -> list[Definition]:
    """Return the agents that `definition` lists as collaborators, including those that a model may not choose."""
    if EVERYONE in definition.options.collaborators:
        return list(agents.values())
    return [agents[name] for name in named_collaborators(definition.options) if name in agents]


def links_of(agents: Mapping[str, Definition]) -> dict[str, list[str]]:
    return {name: linked_agents(definition) for name, definition in agents.items()}


def chain(names: list[str]) -> str:
    return " → ".join(names)


def cycle_through(start: str, links: Mapping[str, list[str]]) -> list[str] | None:
    """Return the shortest delegation cycle from `start` back to itself, or None if there is none."""
    paths = [[start]]
    reached = set()
    for path in paths:
        for name in links.get(path[-1], []):
            if name == start:
                return [*path, start]
            if name not in reached:
                reached.add(name)
                paths.append([*path, name])
    return None
