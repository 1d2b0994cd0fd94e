"""`kernel`: shows or chooses the workspace's kernel."""

import click

from jupyter_orion.cli.base import command, gateway_option, open_orion, print_json, print_table, say
from jupyter_orion.workspace import Workspace

_WHY = {
    "choice": "your choice",
    "project": "the project's own environment",
    "unaccepted": "the project's own environment, once you say yes; choosing it here does that",
    "default": "Jupyter's default",
}


@command("kernel")
@click.argument("name", metavar="[NAME|PYTHON]", required=False)
@click.option("--reset", is_flag=True, help="Forget the choice, and decide automatically again.")
@gateway_option
async def kernel(workspace: Workspace, as_json: bool, name: str | None, reset: bool, gateway_url: str | None) -> int:
    """Show the workspace's kernel, or choose it by a kernelspec's name or a Python's path."""
    async with open_orion(workspace, gateway_url) as orion:
        state = await (orion.choose_kernel(name) if name or reset else orion.kernel())
    if as_json:
        print_json(state)
    else:
        say(state.problem or f"The kernel of {workspace.root} is {state.kernel}: {_WHY[state.source]}.")
        if not name:
            print_table([("*" * (one.name == state.kernel), one.name, one.display_name) for one in state.options])
    return 1 if state.problem else 0


COMMANDS = (kernel,)
