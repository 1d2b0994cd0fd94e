"""`jupyter orion mcp`."""

from importlib.metadata import PackageNotFoundError, version

from jupyter_orion.cli.base import command, gateway_option, open_orion
from jupyter_orion.errors import WrongCall
from jupyter_orion.workspace import Workspace


@command("mcp")
@gateway_option
async def mcp(workspace: Workspace, as_json: bool, gateway_url: str | None) -> None:
    """Serve the agents as tools to an MCP client, on standard input and output."""
    try:
        is_installed = not version("mcp").startswith("1.")
    except PackageNotFoundError:
        is_installed = False
    if not is_installed:
        raise WrongCall('This needs version 2 of the MCP SDK: pip install ".[mcp]" in the clone.')
    from jupyter_orion.mcp_server import AgentTools

    async with open_orion(workspace, gateway_url, stays_open=True) as orion:
        await AgentTools(orion).serve()


COMMANDS = (mcp,)
