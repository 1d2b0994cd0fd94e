"""The `save` and `apply` commands, which turn a run into an agent and write a run's repairs into its agent."""

from collections.abc import Sequence
from pathlib import Path

import click

from jupyter_orion.cli.agents import print_created
from jupyter_orion.cli.base import command, is_interactive, open_orion, print_json, say
from jupyter_orion.definitions.reader import read_notebook
from jupyter_orion.errors import WrongCall
from jupyter_orion.utils.text import escape_control_characters, plural
from jupyter_orion.workspace import Workspace

_MARKS = {"same": " ", "removed": "-", "added": "+"}


@command("save")
@click.argument("source", metavar="RUN_ID|NOTEBOOK")
@click.argument("name")
@click.option("--description", default="", help="What the agent does, and when to delegate to it.")
@click.option("--leave-out", multiple=True, metavar="CELL_ID", help="A cell of the run that the agent should not have.")
async def save(
    workspace: Workspace, as_json: bool, source: str, name: str, description: str, leave_out: Sequence[str]
) -> None:
    """Make an agent of a finished run or of any notebook, without its outputs or injected values."""
    from jupyter_orion.authoring.promote import preview_of

    async with open_orion(workspace) as orion:
        if source.lower().endswith(".ipynb"):
            if leave_out:
                raise WrongCall("--leave-out is for a run. Delete a notebook's cells in the new agent.")
            path = Path(source).parent.resolve() / Path(source).name
            definition = orion.authoring.from_notebook(workspace, path, name, description)
            preview = preview_of(read_notebook(path))
        else:
            _, definition = await orion.authoring.from_run(source, name, description, leave_out)
            preview = await orion.authoring.preview(source)
        print_created(await orion.authoring.create(workspace, name, definition), workspace, as_json=as_json)
    _print_caveats(preview.caveats)


def _print_caveats(caveats: Sequence[str]) -> None:
    for caveat in caveats:
        say(f"notice: {caveat}", err=True)


@command("apply")
@click.argument("run_id")
@click.option("--yes", "-y", is_flag=True, help="Accept every repair. With no terminal, they are otherwise only shown.")
async def apply(workspace: Workspace, as_json: bool, run_id: str, yes: bool) -> None:
    """Show a run's repairs as a diff, and write those that you accept into its definition."""
    async with open_orion(workspace) as orion:
        offer, accepted = await orion.authoring.propose_repairs(run_id), []
        _print_caveats(offer.caveats)
        for repair in offer.repairs:
            lines = (f"{_MARKS[part.change]} {escape_control_characters(part.text)}" for part in repair.diff)
            say("\n".join([f"{repair.label}:", *lines, ""]), err=as_json)
            if yes or (is_interactive() and click.confirm("Apply this?", err=True)):
                accepted.append(repair.key)
        path = await orion.authoring.apply(run_id, accepted) if accepted else None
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
