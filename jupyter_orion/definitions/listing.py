"""All that a workspace offers, as the palette and `jupyter orion list` show it."""

from functools import lru_cache

from pydantic_core import to_json

from jupyter_orion.definitions.catalog import Catalog, scan
from jupyter_orion.definitions.definition import Definition, Problem
from jupyter_orion.definitions.skills import Skill, scan_skills
from jupyter_orion.events import BaseSchema, Usage
from jupyter_orion.workspace import DefinitionScope, Workspace


class Listing(BaseSchema):
    workspace: str
    agents: list[Definition]
    skills: list[Skill]
    problems: list[Problem]


class AgentStatus(BaseSchema):
    agent: Definition
    overrides: DefinitionScope | None
    trusted: bool
    usage: Usage


class Overview(BaseSchema):
    """What the Agents view shows."""

    workspace: str
    agents: list[AgentStatus]
    problems: list[Problem]


def listing(workspace: Workspace) -> Listing:
    return _listing(workspace, scan(workspace))


def listing_json(workspace: Workspace) -> bytes:
    """The listing as JSON. The panel asks at every slash, so it is encoded again only when something has changed."""
    return _encoded(workspace, scan(workspace), to_json(scan_skills(workspace)))


@lru_cache(maxsize=8)
def _encoded(workspace: Workspace, catalog: Catalog, _skills_as_cache_key: bytes) -> bytes:
    return to_json(_listing(workspace, catalog))


def _listing(workspace: Workspace, catalog: Catalog) -> Listing:
    skills, problems = scan_skills(workspace)
    return Listing.model_construct(
        workspace=str(workspace.root),
        agents=list(catalog.agents.values()),
        skills=[skill for name, skill in skills.items() if name not in catalog.agents],
        problems=catalog.problems + problems,
    )
