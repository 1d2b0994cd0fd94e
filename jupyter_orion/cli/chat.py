"""`chat`: a conversation in the terminal, on one kernel."""

import asyncio
from functools import partial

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
from jupyter_orion.definitions.definition import GENERAL
from jupyter_orion.errors import WrongCall
from jupyter_orion.events import ActiveNotebook, Request
from jupyter_orion.workspace import Workspace


@command("chat")
@click.option("--notebook", metavar="PATH", help="The notebook that you are working in.")
@kernel_option
@full_access_option
@yes_option
@gateway_option
async def chat(
    workspace: Workspace,
    as_json: bool,
    notebook: str | None,
    kernel: str | None,
    full_access: bool,
    yes: bool,
    gateway_url: str | None,
) -> None:
    """Chat with the parent agent, which keeps its variables. A line typed while it works goes to that run."""
    from jupyter_orion.cli.progress import follow
    from jupyter_orion.cli.questions import read_line
    from jupyter_orion.cli.report import print_result

    if not is_interactive():
        raise WrongCall("A chat needs a terminal. In a script, use `ask`, and then `ask --follow-up RUN_ID`.")
    say("Ctrl-C stops a run, and Ctrl-D ends the chat.", err=True)
    active, chat_id, unread = ActiveNotebook(path=notebook) if notebook else None, None, list[str]()
    this_task = asyncio.current_task()

    async def end() -> None:
        assert this_task is not None
        this_task.cancel()

    async with open_orion(workspace, gateway_url, stays_open=True) as orion:
        await orion.warm(GENERAL)
        while True:
            on_interrupt(end)
            click.echo("\n> ", nl=False, err=True)
            try:
                text = unread.pop(0) if unread else await read_line()
            except asyncio.CancelledError:
                return
            if text is None:
                return
            try:
                chat_id = chat_id or (await orion.new_chat(text)).id
                started = await orion.start(
                    Request(text=text, chat_id=chat_id, notebook=active, kernel=kernel, full_access=full_access),
                    yes=yes,
                )
            except WrongCall as error:
                say(f"Error: {error}", err=True)
                continue
            on_interrupt(partial(orion.stop, started.run_id))
            print_result(await follow(orion, started, unread), as_json=as_json)


COMMANDS = (chat,)
