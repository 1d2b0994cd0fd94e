"""A run's connection to one MCP server from the user's settings."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from jupyter_orion.errors import McpError, ToolError
from jupyter_orion.settings import MCP_SERVER_KEYS, OrionSettings
from jupyter_orion.utils.text import did_you_mean, sanitize_json, shorten


class McpConnection:
    """A client session. It uses only what versions 1 and 2 of the SDK share, since Jupyter AI installs version 1."""

    def __init__(self, name: str, settings: OrionSettings, secrets: Sequence[str]) -> None:
        if name not in settings.mcp_servers:
            hint = did_you_mean(name, settings.mcp_servers)
            raise McpError(f"The MCP server {name} is not in the setting mcp_servers, in Jupyter's config.{hint}")
        self._server = settings.mcp_servers[name]
        if self._server.keys() - MCP_SERVER_KEYS.keys() or ("command" in self._server) == ("url" in self._server):
            raise McpError(f"The MCP server {name} takes command, args and env, or else url and headers.")
        self.name = name
        self.tools: list[dict[str, Any]] = []
        self._settings = settings
        self._secrets = secrets
        self._session: Any = None
        self._holder: asyncio.Task[None] | None = None
        self._is_over = asyncio.Event()

    async def open(self) -> None:
        try:
            sdk = await asyncio.to_thread(import_module, "mcp")
        except ImportError:
            raise McpError('MCP servers need the extra "mcp": pip install ".[mcp]" in the clone.') from None
        opened: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        # The SDK must be left by the task that entered it, and a run's own task may be cancelled anywhere.
        self._holder = asyncio.create_task(self._hold(sdk, opened))
        await asyncio.shield(opened)

    async def call(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            async with asyncio.timeout(self._settings.cell_seconds):
                return self._plain(await self._session.call_tool(tool, arguments))
        except Exception as error:
            raise ToolError(f"The MCP server {self.name} failed: {self._cause(error)}") from None

    async def close(self) -> None:
        self._is_over.set()
        if self._holder:
            if self._session is None:
                self._holder.cancel()
            await asyncio.wait([self._holder])

    async def _hold(self, sdk: Any, opened: asyncio.Future[None]) -> None:
        with tempfile.TemporaryFile("w+", errors="replace") as stderr:
            try:
                async with self._streams(sdk, stderr) as streams, sdk.ClientSession(*streams[:2]) as session:
                    async with asyncio.timeout(self._settings.kernel_start_seconds):
                        await _begin(sdk, session)
                        await self._list_tools(sdk, session)
                    self._session = session
                    opened.set_result(None)
                    await self._is_over.wait()
            except Exception as error:
                if not opened.done():
                    stderr.seek(0)
                    said = sanitize_json(stderr.read()[-1000:].strip(), self._secrets)
                    why = self._cause(error) + (f" It said:\n{said}" if said else "")
                    opened.set_exception(McpError(f"The MCP server {self.name} did not start: {why}"))

    @asynccontextmanager
    async def _streams(self, sdk: Any, stderr: IO[str]) -> AsyncIterator[Any]:
        async with AsyncExitStack() as stack:
            if "url" in self._server:
                http = import_module("mcp.client.streamable_http")
                client = await stack.enter_async_context(http.create_mcp_http_client(self._server.get("headers")))
                transport = http.streamable_http_client(self._server["url"], http_client=client)
            else:
                # Not in the workspace, whose files `python -m` and `npx` would prefer to the installed server.
                transport = sdk.stdio_client(sdk.StdioServerParameters(**self._server, cwd=Path.home()), stderr)
            yield await stack.enter_async_context(transport)

    async def _list_tools(self, sdk: Any, session: Any) -> None:
        cursor = None
        while True:
            page = self._plain(await session.list_tools(params=sdk.types.PaginatedRequestParams(cursor=cursor)))
            self.tools += page["tools"]
            if not (cursor := page.get("nextCursor")):
                return

    def _plain(self, answer: Any) -> dict[str, Any]:
        return dict(sanitize_json(answer.model_dump(mode="json", by_alias=True, exclude_none=True), self._secrets))

    def _cause(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        text = "it did not answer in time" if isinstance(error, TimeoutError) else str(error) or type(error).__name__
        return shorten(sanitize_json(text, self._secrets), 400).rstrip(".") + "."


async def _begin(sdk: Any, session: Any) -> None:
    """Shake hands. A server that speaks only the protocol of 2026-07-28 refuses that, and is discovered instead."""
    try:
        await session.initialize()
    except Exception as error:
        if not hasattr(session, "discover") or not isinstance(error, sdk.MCPError):
            raise
        try:
            await session.discover()
        except sdk.MCPError:
            raise error from None
