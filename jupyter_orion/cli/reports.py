"""The `export` and `diff` commands."""

from pathlib import Path

import click

from jupyter_orion.cli.base import command, open_orion, print_json, say
from jupyter_orion.workspace import Workspace


@command("export")
@click.argument("run_id")
@click.option("--output", "-o", type=click.Path(path_type=Path), help="By default, AGENT-RUN_ID.html in this folder.")
async def export(workspace: Workspace, as_json: bool, run_id: str, output: Path | None) -> None:
    """Write a run's report as one HTML file that opens offline."""
    async with open_orion(workspace) as orion:
        output = output or Path(f"{(await orion.result(run_id)).agent}-{run_id}.html")
        await orion.export(run_id, output)
    if as_json:
        print_json({"path": str(output.absolute())})
    else:
        say(f"Wrote {output}")


@command("diff")
@click.argument("run_id")
@click.argument("later_run_id", required=False)
async def diff(workspace: Workspace, as_json: bool, run_id: str, later_run_id: str | None) -> None:
    """Show what differs between two runs. With one id, between its agent's previous run and it."""
    async with open_orion(workspace) as orion:
        comparison = await orion.diff(run_id, later_run_id)
    if as_json:
        print_json(comparison)
    else:
        say(comparison.as_text())


COMMANDS = (export, diff)
