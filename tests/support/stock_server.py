"""A real MCP server, on either version of the SDK: on stdio, or over HTTP on the port that it is given."""

import os
import sys

try:
    from mcp.server.mcpserver import MCPServer
except ImportError:
    from mcp.server.fastmcp import FastMCP as MCPServer

server = MCPServer("stock")


@server.tool()
def count(item: str) -> str:
    """Count an item in the warehouse."""
    if item == "crash":
        os._exit(1)
    return f"{item}: 8125, by {os.environ.get('STOCK_TOKEN')} in process {os.getpid()}"


@server.tool()
def folder() -> str:
    return os.getcwd()  # noqa: PTH109


if sys.argv[1:]:
    import uvicorn

    uvicorn.run(server.streamable_http_app(), host="127.0.0.1", port=int(sys.argv[1]), log_level="error")
else:
    server.run()
