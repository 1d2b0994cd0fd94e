"""The commands that list, show, check, create, rename and trust agents."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import click

from jupyter_orion.cli.base import command, open_orion, print_json, print_table, say
from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.definition import Problem
from jupyter_orion.definitions.listing import listing
from jupyter_orion.definitions.scaffold import starter
from jupyter_orion.utils.text import plural, shorten
from jupyter_orion.workspace import Workspace


@command("list")
def list_agents(workspace: Workspace, as_json: bool) -> None:
    """List the agents and skills, and the files that cannot load."""
    found = listing(workspace)
    if as_json:
        print_json(found)
        return
    rows: list[tuple[str, str, str]] = [
        (definition.name, "archived" if definition.options.archived else definition.source, definition.description)
        for definition in found.agents
    ]
    rows += [(skill.name, "skill", skill.description) for skill in found.skills]
    room = max(40, shutil.get_terminal_size().columns - max((len(row[0]) for row in rows), default=0) - 16)
    print_table([(f"/{name}", source, shorten(description, room)) for name, source, description in rows])
    for problem in found.problems:
        if problem.severity == "error":
            say(_described(problem, workspace), err=True)


@command("show")
@click.argument("name")
def show(workspace: Workspace, as_json: bool, name: str) -> None:
    """Show an agent's description, parameters, settings and prompt."""
    definition = scan(workspace).get(name)
    if as_json:
        print_json(definition.in_full())
        return
    settings = {"run": definition.run, **definition.options.model_dump(exclude_defaults=True)}
    say(f"/{definition.name}: {definition.title}\n{definition.path}\n\n{definition.description}\n\nSettings")
    print_table([("", key, str(value)) for key, value in settings.items()])
    if definition.parameters:
        say("\nParameters")
        print_table(
            [("", p.name, p.type, p.default if p.computed else repr(p.default), p.help) for p in definition.parameters]
        )
    if definition.outputs:
        say(f"\nOutputs\n  {', '.join(definition.outputs)}")
    if definition.steps:
        say("\nSteps")
        print_table([("", f"cell {step.cell}", f"/{step.agent}", step.arguments) for step in definition.steps])
    say(f"\nSystem prompt\n{definition.system_prompt}")


@command("check")
async def check(workspace: Workspace, as_json: bool) -> int:
    """Report what is wrong with the definitions, and how to fix it."""
    from jupyter_orion.authoring.import_check import import_problems
    from jupyter_orion.definitions.validation import check as find_problems

    found = listing(workspace)
    async with open_orion(workspace) as orion:
        problems = [*found.problems, *find_problems(scan(workspace), orion.settings.max_depth)]
        problems += await import_problems(orion.runs, workspace)
    errors = sum(problem.severity == "error" for problem in problems)
    if as_json:
        print_json({"problems": problems})
    else:
        counts = {"agent": len(found.agents), "error": errors, "warning": len(problems) - errors}
        totals = ", ".join(plural(count, noun) for noun, count in counts.items())
        say("\n".join([*(_described(problem, workspace) for problem in problems), totals]))
    return 1 if errors else 0


@command("new")
@click.argument("name")
@click.option("--description", default="", help="What the agent does, and when to delegate to it.")
async def new(workspace: Workspace, as_json: bool, name: str, description: str) -> None:
    """Create an agent in the workspace, ready to run and edit."""
    async with open_orion(workspace) as orion:
        path = await orion.authoring.create(workspace, name, starter(name, description))
    print_created(path, workspace, as_json=as_json)


def print_created(path: Path, workspace: Workspace, *, as_json: bool) -> None:
    if as_json:
        print_json({"name": path.name.partition(".")[0], "path": str(path)})
    else:
        say(f"Created {workspace.relative(path)}\nTo edit it, type / in the Orion panel and click its pencil.")


@command("rename")
@click.argument("name")
@click.argument("new_name")
async def rename(workspace: Workspace, as_json: bool, name: str, new_name: str) -> None:
    """Rename an agent, and update the agents that delegate to it."""
    from jupyter_orion.authoring.rename import rename_agent

    async with open_orion(workspace) as orion:
        path = await rename_agent(Path(scan(workspace).get(name).path), new_name, workspace, orion.store)
    if as_json:
        print_json({"name": path.name.partition(".")[0], "path": str(path)})
    else:
        say(f"Renamed it to {workspace.relative(path)}")


@command("trust")
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
async def trust(workspace: Workspace, as_json: bool, names: Sequence[str]) -> None:
    """Let workspace agents run, as they are now, when a keyword, a model or a delegate cell picks them."""
    definitions = [scan(workspace).get(name) for name in names]
    async with open_orion(workspace) as orion:
        for definition in definitions:
            await orion.store.permissions.trust(definition)
    trusted = [{"name": definition.name, "path": definition.path, "trusted": True} for definition in definitions]
    if as_json:
        print_json(trusted if len(trusted) > 1 else trusted[0])
    else:
        say("\n".join(f"Trusted {definition.path}" for definition in definitions))


def _described(problem: Problem, workspace: Workspace) -> str:
    return f"{problem.severity}: {problem.path.removeprefix(f'{workspace.root}/')}: {problem.message}"


COMMANDS = (list_agents, show, check, new, rename, trust)
