"""Commands that keep what worked."""

from pathlib import Path

import click

from jupyter_orion.cli.agents import print_created
from jupyter_orion.cli.base import command, is_attended, open_orion, print_json, say
from jupyter_orion.definitions.workspace import Workspace
from jupyter_orion.text import plural, visible

_MARKS = {"same": " ", "removed": "-", "added": "+"}


@command("save")
@click.argument("source", metavar="RUN_ID|NOTEBOOK")
@click.argument("name")
@click.option("--description", default="", help="What the agent does, and when to delegate to it.")
async def save(workspace: Workspace, as_json: bool, source: str, name: str, description: str) -> None:
    """Make an agent of a finished run or of any notebook, without its outputs or injected values."""
    async with open_orion(workspace) as orion:
        if source.lower().endswith(".ipynb"):
            definition = orion.keeper.from_notebook(workspace, Path(source).resolve(), name, description)
        else:
            _, definition = await orion.keeper.from_run(source, name, description)
        print_created(await orion.authoring.create(workspace, name, definition), workspace, as_json=as_json)


@command("apply")
@click.argument("run_id")
@click.option("--yes", "-y", is_flag=True, help="Accept every repair. With no terminal, they are otherwise only shown.")
async def apply(workspace: Workspace, as_json: bool, run_id: str, yes: bool) -> None:
    """Show a run's repairs as a diff, and write those that you accept into its definition."""
    async with open_orion(workspace) as orion:
        offer, accepted = await orion.keeper.offer(run_id), []
        for repair in offer.repairs:
            lines = (f"{_MARKS[part.change]} {visible(part.text)}" for part in repair.diff)
            say("\n".join([f"{repair.label}:", *lines, ""]), err=as_json)
            if yes or (is_attended() and click.confirm("Apply this?", err=True)):
                accepted.append(repair.key)
        path = await orion.keeper.apply(run_id, accepted) if accepted else None
    if as_json:
        print_json({"repairs": offer.repairs, "applied": accepted, "path": path})
    elif path:
        say(f"Applied {plural(len(accepted), 'repair')} to {workspace.relative(path)}")
    else:
        say(
            "Nothing was changed. --yes accepts these."
            if offer.repairs
            else f"The run has no repair that /{offer.agent} lacks."
        )


COMMANDS = (save, apply)
