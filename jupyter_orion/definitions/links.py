"""The graph of collaborators: which agents may delegate to which."""

from collections.abc import Mapping

from jupyter_orion.definitions.definition import Definition, agent_name
from jupyter_orion.definitions.options import Options

EVERYONE = "*"


def named_collaborators(options: Options) -> list[str]:
    return list(dict.fromkeys(agent_name(name) for name in options.collaborators if name != EVERYONE))


def collaborators(definition: Definition, agents: Mapping[str, Definition]) -> list[Definition]:
    """Return the agents that `definition` lists as collaborators, including those that a model may not choose."""
    if EVERYONE in definition.options.collaborators:
        return list(agents.values())
    return [agents[name] for name in named_collaborators(definition.options) if name in agents]


def links_of(agents: Mapping[str, Definition]) -> dict[str, list[str]]:
    return {name: named_collaborators(definition.options) for name, definition in agents.items()}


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
