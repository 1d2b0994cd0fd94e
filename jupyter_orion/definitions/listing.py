"""All that a workspace offers, as the palette and `jupyter orion list` show it."""

from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.definition import Definition, Problem
from jupyter_orion.definitions.skills import Skill, scan_skills
from jupyter_orion.definitions.workspace import Source, Workspace
from jupyter_orion.events import Record, Usage


class Listing(Record):
    workspace: str
    agents: list[Definition]
    skills: list[Skill]
    problems: list[Problem]


class Standing(Record):
    agent: Definition
    overrides: Source | None
    trusted: bool
    usage: Usage


class Overview(Record):
    """What the Agents view shows."""

    workspace: str
    agents: list[Standing]
    problems: list[Problem]


def listing(workspace: Workspace) -> Listing:
    catalog = scan(workspace)
    skills, skill_problems = scan_skills(workspace)
    return Listing(
        workspace=str(workspace.root),
        agents=list(catalog.agents.values()),
        skills=[skill for name, skill in skills.items() if name not in catalog.agents],
        problems=catalog.problems + skill_problems,
    )
