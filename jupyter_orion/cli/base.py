"""What the commands share: their options, their output and their exit status."""

import asyncio
import functools
import inspect
import signal
import sys
from collections.abc import Callable, Coroutine, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from pydantic_core import to_json

from jupyter_orion.errors import DefinitionError, OrionError, WrongCall
from jupyter_orion.utils.text import without_terminal_codes
from jupyter_orion.workspace import Workspace

if TYPE_CHECKING:
    from jupyter_orion.orion import Orion

_root_option = click.option(
    "--root", type=click.Path(path_type=Path), help="The workspace. By default, the project around the current folder."
)
gateway_option = click.option("--gateway-url", metavar="URL", help="Take kernels from this Jupyter gateway.")
kernel_option = click.option(
    "--kernel", metavar="NAME|PYTHON", help="The workspace's kernel for this call: a kernelspec, or a Python's path."
)
full_access_option = click.option(
    "--full-access", is_flag=True, help="Run without the sandbox. A model's code then needs approval, or --yes."
)
yes_option = click.option(
    "--yes",
    "-y",
    is_flag=True,
    help="Allow model-written code, untrusted agents and the project's environment, for this call.",
)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="jupyter_orion")
@_root_option
def orion(root: Path | None) -> None:
    """Run sub-agents that are notebooks.

    Exit status: 0 for a run that is done, 1 for any other status or an error found by check, 2 for a wrong call.
    """


def command(name: str) -> Callable[[Callable[..., Any]], click.Command]:
    """Make a function into a CLI command with the `--root` and `--json` options.

    The function takes `workspace` and `as_json`, may be async, and returns the exit status.
    """

    def decorate(function: Callable[..., Any]) -> click.Command:
        @click.command(name)
        @_root_option
        @click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
        @functools.wraps(function)
        def run(root: Path | None, as_json: bool, **arguments: Any) -> None:
            root = root or click.get_current_context().find_root().params.get("root")
            try:
                workspace = Workspace.from_root(root, Path.cwd()) if root else Workspace.discover(Path.cwd())
                status = function(workspace=workspace, as_json=as_json, **arguments)
                sys.exit(asyncio.run(status) if inspect.iscoroutine(status) else status)
            except OrionError as error:
                if as_json:
                    print_json({"error": str(error)})
                say(f"Error: {error}", err=True)
                sys.exit(2 if isinstance(error, WrongCall | DefinitionError) else 1)

        return run

    return decorate


def open_orion(workspace: Workspace, gateway_url: str | None = None, *, stays_open: bool = False) -> Orion:
    """Create an `Orion` for a command. It is imported here so that commands which only read definitions start fast."""
    from traitlets.config import Config

    from jupyter_orion.orion import Orion
    from jupyter_orion.settings import load_settings

    overrides = Config({"GatewayClient": {"url": gateway_url}} if gateway_url else {})
    orion = Orion(workspace, settings=load_settings(overrides))
    if not stays_open:
        orion.settings.waiting_kernels = 0
    return orion


def is_interactive() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def on_interrupt(stop: Callable[[], Coroutine[Any, Any, object]]) -> None:
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: asyncio.run_coroutine_threadsafe(stop(), loop))


def print_json(value: object) -> None:
    click.echo(to_json(value, indent=2))


def say(text: str, *, err: bool = False) -> None:
    """Print text without terminal escape codes, replacing any character that the stream cannot encode.

    The text may come from files, cells and models, which must not be able to control the terminal.
    """
    encoding = (sys.stderr if err else sys.stdout).encoding
    click.echo(without_terminal_codes(text).encode(encoding, "replace").decode(encoding), err=err)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    say("\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows))
