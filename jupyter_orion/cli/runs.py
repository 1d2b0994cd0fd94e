"""Commands that start a run."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from jupyter_orion.cli.base import (
    command,
    full_access_option,
    gateway_option,
    is_interactive,
    kernel_option,
    on_interrupt,
    open_orion,
    say,
    yes_option,
)
from jupyter_orion.cli.report import print_result
from jupyter_orion.definitions.definition import slash_command
from jupyter_orion.errors import StorageError, WrongCall
from jupyter_orion.events import ActiveNotebook, Request
from jupyter_orion.reports.files import require_report_path
from jupyter_orion.workspace import Workspace

if TYPE_CHECKING:
    from jupyter_orion.orion import Orion

_text = click.argument("text", nargs=-1)
_report = click.option(
    "--report",
    type=click.Path(path_type=Path),
    metavar="FILE.html",
    help="Write the report here, however the run ends.",
)
_attach = click.option("--attach", "attachments", multiple=True, metavar="PATH", help="A file for the agent.")


@command("run")
@click.argument("name")
@_text
@click.option("-p", "--parameter", "parameters", nargs=2, multiple=True, metavar="NAME VALUE", help="Set a parameter.")
@_attach
@click.option("--each", "patterns", multiple=True, metavar="GLOB", help="Run once for each matching file. Quote it.")
@click.option("--all", "run_all", is_flag=True, help="Run every cell in order, even where a model would choose.")
@_report
@kernel_option
@full_access_option
@yes_option
@gateway_option
async def run(
    workspace: Workspace,
    as_json: bool,
    name: str,
    text: Sequence[str],
    parameters: Sequence[tuple[str, str]],
    attachments: Sequence[str],
    patterns: Sequence[str],
    run_all: bool,
    report: Path | None,
    kernel: str | None,
    full_access: bool,
    yes: bool,
    gateway_url: str | None,
) -> int:
    """Run an agent by name."""
    message = slash_command(name, _message(text))
    request = Request(
        text=message,
        parameters=dict(parameters),
        attachments=list(attachments),
        run_all=run_all,
        kernel=kernel,
        full_access=full_access,
    )
    if patterns:
        if report:
            raise WrongCall("--report is for one run. After --each, use `jupyter orion export RUN_ID` for each.")
        from jupyter_orion.cli.batch import run_each

        if any(map(workspace.find_file, patterns)) and any(map(workspace.find_file, text)):
            raise WrongCall("The shell has expanded the pattern, so only its first file would run. Put it in quotes.")
        async with open_orion(workspace, gateway_url) as orion:
            return await run_each(orion, request, patterns, as_json=as_json, yes=yes)
    return await _execute(request, open_orion(workspace, gateway_url), report, as_json=as_json, yes=yes)


@command("ask")
@_text
@_attach
@click.option("--agent", metavar="NAME", help="Send the message to this agent.")
@click.option("--follow-up", metavar="RUN_ID", help="Continue this finished run.")
@click.option("--notebook", metavar="PATH", help="The notebook that you are working in.")
@_report
@kernel_option
@full_access_option
@yes_option
@gateway_option
async def ask(
    workspace: Workspace,
    as_json: bool,
    text: Sequence[str],
    attachments: Sequence[str],
    agent: str | None,
    follow_up: str | None,
    notebook: str | None,
    report: Path | None,
    kernel: str | None,
    full_access: bool,
    yes: bool,
    gateway_url: str | None,
) -> int:
    """Send a message, and let the right agents answer it."""
    active = ActiveNotebook(path=notebook) if notebook else None
    request = Request(
        text=_message(text),
        agent=agent,
        follow_up=follow_up,
        attachments=list(attachments),
        notebook=active,
        kernel=kernel,
        full_access=full_access,
    )
    return await _execute(request, open_orion(workspace, gateway_url), report, as_json=as_json, yes=yes)


def _message(words: Sequence[str]) -> str:
    """Join command-line arguments into one message.

    A single argument is used as it is. Among several, `name=two words` gets back the quotes that the shell removed.
    """
    if len(words) == 1:
        return words[0]
    return " ".join(re.sub(r'\A(\w+=)([^"=]* [^"=]*)\Z', r'\1"\2"', word) for word in words)


async def _execute(request: Request, orion: Orion, report: Path | None, *, as_json: bool, yes: bool) -> int:
    from jupyter_orion.cli.progress import follow

    async with orion:
        if report:
            require_report_path(report)
        started = await orion.start(request, interactive=is_interactive(), yes=yes)
        on_interrupt(lambda: orion.stop(started.run_id))
        result = await follow(orion, started)
        print_result(result, as_json=as_json)
        if report:
            try:
                await orion.export(result.run_id, report)
            except StorageError as error:  # Under --json, the result has been printed already.
                say(f"Error: {error}", err=True)
                return 1
            say(f"  report: {report}", err=True)
    return 0 if result.status == "done" else 1


COMMANDS = (run, ask)
